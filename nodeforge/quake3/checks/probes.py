"""Trying a .bsp as the engine would use it: with points in its brushes, and rays in its rooms."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Bytes, Flags, Floats, Indices, Wide, runs, wide
from nodeforge.core.findings import MAX_OF_A_KIND, UNIT, Position, Severity, findings
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, intern
from nodeforge.quake3.formats.ibsp import Ibsp
from nodeforge.quake3.model.flags import MAX_COORDINATE
from nodeforge.quake3.model.space import Nodes
from nodeforge.quake3.model.vectors import (
    Planes,
    Vector,
    dot,
    dots,
    height,
    plane_at,
    point_at,
    scaled,
    units,
)
from nodeforge.reports import Finding

_BATCH = 1 << 14
_POINTS = 8  # tried in each brush
_DEPTH = 0.5  # compilers round off slivers, so a point must be this deep in a brush
_THROUGH = 1.0  # and a ray must stay this long in a cluster
_MAX_PAIRS = 1 << 14
_MAX_SIDES = 1 << 8  # a brush with more is not tried


class _World(NamedTuple):
    planes: Planes
    nodes: Nodes
    cluster: Indices


class _Hunt(NamedTuple):
    rows: Bytes
    stack: Floats  # a child, and where the ray leaves it
    along: Indices
    found: Lookup  # the hidden pairs, each with its ray


def _world(bsp: Ibsp) -> _World:
    planes = Planes(*(bsp.planes[name].astype(float) for name in Planes._fields))
    nodes = Nodes(*(bsp.nodes[name].astype(np.int32) for name in Nodes._fields))
    return _World(planes, nodes, bsp.leaves["cluster"].astype(np.int32))


def _leaves_at(world: _World, points: Floats) -> Indices:
    leaves = np.empty(len(points), np.int32)
    _descend(world, points, leaves)
    return leaves


def _place(point: Floats) -> tuple[str, Position]:
    return f"({point[0]:.2f}, {point[1]:.2f}, {point[2]:.2f})", (point[0] * UNIT, point[1] * UNIT)


def check_collision(bsp: Ibsp) -> list[Finding]:
    """A point in one of the world's brushes must be in a leaf that lists that brush."""
    world, random = _world(bsp), np.random.Generator(np.random.PCG64(1))
    start, size = bsp.models["brushes"][0].tolist()
    brush = np.repeat(np.arange(start, start + size), _POINTS)
    first, count = bsp.brushes["sides"][brush].T
    count = np.where(count > _MAX_SIDES, 0, count)
    box = world.planes.distance[bsp.sides["plane"][first[:, None] + np.arange(6)]]
    points = -box[:, ::2] + random.random((len(brush), 3)) * (box[:, 1::2] + box[:, ::2])
    plane, owner = bsp.sides["plane"][runs(first, count)], np.repeat(np.arange(len(brush)), count)
    shallow = (
        dots(world.planes.normal[plane], points[owner]) > world.planes.distance[plane] - _DEPTH
    )
    inside = (np.bincount(owner, shallow, len(brush)) == 0) & (count > 0)
    missed = inside & ~_lists(bsp, _leaves_at(world, points), brush)
    rows = np.flatnonzero(missed)[np.unique(brush[missed], return_index=True)[1]]

    def describe(row: int) -> tuple[str, Position]:
        where, at = _place(points[row])
        return f"brush {brush[row]} stops nothing at {where}: the leaf there does not list it", at

    return findings("fault", "brush-unlisted", rows, describe)


def _lists(bsp: Ibsp, leaves: Indices, brushes: Wide) -> Flags:
    out = np.zeros(len(leaves), np.bool_)
    _look_up(
        bsp.leaves["brushes"][leaves].astype(np.int32),
        bsp.leaf_brushes.astype(np.int32),
        brushes,
        out,
    )
    return out


