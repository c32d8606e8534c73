"""The polygons where leaves meet, and what they tell of each leaf's shape."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, following, owners_of, wide
from nodeforge.core.jit import kernel
from nodeforge.quake3.bsp.descend import Space, sift
from nodeforge.quake3.bsp.planes import PlaneSet
from nodeforge.quake3.bsp.room import Pieces, add_piece, filled_pieces
from nodeforge.quake3.bsp.solids import boxes, shape_brushes, whole_plane
from nodeforge.quake3.model.polygons import centres, join, means, pick, reversed_where, trim
from nodeforge.quake3.model.space import Nodes, Portals
from nodeforge.quake3.model.vectors import lengths, plane_at

_EXACT = 1e-4
_SHORTEST_EDGE = 0.2
_MARGIN = 8


class Cells(NamedTuple):
    """A tree with its portals. The outside counts as one more leaf, the last."""

    space: Space
    portals: Portals
    passable: Flags  # by portal: it is more than a hairline crack
    middles: Floats  # by portal
    centres: Floats  # by leaf
    boxes: Floats  # by leaf: infinite and inside out if it is too thin to have portals

    @property
    def outside(self) -> int:
        return len(self.space.nodes.plane) + 1


def find_cells(planes: PlaneSet, nodes: Nodes, box: Floats) -> Cells:
    """The outside starts a little beyond the box."""
    outward = np.repeat(np.eye(3), 2, axis=0) * np.tile([-1, 1], 3)[:, None]
    walls = planes.add(outward, (np.ceil(box.T * [-1, 1]) + _MARGIN).ravel())
    space, outside = Space(planes.planes, nodes), len(nodes.plane) + 1
    portals = _joined(_between_leaves(space, walls), _to_outside(space, walls, outside))
    polygons, leaves = portals.polygons, np.concatenate([portals.front, portals.back])
    edges = lengths(polygons.points.take(following(polygons.starts), axis=0) - polygons.points)
    passable = np.bincount(owners_of(polygons.starts), edges > _SHORTEST_EDGE) >= 3
    middles, extent = centres(polygons), np.empty((outside + 1, 2, 3))
    _leaf_boxes(portals.front, portals.back, boxes(polygons), extent)
    inner = means(leaves, np.concatenate([middles, middles]), outside + 1)
    return Cells(space, portals, passable, middles, inner, extent)


def pick_portals(portals: Portals, which: Flags) -> Portals:
    polygons, plane, front, back = portals
    return Portals(pick(polygons, which), plane[which], front[which], back[which])


def walls_of(cells: Cells, is_open: Flags) -> Portals:
    """Return the portals that have an open leaf on one side only, turned to face it."""
    portals = cells.portals
    walls = pick_portals(
        portals, cells.passable & (is_open[portals.front] != is_open[portals.back])
    )
    turned = is_open[walls.back]
    front, back = np.where(turned, [walls.back, walls.front], [walls.front, walls.back])
    return Portals(reversed_where(walls.polygons, turned), walls.plane ^ turned, front, back)


def _joined(one: Portals, other: Portals) -> Portals:
    columns = (np.append(*pair) for pair in zip(one[1:], other[1:], strict=True))
    return Portals(join(one.polygons, other.polygons), *columns)


def _between_leaves(space: Space, walls: Indices) -> Portals:
    """Cut each node's section of its own cell by the subtree in front, then by the one behind."""
    nodes = space.nodes
    parent, entry = np.full((2, len(nodes.plane)), NONE, np.int32)
    for side, children in enumerate((nodes.front, nodes.back)):
        inner = np.flatnonzero(children >= 0)
        parent[children[inner]], entry[children[inner]] = inner, nodes.plane[inner] ^ side
    work = np.empty((4 * len(parent) + 64, 3))
    cuts = filled_pieces(
        2 * len(parent), lambda out: _sections(space, walls, parent, entry, work, out)
    )
    ahead = sift(space, cuts.polygons, nodes.plane[cuts.source], _EXACT, nodes.front[cuts.source])
    node = cuts.source[ahead.source]
    both = sift(space, ahead.polygons, nodes.plane[node] ^ 1, _EXACT, nodes.back[node])
    return Portals(
        both.polygons, nodes.plane[node[both.source]], ahead.leaf[both.source], both.leaf
    )


def _to_outside(space: Space, walls: Indices, outside: int) -> Portals:
    world = shape_brushes(space.planes, np.array([0, 6], np.int32), walls, walls)
    inner = sift(space, world.faces, world.plane ^ 1, _EXACT)
    return Portals(
        inner.polygons, world.plane[inner.source], np.full_like(inner.leaf, outside), inner.leaf
    )


@kernel
def _sections(
    space: Space, walls: Indices, parent: Indices, entry: Indices, work: Floats, out: Pieces
) -> int:
    """`entry` is the plane of each node's parent, turned to face the node."""
    count = 0
    for node in range(len(parent)):
        corners = whole_plane(plane_at(space.planes, space.nodes.plane[node]), work)
        above = node
        while corners and parent[above] != NONE:  # a parent is an earlier node
            corners = trim(work, corners, plane_at(space.planes, entry[above]), _EXACT)
            above = wide(parent[above])
        for wall in walls:
            corners = trim(work, corners, plane_at(space.planes, wall ^ 1), _EXACT)
        if corners >= 3:
            count = add_piece(out, count, work[:corners], node, NONE)
    return count


@kernel
def _leaf_boxes(front: Indices, back: Indices, extents: Floats, out: Floats) -> None:
    out[:, 0], out[:, 1] = np.inf, -np.inf
    for portal in range(len(front)):
        for leaf in (front[portal], back[portal]):
            for axis in range(3):
                out[leaf, 0, axis] = min(out[leaf, 0, axis], extents[portal, 0, axis])
                out[leaf, 1, axis] = max(out[leaf, 1, axis], extents[portal, 1, axis])
