"""What the world's tree is built from, and what it comes to."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, Wide
from nodeforge.quake3.bsp.brushes import Brushes
from nodeforge.quake3.bsp.pieces import Pieces
from nodeforge.quake3.bsp.portals import PortalTree
from nodeforge.quake3.bsp.score import Faces
from nodeforge.quake3.model.polygons import pick


class Structure(NamedTuple):
    """The world's brushes, and what each does to the tree."""

    brushes: Brushes
    opaque: Flags  # by brush: it seals the map, and a leaf inside it is solid
    splits: Flags  # by face: its plane may become a node
    priority: Indices  # by face: added to its plane's score
    traits: Wide  # by face: its shader's, or none if its brush is detail
    block_size: Floats  # by axis


class World(NamedTuple):
    """The finished tree."""

    tree: PortalTree
    open: Flags  # by leaf: it is inside the map, and not solid
    hulls: Pieces  # the visible hull of each face that has one


def structural_faces(structure: Structure) -> Faces:
    """Return every face that may split space, whole."""
    rows = np.flatnonzero(structure.splits)
    windings = pick(structure.brushes.faces, rows)
    return Faces(windings, structure.brushes.plane[rows], structure.priority[rows])


def visible_faces(structure: Structure, hulls: Pieces) -> Faces:
    """Return the visible hulls of the faces that may split space."""
    splits = structure.splits[hulls.source]
    rows = hulls.source[splits]
    windings = pick(hulls.polygons, splits)
    return Faces(windings, structure.brushes.plane[rows], structure.priority[rows])
