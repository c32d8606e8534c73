"""Outlines: walking round each cell, and filling the gaps between its segs with minisegs.

The segs of a subsector are sorted by how far round the cell they lie. Where one does not end at
the start of the next, minisegs follow the cell's edges from the one to the other:

        a=======b . . . +
        .               .       ===  seg
        .               .       . .  miniseg
        + . . . d=======c

A seg's ends are never moved: where a corner of the cell falls on one, the corner gives way.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import sort_pairs
from nodeforge.doom.bsp.cells import FEWEST_CORNERS, Cells, Corners
from nodeforge.doom.bsp.pieces import ON_LINE, Ends, Point, Span, size_of
from nodeforge.doom.model.geometry import nearest, quadrants
from nodeforge.doom.model.tree import Segs, Tree, empty_segs, ends_of, put_seg

# Points this near count as one, since each may miss its true place by ON_LINE.
_SAME_POINT = 2 * ON_LINE


class Outlines(NamedTuple):
    """A closed loop of edges for each subsector, which starts with the subsector's first seg."""

    segs: Segs
    borders: Indices  # by edge: the side of a node that it lies on, or NONE
    starts: Indices  # by subsector


class _Order(NamedTuple):
    """The segs, sorted clockwise within each subsector."""

    position: Floats  # how far round the cell the seg is, in edges
    seg: Indices


def trace_outlines(tree: Tree, cells: Cells) -> Outlines:
    """Return the outline of every subsector."""
    # At most one miniseg follows each seg, and one each corner.
    capacity = 2 * tree.seg_count + int(cells.count_of.sum())
    out = Outlines(empty_segs(capacity), np.empty(capacity, np.int32), np.zeros_like(tree.starts))
    order = _Order(np.empty(tree.seg_count), np.empty(tree.seg_count, np.int32))

    _trace_all(tree.segs, tree.starts, cells, order, out)

    count = out.starts[-1]
    return Outlines(take(out.segs, slice(count)), out.borders[:count], out.starts)


@step
def _position(corners: Corners, cell: Span, ends: Ends) -> float:
    """Return the cell's edge that a seg lies on, plus under 1 for how far along that edge it is."""
    x1, y1, x2, y2 = ends
    if size_of(cell) < FEWEST_CORNERS:
        # A flat cell has no edges to go by, so sort its segs clockwise by their direction.
        return 4.0 - quadrants(float(x2 - x1), float(y2 - y1))

    # Of the edges that run the seg's way, take the one nearest the middle of the seg.
    best = 0.0
    least = math.inf
    for edge in range(size_of(cell)):
        corner = cell.first + edge
        after = corner + 1 if corner + 1 < cell.end else cell.first
        dx = corners.x[after] - corners.x[corner]
        dy = corners.y[after] - corners.y[corner]

        runs_same_way = dx * (x2 - x1) + dy * (y2 - y1) > 0
        if not runs_same_way:
            continue

        # How far along the edge its nearest point is, from 0 to 1.
        u = (x1 + x2) / 2 - corners.x[corner]
        v = (y1 + y2) / 2 - corners.y[corner]
        share = (u * dx + v * dy) / (dx * dx + dy * dy)
        share = min(max(share, 0.0), 1.0)

        u -= share * dx
        v -= share * dy
        square_distance = u * u + v * v
        if square_distance < least:
            least = square_distance
            best = edge + share / 2  # halved, so that it never reaches the next edge
    return best


@step
def _add_edge(out: Outlines, row: int, start: Point, end: Point, side: int, border: int) -> int:
    """Write one edge of an outline, and return the next free row."""
    x1, y1 = start
    x2, y2 = end
    put_seg(out.segs, row, (x1, y1, x2, y2), side)
    out.borders[row] = border
    return row + 1


@step
def _corner_of(cell: Span, edge: int) -> int:
    """Return the corner where an edge starts. Edge numbers wrap round the cell."""
    return cell.first + edge % size_of(cell)


@step
def _coincide(one: Point, other: Point) -> bool:
    x1, y1 = one
    x2, y2 = other
    return max(abs(x2 - x1), abs(y2 - y1)) <= _SAME_POINT


