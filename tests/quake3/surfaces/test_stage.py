"""The surface stage, a step at a time. Each test draws a room and reads the triangles back."""

import itertools
import shutil

import numpy as np
import pytest

from nodeforge.quake3.formats import ibsp
from tests.support.brush_oracle import leaves_at, rows_of
from tests.support.brushes import DETAIL, GAME, WALL, box, compiled, entity, patch, room, side
from tests.support.shaders import CAULK, surfaces_of, top, vertices_of

FOG = "sample/mist"
SHADERS = {
    "plain": "",
    "other": "",
    "glass": "surfaceparm trans",
    "unlit": "surfaceparm nolightmap",
    "poster": "polygonOffset",
    "waves": "surfaceparm water\ntessSize 64",
    "ripples": "surfaceparm water\ntessSize 1",
    "sky": "surfaceparm sky\ntessSize 64",
    "sprite": "surfaceparm trans\ntessSize 8\ndeformVertexes autosprite",
    "flame": "surfaceparm trans\ndeformVertexes autosprite2",
    "backed": "surfaceparm trans\nq3map_backShader textures/t/other",
    "cloned": "q3map_cloneShader textures/t/backed",
    "ping": "q3map_cloneShader textures/t/pong",
    "pong": "q3map_cloneShader textures/t/ping",
    "inverted": "q3map_invert",
    "raised": "q3map_offset 2",
    "unclipped": "q3map_noClip",
    "unmended": "q3map_noTJunc",
    "clear": "q3map_noFog",
    "terrain": "q3map_nonplanar\nq3map_shadeAngle 60",
    "meta": "q3map_forceMeta",
}
SLAB = (64, 64, 32), (192, 192, 48)
ARCH = [[(64 * x, 64 + 64 * y, 32 + 64 * (x == 1)) for y in range(3)] for x in range(3)]


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    folder = tmp_path_factory.mktemp("game")
    shutil.copytree(GAME / "scripts", folder / "scripts")
    (folder / "scripts/shaderlist.txt").unlink(missing_ok=True)
    script = "".join(f"textures/t/{name}\n{{\n{body}\n}}\n" for name, body in SHADERS.items())
    (folder / "scripts/t.shader").write_text(script)
    return folder


@pytest.fixture
def build(game):
    return lambda *inside, **keys: compiled(room(*inside, **keys), game, vis="none").bsp


def corners_of(bsp, surfaces):
    rows = [rows_of(bsp.indices, each["indices"]) + each["vertices"][0] for each in surfaces]
    return bsp.vertices["point"][np.concatenate([bsp.indices[:0], *rows])].reshape(-1, 3, 3)


def facings(corners):
    """Return each triangle's normal, as long as its area."""
    corners = corners.astype(float)
    return np.cross(corners[:, 2] - corners[:, 0], corners[:, 1] - corners[:, 0]) / 2


def area(bsp, shader):
    return np.linalg.norm(facings(corners_of(bsp, surfaces_of(bsp, shader))), axis=1).sum()


def counts(surfaces):
    """Return how many surfaces, vertices and triangles there are."""
    return len(surfaces), surfaces["vertices"][:, 1].sum(), surfaces["indices"][:, 1].sum() // 3


def tiles(count, size, shader="t/plain"):
    corners = [(size * x, size * y) for x in range(count) for y in range(count)]
    return [top((x, y, 0), (x + size, y + size, 8), shader) for x, y in corners]


@pytest.mark.parametrize(
    "outer, inner, faces",
    [
        ("t/other", "t/plain", 0),
        ("t/glass", "t/plain", 6),
        (FOG, "t/plain", 6),
        ([CAULK] + ["t/other"] * 5, "t/plain", 6),
        ("t/other", "t/poster", 6),
    ],
)
def test_a_face_inside_a_detail_brush_is_dropped_unless_it_could_be_seen(
    build, outer, inner, faces
):
    bsp = build(
        box((96, 96, 48), (112, 112, 64), inner, DETAIL),
        box((64, 64, 32), (192, 192, 96), outer, DETAIL),
    )
    assert area(bsp, inner) == faces * 16 * 16


@pytest.mark.parametrize("shape", [top, lambda *given: box(*given, DETAIL)])
def test_of_two_brushes_in_one_place_the_later_is_drawn(build, shape):
    bsp = build(shape(*SLAB, "t/plain"), shape(*SLAB, "t/other"))
    assert area(bsp, "t/plain") == 0
    assert area(bsp, "t/other") == area(build(shape(*SLAB, "t/other")), "t/other") > 0


