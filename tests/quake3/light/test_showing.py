"""What `check`, `draw` and a glTF make of a map's light, which these tests paint themselves."""

import base64
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from nodeforge.cli.main import main
from nodeforge.draw.quake3_light import light_from_above
from nodeforge.draw.sheet import Window
from nodeforge.errors import MapError, UsageError
from nodeforge.quake3.checks.bsp import check_bsp
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.formats.ibsp import Ibsp, entities_lump, lump, write_ibsp
from nodeforge.quake3.light.charts import can_be_lightmapped
from nodeforge.quake3.light.luxels import lay_out
from nodeforge.quake3.pipeline.export import mesh_files
from tests.support.brushes import GAME, box, compiled, room
from tests.support.lightmaps import painted

GRID_POINTS = 5 * 5 * 2  # in a box from -16 to (272, 272, 144)


@pytest.fixture(scope="module")
def original():
    """A room that the engine shows as (x, y, z) in colour, but for a plinth with a dark red top."""
    bsp = compiled(room(box((128, 128, 0), (192, 192, 32)))).bsp
    is_top = bsp.vertices["point"][bsp.surfaces["vertices"][:, 0], 2] == 32
    is_top &= bsp.surfaces["normal"][:, 2] == 1

    count = len(is_top)
    settings = np.full(count, 2), np.zeros((count, 3)), np.zeros(count, np.int32)
    atlas, luxels = lay_out(bsp, can_be_lightmapped(bsp) & ~is_top, *settings)
    bsp = painted(bsp, atlas, luxels.position / 4)
    bsp.vertices["colour"] = 25, 0, 0, 255
    assert len(bsp.lightmaps) == 4  # a square, which leaves no room for white
    return bsp._replace(light_grid=lump("light_grid", GRID_POINTS))


@pytest.fixture
def bsp(original):
    return Ibsp(*(each.copy() for each in original))


def findings(bsp):
    result = check_bsp("a", b"".join(write_ibsp(bsp)), 100)
    return [(finding.code, finding.severity) for finding in result.findings]


def test_check_passes_sound_light(bsp):
    assert findings(bsp) == []


@pytest.mark.parametrize("page", [-4, None])
def test_check_finds_a_page_that_does_not_exist(bsp, page):
    bsp.surfaces["lightmap"][0] = page or len(bsp.lightmaps)
    assert findings(bsp) == [("bad-lightmap", "fault")]


def test_check_only_warns_of_lightmaps_that_may_be_in_other_files(bsp):
    assert findings(bsp._replace(lightmaps=bsp.lightmaps[:0])) == [("no-lightmaps", "warning")]


@pytest.mark.parametrize("value", [-0.01, 1.01, np.nan])
def test_check_finds_a_vertex_off_its_page_unless_it_is_vertex_lit(bsp, value):
    surface = np.flatnonzero(bsp.surfaces["lightmap"] >= 0)[-1]
    bsp.vertices["lightmap"][bsp.surfaces["vertices"][surface].sum() - 1, 1] = value
    assert findings(bsp) == [("bad-lightmap", "fault")]

    bsp.surfaces["lightmap"][surface] = ibsp.VERTEX_LIT
    assert findings(bsp) == []


@pytest.mark.parametrize(
    ("cell", "points", "fits"),
    [
        ("", GRID_POINTS - 1, False),
        ("128 128 64", GRID_POINTS, False),
        ("128 128 64", 27, True),
        ("128 wide", 3 * 5 * 2, True),
        ("0 0 1e99", GRID_POINTS, False),
    ],
)
def test_check_counts_the_grid_s_points_as_the_engine_does(bsp, cell, points, fits):
    entities = entities_lump([{"classname": "worldspawn", "GridSize": cell}])
    bsp = bsp._replace(entities=entities, light_grid=lump("light_grid", points))
    assert findings(bsp) == ([] if fits else [("light-grid-size", "fault")])


def test_the_picture_has_the_light_of_the_highest_floor(bsp):
    picture = 255 * light_from_above(bsp, Window(0, 0, 300, 300))  # four pixels to a unit

    assert picture[4 * 200, 4 * 50] == pytest.approx([50, 200, 0, 255], abs=4)
    assert picture[4 * 150, 4 * 150] == pytest.approx([100, 0, 0, 255])
    assert not picture[4 * 280].any()


def test_draw_shows_light_and_refuses_it_where_it_is_damaged_or_doom(tmp_path, bsp):
    def draw(path):
        return main(["draw", str(path), "--show", "light", "-o", str(tmp_path / "a.svg")])

    stored = tmp_path / "a.bsp"
    stored.write_bytes(b"".join(write_ibsp(bsp)))
    assert draw(stored) == 0
    assert f"a: {len(bsp.lightmaps)} lightmaps" in (tmp_path / "a.svg").read_text()

    bsp.vertices["lightmap"] = np.nan
    stored.write_bytes(b"".join(write_ibsp(bsp)))
    with pytest.raises(MapError, match="lightmap coordinates"):
        draw(stored)
    with pytest.raises(UsageError, match="only a Quake 3"):
        draw(GAME.parent / "sample.wad")


def test_a_gltf_shows_each_vertex_its_light(bsp):
    tree = json.loads(mesh_files(bsp, Path("a.gltf"))["a.gltf"])
    (primitive,) = tree["meshes"][0]["primitives"]
    data, png = (
        base64.b64decode(tree[kind][0]["uri"].split(",")[1]) for kind in ("buffers", "images")
    )

    def attribute(name):
        accessor = tree["accessors"][primitive["attributes"][name]]
        start = tree["bufferViews"][accessor["bufferView"]]["byteOffset"]
        columns = int(accessor["type"][-1])
        return np.frombuffer(data, "<f4", accessor["count"] * columns, start).reshape(-1, columns)

    texture = tree["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]
    image = np.array(Image.open(io.BytesIO(png)))
    column, row = (attribute(f"TEXCOORD_{texture['texCoord']}") * len(image)).astype(int).T
    shown = image[row, column] * attribute("COLOR_0") ** (1 / 2.2)

    x, z, south = attribute("POSITION").T
    wanted = np.column_stack([x, -south, z])
    wanted[(z == 32) & (attribute("NORMAL")[:, 1] == 1)] = 100, 0, 0
    assert shown == pytest.approx(wanted, abs=8)
    assert b"KHR_materials_unlit" in mesh_files(bsp, Path("a.glb"))["a.glb"]


def test_the_picture_leaves_out_a_floor_that_is_under_a_wall():
    bsp = compiled(room(box((100, 100, 0), (150, 150, 128))), vis="none").bsp
    alpha = light_from_above(bsp, Window(0, 0, 300, 300))[4 * 125, :, 3]
    assert alpha[[4 * 90, 4 * 125, 4 * 160]].tolist() == [1, 0, 1]


def test_draw_lights_a_map_that_is_not_yet_compiled(tmp_path):
    source = GAME / "maps/arena.map"
    assert main(["draw", str(source), "--show", "light", "-o", str(tmp_path / "a.svg")]) == 0
    assert "arena: 1 lightmap" in (tmp_path / "a.svg").read_text()
