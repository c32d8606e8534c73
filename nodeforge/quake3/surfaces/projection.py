"""Projecting triangles onto others, as a slide projector would.

A projector is a triangle that is swept along a straight way. That makes a prism, and whatever lies
in the prism and faces the projector gets its image.

       a-------b        the projector, seen edge on
       |       |
    ---+=======+---     a floor, with the piece that is covered
       |       |
       +-------+        the far end

A point in the prism is a + u (b - a) + v (c - a) + depth * way. It is inside if u and v are
positive and add up to less than 1, and the depth is between 0 and 1.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, owners_of
from nodeforge.core.jit import kernel
from nodeforge.quake3.bsp.boxes import boxes
from nodeforge.quake3.bsp.brushes import winding_buffer
from nodeforge.quake3.bsp.pieces import Pieces, add_piece, collect_pieces
from nodeforge.quake3.model.polygons import Polygons, clip_in_place, copy_points, facing
from nodeforge.quake3.model.vectors import Planes, dots, lengths, plane_at
from nodeforge.quake3.surfaces.searches import Pairs, overlapping

_WALLS = 5  # of a prism
_ON_WALL = 1 / 16  # a piece that reaches no farther into a prism is outside it
_SQUARE_ON = 1e-4  # the cosine at which a triangle is still side on to a projector, and is covered
_LEAST_VOLUME = 1e-6  # twice that of a prism that has none but for rounding


class Projected(NamedTuple):
    """The covered pieces. The `source` of each is a triangle, and its `owner` a projector."""

    pieces: Pieces
    weights: Floats  # by corner of a piece: the shares of its projector's three corners
    depth: Floats  # by corner of a piece: 0 at the projector, and 1 at the far end


def project(projectors: Floats, ways: Floats, triangles: Floats) -> Projected:
    """Return the pieces of triangles that projectors cover. Both are rows of three points.

    A projector works only if its way leads behind it.
    """
    first, second, third = projectors.swapaxes(0, 1)
    u_edge = second - first
    v_edge = third - first

    # These turn a point's offset from the first corner into u, v and depth.
    axes = np.stack([np.cross(v_edge, ways), np.cross(ways, u_edge), np.cross(u_edge, v_edge)], 1)
    volume = dots(axes[:, 2], ways)
    works = np.flatnonzero(volume > _LEAST_VOLUME).astype(np.int32)
    axes[works] /= volume[works, None, None]

    # Pair each projector with the triangles near its prism that do not face away from it.
    prisms = np.concatenate([projectors, projectors + ways[:, None]], axis=1)
    near = overlapping(_boxes_of(prisms[works]), _boxes_of(triangles))
    cosine = dots(facing(projectors[works])[near.few], facing(triangles[near.many]))
    pairs = Pairs(near.few[cosine > -_SQUARE_ON], near.many[cosine > -_SQUARE_ON])

    walls = _walls(axes[works], first[works])
    work = winding_buffer(_WALLS)
    pieces = collect_pieces(
        lambda out: _clip(walls, triangles, pairs, work, out), guess=2 * len(pairs.few)
    )
    pieces = pieces._replace(owner=works[pieces.owner])

    projector = pieces.owner[owners_of(pieces.polygons.starts)]
    offsets = pieces.polygons.points - first[projector]
    u, v, depth = dots(axes[projector], offsets[:, None]).T
    return Projected(pieces, np.column_stack([1 - u - v, u, v]), depth.clip(0, 1))


def _boxes_of(shapes: Floats) -> Floats:
    count, corners, _ = shapes.shape
    starts = corners * np.arange(count + 1, dtype=np.int32)
    return boxes(Polygons(shapes.reshape(-1, 3), starts))


def _walls(axes: Floats, first: Floats) -> Planes:
    """Return five planes for each prism, facing inwards."""
    u, v, depth = axes.swapaxes(0, 1)
    normal = np.stack([u, v, -u - v, depth, -depth], axis=1)
    distance = dots(normal, first[:, None]) - [0, 0, 1, 0, 1]

    size = lengths(normal)
    return Planes((normal / size[..., None]).reshape(-1, 3), (distance / size).ravel())


@kernel
def _clip(walls: Planes, triangles: Floats, pairs: Pairs, work: Floats, out: Pieces) -> int:
    count = 0
    for row in range(len(pairs.few)):
        prism = pairs.few[row]
        corners = copy_points(triangles[pairs.many[row]], work)
        for wall in range(_WALLS * prism, _WALLS * (prism + 1)):
            corners = clip_in_place(work, corners, plane_at(walls, wall), _ON_WALL)

        if corners >= 3:
            count = add_piece(out, count, work[:corners], pairs.many[row], prism)

    return count
