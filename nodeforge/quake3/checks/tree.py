"""The tree of a .bsp, as kernels take it. Its indices must have passed `structure.unsafe`."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, wide
from nodeforge.core.jit import kernel
from nodeforge.quake3.formats.ibsp import Ibsp
from nodeforge.quake3.model.space import Nodes
from nodeforge.quake3.model.vectors import Planes, height, plane_at, point_at

ROOT = 0


class LoadedTree(NamedTuple):
    """A child of a node is another node, or ~leaf if it is negative."""

    planes: Planes
    nodes: Nodes
    cluster: Indices  # by leaf; negative if the leaf is solid


def load_tree(bsp: Ibsp) -> LoadedTree:
    """Copy the tree out of its records, into columns."""
    planes = Planes(*(bsp.planes[name].astype(float) for name in Planes._fields))
    nodes = Nodes(*(bsp.nodes[name].astype(np.int32) for name in Nodes._fields))
    return LoadedTree(planes, nodes, bsp.leaves["cluster"].astype(np.int32))


def leaves_at(tree: LoadedTree, points: Floats) -> Indices:
    """Return the leaf that holds each point."""
    leaves = np.empty(len(points), np.int32)
    _descend(tree, points, leaves)
    return leaves


@kernel
def _descend(tree: LoadedTree, points: Floats, leaves: Indices) -> None:
    """Take each point down the tree. A point on a plane goes to its front."""
    nodes = tree.nodes
    for row in range(len(leaves)):
        point = point_at(points, row)

        child = ROOT
        while child >= 0:
            plane = plane_at(tree.planes, nodes.plane[child])
            behind = height(plane, point) < 0
            child = wide(nodes.back[child] if behind else nodes.front[child])
        leaves[row] = ~child
