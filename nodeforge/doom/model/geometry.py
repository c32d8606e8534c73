"""Exact predicates on fixed-point coordinates, and arithmetic that needs no libm."""

import math
from typing import NamedTuple

from nodeforge.core.jit import step

_SAFE_DIRECTION = 1 << 30  # times a 33-bit difference, this still fits in 63 bits
_SAFE_PRODUCT = 2.0**62
_QUARTER_TURN = 16384


class Ray(NamedTuple):
    """A directed line through (x, y). Its front is on the right."""

    x: int
    y: int
    dx: int
    dy: int


@step
def cross(ray: Ray, x: int, y: int) -> float:
    """Return the distance in front of the ray times the ray's length, with an exact sign.

    The products need 66 bits. float64 gives the high word, and where that is small, the
    wrapping 64-bit product is the whole answer.
    """
    u = x - ray.x
    v = y - ray.y

    if abs(ray.dx) + abs(ray.dy) >= _SAFE_DIRECTION:
        estimate = float(ray.dy) * float(u) - float(ray.dx) * float(v)
        if abs(estimate) >= _SAFE_PRODUCT:
            return estimate

    return float(ray.dy * u - ray.dx * v)


@step
def side(ray: Ray, x: int, y: int) -> int:
    """Return 1 in front of the ray, -1 behind it, and 0 exactly on it."""
    product = cross(ray, x, y)
    return int(product > 0) - int(product < 0)


@step
def along(ray: Ray, dx: float, dy: float) -> float:
    """Return the dot product of the ray's direction with another."""
    return float(ray.dx) * dx + float(ray.dy) * dy


@step
def length(dx: float, dy: float) -> float:
    return math.sqrt(float(dx) * dx + float(dy) * dy)


@step
def square_distance(stretch: Ray, x: int, y: int) -> float:
    """Return the squared distance from a point to the ray, between its origin and its tip."""
    u = float(x - stretch.x)
    v = float(y - stretch.y)
    dx = float(stretch.dx)
    dy = float(stretch.dy)

    # How far along the stretch its nearest point is, from 0 to 1.
    share = (u * dx + v * dy) / max(dx * dx + dy * dy, 1.0)
    share = min(max(share, 0.0), 1.0)

    u -= share * dx
    v -= share * dy
    return u * u + v * v


@step
def nearest(value: float) -> int:
    """Round to the nearest integer, and halves upward."""
    return math.floor(value + 0.5)


@step
def quadrants(dx: float, dy: float) -> float:
    """Return a number in [0, 4) that grows with the anticlockwise angle from east."""
    share = dy / (abs(dx) + abs(dy))
    if dx < 0:
        return 2.0 - share
    return share if dy >= 0 else 4.0 + share


@step
def binary_angle(dx: float, dy: float) -> int:
    """Return the direction in 65536ths of a turn, the same on every machine."""
    if dx == 0 and dy == 0:
        return 0

    # Fold the direction into the first eighth of the turn. Halving that angle leaves a tangent
    # under 0.42, for which nine terms of the arctangent's series are enough.
    tangent = min(abs(dx), abs(dy)) / max(abs(dx), abs(dy))
    half = tangent / (1.0 + math.sqrt(1.0 + tangent * tangent))
    series = 0.0
    for odd in range(17, 0, -2):
        series = 1.0 / odd - half * half * series
    angle = nearest(half * series * 65536.0 / math.pi)

    # Unfold it again.
    if abs(dy) > abs(dx):
        angle = _QUARTER_TURN - angle
    if dx < 0:
        angle = 2 * _QUARTER_TURN - angle
    if dy < 0:
        angle = -angle
    return angle & 0xFFFF
