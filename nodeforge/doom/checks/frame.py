"""Counting the visplanes and drawsegs of one frame of vanilla's renderer, at 320 by 168.

Vanilla draws walls from near to far, and keeps for each column of the screen the opening that
nearer walls have left. Each unbroken run of a wall's columns takes a drawseg. The floor and
ceiling beside it go into visplanes. Surfaces that look alike share a visplane, but it holds only
one stretch of each column, so a second stretch in the same column takes a new one.

Nothing is drawn. It is an estimate: floating point stands in for the engine's tables.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, wide
from nodeforge.core.jit import step
from nodeforge.doom.formats.looks import Looks
from nodeforge.doom.model.units import UNIT

WIDTH = 320
HEIGHT = 168  # what the status bar leaves
_MAX_PLANES = 1024  # counting stops here, far past vanilla's limit, which bounds the tables

FLOOR, CEILING = range(2)
"""A sector's two surfaces: the columns of `Looks.heights` and `Looks.planes`."""

VISPLANES, DRAWSEGS = range(2)
"""The cells of `Frame.counts`."""


class View(NamedTuple):
    """An eye, in map units, and the unit vector that it looks along."""

    x: float
    y: float
    z: float
    dx: float
    dy: float


class Span(NamedTuple):
    """The columns that a wall covers, and its scale: the pixels that one unit of height takes."""

    first: int
    stop: int  # one past the last column
    scale: float  # as it would be at column 0
    scale_step: float  # per column


class Frame(NamedTuple):
    """What the renderer remembers while it draws one frame."""

    solid: Flags  # by column: a wall has closed it
    top: Floats  # by column: the rows of the opening that is left, counted downward
    bottom: Floats
    look: Wide  # by visplane: its value in `Looks.planes`
    taken: Flags  # by visplane and column
    current: Indices  # by FLOOR and CEILING: the visplane being filled, or NONE
    counts: Indices  # by VISPLANES and DRAWSEGS


def empty_frame() -> Frame:
    """Make the tables for a frame. `clear` readies them for each view."""
    return Frame(
        solid=np.empty(WIDTH, np.bool_),
        top=np.empty(WIDTH),
        bottom=np.empty(WIDTH),
        look=np.empty(_MAX_PLANES, np.int64),
        taken=np.empty((_MAX_PLANES, WIDTH), np.bool_),
        current=np.zeros(2, np.int32),
        counts=np.zeros(2, np.int32),
    )


@step
def clear(frame: Frame) -> None:
    """Start a frame with the whole screen open."""
    frame.counts[VISPLANES] = 0
    frame.counts[DRAWSEGS] = 0

    for column in range(WIDTH):
        frame.solid[column] = False
        frame.top[column] = 0.0
        frame.bottom[column] = HEIGHT


@step
def _from_eye(view: View, x: int, y: int) -> tuple[float, float]:
    """Return how far a fixed-point position is ahead of the eye and to its right, in map units."""
    east = x / UNIT - view.x
    north = y / UNIT - view.y
    ahead = east * view.dx + north * view.dy
    right = east * view.dy - north * view.dx
    return ahead, right


@step
def on_screen(view: View, x1: int, y1: int, x2: int, y2: int) -> Span:
    """Project a line onto the screen. It covers no columns if it faces away or is out of view."""
    ahead1, right1 = _from_eye(view, x1, y1)
    ahead2, right2 = _from_eye(view, x2, y2)
    facing = ahead1 * right2 - right1 * ahead2

    # The view is 90 degrees wide, so its edges are where `right` is as large as `ahead`.
    starts_inside = abs(right1) < ahead1
    ends_inside = abs(right2) < ahead2
    crosses_left_edge = right1 + ahead1 <= 0 < right2 + ahead2
    if facing <= 0 or not (starts_inside or crosses_left_edge):
        return Span(0, 0, 0.0, 0.0)

    first = math.ceil(WIDTH / 2 * (1 + right1 / ahead1)) if starts_inside else 0
    stop = math.ceil(WIDTH / 2 * (1 + right2 / ahead2)) if ends_inside else WIDTH

    # Scale goes as 1 / distance, which changes evenly from column to column.
    scale_step = (ahead1 - ahead2) / facing
    scale = WIDTH / 2 * ((right2 - right1) / facing - scale_step)
    return Span(first, stop, scale, scale_step)


@step
def is_closed(looks: Looks, front: int, back: int) -> bool:
    """Tell whether a wall hides all behind it: it is one-sided, or has no opening."""
    if back == NONE:
        return True
    if looks.heights[back, CEILING] <= looks.heights[front, FLOOR]:
        return True
    return bool(looks.heights[back, FLOOR] >= looks.heights[front, CEILING])


