"""Whole maps whose light is known in closed form. The room is 512 wide and 256 high."""

import numpy as np
import pytest
from PIL import Image

import nodeforge
from nodeforge.core.threads import Threads
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.formats.ibsp import read_entities, write_ibsp
from nodeforge.quake3.formats.side_files import Lighting
from nodeforge.quake3.light.materials import read_materials
from nodeforge.quake3.light.settings import LightOptions
from nodeforge.quake3.pipeline.lights import light_map
from nodeforge.quake3.pipeline.materials import look_up_shaders
from tests.support.brushes import DETAIL, GAME, WALL, box, compiled, entity, patch, shell, start

SIZE = (512, 512, 256)
SHADERS = """
textures/t/caulk { surfaceparm nodraw }
textures/t/lamp { q3map_surfacelight 400 q3map_backsplash 0 0 }
textures/t/splash { q3map_surfacelight 400 }
textures/t/glow { q3map_surfacelight 40 q3map_backsplash 0 0 }
textures/t/sun { q3map_sun 1 0.5 0 100 0 60 }
textures/t/dome { q3map_skylight 100 3 }
textures/t/clear { surfaceparm trans }
textures/t/glass { surfaceparm lightfilter }
textures/t/gauze { surfaceparm alphashadow }
textures/t/plain { surfaceparm nolightmap }
textures/t/styled { q3map_lightStyle 3 q3map_lightSubdivide 64 }
"""


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    folder = tmp_path_factory.mktemp("game")
    (folder / "scripts").mkdir()
    (folder / "scripts/t.shader").write_text(SHADERS)
    (folder / "textures/t").mkdir(parents=True)
    colours = {"wall": (255,) * 4, "glass": (255, 102, 0, 255), "gauze": (9, 9, 9, 153)}
    for name, colour in colours.items():
        Image.new("RGBA", (4, 4), colour).save(folder / f"textures/t/{name}.png")
    return folder


def hall(*inside, others="", walls="t/wall", floor=None, ceiling=None, **keys):
    shaders = [walls] * 4 + [floor or walls, ceiling or walls]
    pairs = zip(shell((0, 0, 0), SIZE), shaders, strict=True)
    brushes = [brush.replace(WALL, shader) for brush, shader in pairs]
    return entity("worldspawn", *brushes, *inside, **keys) + start() + others


def lamp(classname="light", origin="256 256 201", **keys):
    """By default it is 200 above the floor's luxels, which get 56.25 beneath it."""
    return entity(classname, origin=origin, **keys)


def slab(shader="t/wall", flags=DETAIL):
    """Halfway up to the lamp, so that it shades the floor from 192 to 320."""
    return box((224, 224, 93), (288, 288, 101), shader, flags)


def on_floor(bsp, x=256, y=256, page=0):
    for surface in bsp.surfaces:
        first, count = surface["vertices"]
        vertices = bsp.vertices[first : first + count]
        low, high = vertices["point"].min(axis=0), vertices["point"].max(axis=0)
        if high[2] == 0 and (low <= (x, y, 0)).all() and (high >= (x, y, 0)).all():
            places = np.column_stack([vertices["point"][:, :2], np.ones(count)])
            fit, *_ = np.linalg.lstsq(places, vertices["lightmap"])
            column, row = ((x, y, 1) @ fit * 128).astype(int)
            return bsp.lightmaps["pixels"][surface["lightmap"] + page, row, column].astype(int)
    raise AssertionError("no floor is there")


