"""The sides of each brush as the engine collides with it.

The engine moves a box by pushing each plane out, which is exact only if the brush also has every
plane that a face of the box, or an edge against an edge, can touch it on.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, owners_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.bsp.planes import PlaneSet, is_axial, same_normal
from nodeforge.quake3.bsp.room import FULL, filled
from nodeforge.quake3.bsp.solids import Solids
from nodeforge.quake3.model.polygons import reach, span
from nodeforge.quake3.model.vectors import (
    Plane,
    Planes,
    Vector,
    cross,
    dot,
    flipped,
    minus,
    plane_at,
    point_at,
    put_point,
    unit,
)

_AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
_TOUCHING = 0.1
_SHORTEST_EDGE = 0.5
_LEAST_SINE = 1e-3  # an edge that is this near an axis makes no plane with it


class Hulls(NamedTuple):
    """The first six sides face -x, +x, -y, +y, -z and +z: the engine reads the box there."""

    starts: Indices
    plane: Indices
    face: Indices  # the one that it is, or else is nearest to in direction


class _Found(NamedTuple):
    planes: Planes
    face: Indices
    starts: Indices


def bevelled(planes: PlaneSet, solids: Solids) -> Hulls:
    slanted = ~is_axial(planes.planes.normal)[solids.plane]
    bent = np.bincount(owners_of(solids.starts), slanted, len(solids.starts) - 1) > 0

    def make(room: int) -> _Found:
        empty = Planes(np.empty((room, 3)), np.empty(room))
        return _Found(empty, np.empty(room, np.int32), np.zeros_like(solids.starts))

    found, count = filled(
        4 * len(solids.plane), make, lambda out: _bevel(planes.planes, solids, bent, out)
    )
    normals, distances = found.planes
    return Hulls(found.starts, planes.add(normals[:count], distances[:count]), found.face[:count])


@step
def _offer(out: Planes, first: int, count: int, plane: Plane) -> int:
    """Add a side unless the brush has one that faces the same way. Return the new count."""
    if count == FULL or count >= len(out.distance):
        return FULL
    for row in range(first, count):
        if same_normal(plane_at(out, row), plane):
            return count
    put_point(out.normal, count, plane.normal)
    out.distance[count] = plane.distance
    return count + 1


@step
def _edge_bevels(
    corners: Floats, start: Vector, end: Vector, out: Planes, first: int, count: int
) -> int:
    edge = minus(end, start)
    # Each edge comes once each way round.
    if dot(edge, (0.61, 0.53, 0.59)) < 0 or dot(edge, edge) < _SHORTEST_EDGE**2:
        return count
    for axis in _AXES:
        across = cross(edge, axis)
        if dot(across, across) > _LEAST_SINE**2 * dot(edge, edge):
            normal = unit(across)
            level = dot(normal, start)
            low, high = reach(corners, Plane(normal, level))
            if min(high, -low) <= _TOUCHING:
                plane = (
                    Plane(normal, level + high)
                    if high < -low
                    else flipped(Plane(normal, level + low))
                )
                count = _offer(out, first, count, plane)
    return count


@step
def _nearest_face(planes: Planes, solids: Solids, brush: int, normal: Vector) -> int:
    nearest, best = 0, -np.inf
    for face in range(solids.starts[brush], solids.starts[brush + 1]):
        alike = dot(point_at(planes.normal, solids.plane[face]), normal)
        if alike > best:
            nearest, best = wide(face), alike
    return nearest


@kernel
def _bevel(planes: Planes, solids: Solids, bent: Flags, out: _Found) -> int:
    count, (points, starts) = 0, solids.faces
    for brush in range(len(bent)):
        first, faces = count, range(solids.starts[brush], solids.starts[brush + 1])
        corners = points[starts[faces.start] : starts[faces.stop]]
        for axis in _AXES:
            low, high = reach(corners, Plane(axis, 0.0))
            count = _offer(out.planes, first, count, flipped(Plane(axis, low)))
            count = _offer(out.planes, first, count, Plane(axis, high))
        for face in faces:
            count = _offer(out.planes, first, count, plane_at(planes, solids.plane[face]))
        for face in faces:
            polygon = solids.faces.points[span(solids.faces, face)]
            for corner in range(len(polygon) if bent[brush] else 0):
                start = point_at(polygon, corner)
                end = point_at(polygon, (corner + 1) % len(polygon))
                count = _edge_bevels(corners, start, end, out.planes, first, count)
        if count == FULL:
            return FULL
        for row in range(first, count):
            out.face[row] = _nearest_face(planes, solids, brush, point_at(out.planes.normal, row))
        out.starts[brush + 1] = count
    return count
