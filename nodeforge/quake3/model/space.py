"""Space cut into convex leaves, the portals between them, and which leaf holds a point."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, wide
from nodeforge.core.jit import kernel
from nodeforge.quake3.model.polygons import Polygons
from nodeforge.quake3.model.vectors import Planes, height, plane_at, point_at

ROOT = 0


class Nodes(NamedTuple):
    """One row per node of the tree.

    Leaf n is the child ~n. In a tree that we build, a node comes before its children.
    """

    plane: Indices
    front: Indices
    back: Indices


class Space(NamedTuple):
    """A tree's nodes, with the planes that they name."""

    planes: Planes
    nodes: Nodes


class Portals(NamedTuple):
    """One row per portal: a polygon where two leaves, or two clusters, meet.

    Each faces the same way as its plane, into the leaf or cluster `front`.
    """

    polygons: Polygons
    plane: Indices
    front: Indices
    back: Indices


def locate(space: Space, points: Floats) -> Indices:
    """Return the leaf that each point is in. A point on a plane counts as in front of it."""
    leaves = np.empty(len(points), np.int32)
    _locate(space, points, leaves)
    return leaves


@kernel
def _locate(space: Space, points: Floats, leaves: Indices) -> None:
    planes, nodes = space
    for row in range(len(leaves)):
        node = ROOT
        while node >= 0:  # a tree has no loop
            plane = plane_at(planes, nodes.plane[node])
            in_front = height(plane, point_at(points, row)) >= 0
            node = wide(nodes.front[node] if in_front else nodes.back[node])

        leaves[row] = ~node
