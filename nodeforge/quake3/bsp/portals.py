"""Portals: the windings where two leaves meet, and what they tell of each leaf's shape.

Every portal lies on a node's plane. Clipped by all the nodes above it, that plane becomes the
node's section: the winding that cuts the node's own space in two. The subtree in front cuts the
section into a piece for each leaf there. The subtree behind cuts those again, and each piece that
results has one leaf on either side. Seen from above:

    |   A    |      B      |     leaves in front
    +--------+-----+-------+     the section, as portals A-C, B-C and B-D
    |      C       |   D   |     leaves behind

A box round the map bounds the outermost leaves. Its six walls are the portals to the outside.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, following, owners_of, wide
from nodeforge.core.jit import kernel
from nodeforge.quake3.bsp.boxes import boxes, leaf_boxes
from nodeforge.quake3.bsp.brushes import base_winding, shape_brushes, winding_buffer
from nodeforge.quake3.bsp.filtering import filter_windings
from nodeforge.quake3.bsp.pieces import Pieces, add_piece, collect_pieces
from nodeforge.quake3.bsp.planes import PlaneSet, opposite
from nodeforge.quake3.model.polygons import (
    Polygons,
    centres,
    clip_in_place,
    join,
    means,
    pick,
    reversed_where,
)
from nodeforge.quake3.model.space import Nodes, Portals, Space
from nodeforge.quake3.model.vectors import lengths, plane_at

_SLACK = 1e-4  # more would lose narrow portals, and less would make portals of rounding errors
_SHORTEST_EDGE = 0.2  # more would seal real gaps, and less would let hairline cracks leak
_MARGIN = 8  # between the map and the outside, so that the outermost leaves have volume


class PortalTree(NamedTuple):
    """A tree with its portals. The outside counts as one more leaf, the last."""

    space: Space
    portals: Portals
    passable: Flags  # by portal: it is more than a hairline crack
    middles: Floats  # by portal
    centres: Floats  # by leaf
    boxes: Floats  # by leaf: infinite and inside out if it is too thin to have portals

    @property
    def outside(self) -> int:
        """The number of the leaf that stands for the outside."""
        return len(self.space.nodes.plane) + 1


def make_portals(planes: PlaneSet, nodes: Nodes, box: Floats) -> PortalTree:
    """Find all the portals of a tree. The outside starts a little beyond the box."""
    bounds = _bounding_planes(planes, box)
    space = Space(planes.planes, nodes)
    outside = len(nodes.plane) + 1
    portals = _joined(_between_leaves(space, bounds), _to_outside(space, bounds, outside))

    # A leaf is convex, so the mean of the middles of its portals is inside it.
    middles = centres(portals.polygons)
    leaves = np.concatenate([portals.front, portals.back])
    leaf_centres = means(leaves, np.concatenate([middles, middles]), outside + 1)

    extents = leaf_boxes(portals.front, portals.back, boxes(portals.polygons), outside + 1)
    return PortalTree(space, portals, _passable(portals.polygons), middles, leaf_centres, extents)


def unbounded_boxes(tree: PortalTree) -> Floats:
    """Return the leaves' boxes, made infinite for those that may reach beyond them.

    A leaf at the edge of the tree goes on for ever, and widens as it goes if its sides slant.
    A sliver may be anywhere.
    """
    outward = np.array([[-1.0], [1.0]])  # for the low corner and the high
    at_edge = tree.boxes * outward >= tree.boxes[tree.outside] * outward - 1
    is_unbounded = (at_edge | np.isinf(tree.boxes)).any(axis=(1, 2), keepdims=True)
    return np.where(is_unbounded, outward * np.inf, tree.boxes)


def pick_portals(portals: Portals, which: Flags) -> Portals:
    polygons, plane, front, back = portals
    return Portals(pick(polygons, which), plane[which], front[which], back[which])


def walls_of(tree: PortalTree, is_open: Flags) -> Portals:
    """Return the portals that have an open leaf on one side only, turned to face it."""
    one_side_open = is_open[tree.portals.front] != is_open[tree.portals.back]
    walls = pick_portals(tree.portals, tree.passable & one_side_open)

    turned = is_open[walls.back]
    return Portals(
        polygons=reversed_where(walls.polygons, turned),
        plane=np.where(turned, opposite(walls.plane), walls.plane),
        front=np.where(turned, walls.back, walls.front),
        back=np.where(turned, walls.front, walls.back),
    )


def _bounding_planes(planes: PlaneSet, box: Floats) -> Indices:
    """Add the six planes round a box, facing -x, +x, -y, +y, -z and +z. Return their rows."""
    signs = np.tile([-1, 1], 3)
    normals = np.repeat(np.eye(3), 2, axis=0) * signs[:, None]
    distances = np.ceil(box.T.ravel() * signs) + _MARGIN
    return planes.add(normals, distances)


def _passable(windings: Polygons) -> Flags:
    """Tell which windings have at least three edges that are not tiny."""
    next_points = windings.points.take(following(windings.starts), axis=0)
    is_long = lengths(next_points - windings.points) > _SHORTEST_EDGE
    return np.bincount(owners_of(windings.starts), is_long) >= 3


def _joined(one: Portals, other: Portals) -> Portals:
    return Portals(
        polygons=join(one.polygons, other.polygons),
        plane=np.append(one.plane, other.plane),
        front=np.append(one.front, other.front),
        back=np.append(one.back, other.back),
    )


def _parents(nodes: Nodes) -> tuple[Indices, Indices]:
    """Return each node's parent, and that parent's plane turned to face the node."""
    parent, parent_plane = np.full((2, len(nodes.plane)), NONE, np.int32)
    for children, facing in ((nodes.front, nodes.plane), (nodes.back, opposite(nodes.plane))):
        above = np.flatnonzero(children >= 0)
        parent[children[above]] = above
        parent_plane[children[above]] = facing[above]
    return parent, parent_plane


def _between_leaves(space: Space, bounds: Indices) -> Portals:
    """Cut each node's section by the subtree in front, then by the one behind."""
    nodes = space.nodes
    parent, parent_plane = _parents(nodes)
    work = winding_buffer(len(parent))
    sections = collect_pieces(
        lambda out: _sections(space, bounds, parent, parent_plane, work, out), guess=2 * len(parent)
    )

    node = sections.source
    once = filter_windings(space, sections.polygons, nodes.plane[node], _SLACK, nodes.front[node])

    node = node[once.source]
    backwards = opposite(nodes.plane[node])
    twice = filter_windings(space, once.polygons, backwards, _SLACK, nodes.back[node])

    node = node[twice.source]
    front = once.owner[twice.source]
    return Portals(twice.polygons, nodes.plane[node], front=front, back=twice.owner)


