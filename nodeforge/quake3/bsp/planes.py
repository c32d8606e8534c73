"""The one table of planes, in which planes that are all but the same are one."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, concatenate, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.model.vectors import (
    Plane,
    Planes,
    flipped,
    minus,
    plane_at,
    point_at,
    put_point,
)

SAME_NORMAL, _SAME_DISTANCE = 1e-5, 0.005
_BUCKETS = 1 << 14


class PlaneSet:
    def __init__(self) -> None:
        self.planes = Planes(np.empty((0, 3)), np.empty(0))
        self._heads = np.full(_BUCKETS, NONE, np.int32)
        self._links = np.empty(0, np.int32)

    def add(self, normals: Floats, distances: Floats) -> Indices:
        """Return the row of each plane."""
        used, room = len(self._links), 2 * len(distances)
        planes = concatenate([self.planes, Planes(np.empty((room, 3)), np.empty(room))])
        links = np.append(self._links, np.empty(room, np.int32))
        rows = np.empty(room // 2, np.int32)
        used = _add(planes, self._heads, links, used, _storable(normals, distances), rows)
        self.planes, self._links = take(planes, slice(used)), links[:used]
        return rows


def is_axial(normals: Floats) -> Flags:
    x, y, z = np.abs(normals).T == 1
    axial: Flags = x | y | z
    return axial


def _storable(normals: Floats, distances: Floats) -> Planes:
    """Round now to what the file will hold, so that the engine walks the tree that was built."""
    whole = np.rint(distances)
    distances = np.where(np.abs(distances - whole) < _SAME_DISTANCE, whole, distances)
    x, y, z = np.abs(normals).T < SAME_NORMAL / 10
    axial = (x & y) | (y & z) | (z & x)
    normals = np.where(axial[:, None], np.rint(normals), normals)
    return Planes(*(each.astype(np.float32).astype(float) + 0.0 for each in (normals, distances)))


@step
def same_normal(one: Plane, other: Plane) -> bool:
    x, y, z = minus(one.normal, other.normal)
    return max(abs(x), abs(y), abs(z)) < SAME_NORMAL


@step
def _find(planes: Planes, heads: Indices, links: Indices, plane: Plane) -> int:
    for bucket in range(
        wide(np.floor(plane.distance + 0.5 - _SAME_DISTANCE)),
        wide(np.floor(plane.distance + 0.5 + _SAME_DISTANCE)) + 1,
    ):
        row = wide(heads[bucket % _BUCKETS])
        while row != NONE:  # links lead to earlier rows
            known = plane_at(planes, row)
            if abs(known.distance - plane.distance) < _SAME_DISTANCE and same_normal(known, plane):
                return row
            row = wide(links[row])
    return NONE


@kernel
def _add(
    planes: Planes, heads: Indices, links: Indices, used: int, new: Planes, rows: Indices
) -> int:
    for index in range(len(rows)):
        plane = plane_at(new, index)
        rows[index] = _find(planes, heads, links, plane)
        if rows[index] == NONE:
            x, y, z = point_at(new.normal, index)
            backward = int(x + y + z < 0)  # the even row faces up its axis, as the engine prefers
            for row, each in ((used + backward, plane), (used + 1 - backward, flipped(plane))):
                put_point(planes.normal, row, each.normal)
                bucket = wide(np.floor(each.distance + 0.5)) % _BUCKETS
                planes.distance[row], links[row], heads[bucket] = each.distance, heads[bucket], row
            rows[index], used = used + backward, used + 2
    return used
