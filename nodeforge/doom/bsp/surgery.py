"""Small changes to a finished tree that has no minisegs. Each returns a new tree."""

import numpy as np

from nodeforge.core.arrays import Flags, Indices, concatenate, take
from nodeforge.core.jit import kernel
from nodeforge.doom.bsp.pieces import (
    BACK,
    FRONT,
    Pieces,
    Span,
    divide,
    empty_pieces,
    put_piece,
    seg_ends,
    side_number,
)
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import Lines
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.tree import Nodes, Segs, Tree, empty_nodes, empty_segs, ends_of, put_seg


def with_segs_in_front(tree: Tree, subsectors: Indices, segs: Segs) -> Tree:
    """Start each of some subsectors, which must ascend, with one more seg."""
    places = tree.starts[subsectors]
    columns = [np.insert(own, places, more) for own, more in zip(tree.segs, segs, strict=True)]
    added_before = np.searchsorted(subsectors, np.arange(len(tree.starts)))
    return Tree(Segs(*columns), (tree.starts + added_before).astype(np.int32), tree.nodes)


def with_first_segs(tree: Tree, is_wanted: Flags) -> Tree:
    """Start each subsector with one of its wanted segs, if it has any.

    Engines take a subsector's sector from its first seg.
    """
    wanted_segs = np.flatnonzero(is_wanted)
    subsectors, first_of_each = np.unique(tree.owners[wanted_segs], return_index=True)
    chosen = wanted_segs[first_of_each]
    firsts = tree.starts[subsectors]

    order = np.arange(tree.seg_count)
    order[firsts] = chosen
    order[chosen] = firsts
    return Tree(take(tree.segs, order), tree.starts, tree.nodes)


def with_subsector_divided(lines: Lines, tree: Tree, subsector: int, partition: Ray) -> Tree | None:
    """Give the tree one more node. Return None if a half would be left without segs."""
    first = int(tree.starts[subsector])
    end = int(tree.starts[subsector + 1])

    capacity = 2 * (end - first)
    halves = empty_segs(capacity)
    counts = np.zeros(2, np.int32)
    own = take(tree.segs, slice(first, end))
    _divide(lines, own, partition, empty_pieces(capacity), empty_pieces(capacity), halves, counts)
    if not counts.all():
        return None

    # The back half keeps the subsector's number, and the front half takes the next.
    back_count, front_count = counts.tolist()
    before = take(tree.segs, slice(first))
    after = take(tree.segs, slice(end, None))
    segs = concatenate([before, take(halves, slice(back_count + front_count)), after])

    added = back_count + front_count - (end - first)
    starts = np.insert(tree.starts, subsector + 1, first + back_count)
    starts[subsector + 2 :] += added
    return Tree(segs, starts, _with_node_above(tree.nodes, subsector, partition))


def _with_node_above(nodes: Nodes, subsector: int, partition: Ray) -> Nodes:
    """Put a node in a subsector's place. It becomes node 0, so that the root stays last."""

    def renumbered(children: Indices) -> Indices:
        is_node = children >= 0
        is_later_subsector = children < ~subsector
        shifted = children + is_node - is_later_subsector
        return np.where(children == ~subsector, 0, shifted).astype(np.int32)

    old = nodes._replace(front=renumbered(nodes.front), back=renumbered(nodes.back))
    new = empty_nodes(1)
    new.x[0], new.y[0], new.dx[0], new.dy[0] = partition
    new.front[0] = ~(subsector + 1)
    new.back[0] = ~subsector
    return concatenate([new, old])


@kernel
def _divide(
    lines: Lines,
    segs: Segs,
    partition: Ray,
    pieces: Pieces,
    spare: Pieces,
    halves: Segs,
    counts: Indices,
) -> None:
    """Write the segs behind the partition and then those in front, and count each."""
    for seg in range(len(segs.side)):
        side = int(segs.side[seg])
        x1, y1, x2, y2 = ends_of(segs, seg)
        if is_back(side):
            put_piece(pieces, seg, (x2, y2, x1, y1), line_of(side), BACK)
        else:
            put_piece(pieces, seg, (x1, y1, x2, y2), line_of(side), FRONT)

    back, front = divide(lines, pieces, Span(0, len(segs.side)), partition, spare)
    counts[0] = back.end
    counts[1] = front.end - front.first
    for row in range(front.end):
        put_seg(halves, row, seg_ends(pieces, row), side_number(pieces, row))
