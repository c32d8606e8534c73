"""Putting parts of an old tree, seg for seg, into a new tree that was guided down to them."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, concatenate, runs, take
from nodeforge.doom.bsp.steering import Guide
from nodeforge.doom.model.tree import Nodes, Tree


def grafted(new: Tree, old: Tree, guide: Guide) -> Tree | None:
    """Replace the cells of a guide's goals by the old subsectors. None means the whole tree.

    The trees are walked side by side, one level at a time. Where the search left the guide before
    a goal, all of the old subtree is taken.
    """
    old_count = len(old.nodes.x)
    new_count = len(new.nodes.x)
    in_old = np.array([old_count - 1])
    in_new = np.array([new_count - 1])
    if not _agree(old.nodes, in_old, new.nodes, in_new).all():
        return None

    # In the joined tables the old rows come first, so that the new root is last.
    children = new.children()
    children += np.where(children >= 0, old_count, -old.subsector_count).astype(np.int32)
    old_children = old.children()
    new_children = new.children()
    is_guided = np.column_stack([guide.nodes.front, guide.nodes.back]) != NONE

    for _ in range(old_count):
        rows, slots = np.nonzero(is_guided[in_old])
        if not len(rows):
            break

        parents = in_new[rows]
        in_old = old_children[in_old[rows], slots]
        in_new = new_children[parents, slots]
        goes_on = _agree(old.nodes, in_old, new.nodes, in_new)
        children[parents[~goes_on], slots[~goes_on]] = in_old[~goes_on]
        in_old = in_old[goes_on]
        in_new = in_new[goes_on]

    front, back = children.T
    nodes = concatenate([old.nodes, new.nodes._replace(front=front, back=back)])
    starts = np.append(old.starts[:-1], new.starts + old.seg_count)
    return _pruned(Tree(concatenate([old.segs, new.segs]), starts, nodes))


def _agree(old: Nodes, in_old: Indices, new: Nodes, in_new: Indices) -> Flags:
    """Flag the pairs of children that are both nodes, with the same partition."""
    flags: Flags = (in_old >= 0) & (in_new >= 0)
    one = take(old, in_old[flags])
    other = take(new, in_new[flags])
    flags[flags] = np.equal(one[:4], other[:4]).all(axis=0)
    return flags


def _pruned(tree: Tree) -> Tree:
    """Leave out what the root does not reach."""
    order = tree.top_down[::-1]
    nodes = take(tree.nodes, order)
    children = np.append(nodes.front, nodes.back)
    subsectors = ~children[children < 0]

    # A subsector's child number is negative, so subsectors take this table's rows from the end.
    numbers = np.empty(len(tree.nodes.x) + tree.subsector_count, np.int32)
    numbers[order] = np.arange(len(order))
    numbers[~subsectors] = ~np.arange(len(subsectors))
    nodes = nodes._replace(front=numbers[nodes.front], back=numbers[nodes.back])

    sizes = np.diff(tree.starts)[subsectors]
    segs = take(tree.segs, runs(tree.starts[subsectors], sizes))
    return Tree(segs, np.append(0, np.cumsum(sizes)).astype(np.int32), nodes)
