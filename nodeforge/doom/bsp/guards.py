"""Guards: stretches that a partition should not cross.

A guard is a piece that never becomes a seg. A candidate that cuts one ranks below all that do not.
"""

from collections.abc import Sequence

import numpy as np

from nodeforge.core.arrays import NONE, Wide, concatenate, take
from nodeforge.doom.bsp.pieces import FRONT, Pieces, slack_of
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import Lines, Points
from nodeforge.doom.model.tree import Tree, partition_of


def guards_for(lines: Lines, precious: Wide, areas: Sequence[Points]) -> Pieces:
    """Return guards for the `precious` linedefs, and for areas given by their corners."""
    chosen = take(lines, precious)
    parts = [_guards(chosen.x1, chosen.y1, chosen.x2, chosen.y2)]

    for x, y in areas:
        edges = _guards(x, y, np.roll(x, -1), np.roll(y, -1))
        # A line through two corners of an area crosses none of its edges, so each corner is
        # also joined to the next but one.
        diagonals = _guards(x, y, np.roll(x, -2), np.roll(y, -2))
        parts += [edges, diagonals]

    return concatenate(parts)


def _guards(x1: Wide, y1: Wide, x2: Wide, y2: Wide) -> Pieces:
    """Return one-sided pieces that belong to no linedef."""
    line = np.full(len(x1), NONE)
    faces = np.full(len(x1), FRONT)
    return Pieces(*np.array([x1, y1, x2, y2, line, faces], np.int32))


def is_cut(tree: Tree, area: Points) -> bool:
    """Tell whether the area lies in more than one subsector."""
    nodes = tree.nodes

    # Walk down from the root, for as long as the whole area is on one side.
    child = len(nodes.x) - 1
    while child >= 0:
        ray = Ray(*map(int, partition_of(nodes, child)))
        crosses = float(ray.dy) * (area.x - ray.x) - float(ray.dx) * (area.y - ray.y)
        in_front = crosses.max() > slack_of(ray)
        behind = crosses.min() < -slack_of(ray)
        if in_front and behind:
            return True

        child = int(nodes.back[child] if behind else nodes.front[child])

    return False
