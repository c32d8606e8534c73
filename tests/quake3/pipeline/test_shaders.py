"""What each directive of a shader does to a compiled map."""

import pytest

from nodeforge.quake3.model import flags
from tests.support.brush_oracle import contents_at
from tests.support.brushes import box, entity, patch, room
from tests.support.shaders import srf_blocks, surfaces_of, tga, top, vertices_of, with_shaders

SLAB = (0, 0, 16), (256, 256, 32)
FLOOR = room(top(*SLAB, "t/a"))
FLAT = [[(x, y, 64) for y in (64, 96, 128)] for x in (64, 96, 128)]
IMAGES = {
    f"{name}.tga": tga(size, size) for name, size in (("x/16", 16), ("x/32", 32), ("x/128", 128))
}


def vertices(result):
    return vertices_of(result.bsp, surfaces_of(result.bsp, "t/a"))


@pytest.mark.parametrize(
    ("body", "has_own_image", "size"),
    [
        ("{ map x/128.tga }", False, 128),
        ("{ map $lightmap }\n{ clampMap x/128.tga }\n{ map x/16.tga }", False, 128),
        ("{ animMap 10 x/32.tga x/16.tga }", False, 32),
        ("q3map_lightImage x/32.tga\n{ map x/128.tga }", False, 32),
        ("q3map_lightImage x/32.tga\n{ map x/128.tga }", True, 256),
        ("qer_editorImage x/16.jpg\n{ map x/128.tga }", True, 16),
        ("qer_editorImage x/lost.tga\nq3map_lightImage x/32.tga", False, 32),
        ("qer_editorImage x/16.tga\nq3map_textureSize 8 8", True, 8),
    ],
)
def test_a_shader_s_size_is_that_of_its_first_image(tmp_path, body, has_own_image, size):
    files = IMAGES | ({"textures/t/a.tga": tga(256, 256)} if has_own_image else {})
    texture = vertices(with_shaders(tmp_path, FLOOR, files, a=body))["texture"]
    assert (texture.max(axis=0) - texture.min(axis=0)).tolist() == [256 / size] * 2


@pytest.mark.parametrize(
    "shaders",
    [
        {"a": "q3map_baseShader textures/t/b", "b": "surfaceparm water"},
        {
            "a": "q3map_baseShader textures/t/b",
            "b": "q3map_baseShader textures/t/c",
            "c": "q3map_water",
        },
        {"a:q3map": "surfaceparm water"},
        {"a": "q3map_deprecateShader textures/t/b", "b": "surfaceparm water"},
    ],
)
def test_a_shader_may_take_its_contents_from_another(tmp_path, shaders):
    result = with_shaders(tmp_path, room(box(*SLAB, "t/a")), **shaders)
    assert contents_at(result.bsp, [(99, 99, 20)]).tolist() == [flags.WATER]
    assert not result.report.warnings


@pytest.mark.parametrize("directive", ["q3map_baseShader", "q3map_deprecateShader"])
def test_shaders_that_name_each_other_get_a_warning(tmp_path, directive):
    result = with_shaders(
        tmp_path, FLOOR, a=f"{directive} textures/t/b", b=f"{directive} textures/t/a"
    )
    assert result.report.ok and f"{directive} leads in a circle" in result.report.warnings[0]


def test_a_game_may_define_its_own_surfaceparms(tmp_path):
    files = {
        "scripts/custinfoparms.txt": b"// ours\r\n{\r\nNoBuild 0x1000\r\n}\r\n{ soft 0x100000 }"
    }
    result = with_shaders(tmp_path, FLOOR, files, a="surfaceparm nobuild\nsurfaceparm soft")
    shader = result.bsp.shaders[surfaces_of(result.bsp, "t/a")["shader"][0]]
    assert (shader["contents"], shader["surface"]) == (0x1001, 0x100000)
    assert not result.report.warnings


@pytest.mark.parametrize(
    ("body", "ignored"),
    [
        ("q3map_fur 8 1.25 0.1", "q3map_fur"),
        ("q3map_surfaceModel models/a.md3 64 1 1 1 0 360 1", "q3map_surfacemodel"),
        ("q3map_foliage models/a.md3 1 16 0.1 0", "q3map_foliage"),
        ("q3map_indexed", "q3map_indexed"),
        ("q3map_fogDir ( 0 0 1 )", "q3map_fogdir"),
        ("q3map_neverHeardOf", "q3map_neverheardof"),
        ("q3map_tcGen spherical", "q3map_tcgen spherical"),
        ("q3map_alphaMod random", "q3map_alphamod random"),
        ("surfaceparm nobuild", "surfaceparm nobuild"),
    ],
)
def test_a_directive_that_is_not_followed_is_named_once_with_its_shaders(tmp_path, body, ignored):
    text = room(top(*SLAB, "t/a"), patch(FLAT, "t/b"))
    (warning,) = with_shaders(tmp_path, text, a=body, b=body, unused=body).report.warnings
    assert warning.startswith(f'"{ignored}" is ignored in textures/t/a, textures/t/b.')


