"""What the keys of entities do to a compiled map."""

import numpy as np
import pytest

from nodeforge.quake3.checks.bsp import check_bsp
from nodeforge.quake3.formats.ibsp import read_entities
from tests.quake3.bsp.test_space import CURVE, with_gap
from tests.support.brush_oracle import contents_at, sees
from tests.support.brushes import DETAIL, box, compiled, entity, patch, room, side
from tests.support.models import FLAG, misc_model, obj
from tests.support.shaders import srf_blocks, surfaces_of, top, vertices_of, with_shaders

CUBE = (64, 64, 32), (96, 96, 64)


def test_a_group_s_origin_moves_its_brushes_and_patches():
    group = entity("func_group", box(*CUBE, "odd/a"), patch(CURVE, "odd/b"), origin="128 0 0")
    bsp = compiled(room(others=group)).bsp

    assert vertices_of(bsp, surfaces_of(bsp, "odd/a"))["point"].min(axis=0).tolist() == [
        192,
        64,
        32,
    ]
    assert vertices_of(bsp, surfaces_of(bsp, "odd/b"))["point"][:, 0].min() == 128
    assert contents_at(bsp, [(70, 70, 40), (198, 70, 40)]).tolist() == [0, 1]


def test_an_origin_brush_adds_to_the_origin_key():
    pivot = box((72, 72, 40), (88, 88, 56), "common/origin")
    bsp = compiled(room(others=entity("func_rotating", box(*CUBE), pivot, origin="0 0 64"))).bsp

    assert read_entities(bsp)[-1]["origin"] == "80 80 112"
    assert bsp.models["box"][1].tolist() == [[-16] * 3, [16] * 3]


@pytest.mark.parametrize(
    "points",
    [np.full((3, 3, 3), 64), np.arange(9).reshape(3, 3, 1) * (3, 5, 7) + 8],
    ids=["point", "line"],
)
def test_a_patch_with_no_area_is_named_and_left_out(points):
    result = compiled(room(patch(CURVE), patch(points)))
    assert result.report.warnings == [
        "entity 0, brush 7: this patch has no area, so it is left out."
    ]
    assert len(result.bsp.surfaces) == 6 + 1


@pytest.mark.parametrize(
    ("keys", "body", "settings"),
    [
        ({}, "", {"sampleSize": "16", "castShadows": "1", "receiveShadows": "1"}),
        ({"_lightmapscale": 0.25}, "", {"sampleSize": "4"}),
        ({"_LightmapSampleSize": 8, "_ls": 3}, "", {"sampleSize": "24"}),
        ({"_ss": 8, "lightmapscale": 2}, "q3map_lightmapSampleSize 32", {"sampleSize": "64"}),
        ({"_lightmapscale": 1e-9}, "", {"sampleSize": "1"}),
        ({"_lightmapscale": "fine"}, "", {"sampleSize": "16"}),
        ({"_castShadows": 0, "_rs": -2}, "", {"castShadows": "0", "receiveShadows": "-2"}),
        ({"_ambient": 10, "_color": "1 0.5 0"}, "", {"ambientColor": "( 10.0000 5.0000 0.0000 )"}),
    ],
)
@pytest.mark.parametrize("in_group", [False, True])
def test_the_keys_for_light_reach_the_srf(tmp_path, keys, body, settings, in_group):
    slab = top(*CUBE, "t/a")
    text = room(others=entity("func_group", slab, **keys)) if in_group else room(slab, **keys)
    blocks = srf_blocks(with_shaders(tmp_path, text, a=body))

    (block,) = [block for block in blocks if block["shader"] == "textures/t/a"]
    assert {key: block[key] for key in settings} == settings


@pytest.mark.parametrize(("keys", "casts"), [({}, "2"), ({"_cs": 0}, "0")])
def test_a_model_casts_shadows_as_the_world_does_unless_it_has_a_key(tmp_path, keys, casts):
    text = room(others=misc_model(**keys), _castshadows=2)
    result = with_shaders(tmp_path, text, {"models/a.obj": obj(FLAG)})
    assert srf_blocks(result)[-1]["castShadows"] == casts


def test_finer_light_makes_narrower_surfaces():
    tiles = [top((64 * x, 0, 0), (64 * x + 64, 64, 8), "odd/a") for x in range(4)]
    coarse, fine = (compiled(room(*tiles, _ss=size)).bsp for size in (16, 1))
    assert (len(surfaces_of(coarse, "odd/a")), len(surfaces_of(fine, "odd/a"))) == (1, 4)


@pytest.mark.parametrize(
    "key", ["_indexmap", "alphamap", "_celShader", "_clone", "_patchMeta", "_flare"]
)
def test_a_key_that_is_not_followed_names_its_entities(key):
    group = entity("func_group", box(*CUBE), **{key: "a"})
    (warning,) = compiled(room(others=2 * group)).report.warnings
    assert warning.startswith(f"entities 2, 3 (func_group): its {key} is ignored, so ")


@pytest.mark.parametrize("key", ["_foghull", "_fog"])
def test_a_key_of_worldspawn_that_is_not_followed_gets_a_warning(key):
    (warning,) = compiled(room(**{key: "4096"})).report.warnings
    assert warning.startswith(f"entity 0 (worldspawn): its {key} is ignored, so ")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (with_gap(8), {"allow_leak": True}),
        (with_gap(8).replace('"worldspawn"', '"worldspawn"\n"_ignoreleaks" "1"'), {}),
    ],
    ids=["option", "key"],
)
def test_an_allowed_leak_gives_a_sound_map_and_the_trail(text, options):
    result = compiled(text, **options)

    assert result.report.leak and result.report.warnings[0].startswith("it leaks: entity 2 ")
    assert {".bsp", ".prt", ".srf", ".lin"} <= set(result.files)
    assert not check_bsp("a", result.files[".bsp"], 20_000).findings
    assert sees(result.bsp, [(32, 32, 32)], [(200, 200, 32)])[0]


def test_a_slanted_leaf_at_the_edge_lists_the_brushes_beyond_the_tree():
    """Two hints make a narrow wedge that points into the room, and widens as it leaves the map."""
    hints = [side((-1, y, 0), (192, 128, 0), "common/hint") for y in (-8, 8)]
    wedge = box((128, 0, 0), (256, 256, 128), "common/skip", extra="".join(hints))
    far = box((800, 150, 16), (900, 190, 64), flags=DETAIL)
    result = compiled(room(wedge, far))

    assert not check_bsp("a", result.files[".bsp"], 0).findings
    assert contents_at(result.bsp, [(850, 170, 32)]).tolist() == [1]


def test_q3map2_is_told_that_the_lights_are_kept_whatever_the_map_says():
    text = compiled(room(_keeplights=0), vis="none").bsp.entities.tobytes().lower()
    assert text.count(b"_keeplights") == 1 and b'"_keeplights" "1"' in text
