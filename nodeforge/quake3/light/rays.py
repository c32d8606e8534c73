"""Casting rays at triangles. One ray meets eight boxes, or eight triangles, at a time.

A ray is a start and a way, and a place on it is a share of that way, from 0 to 1. Triangles stop
rays from both sides. Each question takes a byte for each leaf, whose bits say which of its
triangles count. That is how shadow groups share one tree.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Bytes, Flags, Floats, Indices, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.core.jit.lanes import (
    LANES,
    LaneRows,
    Lanes,
    at_most,
    first_lane,
    greater,
    lesser,
    load,
    spread,
    store,
)
from nodeforge.quake3.light.hierarchy import build_hierarchy, over_slots
from nodeforge.quake3.model.vectors import Vector, dots

Vectors = tuple[Lanes, Lanes, Lanes]

# The rows of a node, and of a leaf. U and V give a point's shares of the second and third corners.
_LOW, _HIGH, _NODE_ROWS = 0, 3, 6
_CORNER, _NORMAL, _U, _V, _LOOSE, _LEAF_ROWS = 0, 3, 6, 9, 12, 13

_BOX_MARGIN = 0.05  # map units, which float32 can still tell apart at the world's edge
_OVERLAP = 2e-5  # a triangle is larger by this share, so that no ray slips between two
_NOWHERE = 1e9  # where an unused slot's box is
_TINY = 1e-20

# The rows of `Work.lanes` that describe the last leaf's hits.
_ALONG, _HIT_U, _HIT_V = 0, 1, 2


class RayTree(NamedTuple):
    boxes: LaneRows  # _NODE_ROWS for each node
    child: Indices  # by slot: a node, or ~leaf
    leaves: LaneRows  # _LEAF_ROWS for each leaf
    triangle: Indices  # by leaf and lane, flat. An unused lane has NONE.


class Work(NamedTuple):
    """Scratch for one thread's rays."""

    stack: Indices
    entry: Floats  # where the ray enters each box on the stack
    lanes: LaneRows


class Ray(NamedTuple):
    start: Vectors
    way: Vectors
    inverse: Vectors
    near: Lanes  # hits before this are ignored
    loose_near: Lanes  # and loose triangles before this


class Hit(NamedTuple):
    triangle: int  # or NONE
    along: float
    u: float
    v: float


def build_ray_tree(corners: Floats, is_loose: Flags) -> RayTree:
    """Make the tree of some triangles, each three points. All must have area."""
    low = corners.min(axis=1) - _BOX_MARGIN
    high = corners.max(axis=1) + _BOX_MARGIN
    tree = build_hierarchy(low, high, LANES, LANES)
    is_used = tree.end > tree.first

    lows = over_slots(tree, np.minimum, low[tree.order])
    highs = over_slots(tree, np.maximum, high[tree.order])
    boxes = np.where(is_used[:, None], np.hstack([lows, highs]), _NOWHERE)

    is_leaf = is_used & (tree.child == NONE)
    child = np.where(is_leaf, ~(np.cumsum(is_leaf) - 1), tree.child)
    rows = tree.first[is_leaf, None] + np.arange(LANES)
    ends = tree.end[is_leaf, None]
    members = tree.order[np.minimum(rows, ends - 1)].ravel()

    first, second, third = corners.swapaxes(0, 1)
    normal = np.cross(second - first, third - first)
    dual = normal / dots(normal, normal)[:, None]
    u = np.cross(third - first, dual)
    v = np.cross(dual, second - first)
    leaves = np.column_stack([first, normal, u, v, is_loose])[members]

    triangle = np.where((rows < ends).ravel(), members, NONE).astype(np.int32)
    return RayTree(in_lanes(boxes), child.astype(np.int32), in_lanes(leaves), triangle)


def in_lanes(table: Floats) -> LaneRows:
    """Turn each eight rows of a table into a row of lanes for each of its columns."""
    turned = table.reshape(-1, LANES, table.shape[1]).swapaxes(1, 2)
    rows: LaneRows = np.ascontiguousarray(turned, np.float32).reshape(-1, LANES)
    return rows


def leaf_masks(tree: RayTree, counts: Flags) -> Bytes:
    """Return a byte for each leaf, with the bits of the triangles that count."""
    return np.packbits(np.append(counts, False)[tree.triangle], bitorder="little")


def new_work(*trees: RayTree) -> Work:
    depth = max(len(tree.child) for tree in trees) + 2  # no slot is on the stack twice
    return Work(np.empty(depth, np.int32), np.empty(depth), np.empty((3, LANES), np.float32))


@step
def spread_vector(vector: Vector) -> Vectors:
    return spread(vector[0]), spread(vector[1]), spread(vector[2])


@step
def load_vectors(table: LaneRows, row: int) -> Vectors:
    return load(table, row), load(table, row + 1), load(table, row + 2)


@step
def lane_dot(a: Vectors, b: Vectors) -> Lanes:
    total: Lanes = a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    return total


@step
def lane_minus(a: Vectors, b: Vectors) -> Vectors:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@step
def lane_moved(start: Vectors, way: Vectors, amount: Lanes) -> Vectors:
    return start[0] + way[0] * amount, start[1] + way[1] * amount, start[2] + way[2] * amount