def test_a_directive_for_the_light_or_the_renderer_gets_no_warning(tmp_path):
    body = "q3map_surfacelight 100\nq3map_lightSubdivide 64\nqer_trans 0.5\ncull none\nsort 6"
    assert not with_shaders(tmp_path, FLOOR, a=body).report.warnings


def test_a_remapped_shader_is_drawn_under_its_new_name_and_lit_under_its_old(tmp_path):
    result = with_shaders(tmp_path, FLOOR, a="q3map_remapShader textures/t/b", b="")
    assert len(surfaces_of(result.bsp, "t/b")) == 1 and not len(surfaces_of(result.bsp, "t/a"))
    assert "textures/t/a" in [block["shader"] for block in srf_blocks(result)]


@pytest.mark.parametrize("shape", [top((64, 64, 16), (192, 192, 32), "t/a"), patch(FLAT, "t/a")])
def test_tcmod_changes_the_texture_of_faces_and_patches(tmp_path, shape):
    plain = "q3map_globalTexture\n"
    mods = "q3map_tcMod scale 2 3\nq3map_tcMod translate 0.25 0.5"
    before = vertices(with_shaders(tmp_path, room(shape), a=plain))["texture"]
    after = vertices(with_shaders(tmp_path, room(shape), a=plain + mods))["texture"]
    assert after == pytest.approx(before * (2, 3) + (0.25, 0.5))


@pytest.mark.parametrize(
    ("body", "colour"),
    [
        ("", [62, 62, 62, 255]),
        ("q3map_alphaMod dotproduct2 ( 0 0 0.7 )", [62, 62, 62, 124]),
        ("q3map_alphaMod dotProduct ( 0 0 0.7 )", [62, 62, 62, 178]),
        ("q3map_alphaMod dotproduct ( 0 0 -1 )", [62, 62, 62, 0]),
        ("q3map_alphaMod dotproductScale ( 0 0 0.7 0.5 1 )", [62, 62, 62, 101]),
        ("q3map_alphaGen const 0.5\nq3map_alphaMod scale 0.5", [62, 62, 62, 63]),
        ("q3map_colorGen const ( 1 0.5 0 )", [255, 127, 0, 255]),
        ("q3map_rgbMod scale ( 2 1 100 )", [124, 62, 255, 255]),
    ],
)
def test_colour_mods_change_a_shader_s_vertices(tmp_path, body, colour):
    assert vertices(with_shaders(tmp_path, FLOOR, a=body))["colour"].tolist() == [colour] * 4


VOLUME = "surfaceparm nodraw\nsurfaceparm nonsolid\nsurfaceparm trans\nq3map_alphaMod volume\n"
CORNER = box((-4, -4, 28), (4, 4, 36), "t/fade")


@pytest.mark.parametrize(
    ("text", "alpha"),
    [
        (room(top(*SLAB, "t/a"), CORNER), 127),
        (room(top(*SLAB, "t/a"), CORNER, CORNER), 63),
        (room(CORNER, others=entity("func_group", top(*SLAB, "t/a"))), 127),
        (room(others=entity("func_group", top(*SLAB, "t/a"), CORNER)), 127),
        (room(top(*SLAB, "t/a"), others=entity("func_group", CORNER)), 255),
        (room(CORNER, others=entity("func_door", top(*SLAB, "t/a"))), 255),
    ],
    ids=["world", "twice", "into a group", "in a group", "out of a group", "into a door"],
)
def test_a_volume_fades_the_vertices_inside_it(tmp_path, text, alpha):
    found = vertices(with_shaders(tmp_path, text, a="", fade=VOLUME + "q3map_alphaMod scale 0.5"))
    at_corner = (found["point"] == (0, 0, 32)).all(axis=1)
    assert found["colour"][at_corner, 3].tolist() == [alpha]
    assert found["colour"][~at_corner, 3].tolist() == [255] * 3


def test_a_lightgrid_brush_bounds_the_world(tmp_path):
    body = "surfaceparm nodraw\nsurfaceparm nonsolid\nsurfaceparm trans\nsurfaceparm lightgrid"
    bsp = with_shaders(tmp_path, room(box(*SLAB, "t/a")), a=body).bsp
    assert bsp.models["box"].tolist() == [list(map(list, SLAB))]
