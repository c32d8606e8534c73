"""Cutting each sector into triangles whose corners are the map's own vertices.

shapely joins the linedefs into faces, which are polygons that may have holes, and cuts each face
into triangles. It knows only coordinates, so sectors and vertex numbers are looked up afterwards.
A clockwise outline has its face on the right, as a sidedef has its sector. So a face belongs to
the sector of the side that runs along the first edge of its outline.

    +----->-----+
    |   face    |     The inner face is a pillar. Its sides have no sector,
    |   +->-+   |     so its triangles are dropped.
    |   +---+   |
    +-----------+
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, take
from nodeforge.core.lookup import point_key
from nodeforge.doom.model.level import Level, Lines
from nodeforge.doom.model.units import UNIT
from nodeforge.errors import MapError

_AREA_TOLERANCE = 1e-3
"""In square units. Less would blame sectors for rounding errors; more would miss small gaps."""

_CORNERS = 3
_RING_POINTS = _CORNERS + 1  # shapely repeats a triangle's first corner at the end


class Floors(NamedTuple):
    """The triangles of every sector's floor."""

    sector: Wide  # by triangle, ascending
    vertices: Indices  # three to a triangle, clockwise
    misfits: Flags  # by sector: the triangles do not add up to the area that its lines enclose


def triangulate(level: Level) -> Floors:
    """Cut every sector into triangles, and mark the sectors that they do not fill."""
    try:
        import shapely
    except ImportError:
        raise MapError(
            '--floors needs shapely. Run pip install "nodeforge[floors]".',
            "needs-extra",
            extra="floors",
        ) from None

    # A line with the same sector on both sides bounds nothing.
    is_border = (level.lines.front != level.lines.back) & level.has_length
    lines = take(level.lines, is_border)

    try:
        faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(_line_ends(lines))))
        faces = shapely.normalize(faces)  # which makes outlines clockwise
        meshes = shapely.constrained_delaunay_triangles(faces)
    except shapely.errors.GEOSException:
        raise MapError(
            "its lines cross, so it has no floors. Run nodeforge check.", "floors-cross"
        ) from None
    triangles, face_of_triangle = shapely.get_parts(meshes, return_index=True)

    outlines = shapely.get_exterior_ring(faces)
    edge_starts = shapely.get_coordinates(shapely.get_point(outlines, 0))
    edge_ends = shapely.get_coordinates(shapely.get_point(outlines, 1))
    sector_of_face = _sectors_right_of(lines, _point_keys(edge_starts), _point_keys(edge_ends))
    sectors = sector_of_face[face_of_triangle]

    # Triangles without a sector sort first, where they are cut off.
    void_count = np.count_nonzero(sectors == NONE)
    order = np.argsort(sectors, kind="stable")[void_count:]
    sectors = sectors[order]
    triangles = shapely.normalize(triangles[order])

    rings = _point_keys(shapely.get_coordinates(triangles)).reshape(-1, _RING_POINTS)
    vertices = _vertices_at(lines, rings[:, :_CORNERS])

    filled_areas = np.bincount(sectors, shapely.area(triangles), level.sector_count)
    misfits = np.abs(filled_areas - level.sector_areas()) > _AREA_TOLERANCE
    return Floors(sectors, vertices, misfits)


def _line_ends(lines: Lines) -> Floats:
    """Return coordinates in map units, indexed by line, then end, then axis."""
    ends = np.column_stack((lines.x1, lines.y1, lines.x2, lines.y2)) / UNIT
    return ends.reshape(-1, 2, 2)


def _point_keys(points: Floats) -> Wide:
    """Return one integer for each (x, y) in map units. Equal points get equal keys."""
    x, y = np.rint(points * UNIT).astype(np.int64).T
    return np.asarray(point_key(x, y))


def _side_start_keys(lines: Lines) -> Wide:
    """Return a key for the start of every front side, then of every back side."""
    front_starts = point_key(lines.x1, lines.y1)
    back_starts = point_key(lines.x2, lines.y2)
    return np.append(front_starts, back_starts)


def _find(keys: NDArray[Any], wanted: NDArray[Any]) -> Wide:
    """Return where each wanted key first comes in `keys`. All of them must be there."""
    order = np.argsort(keys, kind="stable")
    places = np.searchsorted(keys[order], wanted)
    return np.take(order, places)


def _vertices_at(lines: Lines, keys: Wide) -> Indices:
    """Return the number of a vertex at each of these points."""
    start_vertices = np.append(lines.v1, lines.v2)
    sides = _find(_side_start_keys(lines), keys)
    return start_vertices[sides]


def _sectors_right_of(lines: Lines, start_keys: Wide, end_keys: Wide) -> Wide:
    """Return the sector of the side that runs from each start to its end, or NONE."""
    # Two point keys do not fit in one integer, so number each point by where it first comes.
    points = _side_start_keys(lines)
    side_starts = _find(points, points)

    # A side ends where the other side of its line starts, half the table away.
    side_ends = np.roll(side_starts, len(lines.x1))

    side_keys = side_starts * len(points) + side_ends
    edge_keys = _find(points, start_keys) * len(points) + _find(points, end_keys)
    sides = _find(side_keys, edge_keys)

    sector_of_side = np.append(lines.front, lines.back).astype(np.int64)
    return sector_of_side[sides]
