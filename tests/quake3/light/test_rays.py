"""The tracer, against one that tries every triangle."""

import numpy as np
import pytest

from nodeforge.core.arrays import NONE
from nodeforge.core.threads import Threads
from nodeforge.quake3.light import bounce
from nodeforge.quake3.light.gather import Points, gather
from nodeforge.quake3.light.rays import build_ray_tree, leaf_masks, new_work
from nodeforge.quake3.light.shadows import OWN_SURFACE, Audience, Casters, Filters
from nodeforge.quake3.light.sources import POINT, TRIANGLE, build_light_tree, make_lights
from nodeforge.quake3.model.polygons import facing
from nodeforge.quake3.model.vectors import units

UP = np.array([0.0, 0.0, 1.0])


def litter(random, count):
    return random.uniform(-400, 400, (count, 1, 3)) + random.normal(0, 40, (count, 3, 3))


def first_hits(corners, starts, ways, near):
    """How far along each ray the first triangle is, or 1. `near` is in map units."""
    a, b, c = corners.swapaxes(0, 1)
    found = []
    for start, way in zip(starts, ways, strict=True):
        matrices = np.stack([b - a, c - a, np.broadcast_to(-way, a.shape)], axis=2)
        u, v, along = np.linalg.solve(matrices, (start - a)[..., None])[..., 0].T
        hit = (u >= 0) & (v >= 0) & (u + v <= 1) & (along * np.linalg.norm(way) >= near)
        found.append(along[hit].min(initial=1))
    return np.array(found)


def light_on(points, normals, lights, corners, counts):
    def tree_of(triangles):
        return build_ray_tree(triangles, np.ones(len(triangles), bool))

    nothing = np.zeros((0, 3), np.uint8)
    filters = Filters(tree_of(corners[:0]), np.zeros((0, 3, 2)), nothing.astype(np.int64), nothing)
    casters = Casters(tree_of(corners), np.full(len(corners), NONE, np.int32), filters)
    audience = Audience(leaf_masks(casters.tree, counts), np.zeros(0, np.uint8), 0.0)
    places = Points(points, normals, np.zeros(len(points), bool), np.zeros(len(points), np.int32))
    tree = build_light_tree(lights, np.ones((1, 1), np.uint8))
    light, rays = gather(places, tree, casters, audience, Threads(), "")
    return light.colour[:, 0], rays


@pytest.mark.parametrize("count", [1, 9, 700])
def test_a_point_is_dark_just_where_a_triangle_that_counts_is_in_the_way(count):
    random = np.random.default_rng(count)
    corners = litter(random, count) * (1 if count > 9 else (4, 4, 0.2))
    counts = np.arange(count) % 3 < 2
    points = random.uniform(-400, 400, (600, 3))
    lamp = np.array([0.0, 0.0, 500.0])

    lights = make_lights(POINT, lamp, strength=1e8)
    light, _ = light_on(points, units(lamp - points), lights, corners, counts)

    is_clear = first_hits(corners[counts], points, lamp - points, OWN_SURFACE) == 1
    expected = is_clear * 1e8 / ((lamp - points) ** 2).sum(axis=1)
    assert light == pytest.approx(expected, rel=1e-4)
    assert count < 700 or 0.2 < is_clear.mean() < 0.8


@pytest.mark.parametrize("seed", range(3))
def test_a_ray_finds_the_nearest_triangle(seed):
    random = np.random.default_rng(seed)
    corners = litter(random, 500)
    tree = build_ray_tree(corners, np.ones(500, bool))
    points = random.uniform(-400, 400, (40, 3))
    fan = units(random.normal(size=(10, 3))) * 600

    zeros = np.zeros(500, np.int32)
    places = bounce.Places(points, np.tile(UP, (40, 1)), zeros, zeros)
    tiling = bounce._Tiling(zeros, zeros, facing(corners))
    rows = np.arange(40, dtype=np.int32)
    masks = leaf_masks(tree, np.ones(500, bool))
    tiles, along = np.empty((40, 10), np.int32), np.empty((40, 10))
    bounce._cast_fans(places, rows, fan[None], tree, masks, tiling, new_work(tree), tiles, along)

    ways = fan[:, [1, 0, 2]] * (-1, 1, 1)  # a fan's x is along +Y for this normal
    expected = first_hits(corners, points.repeat(10, axis=0), np.tile(ways, (40, 1)), 0.05)
    assert along.ravel() == pytest.approx(expected, abs=1e-4)
    assert 0.3 < (expected < 1).mean() < 0.9


def test_thousands_of_faint_triangles_lose_no_light_and_take_few_rays():
    cells = 16.0 * (np.array(list(np.ndindex(64, 64, 1))) - (32, 32, -16))
    halves = np.array([[(0, 0, 0), (16, 0, 0), (0, 16, 0)], [(16, 0, 0), (16, 16, 0), (0, 16, 0)]])
    corners = (cells[:, None, None] + halves).reshape(-1, 3, 3)
    lights = make_lights(TRIANGLE, corners.mean(axis=1), corners=corners, normal=-UP, strength=100)

    light, rays = light_on(np.zeros((1, 3)), UP[None], lights, corners[:0], np.zeros(0, bool))

    # The form factor of a square ceiling whose half width is twice its height.
    slope = 2 / np.sqrt(5)
    assert light[0] == pytest.approx(100 * 4 / np.pi * slope * np.arctan(slope), rel=0.02)
    assert rays < len(corners) / 20
