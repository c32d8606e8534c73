"""Filtering windings and convex bodies down the tree, to the leaves that they reach.

A winding that crosses a node's plane is cut in two, and each part goes on alone. A body, such as a
brush, is not cut: it goes whole down both sides.

A child that is negative is a leaf, and `~child` is its number.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.retry import FULL
from nodeforge.quake3.bsp.boxes import box_reach, boxes, boxes_overlap
from nodeforge.quake3.bsp.pieces import Pieces, add_piece, collect_pieces, fill_tables
from nodeforge.quake3.model.polygons import Polygons, copy_points, front_part, height_range, span
from nodeforge.quake3.model.space import ROOT, Space
from nodeforge.quake3.model.vectors import dot, flipped, plane_at, point_at

_TOUCHING = 0.01  # a body that reaches no farther over a plane is not in the leaves beyond


class LeafItems(NamedTuple):
    """One row for each time that an item, such as a brush or a surface, is in a leaf."""

    item: Indices
    leaf: Indices


class _Routes(NamedTuple):
    """How each winding is to go down."""

    facing: Indices  # the plane whose front it wants when it lies on a node's
    root: Indices  # the child that it starts from
    slack: float


class _Waiting(NamedTuple):
    """A stack of the parts of one winding that have yet to reach a leaf."""

    node: Indices
    first: Indices  # its corners are points[first:end]
    end: Indices
    points: Floats


def filter_windings(
    space: Space, windings: Polygons, facing: Indices, slack: float, roots: Indices | None = None
) -> Pieces:
    """Cut windings into a piece for each leaf that they reach. A piece's owner is its leaf.

    One that lies on a node's plane goes to the side that its plane in `facing` looks at. One that
    crosses by no more than `slack` is not cut. Each starts from its child in `roots`, if given.
    """
    if roots is None:
        roots = np.full(len(facing), ROOT, np.int32)
    routes = _Routes(facing, roots, slack)
    depth = _deepest_stack(space)
    node, first, end = np.empty((3, depth), np.int32)

    def fill(out: Pieces) -> int:
        waiting = _Waiting(node, first, end, np.empty_like(out.polygons.points))
        return _filter_windings(space, windings, routes, waiting, out)

    return collect_pieces(fill, guess=4 * (len(facing) + depth))


def filter_bodies(space: Space, bodies: Polygons, leaf_boxes: Floats) -> LeafItems:
    """List the leaves that the convex hull of each run of points may reach.

    It may list a few too many, which does no harm.
    """
    stack = np.empty(_deepest_stack(space), np.int32)
    body_boxes = boxes(bodies)

    def make(capacity: int) -> LeafItems:
        return LeafItems(*np.empty((2, capacity), np.int32))

    def fill(out: LeafItems) -> int:
        return _filter_bodies(space, bodies, body_boxes, leaf_boxes, stack, out)

    found, count = fill_tables(make, fill, guess=16 * (len(body_boxes) + len(stack)))
    return take(found, slice(count))


def _deepest_stack(space: Space) -> int:
    return len(space.nodes.plane) + 2


@step
def _descend_uncut(space: Space, winding: Floats, node: int, facing: int, slack: float) -> int:
    """Go down to a leaf, or to the first node that cuts the winding, and return it."""
    planes, nodes = space
    while node >= 0:  # a child is a later node, or a leaf
        plane = plane_at(planes, nodes.plane[node])
        low, high = height_range(winding, plane)
        if low < -slack and high > slack:
            break

        on_plane = low >= -slack and high <= slack
        if on_plane:
            in_front = dot(plane.normal, point_at(planes.normal, facing)) > 0
        else:
            in_front = high > slack
        node = wide(nodes.front[node] if in_front else nodes.back[node])

    return node


@step
def _push(waiting: _Waiting, top: int, node: int, first: int, end: int) -> int:
    """Put a part on the stack, and return the stack's new height."""
    waiting.node[top] = node
    waiting.first[top] = first
    waiting.end[top] = end
    return top + 1


@kernel
def _filter_windings(
    space: Space, windings: Polygons, routes: _Routes, waiting: _Waiting, out: Pieces
) -> int:
    planes, nodes = space
    points = waiting.points
    count = 0

    for source in range(len(routes.facing)):
        whole = windings.points[span(windings, source)]
        if count == FULL or len(whole) > len(points):
            return FULL
        corners = copy_points(whole, points)
        top = _push(waiting, 0, routes.root[source], 0, corners)

        while top:  # each pass goes deeper, or ends a piece
            top -= 1
            used = wide(waiting.end[top])
            winding = points[waiting.first[top] : used]
            node = wide(waiting.node[top])

            node = _descend_uncut(space, winding, node, routes.facing[source], routes.slack)
            if node < 0:
                count = add_piece(out, count, winding, source, ~node)
                continue

            # Each of the two parts has at most twice the corners of the winding.
            if used + 4 * len(winding) > len(points):
                return FULL

            plane = plane_at(planes, nodes.plane[node])
            for child, side in ((nodes.back[node], flipped(plane)), (nodes.front[node], plane)):
                corners = front_part(winding, side, routes.slack, points[used:])
                top = _push(waiting, top, child, used, used + corners)
                used += corners

    return count


@kernel
def _filter_bodies(
    space: Space,
    bodies: Polygons,
    body_boxes: Floats,
    leaf_boxes: Floats,
    stack: Indices,
    out: LeafItems,
) -> int:
    """List each body's leaves. A row is written first and counted if wanted, to spare a branch."""
    planes, nodes = space
    count = 0

    for body in range(len(body_boxes)):
        stack[0] = ROOT
        top = 1
        while top:  # no node is met twice
            top -= 1
            node = wide(stack[top])

            if node < 0:
                if count == len(out.item):
                    return FULL
                leaf = ~node
                out.item[count] = body
                out.leaf[count] = leaf
                count += boxes_overlap(body_boxes[body], leaf_boxes[leaf])
                continue

            # The box is quick, and exact for an axial plane. Otherwise the corners may know better.
            plane = plane_at(planes, nodes.plane[node])
            low, high = box_reach(body_boxes[body], plane)
            if low < 0 < high and max(plane.normal) < 1:
                low, high = height_range(bodies.points[span(bodies, body)], plane)

            # A flat body that lies on the plane goes down both sides.
            on_plane = low >= -_TOUCHING and high <= _TOUCHING
            stack[top] = nodes.back[node]
            top += on_plane or low < -_TOUCHING
            stack[top] = nodes.front[node]
            top += on_plane or high > _TOUCHING

    return count
