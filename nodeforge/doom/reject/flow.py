"""Sight through gates: the lines at which RMB options stop some rays and pass others.

A ray that crosses no gate is found by the usual method, with the gates taken for walls. Any other
ray has a first gate. So the rays through each gate are sorted into narrow bundles, by where they
cross it and which way they point, and each bundle is followed both ways:

        ` .            |            . '
            ` .        |        . '           Back as far as another gate, to find the lookers.
      lookers   ` - - -+- - - '   targets     Ahead as far as the gates allow, to find what
                . - - -+- - - .               they see.
            . '        |        ` .
        . '          gate           ` .

Every looker of a bundle is taken to see all its targets. That errs toward "visible", by no more
than the bundle's width, and keeps the work for a gate in proportion to what is in view of it.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, Wide, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.threads import Threads
from nodeforge.doom.model.geometry import length
from nodeforge.doom.reject.mesh import Mesh, next_edge

_DIRECTIONS = 48
"""How many ranges the half turn ahead of a gate is cut into. More hide more, and take longer."""

_PART_LENGTH = 64.0
_MAX_PARTS = 8
"""An edge is cut into parts of at most this many map units, unless that makes too many."""

_SLACK = 1 / 256
"""In map units. A bundle is this much wider all round, and a shorter edge has no direction."""

_EDGES_PER_BLOCK = 4
"""Few, since Ctrl-C is noticed only between blocks."""


class Gates(NamedTuple):
    """What happens to a ray that leaves its cell by each edge."""

    shut: Flags  # it ends
    sets: Wide  # bits that it then carries
    stops: Wide  # it ends if it carries any of these bits
    door: Flags  # it has just passed through a door
    max_doors: int

    @property
    def acts(self) -> Flags:
        """Flag the edges at which anything happens."""
        acts: Flags = self.shut | self.door | ((self.sets | self.stops) != 0)
        return acts


class _Bundle(NamedTuple):
    """The rays that start between two points, and whose directions lie between two others."""

    left_x: float
    left_y: float
    right_x: float
    right_y: float
    left_dx: float
    left_dy: float
    right_dx: float
    right_dy: float


class _Flood(NamedTuple):
    """Where one bundle has got to. An entry counts only if its stamp is that bundle's."""

    stamp: Wide  # by cell
    doors: Wide  # by cell: the fewest that a ray has passed on its way there
    carried: Wide  # by cell: the bits that every ray has there
    is_waiting: Flags  # by cell
    waiting: Indices  # a stack of the cells whose ways out are still to be tried
    region_stamp: Wide  # by region
    regions: Indices  # a list of those reached


def sight_through_gates(
    mesh: Mesh, regions: Indices, gates: Gates, on_gate: Flags, size: int, threads: Threads
) -> Flags:
    """Return which of `size` regions may see which by a ray that crosses a gate, looker first.

    `on_gate` flags the edges on both sides of the gates.
    """
    seen = np.zeros((size, size), np.bool_)
    edges = np.flatnonzero(on_gate & (mesh.beyond >= 0) & ~gates.shut).astype(np.int32)

    # On the way back from a ray's first gate, there can be no other.
    walls = gates._replace(shut=on_gate)

    def follow(rows: range) -> None:
        back = _empty_flood(len(mesh.area), size)
        ahead = _empty_flood(len(mesh.area), size)
        _follow_bundles(mesh, regions, gates, walls, edges[rows], back, ahead, seen)

    firsts = range(0, len(edges), _EDGES_PER_BLOCK)
    blocks = [range(first, min(first + _EDGES_PER_BLOCK, len(edges))) for first in firsts]
    threads.run("sight through marked lines", follow, blocks)
    return seen


def _empty_flood(cell_count: int, region_count: int) -> _Flood:
    return _Flood(
        stamp=np.zeros(cell_count, np.int64),
        doors=np.empty(cell_count, np.int64),
        carried=np.empty(cell_count, np.int64),
        is_waiting=np.zeros(cell_count, np.bool_),
        waiting=np.empty(cell_count, np.int32),
        region_stamp=np.zeros(region_count, np.int64),
        regions=np.empty(region_count, np.int32),
    )


@step
def _direction(along_x: float, along_y: float, index: int) -> tuple[float, float]:
    """Return the direction of a ray that leaves by an edge: 0 is hard left, the last hard right."""
    rightward = 2 * index / _DIRECTIONS - 1
    forward = 1 - abs(rightward)
    return rightward * along_x - forward * along_y, rightward * along_y + forward * along_x


@step
def _turned_round(bundle: _Bundle) -> _Bundle:
    """Return the same rays, followed the other way."""
    return _Bundle(
        bundle.right_x,
        bundle.right_y,
        bundle.left_x,
        bundle.left_y,
        -bundle.left_dx,
        -bundle.left_dy,
        -bundle.right_dx,
        -bundle.right_dy,
    )


@step
def _clipped(low: float, high: float, start: float, end: float) -> tuple[float, float]:
    """Narrow a range of shares of an edge to where a measure, given at its ends, is positive."""
    if start < 0 and end < 0:
        return 1.0, 0.0
    if start < 0:
        return max(low, start / (start - end)), high
    if end < 0:
        return low, min(high, start / (start - end))
    return low, high


@step
def _left_of(dx: float, dy: float, x: float, y: float) -> float:
    """Return a measure that is positive if a point is to the left of a direction, or nearly."""
    return dx * y - dy * x + _SLACK * (abs(dx) + abs(dy))


