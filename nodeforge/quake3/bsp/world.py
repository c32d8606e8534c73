"""The world's tree, built twice: once to find the inside, and again from what is seen there."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices
from nodeforge.quake3.bsp.areas import leaves_inside
from nodeforge.quake3.bsp.descend import locate
from nodeforge.quake3.bsp.exposed import exposed_parts
from nodeforge.quake3.bsp.flood import Leak, flood
from nodeforge.quake3.bsp.planes import PlaneSet
from nodeforge.quake3.bsp.portals import Cells, find_cells
from nodeforge.quake3.bsp.room import Pieces
from nodeforge.quake3.bsp.score import ON_PLANE, Faces
from nodeforge.quake3.bsp.solids import Solids
from nodeforge.quake3.bsp.tree import block_grid, grow_tree
from nodeforge.quake3.model.polygons import Polygons, pick

# A strip of a face that is lost over a plane leaves a hole, which at a shallow angle is many times
# wider than the strip. The first tree would leak through it, so that one loses next to nothing.
_FINE = 0.002


class Structure(NamedTuple):
    """The world's brushes and what each does to the tree."""

    solids: Solids
    opaque: Flags  # by brush
    splits: Flags  # by face
    priority: Indices  # by face
    block_size: Floats


class World(NamedTuple):
    cells: Cells
    open: Flags  # by leaf
    exposed: Pieces  # the faces that can be seen, cut down
    leak: Leak | None


def bounds_of(points: Floats) -> Floats:
    return np.array([(column.min(), column.max()) for column in points.T]).T


def build_world(planes: PlaneSet, structure: Structure, origins: Floats) -> World:
    """If it leaks, or no entity is inside, this is the first tree."""
    solids, rows = structure.solids, np.flatnonzero(structure.splits).astype(np.int32)
    first = _cells(planes, structure, pick(solids.faces, rows), rows, _FINE)
    clear = ~leaves_inside(first, solids.pick(structure.opaque)) & np.isfinite(first.boxes[:, 0, 0])
    inside, leak = flood(first, clear, origins)
    inside[first.outside] = False
    exposed = exposed_parts(first.space, inside, solids.faces, solids.plane)
    kept = structure.splits[exposed.source]
    if leak or not kept.any():
        return World(first, inside, exposed, leak)
    second = _cells(planes, structure, pick(exposed.polygons, kept), exposed.source[kept], ON_PLANE)
    reached, _ = flood(second, _mostly_in(second, first, inside), origins)
    return World(second, reached, exposed, None)


def _cells(
    planes: PlaneSet, structure: Structure, polygons: Polygons, rows: Indices, sliver: float
) -> Cells:
    box = bounds_of(polygons.points)
    grid = block_grid(planes, box, structure.block_size)
    faces = Faces(polygons, structure.solids.plane[rows], structure.priority[rows])
    return find_cells(planes, grow_tree(planes.planes, faces, grid, sliver), box)


def _mostly_in(cells: Cells, first: Cells, inside: Flags) -> Flags:
    """Ask the first tree at several points of each leaf, since one might fall in a sliver."""
    leaves = np.append(cells.portals.front, cells.portals.back)
    points = 0.37 * np.tile(cells.middles, (2, 1)) + 0.63 * cells.centres.take(leaves, axis=0)
    votes = np.bincount(leaves, 2 * inside[locate(first.space, points)] - 1, cells.outside + 1)
    votes[cells.outside] = 0
    return votes > 0