@step
def _new_plane(frame: Frame, look: int) -> int:
    """Take an empty visplane. Once all are taken, the last one is used again."""
    plane = min(wide(frame.counts[VISPLANES]), _MAX_PLANES - 1)
    frame.counts[VISPLANES] = plane + 1

    frame.look[plane] = look
    for column in range(WIDTH):
        frame.taken[plane, column] = False
    return plane


@step
def _find_plane(frame: Frame, look: int) -> int:
    """Return the first visplane with this look, or else a new one."""
    for plane in range(wide(frame.counts[VISPLANES])):
        if frame.look[plane] == look:
            return plane
    return _new_plane(frame, look)


@step
def enter_sector(frame: Frame, view: View, looks: Looks, sector: int) -> None:
    """Choose the visplanes for a subsector's floor and ceiling.

    Every subsector that is visited claims them, even if none of it shows.
    """
    for surface in (FLOOR, CEILING):
        height = looks.heights[sector, surface]
        is_overhead = height > view.z or looks.sky[sector]
        faces_eye = is_overhead if surface == CEILING else height < view.z

        frame.current[surface] = NONE
        if faces_eye:
            frame.current[surface] = _find_plane(frame, looks.planes[sector, surface])


@step
def count_flags(flags: Flags, span: Span) -> int:
    """Count the flagged columns of a span.

    Loops over columns have unsigned indices and no early exit, so that the compiler can do several
    columns at once.
    """
    count = 0
    for column in range(span.first, span.stop):
        count += flags[np.uint64(column)]
    return count


@step
def _make_room(frame: Frame, surface: int, span: Span) -> None:
    """Change to a new visplane if the current one has any of these columns already."""
    plane = wide(frame.current[surface])
    if count_flags(frame.taken[plane], span):
        frame.current[surface] = _new_plane(frame, frame.look[plane])


@step
def _row_at(span: Span, column: int, above_eye: float) -> float:
    """Return the screen row of a point on the wall, so far above the eye."""
    scale = span.scale + span.scale_step * np.int32(column)
    return float(HEIGHT / 2 - above_eye * scale)


@step
def _mark_surface(frame: Frame, surface: int, span: Span, above_eye: float) -> None:
    """Take the columns of the current visplane in which a surface shows beside the wall."""
    taken = frame.taken[frame.current[surface]]
    for column in range(span.first, span.stop):
        at = np.uint64(column)
        row = _row_at(span, column, above_eye)
        top = frame.top[at]
        bottom = frame.bottom[at]

        if surface == CEILING:
            bottom = min(np.ceil(row), bottom)
        else:
            top = max(np.floor(row) + 1, top)
        taken[at] |= top < bottom


@step
def _narrow_opening(frame: Frame, surface: int, span: Span, above_eye: float) -> None:
    """Bring the top of each column's opening down to an edge, or its bottom up."""
    for column in range(span.first, span.stop):
        at = np.uint64(column)
        row = _row_at(span, column, above_eye)
        top = frame.top[at]
        bottom = frame.bottom[at]

        if surface == CEILING:
            frame.top[at] = min(max(top, np.ceil(row)), bottom)
        else:
            frame.bottom[at] = max(min(bottom, np.floor(row) + 1), top)


@step
def draw_span(frame: Frame, view: View, looks: Looks, front: int, back: int, span: Span) -> None:
    """Take a drawseg for a run of a wall's columns, and mark its floor and ceiling in visplanes."""
    frame.counts[DRAWSEGS] += 1
    closed = is_closed(looks, front, back)

    for surface in (FLOOR, CEILING):
        # A surface that goes on unchanged behind the wall is left for a farther wall to mark.
        ends_here = closed or looks.planes[front, surface] != looks.planes[back, surface]
        marks = ends_here and frame.current[surface] != NONE
        if marks:
            _make_room(frame, surface, span)

        height = looks.heights[front, surface]
        beyond = height if closed else looks.heights[back, surface]
        if surface == CEILING and not closed and looks.sky[front] and looks.sky[back]:
            height = beyond  # no upper wall is drawn between two skies

        # The opening's edge is the lower ceiling, or the higher floor.
        edge = min(height, beyond) if surface == CEILING else max(height, beyond)
        if not marks and edge == height:
            continue

        if marks:
            _mark_surface(frame, surface, span, height - view.z)

        # Once a closed wall's ceiling is marked, nothing reads these columns again.
        if not (closed and surface == CEILING):
            _narrow_opening(frame, surface, span, edge - view.z)