def test_a_face_that_stands_against_a_larger_one_is_dropped(build):
    bsp = build(box(*SLAB, "t/other", DETAIL), box((96, 96, 48), (112, 112, 64), "t/plain", DETAIL))
    assert area(bsp, "t/plain") == 5 * 16 * 16


def test_a_door_and_the_world_hide_nothing_of_each_other(build):
    door = entity("func_door", box(*SLAB, "t/plain"))
    bsp = build(box(*SLAB, "t/other", DETAIL), others=door)
    assert area(bsp, "t/plain") == area(bsp, "t/other") == 2 * 128 * 128 + 4 * 128 * 16


def test_a_tiled_floor_shares_its_vertices_in_surfaces_that_can_be_lit(build):
    bsp = build(*tiles(8, 32))
    floor = surfaces_of(bsp, "t/plain")
    surfaces, vertices, triangles = counts(floor)
    assert (surfaces, triangles) == (2, 128) and vertices <= 96
    assert floor["vertices"][:, 1].max() <= 64 and (floor["type"] == ibsp.PLANAR).all()
    assert area(bsp, "t/plain") == 256 * 256


def test_a_floor_with_no_lightmap_is_one_soup(build):
    floor = surfaces_of(build(*tiles(8, 32, "t/unlit")), "t/unlit")
    assert counts(floor) == (1, 81, 128) and floor["type"] == ibsp.SOUP


def test_a_merged_surface_is_no_wider_than_a_lightmap(build):
    bsp = build(*tiles(4, 1000), size=(4000, 4000, 128))
    floor = surfaces_of(bsp, "t/plain")
    widths = [np.ptp(vertices_of(bsp, [each])["point"], axis=0).max() for each in floor]
    assert max(widths) == 2000 and len(floor) < 8


def test_faces_that_do_not_touch_or_are_lit_apart_are_not_merged(build):
    strips = [top((x, 64, 0), (x + 32, 96, 8), "t/plain") for x in (64, 96, 128, 200)]
    group = entity("func_group", strips.pop(0), _receiveshadows=0)
    assert counts(surfaces_of(build(*strips, others=group), "t/plain")) == (3, 4 + 6 + 4, 8)


def test_neighbours_whose_textures_do_not_line_up_keep_their_own_coordinates(build):
    shifted = top((96, 64, 0), (128, 96, 8), "t/plain").replace("plain 0 0", "plain 8 0")
    bsp = build(top((64, 64, 0), (96, 96, 8), "t/plain"), shifted)
    vertices = vertices_of(bsp, surfaces_of(bsp, "t/plain"))
    assert sorted(vertices["texture"][:, 0]) == sorted([0, 0.5, 0.625, 1.125] * 2)


@pytest.mark.parametrize("shader, drawn", [("t/plain", (1, 6, 4)), ("t/unmended", (1, 4, 2))])
def test_an_edge_takes_in_its_neighbours_corners_and_no_centre(build, shader, drawn):
    bsp = build(top(*SLAB, shader), top((192, 96, 32), (208, 128, 48), "t/other"))
    assert counts(surfaces_of(bsp, shader)) == drawn
    assert (facings(corners_of(bsp, surfaces_of(bsp, shader)))[:, 2] > 0).all()


def test_an_edge_takes_in_the_corners_of_a_patch_that_stands_on_it(build):
    bsp = build(top((128, 32, 16), (192, 224, 32), "t/plain"), patch(ARCH))
    points = vertices_of(bsp, surfaces_of(bsp, "t/plain"))["point"]
    assert sorted(points[points[:, 0] == 128, 1]) == [32, 64, 192, 224]


def test_walls_are_cut_at_a_fogs_top_and_the_fog_has_a_back(build):
    bsp = build(box((0, 0, 0), (256, 256, 40), FOG))
    walls = surfaces_of(bsp, WALL)
    assert vertices_of(bsp, walls[walls["fog"] == 0])["point"][:, 2].max() == 40
    assert vertices_of(bsp, walls[walls["fog"] == -1])["point"][:, 2].min() == 40
    assert area(bsp, WALL) == 2 * 256 * 256 + 4 * 256 * 128

    lid = surfaces_of(bsp, FOG)
    assert sorted(zip(lid["fog"], lid["normal"][:, 2], strict=True)) == [(-1, 1), (0, -1)]


def test_a_floor_is_cut_round_each_of_two_fogs(build):
    bsp = build(box((64, 64, 0), (96, 96, 40), FOG), box((128, 64, 0), (192, 96, 40), FOG))
    walls = surfaces_of(bsp, WALL)
    areas = [facings(corners_of(bsp, walls[walls["fog"] == fog]))[:, 2].sum() for fog in (0, 1)]
    assert areas == [32 * 32, 64 * 32]