def check_visibility(bsp: Ibsp, rows: Bytes, rays: int, severity: Severity) -> list[Finding]:
    """Half the rays go anywhere, and the rest toward another leaf."""
    world, random = _world(bsp), np.random.Generator(np.random.PCG64(len(rows)))
    boxes, room = bsp.leaves["box"][world.cluster >= 0].astype(float), len(bsp.nodes) + 2
    hunt = _Hunt(rows, np.empty((room, 2)), np.empty(2 * room, np.int32), empty_lookup(_MAX_PAIRS))
    witnesses: list[Floats] = []
    for done in range(0, rays, _BATCH):
        box = boxes[random.integers(len(boxes), size=min(_BATCH, rays - done))]
        starts = box[:, 0] + random.random((len(box), 3)) * (box[:, 1] - box[:, 0])
        ways = random.random((len(box), 3)) - 0.5
        ways[::2] += (np.roll(starts, 1, axis=0) - starts)[::2]
        ways, known = units(ways), len(witnesses)
        _shoot(world, starts, ways, hunt)
        fresh = hunt.found.value[known : min(hunt.found.used[0], MAX_OF_A_KIND)]
        witnesses += list(np.stack([starts[fresh], ways[fresh]], axis=1))

    def describe(row: int) -> tuple[str, Position]:
        (where, at), (x, y, z) = _place(witnesses[row][0]), witnesses[row][1]
        pair = f"cluster {hunt.found.second[row]} is hidden from cluster {hunt.found.first[row]}"
        return (
            f"{pair}, but the line through {where} heading ({x:.6f}, {y:.6f}, {z:.6f}) joins them",
            at,
        )

    return findings(severity, "visibility-hides", np.arange(hunt.found.used[0]), describe)


@kernel
def _descend(world: _World, points: Floats, leaves: Indices) -> None:
    for row in range(len(leaves)):
        child = 0
        while child >= 0:
            behind = (
                height(plane_at(world.planes, world.nodes.plane[child]), point_at(points, row)) < 0
            )
            child = wide(world.nodes.back[child] if behind else world.nodes.front[child])
        leaves[row] = ~child


@kernel
def _look_up(spans: Indices, listed: Indices, brushes: Wide, out: Flags) -> None:
    for row in range(len(out)):
        for entry in range(spans[row, 0], spans[row, 0] + spans[row, 1]):
            out[row] |= listed[entry] == brushes[row]


@step
def _clusters_along(world: _World, start: Vector, way: Vector, hunt: _Hunt, count: int) -> int:
    """Add each cluster that the ray passes before it meets a solid leaf."""
    child, near, far, top = 0, 0.0, 4.0 * MAX_COORDINATE, 0
    while True:  # no child is met twice
        while child >= 0:
            plane = plane_at(world.planes, world.nodes.plane[child])
            above, slope = height(plane, start), dot(plane.normal, way)
            first, second = wide(world.nodes.front[child]), wide(world.nodes.back[child])
            crossing = -above / slope
            if near < crossing < far:
                first, second = (second, first) if slope > 0 else (first, second)
                hunt.stack[top, 0], hunt.stack[top, 1] = second, far
                child, far, top = first, crossing, top + 1
            else:
                child = first if above + slope * (near + far) / 2 >= 0 else second
        if world.cluster[~child] <= NONE:
            return count
        hunt.along[count] = world.cluster[~child]
        count += far - near >= _THROUGH
        if not top:
            return count
        child, near, far, top = wide(hunt.stack[top - 1, 0]), far, hunt.stack[top - 1, 1], top - 1


@kernel
def _shoot(world: _World, starts: Floats, ways: Floats, hunt: _Hunt) -> None:
    for ray in range(len(starts)):
        count = 0
        for sign in (1.0, -1.0):
            count = _clusters_along(
                world, point_at(starts, ray), scaled(point_at(ways, ray), sign), hunt, count
            )
        for looker in hunt.along[:count]:
            for target in hunt.along[:count]:
                hidden = not hunt.rows[looker, target >> 3] >> (target & 7) & 1
                if hidden and hunt.found.used[0] < _MAX_PAIRS:
                    intern(hunt.found, wide(looker), wide(target), ray)
