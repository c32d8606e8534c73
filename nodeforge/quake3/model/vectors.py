"""Points and planes in space: one at a time for kernels, and whole columns for numpy."""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, unsigned
from nodeforge.core.jit import step

Vector = tuple[float, float, float]

_NO_LENGTH = 1e-9  # a vector shorter than this is rounding error, and has no direction


class Plane(NamedTuple):
    """The points p where dot(normal, p) is `distance`. The normal points to the front."""

    normal: Vector
    distance: float


class Planes(NamedTuple):
    """One row per plane.

    Opposite planes are rows 2n and 2n + 1. Every value is one that a .bsp can store.
    """

    normal: Floats
    distance: Floats


@step
def point_at(points: Floats, row: int) -> Vector:
    """Read one row of a table of points."""
    row = unsigned(row)
    return points[row, 0], points[row, 1], points[row, 2]


@step
def put_point(points: Floats, row: int, point: Vector) -> None:
    """Write one row of a table of points."""
    row = unsigned(row)
    points[row, 0], points[row, 1], points[row, 2] = point


@step
def plane_at(planes: Planes, row: int) -> Plane:
    return Plane(point_at(planes.normal, row), planes.distance[row])


@step
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@step
def cross(a: Vector, b: Vector) -> Vector:
    x = a[1] * b[2] - a[2] * b[1]
    y = a[2] * b[0] - a[0] * b[2]
    z = a[0] * b[1] - a[1] * b[0]
    return x, y, z


@step
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@step
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@step
def moved(start: Vector, way: Vector, amount: float) -> Vector:
    """Return `start` plus `amount` times `way`."""
    x = start[0] + way[0] * amount
    y = start[1] + way[1] * amount
    z = start[2] + way[2] * amount
    return x, y, z


@step
def unit(a: Vector) -> Vector:
    """Scale a vector, which must not be zero, to length 1."""
    return scaled(a, 1.0 / math.sqrt(dot(a, a)))


@step
def height(plane: Plane, point: Vector) -> float:
    """Return how far a point is in front of a plane. It is negative behind it."""
    return dot(plane.normal, point) - plane.distance


@step
def flipped(plane: Plane) -> Plane:
    """Return the same plane, facing the other way."""
    return Plane(scaled(plane.normal, -1.0), -plane.distance)


def dots(a: Floats, b: Floats) -> Floats:
    """Return the dot product of each pair of vectors.

    Unlike a matrix product, this adds in the same order on every processor.
    """
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1] + a[..., 2] * b[..., 2]


def lengths(vectors: Floats) -> Floats:
    """Return the length of each vector."""
    return np.sqrt(dots(vectors, vectors))


def units(vectors: Floats) -> Floats:
    """Scale each vector to length 1. A vector of no length stays zero."""
    size = lengths(vectors)[:, None]
    return vectors / np.where(size > _NO_LENGTH, size, np.inf)
