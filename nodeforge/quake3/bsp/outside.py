"""Telling the inside of the map from the outside, and finding the way out if it leaks.

The inside is whatever an entity can reach: a flood starts in each entity's leaf, and passes through
portals into every leaf that is not solid. The leaves that it misses are filled in. If it reaches
the outside, which counts as one more leaf, the map leaks.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, starts_of, wide
from nodeforge.core.components import components
from nodeforge.core.jit import kernel
from nodeforge.quake3.bsp.boxes import LOW
from nodeforge.quake3.bsp.brushes import Brushes, contain
from nodeforge.quake3.bsp.filtering import filter_bodies
from nodeforge.quake3.bsp.portals import PortalTree
from nodeforge.quake3.model.space import locate

_LIFT = np.array([0.0, 0.0, 1.0])  # an entity may stand exactly on the floor
_ON_BRUSH = 1e-3  # a leaf's centre this near a brush is in it, which allows for rounding

# A leaf is sampled on the way from each portal to its centre. The shares are uneven, so that the
# points seldom fall on a plane of the map's grid.
_PORTAL_SHARE = 0.37
_CENTRE_SHARE = 0.63


class Leak(NamedTuple):
    origin: int  # the row, among the origins, of the one that is nearest the outside
    trail: Floats  # points from the outside inwards


def leaves_inside(tree: PortalTree, brushes: Brushes) -> Flags:
    """Tell which leaves are inside one of the brushes.

    No face of these brushes may cross a leaf, so the leaf's centre decides.
    """
    near = filter_bodies(tree.space, brushes.corners(), tree.boxes)
    centres = tree.centres.take(near.leaf, axis=0)
    held = contain(tree.space.planes, brushes, near.item, centres, _ON_BRUSH)

    inside = np.zeros(tree.outside + 1, np.bool_)
    inside[near.leaf[held]] = True
    return inside


def empty_leaves(tree: PortalTree, opaque: Brushes) -> Flags:
    """Tell which leaves are not solid. One too thin to have portals counts as solid."""
    has_portals = np.isfinite(tree.boxes[:, LOW, 0])
    return ~leaves_inside(tree, opaque) & has_portals


def leaves_open_in(tree: PortalTree, earlier: PortalTree, earlier_open: Flags) -> Flags:
    """Tell which of a tree's leaves lie in the open leaves of an earlier tree of the same map.

    Several points of each leaf vote, since one alone might fall in a sliver.
    """
    leaves = np.append(tree.portals.front, tree.portals.back)
    middles = np.tile(tree.middles, (2, 1))
    points = _PORTAL_SHARE * middles + _CENTRE_SHARE * tree.centres.take(leaves, axis=0)

    is_open = earlier_open[locate(earlier.space, points)]
    votes = np.bincount(leaves, np.where(is_open, 1, -1), tree.outside + 1)
    votes[tree.outside] = 0
    return votes > 0


def flood_entities(tree: PortalTree, empty: Flags, origins: Floats) -> tuple[Flags, Leak | None]:
    """Return the leaves that can be reached from the origins, and the leak if there is one.

    An origin in a solid leaf reaches nothing. The outside is never among the leaves returned.
    """
    front = tree.portals.front
    back = tree.portals.back
    passages = np.flatnonzero(tree.passable & empty[front] & empty[back])
    groups = components(len(empty), front[passages], back[passages])

    homes = locate(tree.space, origins + _LIFT)
    empty_homes = homes[empty[homes]]
    group_is_occupied = np.zeros(len(empty), np.bool_)
    group_is_occupied[groups[empty_homes]] = True

    reached = group_is_occupied[groups]
    if not reached[tree.outside]:
        return reached, None

    reached[tree.outside] = False
    return reached, _trace_leak(tree, passages, homes, origins)


def _trace_leak(tree: PortalTree, passages: Wide, homes: Indices, origins: Floats) -> Leak:
    """Find the way from the outside to an origin that passes the fewest portals."""
    leaves = tree.outside + 1
    front = tree.portals.front[passages]
    back = tree.portals.back[passages]

    # Each portal is an exit from the leaves on both its sides. Sort the exits by leaf.
    from_leaf = np.append(front, back)
    order = np.argsort(from_leaf, kind="stable")
    from_leaf = from_leaf[order]
    to_leaf = np.append(back, front)[order]
    portal = np.append(passages, passages)[order]
    starts = starts_of(np.bincount(from_leaf, minlength=leaves))

    occupied = np.isin(np.arange(leaves), homes)
    came_by, queue = np.full((2, leaves), NONE, np.int32)
    home = _search_inwards(starts, to_leaf, occupied, came_by, queue)

    way_out = []
    leaf = home
    while leaf != tree.outside:  # each step is one nearer
        way_out.append(portal[came_by[leaf]])
        leaf = from_leaf[came_by[leaf]]

    origin = int(np.argmax(homes == home))
    way_in = way_out[::-1]
    return Leak(origin, np.vstack([tree.middles[way_in], origins[origin]]))


@kernel
def _search_inwards(
    starts: Indices, to_leaf: Indices, occupied: Flags, came_by: Indices, queue: Indices
) -> int:
    """Search breadth first from the outside, and return the first leaf that is occupied.

    One must be within reach. `came_by` gets the exit by which each leaf was entered.
    """
    outside = len(queue) - 1
    queue[0] = outside
    queued = 1

    for done in range(len(queue)):
        leaf = wide(queue[done])
        if occupied[leaf]:
            break

        for way in range(starts[leaf], starts[leaf + 1]):
            neighbour = to_leaf[way]
            if came_by[neighbour] == NONE and neighbour != outside:
                came_by[neighbour] = way
                queue[queued] = neighbour
                queued += 1

    return leaf
