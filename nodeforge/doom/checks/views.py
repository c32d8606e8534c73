"""Looking for the viewpoints that come nearest vanilla's limits for one frame."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, take, wide
from nodeforge.core.findings import finding
from nodeforge.core.jit import kernel, step
from nodeforge.doom.checks.frame import (
    WIDTH,
    Frame,
    View,
    clear,
    draw_range,
    empty_frame,
    enter_sector,
    is_closed,
    on_screen,
)
from nodeforge.doom.checks.probes import CLEAR, Probes
from nodeforge.doom.formats.looks import Looks
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.limits import FRAME_LIMITS
from nodeforge.doom.model.tree import Boxes, Nodes, Segs, ends_of
from nodeforge.doom.model.units import UNIT, place
from nodeforge.reports import Finding

_EYE = 41
_HEADINGS = np.radians(np.arange(0, 360, 45))


class _Scene(NamedTuple):
    segs: Segs
    starts: Indices
    nodes: Nodes
    boxes: Boxes
    side_sectors: Indices
    looks: Looks


def check_views(
    level: Level, stored: StoredTree, looks: Looks, probes: Probes, count: int
) -> tuple[list[Finding], dict[str, float]]:
    """Look eight ways from so many probe points, spread over those where a player fits."""
    floor, ceiling = looks.heights[probes.sector].T
    rows = np.flatnonzero((probes.clearance >= CLEAR) & (ceiling - floor > _EYE))
    rows = rows[:: len(rows) // max(count, 1) + 1][:count]
    if not len(rows):
        return [], {}
    points = take(probes.points, rows)
    counts = count_frames(level, stored, looks, points, floor[rows])
    found = []
    figures: dict[str, float] = {}
    for (name, limit), each in zip(FRAME_LIMITS.items(), counts.T, strict=True):
        figures |= {f"{name}_peak": int(each.max()), f"{name}_mean": float(each.mean())}
        if each.max() > limit:
            point, heading = divmod(int(each.argmax()), len(_HEADINGS))
            at = points.x[point], points.y[point]
            where = f"from {place(*at)} facing {45 * heading}"
            message = f"about {each.max()} {name} {where}, and vanilla has room for {limit}"
            found.append(finding("warning", name, message, at))
    return found, figures


def count_frames(
    level: Level, stored: StoredTree, looks: Looks, points: Points, floors: Indices
) -> Indices:
    """Return visplanes and drawsegs for each point and, within it, each heading from east."""
    tree, eyes = stored.tree, np.column_stack([points.x / UNIT, points.y / UNIT, floors + _EYE])
    headings = np.column_stack([np.cos(_HEADINGS), np.sin(_HEADINGS)])
    views = np.hstack([eyes.repeat(len(headings), axis=0), np.tile(headings, (len(eyes), 1))])
    scene = _Scene(tree.segs, tree.starts, tree.nodes, stored.boxes, level.side_sectors, looks)
    counts = np.empty((len(views), 2), np.int32)
    _count_frames(scene, views, empty_frame(), np.empty(len(tree.nodes.x) + 1, np.int32), counts)
    return counts


@step
def _may_show(scene: _Scene, frame: Frame, view: View, slot: int) -> bool:
    box = scene.boxes
    top, bottom = wide(box[slot >> 1, slot & 1, 0]) * UNIT, wide(box[slot >> 1, slot & 1, 1]) * UNIT
    left, right = wide(box[slot >> 1, slot & 1, 2]) * UNIT, wide(box[slot >> 1, slot & 1, 3]) * UNIT
    if left <= view.x * UNIT <= right and bottom <= view.y * UNIT <= top:
        return True
    for x1, y1, x2, y2 in (
        (left, bottom, right, bottom),
        (right, bottom, right, top),
        (right, top, left, top),
        (left, top, left, bottom),
    ):
        first, last, _, _ = on_screen(view, x1, y1, x2, y2)
        for column in range(first, last):
            if not frame.solid[column]:
                return True
    return False


@step
def _draw_subsector(scene: _Scene, frame: Frame, view: View, subsector: int) -> None:
    looks, first_seg = scene.looks, min(scene.starts[subsector], len(scene.segs.side) - 1)
    front = wide(scene.side_sectors[scene.segs.side[first_seg]])
    enter_sector(frame, view, looks, front)
    for seg in range(scene.starts[subsector], scene.starts[subsector + 1]):
        x1, y1, x2, y2 = ends_of(scene.segs, seg)
        column, last, scale, per_column = on_screen(view, x1, y1, x2, y2)
        side = scene.segs.side[seg]
        back = wide(scene.side_sectors[side ^ 1])
        closed = is_closed(looks, front, back)
        alike = (
            looks.planes[front, 0] == looks.planes[back, 0]
            and looks.planes[front, 1] == looks.planes[back, 1]
        )
        if (
            not closed
            and alike
            and looks.heights[front, 1] == looks.heights[back, 1]
            and not looks.middle[side]
        ):
            continue
        while column < min(last, WIDTH):
            first = column
            while column < last and not frame.solid[column]:
                frame.solid[column], column = closed, column + 1
            if column > first:
                draw_range(frame, view, looks, front, back, (first, column, scale, per_column))
            column += 1


@kernel
def _count_frames(
    scene: _Scene, views: Floats, frame: Frame, far_sides: Indices, counts: Indices
) -> None:
    nodes = scene.nodes
    for row in range(len(views)):
        view = View(views[row, 0], views[row, 1], views[row, 2], views[row, 3], views[row, 4])
        clear(frame)
        child, waiting, visiting = len(nodes.x) - 1, 0, True
        while visiting:  # each node is passed once at most
            while child >= 0:
                u, v = view.x * UNIT - nodes.x[child], view.y * UNIT - nodes.y[child]
                in_front = nodes.dy[child] * u > nodes.dx[child] * v
                far_sides[waiting], waiting = 2 * child + in_front, waiting + 1
                child = wide(nodes.front[child] if in_front else nodes.back[child])
            _draw_subsector(scene, frame, view, ~child)
            visiting = False
            while waiting and not visiting:
                waiting -= 1
                slot = wide(far_sides[waiting])
                visiting = _may_show(scene, frame, view, slot)
                child = wide(nodes.back[slot >> 1] if slot & 1 else nodes.front[slot >> 1])
        counts[row, 0], counts[row, 1] = frame.counts[0], frame.counts[1]
