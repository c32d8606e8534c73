r"""Cutting windings into triangles, with no new vertex and none that is flat.

A mended winding has corners along its straight edges, so a fan from one corner would make flat
triangles. Instead, ears are cut off one at a time. An ear is a corner and its two neighbours.

    a-------b
    |     / |      The ear at a is good. The ear at d is flat.
    |   /   |      Once a is gone, the ear at b would leave only the flat c, d, e.
    | /     |
    e---d---c

So an ear is only as thick as the thinner of itself and what it leaves beside the cut.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.model.polygons import Polygons
from nodeforge.quake3.model.vectors import Vector, cross, dot, minus, point_at

# Mending bends an edge by up to a tenth of a unit, so a thinner ear than this may be just a bend.
_THICK = 0.25
_FLAT = 1e-7  # twice the area of a triangle that has none but for rounding


class _Ring(NamedTuple):
    """The corners of a winding that are still to be cut off. Every column is by corner."""

    points: Floats
    before: Indices
    after: Indices
    merit: Floats  # of its ear


def triangulate(windings: Polygons, normals: Floats) -> tuple[Indices, Indices]:
    """Return three rows of the windings' points for each triangle, and its winding."""
    total = len(windings.points)
    before, after, winding = np.empty((3, total), np.int32)
    ring = _Ring(windings.points, before, after, np.empty(total))
    corners = np.empty((total, 3), np.int32)

    count = _triangulate(ring, windings.starts, normals, corners, winding)
    return corners[:count], winding[:count]


@step
def _turn(points: Floats, first: int, second: int, third: int, normal: Vector) -> float:
    """Return twice the area of a triangle. It is negative if that runs anticlockwise."""
    start = point_at(points, first)
    to_second = minus(point_at(points, second), start)
    to_third = minus(point_at(points, third), start)
    return dot(cross(to_third, to_second), normal)


@step
def _merit(ring: _Ring, corner: int, normal: Vector) -> float:
    """Rate the ear at a corner: thin ones by their thickness, and the others by their shape."""
    start = wide(ring.before[corner])
    end = wide(ring.after[corner])
    cut = minus(point_at(ring.points, end), point_at(ring.points, start))
    length = math.sqrt(dot(cut, cut))
    if length == 0 or point_at(ring.points, corner) == point_at(ring.points, end):
        return np.inf  # a spike, where a sliver's two sides were mended into one, or its root

    ear = _turn(ring.points, start, corner, end, normal)
    beside_start = _turn(ring.points, start, end, wide(ring.before[start]), normal)
    beside_end = _turn(ring.points, start, end, wide(ring.after[end]), normal)
    thickness = min(ear, beside_start, beside_end) / length
    return thickness if thickness < _THICK else _THICK + thickness / length


@step
def _best_ear(ring: _Ring, corner: int, left: int) -> int:
    best = corner
    for _ in range(left - 1):
        corner = wide(ring.after[corner])
        if ring.merit[corner] > ring.merit[best]:
            best = corner
    return best


@kernel
def _triangulate(
    ring: _Ring, starts: Indices, normals: Floats, out: Indices, winding: Indices
) -> int:
    count = 0
    for row in range(len(normals)):
        first = wide(starts[row])
        size = starts[row + 1] - first
        normal = point_at(normals, row)
        for place in range(size):
            ring.before[first + place] = first + (place + size - 1) % size
            ring.after[first + place] = first + (place + 1) % size
        for corner in range(first, first + size):
            ring.merit[corner] = _merit(ring, corner, normal)

        start = first
        for left in range(size, 2, -1):
            ear = _best_ear(ring, start, left)
            start = wide(ring.before[ear])
            end = wide(ring.after[ear])

            # Only a winding that is thinner than a weld has no better ear than a flat one.
            if _turn(ring.points, start, ear, end, normal) > _FLAT:
                out[count, 0] = start
                out[count, 1] = ear
                out[count, 2] = end
                winding[count] = row
                count += 1

            ring.after[start] = end
            ring.before[end] = start
            for corner in (wide(ring.before[start]), start, end, wide(ring.after[end])):
                ring.merit[corner] = _merit(ring, corner, normal)

    return count
