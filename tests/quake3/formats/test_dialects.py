"""The spellings, and the kinds of game folder, that q3map2 accepts."""

import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodeforge import MapError
from nodeforge.batch.quake3_plan import plan_maps
from nodeforge.quake3.checks.bsp import check_bsp
from nodeforge.quake3.formats.brush_map import read_brush_map
from nodeforge.quake3.formats.game import Game, game_folders
from nodeforge.quake3.formats.ibsp import read_entity_pairs
from nodeforge.quake3.formats.tokens import tokenize, words
from tests.quake3.formats.test_reading import BRUSH, PATCH, look_up, texture_of, write_game
from tests.support.brushes import box, compiled, entity, room

CUBE = (64, 64, 32), (96, 96, 64)
WATER = b"s { surfaceparm water }"
APPLE_DOUBLE = b"\0\5\x16\7"


@settings(max_examples=100)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["{", "-1.5", "a#b", "a//b", "nano/x", '"a;\n# b"', '""']),
            st.sampled_from([" ", "\n", ';x "\n', " # {\r\n", " // ;\n;\n", " /* ;\n */"]),
        )
    )
)
def test_comments_of_every_kind_only_part_the_tokens(parts):
    tokens = tokenize("".join(word + gap for word, gap in parts).encode())
    assert words(tokens, slice(-1)) == [word.strip('"') for word, _ in parts]


def test_a_comment_hides_a_directive(tmp_path):
    script = b"s {\n; surfaceparm nonsolid\n# surfaceparm water\nsurfaceparm slick;x\n}"
    shaders, _ = look_up([write_game(tmp_path, {"scripts/a.shader": script})], "s")
    assert (shaders.contents[0], shaders.surface[0]) == (1, 2)


@pytest.mark.parametrize(
    ("odd", "worth"),
    [("nan", "0"), ("-NaN(ind)", "0"), ("inf", "0"), ("1e999", "0"), ("-1.#IND00", "-1")],
)
@pytest.mark.parametrize(
    ("form", "wrap"),
    [
        ("{points} a N N N N N", "{}"),
        ("{points} a [ 1 N 0 N ] [ N 1 N 3 ] N N N", "{}"),
        ("{points} ( ( 1 N N ) ( N 1 N ) ) a", "brushDef\n{{\n{}}}\n"),
    ],
)
def test_an_odd_number_may_place_a_texture(odd, worth, form, wrap):
    found, expected = (texture_of((0, 0, 1), form.replace("N", n), wrap) for n in (odd, worth))
    assert np.isfinite(found).all() and np.array_equal(found, expected)


def test_a_patch_may_have_odd_texture_numbers_and_keys():
    text = PATCH.replace("( 2 2 0 2 2 ) )\n)", '( 2 2 0 nan 1.#QNAN ) )\n)\n"group" "a"')
    assert read_brush_map(text.encode()).patches.texture[-1].tolist() == [0, 1]


def test_keys_are_tidied_and_the_first_of_a_name_counts():
    keys = '"a " "two\nlines "\n"A" "2"\n"b" ""\nB 3\n"_keeplights" "0"\n'
    bsp = compiled(room().replace('"worldspawn"\n', '"worldspawn"\n' + keys)).bsp
    assert read_entity_pairs(bsp)[0][1:] == [("a", "two\nlines"), ("B", "3"), ("_keepLights", "1")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Version 2\n" + BRUSH, "Doom 3"),
        (BRUSH.replace("{\n(", "{ brushDef3\n("), "Doom 3"),
        (PATCH.replace("patchDef2", "patchDef3"), "Doom 3"),
        (entity("worldspawn", a="1", b="2").replace('"1"', '"1'), "line 3, .* quote is missing"),
    ],
    ids=range(4),
)
def test_a_map_that_cannot_be_read_says_why(text, expected):
    with pytest.raises(MapError, match=expected):
        read_brush_map(text.encode())


def test_a_map_and_a_script_may_include_files(tmp_path):
    files = {
        "scripts/a.shader": b'textures/sample/wall { $include "Parts/a" } // $include b',
        "parts/a": b"surfaceparm slick $include absent",
        "parts/item": entity("item_quad", origin="64 64 64").encode(),
        "parts/circle": b"$include parts/circle",
    }
    game = write_game(tmp_path, files)
    result = compiled(room(others="$include parts/item"), game=game)

    assert result.bsp.shaders["surface"].tolist() == [2]
    assert read_entity_pairs(result.bsp)[-1][0] == ("classname", "item_quad")
    assert result.report.warnings == ["the game has no absent, which $include names. Check --game."]
    assert "in a circle" in compiled("$include parts/circle", game=game).report.cause


@pytest.mark.parametrize("pack", ["pk3", "dpk"])
def test_an_unpacked_pk3_comes_between_loose_files_and_pk3s(tmp_path, pack):
    files = {"a": b"0", f"y.{pack}dir/a": b"1", f"y.{pack}dir/b": b"1"}
    write_game(tmp_path, files | {f"x.{pack}dir/b": b"2", f"x.{pack}dir/c": b"2"})
    with zipfile.ZipFile(tmp_path / f"z.{pack}", "w") as archive:
        for name in "abcd":
            archive.writestr(name, "3")

    with Game([tmp_path]) as game:
        assert [game.read(name) for name in "abcd"] == [b"0", b"1", b"2", b"3"]

    (tmp_path / f"x.{pack}dir/c").write_bytes(b"longer")
    with Game([tmp_path]) as later:
        assert later.stamp_of("c") != game.stamps["c"]


def test_a_map_in_an_unpacked_pk3_has_the_whole_game(tmp_path):
    write_game(tmp_path, {}, pak0={"scripts/a.shader": WATER})
    folders = game_folders(tmp_path / "mine.pk3dir/maps/a.map", None)
    assert look_up(folders, "s")[0].contents.tolist() == [0x20]


def test_the_files_of_a_mac_are_passed_over(tmp_path):
    junk = APPLE_DOUBLE + b" s { } "
    files = {"scripts/a.shader": WATER, "scripts/._a.shader": junk, "._b.pk3": junk}
    files |= {"maps/a.map": b"", "maps/._a.map": junk}
    write_game(tmp_path, files, b={"scripts/._b.shader": junk})

    shaders, warnings = look_up([tmp_path], "s")
    assert shaders.contents.tolist() == [0x20] and not warnings
    plan = plan_maps([tmp_path / "maps"], tmp_path / "out", None, None, [])
    assert [task.source for task in plan.tasks] == [str(tmp_path / "maps/a.map")]


@pytest.mark.parametrize(
    ("others", "warning"),
    [
        (entity("func_door", box(*CUBE)) * 253, None),
        (entity("func_door", box(*CUBE)) * 254, "254 entities have brushes"),
        (entity("func_door", box(*CUBE)) * 300, "300 entities have brushes"),
        (entity("func_door"), "a func_door has no brushes"),
        (entity("trigger_hurt", model="a.md3"), "a trigger_hurt has no brushes"),
        (entity("trigger_always") + entity("func_timer"), None),
    ],
    ids=range(6),
)
def test_brush_entities_that_stop_the_game_get_a_warning_and_a_fault(others, warning):
    result = compiled(room(others=others))
    findings = check_bsp("a", result.files[".bsp"], 0).findings

    assert len(result.report.warnings) == len(findings) == bool(warning)
    assert not warning or result.report.warnings[0].startswith(warning)
