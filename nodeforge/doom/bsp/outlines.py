"""Walking round each cell, and filling the gaps between its segs with minisegs.

A seg's ends are never moved: where a corner of the cell falls on one, the corner gives way.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.sorting import sort_pairs
from nodeforge.doom.bsp.cells import Cells, Corners
from nodeforge.doom.bsp.pieces import ON_LINE
from nodeforge.doom.model.geometry import nearest, quadrants
from nodeforge.doom.model.tree import Segs, Tree, empty_segs, ends_of, put_seg

_SAME = 2 * ON_LINE
Point = tuple[int, int]


class Outlines(NamedTuple):
    """Closed loops, each starting with its subsector's first seg, and what each edge lies on."""

    segs: Segs
    borders: Indices
    starts: Indices


class _Order(NamedTuple):
    """By seg, sorted within each subsector: how far round the cell it is, in edges."""

    position: Floats
    seg: Indices


def trace_outlines(tree: Tree, cells: Cells) -> Outlines:
    room = 2 * tree.seg_count + int(cells.count_of.sum())
    out = Outlines(empty_segs(room), np.empty(room, np.int32), np.zeros_like(tree.starts))
    order = _Order(np.empty(tree.seg_count), np.empty(tree.seg_count, np.int32))
    _trace_all(tree.segs, tree.starts, cells, order, out)
    count = out.starts[-1]
    return Outlines(take(out.segs, slice(count)), out.borders[:count], out.starts)


@step
def _position(corners: Corners, first: int, count: int, ends: tuple[int, int, int, int]) -> float:
    """Return the edge that a seg lies on, plus under 1 for how far along that edge it is."""
    x1, y1, x2, y2 = ends
    if count < 3:
        return 4.0 - quadrants(float(x2 - x1), float(y2 - y1))
    best, least = 0.0, math.inf
    for edge in range(count):
        corner, after = first + edge, first + (edge + 1 if edge + 1 < count else 0)
        dx, dy = corners.x[after] - corners.x[corner], corners.y[after] - corners.y[corner]
        if dx * (x2 - x1) + dy * (y2 - y1) > 0:
            u, v = (x1 + x2) / 2 - corners.x[corner], (y1 + y2) / 2 - corners.y[corner]
            share = min(max((u * dx + v * dy) / (dx * dx + dy * dy), 0.0), 1.0)
            u, v = u - share * dx, v - share * dy
            if u * u + v * v < least:
                best, least = edge + share / 2, u * u + v * v
    return best


@step
def _emit(out: Outlines, at: int, start: Point, end: Point, side: int, border: int) -> int:
    put_seg(out.segs, at, (start[0], start[1], end[0], end[1]), side)
    out.borders[at] = border
    return at + 1


@step
def _precedes(corners: Corners, corner: int, after: int, one: Point, other: Point) -> bool:
    """Tell whether `other` is clearly farther than `one` along the edge between two corners."""
    u, v = other[0] - one[0], other[1] - one[1]
    dx, dy = corners.x[after] - corners.x[corner], corners.y[after] - corners.y[corner]
    return bool(max(abs(u), abs(v)) > _SAME and u * dx + v * dy > 0)


@step
def _bridge(
    cells: Cells, cell: int, edge: int, turns: int, start: Point, end: Point, out: Outlines, at: int
) -> int:
    """Join two segs with minisegs, from an edge of the cell and round so many of its corners."""
    corners, first, count = cells.corners, wide(cells.first[cell]), wide(cells.count_of[cell])
    for turn in range(turns):
        corner, after = first + edge % count, first + (edge + 1) % count
        point = nearest(corners.x[after]), nearest(corners.y[after])
        if max(abs(point[0] - end[0]), abs(point[1] - end[1])) <= _SAME or (
            turn == turns - 1
            and not _precedes(corners, after, first + (edge + 2) % count, point, end)
        ):
            break
        if _precedes(corners, corner, after, start, point):
            at, start = _emit(out, at, start, point, NONE, wide(corners.border[corner])), point
        edge += 1
    return _emit(out, at, start, end, NONE, wide(corners.border[first + edge % count]))


@kernel
def _trace_all(segs: Segs, starts: Indices, cells: Cells, order: _Order, out: Outlines) -> None:
    at = 0
    for cell in range(len(starts) - 1):
        first, last = wide(starts[cell]), wide(starts[cell + 1])
        corner, count = wide(cells.first[cell]), wide(cells.count_of[cell])
        for seg in range(first, last):
            order.position[seg] = _position(cells.corners, corner, count, ends_of(segs, seg))
            order.seg[seg] = seg
        sort_pairs(order.position, order.seg, first, last)
        row = first
        while order.seg[row] != first:
            row += 1
        for _ in range(first, last):
            after = row + 1 if row + 1 < last else first
            x1, y1, x2, y2 = ends_of(segs, wide(order.seg[row]))
            target = wide(segs.x1[order.seg[after]]), wide(segs.y1[order.seg[after]])
            edge = math.floor(order.position[row])
            border = wide(cells.corners.border[corner + edge]) if count >= 3 else NONE
            at = _emit(out, at, (x1, y1), (x2, y2), wide(segs.side[order.seg[row]]), border)
            if (x2, y2) != target and count < 3:
                at = _emit(out, at, (x2, y2), target, NONE, NONE)
            elif (x2, y2) != target:
                turns = math.floor(order.position[after]) - edge + (count if after == first else 0)
                at = _bridge(cells, cell, edge, turns, (x2, y2), target, out, at)
            row = after
        out.starts[cell + 1] = at