@pytest.mark.parametrize("lift, fog", [(0, 0), (70, -1)])
def test_a_door_is_fogged_if_it_starts_in_the_fog(build, lift, fog):
    door = entity("func_door", box((64, 64, 8), (96, 96, 32), "t/plain"), origin=f"0 0 {lift}")
    bsp = build(box((0, 0, 0), (256, 256, 40), FOG), others=door)
    assert surfaces_of(bsp, "t/plain")["fog"].tolist() == [fog] * 6


def test_a_shader_that_takes_no_fog_is_neither_cut_nor_fogged(build):
    door = entity("func_door", box((8, 200, 8), (16, 208, 32), "t/clear"))
    inside = box(*SLAB, "t/clear", DETAIL), patch(ARCH, "t/clear"), patch(ARCH, "t/plain")
    bsp = build(box((0, 0, 0), (256, 256, 40), FOG), *inside, others=door)
    assert surfaces_of(bsp, "t/clear")["fog"].tolist() == [-1] * 13
    assert surfaces_of(bsp, "t/plain")["fog"].tolist() == [0]


def test_water_is_cut_along_the_grid_of_its_tess_size_and_sky_is_not(build):
    bsp = build(box((0, 0, 0), (256, 256, 16), "t/waves"), top(*SLAB, "t/sky"))
    assert counts(surfaces_of(bsp, "t/waves")) == (1, 25, 32)
    assert counts(surfaces_of(bsp, "t/sky")) == (1, 4, 2)

    bsp = build(top((40, 40, 0), (150, 100, 16), "t/waves"))
    points = vertices_of(bsp, surfaces_of(bsp, "t/waves"))["point"]
    assert (set(points[:, 0]), set(points[:, 1])) == ({40, 64, 128, 150}, {40, 64, 100})


def test_a_tess_size_that_would_make_millions_of_pieces_is_refused(game):
    text = room(box((0, 0, 0), (2000, 2000, 16), "t/ripples"), size=(2000, 2000, 128))
    assert "Raise that of textures/t/ripples" in compiled(text, game).report.cause


def test_a_sprite_is_never_clipped_cut_mended_or_merged(build):
    sprites = [top((x, 64, 32), (x + 64, 128, 48), "t/sprite") for x in (-8, 56)]
    neighbour = top((120, 80, 32), (140, 96, 48), "t/plain")
    bsp = build(*sprites, neighbour, box((0, 0, 0), (100, 100, 64), FOG))
    drawn = surfaces_of(bsp, "t/sprite")
    assert counts(drawn) == (2, 8, 4) and area(bsp, "t/sprite") == 2 * 64 * 64
    assert drawn["fog"].tolist() == [0, 0]


@pytest.mark.parametrize("high", [(80, 192, 48), (192, 80, 48)])
def test_the_engine_can_tell_a_long_sprites_two_ends_apart(build, high):
    bsp = build(top((64, 64, 32), high, "t/flame"))
    (sprite,) = surfaces_of(bsp, "t/flame")
    points = vertices_of(bsp, [sprite])["point"]
    assert np.linalg.norm(points[[0, 2]] - points[[1, 3]], axis=1).tolist() == [16, 16]

    indices = rows_of(bsp.indices, sprite["indices"]).tolist()
    steps = set(itertools.pairwise(indices))
    assert (0, 1) in steps and (2, 3) not in steps


@pytest.mark.parametrize(
    "shader, drawn",
    [
        ("backed", {"backed": 1, "other": -1}),
        ("cloned", {"cloned": 1, "backed": 1, "other": -1}),
        ("ping", {"ping": 1, "pong": 1}),
        ("inverted", {"inverted": -1}),
    ],
)
def test_faces_and_patches_are_copied_and_turned_as_their_shader_asks(build, shader, drawn):
    bsp = build(top(*SLAB, f"t/{shader}"), patch(ARCH, f"t/{shader}"))
    assert len(bsp.surfaces) == 6 + 2 * len(drawn)

    for name, way in drawn.items():
        face, curve = surfaces_of(bsp, f"t/{name}")
        assert facings(corners_of(bsp, [face])).sum(axis=0).tolist() == [0, 0, way * 128 * 128]
        assert face["normal"][2] == way and (vertices_of(bsp, [face])["normal"][:, 2] == way).all()

        grid = vertices_of(bsp, [curve])
        assert grid["normal"][4, 2] == way
        assert grid["point"][:3, 0].tolist() == [0, 64, 128][::way]


