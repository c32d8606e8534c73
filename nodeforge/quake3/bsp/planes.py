"""The one table of planes, in which planes that are all but the same are one.

Every other table names a plane by its row here, so "on the same plane" is a test of two integers.
Planes are added in pairs that face opposite ways, as rows 2n and 2n + 1. To find a plane again,
rows are chained in buckets by their distance from the origin, rounded to a whole unit.
"""

from typing import TypeVar

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, concatenate, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.model.vectors import Plane, Planes, flipped, minus, plane_at, put_point

# Planes that differ by less than these are one. More would shift faces, and less would leave
# slivers between faces that the author meant to be flush.
_SAME_NORMAL = 1e-5
_SAME_DISTANCE = 0.005

_BUCKETS = 1 << 14  # more shortens the chains in a vast map, and takes longer to clear

Row = TypeVar("Row", int, Indices)


class PlaneSet:
    """A table of planes that only grows, so a row keeps its meaning."""

    def __init__(self) -> None:
        self.planes = empty_planes(0)
        self._heads = np.full(_BUCKETS, NONE, np.int32)  # by bucket: its latest row
        self._links = np.empty(0, np.int32)  # by row: the one before it in its bucket

    def add(self, normals: Floats, distances: Floats) -> Indices:
        """Return the row of each plane, adding those that are new."""
        used = len(self._links)
        most_new = 2 * len(distances)
        planes = concatenate([self.planes, empty_planes(most_new)])
        links = np.append(self._links, np.empty(most_new, np.int32))

        rows = np.empty(len(distances), np.int32)
        used = _add(planes, self._heads, links, used, _storable(normals, distances), rows)

        self.planes = take(planes, slice(used))
        self._links = links[:used]
        return rows


def empty_planes(capacity: int) -> Planes:
    return Planes(np.empty((capacity, 3)), np.empty(capacity))


@step
def opposite(plane: Row) -> Row:
    """Return the row of the same plane facing the other way."""
    return plane ^ 1


def first_of_pair(plane: Indices) -> Indices:
    """Return the even row of each plane's pair, for when the way it faces does not matter."""
    return plane & ~1


def is_axial(normals: Floats) -> Flags:
    """Tell which normals point along x, y or z."""
    along_x, along_y, along_z = np.abs(normals).T == 1
    axial: Flags = along_x | along_y | along_z
    return axial


@step
def same_normal(one: Plane, other: Plane) -> bool:
    """Tell whether two planes face the same way."""
    x, y, z = minus(one.normal, other.normal)
    return max(abs(x), abs(y), abs(z)) < _SAME_NORMAL


def _storable(normals: Floats, distances: Floats) -> Planes:
    """Round planes to what the file will hold, so that the engine walks the tree that was built."""
    whole = np.rint(distances)
    nearly_whole = np.abs(distances - whole) < _SAME_DISTANCE
    distances = np.where(nearly_whole, whole, distances)

    no_x, no_y, no_z = np.abs(normals).T < _SAME_NORMAL / 10
    nearly_axial = (no_x & no_y) | (no_y & no_z) | (no_z & no_x)
    normals = np.where(nearly_axial[:, None], np.rint(normals), normals)

    return Planes(_as_stored(normals), _as_stored(distances))


def _as_stored(values: Floats) -> Floats:
    # Adding zero turns -0.0 into 0.0.
    stored: Floats = values.astype(np.float32).astype(float) + 0.0
    return stored


@step
def _find(planes: Planes, heads: Indices, links: Indices, plane: Plane) -> int:
    """Return the row of a plane, or NONE if it is new."""
    # Near a half unit, a match may have been rounded into either of two buckets.
    lowest = wide(np.floor(plane.distance + 0.5 - _SAME_DISTANCE))
    highest = wide(np.floor(plane.distance + 0.5 + _SAME_DISTANCE))

    for bucket in range(lowest, highest + 1):
        row = wide(heads[bucket % _BUCKETS])
        while row != NONE:  # links lead to earlier rows
            known = plane_at(planes, row)
            if abs(known.distance - plane.distance) < _SAME_DISTANCE and same_normal(known, plane):
                return row
            row = wide(links[row])

    return NONE


@step
def _insert(planes: Planes, heads: Indices, links: Indices, row: int, plane: Plane) -> None:
    """Store a plane in a row, at the head of its bucket's chain."""
    put_point(planes.normal, row, plane.normal)
    planes.distance[row] = plane.distance

    bucket = wide(np.floor(plane.distance + 0.5)) % _BUCKETS
    links[row] = heads[bucket]
    heads[bucket] = row


@kernel
def _add(
    planes: Planes, heads: Indices, links: Indices, used: int, new: Planes, rows: Indices
) -> int:
    """Write the row of each of the `new` planes to `rows`. Return how many rows are in use."""
    for index in range(len(rows)):
        plane = plane_at(new, index)
        row = _find(planes, heads, links, plane)

        if row == NONE:
            # The even row faces up its axis, as the engine prefers.
            x, y, z = plane.normal
            row = used + 1 if x + y + z < 0 else used
            _insert(planes, heads, links, row, plane)
            _insert(planes, heads, links, opposite(row), flipped(plane))
            used += 2

        rows[index] = row

    return used
