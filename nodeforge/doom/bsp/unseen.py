"""Taking the segs that are never drawn out of a finished tree that has no minisegs.

Every point keeps its sector, and every other seg and box stays as it is, so the map plays and
looks the same. A leaf needs a seg to name its sector, though. So a leaf with nothing to draw goes
whole if the other side of its node is all the same sector, and otherwise keeps one seg.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, starts_of, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.locate import subsector_sectors
from nodeforge.doom.model.tree import Boxes, Nodes, Tree


class _Children(NamedTuple):
    """A row for each node, and then for each leaf from the last to the first.

    So a child's own number is its row, since ~leaf counts from the end.
    """

    sector: Indices  # the one that all its leaves have, or NONE
    is_bare: Flags  # it has nothing to draw
    stand_in: Indices  # the child that takes its place, which may be itself
    is_dropped: Flags


def without_unseen_segs(
    level: Level, tree: Tree, boxes: Boxes, unseen_sides: Flags, may_drop_leaves: bool
) -> tuple[Tree, Boxes]:
    """Return the smaller tree, and the boxes of the nodes that it keeps."""
    leaf_sectors = subsector_sectors(level, tree)

    # An engine draws a seg as if it were in its leaf's sector, so a stranger may show after all.
    is_own = level.side_sectors[tree.segs.side] == leaf_sectors[tree.owners]
    is_drawn = ~(unseen_sides[tree.segs.side] & is_own)
    is_bare = np.bincount(tree.owners, is_drawn) == 0

    # The first seg stays, unless the first that is drawn can name the sector in its place.
    is_kept = is_drawn.copy()
    drawn = np.flatnonzero(is_drawn)
    leaves, first_of_each = np.unique(tree.owners[drawn], return_index=True)
    needs_first = np.ones(tree.subsector_count, np.bool_)
    needs_first[leaves] = ~is_own[drawn[first_of_each]]
    is_kept[tree.starts[:-1]] |= needs_first

    trimmed = Tree(take(tree.segs, is_kept), starts_of(is_kept)[tree.starts], tree.nodes)
    if not may_drop_leaves:
        return trimmed, boxes
    return _without_bare_leaves(trimmed, boxes, leaf_sectors, is_bare)


def _without_bare_leaves(
    tree: Tree, boxes: Boxes, leaf_sectors: Indices, is_bare: Flags
) -> tuple[Tree, Boxes]:
    node_count = len(tree.nodes.x)
    numbers = np.append(np.arange(node_count), np.arange(-tree.subsector_count, 0))
    children = _Children(
        sector=np.append(np.full(node_count, NONE), leaf_sectors[::-1]).astype(np.int32),
        is_bare=np.append(np.zeros(node_count, np.bool_), is_bare[::-1]),
        stand_in=numbers.astype(np.int32),
        is_dropped=np.zeros(len(numbers), np.bool_),
    )
    _drop_bare_leaves(tree.nodes, tree.top_down, children)

    keeps_node = ~children.is_dropped[:node_count]
    keeps_leaf = ~children.is_dropped[node_count:][::-1]
    new_numbers = np.append(starts_of(keeps_node)[:-1], ~starts_of(keeps_leaf)[:-1][::-1])
    new_children = new_numbers[children.stand_in]

    # A node comes after all that is under it, so the root's stand-in is the last that stays.
    nodes = take(tree.nodes, keeps_node)
    nodes = nodes._replace(front=new_children[nodes.front], back=new_children[nodes.back])
    segs = take(tree.segs, keeps_leaf[tree.owners])
    return Tree(segs, starts_of(np.diff(tree.starts)[keeps_leaf]), nodes), boxes[keeps_node]


@kernel
def _drop_bare_leaves(nodes: Nodes, top_down: Indices, children: _Children) -> None:
    """Work up from the leaves, so that a bare subtree has become one leaf when its turn comes."""
    for position in range(len(top_down) - 1, -1, -1):
        node = wide(top_down[position])
        front = wide(children.stand_in[nodes.front[node]])
        back = wide(children.stand_in[nodes.back[node]])

        sector = children.sector[front]
        if sector == NONE or sector != children.sector[back]:
            continue

        children.sector[node] = sector
        if children.is_bare[back]:
            _drop(children, node, back, front)
        elif children.is_bare[front]:
            _drop(children, node, front, back)


@step
def _drop(children: _Children, node: int, leaf: int, other_child: int) -> None:
    children.is_dropped[node] = True
    children.is_dropped[leaf] = True
    children.stand_in[node] = other_child
