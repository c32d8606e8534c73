import json
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nodeforge
from nodeforge.cli.main import main
from nodeforge.quake3.checks.bsp import check_bsp
from nodeforge.quake3.formats.ibsp import Ibsp, read_ibsp, write_ibsp
from tests.quake3.bsp.test_space import with_gap
from tests.support.brushes import GAME, compiled, room
from tests.support.wads import command

ARENA = GAME / "maps/arena.map"


@pytest.fixture(scope="module")
def arena():
    return compiled(ARENA.read_bytes()).files[".bsp"]


def test_the_command_finds_the_game_above_the_map_and_writes_three_files(tmp_path, arena):
    run = command("quake3", ARENA, "-o", tmp_path)
    assert run.returncode == 0 and "warning" not in run.stderr and "clusters" in run.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "arena.bsp",
        "arena.prt",
        "arena.srf",
    ]
    assert (tmp_path / "arena.bsp").read_bytes() == arena


def test_a_leak_keeps_the_old_bsp_and_its_trail_goes_once_it_is_mended(tmp_path, capsys):
    source, output, trail = (tmp_path / f"my map é{suffix}" for suffix in (".map", ".bsp", ".lin"))
    arguments = ["quake3", str(source), "-o", str(output), "--game", str(GAME)]
    source.write_text(with_gap(8))
    output.write_bytes(b"old")
    assert main(arguments) == 1 and output.read_bytes() == b"old" and trail.exists()
    assert f"error: {source}: it leaks: entity 2 " in capsys.readouterr().err
    source.write_text(room())
    assert main(arguments) == 0 and nodeforge.check(output).ok and not trail.exists()


@pytest.mark.parametrize(
    ("output", "options"),
    [
        ("a.map", {}),
        ("a.bsp", {}),
        ("b.bsp", {"vis": "best"}),
        ("b.bsp", {"game": "none"}),
        ("b.bsp", {"jobs": 0}),
    ],
)
def test_wrong_usage_writes_nothing(tmp_path, output, options):
    shutil.copy(ARENA, tmp_path / "a.srf")
    with pytest.raises(nodeforge.UsageError):
        nodeforge.compile_quake3(tmp_path / "a.srf", tmp_path / output, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["a.srf"]


def test_a_side_file_that_cannot_be_written_leaves_the_others_as_they_were(tmp_path):
    (tmp_path / "a.srf").mkdir()
    assert "a.srf" in nodeforge.compile_quake3(ARENA, tmp_path / "a.bsp").cause
    assert [path.name for path in tmp_path.iterdir()] == ["a.srf"]


def test_check_finds_a_bsp_by_name_in_a_folder_and_in_a_pk3(tmp_path, arena, capsys):
    (tmp_path / "a.bsp").write_bytes(arena)
    with zipfile.ZipFile(tmp_path / "b.pk3", "w") as archive:
        archive.writestr("maps/b.bsp", arena)
        archive.writestr("maps/quake2.bsp", b"IBSP&\0\0\0")
    assert main(["check", str(tmp_path), "--json"]) == 0
    maps = [file["maps"][0] for file in json.loads(capsys.readouterr().out)["files"]]
    assert [(m["name"], m["findings"], m["figures"]["areas"]) for m in maps] == [
        ("a", [], 2),
        ("b", [], 2),
    ]
    (tmp_path / "a.bsp").write_bytes(arena[:-9])
    assert "visibility is cut short" in nodeforge.check(tmp_path / "a.bsp").files[0].cause


def hide_a_pair(bsp):
    rows = bsp.visibility[8:].reshape(-1, 8)
    rows[0] = [1, 0, 0, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda bsp: bsp.sides["plane"].put(3, 9999), "bad-index"),
        (lambda bsp: bsp.leaves["surfaces"].put([0, 1], -1), "bad-index"),
        (lambda bsp: bsp.nodes["back"].put(0, -9999), "bad-index"),
        (lambda bsp: bsp.nodes["front"].put(2, 0), "bad-tree"),
        (lambda bsp: bsp.planes["distance"].put(0, np.nan), "bad-plane"),
        (lambda bsp: bsp.sides["plane"].put(0, bsp.sides["plane"][1]), "brush-box"),
        (lambda bsp: bsp.leaf_brushes.fill(0), "brush-unlisted"),
        (lambda bsp: bsp.indices.put(0, 64), "bad-surface"),
        (lambda bsp: bsp.surfaces["grid"].fill(4), "bad-surface"),
        (lambda bsp: bsp.entities.fill(32), "entities"),
        (lambda bsp: bsp.leaves["area"].put(0, 256), "limit"),
        (lambda bsp: bsp.leaves["cluster"].fill(-1), "no-clusters"),
        (lambda bsp: bsp.visibility.put(0, 1), "visibility-size"),
        (hide_a_pair, "visibility-hides"),
    ],
)
def test_check_names_the_damage(arena, damage, code):
    bsp = Ibsp(*(lump.copy() for lump in read_ibsp(arena)))
    damage(bsp)
    result = check_bsp("a", b"".join(write_ibsp(bsp)), 5000)
    assert not result.ok and {finding.code for finding in result.findings} == {code}


@settings(max_examples=300)
@given(
    st.integers(1, 16),
    st.integers(0, 1 << 16),
    st.sampled_from([-1, 0, 1, 5, 77, 2**31 - 1, -(2**31)]),
)
def test_check_survives_any_word_of_a_lump(arena, lump, place, value):
    words = np.frombuffer(arena, "<i4").copy()
    first, size = words[2 + 2 * lump : 4 + 2 * lump] // 4
    words[first + place % size if size else 4] = value
    try:
        result = check_bsp("a", words.tobytes(), 200)
    except nodeforge.FileError:
        assert not size
    else:
        assert result.engines or not result.ok


@pytest.mark.parametrize("name", ["a.bsp", "a.map", "leak.map"])
def test_draw_shows_floors_portals_and_a_leak(tmp_path, arena, name):
    texts = {"a.bsp": arena, "a.map": ARENA.read_bytes(), "leak.map": with_gap(8).encode()}
    (tmp_path / name).write_bytes(texts[name])
    assert (
        main(["draw", str(tmp_path / name), "--game", str(GAME), "-o", str(tmp_path / "a.svg")])
        == 0
    )
    picture, report = (tmp_path / "a.svg").read_text(), compiled(ARENA.read_bytes()).report
    counts = f"{report.clusters} open leaves, {report.portals} portals"
    assert ("#d92d33" in picture, counts in picture) == (name == "leak.map", name != "leak.map")
    assert "#3b74c9" in picture and "height of floor" in picture


def test_building_and_checking_a_doom_map_import_none_of_the_compiler(tmp_path):
    code = (
        "import sys, nodeforge; nodeforge.build(*sys.argv[1:]); nodeforge.check(sys.argv[2]);"
        "print(*sys.modules)"
    )
    words = [sys.executable, "-c", code, GAME.parent / "sample.wad", tmp_path / "a.wad"]
    parts = set(subprocess.check_output(words, text=True).replace(".", " ").split())
    assert "blockmap" in parts and not parts & {"quake3", "brushes", "vis"}
