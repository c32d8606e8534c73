"""Giving each polyobject a subsector of its own.

An engine links a polyobject to the subsector that holds its centre. Hexen and DSDA-Doom stop if
they find another there already, which is what a convex room with two polyobjects comes to.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from nodeforge.core.arrays import Wide, take
from nodeforge.doom.bsp.guards import is_cut
from nodeforge.doom.bsp.surgery import with_subsector_divided
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.polyobjects import Polyobject, shared_subsectors
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import FRACTION_BITS, UNIT

_MAX_SEGS_TRIED = 16
_ROUNDS_PER_POLYOBJECT = 2  # each new partition parts a pair, but may move a centre slightly


def with_polyobjects_parted(level: Level, tree: Tree, polyobjects: Sequence[Polyobject]) -> Tree:
    """Divide each subsector that holds two centres. Those that no line can part stay together."""
    hopeless = set()
    for _ in range(_ROUNDS_PER_POLYOBJECT * len(polyobjects)):
        shared = shared_subsectors(tree, polyobjects)
        pairs = [each for each in shared if (each.one.number, each.other.number) not in hopeless]
        if not pairs:
            break

        subsector, one, other = pairs[0]
        parted = _parted(level, tree, subsector, one, other)
        if parted:
            tree = parted
        else:
            hopeless.add((one.number, other.number))
    return tree


def _parted(
    level: Level, tree: Tree, subsector: int, one: Polyobject, other: Polyobject
) -> Tree | None:
    """Part two centres, if possible by a line that cuts neither polyobject."""
    fallback = None
    for partition in _lines_between(tree, subsector, one, other):
        divided = with_subsector_divided(level.lines, tree, subsector, partition)
        if divided is None or shared_subsectors(divided, [one, other]):
            continue

        if not is_cut(divided, one.corners) and not is_cut(divided, other.corners):
            return divided
        fallback = fallback or divided
    return fallback


def _lines_between(tree: Tree, subsector: int, one: Polyobject, other: Polyobject) -> Iterator[Ray]:
    """Yield lines that may pass between two polyobjects, the plainest first."""
    # The middle of the gap between their boxes, where there is one.
    x = _whole(_middle_between(one.corners.x, other.corners.x))
    y = _whole(_middle_between(one.corners.y, other.corners.y))
    yield Ray(x, y, 0, UNIT)
    yield Ray(x, y, UNIT, 0)

    # At right angles to the way from one to the other.
    across_x = _whole(other.corners.x.mean() - one.corners.x.mean())
    across_y = _whole(other.corners.y.mean() - one.corners.y.mean())
    if across_x or across_y:
        yield Ray(x, y, across_y, -across_x)

    # Each half needs a seg. If they are all to one side, a line has to go through one of them.
    first = tree.starts[subsector]
    end = min(tree.starts[subsector + 1], first + _MAX_SEGS_TRIED)
    segs = take(tree.segs, slice(first, end))
    for x1, y1, x2, y2 in np.column_stack([segs.x1, segs.y1, segs.x2, segs.y2]).tolist():
        dx = _whole((x1 + x2) / 2) - x
        dy = _whole((y1 + y2) / 2) - y
        if dx or dy:
            yield Ray(x, y, dx, dy)


def _middle_between(one: Wide, other: Wide) -> float:
    """Return the middle of the gap between two ranges of values, or of their overlap."""
    lower_end = min(one.max(), other.max())
    upper_start = max(one.min(), other.min())
    return float(lower_end + upper_start) / 2


def _whole(value: float) -> int:
    """Round to whole units, so that every node format can hold the partition exactly."""
    return round(value / UNIT) << FRACTION_BITS
