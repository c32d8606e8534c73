"""Making one tree of the parts that were grown.

Trees are grown root first, but engines want the root last. So each part's nodes are reversed,
and the top of the tree, if there is one, comes after them all:

    | part 0, reversed | part 1, reversed | ... | top, reversed |
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Indices, concatenate, starts_of
from nodeforge.core.jit import kernel, step
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.grow import GrownTree
from nodeforge.doom.bsp.pieces import seg_ends, side_number
from nodeforge.doom.model.tree import Nodes, Segs, Tree, empty_nodes, empty_segs, put_seg


class _Firsts(NamedTuple):
    """Where one part begins in the tables of the whole tree."""

    seg: int
    leaf: int
    node: int


def graft(top: Nodes, parts: Sequence[Nodes]) -> Nodes:
    """Return a larger top, with a part in place of each leaf. All are numbered root first."""
    node_counts = np.array([len(part.x) for part in parts])
    first_nodes = len(top.x) + starts_of(node_counts)[:-1]
    first_leaves = starts_of(node_counts + 1)[:-1]

    # A part without nodes is a single leaf.
    roots = np.where(node_counts > 0, first_nodes, ~first_leaves)

    def hung(children: Indices) -> Indices:
        is_leaf = children < 0
        numbers = children.copy()
        numbers[is_leaf] = roots[~children[is_leaf]]
        return numbers

    def moved(children: Indices, part: int) -> Indices:
        # Leaves are stored as ~leaf, so a later leaf has a lower number.
        shift = np.where(children < 0, -first_leaves[part], first_nodes[part])
        numbers: Indices = (children + shift).astype(np.int32)
        return numbers

    tables = [top._replace(front=hung(top.front), back=hung(top.back))]
    for part, nodes in enumerate(parts):
        tables.append(nodes._replace(front=moved(nodes.front, part), back=moved(nodes.back, part)))
    return concatenate(tables)


def join_parts(parts: Sequence[GrownTree], top: Nodes | None, threads: Threads) -> Tree:
    """Number the parts one after another, and hang them from the leaves of `top`."""
    firsts = [_Firsts(seg=0, leaf=0, node=0)]
    for part in parts:
        seg, leaf, node = firsts[-1]
        node_count = len(part.nodes.x)
        firsts.append(
            _Firsts(seg + len(part.pieces.line), leaf + node_count + 1, node + node_count)
        )

    seg_count, leaf_count, _ = firsts[-1]
    starts = np.zeros(leaf_count + 1, np.int32)
    tree = Tree(empty_segs(seg_count), starts, empty_nodes(leaf_count - 1))

    def place(part: int) -> None:
        _place(parts[part], firsts[part], tree.segs, tree.starts, tree.nodes)

    threads.run("", place, range(len(parts)))

    if top is not None:
        # A part's root is its last node. A part without nodes is a single leaf.
        roots = [
            after.node - 1 if after.node > own.node else ~own.leaf
            for own, after in itertools.pairwise(firsts)
        ]
        _place_top(top, np.array(roots, np.int32), tree.nodes)

    return tree


def _place_top(top: Nodes, part_roots: Indices, nodes: Nodes) -> None:
    """Write the top's nodes last, in reverse, with each of its leaves replaced by a part's root."""
    root = len(nodes.x) - 1

    def renumbered(children: Indices) -> Indices:
        is_leaf = children < 0
        numbers = root - children
        numbers[is_leaf] = part_roots[~children[is_leaf]]
        return numbers

    top = top._replace(front=renumbered(top.front), back=renumbered(top.back))
    first = len(nodes.x) - len(top.x)
    for target, source in zip(nodes, top, strict=True):
        target[first:] = source[::-1]  # type: ignore[index]


@kernel
def _place(part: GrownTree, firsts: _Firsts, segs: Segs, starts: Indices, nodes: Nodes) -> None:
    """Copy a part into the whole tree, turning its pieces into segs and reversing its nodes."""
    for row in range(len(part.pieces.line)):
        put_seg(segs, firsts.seg + row, seg_ends(part.pieces, row), side_number(part.pieces, row))

    for leaf in range(1, len(part.starts)):
        starts[firsts.leaf + leaf] = firsts.seg + part.starts[leaf]

    grown = part.nodes
    root = firsts.node + len(grown.x) - 1
    for source in range(len(grown.x)):
        node = root - source
        nodes.x[node] = grown.x[source]
        nodes.y[node] = grown.y[source]
        nodes.dx[node] = grown.dx[source]
        nodes.dy[node] = grown.dy[source]
        nodes.front[node] = _placed_child(grown.front[source], firsts.leaf, root)
        nodes.back[node] = _placed_child(grown.back[source], firsts.leaf, root)


@step
def _placed_child(child: int, first_leaf: int, root: int) -> int:
    """Return the number in the whole tree of a child within a part."""
    if child < 0:
        leaf = ~child
        return ~(first_leaf + leaf)
    return root - child
