"""Areas: the parts of the map that areaportal brushes shut off from each other.

An areaportal brush sits inside a door. While the door is closed, the engine draws nothing of the
area beyond. Leaves are in one area if they are joined by portals that lie on no areaportal face.

    area 0   |  doorway  |   area 1        the bars are faces of one areaportal brush

A door must touch two areas and no more, so the doorway itself joins one of its neighbours.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, owners_of, runs, starts_of, take
from nodeforge.core.components import components
from nodeforge.quake3.bsp.brushes import Brushes, contain
from nodeforge.quake3.bsp.planes import first_of_pair
from nodeforge.quake3.bsp.portals import PortalTree
from nodeforge.quake3.bsp.score import ON_PLANE


class BrushPortals(NamedTuple):
    """One row for each portal that lies on a face of a brush."""

    brush: Indices
    portal: Indices


def portals_on(tree: PortalTree, brushes: Brushes, which: Flags) -> BrushPortals:
    """Pair each brush with the portals that lie on those of its faces that `which` marks."""
    faces = np.flatnonzero(which)
    if not len(faces):
        return BrushPortals(*np.empty((2, 0), np.int32))

    # Sort the portals into a run for each plane.
    planes = tree.space.planes
    by_plane = np.argsort(tree.portals.plane, kind="stable")
    starts = starts_of(np.bincount(tree.portals.plane, minlength=len(planes.distance)))

    # Pair each face with every portal on its plane. A node's plane is the first of its pair.
    plane = first_of_pair(brushes.plane[faces])
    counts = np.diff(starts)[plane]
    brush = np.repeat(owners_of(brushes.starts)[faces], counts)
    portal = by_plane[runs(starts[plane], counts)].astype(np.int32)

    middles = tree.middles.take(portal, axis=0)
    on_brush = contain(planes, brushes, brush, middles, ON_PLANE)
    return take(BrushPortals(brush, portal), on_brush)


def group_leaves(tree: PortalTree, passages: Flags, shut: Indices, in_doorway: Flags) -> Indices:
    """Return each leaf's area, named by one of the leaves in it.

    `passages` marks the portals between open leaves, and `shut` lists the portals on areaportal
    faces. `in_doorway` marks the leaves within areaportal brushes.
    """
    front = tree.portals.front
    back = tree.portals.back
    joining = passages.copy()
    joining[shut] = False
    groups = components(len(in_doorway), front[joining], back[joining])

    # List the groups on the two sides of each shut passage, both ways round.
    doors = shut[passages[shut]]
    near = groups[np.append(front[doors], back[doors])]
    far = groups[np.append(back[doors], front[doors])]

    # A group that is all doorway joins the highest of its neighbours that is not.
    is_area = np.bincount(groups, ~in_doorway, len(groups)) > 0
    joins = ~is_area[near] & is_area[far]
    joined_to = np.full(len(groups), NONE, np.int32)
    np.maximum.at(joined_to, near[joins], far[joins])

    neighbour = joined_to[groups]
    return np.where(neighbour == NONE, groups, neighbour)
