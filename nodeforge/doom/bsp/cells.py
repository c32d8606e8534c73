"""The convex region of each subsector: the map's box, clipped by partitions and walls."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.bsp.pieces import slack_of
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import Lines, ray_of
from nodeforge.doom.model.tree import Nodes, Segs, Tree, partition_of


class Corners(NamedTuple):
    """Clockwise polygons, end to end.

    `border` is what the edge leaving a corner lies on: 2 x node, plus 1 from behind it, or
    NONE for a wall or the box.
    """

    x: Floats
    y: Floats
    border: Indices


class Cells(NamedTuple):
    """By subsector. One with no area has fewer than three corners."""

    first: Indices
    count_of: Indices
    corners: Corners


def _empty_corners(room: int) -> Corners:
    return Corners(np.empty(room), np.empty(room), np.empty(room, np.int32))


def find_cells(lines: Lines, tree: Tree, box: tuple[int, int, int, int]) -> Cells:
    west, south, east, north = box
    room, leaves = 2 * tree.seg_count + 4 * tree.subsector_count + 64, tree.subsector_count
    while True:  # a polygon has no more corners than there are nodes and segs
        stack, corners = _empty_corners(room), _empty_corners(room)
        stack.x[:4], stack.y[:4] = (west, west, east, east), (south, north, north, south)
        stack.border[:4] = NONE
        children, ends = np.zeros((2, leaves + 2), np.int32)
        cells = Cells(np.zeros(leaves, np.int32), np.zeros(leaves, np.int32), corners)
        if _clip_all(lines, tree.segs, tree.starts, tree.nodes, stack, children, ends, cells):
            return cells
        room *= 2


@step
def _clip(
    source: Corners, first: int, last: int, ray: Ray, border: int, out: Corners, at: int
) -> int:
    """Write the part of a polygon that is in front of the ray, and return where it ends."""
    slack, start, inside = slack_of(ray), at, False
    for corner in range(first, last):
        after = corner + 1 if corner + 1 < last else first
        x, y, next_x, next_y = source.x[corner], source.y[corner], source.x[after], source.y[after]
        here = ray.dy * (x - ray.x) - ray.dx * (y - ray.y)
        there = ray.dy * (next_x - ray.x) - ray.dx * (next_y - ray.y)
        inside |= here > slack
        if here >= -slack:
            leaves = here <= slack and there < -slack
            out.x[at], out.y[at], out.border[at] = x, y, border if leaves else source.border[corner]
            at += 1
        if min(here, there) < -slack and max(here, there) > slack:
            share = here / (here - there)
            out.x[at], out.y[at] = x + share * (next_x - x), y + share * (next_y - y)
            out.border[at] = border if there < 0 else source.border[corner]
            at += 1
    return at if inside else start


@step
def _move(source: Corners, first: int, last: int, out: Corners, at: int) -> int:
    for corner in range(first, last):
        out.x[at], out.y[at] = source.x[corner], source.y[corner]
        out.border[at] = source.border[corner]
        at += 1
    return at


@step
def _turned(ray: Ray, backward: int) -> Ray:
    return Ray(ray.x, ray.y, -ray.dx, -ray.dy) if backward else ray


@kernel
def _clip_all(
    lines: Lines,
    segs: Segs,
    starts: Indices,
    nodes: Nodes,
    stack: Corners,
    children: Indices,
    ends: Indices,
    cells: Cells,
) -> bool:
    """Walk down with a stack of polygons. Return False if the tables are too small."""
    depth, placed = 1, 0
    children[depth], ends[depth] = len(nodes.x) - 1, 4
    while depth:
        child, first, last = wide(children[depth]), wide(ends[depth - 1]), wide(ends[depth])
        walls = starts[~child + 1] - starts[~child] if child < 0 else 0
        if max(placed, last) + 4 * (last - first + walls) > len(stack.x):
            return False
        if child >= 0:
            ray = partition_of(nodes, child)
            middle = _clip(stack, first, last, _turned(ray, 1), 2 * child + 1, stack, last)
            end = _clip(stack, first, last, ray, 2 * child, stack, middle)
            children[depth], ends[depth] = nodes.back[child], first + middle - last
            children[depth + 1] = nodes.front[child]
            ends[depth + 1] = _move(stack, last, end, stack, first)
            depth += 1
            continue
        for seg in range(starts[~child], starts[~child + 1]):
            if segs.side[seg] == NONE:
                continue
            wall = _turned(ray_of(lines, segs.side[seg] >> 1), segs.side[seg] & 1)
            last = _move(
                stack, last, _clip(stack, first, last, wall, NONE, stack, last), stack, first
            )
        cells.first[~child], cells.count_of[~child] = placed, last - first
        placed, depth = _move(stack, first, last, cells.corners, placed), depth - 1
    return True
