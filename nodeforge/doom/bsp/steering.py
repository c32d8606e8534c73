"""Overruling the search's choice of partition, where the tree decides how a map plays.

In a sound map every tree puts each point in the same sector. Beside a self-referencing line, in
the void, or exactly on a line, the answer depends on the partitions. There are two ways to steer:

- A guide is the top of another tree. The search copies its partitions for as long as it lasts.
- A deadline makes the search deal with a line before its subtree gets too small: deadlines.py.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, take, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.deadlines import Deadlines, no_deadlines
from nodeforge.doom.bsp.pieces import (
    BACK,
    BOTH,
    FRONT,
    NEITHER,
    Pieces,
    Span,
    empty_pieces,
    side_number,
    sides_of_span,
    size_of,
)
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.tree import Nodes, Tree, empty_nodes, partition_of
from nodeforge.doom.model.units import UNIT


class Guide(NamedTuple):
    """The root is last, and the guide ends at a negative child: NONE, or the code of a goal.

    Some builders get rid of a seg that names another sector than the rest of its subsector by
    shoving it behind its own line, into a subsector of no area. A guide repeats that too.
    """

    nodes: Nodes
    shoved_side: Indices  # by node: the side of the seg that is alone behind it, or NONE

    # By subsector of the guide's tree: the seg that its cell borrows if it gets none. Without
    # any rows, such a cell is left out.
    lent: Pieces


class Steering(NamedTuple):
    """Either part may be empty."""

    guide: Guide
    deadlines: Deadlines


_FIRST_GOAL = -2  # the code of subsector 0, from which the others count down

NO_GUIDE = Guide(empty_nodes(0), np.zeros(0, np.int32), empty_pieces(0))
NO_DEADLINES = no_deadlines()
NO_STEERING = Steering(NO_GUIDE, NO_DEADLINES)

_ON_PARTITION = 2.0 * UNIT  # how near a seg's rounded ends must be to count as on one


def guide_to(tree: Tree, subsectors: Indices, lends_segs: bool = False) -> Guide:
    """Return a guide of the nodes that lead from a tree's root to some subsectors, its goals."""
    nodes = tree.nodes
    node_count = len(nodes.x)

    # A subsector's child number is negative, so subsectors take this table's rows from the end.
    parents = np.full(node_count + tree.subsector_count, NONE)
    parents[nodes.front[tree.top_down]] = tree.top_down
    parents[nodes.back[tree.top_down]] = tree.top_down

    # Climb all the paths together, one level at a time.
    on_a_path = np.zeros(len(parents), np.bool_)
    climbers = ~subsectors
    for _ in range(node_count):
        above = np.unique(parents[climbers])
        climbers = above[above != NONE]
        if not len(climbers):
            break
        on_a_path[climbers] = True

    followed = np.where(on_a_path, np.arange(len(parents)), NONE).astype(np.int32)
    followed[~subsectors] = _FIRST_GOAL - subsectors
    guide = nodes._replace(front=followed[nodes.front], back=followed[nodes.back])
    return Guide(guide, _shoved_sides(tree), _first_segs(tree) if lends_segs else NO_GUIDE.lent)


def _first_segs(tree: Tree) -> Pieces:
    """Return the seg that names each subsector's sector, as a piece."""
    segs = take(tree.segs, np.minimum(tree.starts[:-1], tree.seg_count - 1))
    on_back = is_back(segs.side) != 0
    ends = np.where(
        on_back, [segs.x2, segs.y2, segs.x1, segs.y1], [segs.x1, segs.y1, segs.x2, segs.y2]
    )

    x1, y1, x2, y2 = ends.astype(np.int32)
    faces = np.where(on_back, BACK, FRONT).astype(np.int32)
    return Pieces(x1, y1, x2, y2, np.maximum(line_of(segs.side), 0), faces)


@step
def lent_piece(goal: int) -> Span:
    """Return the row of `Guide.lent` for the code of a goal."""
    row = max(_FIRST_GOAL - goal, 0)
    return Span(row, row + 1)


def _shoved_sides(tree: Tree) -> Indices:
    """Find the nodes whose back is a subsector that starts on the partition, facing the front."""
    nodes = tree.nodes
    has_leaf_behind = nodes.back < 0
    subsectors = np.where(has_leaf_behind, ~nodes.back, 0)
    segs = take(tree.segs, np.minimum(tree.starts[subsectors], tree.seg_count - 1))

    dx = nodes.dx.astype(np.float64)
    dy = nodes.dy.astype(np.float64)
    slack = _ON_PARTITION * np.sqrt(dx * dx + dy * dy)
    starts_on_it = np.abs(dy * (segs.x1 - nodes.x) - dx * (segs.y1 - nodes.y)) <= slack
    ends_on_it = np.abs(dy * (segs.x2 - nodes.x) - dx * (segs.y2 - nodes.y)) <= slack
    runs_same_way = dx * segs.x2 + dy * segs.y2 > dx * segs.x1 + dy * segs.y1

    is_shoved = has_leaf_behind & starts_on_it & ends_on_it & runs_same_way
    return np.where(is_shoved, segs.side, NONE).astype(np.int32)


@step
def next_useful_node(guide: Guide, node: int, pieces: Pieces, span: Span) -> int:
    """Return the first node of the guide, from this one down, that divides the span.

    The guide's tree may have had segs that this one lacks, or have rounded them differently. So
    a partition may leave all the pieces on one side, and then it is passed over, unless a cell
    on the empty side is to be kept. Where the guide ends, return its negative child.
    """
    nodes = guide.nodes
    for _ in range(len(nodes.x)):
        if node < 0:
            break

        # An engine takes every point to the front of a partition without a direction.
        if nodes.dx[node] == 0 and nodes.dy[node] == 0:
            node = wide(nodes.front[node])
            continue

        sides = sides_of_span(pieces, span, partition_of(nodes, node))
        if sides == BOTH or row_to_shove(guide, node, pieces, span) != NONE:
            return node

        # With no piece at all, go toward a goal.
        goes_back = sides == BACK or (sides == NEITHER and nodes.front[node] == NONE)
        empty_side = nodes.front[node] if goes_back else nodes.back[node]
        if len(guide.lent.line) > 0 and empty_side != NONE:
            return node
        node = wide(nodes.back[node] if goes_back else nodes.front[node])
    return node if node < 0 else NONE


@step
def row_to_shove(guide: Guide, node: int, pieces: Pieces, span: Span) -> int:
    """Return the piece that a node of the guide shoves behind its line, or NONE."""
    if guide.shoved_side[node] == NONE or size_of(span) < 2:
        return NONE

    for row in range(span.first, span.end):
        if pieces.faces[row] != BOTH and side_number(pieces, row) == guide.shoved_side[node]:
            return row
    return NONE