@step
def make_ray(start: Vector, way: Vector, near: float, loose_near: float) -> Ray:
    x = 1.0 / (way[0] if abs(way[0]) > _TINY else _TINY)
    y = 1.0 / (way[1] if abs(way[1]) > _TINY else _TINY)
    z = 1.0 / (way[2] if abs(way[2]) > _TINY else _TINY)
    inverse = spread_vector((x, y, z))
    return Ray(spread_vector(start), spread_vector(way), inverse, spread(near), spread(loose_near))


@step
def boxes_hit(tree: RayTree, node: int, ray: Ray, far: Lanes) -> tuple[int, Lanes]:
    """Return the bits of a node's slots that the ray meets, and where it enters each."""
    low = lane_minus(load_vectors(tree.boxes, node * _NODE_ROWS + _LOW), ray.start)
    high = lane_minus(load_vectors(tree.boxes, node * _NODE_ROWS + _HIGH), ray.start)
    x1, x2 = low[0] * ray.inverse[0], high[0] * ray.inverse[0]
    y1, y2 = low[1] * ray.inverse[1], high[1] * ray.inverse[1]
    z1, z2 = low[2] * ray.inverse[2], high[2] * ray.inverse[2]

    enter = greater(greater(lesser(x1, x2), lesser(y1, y2)), greater(lesser(z1, z2), ray.near))
    leave = lesser(lesser(greater(x1, x2), greater(y1, y2)), lesser(greater(z1, z2), far))
    return at_most(enter, leave), enter


@step
def triangles_hit(tree: RayTree, leaf: int, ray: Ray, far: Lanes, work: Work) -> int:
    """Return the bits of a leaf's triangles that the ray meets. `hit_in` then describes each."""
    row = leaf * _LEAF_ROWS
    corner = load_vectors(tree.leaves, row + _CORNER)
    normal = load_vectors(tree.leaves, row + _NORMAL)
    along = lane_dot(normal, lane_minus(corner, ray.start)) / lane_dot(normal, ray.way)

    point = lane_moved(lane_minus(ray.start, corner), ray.way, along)
    u = lane_dot(load_vectors(tree.leaves, row + _U), point)
    v = lane_dot(load_vectors(tree.leaves, row + _V), point)
    inside = at_most(spread(-_OVERLAP), lesser(lesser(u, v), spread(1.0) - u - v))

    near = greater(ray.near, ray.loose_near * load(tree.leaves, row + _LOOSE))
    hits = inside & at_most(near, along) & at_most(along, far)
    if hits:
        store(work.lanes, _ALONG, along)
        store(work.lanes, _HIT_U, u)
        store(work.lanes, _HIT_V, v)
    return hits


@step
def hit_in(tree: RayTree, leaf: int, lane: int, work: Work) -> Hit:
    along = np.float64(work.lanes[_ALONG, lane])
    u = np.float64(work.lanes[_HIT_U, lane])
    v = np.float64(work.lanes[_HIT_V, lane])
    return Hit(wide(tree.triangle[leaf * LANES + lane]), along, u, v)


@step
def push_slots(tree: RayTree, node: int, slots: int, work: Work, depth: int) -> int:
    """Put some of a node's children on the stack, and return its new depth."""
    while slots:
        work.stack[unsigned(depth)] = tree.child[unsigned(node * LANES + first_lane(slots))]
        depth += 1
        slots &= slots - 1
    return depth


@step
def blocking_leaf(tree: RayTree, masks: Bytes, ray: Ray, guess: int, work: Work) -> int:
    """Return any leaf that stops the ray, or NONE. `guess` is tried first, unless it is NONE."""
    far = spread(1.0)
    work.stack[0] = 0
    work.stack[1] = ~guess
    depth = 1 if guess == NONE else 2

    while depth:
        depth -= 1
        node = wide(work.stack[unsigned(depth)])
        if node >= 0:
            slots, _ = boxes_hit(tree, node, ray, far)
            depth = push_slots(tree, node, slots, work, depth)
        elif triangles_hit(tree, ~node, ray, far, work) & masks[unsigned(~node)]:
            return ~node
    return NONE


@step
def nearest_hit(tree: RayTree, masks: Bytes, ray: Ray, work: Work) -> Hit:
    """Return the first triangle that the ray meets."""
    best = Hit(NONE, 1.0, 0.0, 0.0)
    work.stack[0] = 0
    work.entry[0] = 0.0
    depth = 1

    while depth:
        depth -= 1
        node = wide(work.stack[unsigned(depth)])
        if work.entry[unsigned(depth)] > best.along:
            continue

        far = spread(best.along)
        if node < 0:
            hits = triangles_hit(tree, ~node, ray, far, work) & masks[unsigned(~node)]
            while hits:
                hit = hit_in(tree, ~node, first_lane(hits), work)
                if hit.along < best.along:
                    best = hit
                hits &= hits - 1
            continue

        # The nearest box goes on top, since a hit in it may spare us the others.
        slots, enter = boxes_hit(tree, node, ray, far)
        store(work.lanes, _ALONG, enter)
        bottom = depth
        while slots:
            lane = first_lane(slots)
            entry = work.lanes[_ALONG, unsigned(lane)]
            place = depth
            while place > bottom and work.entry[unsigned(place - 1)] < entry:
                work.entry[unsigned(place)] = work.entry[unsigned(place - 1)]
                work.stack[unsigned(place)] = work.stack[unsigned(place - 1)]
                place -= 1
            work.entry[unsigned(place)] = entry
            work.stack[unsigned(place)] = tree.child[unsigned(node * LANES + lane)]
            depth += 1
            slots &= slots - 1

    return best
