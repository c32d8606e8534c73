"""Looking for the viewpoints that come nearest vanilla's limits for one frame.

For each view, the tree is walked as vanilla walks it: the near child first, and the far one only
if some of its box can still be seen. frame.py counts what each wall on the way uses up.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, take, wide
from nodeforge.core.findings import finding
from nodeforge.core.jit import kernel, step
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.frame import (
    CEILING,
    DRAWSEGS,
    FLOOR,
    VISPLANES,
    WIDTH,
    Frame,
    Span,
    View,
    clear,
    count_flags,
    draw_span,
    empty_frame,
    enter_sector,
    is_closed,
    on_screen,
)
from nodeforge.doom.checks.positions import position
from nodeforge.doom.checks.probes import CLEAR, Probes
from nodeforge.doom.formats.looks import Looks
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.limits import FRAME_LIMITS
from nodeforge.doom.model.tree import Boxes, Nodes, Segs, Tree, ends_of
from nodeforge.doom.model.units import UNIT, place
from nodeforge.reports import Finding

_EYE_HEIGHT = 41  # a player's, above the floor
TURN = 45  # degrees between headings: half the view's width, so that the views overlap
_HEADINGS = np.radians(np.arange(0, 360, TURN))

_X, _Y, _Z, _DX, _DY = range(5)  # the columns of a table of views
_FRONT, _BACK = range(2)  # a node's children
_TOP, _BOTTOM, _LEFT, _RIGHT = range(4)  # the edges of a child's box
_NODE, _CHILD = range(2)  # the columns of the stack of far children


class _RenderedMap(NamedTuple):
    """All that the renderer reads of a map."""

    segs: Segs
    starts: Indices  # by subsector: its first seg
    nodes: Nodes
    boxes: Boxes
    side_sectors: Indices
    looks: Looks


def check_views(
    level: Level, stored: StoredTree, looks: Looks, probes: Probes, count: int
) -> tuple[list[Finding], dict[str, float]]:
    """Look eight ways from up to `count` probe points. Return the findings and the figures."""
    chosen = _choose_viewpoints(looks, probes, count)
    if not len(chosen):
        return [], {}

    points = take(probes.points, chosen)
    floors = looks.heights[probes.sector[chosen], FLOOR]
    counts = count_frames(level, stored.tree, stored.boxes, looks, points, floors)

    found = []
    figures: dict[str, float] = {}
    for kind, column in ((kinds.VISPLANES, VISPLANES), (kinds.DRAWSEGS, DRAWSEGS)):
        name = kind.code
        used = counts[:, column]
        peak = int(used.max())
        figures[f"{name}_peak"] = peak
        figures[f"{name}_mean"] = float(used.mean())

        limit = FRAME_LIMITS[name]
        if peak > limit:
            point, heading = divmod(int(used.argmax()), len(_HEADINGS))
            x = points.x[point]
            y = points.y[point]
            where = f"from {place(x, y)} facing {TURN * heading}"
            message = f"about {peak} {name} {where}, and vanilla has room for {limit}"
            found.append(finding(kind, message, position(x, y)))
    return found, figures


def has_eye_room(looks: Looks, sectors: Indices) -> Flags:
    """Flag those of some sectors that are high enough for a player's eye."""
    floor, ceiling = looks.heights[sectors].T
    flags: Flags = ceiling - floor > _EYE_HEIGHT
    return flags


def _choose_viewpoints(looks: Looks, probes: Probes, count: int) -> Indices:
    """Choose up to `count` probes, spread evenly over those where a player's eye fits."""
    roomy = np.flatnonzero((probes.clearance >= CLEAR) & has_eye_room(looks, probes.sector))

    stride = len(roomy) // max(count, 1) + 1
    return roomy[::stride][:count].astype(np.int32)


def count_frames(
    level: Level, tree: Tree, boxes: Boxes, looks: Looks, points: Points, floors: Indices
) -> Indices:
    """Return visplanes and drawsegs for each point and, within it, each heading from east."""
    eyes = np.column_stack([points.x / UNIT, points.y / UNIT, floors + _EYE_HEIGHT])
    headings = np.column_stack([np.cos(_HEADINGS), np.sin(_HEADINGS)])
    eye_of_view = eyes.repeat(len(headings), axis=0)
    heading_of_view = np.tile(headings, (len(eyes), 1))
    views = np.hstack([eye_of_view, heading_of_view])

    world = _RenderedMap(tree.segs, tree.starts, tree.nodes, boxes, level.side_sectors, looks)
    stack = np.empty((len(tree.nodes.x) + 1, 2), np.int32)
    counts = np.empty((len(views), 2), np.int32)
    _count_frames(world, views, empty_frame(), stack, counts)
    return counts


@step
def _is_open(frame: Frame, span: Span) -> bool:
    """Tell whether any column of a span is still open."""
    if span.first >= span.stop:
        return False
    return not frame.solid[span.first] or count_flags(frame.solid, span) < span.stop - span.first


