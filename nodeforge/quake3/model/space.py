"""Space cut into convex leaves, and the portals between them."""

from typing import NamedTuple

from nodeforge.core.arrays import Indices
from nodeforge.quake3.model.polygons import Polygons


class Nodes(NamedTuple):
    """One row per node of the tree.

    Node 0 is the root, and a node comes before its children. Leaf n is the child ~n.
    """

    plane: Indices
    front: Indices
    back: Indices


class Portals(NamedTuple):
    """One row per portal: a polygon where two leaves, or two clusters, meet.

    Each faces the same way as its plane, into the leaf or cluster `front`.
    """

    polygons: Polygons
    plane: Indices
    front: Indices
    back: Indices
