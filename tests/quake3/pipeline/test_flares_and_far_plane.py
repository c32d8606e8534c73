"""Flares, and the far plane."""

import io

import numpy as np
import pytest
from PIL import Image

from nodeforge.quake3.checks.bsp import check_bsp
from nodeforge.quake3.formats import ibsp
from tests.support.brush_oracle import leaves_at, rows_of, sees
from tests.support.brushes import GAME, box, compiled, entity, from_plan, room
from tests.support.shaders import surfaces_of, top, with_shaders

LAMP = (64, 64, 32), (96, 128, 64)
FLARE = "q3map_flare textures/t/glare"


@pytest.mark.parametrize(
    ("body", "colour"), [("", [1, 0.5, 0]), ("q3map_lightRGB 0 1 4", [0, 0.25, 1])]
)
def test_each_lamp_gets_a_flare_of_its_colour(tmp_path, body, colour):
    image = io.BytesIO()
    Image.new("RGB", (4, 4), (100, 50, 0)).save(image, "PNG")
    text = room(top(*LAMP, "t/a"), top((160, 64, 32), (192, 128, 64), "t/a"))
    files = {"textures/t/a.png": image.getvalue()}
    result = with_shaders(tmp_path, text, files, a=f"{FLARE}\n{body}", glare="")
    bsp = result.bsp

    flares = surfaces_of(bsp, "t/glare")
    assert sorted(flares["origin"].tolist()) == [[80, 96, 66], [176, 96, 66]]
    assert flares["type"].tolist() == [ibsp.FLARE] * 2
    assert flares["normal"].tolist() == [[0, 0, 1]] * 2
    assert flares["box"][:, 0].tolist() == [colour] * 2
    assert flares["vertices"][:, 1].tolist() == [1, 1]  # with none, q3map2 -light hangs

    (leaf,) = leaves_at(bsp, [(80, 96, 66)])
    listed = bsp.surfaces[rows_of(bsp.leaf_surfaces, leaf["surfaces"])]
    assert [80, 96, 66] in listed["origin"].tolist()

    assert not result.report.warnings
    assert len(check_bsp("a", result.files[".bsp"], 0).findings) == 1  # it has no visibility


def test_a_door_carries_its_flare_and_is_no_larger_for_it(tmp_path):
    text = room(others=entity("func_door", top(*LAMP, "t/a")))
    bsp = with_shaders(tmp_path, text, a=FLARE, glare="").bsp

    assert rows_of(bsp.surfaces, bsp.models["surfaces"][1])["type"].tolist() == [1, ibsp.FLARE]
    assert np.array_equal(bsp.models["box"][1], LAMP)


def test_a_flare_inside_a_wall_is_left_out(tmp_path):
    text = room(top((64, 64, 120), (96, 96, 127), "t/a"))
    bsp = with_shaders(tmp_path, text, a=FLARE, glare="").bsp
    assert (len(surfaces_of(bsp, "t/a")), len(surfaces_of(bsp, "t/glare"))) == (1, 0)


def seen_along_a_corridor(bsp):
    squares = [(128 * x + 64, 64, 64) for x in range(6)]
    return sees(bsp, squares[:1] * 6, squares).tolist()


@pytest.mark.parametrize(
    ("keys", "count"),
    [({}, 6), ({"_farplanedist": 0}, 6), ({"_FarPlaneDist": 256}, 4), ({"fogclip": "255r"}, 3)],
)
def test_the_far_plane_hides_clusters_that_are_wholly_beyond_it(keys, count):
    result = compiled(from_plan("......", _blocksize=128, **keys))
    assert seen_along_a_corridor(result.bsp) == [True] * count + [False] * (6 - count)
    assert not result.report.warnings


def test_the_far_plane_does_not_hide_sky(tmp_path):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/a.shader").write_text("textures/t/sky { surfaceparm sky }")
    sky = box((760, 0, 0), (768, 128, 128), ["t/sky"] + ["common/caulk"] * 5)
    text = from_plan("......", sky, _blocksize=128, _farplanedist=100)

    bsp = compiled(text, game=[tmp_path, GAME]).bsp
    assert seen_along_a_corridor(bsp) == [True, True, False, False, False, True]
