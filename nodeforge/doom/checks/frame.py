"""Counting the visplanes and drawsegs of one frame of vanilla's renderer, at 320 by 168.

Nothing is drawn. It is an estimate: floating point stands in for the engine's tables.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, wide
from nodeforge.core.jit import step
from nodeforge.doom.formats.looks import Looks
from nodeforge.doom.model.units import UNIT

WIDTH, HEIGHT = 320, 168
_MAX_PLANES = 1024
PLANES, DRAWSEGS = range(2)


class View(NamedTuple):
    x: float
    y: float
    z: float
    dx: float
    dy: float


class Frame(NamedTuple):
    solid: Flags  # by column
    top: Floats  # by column: the opening that is left
    bottom: Floats
    look: Wide  # by visplane
    taken: Flags  # by visplane and column
    current: Indices  # the floor's and the ceiling's visplane, or NONE
    counts: Indices


def empty_frame() -> Frame:
    planes = np.empty(_MAX_PLANES, np.int64), np.empty((_MAX_PLANES, WIDTH), np.bool_)
    current, counts = np.zeros((2, 2), np.int32)
    return Frame(
        np.empty(WIDTH, np.bool_), np.empty(WIDTH), np.empty(WIDTH), *planes, current, counts
    )


@step
def clear(frame: Frame) -> None:
    frame.counts[PLANES] = frame.counts[DRAWSEGS] = 0
    for column in range(WIDTH):
        frame.solid[column], frame.top[column], frame.bottom[column] = False, 0.0, HEIGHT


@step
def on_screen(view: View, x1: int, y1: int, x2: int, y2: int) -> tuple[int, int, float, float]:
    """Return the columns of a line that faces the eye, and its scale at column 0 and per column."""
    u1, v1, u2, v2 = x1 / UNIT - view.x, y1 / UNIT - view.y, x2 / UNIT - view.x, y2 / UNIT - view.y
    ahead1, right1 = u1 * view.dx + v1 * view.dy, u1 * view.dy - v1 * view.dx
    ahead2, right2 = u2 * view.dx + v2 * view.dy, u2 * view.dy - v2 * view.dx
    facing = ahead1 * right2 - right1 * ahead2
    starts_inside, ends_inside = abs(right1) < ahead1, abs(right2) < ahead2
    crosses_left = right1 + ahead1 <= 0 < right2 + ahead2
    if facing <= 0 or not (starts_inside or crosses_left):
        return 0, 0, 0.0, 0.0
    first = math.ceil(WIDTH / 2 * (1 + right1 / ahead1)) if starts_inside else 0
    last = math.ceil(WIDTH / 2 * (1 + right2 / ahead2)) if ends_inside else WIDTH
    per_column = (ahead1 - ahead2) / facing
    return first, last, WIDTH / 2 * ((right2 - right1) / facing - per_column), per_column


@step
def _new_plane(frame: Frame, look: int) -> int:
    plane = min(wide(frame.counts[PLANES]), _MAX_PLANES - 1)
    frame.look[plane], frame.counts[PLANES] = look, plane + 1
    for column in range(WIDTH):
        frame.taken[plane, column] = False
    return plane


@step
def enter_sector(frame: Frame, view: View, looks: Looks, sector: int) -> None:
    """Every subsector that is visited claims its two visplanes, even if none of it shows."""
    for part in range(2):
        height, look = looks.heights[sector, part], looks.planes[sector, part]
        frame.current[part] = NONE
        if (height > view.z or looks.sky[sector]) if part else height < view.z:
            plane = 0
            while plane < frame.counts[PLANES] and frame.look[plane] != look:
                plane += 1
            frame.current[part] = plane if plane < frame.counts[PLANES] else _new_plane(frame, look)


@step
def draw_range(
    frame: Frame,
    view: View,
    looks: Looks,
    front: int,
    back: int,
    span: tuple[int, int, float, float],
) -> None:
    """Take a drawseg, and a fresh visplane wherever the current one has these columns already."""
    first, last, scale, per_column = span
    frame.counts[DRAWSEGS] += 1
    closed = is_closed(looks, front, back)
    for part in range(2):
        plane = wide(frame.current[part])
        marks = plane != NONE and (closed or looks.planes[front, part] != looks.planes[back, part])
        for column in range(first, last if marks else first):
            if frame.taken[plane, column]:
                plane = frame.current[part] = _new_plane(frame, frame.look[plane])
                break
        own = looks.heights[front, part]
        beyond = own if closed else looks.heights[back, part]
        if part and not closed and looks.sky[front] and looks.sky[back]:
            own = beyond
        edge = min(own, beyond) if part else max(own, beyond)
        for column in range(first, last if marks or edge != own else first):
            row = HEIGHT / 2 - (own - view.z) * (scale + per_column * column)
            rim = HEIGHT / 2 - (edge - view.z) * (scale + per_column * column)
            top, bottom = frame.top[column], frame.bottom[column]
            if part:
                shows = min(math.ceil(row), bottom) > top
                frame.top[column] = min(max(top, math.ceil(rim)), bottom)
            else:
                shows = max(math.floor(row) + 1, top) < bottom
                frame.bottom[column] = max(min(bottom, math.floor(rim) + 1), top)
            if marks and shows:
                frame.taken[plane, column] = True


@step
def is_closed(looks: Looks, front: int, back: int) -> bool:
    heights = looks.heights
    return bool(
        back == NONE
        or heights[back, 1] <= heights[front, 0]
        or heights[back, 0] >= heights[front, 1]
    )