@step
def _leaves_by(mesh: Mesh, edge: int, bundle: _Bundle) -> bool:
    """Tell whether a ray of the bundle may leave the edge's cell by that edge."""
    after = next_edge(mesh, edge)
    dx = mesh.x[after] - mesh.x[edge]
    dy = mesh.y[after] - mesh.y[edge]

    # To a ray that leaves a clockwise cell, the edge runs from left to right.
    left_leaves = dx * bundle.left_dy > dy * bundle.left_dx
    right_leaves = dx * bundle.right_dy > dy * bundle.right_dx
    if not (left_leaves or right_leaves) and abs(dx) + abs(dy) > _SLACK:
        return False

    # Some part of the edge must be inside the bundle's right side,
    x = mesh.x[edge] - bundle.right_x
    y = mesh.y[edge] - bundle.right_y
    start = _left_of(bundle.right_dx, bundle.right_dy, x, y)
    end = _left_of(bundle.right_dx, bundle.right_dy, x + dx, y + dy)
    low, high = _clipped(0.0, 1.0, start, end)

    # inside its left side,
    x = mesh.x[edge] - bundle.left_x
    y = mesh.y[edge] - bundle.left_y
    start = _left_of(-bundle.left_dx, -bundle.left_dy, x, y)
    end = _left_of(-bundle.left_dx, -bundle.left_dy, x + dx, y + dy)
    low, high = _clipped(low, high, start, end)

    # and ahead of where it starts.
    across_x = bundle.right_x - bundle.left_x
    across_y = bundle.right_y - bundle.left_y
    start = _left_of(across_x, across_y, x, y)
    end = _left_of(across_x, across_y, x + dx, y + dy)
    low, high = _clipped(low, high, start, end)
    return low <= high


@step
def _arrive(flood: _Flood, stamp: int, top: int, cell: int, doors: int, carried: int) -> int:
    """Bring rays to a cell, and return the stack's new top.

    Rays that come by different ways are merged, and go on with the fewest doors and bits of any.
    So a cell waits again only when it has lost one of those, which bounds the work.
    """
    if flood.stamp[cell] == stamp:
        doors = min(doors, flood.doors[cell])
        carried &= flood.carried[cell]
        if doors == flood.doors[cell] and carried == flood.carried[cell]:
            return top

    flood.stamp[cell] = stamp
    flood.doors[cell] = doors
    flood.carried[cell] = carried
    if flood.is_waiting[cell]:
        return top

    flood.is_waiting[cell] = True
    flood.waiting[top] = cell
    return top + 1


@step
def _spread(
    mesh: Mesh,
    regions: Indices,
    gates: Gates,
    bundle: _Bundle,
    through: int,
    flood: _Flood,
    stamp: int,
) -> int:
    """List the regions that a bundle reaches beyond the edge `through`, and return how many."""
    looker = regions[mesh.cell[through]]
    first_cell = wide(mesh.cell[mesh.beyond[through]])
    top = _arrive(flood, stamp, 0, first_cell, 0, gates.sets[through])
    count = 0

    while top > 0:
        top -= 1
        cell = wide(flood.waiting[top])
        flood.is_waiting[cell] = False

        region = regions[cell]
        if region != NONE and flood.region_stamp[region] != stamp:
            flood.region_stamp[region] = stamp
            flood.regions[count] = region
            count += 1

        carried = flood.carried[cell]
        for edge in range(wide(mesh.starts[cell]), wide(mesh.starts[cell + 1])):
            if mesh.beyond[edge] < 0 or gates.shut[edge] or carried & gates.stops[edge]:
                continue

            # A door that the looker stands in does not count.
            doors = flood.doors[cell] + (gates.door[edge] and region != looker)
            if doors <= gates.max_doors and _leaves_by(mesh, edge, bundle):
                beyond = wide(mesh.cell[mesh.beyond[edge]])
                top = _arrive(flood, stamp, top, beyond, doors, carried | gates.sets[edge])

    return count


@step
def _bundle_of(mesh: Mesh, edge: int, part: int, parts: int, direction: int) -> _Bundle:
    """Return the rays that leave by one part of an edge, in one range of directions."""
    after = next_edge(mesh, edge)
    part_dx = (mesh.x[after] - mesh.x[edge]) / parts
    part_dy = (mesh.y[after] - mesh.y[edge]) / parts
    x = mesh.x[edge] + part * part_dx
    y = mesh.y[edge] + part * part_dy

    left_dx, left_dy = _direction(part_dx, part_dy, direction)
    right_dx, right_dy = _direction(part_dx, part_dy, direction + 1)
    return _Bundle(x, y, x + part_dx, y + part_dy, left_dx, left_dy, right_dx, right_dy)


@kernel
def _follow_bundles(
    mesh: Mesh,
    regions: Indices,
    gates: Gates,
    walls: Gates,
    edges: Indices,
    back: _Flood,
    ahead: _Flood,
    seen: Flags,
) -> None:
    """Flag the pairs of regions that a ray may join whose first gate is one of these edges."""
    stamp = 0
    for row in range(len(edges)):
        edge = wide(edges[row])
        opposite = wide(mesh.beyond[edge])
        after = next_edge(mesh, edge)
        size = length(mesh.x[after] - mesh.x[edge], mesh.y[after] - mesh.y[edge])
        parts = min(math.ceil(size / _PART_LENGTH), _MAX_PARTS)

        for number in range(parts * _DIRECTIONS):
            stamp += 1
            bundle = _bundle_of(mesh, edge, number // _DIRECTIONS, parts, number % _DIRECTIONS)
            lookers = _spread(mesh, regions, walls, _turned_round(bundle), opposite, back, stamp)
            targets = _spread(mesh, regions, gates, bundle, edge, ahead, stamp)

            for looker in range(lookers):
                for target in range(targets):
                    seen[back.regions[looker], ahead.regions[target]] = True
