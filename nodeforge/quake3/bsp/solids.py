"""From a brush's planes to its faces."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Flags, Floats, Indices, runs, starts_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.bsp.room import Pieces, add_piece, filled_pieces
from nodeforge.quake3.model.flags import MAX_COORDINATE
from nodeforge.quake3.model.polygons import Polygons, pick, trim
from nodeforge.quake3.model.vectors import (
    Plane,
    Planes,
    cross,
    flipped,
    height,
    moved,
    plane_at,
    point_at,
    put_point,
    scaled,
    unit,
)

_BEYOND_THE_WORLD = 4.0 * MAX_COORDINATE
_ON_PLANE = 0.002  # about the error of a stored plane, far from the origin


class Solids(NamedTuple):
    """Convex brushes, as runs of faces."""

    starts: Indices
    faces: Polygons
    plane: Indices  # by face
    side: Indices  # by face: its row in the map

    def pick(self, brushes: NDArray[Any]) -> "Solids":
        counts = np.diff(self.starts)[brushes]
        rows = runs(self.starts[:-1][brushes], counts)
        return Solids(starts_of(counts), pick(self.faces, rows), self.plane[rows], self.side[rows])

    def corners(self) -> Polygons:
        """All the corners of each brush."""
        return Polygons(self.faces.points, self.faces.starts[self.starts])


def shape_brushes(planes: Planes, starts: Indices, plane: Indices, side: Indices) -> Solids:
    """A side that does not touch its brush gets no face."""
    work = np.empty((4 * int(np.diff(starts).max(initial=0)) + 16, 3))
    faces = filled_pieces(2 * len(plane), lambda out: _shape(planes, starts, plane, work, out))
    counts = np.bincount(faces.leaf, minlength=len(starts) - 1)
    return Solids(starts_of(counts), faces.polygons, plane[faces.source], side[faces.source])


def boxes(hulls: Polygons) -> Floats:
    """Return the least and the greatest corner of each. One with no points has them infinite."""
    out = np.empty((len(hulls.starts) - 1, 2, 3))
    _boxes(hulls, out)
    return out


def contain(
    planes: Planes, solids: Solids, brushes: Indices, points: Floats, slack: float
) -> Flags:
    """Tell for each brush whether the point beside it is inside, or within `slack`."""
    out = np.empty(len(brushes), np.bool_)
    _contain(planes, solids.starts, solids.plane, brushes, points, slack, out)
    return out


@step
def whole_plane(plane: Plane, out: Floats) -> int:
    """Write a square that is larger than the world."""
    upright = abs(plane.normal[2]) < 0.7
    right = unit(cross((0.0, 0.0, 1.0) if upright else (0.0, 1.0, 0.0), plane.normal))
    up, centre = cross(plane.normal, right), scaled(plane.normal, plane.distance)
    for corner, (x, y) in enumerate(((-1.0, 1.0), (1.0, 1.0), (1.0, -1.0), (-1.0, -1.0))):
        point = moved(moved(centre, right, x * _BEYOND_THE_WORLD), up, y * _BEYOND_THE_WORLD)
        put_point(out, corner, point)
    return 4


@kernel
def _shape(planes: Planes, starts: Indices, plane: Indices, work: Floats, out: Pieces) -> int:
    count = 0
    for brush in range(len(starts) - 1):
        for side in range(starts[brush], starts[brush + 1]):
            corners = whole_plane(plane_at(planes, plane[side]), work)
            for other in range(starts[brush], starts[brush + 1]):
                # Of two sides on one plane, the first trims the second away.
                if corners and (other < side or plane[other] != plane[side]):
                    corners = trim(
                        work, corners, flipped(plane_at(planes, plane[other])), _ON_PLANE
                    )
            if corners >= 3:
                count = add_piece(out, count, work[:corners], side, brush)
    return count


@kernel
def _boxes(hulls: Polygons, out: Floats) -> None:
    for row in range(len(out)):
        for axis in range(3):
            low, high = np.inf, -np.inf
            for corner in range(hulls.starts[row], hulls.starts[row + 1]):
                value = hulls.points[corner, axis]
                low, high = min(low, value), max(high, value)
            out[row, 0, axis], out[row, 1, axis] = low, high


@kernel
def _contain(
    planes: Planes,
    starts: Indices,
    plane: Indices,
    brushes: Indices,
    points: Floats,
    slack: float,
    out: Flags,
) -> None:
    for row in range(len(out)):
        brush, out[row] = wide(brushes[row]), True
        for face in range(starts[brush], starts[brush + 1]):
            out[row] &= height(plane_at(planes, plane[face]), point_at(points, row)) <= slack
