"""Making one tree of the parts that were grown."""

from collections.abc import Sequence

import numpy as np

from nodeforge.core.arrays import Indices, starts_of
from nodeforge.core.jit import kernel
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.grow import Growth
from nodeforge.doom.bsp.pieces import seg_ends, side_number
from nodeforge.doom.model.tree import Nodes, Segs, Tree, empty_nodes, empty_segs, put_seg


def joined(parts: Sequence[Growth], top: Growth | None, threads: Threads) -> Tree:
    """Number the parts one after another, and hang them from the leaves of `top`."""
    sizes = [(len(part.pieces.line), len(part.starts) - 1, len(part.nodes.x)) for part in parts]
    segs, leaves, nodes = (starts_of(column) for column in np.array(sizes).T)
    starts = np.zeros(leaves[-1] + 1, np.int32)
    tree = Tree(empty_segs(segs[-1]), starts, empty_nodes(leaves[-1] - 1))

    def place(part: int) -> None:
        base = int(segs[part]), int(leaves[part]), int(nodes[part])
        _place(parts[part], base, tree.segs, tree.starts, tree.nodes)

    threads.run("", place, range(len(parts)))
    if top:
        _hang(top.nodes, np.where(np.diff(nodes), nodes[1:] - 1, ~leaves[:-1]), tree.nodes)
    return tree


def _hang(top: Nodes, roots: Indices, nodes: Nodes) -> None:
    """Write the top's nodes last, in reverse, with each of its leaves replaced by a part's root."""
    root = len(nodes.x) - 1
    front, back = (
        np.where(child < 0, roots[~np.minimum(child, -1)], root - child)
        for child in (top.front, top.back)
    )
    for name, column in top._replace(front=front, back=back)._asdict().items():
        getattr(nodes, name)[root + 1 - len(column) :] = column[::-1]


@kernel
def _place(
    part: Growth, base: tuple[int, int, int], segs: Segs, starts: Indices, nodes: Nodes
) -> None:
    """Turn pieces into segs, and reverse the nodes, since engines want the root last."""
    first_seg, first_leaf, first_node = base
    for row in range(len(part.pieces.line)):
        put_seg(segs, first_seg + row, seg_ends(part.pieces, row), side_number(part.pieces, row))
    for leaf in range(1, len(part.starts)):
        starts[first_leaf + leaf] = first_seg + part.starts[leaf]
    found, root = part.nodes, first_node + len(part.nodes.x) - 1
    for source in range(len(found.x)):
        node = root - source
        nodes.x[node], nodes.y[node] = found.x[source], found.y[source]
        nodes.dx[node], nodes.dy[node] = found.dx[source], found.dy[source]
        front, back = found.front[source], found.back[source]
        nodes.front[node] = front - first_leaf if front < 0 else root - front
        nodes.back[node] = back - first_leaf if back < 0 else root - back
