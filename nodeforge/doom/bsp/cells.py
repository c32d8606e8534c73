"""Cells: the convex polygon that each subsector covers.

A subsector's segs seldom go all the way round it. To find the rest, the map's box is sent down
the tree, and each partition cuts it in two. What reaches a subsector is then clipped by that
subsector's walls, which takes off the void behind them:

        +---------+---------+
        |         |  void   |
        |  back   |=========|   wall
        |         |  cell   |
        +---------+---------+
              partition
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, unsigned, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.retry import FULL, fill_growing
from nodeforge.doom.bsp.pieces import Span, back_of, front_of, size_of, slack_of
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import Lines, ray_of
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.tree import Nodes, Segs, Tree, partition_of

FEWEST_CORNERS = 3
"""A cell with fewer corners than this is flat: it has no area."""

_BOX_CORNERS = 4
_SPARE_ROWS = 64  # a little memory, so that a tiny map seldom needs a second attempt
_MAX_ROWS = 2**31 - 1  # corners are numbered in 32 bits


class Corners(NamedTuple):
    """The corners of clockwise polygons, one polygon after another.

    `border` is what the edge leaving a corner lies on: a side of a node (see `front_of`),
    or NONE for a wall or the box.
    """

    x: Floats
    y: Floats
    border: Indices


class Cells(NamedTuple):
    """Each subsector's first row in `corners`, and its number of corners."""

    first: Indices
    count_of: Indices
    corners: Corners


class _Stack(NamedTuple):
    """The polygons that are on their way down the tree, by depth. Depth 0 is an empty one."""

    child: Indices  # the node or ~subsector that the polygon has reached
    end: Indices  # where its corners end, and those of the next depth start
    corners: Corners


def find_cells(lines: Lines, tree: Tree, box: tuple[int, int, int, int]) -> Cells:
    """Return the cell of every subsector, within a box given as west, south, east and north."""
    leaf_count = tree.subsector_count

    def make(capacity: int) -> Cells:
        first = np.zeros(leaf_count, np.int32)
        count_of = np.zeros(leaf_count, np.int32)
        return Cells(first, count_of, _empty_corners(capacity))

    def fill(cells: Cells) -> int:
        stack = _stack_with_box(tree, box, capacity=len(cells.corners.x))
        return _clip_all(lines, tree.segs, tree.starts, tree.nodes, stack, cells)

    capacity = 2 * tree.seg_count + _BOX_CORNERS * leaf_count + _SPARE_ROWS
    too_large = "its subsectors have too many corners. Split the map into smaller ones."
    cells, _ = fill_growing(
        make, fill, capacity=capacity, limit=_MAX_ROWS, too_large=too_large, code="too-many-corners"
    )
    return cells


def _empty_corners(capacity: int) -> Corners:
    return Corners(np.empty(capacity), np.empty(capacity), np.empty(capacity, np.int32))


def _stack_with_box(tree: Tree, box: tuple[int, int, int, int], capacity: int) -> _Stack:
    """Make a stack whose one polygon is the box, at the root of the tree."""
    west, south, east, north = box
    corners = _empty_corners(capacity)
    corners.x[:_BOX_CORNERS] = west, west, east, east
    corners.y[:_BOX_CORNERS] = south, north, north, south
    corners.border[:_BOX_CORNERS] = NONE

    child, end = np.zeros((2, tree.subsector_count + 2), np.int32)
    # The root is the last node. With no nodes this gives -1, which is subsector 0.
    child[1] = len(tree.nodes.x) - 1
    end[1] = _BOX_CORNERS
    return _Stack(child, end, corners)


@step
def _put_corner(corners: Corners, row: int, x: float, y: float, border: int) -> None:
    corners.x[unsigned(row)] = x
    corners.y[unsigned(row)] = y
    corners.border[unsigned(row)] = border


@step
def _copy(source: Corners, polygon: Span, target: Corners, first: int) -> Span:
    """Copy a polygon to `first` and onward, and return its new rows."""
    end = first
    for corner in range(unsigned(polygon.first), unsigned(polygon.end)):
        _put_corner(target, end, source.x[corner], source.y[corner], wide(source.border[corner]))
        end += 1
    return Span(first, end)