def test_an_offset_moves_faces_and_patches_along_their_normals(build):
    bsp = build(top(*SLAB, "t/raised"), patch(ARCH, "t/raised"))
    face, curve = surfaces_of(bsp, "t/raised")
    assert vertices_of(bsp, [face])["point"][:, 2].tolist() == [50] * 4
    assert vertices_of(bsp, [curve])["point"][4].tolist() == [64, 128, 98]


@pytest.mark.parametrize("shader, width", [("t/plain", 64), ("t/unclipped", 72)])
def test_a_face_that_enters_a_wall_is_clipped_unless_its_shader_forbids(build, shader, width):
    assert area(build(top((-8, 64, 32), (64, 128, 48), shader)), shader) == width * 64


def ridge(shader):
    """Two slopes that meet along x = 128, each at 1 in 4."""
    return [
        box((x, 64, 0), (x + 64, 192, 99), CAULK, DETAIL, side((way, 0, 4), (128, 0, 48), shader))
        for x, way in ((64, -1), (128, 1))
    ]


def test_nonplanar_faces_share_a_surface_and_smooth_normals(game):
    result = compiled(room(*ridge("t/terrain")), game, vis="none")
    terrain = surfaces_of(result.bsp, "t/terrain")
    assert counts(terrain) == (1, 6, 4) and not terrain["normal"].any()

    vertices = vertices_of(result.bsp, terrain)
    assert vertices["normal"][vertices["point"][:, 0] == 128].tolist() == [[0, 0, 1]] * 2
    block = result.files[".srf"].decode().split("textures/t/terrain")[1].split("}")[0]
    assert "lightmapAxis ( 0 0 1 )" in block


@pytest.mark.parametrize("angle, upright", [(20, 0), (40, 4)])
def test_an_entity_smooths_only_creases_below_its_angle(build, angle, upright):
    bsp = build(others=entity("func_group", *ridge("t/plain"), _shadeangle=angle))
    slopes = surfaces_of(bsp, "t/plain")
    assert len(slopes) == 2 and (vertices_of(bsp, slopes)["normal"][:, 2] == 1).sum() == upright


def hill(game, shader, origin="8 8 16", **keys):
    """Place a model of 40 x 40 squares, each 6 units wide, that rises along x."""
    points = [f"v {6 * x} {x * x / 40} {-6 * y}\n" for y in range(41) for x in range(41)]
    firsts = [41 * y + x + 1 for y in range(40) for x in range(40)]
    faces = [f"f {n}//1 {n + 1}//1 {n + 42}//1 {n + 41}//1\n" for n in firsts]
    (game / "hill.obj").write_text("".join([*points, "vn 0 1 0\n", *faces]))
    remap = f"*;textures/{shader}"
    return entity("misc_model", model="hill.obj", origin=origin, _remap=remap, **keys)


@pytest.mark.parametrize(
    "shader, flags, kind, most",
    [
        ("t/plain", 0, ibsp.SOUP, 999),
        ("t/plain", 4, ibsp.PLANAR, 64),
        ("t/meta", 0, ibsp.PLANAR, 64),
    ],
)
def test_a_large_mesh_is_split_fogged_and_listed_where_it_is(
    game, build, shader, flags, kind, most
):
    model = hill(game, shader, spawnflags=flags)
    bsp = build(box((0, 0, 0), (256, 256, 100), FOG), others=model, _blocksize=64)
    mesh = surfaces_of(bsp, shader)
    _, vertices, triangles = counts(mesh)
    assert triangles == 3200 and vertices < 1.5 * 41 * 41
    assert (mesh["type"] == kind).all() and (mesh["fog"] == 0).all()
    assert mesh["vertices"][:, 1].max() <= most and mesh["indices"][:, 1].max() < 6000
    assert vertices_of(bsp, mesh)["colour"][:, :3].max() < 64

    for surface in mesh:
        for leaf in leaves_at(bsp, corners_of(bsp, [surface]).mean(axis=1)[::16]):
            assert surface in bsp.surfaces[rows_of(bsp.leaf_surfaces, leaf["surfaces"])]


def test_a_mesh_outside_the_map_is_dropped(game, build):
    (game / "far.obj").write_text("v 900 0 0\nv 900 9 0\nv 900 0 9\nf 1 2 3\n")
    bsp = build(others=entity("misc_model", model="far.obj", origin="8 8 8"))
    assert counts(bsp.surfaces) == (6, 24, 12) and len(bsp.vertices) == 24