@step
def _may_show(boxes: Boxes, frame: Frame, view: View, node: int, which: int) -> bool:
    """Tell whether the box of a node's child holds the eye, or covers a column that is open."""
    top = wide(boxes[node, which, _TOP]) * UNIT
    bottom = wide(boxes[node, which, _BOTTOM]) * UNIT
    left = wide(boxes[node, which, _LEFT]) * UNIT
    right = wide(boxes[node, which, _RIGHT]) * UNIT
    if left <= view.x * UNIT <= right and bottom <= view.y * UNIT <= top:
        return True

    # Only the edges that face the eye cover columns. They run anticlockwise, to face outward.
    x = view.x * UNIT
    y = view.y * UNIT
    if y <= bottom and _is_open(frame, on_screen(view, left, bottom, right, bottom)):
        return True
    if x >= right and _is_open(frame, on_screen(view, right, bottom, right, top)):
        return True
    if y >= top and _is_open(frame, on_screen(view, right, top, left, top)):
        return True
    return x <= left and _is_open(frame, on_screen(view, left, top, left, bottom))


@step
def _is_invisible(looks: Looks, side: int, front: int, back: int) -> bool:
    """Tell whether an open line has nothing to draw, as one that is only a trigger has."""
    if looks.planes[front, FLOOR] != looks.planes[back, FLOOR]:
        return False
    if looks.planes[front, CEILING] != looks.planes[back, CEILING]:
        return False
    if looks.heights[front, CEILING] != looks.heights[back, CEILING]:
        return False  # skies look alike at any height, but vanilla still compares these
    return not looks.middle[side]


@step
def _draw_seg(world: _RenderedMap, frame: Frame, view: View, seg: int, front: int) -> None:
    """Draw each run of a seg's columns that nearer walls have left open."""
    x1, y1, x2, y2 = ends_of(world.segs, seg)
    span = on_screen(view, x1, y1, x2, y2)
    solid_count = count_flags(frame.solid, span)
    if solid_count >= span.stop - span.first:
        return

    side = world.segs.side[seg]
    other_side = side ^ 1
    back = wide(world.side_sectors[other_side])
    closed = is_closed(world.looks, front, back)
    if not closed and _is_invisible(world.looks, side, front, back):
        return

    column = span.first
    while column < min(span.stop, WIDTH):
        first = column
        if solid_count == 0:
            column = span.stop
        while column < span.stop and not frame.solid[np.uint64(column)]:
            column += 1

        if column > first:
            run = Span(first, column, span.scale, span.scale_step)
            draw_span(frame, view, world.looks, front, back, run)
            for drawn in range(first, column):
                frame.solid[np.uint64(drawn)] = closed
        column += 1  # past the solid column that ended the run


@step
def _draw_subsector(world: _RenderedMap, frame: Frame, view: View, subsector: int) -> None:
    """Draw a subsector's segs. Its sector is that of the first."""
    # An empty subsector may start past the last seg.
    first_seg = min(world.starts[subsector], len(world.segs.side) - 1)
    sector = wide(world.side_sectors[world.segs.side[first_seg]])
    enter_sector(frame, view, world.looks, sector)

    for seg in range(world.starts[subsector], world.starts[subsector + 1]):
        _draw_seg(world, frame, view, seg, sector)


@step
def _child(nodes: Nodes, node: int, which: int) -> int:
    return wide(nodes.back[node] if which == _BACK else nodes.front[node])


@step
def _draw_frame(world: _RenderedMap, frame: Frame, view: View, stack: Indices) -> None:
    """Draw the subsectors from near to far. The stack holds the far children still to try."""
    nodes = world.nodes
    child = len(nodes.x) - 1  # the root; in a map without nodes this is ~0, the one subsector
    waiting = 0
    visiting = True

    while visiting:  # each node is passed once at most
        # Go down the eye's side of each partition.
        while child >= 0:
            east = view.x * UNIT - nodes.x[child]
            north = view.y * UNIT - nodes.y[child]
            in_front = nodes.dy[child] * east > nodes.dx[child] * north

            stack[waiting, _NODE] = child
            stack[waiting, _CHILD] = _BACK if in_front else _FRONT
            waiting += 1
            child = _child(nodes, child, _FRONT if in_front else _BACK)

        _draw_subsector(world, frame, view, ~child)

        # Go back to the nearest far child that may still show.
        visiting = False
        while waiting and not visiting:
            waiting -= 1
            node = wide(stack[waiting, _NODE])
            which = wide(stack[waiting, _CHILD])
            visiting = _may_show(world.boxes, frame, view, node, which)
            child = _child(nodes, node, which)


@kernel
def _count_frames(
    world: _RenderedMap, views: Floats, frame: Frame, stack: Indices, counts: Indices
) -> None:
    """Draw a frame for each view, and note what it used."""
    for row in range(len(views)):
        view = View(
            views[row, _X], views[row, _Y], views[row, _Z], views[row, _DX], views[row, _DY]
        )
        clear(frame)
        _draw_frame(world, frame, view, stack)

        counts[row, VISPLANES] = frame.counts[VISPLANES]
        counts[row, DRAWSEGS] = frame.counts[DRAWSEGS]
