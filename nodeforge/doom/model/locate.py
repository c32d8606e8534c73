"""Finding a point's subsector with each engine's own arithmetic, quirks included."""

import numpy as np

from nodeforge.core.arrays import Indices, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.tree import Nodes, Tree, partition_of
from nodeforge.doom.model.units import FRACTION_BITS

VANILLA = 0  # drops the fraction of a partition's direction, and rounds each product
PRECISE = 1  # as ports treat UDMF and XGL3: vanilla's special cases, but exact products
GZDOOM = 2  # one cross product, rounded to whole square units
CONSOLE = 3  # drops the fractions of the point too


def locate(tree: Tree, points: Points, arithmetic: int) -> Indices:
    """Return the subsector that an engine puts each point in."""
    subsectors = np.zeros(len(points.x), np.int32)
    _locate(tree.nodes, points, arithmetic, subsectors)
    return subsectors


def subsector_sectors(level: Level, tree: Tree) -> Indices:
    """Return the sector of each subsector's first seg, as engines do."""
    # In a damaged tree, the last subsector may start past the last seg.
    first = np.minimum(tree.starts[:-1], tree.seg_count - 1)
    return level.side_sectors[tree.segs.side[first]]


@step
def _wrapped(value: int) -> int:
    """Return what is left of a number in a signed 32-bit variable."""
    return ((value + (1 << 31)) & 0xFFFFFFFF) - (1 << 31)


@step
def goes_back(node: Ray, x: int, y: int, arithmetic: int) -> bool:
    """Tell whether an engine takes a point to the back child of a node."""
    dx = node.dx
    dy = node.dy
    u = _wrapped(x - node.x)
    v = _wrapped(y - node.y)
    if arithmetic == GZDOOM:
        return (v * dx - u * dy) >> 32 > 0

    # A point on an axial partition counts as west or south of it.
    if dx == 0:
        return dy > 0 if x <= node.x else dy < 0
    if dy == 0:
        return dx < 0 if y <= node.y else dx > 0

    whole_dx = dx >> FRACTION_BITS
    whole_dy = dy >> FRACTION_BITS
    if arithmetic == CONSOLE:
        return whole_dx * (v >> FRACTION_BITS) >= whole_dy * (u >> FRACTION_BITS)

    # Where the two products differ in sign, the signs alone decide.
    if (dx ^ dy ^ u ^ v) < 0:
        return (dy ^ u) < 0
    if arithmetic == PRECISE:
        return v * dx >= u * dy
    return (whole_dx * v) >> FRACTION_BITS >= (whole_dy * u) >> FRACTION_BITS


@kernel
def _locate(nodes: Nodes, points: Points, arithmetic: int, subsectors: Indices) -> None:
    for point in range(len(points.x)):
        x = points.x[point]
        y = points.y[point]

        child = len(nodes.x) - 1  # the root; with no node, this is subsector 0
        for _ in range(len(nodes.x)):
            back = goes_back(partition_of(nodes, child), x, y, arithmetic)
            child = wide(nodes.back[child] if back else nodes.front[child])
            if child < 0:
                break
        subsectors[point] = ~child