@step
def _precedes(corners: Corners, cell: Span, edge: int, one: Point, other: Point) -> bool:
    """Tell whether `other` is clearly farther than `one` along an edge of the cell."""
    if _coincide(one, other):
        return False

    corner = _corner_of(cell, edge)
    after = _corner_of(cell, edge + 1)
    dx = corners.x[after] - corners.x[corner]
    dy = corners.y[after] - corners.y[corner]

    x1, y1 = one
    x2, y2 = other
    return bool((x2 - x1) * dx + (y2 - y1) * dy > 0)


@step
def _bridge(
    corners: Corners,
    cell: Span,
    edge: int,
    last_edge: int,
    start: Point,
    end: Point,
    out: Outlines,
    row: int,
) -> int:
    """Add minisegs from `start`, on one edge of the cell, round to `end` on `last_edge`.

    Return the next free row.
    """
    while edge < last_edge:
        after = _corner_of(cell, edge + 1)
        turn = (nearest(corners.x[after]), nearest(corners.y[after]))

        # The corner gives way if the next seg starts on it, or even before it.
        if _coincide(turn, end):
            break
        if edge + 1 == last_edge and not _precedes(corners, cell, last_edge, turn, end):
            break

        # It also gives way if the outline has already reached it.
        if _precedes(corners, cell, edge, start, turn):
            border = wide(corners.border[_corner_of(cell, edge)])
            row = _add_edge(out, row, start, turn, NONE, border)
            start = turn
        edge += 1

    border = wide(corners.border[_corner_of(cell, edge)])
    return _add_edge(out, row, start, end, NONE, border)


@step
def _sort_clockwise(segs: Segs, span: Span, corners: Corners, cell: Span, order: _Order) -> int:
    """Sort a subsector's segs round its cell. Return the row of `order` that has its first seg."""
    for seg in range(span.first, span.end):
        order.position[seg] = _position(corners, cell, ends_of(segs, seg))
        order.seg[seg] = seg
    sort_pairs(order.position, order.seg, span.first, span.end)

    rank = span.first
    while order.seg[rank] != span.first:
        rank += 1
    return rank


@step
def _trace(
    segs: Segs, span: Span, corners: Corners, cell: Span, order: _Order, out: Outlines, row: int
) -> int:
    """Write the outline of one subsector to `row` and onward, and return where it ends."""
    is_flat = size_of(cell) < FEWEST_CORNERS

    # Engines take the sector from the first seg, so the outline starts there.
    rank = _sort_clockwise(segs, span, corners, cell, order)

    for _ in range(size_of(span)):
        seg = wide(order.seg[rank])
        x1, y1, x2, y2 = ends_of(segs, seg)
        edge = math.floor(order.position[rank])
        border = NONE if is_flat else wide(corners.border[cell.first + edge])
        row = _add_edge(out, row, (x1, y1), (x2, y2), wide(segs.side[seg]), border)

        wraps = rank + 1 == span.end
        rank = span.first if wraps else rank + 1
        next_seg = order.seg[rank]
        next_start = (wide(segs.x1[next_seg]), wide(segs.y1[next_seg]))
        if (x2, y2) == next_start:
            continue

        if is_flat:
            row = _add_edge(out, row, (x2, y2), next_start, NONE, NONE)
        else:
            next_edge = math.floor(order.position[rank])
            if wraps:
                next_edge += size_of(cell)
            row = _bridge(corners, cell, edge, next_edge, (x2, y2), next_start, out, row)
    return row


@kernel
def _trace_all(segs: Segs, starts: Indices, cells: Cells, order: _Order, out: Outlines) -> None:
    row = 0
    for subsector in range(len(starts) - 1):
        span = Span(wide(starts[subsector]), wide(starts[subsector + 1]))
        first_corner = wide(cells.first[subsector])
        cell = Span(first_corner, first_corner + wide(cells.count_of[subsector]))

        row = _trace(segs, span, cells.corners, cell, order, out, row)
        out.starts[subsector + 1] = row