def _to_outside(space: Space, bounds: Indices, outside: int) -> Portals:
    """Cut the six faces of the bounding box into a portal for each leaf within."""
    starts = np.array([0, len(bounds)], np.int32)
    box = shape_brushes(space.planes, starts, bounds, bounds)
    pieces = filter_windings(space, box.faces, opposite(box.plane), _SLACK)

    front = np.full_like(pieces.owner, outside)
    return Portals(pieces.polygons, box.plane[pieces.source], front=front, back=pieces.owner)


@kernel
def _sections(
    space: Space, bounds: Indices, parent: Indices, parent_plane: Indices, work: Floats, out: Pieces
) -> int:
    """Add each node's section: its plane, clipped by the nodes above it and by the bounds."""
    planes, nodes = space
    count = 0

    for node in range(len(parent)):
        corners = base_winding(plane_at(planes, nodes.plane[node]), work)

        above = node
        while corners and parent[above] != NONE:  # a parent is an earlier node
            corners = clip_in_place(work, corners, plane_at(planes, parent_plane[above]), _SLACK)
            above = wide(parent[above])

        for bound in bounds:
            corners = clip_in_place(work, corners, plane_at(planes, opposite(bound)), _SLACK)

        if corners >= 3:
            count = add_piece(out, count, work[:corners], node, NONE)

    return count
