"""What stands between a point and a light: opaque triangles, tinted ones, and the sky."""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Bytes, Floats, Indices, Wide, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.core.jit.lanes import first_lane, spread
from nodeforge.quake3.light.rays import (
    Hit,
    Ray,
    RayTree,
    Work,
    blocking_leaf,
    boxes_hit,
    hit_in,
    make_ray,
    nearest_hit,
    push_slots,
    triangles_hit,
)
from nodeforge.quake3.light.sources import SUN, Lights
from nodeforge.quake3.model.vectors import Vector, dot, minus, point_at, scaled

OWN_SURFACE = 1.5  # map units. A nearer hit is taken for the surface that the ray starts on.
_SHORT_OF_LIGHT = 0.05  # a ray stops this far from its light, which may lie on a surface
_TO_THE_SKY = 1e6  # further than across the world


class Filters(NamedTuple):
    """The triangles that let some light through, as their images say."""

    tree: RayTree
    texture: Floats  # by triangle: s and t at each corner
    image: Wide  # by triangle: its first pixel, its width and its height
    pixels: Bytes  # how much red, green and blue gets through, out of 255


class Casters(NamedTuple):
    """Everything that casts a shadow."""

    tree: RayTree
    sky: Indices  # by triangle: its shader if that is a sky, or else NONE
    filters: Filters


class Audience(NamedTuple):
    """Which triangles cast shadows on some points, as `leaf_masks` gives them."""

    opaque: Bytes
    filters: Bytes
    clearance: float  # a loose triangle this near a point casts no shadow on it


@step
def passing(
    casters: Casters,
    audience: Audience,
    lights: Lights,
    light: int,
    start: Vector,
    guess: int,
    work: Work,
) -> tuple[Vector, int]:
    """Return the shares of red, green and blue that get from a light to a point.

    Also return a leaf that may stop the next ray, as `guess` may stop this one.
    """
    is_sun = lights.kind[light] == SUN
    if is_sun:
        way = scaled(point_at(lights.normal, light), _TO_THE_SKY)
    else:
        way = minus(point_at(lights.target, light), start)

    per_unit = 1.0 / max(math.sqrt(dot(way, way)), OWN_SURFACE)
    way = scaled(way, 1.0 - _SHORT_OF_LIGHT * per_unit)
    ray = make_ray(start, way, OWN_SURFACE * per_unit, audience.clearance * per_unit)

    far = 1.0
    if is_sun:
        hit = nearest_hit(casters.tree, audience.opaque, ray, work)
        sky = NONE if hit.triangle == NONE else wide(casters.sky[hit.triangle])
        if sky == NONE or (lights.sky[light] != NONE and lights.sky[light] != sky):
            return (0.0, 0.0, 0.0), guess
        far = hit.along
    else:
        leaf = blocking_leaf(casters.tree, audience.opaque, ray, guess, work)
        if leaf != NONE:
            return (0.0, 0.0, 0.0), leaf

    if len(audience.filters) == 0:
        return (1.0, 1.0, 1.0), NONE
    return _filtered(casters.filters, audience.filters, ray, far, work), NONE


@step
def _filtered(filters: Filters, masks: Bytes, ray: Ray, far: float, work: Work) -> Vector:
    """Multiply what each filter on a ray lets through."""
    red = green = blue = 1.0
    last_along = -1.0
    work.stack[0] = 0
    depth = 1

    while depth:
        depth -= 1
        node = wide(work.stack[unsigned(depth)])
        if node >= 0:
            slots, _ = boxes_hit(filters.tree, node, ray, spread(far))
            depth = push_slots(filters.tree, node, slots, work, depth)
            continue

        hits = triangles_hit(filters.tree, ~node, ray, spread(far), work) & masks[~node]
        while hits:
            hit = hit_in(filters.tree, ~node, first_lane(hits), work)
            hits &= hits - 1

            # A ray through the edge between two triangles is tinted once.
            if abs(hit.along - last_along) > 1e-5 * hit.along:
                pixel = _pixel_at(filters, hit)
                red *= filters.pixels[pixel, 0] / 255
                green *= filters.pixels[pixel, 1] / 255
                blue *= filters.pixels[pixel, 2] / 255
            last_along = hit.along

    return red, green, blue


@step
def _pixel_at(filters: Filters, hit: Hit) -> int:
    corners = filters.texture[hit.triangle]
    rest = 1.0 - hit.u - hit.v
    s = rest * corners[0, 0] + hit.u * corners[1, 0] + hit.v * corners[2, 0]
    t = rest * corners[0, 1] + hit.u * corners[1, 1] + hit.v * corners[2, 1]

    width = filters.image[hit.triangle, 1]
    height = filters.image[hit.triangle, 2]
    column = min(max(int((s - np.floor(s)) * width), 0), width - 1)
    row = min(max(int((t - np.floor(t)) * height), 0), height - 1)
    return wide(filters.image[hit.triangle, 0] + row * width + column)
