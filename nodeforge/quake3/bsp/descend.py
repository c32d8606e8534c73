"""Sending points, polygons and convex bodies down the tree to the leaves that they reach."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.bsp.room import FULL, Pieces, add_piece, filled, filled_pieces
from nodeforge.quake3.bsp.solids import boxes
from nodeforge.quake3.model.polygons import Polygons, copy_points, front_part, reach, span
from nodeforge.quake3.model.space import Nodes
from nodeforge.quake3.model.vectors import Plane, Planes, dot, flipped, height, plane_at, point_at

_TOUCHING = 0.01  # a body that reaches no farther over a plane is not in the leaves beyond


class Space(NamedTuple):
    planes: Planes
    nodes: Nodes


class Pairs(NamedTuple):
    item: Indices
    leaf: Indices


class _Sieve(NamedTuple):
    facing: Indices  # by polygon: the plane whose front it wants when it lies on a node's
    roots: Indices
    slack: float
    stack: Indices  # a node, and where the piece that waits for it starts and ends in `pool`
    pool: Floats


def locate(space: Space, points: Floats) -> Indices:
    leaves = np.empty(len(points), np.int32)
    _locate(space, points, leaves)
    return leaves


def sift(
    space: Space, polygons: Polygons, facing: Indices, slack: float, roots: Indices | None = None
) -> Pieces:
    """Cut polygons into a piece for each leaf, starting from the given children or the root."""
    stack = np.empty((len(space.nodes.plane) + 2, 3), np.int32)
    starts = np.zeros(len(facing), np.int32) if roots is None else roots

    def fill(out: Pieces) -> int:
        sieve = _Sieve(facing, starts, slack, stack, np.empty_like(out.polygons.points))
        return _sift(space, polygons, sieve, out)

    return filled_pieces(4 * (len(facing) + len(stack)), fill)


def spread(space: Space, bodies: Polygons, leaf_boxes: Floats) -> Pairs:
    """List the leaves that the hull of each run of points may reach. Too many does no harm."""
    stack, own = np.empty(len(space.nodes.plane) + 2, np.int32), boxes(bodies)
    pairs, count = filled(
        16 * (len(own) + len(stack)),
        lambda room: Pairs(*np.empty((2, room), np.int32)),
        lambda out: _spread(space, bodies, own, leaf_boxes, stack, out),
    )
    return take(pairs, slice(count))


def node_boxes(nodes: Nodes, leaf_boxes: Floats) -> Floats:
    out = np.empty((len(nodes.plane), 2, 3))
    _node_boxes(nodes, leaf_boxes, out)
    return out


@kernel
def _node_boxes(nodes: Nodes, leaf_boxes: Floats, out: Floats) -> None:
    for node in range(len(out) - 1, -1, -1):
        front, back = nodes.front[node], nodes.back[node]
        one = out[front] if front >= 0 else leaf_boxes[~front]
        other = out[back] if back >= 0 else leaf_boxes[~back]
        for axis in range(3):
            out[node, 0, axis] = min(one[0, axis], other[0, axis])
            out[node, 1, axis] = max(one[1, axis], other[1, axis])


@kernel
def _locate(space: Space, points: Floats, leaves: Indices) -> None:
    planes, nodes = space
    for row in range(len(leaves)):
        node = 0
        while node >= 0:
            ahead = height(plane_at(planes, nodes.plane[node]), point_at(points, row)) >= 0
            node = wide(nodes.front[node] if ahead else nodes.back[node])
        leaves[row] = ~node


@step
def _fall(space: Space, polygon: Floats, node: int, facing: int, slack: float) -> int:
    """Go down to a leaf, or to the first node that cuts the polygon."""
    planes, nodes = space
    while node >= 0:
        plane = plane_at(planes, nodes.plane[node])
        low, high = reach(polygon, plane)
        if low < -slack and high > slack:
            break
        level = low >= -slack and high <= slack
        ahead = dot(plane.normal, point_at(planes.normal, facing)) > 0 if level else high > slack
        node = wide(nodes.front[node] if ahead else nodes.back[node])
    return node


@kernel
def _sift(space: Space, polygons: Polygons, sieve: _Sieve, out: Pieces) -> int:
    count, stack, pool, (planes, nodes) = 0, sieve.stack, sieve.pool, space
    for source in range(len(sieve.facing)):
        whole, top = polygons.points[span(polygons, source)], 1
        if count == FULL or len(whole) > len(pool):
            return FULL
        stack[0, 0], stack[0, 1], stack[0, 2] = sieve.roots[source], 0, copy_points(whole, pool)
        while top:  # each pass goes deeper, or ends a piece
            top -= 1
            polygon, used = pool[stack[top, 1] : stack[top, 2]], wide(stack[top, 2])
            node = _fall(space, polygon, wide(stack[top, 0]), sieve.facing[source], sieve.slack)
            if node < 0:
                count = add_piece(out, count, polygon, source, ~node)
                continue
            if used + 4 * len(polygon) > len(pool):
                return FULL
            plane = plane_at(planes, nodes.plane[node])
            for child, side in ((nodes.back[node], flipped(plane)), (nodes.front[node], plane)):
                end = used + front_part(polygon, side, sieve.slack, pool[used:])
                stack[top, 0], stack[top, 1], stack[top, 2] = child, used, end
                used, top = end, top + 1
    return count


@step
def _box_reach(box: Floats, plane: Plane) -> tuple[float, float]:
    low = high = -plane.distance
    for axis in range(3):
        one, other = box[0, axis] * plane.normal[axis], box[1, axis] * plane.normal[axis]
        low, high = low + min(one, other), high + max(one, other)
    return low, high


@step
def _overlap(one: Floats, other: Floats) -> bool:
    for axis in range(3):
        if one[0, axis] > other[1, axis] + 1 or other[0, axis] > one[1, axis] + 1:
            return False
    return True


@kernel
def _spread(
    space: Space, bodies: Polygons, own: Floats, leaf_boxes: Floats, stack: Indices, out: Pairs
) -> int:
    count, (planes, nodes) = 0, space
    for body in range(len(own)):
        stack[0], top = 0, 1
        while top:  # no node is met twice
            node, top = wide(stack[top - 1]), top - 1
            if node < 0:
                if count == len(out.item):
                    return FULL
                out.item[count], out.leaf[count] = body, ~node
                count += _overlap(own[body], leaf_boxes[~node])
                continue
            plane = plane_at(planes, nodes.plane[node])
            low, high = _box_reach(own[body], plane)
            if low < 0 < high and max(plane.normal) < 1:
                low, high = reach(bodies.points[span(bodies, body)], plane)
            flat = low >= -_TOUCHING and high <= _TOUCHING
            stack[top] = nodes.back[node]
            top += flat or low < -_TOUCHING
            stack[top] = nodes.front[node]
            top += flat or high > _TOUCHING
    return count
