"""From a brush's planes to its faces.

A map gives a brush as sides: planes that face outwards, with the brush behind them all. To find a
side's face, start with a square on its plane that is larger than the world, and clip it by every
other side. The winding that is left is the face.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Flags, Floats, Indices, runs, starts_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.bsp.pieces import Pieces, add_piece, collect_pieces
from nodeforge.quake3.model.flags import MAX_COORDINATE
from nodeforge.quake3.model.polygons import Polygons, clip_in_place, pick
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
_SQUARE = ((-1.0, 1.0), (1.0, 1.0), (1.0, -1.0), (-1.0, -1.0))  # clockwise
_PLANE_ERROR = 0.002  # about the error of a stored plane, far from the origin


class Brushes(NamedTuple):
    """Convex brushes, as runs of faces."""

    starts: Indices  # by brush: its first face
    faces: Polygons
    plane: Indices  # by face
    side: Indices  # by face: its row among the map's sides

    def pick(self, which: NDArray[Any]) -> "Brushes":
        """Return some of the brushes, chosen by row or by flag."""
        counts = np.diff(self.starts)[which]
        firsts = self.starts[:-1][which]
        rows = runs(firsts, counts)
        return Brushes(starts_of(counts), pick(self.faces, rows), self.plane[rows], self.side[rows])

    def corners(self) -> Polygons:
        """Return all the corners of each brush as one run of points."""
        return Polygons(self.faces.points, self.faces.starts[self.starts])


def shape_brushes(planes: Planes, starts: Indices, plane: Indices, side: Indices) -> Brushes:
    """Make the faces of brushes that are given as runs of sides.

    A side that does not touch its brush gets no face.
    """
    most_sides = int(np.diff(starts).max(initial=0))
    work = winding_buffer(most_sides)
    faces = collect_pieces(
        lambda out: _make_faces(planes, starts, plane, work, out), guess=2 * len(plane)
    )

    counts = np.bincount(faces.owner, minlength=len(starts) - 1)
    return Brushes(starts_of(counts), faces.polygons, plane[faces.source], side[faces.source])


def contain(
    planes: Planes, brushes: Brushes, which: Indices, points: Floats, slack: float
) -> Flags:
    """Tell for each n whether brush `which[n]` holds `points[n]`, or is within `slack` of it."""
    out = np.empty(len(which), np.bool_)
    _contain(planes, brushes.starts, brushes.plane, which, points, slack, out)
    return out


def winding_buffer(clips: int) -> Floats:
    """Return space for a base winding to be clipped so many times, scratch rows included."""
    return np.empty((4 * clips + 64, 3))


@step
def base_winding(plane: Plane, out: Floats) -> int:
    """Write a square on the plane that is larger than the world. Return its count of corners."""
    # Any axis will do for a start, unless it is close to the normal.
    is_wall = abs(plane.normal[2]) < 0.7
    axis = (0.0, 0.0, 1.0) if is_wall else (0.0, 1.0, 0.0)
    right = unit(cross(axis, plane.normal))
    up = cross(plane.normal, right)
    centre = scaled(plane.normal, plane.distance)

    for corner, (x, y) in enumerate(_SQUARE):
        point = moved(centre, right, x * _BEYOND_THE_WORLD)
        point = moved(point, up, y * _BEYOND_THE_WORLD)
        put_point(out, corner, point)

    return len(_SQUARE)


@kernel
def _make_faces(planes: Planes, starts: Indices, plane: Indices, work: Floats, out: Pieces) -> int:
    """Add a piece for each side that has a face. Its owner is the brush."""
    count = 0
    for brush in range(len(starts) - 1):
        for side in range(starts[brush], starts[brush + 1]):
            corners = base_winding(plane_at(planes, plane[side]), work)

            for other in range(starts[brush], starts[brush + 1]):
                # Of two sides on one plane, the first trims the second away.
                clips = other < side or plane[other] != plane[side]
                if corners and clips:
                    inward = flipped(plane_at(planes, plane[other]))
                    corners = clip_in_place(work, corners, inward, _PLANE_ERROR)

            if corners >= 3:
                count = add_piece(out, count, work[:corners], side, brush)

    return count


@kernel
def _contain(
    planes: Planes,
    starts: Indices,
    plane: Indices,
    which: Indices,
    points: Floats,
    slack: float,
    out: Flags,
) -> None:
    for row in range(len(out)):
        brush = wide(which[row])
        point = point_at(points, row)

        out[row] = True
        for face in range(starts[brush], starts[brush + 1]):
            out[row] &= height(plane_at(planes, plane[face]), point) <= slack
