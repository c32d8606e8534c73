import io
import struct
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from nodeforge import MapError
from nodeforge.quake3.formats.brush_map import read_brush_map
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.formats.images import image_pixels, image_size
from nodeforge.quake3.formats.scripts import Script
from nodeforge.quake3.formats.shaders import make_shader
from nodeforge.quake3.pipeline.materials import look_up_shaders
from tests.support.brushes import GAME, box, compiled, entity, patch, room, side

ARENA = (GAME / "maps/arena.map").read_text()


def texture_of(normal, form, wrap="{}"):
    text = entity("worldspawn", "{\n" + wrap.format(side(normal, (0, 0, 0), form=form)) + "}\n")
    return read_brush_map(text.encode()).sides.texture[0]


@pytest.mark.parametrize(
    ("normal", "numbers", "expected"),
    [
        ((0, 0, 1), "3 5 0 2 0", [[0.5, 0, 0, 3], [0, -1, 0, 5]]),
        ((0, 0, -1), "0 0 90 1 1", [[0, 1, 0, 0], [1, 0, 0, 0]]),
        ((-1, 0, 0), "0 0 -330 1 1", [[0, 0.75**0.5, 0.5, 0], [0, 0.5, -(0.75**0.5), 0]]),
        ((0, 1, 0), "0 0 180 1 -1", [[-1, 0, 0, 0], [0, 0, -1, 0]]),
        ((1, 1, 0), "0 0 0 1 1", [[0, 1, 0, 0], [0, 0, -1, 0]]),
        ((1, 0, 1), "0 0 0 1 1", [[1, 0, 0, 0], [0, -1, 0, 0]]),
    ],
)
def test_an_old_side_takes_its_axes_from_its_normal(normal, numbers, expected):
    assert np.allclose(texture_of(normal, "{points} a " + numbers), expected, atol=1e-11)


def test_a_valve_side_has_axes_of_its_own():
    form = "{points} a [ 0 0.6 0.8 7 ] [ 1 0 0 -9 ] 45 2 0.5"
    assert np.allclose(texture_of((0, 0, 1), form), [[0, 0.3, 0.4, 7], [2, 0, 0, -9]])


@pytest.mark.parametrize(
    ("normal", "expected"),
    [
        ((0, 0, 1), [[2, 1, 0, 3], [5, 4, 0, 6]]),
        ((0, 0, -1), [[-2, 1, 0, 3], [-5, 4, 0, 6]]),
        ((1, 0, 0), [[0, 1, -2, 3], [0, 4, -5, 6]]),
    ],
)
def test_a_brush_primitive_has_a_matrix_over_axes_in_its_side(normal, expected):
    form = "{points} ( ( 1 2 3 ) ( 4 5 6 ) ) a 0 0 0"
    assert np.allclose(texture_of(normal, form, "brushDef\n{{\n{}}}\n"), expected)


def test_a_patch_is_stored_row_by_row():
    columns = [[(x, y, 0) for y in range(3)] for x in range(5)]
    patches = read_brush_map(entity("worldspawn", patch(columns)).encode()).patches
    assert (patches.width[0], patches.height[0]) == (5, 3)
    assert (
        patches.points[:, :2].tolist()
        == patches.texture.tolist()
        == [[x, y] for y in range(3) for x in range(5)]
    )


@pytest.mark.parametrize(
    "saved",
    [
        ARENA.replace("\n", "\r\n").encode(),
        ARENA.replace("\n", "\r").encode(),
        ARENA.encode("utf-8-sig"),
        ARENA.encode("utf-16"),
        ARENA.replace(" 0 0 0\n", "\n").replace("\n{", "\n/* { */\t{").strip().encode(),
        ARENA.replace("( 0 ", "( +0.0e3 ").encode(),
    ],
    ids=range(6),
)
def test_a_map_is_the_same_however_it_is_saved(saved):
    assert compiled(saved).files[".bsp"] == compiled(ARENA).files[".bsp"]


def test_entities_keep_their_bytes_but_for_a_nul_which_would_end_them_all():
    text = room(message="caf\xe9\0 // {x} \\").encode("latin-1")
    assert b'"message" "caf\xe9 // {x} \\"' in compiled(text).bsp.entities.tobytes()


