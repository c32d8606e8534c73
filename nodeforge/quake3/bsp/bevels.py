r"""The sides of each brush as the engine collides with it.

The engine moves a box by pushing each plane out, which is exact only if the brush also has every
plane that a face of the box, or an edge against an edge, can touch it on. Those extra sides are
bevels. Without them, a sharp corner would stop a player far short of it:

        /\        the faces, pushed out, meet far above the tip
      -/--\-      a bevel, pushed out, cuts that off
      / /\ \
     / /  \ \     the brush
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, owners_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.retry import FULL
from nodeforge.quake3.bsp.brushes import Brushes
from nodeforge.quake3.bsp.pieces import fill_tables
from nodeforge.quake3.bsp.planes import PlaneSet, empty_planes, is_axial, same_normal
from nodeforge.quake3.model.polygons import height_range, span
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
_FORWARD = (0.61, 0.53, 0.59)  # any direction that few edges are square to
_TOUCHING = 0.1  # a plane that cuts this little off a brush only touches it: more adds idle bevels
_SHORTEST_EDGE = 0.5  # a shorter edge has too uncertain a direction to bevel
_LEAST_SINE = 1e-3  # an edge that is this near an axis makes no plane with it


class BrushSides(NamedTuple):
    """A run for each brush. Its first six face -x, +x, -y, +y, -z and +z: the engine's box."""

    starts: Indices
    plane: Indices
    face: Indices  # the one that it is, or else is nearest to in direction


class _Found(NamedTuple):
    """The same, before the planes have rows in the plane set."""

    starts: Indices
    planes: Planes
    face: Indices


def add_bevels(planes: PlaneSet, brushes: Brushes) -> BrushSides:
    """Return each brush's sides: its box, its other faces, and the bevels of its edges."""
    face_is_slanted = ~is_axial(planes.planes.normal)[brushes.plane]
    slanted = np.bincount(owners_of(brushes.starts), face_is_slanted, len(brushes.starts) - 1) > 0

    def make(capacity: int) -> _Found:
        starts = np.zeros_like(brushes.starts)
        return _Found(starts, empty_planes(capacity), np.empty(capacity, np.int32))

    def fill(out: _Found) -> int:
        return _list_sides(planes.planes, brushes, slanted, out)

    found, count = fill_tables(make, fill, guess=4 * len(brushes.plane))
    rows = planes.add(found.planes.normal[:count], found.planes.distance[:count])
    return BrushSides(found.starts, rows, found.face[:count])


@step
def _add_side(out: Planes, first: int, count: int, plane: Plane) -> int:
    """Add a side, unless one from row `first` on faces the same way. Return the new count."""
    if count == FULL or count >= len(out.distance):
        return FULL

    for row in range(first, count):
        if same_normal(plane_at(out, row), plane):
            return count

    put_point(out.normal, count, plane.normal)
    out.distance[count] = plane.distance
    return count + 1


@step
def _bevel_edge(
    corners: Floats, start: Vector, end: Vector, out: Planes, first: int, count: int
) -> int:
    """Add each plane along an edge and an axis that has the brush's `corners` on one side."""
    edge = minus(end, start)
    length_squared = dot(edge, edge)

    # Each edge comes once each way round, and one is enough.
    if dot(edge, _FORWARD) < 0 or length_squared < _SHORTEST_EDGE**2:
        return count

    for axis in _AXES:
        across = cross(edge, axis)
        if dot(across, across) <= _LEAST_SINE**2 * length_squared:
            continue

        normal = unit(across)
        distance = dot(normal, start)
        low, high = height_range(corners, Plane(normal, distance))
        if min(high, -low) > _TOUCHING:
            continue  # the plane goes through the brush

        # Face it away from the brush, and move it out to the farthest corner.
        if high < -low:
            bevel = Plane(normal, distance + high)
        else:
            bevel = flipped(Plane(normal, distance + low))
        count = _add_side(out, first, count, bevel)

    return count


@step
def _nearest_face(planes: Planes, brushes: Brushes, brush: int, normal: Vector) -> int:
    """Return the face of a brush that points most nearly along a normal."""
    nearest = 0
    best = -np.inf
    for face in range(brushes.starts[brush], brushes.starts[brush + 1]):
        cosine = dot(point_at(planes.normal, brushes.plane[face]), normal)
        if cosine > best:
            nearest = wide(face)
            best = cosine
    return nearest


@kernel
def _list_sides(planes: Planes, brushes: Brushes, slanted: Flags, out: _Found) -> int:
    """Write the sides of every brush. Return their count, or FULL."""
    points, starts = brushes.faces
    count = 0

    for brush in range(len(slanted)):
        first = count
        faces = range(brushes.starts[brush], brushes.starts[brush + 1])
        corners = points[starts[faces.start] : starts[faces.stop]]

        # The box comes first, where the engine reads it.
        for axis in _AXES:
            low, high = height_range(corners, Plane(axis, 0.0))
            count = _add_side(out.planes, first, count, flipped(Plane(axis, low)))
            count = _add_side(out.planes, first, count, Plane(axis, high))

        for face in faces:
            count = _add_side(out.planes, first, count, plane_at(planes, brushes.plane[face]))

        # A brush that is itself a box needs no more.
        if slanted[brush]:
            for face in faces:
                winding = points[span(brushes.faces, face)]
                for corner in range(len(winding)):
                    start = point_at(winding, corner)
                    end = point_at(winding, (corner + 1) % len(winding))
                    count = _bevel_edge(corners, start, end, out.planes, first, count)

        if count == FULL:
            return FULL

        # A bevel has no shader of its own, so it borrows a face's.
        for row in range(first, count):
            out.face[row] = _nearest_face(planes, brushes, brush, point_at(out.planes.normal, row))
        out.starts[brush + 1] = count

    return count
