"""Guards: stretches that a partition should not cross."""

from collections.abc import Sequence

import numpy as np

from nodeforge.core.arrays import NONE, Wide, concatenate, take
from nodeforge.doom.bsp.pieces import FRONT, Pieces, slack_of
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import Lines, Points
from nodeforge.doom.model.tree import Tree


def guards_for(lines: Lines, precious: Wide, areas: Sequence[Points]) -> Pieces:
    """Guard some linedefs, and some areas.

    A line through two corners of an area crosses none of its edges, so each corner is also
    joined to the next but one.
    """
    parts = [_guards(*take(lines, precious)[:4])]
    for x, y in areas:
        parts += [_guards(x, y, np.roll(x, -skip), np.roll(y, -skip)) for skip in (1, 2)]
    return concatenate(parts)


def _guards(*ends: Wide) -> Pieces:
    count = len(ends[0])
    return Pieces(*np.array([*ends, np.full(count, NONE), np.full(count, FRONT)], np.int32))


def is_cut(tree: Tree, area: Points) -> bool:
    """Tell whether the area lies in more than one subsector."""
    nodes, child = tree.nodes, len(tree.nodes.x) - 1
    while child >= 0:
        ray = Ray(*(int(column[child]) for column in nodes[:4]))
        reach = float(ray.dy) * (area.x - ray.x) - float(ray.dx) * (area.y - ray.y)
        in_front, behind = reach.max() > slack_of(ray), reach.min() < -slack_of(ray)
        if in_front and behind:
            return True
        child = int(nodes.back[child] if behind else nodes.front[child])
    return False
