"""Cutting each sector into triangles whose corners are the map's own vertices."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, take
from nodeforge.core.lookup import point_key
from nodeforge.doom.model.level import Level, Lines
from nodeforge.doom.model.units import UNIT
from nodeforge.errors import MapError


class Floors(NamedTuple):
    sector: Wide  # by triangle, ascending
    vertices: Indices  # three to a triangle, clockwise
    misfits: Flags  # by sector: the triangles do not add up to the area that its lines enclose


def triangulate(level: Level) -> Floors:
    try:
        import shapely
    except ImportError:
        raise MapError('--floors needs shapely. Run pip install ".[floors]".') from None
    lines = take(level.lines, (level.lines.front != level.lines.back) & level.has_length)
    ends = np.column_stack(lines[:4]) / UNIT
    try:
        faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(ends.reshape(-1, 2, 2))))
        faces = shapely.normalize(faces)  # which makes outlines clockwise
        meshes = shapely.constrained_delaunay_triangles(faces)
    except shapely.errors.GEOSException:
        raise MapError("its lines cross, so it has no floors. Run nodeforge check.") from None
    triangles, face_of = shapely.get_parts(meshes, return_index=True)
    outlines = shapely.get_exterior_ring(faces)
    edges = [shapely.get_coordinates(shapely.get_point(outlines, end)) for end in (0, 1)]
    sectors = _sectors_right_of(lines, *map(_keys, edges))[face_of]
    order = np.argsort(sectors, kind="stable")[np.count_nonzero(sectors == NONE) :]
    triangles, sectors = shapely.normalize(triangles[order]), sectors[order]
    corners = _keys(shapely.get_coordinates(triangles)).reshape(-1, 4)[:, :3]
    vertices = np.append(lines.v1, lines.v2)[_find(_end_keys(lines), corners)]
    filled = np.bincount(sectors, shapely.area(triangles), level.sector_count)
    return Floors(sectors, vertices, np.abs(filled - level.sector_areas()) > 1e-3)


def _keys(points: Floats) -> Wide:
    x, y = np.rint(points * UNIT).astype(np.int64).T
    return np.asarray(point_key(x, y))


def _end_keys(lines: Lines) -> Wide:
    """Return a key for the start of every front side, then of every back side."""
    return np.append(point_key(lines.x1, lines.y1), point_key(lines.x2, lines.y2))


def _find(keys: NDArray[Any], wanted: NDArray[Any]) -> Wide:
    order = np.argsort(keys, kind="stable")
    return np.take(order, np.searchsorted(keys[order], wanted))


def _sectors_right_of(lines: Lines, starts: Wide, ends: Wide) -> Wide:
    points = _end_keys(lines)
    numbers = _find(points, points)
    sides = numbers * len(points) + np.roll(numbers, len(lines.x1))
    wanted = _find(points, starts) * len(points) + _find(points, ends)
    return np.append(lines.front, lines.back).astype(np.int64)[_find(sides, wanted)]
