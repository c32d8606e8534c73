"""Each game's version, flags and limits."""

import struct

import numpy as np
import pytest

import nodeforge
from nodeforge.cli.main import main
from nodeforge.options import QUAKE3_FORMATS
from nodeforge.quake3.checks.bsp import check_bsp
from nodeforge.quake3.formats.ibsp import read_advertisements, read_ibsp, write_ibsp
from nodeforge.quake3.model.games import GAMES
from tests.support.brushes import box, compiled, entity, room


def test_every_format_has_a_row():
    assert tuple(GAMES) == QUAKE3_FORMATS


# What q3map2 2.5.17n writes: the version, and a shader's surface flags and contents.
@pytest.mark.parametrize(
    ("format", "parm", "version", "surface", "contents"),
    [
        ("quake3", "noob", 46, 0x80000, 1),
        ("openarena", "dust", 46, 0x40000, 1),
        ("quakelive", "woodsteps", 47, 0x100000, 1),
        ("wolf", "woodsteps", 47, 0x40000, 1),
        ("wolf", "clipmissile", 47, 0, 0x80),
        ("wolf", "landmine", 47, 0, 1),
        ("et", "landmine", 47, 0x80000000, 1),
        ("nexuiz", "noob", 46, 0, 1),
        ("xonotic", "slick", 46, 2, 1),
        ("tremulous", "nobuild", 46, 0, 0x4001),
        ("unvanquished", "nobuildsurface", 46, 0x200000, 1),
    ],
)
def test_a_game_has_its_version_and_flags(tmp_path, format, parm, version, surface, contents):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "scripts/a.shader").write_text(f"textures/a\n{{\nsurfaceparm {parm}\n}}\n")
    text = room(box((96, 96, 0), (128, 128, 32), "a"))
    result = compiled(text, game=tmp_path, format=format, vis="fast")

    [shader] = result.bsp.shaders[result.bsp.shaders["name"] == b"textures/a"]
    assert result.files[".bsp"][:8] == b"IBSP" + struct.pack("<i", version)
    assert (shader["surface"], shader["contents"]) == (surface, contents)
    is_unknown = "surfaceparm-ignored" in [each.code for each in result.report.messages]
    assert is_unknown == ((surface, contents) == (0, 1))


def test_check_and_draw_read_version_47_and_a_new_format_is_compiled_again(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.map").write_text(room())
    output = tmp_path / "out"
    for format in ("quake3", "et"):
        assert main(["quake3", str(tmp_path / "in"), "-o", str(output), "--format", format]) == 0

    [result] = nodeforge.check(output).files[0].maps
    assert (result.nodes, result.engines, result.findings) == ("ibsp47", ["Enemy Territory"], [])
    for show in ([], ["--show", "light"]):
        assert main(["draw", str(output / "a.bsp"), *show, "-o", str(tmp_path / "a.png")]) == 0

    [result] = nodeforge.check(output, format="quake3").files[0].maps
    assert [finding.code for finding in result.findings] == ["wrong-game"]
    assert main(["check", str(output), "--format", "xonotic"]) == 1


@pytest.mark.parametrize(
    ("format", "vertices", "ok"),
    [("quake3", 1024, False), ("et", 1024, True), ("et", 1025, False), ("xonotic", 5000, True)],
)
def test_a_surface_is_held_to_its_game_s_limit(format, vertices, ok):
    bsp = compiled(room()).bsp
    surfaces = bsp.surfaces.copy()
    surfaces["vertices"][0] = 0, vertices
    bsp = bsp._replace(surfaces=surfaces, vertices=np.resize(bsp.vertices, 5000))
    assert check_bsp("a", b"".join(write_ibsp(bsp, GAMES[format].version)), 0, format).ok == ok


def test_quake_live_has_a_lump_of_advertisements():
    sign = entity("advertisement", box((96, 96, 0), (128, 128, 32)))
    result = compiled(room(others=sign), format="quakelive")
    data = result.files[".bsp"]
    assert struct.unpack_from("<ii", data, 8 + 17 * 8) == (len(data), 0)
    assert "advertisement-unlisted" in [each.code for each in result.report.messages]

    records = bytes(range(128))
    assert read_advertisements(b"".join(write_ibsp(result.bsp, 47, records))) == records


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"RBSP\1\0\0\0", "Jedi Knight"),
        (b"FBSP\1\0\0\0", "Qfusion"),
        (b"IBSP\x26\0\0\0", "Quake 2"),
        (b"\x1d\0\0\0", "BSP 29"),
        (b"IBSP\x30\0\0\0", "IBSP 48"),
    ],
)
def test_another_layout_is_refused_by_name(start, name):
    with pytest.raises(nodeforge.FileError, match=name):
        read_ibsp(start + bytes(200))


@pytest.mark.parametrize(("format", "stored"), [("nexuiz", [10, 5, 0]), ("xonotic", [56, 23, 0])])
def test_ambient_light_is_in_its_game_s_colour_space(format, stored):
    bsp = compiled(room(_ambient="10", _color="1 0.5 0"), format=format).bsp
    assert bsp.lightmaps["pixels"].max(axis=(0, 1, 2)).tolist() == stored
