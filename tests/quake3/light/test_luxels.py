"""Charts, luxels and pages. Each test paints the luxels, and reads the pages as the engine does."""

import numpy as np
import pytest

from nodeforge.core.arrays import NONE
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.light.charts import can_be_lightmapped
from nodeforge.quake3.light.luxels import lay_out
from nodeforge.quake3.light.packing import Pixels, pack
from nodeforge.quake3.light.pages import with_lightmaps
from tests.support.brushes import DETAIL, WALL, box, compiled, patch, random_map, room
from tests.support.lightmaps import painted, samples

ARCH = [[(64 * x + 32, 64 + 64 * y, 32 + 128 * (x == 1)) for y in range(3)] for x in range(3)]


def laid_out(text, sample_size=16, origin=(0, 0, 0)):
    bsp = compiled(text, vis="none").bsp
    count = len(bsp.surfaces)
    settings = np.full(count, sample_size), np.tile(np.array(origin, float), (count, 1))
    return bsp, *lay_out(bsp, can_be_lightmapped(bsp), *settings, np.zeros(count, np.int32))


def test_the_pages_show_each_point_the_light_that_was_taken_there():
    bsp, atlas, luxels = laid_out(room(patch(ARCH), size=(250, 250, 200)))
    points, colours, surface = samples(painted(bsp, atlas, luxels.position))

    error = np.abs(colours - points)
    assert (bsp.surfaces["type"][surface] == ibsp.PATCH).any()
    assert error.max() < 8 and np.median(error) < 1.1


@pytest.mark.parametrize("seed", range(3))
def test_blending_never_reaches_an_unpainted_pixel(seed):
    bsp, atlas, luxels = laid_out(random_map(seed))
    noise = np.random.default_rng(seed).uniform(100, 102, (len(luxels.area), 3))
    _, colours, _ = samples(painted(bsp, atlas, noise))
    assert colours.min() > 99.7  # a thousandth of a pixel is too little to show


def test_touching_faces_in_a_plane_have_no_seam():
    halves = box((40, 40, 0), (103, 200, 40)), box((103, 40, 0), (200, 200, 40), "other")
    bsp, atlas, luxels = laid_out(room(*halves))
    noise = np.random.default_rng(0).uniform(0, 255, (len(luxels.area), 3))
    points, colours, surface = samples(painted(bsp, atlas, noise))

    on_seam = (np.abs(points[:, [0, 2]] - (103, 40)) < 1e-3).all(axis=1)
    on_seam &= bsp.surfaces["normal"][surface, 2] == 1
    left, right = (on_seam & (surface == each) for each in np.unique(surface[on_seam]))
    same_point = np.abs(points[left, None, 1] - points[right, 1]) < 1e-3
    assert same_point.sum() > 4
    assert np.abs(colours[left, None] - colours[right])[same_point].max() < 0.1


def test_light_does_not_cross_a_thin_wall():
    bsp, atlas, luxels = laid_out(room(box((98, 0, 0), (102, 200, 128))))
    is_beyond = luxels.position[:, :1] > 100
    points, colours, _ = samples(painted(bsp, atlas, np.tile(255.0 * is_beyond, 3)))
    assert not colours[(points[:, 0] < 99) & (points[:, 1] < 150) & (points[:, 2] == 0)].any()


def test_no_luxel_is_in_a_wall_or_in_detail():
    low, high = (90, 90, 0), (170, 170, 50)
    _, atlas, luxels = laid_out(room(box(low, high, flags=DETAIL)))
    position = luxels.position

    assert ((position > 0) & (position < (256, 256, 128))).all()
    assert not ((position >= low) & (position <= high)).all(axis=1).any()
    assert (atlas.luxel == NONE).any()


def test_luxels_have_the_surfaces_area_and_step_to_their_neighbours():
    _, _, luxels = laid_out(room(), sample_size=8)
    assert luxels.area.sum() == pytest.approx(2 * 256 * 256 + 4 * 256 * 128)

    floor = luxels.normal[:, 2] == 1
    assert floor.sum() == 33 * 33
    assert np.allclose(luxels.across[floor], (8, 0, 0))
    assert np.allclose(luxels.down[floor], (0, 8, 0))


