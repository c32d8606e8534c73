"""Giving each polyobject a subsector of its own.

An engine links a polyobject to the subsector that holds its centre. Hexen and DSDA-Doom stop if
they find another there already, which is what a convex room with two polyobjects comes to.

The work goes in rounds. Each divides every such subsector once, between the middle two of its
polyobjects, so that many in one room take few rounds and add little depth to the tree.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from nodeforge.core.arrays import Wide, take
from nodeforge.doom.bsp.guards import is_cut
from nodeforge.doom.bsp.surgery import with_subsector_divided
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.locate import VANILLA, locate
from nodeforge.doom.model.polyobjects import Polyobject, centres_of
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import FRACTION_BITS, UNIT

_MAX_SEGS_TRIED = 16
_SHARES_TRIED = (1 / 2, 1 / 4, 3 / 4)  # of a seg; its middle may be in line with both centres
_ROUNDS_PER_POLYOBJECT = 2  # each new partition parts a pair, but may move a centre slightly

_Pair = tuple[int, int]  # places in the list of polyobjects, the lower first


def with_polyobjects_parted(level: Level, tree: Tree, polyobjects: Sequence[Polyobject]) -> Tree:
    """Divide each subsector that holds two centres. Those that no line can part stay together."""
    if len(polyobjects) < 2:
        return tree

    hopeless: set[_Pair] = set()
    for _ in range(_ROUNDS_PER_POLYOBJECT * len(polyobjects)):
        centres = centres_of(tree, polyobjects)
        crowds = defaultdict(list)
        for index, subsector in enumerate(locate(tree, centres, VANILLA).tolist()):
            crowds[subsector].append(index)

        # Dividing a subsector renumbers those after it, so the last goes first.
        before = tree
        for subsector in sorted(crowds, reverse=True):
            for pair in _pairs_to_part(crowds[subsector], centres):
                one, other = (polyobjects[index] for index in pair)
                if pair in hopeless or one.number == other.number:
                    continue

                parted = _parted(level, tree, subsector, one, other, take(centres, np.array(pair)))
                if parted:
                    tree = parted
                    break
                hopeless.add(pair)

        if tree is before:
            break
    return tree


def _pairs_to_part(crowd: list[int], centres: Points) -> list[_Pair]:
    """Return the pairs of neighbours along a crowd's longer axis, from the middle outward."""
    if len(crowd) < 2:
        return []

    x, y = take(centres, np.array(crowd))
    order = np.lexsort((y, x) if np.ptp(x) >= np.ptp(y) else (x, y))
    in_line = [crowd[place] for place in order.tolist()]

    # No line parts two centres on one spot.
    is_apart = (np.diff(x[order]) != 0) | (np.diff(y[order]) != 0)
    places = np.flatnonzero(is_apart)
    places = places[np.argsort(np.abs(2 * places + 2 - len(crowd)), kind="stable")]

    pairs = [(min(pair), max(pair)) for pair in itertools.pairwise(in_line)]
    return [pairs[place] for place in places.tolist()]


def _parted(
    level: Level, tree: Tree, subsector: int, one: Polyobject, other: Polyobject, centres: Points
) -> Tree | None:
    """Part two centres, if possible by a line that cuts neither polyobject."""
    fallback = None
    for partition in _lines_between(tree, subsector, one, other):
        divided = with_subsector_divided(level.lines, tree, subsector, partition)
        if divided is None:
            continue

        of_one, of_other = locate(divided, centres, VANILLA)
        if of_one == of_other:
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
    ends = np.column_stack([segs.x1, segs.y1, segs.x2, segs.y2]).tolist()
    for share, (x1, y1, x2, y2) in itertools.product(_SHARES_TRIED, ends):
        dx = _whole(x1 + share * (x2 - x1)) - x
        dy = _whole(y1 + share * (y2 - y1)) - y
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
