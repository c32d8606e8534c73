"""The brushes that make a misc_model solid."""

import numpy as np
import pytest

from nodeforge.quake3.checks.bsp import check_bsp
from nodeforge.quake3.model import flags
from nodeforge.quake3.pipeline import clipping
from tests.support.brush_oracle import contents_at, rows_of
from tests.support.brushes import box, entity
from tests.support.models import drawn, misc_model, obj, quads, with_models

WALLS = 6

# It rises by 1 in 2 along y, so it faces mostly up. Its middle is at (128, 128, 32) once placed.
RAMP = quads((-32, -32, -16), (-32, 32, 16), (32, 32, 16), (32, -32, -16))
SCRIPTS = {
    "scripts/shaderlist.txt": b"x\n",
    "scripts/x.shader": b"""
        x/leaves { surfaceparm nonsolid }
        x/rock { q3map_clipModel
            surfaceparm structural
            surfaceparm metalsteps }
        x/hull { q3map_clipModel
            surfaceparm nodraw
            surfaceparm playerclip }
    """.replace(b"{", b"\n{\n").replace(b"}", b"\n}"),
}


def solid_at(bsp, points):
    return ((contents_at(bsp, points) & flags.SOLID) != 0).tolist()


def test_a_ramp_is_one_slab_two_units_deep_that_adds_nothing_to_what_is_drawn(tmp_path):
    files = {"models/a.obj": obj(RAMP)}
    plain = with_models(tmp_path, files, misc_model()).bsp
    result = with_models(tmp_path, files, misc_model(spawnflags=2))
    bsp = result.bsp

    assert (len(plain.brushes), len(bsp.brushes)) == (WALLS, WALLS + 1)
    assert solid_at(bsp, [(128, 128, z) for z in (32.1, 31.9, 30.1, 29.9)]) == [0, 1, 1, 0]
    assert solid_at(bsp, [(x, 128, 31) for x in (95.9, 96.1, 159.9, 160.1)]) == [0, 1, 1, 0]
    assert bsp.vertices.tobytes() == plain.vertices.tobytes()
    assert len(bsp.leaves) == len(plain.leaves)
    assert check_bsp("a", result.files[".bsp"], 100).ok

    # The engine reads a brush's box from its first six sides.
    planes = bsp.planes[rows_of(bsp.sides, bsp.brushes["sides"][-1])["plane"]]
    assert planes["distance"][:6] == pytest.approx([-96, 160, -96, 160, -14, 48], abs=0.01)


def test_a_slanted_slab_has_bevels_along_its_edges(tmp_path):
    placed = misc_model(spawnflags=2, angles="20 30 10")
    bsp = with_models(tmp_path, {"models/a.obj": obj(RAMP)}, placed).bsp
    assert bsp.brushes["sides"][-1, 1] > 6 + 6  # its box, and its faces


@pytest.mark.parametrize(
    ("shader", "spawnflags", "contents"),
    [("x/leaves", 2, 0), ("x/rock", 0, flags.SOLID), ("x/hull", 0, flags.PLAYER_CLIP)],
)
def test_the_shader_says_what_a_slab_is_made_of(shader, spawnflags, contents, tmp_path):
    files = SCRIPTS | {"models/a.obj": obj(RAMP, shader)}
    bsp = with_models(tmp_path, files, misc_model(spawnflags=spawnflags)).bsp

    assert contents_at(bsp, (128, 128, 31)) & (flags.SOLID | flags.PLAYER_CLIP) == contents
    assert len(bsp.brushes) == WALLS + bool(contents)
    assert len(drawn(bsp)[1]) == (0 if shader == "x/hull" else 2)