def test_a_patch_has_its_luxels_on_its_curve_at_about_the_sample_size():
    bsp, atlas, luxels = laid_out(room(patch(ARCH), size=(256, 256, 200)))
    x, _, z = luxels.position[bsp.surfaces["type"][luxels.surface] == ibsp.PATCH].T
    assert z == pytest.approx(96 - (x - 96) ** 2 / 64, abs=3.5)

    # The arch is 189 units round, and 128 long.
    assert sorted(atlas.charts.size[atlas.charts.axis == NONE][0]) in ([9, 13], [9, 14])


def test_a_chart_that_would_not_fit_a_page_is_coarsened():
    _, atlas, _ = laid_out(room(), sample_size=1)
    assert 64 < atlas.charts.size.max() <= ibsp.PAGE


def test_a_deluxe_page_follows_each_page():
    bsp, atlas, luxels = laid_out(room(), sample_size=2)
    lit = painted(bsp, atlas, luxels.position, 5 * luxels.normal)
    assert len(lit.lightmaps) == 2 * len(painted(bsp, atlas, luxels.position).lightmaps) > 2

    lit.surfaces["lightmap"] += 1
    _, colours, surface = samples(lit)
    assert colours == pytest.approx(127.5 * (bsp.surfaces["normal"][surface] + 1), abs=1)


def test_charts_that_are_alike_are_stored_once_and_plain_ones_as_a_pixel():
    bsp, atlas, luxels = laid_out(room())
    is_level = luxels.normal[:, 2:] != 0
    lit = painted(
        bsp, atlas, np.where(is_level, 1 + np.rint(luxels.position / 16) * (8, 8, 0), 9.0)
    )
    assert lit.lightmaps["pixels"].any(axis=-1).sum() == 17 * 17 + 1

    points, colours, surface = samples(lit)
    is_level = bsp.surfaces["normal"][surface, 2:] != 0
    assert np.abs(colours - np.where(is_level, 1 + points * (0.5, 0.5, 0), 9)).max() < 1.1


@pytest.mark.parametrize(("seed", "count"), [(0, 1000), (1, 2000), (2, 6000)])
def test_triangular_charts_interlock_and_never_overlap(seed, count):
    random = np.random.default_rng(seed)
    size = (2 + random.exponential(10, (count, 2))).astype(np.int64).clip(max=ibsp.PAGE)
    shader = random.integers(10, size=count)
    shapes = [np.argwhere(np.tri(height, width)) for width, height in size]
    chart = np.repeat(np.arange(count), [len(shape) for shape in shapes])
    y, x = np.concatenate(shapes).T
    page, place = pack(size, shader, Pixels(chart, x, y))

    used = np.zeros((page.max() + 1, ibsp.PAGE, ibsp.PAGE), int)
    np.add.at(used, (page[chart], place[chart, 1] + y, place[chart, 0] + x), 1)
    assert used.max() == 1
    assert used[:-1].mean() > 0.75 and size.prod(axis=1).sum() > used.size
    assert len(set(zip(shader, page, strict=True))) < 5 * len(used)


def test_a_copy_shows_its_parent_s_light():
    bsp = compiled(room(), vis="none").bsp
    parent = np.array([NONE] * 5 + [0])
    settings = np.full(6, 16), np.zeros((6, 3)), np.zeros(6, np.int32)
    atlas, luxels = lay_out(bsp, parent == NONE, *settings)
    lit = with_lightmaps(bsp, atlas, parent, luxels.position)

    original, copy = (lit.vertices[first:][:4] for first in lit.surfaces["vertices"][[0, 5], 0])
    assert lit.surfaces["lightmap"][5] == 0
    assert copy["lightmap"].tolist() == original["lightmap"].tolist()


def test_a_map_with_nothing_to_light_has_no_pages():
    bsp, atlas, luxels = laid_out(room().replace(WALL, "common/caulk"))
    assert not len(painted(bsp, atlas, luxels.position).lightmaps)


def test_luxels_stand_at_their_model_s_origin():
    _, _, luxels = laid_out(room(), origin=(0, 0, 30))
    assert set(luxels.position[luxels.normal[:, 2] == 1, 2].round(3)) == {31}


def test_small_charts_fill_the_gaps_beside_another_shader_s_large_ones():
    size = np.array([(8, 8)] * 360 + [(100, 100)] * 2)
    shapes = [np.argwhere(np.ones(each)) for each in size]
    y, x = np.concatenate(shapes).T
    chart = np.repeat(np.arange(len(size)), size.prod(axis=1))
    page, _ = pack(size, size[:, 0], Pixels(chart, x, y))
    assert page.max() + 1 == 3