BRUSH = entity("worldspawn", box((0, 0, 0), (8, 8, 8)))
PATCH = entity("worldspawn", patch([[(x, y, 0) for y in range(3)] for x in range(3)]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (BRUSH.replace("( 8 8 8 )", "( 8 nan 8 )", 1), "line 5, column 5: a number .* 'nan'"),
        (BRUSH.replace("( 8 8 8 )", "( 8 1e999 8 )", 1), "line 5, column 5: a number"),
        (BRUSH.replace("( 8 8 8 )", "( 8 8 8 8 )", 1), r"line 5, column 9: \) should"),
        (BRUSH[:-2], "line 11, column 1: } should come here, but the file ends"),
        (BRUSH.replace('"worldspawn"', '"worldspawn'), "line 2, .* never closed"),
        (BRUSH.replace(' "worldspawn"', ""), "line 3, column 1: a value in quotes"),
        (BRUSH + "/* ", "line 12, .* never closed"),
        (BRUSH + "}", "line 12, column 1: { should"),
        (BRUSH.replace("{\n(", "{ terrainDef\n("), "line 3, column 3: a brush side, brushDef or"),
        (BRUSH.replace("sample/wall", "x" * 55), "line 4, .* 64 characters"),
        (PATCH.replace("( 3 3 0", "( 3 4 0"), "line 7, column 5: a patch size that is odd"),
        (PATCH.replace("( 3 3 0", "( 5 3 0"), r"line 12, column 1: \( should"),
        (PATCH.replace("( 1 1 0", "( 1 1 1e6"), "line 10, .* beyond 131,072"),
        ("", "not a worldspawn"),
        (entity("light"), "not a worldspawn"),
    ],
    ids=range(15),
)
def test_a_syntax_fault_names_its_line(text, expected):
    with pytest.raises(MapError, match=expected):
        read_brush_map(text.encode())


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(ARENA.split()) - 1),
            st.sampled_from(
                [
                    "",
                    "{",
                    "}",
                    "(",
                    '"',
                    "0",
                    "-1",
                    "0.001",
                    "1e14",
                    "-131000",
                    "37.3",
                    "patchDef2",
                    "common/hint",
                    "common/origin",
                ]
            ),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_a_damaged_map_compiles_or_fails_with_a_reason(changes):
    said = "".join(line for line in ARENA.splitlines(True) if not line.startswith("//")).split()
    for index, word in changes:
        said[index % len(said)] = word
    result = compiled(" ".join(said))
    assert (".bsp" in result.files) == result.report.ok


SCRIPT = b"""}
// a comment {
Textures/A { { map x surfaceparm nodraw } SurfaceParm Water q3map_nolightmap /* surfaceparm sky */ }
textures/b { skyParms - 512 - qer_editorImage textures/Other.TGA q3map_textureSize 32 8 }
textures/c { q3map_tcGen ivector ( 256 0 0 ) ( 0 0 -4 ) fogparms ( 1 1 1 ) 9 surfaceparm
"""


def test_a_shader_is_read_from_its_top_level_in_any_case():
    a, b, c = (make_shader(Script(SCRIPT).directives(f"textures/{name}")) for name in "abc")
    assert (a.contents, a.surface) == (0x20, 0xC00)
    assert (b.contents, b.surface, b.editor_image, b.size) == (1, 4, "textures/other.tga", (32, 8))
    assert c.projection.tolist() == [[1 / 256, 0, 0, 0], [0, 0, -0.25, 0]]


def image(kind, size, **options):
    out = io.BytesIO()
    Image.new("RGB", size).save(out, kind, **options)
    return out.getvalue()


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("TGA", {}),
        ("TGA", {"rle": True}),
        ("PNG", {}),
        ("JPEG", {}),
        ("JPEG", {"progressive": True}),
        ("WEBP", {"lossless": True}),
        ("DDS", {}),
    ],
)
def test_an_image_gives_its_size_and_its_pixels(tmp_path, kind, options):
    drawn = Image.new("RGB", (304, 32), "blue")
    drawn.paste("red", (0, 0, 304, 16))
    drawn.save(tmp_path / f"a.{kind.lower()}", kind, **options)
    data = image(kind, (300, 16), **options)
    write_game(tmp_path, {"cut.tga": data[:12], "zeros.tga": struct.pack("40x")})

    warnings = []
    with Game([tmp_path]) as game:
        assert image_size(game, "a.tga", warnings) == (304, 32)
        corners = image_pixels(game, "a", warnings)[[0, -1], 0]
        assert corners.ravel().tolist() == pytest.approx([255, 0, 0, 255, 0, 0, 255, 255], abs=3)
        assert image_size(game, "absent", warnings) is None
        assert not warnings

        assert image_size(game, "cut", warnings) is image_size(game, "zeros", warnings) is None
        assert image_pixels(game, "cut", warnings) is None
    assert [warning.code for warning in warnings] == ["image-damaged"] * 2