@pytest.mark.parametrize(
    ("keys", "inside", "outside"),
    [
        ({"spawnflags": 2}, (128, 137, 32), (128, 139, 32)),
        ({"spawnflags": 512}, (128, 130, 32), (128, 131, 32)),
        ({"spawnflags": 1024}, (128, 137, 32), (128, 139, 32)),  # it faces up, so cannot go up
        ({"spawnflags": 8}, (128, 138.2, 32), (128, 138.4, 32)),
    ],
)
def test_spawnflags_say_which_way_a_slab_is_swept(keys, inside, outside, tmp_path):
    placed = misc_model(modelscale_vec="1 0.125 1", _clipdepth=10, **keys)  # rises by 4 in 1
    bsp = with_models(tmp_path, {"models/a.obj": obj(RAMP)}, placed).bsp
    assert solid_at(bsp, [inside, outside]) == [True, False]


@pytest.mark.parametrize("seed", range(3))
def test_rough_ground_with_holes_is_solid_just_under_its_triangles_and_nowhere_else(seed, tmp_path):
    random = np.random.default_rng(seed)
    height = 4.0 * (random.random((13, 13)) < 0.15)
    present = random.random((12, 12)) < 0.8
    steps = (0, 0), (0, 1), (1, 1), (1, 0)
    cells = [
        [(16 * (x + i), 16 * (y + j), height[x + i, y + j]) for i, j in steps]
        for x, y in np.argwhere(present)
    ]
    placed = misc_model(origin="32 32 32", spawnflags=2)
    bsp = with_models(tmp_path, {"models/a.obj": obj(quads(*cells))}, placed, _blocksize=64).bsp

    # A point's place in its cell gives the ground's height there.
    cell = random.integers(12, size=(3000, 2))
    u, v = random.uniform(0.01, 0.99, (2, 3000))
    corner = [height[cell[:, 0] + i, cell[:, 1] + j] for i, j in steps]
    between = np.where(v > u, corner[1], corner[3])
    ground = (1 - np.maximum(u, v)) * corner[0] + abs(u - v) * between
    ground += np.minimum(u, v) * corner[2]
    points = 32 + np.column_stack([16 * (cell + np.column_stack([u, v])), ground])

    assert solid_at(bsp, points - (0, 0, 1)) == present[cell[:, 0], cell[:, 1]].tolist()
    assert not any(solid_at(bsp, points + np.array([0, 0, 0.1])))
    assert len(bsp.brushes) - WALLS < 1.5 * present.sum()


def test_a_sliver_stays_within_its_own_box(tmp_path):
    random = np.random.default_rng(0)
    slivers = np.zeros((60, 3, 5))
    slivers[:, 1:, :3] = random.uniform(-30, 30, (60, 1, 3))
    slivers[:, 2, :3] += random.normal(size=(60, 3)) * np.logspace(-5, -1, 60)[:, None]
    placed = misc_model(origin="128 128 64", spawnflags=2)
    result = with_models(tmp_path, {"models/a.obj": obj(slivers)}, placed)

    bsp = result.bsp
    sides = bsp.brushes["sides"][WALLS:, :1] + np.arange(6)
    reach = bsp.planes["distance"][bsp.sides["plane"][sides]] * np.tile([-1, 1], 3)
    assert len(reach) and np.abs(reach - np.repeat([128, 128, 64], 2)).max() < 33
    assert not result.report.warnings


def test_a_doors_model_is_solid_in_the_door_and_not_in_the_world(tmp_path):
    doors = [
        entity("func_door", box((x, 200, 8), (x + 8, 208, 16)), targetname=f"at{x}")
        for x in (100, 200)
    ]
    placed = misc_model(spawnflags=2, target="at100"), misc_model(origin="64 64 90", spawnflags=2)
    bsp = with_models(tmp_path, {"models/a.obj": obj(RAMP)}, *doors, *placed).bsp

    assert bsp.models["brushes"].tolist() == [[0, 7], [7, 2], [9, 1]]
    assert solid_at(bsp, [(128, 128, 31), (64, 64, 89)]) == [False, True]


def test_too_many_solid_triangles_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(clipping, "_MAX_TRIANGLES", 1)
    result = with_models(tmp_path, {"models/a.obj": obj(RAMP)}, misc_model(spawnflags=2))
    assert "solid models have 2 triangles" in result.report.cause