def on_grid(bsp, x, y, z):
    return bsp.light_grid.reshape(3, 9, 9)[z // 128, y // 64, x // 64]


AIM = entity("info_null", origin="256 256 1", targetname="aim")
COSINE = 200 / np.hypot(200, 128)  # on the floor, 128 to one side
ASIDE = 56.25 * COSINE**3


@pytest.mark.parametrize(
    ("lights", "beneath", "aside"),
    [
        (lamp(), 56.25, ASIDE),
        (lamp(_light=100, light=900, scale=1.5), 56.25 / 2, ASIDE / 2),
        (lamp(spawnflags=2), 56.25, 56.25 * COSINE**2),
        (lamp(spawnflags=1, fade=0.5), 281.25 - 100, 281.25 - 100 / COSINE),
        (lamp(target="aim") + AIM, 56.25, 0),
        (lamp(target="aim", radius=128) + AIM, 56.25, ASIDE / 2),
        (lamp() + lamp(light=-100), 37.5, ASIDE * 2 / 3),
        (lamp("lightJunior"), 0, 0),
        (lamp(origin="256 256 258", light=600), 69.2, 49.5),  # moved out of the ceiling
    ],
)
def test_an_entity_gives_its_formula(game, lights, beneath, aside):
    bsp = compiled(hall(others=lights), game).bsp
    assert on_floor(bsp) == pytest.approx([beneath] * 3, abs=1.5)
    assert on_floor(bsp, 384) == pytest.approx([aside] * 3, abs=1.5)


@pytest.mark.parametrize(
    ("format", "keys", "aside"),
    [
        ("et", {}, [281.25 - 200 / COSINE] * 3),
        ("et", {"spawnflags": 2, "light": 400}, [375 * COSINE - 200 / COSINE] * 3),
        ("wolf", {"spawnflags": 1}, [ASIDE] * 3),
        ("xonotic", {"_color": "1 0.5 0"}, [101.6, 46.8, 0]),
    ],
)
def test_a_game_has_its_own_light(game, format, keys, aside):
    bsp = compiled(hall(others=lamp(**keys)), game, format=format).bsp
    assert on_floor(bsp, 384) == pytest.approx(aside, abs=1)


def test_a_colour_that_overflows_keeps_its_hue(game):
    bsp = compiled(hall(others=lamp(light=9000, _color="0.4 0.2 0")), game).bsp
    assert on_floor(bsp).tolist() == [255, 127, 0]


def test_ambient_light_adds_and_minimum_light_is_a_floor(game):
    text = hall(slab(), others=lamp(), _ambient=10, _minlight=20, _color="1 0.5 1")
    bsp = compiled(text, game).bsp
    assert on_floor(bsp).tolist() == [20, 10, 20]
    assert on_floor(bsp, 384) == pytest.approx(np.add(ASIDE, (10, 5, 10)), abs=1)


ONE_PANE = ["t/clear"] * 5
ARCH = [[(x, y, 100 + 20 * (x == 256)) for y in (224, 256, 288)] for x in (224, 256, 288)]


@pytest.mark.parametrize(
    ("thing", "others", "share"),
    [
        (slab(), "", 0),
        (slab(flags=0), "", 0),
        (slab("t/caulk", flags=0), "", 0),
        (slab("t/caulk"), "", 1),
        (slab("t/clear"), "", 1),
        (slab([*ONE_PANE, "t/glass"]), "", (1, 0.4, 0)),
        (slab([*ONE_PANE, "t/gauze"]), "", 0.4),
        (slab("t/gauze"), "", 0.16),
        (patch(ARCH, "t/wall"), "", 0),
        ("", entity("func_door", slab()), 1),
        ("", entity("func_door", slab(), _cs=1), 0),
        ("", entity("func_group", slab(), _cs=0), 1),
        ("", entity("func_group", slab(), _cs=2), 0),
        ("", entity("func_group", slab(), _cs=-2), 1),
        ("", entity("func_door", slab(), _cs=1, origin="0 160 0"), 1),
    ],
)
def test_what_casts_a_shadow(game, thing, others, share):
    bsp = compiled(hall(thing, others=others + lamp()), game).bsp
    assert on_floor(bsp) == pytest.approx(56.25 * np.ones(3) * share, abs=1)
    assert on_floor(bsp, 384) == pytest.approx([ASIDE] * 3, abs=1)


@pytest.mark.parametrize(
    ("receives", "casts", "lit"), [(0, 1, 56), (2, 1, 0), (2, 3, 56), (-2, 1, 56)]
)
def test_a_receiver_takes_only_its_groups(game, receives, casts, lit):
    text = hall(others=entity("func_group", slab(), _cs=casts) + lamp(), _rs=receives)
    assert on_floor(compiled(text, game).bsp)[0] == lit


def test_samples_smooth_the_edge_of_a_shadow(game):
    text = hall(box((224, 224, 93), (287, 288, 94), "t/wall", DETAIL), others=lamp())
    hard, soft = (on_floor(compiled(text, game, samples=n).bsp, 320)[0] for n in (1, 8))
    assert hard == 48
    assert soft == pytest.approx(48 * 0.86, abs=3)  # the shadow ends at 314.5


def test_a_glowing_ceiling_gives_its_form_factor(game):
    slope = 256 / np.hypot(256, 255)
    expected = 0.75 * 400 * 4 / np.pi * slope * np.arctan(slope)
    bsp = compiled(hall(ceiling="t/lamp"), game).bsp
    assert on_floor(bsp) == pytest.approx([expected] * 3, abs=1)


def test_backsplash_lights_the_lamp_itself(game):
    def on_lamp(shader):
        return on_floor(compiled(hall(floor=shader), game).bsp)[0]

    assert on_lamp("t/lamp") == 0
    assert on_lamp("t/splash") == pytest.approx(0.75 * 400 * 0.35, abs=2)


def test_a_sun_shines_only_through_its_sky(game):
    bsp = compiled(hall(ceiling="t/sun"), game).bsp
    assert on_floor(bsp).tolist() == [86, 43, 0]
    assert on_floor(bsp, 448).tolist() == [0, 0, 0]


def test_a_sky_is_shared_among_its_suns(game):
    text = hall(walls="t/dome", floor="t/wall")
    expected = 100 / 17 * (1 + 8 * np.sin(np.radians([15, 45])).sum())
    assert on_floor(compiled(text, game).bsp) == pytest.approx([expected] * 3, abs=1)


@pytest.mark.parametrize("bounces", [0, 1, 8])
def test_bounces_in_a_glowing_white_box_are_a_geometric_series(game, bounces):
    bsp = compiled(hall(walls="t/glow"), game, bounces=bounces).bsp
    expected = 30 * sum(0.55**bounce for bounce in range(bounces + 1))
    assert on_floor(bsp) == pytest.approx([expected] * 3, rel=0.04)


def test_dirt_darkens_only_near_walls(game):
    bsp = compiled(hall(_ambient=100), game, dirt=True).bsp
    assert on_floor(bsp)[0] == 100
    assert on_floor(bsp, 16, 16)[0] < on_floor(bsp, 16)[0] < on_floor(bsp, 64)[0] < 100


def test_a_deluxe_page_points_at_the_light(game):
    bsp = compiled(hall(others=lamp()), game, deluxe=True).bsp
    way = np.array([-128, 0, 200]) / np.hypot(128, 200)
    assert on_floor(bsp, 384, page=1) == pytest.approx(127.5 * (way + 1), abs=1)


def test_a_surface_without_a_lightmap_is_lit_at_its_vertices(game):
    bsp = compiled(hall(slab("t/plain"), others=lamp(light=100)), game).bsp
    on_top = bsp.vertices[(bsp.vertices["point"][:, 2] == 101) & (bsp.vertices["normal"][:, 2] > 0)]
    expected = 7500 * 100 * 99 / (99**2 + 2 * 32**2) ** 1.5
    assert on_top["colour"].tolist() == [[int(expected)] * 3 + [255]] * 4


def test_the_grid_splits_light_by_its_direction(game):
    lights = lamp(origin="456 256 128") + lamp(origin="56 256 128", light=150)
    point = on_grid(compiled(hall(others=lights), game).bsp, 256, 256, 128)
    assert point["directed"].tolist() == [56] * 3
    assert point["ambient"].tolist() == [7] * 3
    assert point["angles"].tolist() == [63, 0]


def test_the_grid_takes_a_glowing_triangle_along_the_way_to_its_middle(game):
    # Add up one of the ceiling's two triangles, in squares of one unit.
    x, y = np.meshgrid(*2 * [np.arange(-255.5, 256)])
    offsets = np.stack([x, y, np.full_like(x, 128)], axis=-1)[x > y]
    form = (offsets * 128 / np.pi / (offsets**2).sum(axis=1, keepdims=True) ** 2).sum(axis=0)
    towards = np.array([256 / 3, -256 / 3, 127])
    towards /= np.linalg.norm(towards)

    point = on_grid(compiled(hall(ceiling="t/lamp"), game).bsp, 256, 256, 128)
    expected = 2 * 0.75 * 400 * (form @ towards) * towards[2]
    assert point["directed"] == pytest.approx([expected] * 3, abs=2)


def test_a_grid_cell_that_is_too_small_is_enlarged_and_stored(game):
    result = compiled(hall(others=lamp(), gridsize="1 512 512"), game)
    assert read_entities(result.bsp)[0]["gridsize"] == "8 512 512"
    assert len(result.bsp.light_grid) == 69 * 2  # x from -16 to 528, and y of 0 and 512
    assert [each.code for each in result.report.messages] == ["grid-resized"]


def test_a_map_with_no_light_stays_bright(game):
    lit, unlit = (compiled(hall(), game, light=level) for level in ("full", "none"))
    assert lit.files == unlit.files
    assert [(each.severity, each.code) for each in lit.report.messages] == [("notice", "no-light")]


def test_what_is_not_followed_is_warned_of(game):
    text = hall(slab("t/styled"), others=lamp(style=2, target="gone"), _floodlight="1 1 1")
    codes = [each.code for each in compiled(text, game).report.messages]
    assert codes == ["directive-ignored", "key-ignored", "key-ignored", "light-no-target"]
    assert not compiled(text, game, light="none").report.messages


@pytest.mark.parametrize("value", ["1e300", "-1e300", "nan", "1e-300", "x"])
def test_absurd_numbers_light_a_map_all_the_same(game, value):
    keys = dict.fromkeys(["light", "scale", "fade", "radius", "spawnflags"], value)
    triple = f"{value} {value} {value}"
    lights = lamp(_color=triple, **keys) + lamp(target="aim", **keys) + AIM
    text = hall(others=lights, _ambient=value, _minlight=value, gridsize=triple)
    assert len(compiled(text, game, bounces=2).bsp.lightmaps)


def test_the_bytes_do_not_depend_on_the_jobs():
    text = (GAME / "maps/arena.map").read_bytes()
    one, three = (compiled(text, jobs=jobs, bounces=2, dirt=True).files for jobs in (1, 3))
    assert one == three


def test_a_stored_file_can_be_lit(game):
    text = hall(slab(), others=lamp())
    bsp = compiled(text, game, light="none").bsp
    names = bsp.shaders["name"][bsp.surfaces["shader"]]
    ones = np.ones(len(names), np.int64)
    zeros = np.zeros((len(names), 3))
    lighting = Lighting(names, 0 * ones, -ones, ones, ones, 16 * ones, zeros, ones, zeros)
    with Game([game]) as files:
        shaders = look_up_shaders(["textures/t/wall"], files, [])
        materials = read_materials(shaders, files, False, [])

    lit = light_map(bsp, lighting, materials, LightOptions(), [], Threads()).bsp
    assert b"".join(write_ibsp(lit)) == compiled(text, game).files[".bsp"]


@pytest.mark.parametrize(
    "options",
    [
        {"light": "some"},
        {"bounces": -1},
        {"bounces": 101},
        {"samples": 0},
        {"samples": 9},
        {"dirt": 1},
        {"light": "none", "dirt": True},
    ],
)
def test_a_wrong_option_is_refused(tmp_path, options):
    with pytest.raises(nodeforge.UsageError, match=list(options)[-1]):
        nodeforge.compile_quake3(GAME / "maps/arena.map", tmp_path / "a.bsp", **options)


@pytest.mark.parametrize("walls", ["t/caulk", "t/plain", "t/sun"])
def test_a_map_with_no_lightmap_still_gets_its_grid(game, walls):
    result = compiled(hall(walls=walls, others=lamp()), game, bounces=2, dirt=True, deluxe=True)
    assert len(result.bsp.lightmaps) == 0
    assert on_grid(result.bsp, 256, 256, 128)["directed"].max() == 255
