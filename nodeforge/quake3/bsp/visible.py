r"""The visible hull of each face: the part of it that can be seen from inside the map.

A face is filtered down the tree, and its pieces in open leaves are the ones that can be seen.
Their convex hull replaces it. That may cover some hidden pieces, but keeps the face one winding.

    +-------+-------+          +-------+
    | open  | solid |          |         \
    +-------+-------+    ->    |           \
    | open  | open  |          |            |
    +-------+-------+          +------------+
"""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, starts_of
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.bsp.filtering import filter_windings
from nodeforge.quake3.bsp.pieces import Pieces, add_piece, collect_pieces
from nodeforge.quake3.bsp.score import ON_PLANE
from nodeforge.quake3.model.polygons import Polygons, copy_points, grow_hull, span
from nodeforge.quake3.model.space import Space
from nodeforge.quake3.model.vectors import Vector, point_at

_IN_HULL = 0.01  # a corner this near a hull adds nothing: less keeps the corners of mere rounding


def visible_hulls(space: Space, is_open: Flags, faces: Polygons, plane: Indices) -> Pieces:
    """Return the convex hull of each face's pieces in open leaves, if it has any."""
    pieces = filter_windings(space, faces, plane, ON_PLANE)
    seen = is_open[pieces.owner]
    starts = starts_of(np.bincount(pieces.source, minlength=len(plane)))

    # A hull has no more corners than its pieces, and `grow_hull` needs twice that.
    corners_by_face = np.diff(pieces.polygons.starts[starts])
    work = np.empty((2 * int(corners_by_face.max(initial=0)) + 2, 3))

    normals = space.planes.normal.take(plane, axis=0)
    return collect_pieces(
        lambda out: _hulls(faces, normals, pieces.polygons, starts, seen, work, out),
        guess=2 * len(plane),
    )


@step
def _add_to_hull(hull: Floats, corners: int, normal: Vector, winding: Floats) -> int:
    """Stretch a hull, which may be empty, to hold a winding. Return its count of corners."""
    if corners == 0:
        return copy_points(winding, hull)

    for row in range(len(winding)):
        stretched = grow_hull(hull, corners, normal, point_at(winding, row), _IN_HULL)
        if stretched:
            corners = stretched
    return corners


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
    """Add the hull of each face. `starts` gives each face's run of `pieces`."""
    count = 0
    for face in range(len(normals)):
        first = starts[face]
        end = starts[face + 1]
        if seen[first:end].all():
            count = add_piece(out, count, faces.points[span(faces, face)], face, NONE)
            continue

        normal = point_at(normals, face)
        corners = 0
        for piece in range(first, end):
            if seen[piece]:
                corners = _add_to_hull(work, corners, normal, pieces.points[span(pieces, piece)])

        if corners:
            count = add_piece(out, count, work[:corners], face, NONE)

    return count
