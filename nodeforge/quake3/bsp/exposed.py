"""The part of each face that can be seen from inside the map."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, starts_of
from nodeforge.core.jit import kernel
from nodeforge.quake3.bsp.descend import Space, sift
from nodeforge.quake3.bsp.room import Pieces, add_piece, filled_pieces
from nodeforge.quake3.bsp.score import ON_PLANE
from nodeforge.quake3.model.polygons import Polygons, copy_points, span, stretch
from nodeforge.quake3.model.vectors import point_at

_IN_HULL = 0.01


def exposed_parts(space: Space, open_leaves: Flags, faces: Polygons, plane: Indices) -> Pieces:
    """Return the convex hull of each face's pieces in open leaves, if it has any."""
    pieces = sift(space, faces, plane, ON_PLANE)
    starts = starts_of(np.bincount(pieces.source, minlength=len(plane)))
    work = np.empty((2 * int(np.diff(pieces.polygons.starts[starts]).max(initial=0)) + 2, 3))
    normals, seen = space.planes.normal.take(plane, axis=0), open_leaves[pieces.leaf]
    return filled_pieces(
        2 * len(plane), lambda out: _hulls(faces, normals, pieces.polygons, starts, seen, work, out)
    )


@kernel
def _hulls(
    faces: Polygons,
    normals: Floats,
    pieces: Polygons,
    starts: Indices,
    seen: Flags,
    work: Floats,
    out: Pieces,
) -> int:
    count = 0
    for face in range(len(normals)):
        if seen[starts[face] : starts[face + 1]].all():
            count = add_piece(out, count, faces.points[span(faces, face)], face, NONE)
            continue
        corners, normal = 0, point_at(normals, face)
        for piece in range(starts[face], starts[face + 1]):
            polygon = pieces.points[span(pieces, piece)]
            if seen[piece] and not corners:
                corners = copy_points(polygon, work)
            elif seen[piece]:
                for row in range(len(polygon)):
                    corners = (
                        stretch(work, corners, normal, point_at(polygon, row), _IN_HULL) or corners
                    )
        if corners:
            count = add_piece(out, count, work[:corners], face, NONE)
    return count