@pytest.mark.parametrize(
    ("side", "code"),
    [(64, "image-damaged"), *[(side, "image-too-large") for side in (8193, 10000, 65535)]],
)
def test_an_image_without_its_pixels_or_with_too_many_gets_a_warning(tmp_path, side, code):
    header = struct.pack("<2xB9xHHBx", 2, side, side, 24)
    with Game([write_game(tmp_path, {"a.tga": header + bytes(100)})]) as game:
        assert image_pixels(game, "a", game.warnings) is None
    assert [warning.code for warning in game.warnings] == [code]


def write_game(folder, loose, **packs):
    for name, data in loose.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    folder.mkdir(exist_ok=True)
    for name, members in packs.items():
        with zipfile.ZipFile(folder / f"{name}.pk3", "w", zipfile.ZIP_DEFLATED) as archive:
            for member, data in members.items():
                archive.writestr(member, data)
    return folder


def look_up(folders, *names):
    with Game(folders) as game:
        shaders = look_up_shaders(names, game, game.warnings)
    return shaders, [warning.text for warning in game.warnings]


def test_a_mod_beats_its_base_and_a_loose_file_beats_a_later_pk3_which_beats_an_earlier(tmp_path):
    def images(width, names):
        return {f"Textures/{name}.png": image("PNG", (width, 1)) for name in names}

    base = write_game(
        tmp_path / "base", images(3, "ab"), pak0=images(1, "abcd"), pak1=images(2, "abc")
    )
    mod = write_game(tmp_path / "mod", {"broken.pk3": b"PK"}, z=images(4, "a"))
    shaders, warnings = look_up([mod, base], *(f"textures/{name}" for name in "ABcde"))
    assert shaders.size[:, 0].tolist() == [4, 3, 2, 1, 64]
    assert "broken.pk3 is not a sound zip" in warnings[0] and ": textures/e. " in warnings[1]


@pytest.mark.parametrize(
    ("listed", "surface"), [({}, 1), ({"scripts/shaderlist.txt": b"// x\nB\na"}, 2)]
)
def test_the_first_listed_script_defines_a_shader(tmp_path, listed, surface):
    pack = {
        "scripts/a.shader": b"s { surfaceparm nodamage }",
        "scripts/b.shader": b"s { surfaceparm slick }",
    }
    assert look_up([write_game(tmp_path, listed, pak0=pack)], "s")[0].surface.tolist() == [surface]


def test_a_name_cannot_lead_out_of_the_game(tmp_path):
    write_game(tmp_path, {"x.png": image("PNG", (8, 8)), "game/textures/y": b""})
    assert look_up([tmp_path / "game"], "textures/../../x")[0].size.tolist() == [[64, 64]]


def test_texture_coordinates_are_in_units_of_the_editors_image(tmp_path):
    files = {
        "scripts/a.shader": b"textures/sample/wall { qer_editorimage textures/b.tga }",
        "textures/b.jpg": image("JPEG", (128, 32)),
    }
    vertices = compiled(room(_blocksize=0), game=write_game(tmp_path, files)).bsp.vertices
    floor = vertices[vertices["normal"][:, 2] == 1]
    assert np.array_equal(floor["texture"], floor["point"][:, :2] / (128, -32) + (0, 8))


def test_shader_names_with_one_hash_stay_apart():
    # In each pair, both names have the same 64-bit hash.
    names = ["wall", "gominsjkilleqoojkj", "lssmopjqlmpkhpjlhi", "x"] * 2
    sides = [side((0, 0, 1), (0, 0, 0), form=f"{{points}} {name} 0 0 0 1 1") for name in names]
    source = read_brush_map(entity("worldspawn", "{\n" + "".join(sides) + "}\n").encode())

    found = [source.shaders[shader] for shader in source.sides.shader]
    assert found == ["textures/" + name for name in names]
    assert len(source.shaders) == 4
