"""Choosing a node's plane, from among the planes of the faces that are left in its space.

A plane scores for each face that lies on it, since those are used up, and for being axial. It loses
for each face that it splits. To count the splits, every candidate is tried against every face. The
candidates are laid side by side in float32 columns, so that the processor tries many at once.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Floats, Indices, aligned_rows, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.quake3.model.polygons import Polygons, span
from nodeforge.quake3.model.vectors import Planes, point_at

ON_PLANE = 0.1
"""A face that lies along a plane, and no farther than this from it, is on it."""

_WEIGHT = 5  # of a face used up, of a split and of being axial, against a face's priority
_LANES = 16  # the float32s in the widest vector: columns are padded to a multiple of this

# Bits for the sides of a plane that a face has corners on.
_FRONT = 1
_BACK = 2
_BOTH = _FRONT | _BACK

Singles = NDArray[np.float32]
_Corner = tuple[np.float32, np.float32, np.float32]


class Faces(NamedTuple):
    """The faces that may split space, and then the pieces that they are cut into."""

    polygons: Polygons
    plane: Indices  # while the tree grows, the even one of its pair
    priority: Indices  # added to its plane's score


class Candidates(NamedTuple):
    """Scratch columns, with a row for each distinct plane among a node's faces."""

    x: Singles  # the normal
    y: Singles
    z: Singles
    distance: Singles
    sides: Indices  # the sides of it that the face in hand has corners on, so far
    splits: Indices
    coplanar: Indices  # how many faces are on it
    priority: Indices  # the highest among those faces
    plane: Indices
    row_of: Indices  # by plane: its row here, and NONE between nodes


def empty_candidates(planes: int) -> Candidates:
    """Return columns that are long enough for any node, given the number of planes."""
    columns = aligned_rows(9, planes // 2 + _LANES)
    x, y, z, distance = columns[:4].view(np.float32)
    sides, splits, coplanar, priority, plane = columns[4:]
    row_of = np.full(planes, NONE, np.int32)
    return Candidates(x, y, z, distance, sides, splits, coplanar, priority, plane, row_of)


@step
def _list_candidates(planes: Planes, faces: Faces, which: Indices, candidates: Candidates) -> int:
    """Give a row to each distinct plane of the faces, and return how many there are."""
    count = 0
    for face in which:
        plane = faces.plane[face]

        if candidates.row_of[plane] == NONE:
            x, y, z = point_at(planes.normal, plane)
            candidates.x[count] = x
            candidates.y[count] = y
            candidates.z[count] = z
            candidates.distance[count] = planes.distance[plane]
            candidates.sides[count] = 0
            candidates.splits[count] = 0
            candidates.coplanar[count] = 0
            candidates.priority[count] = faces.priority[face]
            candidates.plane[count] = plane
            candidates.row_of[plane] = count
            count += 1

        row = candidates.row_of[plane]
        candidates.coplanar[row] += 1
        candidates.priority[row] = max(candidates.priority[row], faces.priority[face])

    return count


@step
def _corner(winding: Floats, corner: int) -> _Corner:
    """Return a corner in float32. Past the end, the last one is repeated."""
    x, y, z = point_at(winding, min(corner, len(winding) - 1))
    return np.float32(x), np.float32(y), np.float32(z)


@step
def _count_splits(winding: Floats, candidates: Candidates, width: int) -> None:
    """Add one to the splits of each candidate that has corners of the winding on both sides.

    The corners go four at a time, since most faces have no more. The inner loop must stay free of
    branches and in 32 bits, or it will not be vectorized.
    """
    slack = np.float32(ON_PLANE)
    for first in range(0, len(winding), 4):
        a = _corner(winding, first)
        b = _corner(winding, first + 1)
        c = _corner(winding, first + 2)
        d = _corner(winding, first + 3)

        # A mask: all ones for the last four corners, and zero before them.
        is_last = first + 4 >= len(winding)
        if_last = np.int32(-is_last)

        for index in range(width):
            row = unsigned(index)
            x = candidates.x[row]
            y = candidates.y[row]
            z = candidates.z[row]
            top = candidates.distance[row] + slack
            bottom = candidates.distance[row] - slack

            at_a = x * a[0] + y * a[1] + z * a[2]
            at_b = x * b[0] + y * b[1] + z * b[2]
            at_c = x * c[0] + y * c[1] + z * c[2]
            at_d = x * d[0] + y * d[1] + z * d[2]
            in_front = (at_a > top) | (at_b > top) | (at_c > top) | (at_d > top)
            behind = (at_a < bottom) | (at_b < bottom) | (at_c < bottom) | (at_d < bottom)

            # After the last corners, count the split and clear the sides for the next face.
            sides = np.int32(candidates.sides[row] | (in_front * _FRONT) | (behind * _BACK))
            candidates.splits[row] += np.int32(sides == _BOTH) & if_last
            candidates.sides[row] = sides & ~if_last


@step
def best_plane(planes: Planes, faces: Faces, which: Indices, candidates: Candidates) -> int:
    """Return the plane of one of the faces in `which`: one that uses up many and splits few.

    Nothing is given for balance. Of equal scores, the first wins.
    """
    count = _list_candidates(planes, faces, which, candidates)

    # Round up to whole vectors. What is counted in the padding is never read.
    width = (count + _LANES - 1) & -_LANES
    for face in which:
        winding = faces.polygons.points[span(faces.polygons, face)]
        _count_splits(winding, candidates, width)

    best = 0
    best_score = -np.inf
    for row in range(count):
        axial = max(candidates.x[row], candidates.y[row], candidates.z[row]) == 1
        merit = candidates.coplanar[row] - candidates.splits[row] + axial
        score = _WEIGHT * merit + candidates.priority[row]
        if score > best_score:
            best = row
            best_score = score

        # Leave the look-up clean for the next node.
        candidates.row_of[candidates.plane[row]] = NONE

    return wide(candidates.plane[best])
