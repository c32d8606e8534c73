"""How much of a light arrives at eight points, and from where, if nothing is in the way."""

import math

from nodeforge.core.jit import step
from nodeforge.core.jit.lanes import Lanes, greater, if_below, lesser, root, spread
from nodeforge.quake3.light.rays import Vectors, lane_dot, lane_minus, lane_moved, spread_vector
from nodeforge.quake3.light.sources import BUNCH, LINEAR, SPOT, SUN, TRIANGLE, Lights
from nodeforge.quake3.model.vectors import point_at

# These distances are q3map2's, in map units.
_NEAREST = 16.0  # a point light gets no brighter inside this
_SOFT_RIM = 32.0  # a spot fades over this much of its radius
_STAND_OFF = 8.0  # a point is lit as if it were at least this far in front of a triangle
_BEHIND = -1.0  # a point further behind a triangle gets nothing
_LEVEL = 3.0  # nor does one this near its plane that faces the same way
_SAME_WAY = 0.9

_TINY = 1e-12


@step
def arriving(
    lights: Lights, light: int, points: Vectors, normals: Vectors
) -> tuple[Lanes, Vectors]:
    """Return what a surface that faced the light would get, and the unit vector towards it."""
    kind = lights.kind[light]
    zero = spread(0.0)
    strength = spread(abs(lights.strength[light]))
    normal = spread_vector(point_at(lights.normal, light))
    if kind == SUN:
        return strength, normal

    offset = lane_minus(spread_vector(point_at(lights.origin, light)), points)
    depth = zero - lane_dot(offset, normal)
    if kind == TRIANGLE:
        moved = lane_moved(points, normal, greater(spread(_STAND_OFF) - depth, zero))
        share, way = _unit(_form_factor(lights, light, moved))

        is_alike = lane_dot(normals, normal)
        least_depth = if_below(spread(_SAME_WAY), is_alike, spread(_LEVEL), spread(_BEHIND))
        return if_below(depth, least_depth, zero, share * strength), way

    true_distance, way = _unit(offset)
    distance = greater(true_distance, spread(_NEAREST))
    slope = spread(lights.slope[light])
    if kind == LINEAR:
        return greater(strength - distance * slope, zero), way

    amount = strength / (distance * distance)
    if kind == BUNCH:
        amount = amount * greater(depth, zero) / (distance * spread(math.pi))
    elif kind == SPOT:
        sideways = lane_moved(offset, normal, depth)
        inside = depth * slope - root(lane_dot(sideways, sideways))
        amount = amount * lesser(greater(inside / spread(_SOFT_RIM), zero), spread(1.0))
    return amount, way


@step
def as_from_target(
    lights: Lights, light: int, points: Vectors, amount: Lanes, way: Vectors
) -> tuple[Lanes, Vectors]:
    """Keep only the light along the way to a triangle's middle, as q3map2 does for its grid."""
    if lights.kind[light] != TRIANGLE:
        return amount, way

    _, towards = _unit(lane_minus(spread_vector(point_at(lights.target, light)), points))
    return amount * greater(lane_dot(way, towards), spread(0.0)), towards


@step
def _unit(vectors: Vectors) -> tuple[Lanes, Vectors]:
    """Return the lengths and the directions."""
    length = root(lane_dot(vectors, vectors))
    scale = spread(1.0) / greater(length, spread(_TINY))
    return length, (vectors[0] * scale, vectors[1] * scale, vectors[2] * scale)


@step
def _form_factor(lights: Lights, light: int, points: Vectors) -> Vectors:
    """Return the vector whose dot product with a normal is the share of its sky that is filled.

    This is Lambert's formula: each edge adds its angle, along the normal of its plane.
    """
    corners = lights.corners[light]
    total = spread_vector((0.0, 0.0, 0.0))
    _, a = _unit(lane_minus(spread_vector(point_at(corners, 2)), points))
    for corner in range(3):
        _, b = _unit(lane_minus(spread_vector(point_at(corners, corner)), points))
        across = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
        weight = _angle_over_sine(lane_dot(a, b)) * spread(0.5 / math.pi)
        total = lane_moved(total, across, weight)
        a = b
    return total


@step
def _angle_over_sine(cosine: Lanes) -> Lanes:
    """Return an angle over its sine, to one part in 10,000, and the same on every machine.

    The polynomial, times the root of 1 - x, is a well-known fit to the arc cosine of x.
    """
    zero = spread(0.0)
    one = spread(1.0)
    x = greater(cosine, zero - cosine)
    fit = spread(0.0742610) - spread(0.0187293) * x
    fit = spread(1.5707288) + (fit * x - spread(0.2121144)) * x
    acute = fit / root(one + x)

    sine = root(greater(one - x * x, spread(_TINY)))
    return if_below(cosine, zero, spread(math.pi) / sine - acute, acute)