@step
def _clip(corners: Corners, polygon: Span, ray: Ray, border: int, first: int) -> Span:
    """Write the part of a polygon that is in front of the ray to `first` and onward.

    Return its rows, which are none if no corner is clearly in front. The new edge, along the
    ray, gets `border`.
    """
    slack = slack_of(ray)
    end = first
    any_in_front = False

    for corner in range(polygon.first, polygon.end):
        after = unsigned(corner + 1 if corner + 1 < polygon.end else polygon.first)
        x = corners.x[unsigned(corner)]
        y = corners.y[unsigned(corner)]
        next_x = corners.x[after]
        next_y = corners.y[after]
        old_border = wide(corners.border[unsigned(corner)])

        # How far in front the edge's two ends are, times the ray's length.
        here = ray.dy * (x - ray.x) - ray.dx * (y - ray.y)
        there = ray.dy * (next_x - ray.x) - ray.dx * (next_y - ray.y)
        any_in_front |= here > slack

        # Keep a corner that is not behind. If its edge goes straight behind, follow the ray.
        if here >= -slack:
            follows_ray = here <= slack and there < -slack
            _put_corner(corners, end, x, y, border if follows_ray else old_border)
            end += 1

        # Add a corner where the edge crosses the ray.
        if min(here, there) < -slack and max(here, there) > slack:
            share = here / (here - there)
            cut_x = x + share * (next_x - x)
            cut_y = y + share * (next_y - y)
            follows_ray = there < 0
            _put_corner(corners, end, cut_x, cut_y, border if follows_ray else old_border)
            end += 1

    return Span(first, end if any_in_front else first)


@step
def _is_all_in_front(corners: Corners, polygon: Span, ray: Ray) -> bool:
    """Tell whether clipping by the ray would leave a polygon as it is."""
    slack = slack_of(ray)
    any_in_front = False
    any_behind = False
    for corner in range(unsigned(polygon.first), unsigned(polygon.end)):
        here = ray.dy * (corners.x[corner] - ray.x) - ray.dx * (corners.y[corner] - ray.y)
        any_in_front |= here > slack
        any_behind |= here < -slack
    return any_in_front and not any_behind


@step
def _reversed(ray: Ray) -> Ray:
    return Ray(ray.x, ray.y, -ray.dx, -ray.dy)


@step
def _split_top(nodes: Nodes, node: int, stack: _Stack, depth: int, polygon: Span) -> None:
    """Replace the top polygon by its part behind a node's partition, and push the front part."""
    corners = stack.corners
    partition = partition_of(nodes, node)

    # Write both parts above the polygon, and then move them down over it.
    back = _clip(corners, polygon, _reversed(partition), back_of(node), polygon.end)
    front = _clip(corners, polygon, partition, front_of(node), back.end)
    both = _copy(corners, Span(back.first, front.end), corners, polygon.first)

    stack.child[depth] = nodes.back[node]
    stack.end[depth] = polygon.first + size_of(back)
    stack.child[depth + 1] = nodes.front[node]
    stack.end[depth + 1] = both.end


@step
def _clip_by_walls(lines: Lines, segs: Segs, walls: Span, corners: Corners, polygon: Span) -> Span:
    """Cut off what is behind a subsector's segs from the top polygon, and return its rows."""
    for seg in range(walls.first, walls.end):
        side = wide(segs.side[seg])
        if side == NONE:
            continue

        # Clip by the linedef, since the seg's own ends may have been rounded.
        wall = ray_of(lines, line_of(side))
        if is_back(side):
            wall = _reversed(wall)

        # Most segs lie on a partition that has cut the polygon already.
        if _is_all_in_front(corners, polygon, wall):
            continue

        clipped = _clip(corners, polygon, wall, NONE, polygon.end)
        polygon = _copy(corners, clipped, corners, polygon.first)
    return polygon


@kernel
def _clip_all(
    lines: Lines, segs: Segs, starts: Indices, nodes: Nodes, stack: _Stack, cells: Cells
) -> int:
    """Send the stack's polygon down the tree. Return the cells' number of corners, or FULL."""
    depth = 1
    placed = 0
    while depth:
        child = wide(stack.child[depth])
        polygon = Span(wide(stack.end[depth - 1]), wide(stack.end[depth]))
        subsector = ~child
        walls = Span(0, 0)
        if child < 0:
            walls = Span(wide(starts[subsector]), wide(starts[subsector + 1]))

        # A clip writes at most two corners for each that it reads, and a node clips twice.
        needed = 4 * (size_of(polygon) + size_of(walls))
        if max(placed, polygon.end) + needed > len(stack.corners.x):
            return FULL

        if child >= 0:
            _split_top(nodes, child, stack, depth, polygon)
            depth += 1
        else:
            polygon = _clip_by_walls(lines, segs, walls, stack.corners, polygon)
            cell = _copy(stack.corners, polygon, cells.corners, placed)
            cells.first[subsector] = cell.first
            cells.count_of[subsector] = size_of(cell)
            placed = cell.end
            depth -= 1
    return placed
