"""Decals, and the room of a _skybox: the surfaces that are made from other surfaces."""

import numpy as np
import pytest

from nodeforge.quake3.checks.bsp import check_bsp
from nodeforge.quake3.formats.ibsp import read_entities
from tests.support.brush_oracle import leaves_at, rows_of
from tests.support.brushes import DETAIL, WALL, box, entity, patch, room, shell
from tests.support.shaders import srf_blocks, surfaces_of, top, vertices_of, with_shaders

SHADERS = {
    "stain": "polygonOffset\nsurfaceparm nonsolid",
    "clean": "surfaceparm nomarks",
    "sky": "surfaceparm sky",
    "far": "",
}

# It faces up, 32 units above the floor. Its s runs from 0 to 2 along x, and its t along y.
SLIDE = np.array([[(x, y, 32) for y in (64, 96, 128)] for x in (64, 96, 128)])


def decal(points=SLIDE, at="96 96 -8", **keys):
    aimed = entity("_decal", patch(points, "t/stain"), **{"target": "aim", **keys})
    return aimed + entity("info_null", origin=at, targetname="aim")


def stain(tmp_path, text):
    result = with_shaders(tmp_path, text, **SHADERS)
    assert check_bsp("a", result.files[".bsp"], 0).ok
    return result, vertices_of(result.bsp, surfaces_of(result.bsp, "t/stain"))


def area(bsp):
    total = 0
    for surface in surfaces_of(bsp, "t/stain"):
        corners = rows_of(bsp.indices, surface["indices"]).reshape(-1, 3)
        a, b, c = rows_of(bsp.vertices, surface["vertices"])["point"][corners.T]
        total += np.cross(c - a, b - a).sum(axis=0) / 2
    return total


def test_a_decal_lands_on_the_floor_and_its_entity_goes(tmp_path):
    result, vertices = stain(tmp_path, room(others=decal()))

    assert not result.report.warnings and len(result.bsp.models) == 1
    assert "_decal" not in [each["classname"] for each in read_entities(result.bsp)]
    assert area(result.bsp) == pytest.approx([0, 0, 64 * 64])
    assert not vertices["point"][:, 2].any() and (vertices["normal"] == (0, 0, 1)).all()
    assert vertices["texture"] == pytest.approx((vertices["point"][:, :2] - 64) / 32, abs=1e-5)

    # The floor is 32 of the 40 units on the way to the target, where a decal has faded away.
    assert set(vertices["colour"][:, 3]) == {51}


def test_a_decal_follows_a_slanted_way(tmp_path):
    _, vertices = stain(tmp_path, room(others=decal(at="136 96 -8")))
    assert vertices["point"].min(axis=0).tolist() == [96, 64, 0]
    assert vertices["texture"] == pytest.approx(
        (vertices["point"][:, :2] - (96, 64)) / 32, abs=1e-5
    )


RIDGE = [[(x, y, z) for y in (32, 96, 160)] for x, z in ((32, 4), (96, 20), (160, 4))]


@pytest.mark.parametrize(
    ("inside", "others", "layers"),
    [
        (top((96, 0, 0), (256, 256, 8), WALL), "", 1.5),
        (top((96, 0, 0), (256, 256, 8), "t/clean"), "", 1),
        (box((0, 0, 48), (256, 256, 56), flags=DETAIL), "", 1),
        (patch(RIDGE), "", 2),
        ("", entity("func_door", top((0, 0, 0), (96, 256, 8), WALL), origin="0 0 8"), 1.5),
    ],
    ids=["step", "no marks", "above it", "patch", "door"],
)
def test_a_decal_covers_all_that_faces_it_within_its_reach(tmp_path, inside, others, layers):
    result, _ = stain(tmp_path, room(inside, others=others + decal()))
    assert area(result.bsp)[2] == pytest.approx(layers * 64 * 64, rel=1e-3)


@pytest.mark.parametrize(
    ("others", "words"),
    [
        (decal(target="lost"), "has no target"),
        (decal(target=""), "has no target"),
        (decal(at="96 96 32"), "is at its target"),
        (decal(at="96 96 16"), "lands on nothing"),
        (decal(SLIDE[::-1]), "lands on nothing"),
        (entity("_decal"), "has no patch"),
    ],
)
def test_a_decal_that_cannot_land_is_named(tmp_path, others, words):
    result, vertices = stain(tmp_path, room(others=others))
    (warning,) = result.report.warnings
    assert warning.startswith("entity 2 (_decal): ") and words in warning and not len(vertices)


def with_sky_room(tmp_path, origin="1024 0 64", **keys):
    """The map's ceiling is sky. A slab lies in a small room, 8 units north of the entity."""
    sky = box((0, 0, 120), (256, 256, 128), "t/sky")
    slab = top((1020, 8, 56), (1028, 16, 60), "t/far")
    small = shell((992, -32, 32), (1056, 32, 96))
    text = room(sky, slab, *small, others=entity("_skybox", origin=origin, **keys))
    return with_shaders(tmp_path, text, **SHADERS)


@pytest.mark.parametrize(
    ("keys", "low", "high"),
    [
        ({}, [-256, 512, -256], [256, 1024, -256]),
        ({"_scale": 10}, [-40, 80, -40], [40, 160, -40]),
        ({"_scale": "1 2 3"}, [-4, 16, -12], [4, 32, -12]),
        ({"_scale": 10, "angle": 90}, [-160, -40, -40], [-80, 40, -40]),
    ],
)
def test_the_sky_room_is_copied_large_round_the_origin(tmp_path, keys, low, high):
    result = with_sky_room(tmp_path, **keys)
    bsp = result.bsp
    _, copy = surfaces_of(bsp, "t/far")
    points = rows_of(bsp.vertices, copy["vertices"])["point"]

    assert not result.report.warnings and check_bsp("a", result.files[".bsp"], 0).ok
    assert [points.min(axis=0).tolist(), points.max(axis=0).tolist()] == [low, high]


def test_the_leaves_with_sky_list_the_copies_and_the_light_knows_their_parents(tmp_path):
    result = with_sky_room(tmp_path)
    bsp = result.bsp
    parents = np.array([int(block["parent"]) for block in srf_blocks(result)])
    copies = np.flatnonzero(parents >= 0)

    assert len(copies) == 7
    assert (bsp.surfaces["shader"][copies] == bsp.surfaces["shader"][parents[copies]]).all()

    under_sky, in_room = leaves_at(bsp, [(99, 99, 99), (1024, 1, 64)])
    assert set(copies) <= set(rows_of(bsp.leaf_surfaces, under_sky["surfaces"]))
    assert not set(copies) & set(rows_of(bsp.leaf_surfaces, in_room["surfaces"]))

    # The engine must not skip that leaf, and the light grid must not grow.
    assert under_sky["box"].tolist() == bsp.nodes["box"][0].tolist() == [[-2048] * 3, [2048] * 3]
    assert bsp.models["box"][0].tolist() == [[-16, -48, -16], [1072, 272, 144]]
    assert "_skybox" not in [each["classname"] for each in read_entities(bsp)]


@pytest.mark.parametrize("origin", ["99 99 99", "99 99 -8"], ids=["in the map", "in a wall"])
def test_a_skybox_without_a_room_of_its_own_is_named(tmp_path, origin):
    result = with_sky_room(tmp_path, origin)
    assert result.report.warnings[0].startswith("entity 2 (_skybox): it is ignored. Seal it")
    assert len(result.bsp.surfaces) == 6
