"""`nodeforge-q3map2`, run as editors run q3map2."""

import re
import shutil
import socket
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nodeforge
from nodeforge.cli import q3map2
from nodeforge.cli.radiant import Monitor
from nodeforge.quake3.formats.ibsp import lump, read_ibsp, read_visibility
from nodeforge.quake3.formats.side_files import read_prt
from nodeforge.quake3.pipeline.read_back import stored_clusters
from tests.quake3.bsp.test_space import with_gap
from tests.support.brushes import GAME, box, compiled, entity, from_plan, random_map, room

MAZE = from_plan("..#.. .##.# .....")


@pytest.fixture
def maps(tmp_path, monkeypatch):
    """The maps folder of a game in an engine's folder, which is also the working one."""
    shutil.copytree(GAME / "scripts", tmp_path / "baseq3/scripts")
    (tmp_path / "baseq3/maps").mkdir()
    (tmp_path / "baseq3/maps/a.map").write_text(MAZE)
    monkeypatch.chdir(tmp_path / "baseq3/maps")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return tmp_path / "baseq3/maps"


def run(line):
    return q3map2.main(line.split())


def suffixes(folder):
    return " ".join(sorted(path.suffix for path in folder.iterdir()))


@pytest.mark.parametrize(
    ("text", "vis"),
    [(MAZE, "full"), (MAZE, "fast"), (random_map(1), "full")],
    ids=["full", "fast", "slanted"],
)
def test_the_steps_give_what_one_compile_gives(maps, text, vis):
    Path("a.map").write_text(text)
    assert run("-v -game quake3 -fs_basepath ../.. -meta a.map") == 0
    assert suffixes(maps) == ".bsp .map .prt .srf"
    assert not len(read_ibsp(Path("a.bsp").read_bytes()).visibility)

    assert run(f"-VIS -threads 1 {'-fast' * (vis == 'fast')} a.map") == 0
    assert suffixes(maps) == ".bsp .map .srf"
    assert Path("a.bsp").read_bytes() == compiled(text, vis=vis).files[".bsp"]


LIT = room(
    box((96, 96, 0), (128, 128, 64)),
    others=entity("light", origin="64 160 64", light="100", _color="1 0.5 0.25"),
    _ambient="4",
)


def lit(line):
    assert run(line) == 0
    return read_ibsp(Path("a.bsp").read_bytes())


@pytest.mark.parametrize(
    ("game", "switches", "options"),
    [
        ("quake3", "-fast -patchshadows", {}),
        ("et", "-super 3 -bounce 2 -dirty", {"samples": 3, "bounces": 2, "dirt": True}),
        ("xonotic", "", {"deluxe": True}),
    ],
)
def test_light_from_the_disk_is_that_of_one_compile(maps, game, switches, options):
    Path("a.map").write_text(LIT)
    assert run(f"-game {game} -meta a.map") == run(f"-game {game} -vis a.map") == 0
    expected = compiled(LIT, format=game, **{"light": "full", **options}).files[".bsp"]
    assert len(lit(f"-game {game} -light {switches} a.map").lightmaps)
    assert Path("a.bsp").read_bytes() == expected

    # The file keeps its lights, and may be lit again.
    Path("a.map").unlink()
    lit(f"-game {game} -light {switches} a.bsp")
    assert Path("a.bsp").read_bytes() == expected


def test_filter_softens_the_light_and_keeps_its_amount(maps):
    Path("a.map").write_text(LIT)
    run("a.map")
    plain, blurred = (
        lit(f"-light {switch} a.map").lightmaps["pixels"].astype(float)
        for switch in ("", "-filter")
    )
    assert blurred.mean() == pytest.approx(plain.mean(), rel=0.02)
    assert 0 < roughness(blurred) < roughness(plain)


def roughness(pixels):
    return (np.diff(pixels, axis=2) ** 2).sum()


def test_light_follows_the_map_and_the_switches(maps):
    Path("a.map").write_text(LIT)
    run("a.map")
    plain = lit("-light a.map").lightmaps["pixels"]
    halved = lit("-light -compensate 2 -nogrid a.map")
    assert np.abs(halved.lightmaps["pixels"] - plain / 2).max() <= 1 and not len(halved.light_grid)
    doubled = lit("-light -point 2 a.map").lightmaps["pixels"]
    assert doubled.sum() > plain.sum()

    Path("a.map").write_text(LIT.replace('"100"', '"200"'))
    assert np.array_equal(lit("-light a.map").lightmaps["pixels"], doubled)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n0\n{", "\nx\n{"),
        ("parent -1", "parent 99"),
        ("Size 16", "Size nan"),
        ("Color (", "Color ( 1"),
    ],
)
def test_a_damaged_srf_is_refused(maps, old, new):
    run("a.map")
    Path("a.srf").write_text(Path("a.srf").read_text().replace(old, new))
    with pytest.raises(nodeforge.FileError, match=r"a\.srf: .* Run -bsp again"):
        run("-light a.map")


def test_a_region_is_compiled_to_the_map_s_name_and_saveprt_keeps_the_portals(maps):
    Path("a.reg").write_text(room())
    assert run("-meta a.reg") == run("-vis -saveprt a.reg") == 0
    assert suffixes(maps) == ".bsp .map .prt .reg .srf"
    assert Path("a.bsp").read_bytes() == compiled(room()).files[".bsp"]


def test_a_name_needs_no_suffix_and_the_sample_size_reaches_the_srf(maps):
    Path("a.map").rename("a.v2.map")
    assert run("-bsp -samplesize 64 a.v2") == 0
    surfaces = len(read_ibsp(Path("a.v2.bsp").read_bytes()).surfaces)
    assert Path("a.v2.srf").read_text().count("sampleSize 64") == surfaces


@pytest.mark.parametrize(("switch", "flares"), [("", 0), ("-noflares", 0), ("-flares", 6)])
def test_flares_are_made_only_on_request(maps, switch, flares):
    Path("a.map").write_text(room().replace("sample/wall", "lamp"))
    Path("../scripts/shaderlist.txt").write_text("lamp")
    Path("../scripts/lamp.shader").write_text("textures/lamp { q3map_flare glare } glare { }")
    assert run(f"-meta {switch} a.map") == 0
    assert len(read_ibsp(Path("a.bsp").read_bytes()).surfaces) == 6 + flares


def test_a_leak_leaves_a_trail_and_no_portals(maps):
    run("a.map")
    sealed = Path("a.bsp").read_bytes()
    Path("a.map").write_text(with_gap(8))
    with pytest.raises(nodeforge.MapError, match="it leaks"):
        run("-leaktest a.map")
    assert Path("a.bsp").read_bytes() == sealed

    assert run("a.map") == 0
    assert suffixes(maps) == ".bsp .lin .map .srf"
    with pytest.raises(nodeforge.FileError, match="Close any leak"):
        run("-vis a.map")

    Path("a.map").write_text(MAZE)
    run("a.map")
    assert suffixes(maps) == ".bsp .map .prt .srf"


def test_a_leak_that_the_map_ignores_is_seen_through_as_in_one_compile(maps):
    text = with_gap(8).replace('"worldspawn"', '"worldspawn"\n"_ignoreleaks" "1"')
    Path("a.map").write_text(text)
    assert run("a.map") == run("-vis a.map") == 0
    rows = read_visibility(read_ibsp(Path("a.bsp").read_bytes()))
    assert np.array_equal(rows, read_visibility(compiled(text).bsp))


def test_portals_of_another_compile_or_a_bsp_of_another_game_are_refused(maps):
    run("a.map")
    before = Path("a.bsp").read_bytes()
    with pytest.raises(nodeforge.FileError, match="same -game"):
        run("-game et -vis a.map")

    moved = re.sub(r"\((\S+) ", r"(1\1 1", Path("a.prt").read_text())  # a 1 before x and y
    for text in (moved.encode(), compiled(room()).files[".prt"]):
        Path("a.prt").write_bytes(text)
        with pytest.raises(nodeforge.FileError, match="not from the same compile"):
            run("-vis a.map")
    assert Path("a.bsp").read_bytes() == before


@pytest.fixture(scope="module")
def maze():
    return compiled(MAZE)


def test_a_leaf_outside_the_tree_is_passed_over(maze):
    bsp = maze.bsp._replace(leaves=np.append(maze.bsp.leaves, lump("leaves", 1)))
    _, clusters = stored_clusters(bsp, read_prt(maze.files[".prt"]))
    assert len(clusters.portals.plane) == maze.report.portals


@settings(max_examples=200)
@given(st.integers(0, 200), st.sampled_from([b"", b"-1", b"0", b"3", b"1e99", b"nan", b"x", b"\n"]))
def test_any_word_of_a_prt_gives_an_error_or_portals_between_clusters(maze, place, word):
    words = maze.files[".prt"].replace(b"\n", b" \n ").split(b" ")
    words[place] = word
    try:
        _, clusters = stored_clusters(maze.bsp, read_prt(b" ".join(words)))
    except nodeforge.FileError as error:
        assert error.code in ("prt-damaged", "side-file-stale")
    else:
        assert {*clusters.portals.front, *clusters.portals.back} <= set(range(clusters.total))


def test_a_switch_that_is_not_honoured_is_named(maps, capsys):
    assert run("-meta -v -keeplights -flares -np -45 -patchmeta a.map") == 0
    lines = [line for line in capsys.readouterr().err.splitlines() if "is ignored" in line]
    named = [line.removeprefix("warning: ").partition(" is ignored")[0] for line in lines]
    assert named == ["-np -45", "-patchmeta"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("-convert -format ase a.bsp", "no -convert step"),
        ("-minimap a.map", "no -minimap step"),
        ("-bsp2aas a.bsp", "bot data"),
        ("-onlyents a.map", "no -onlyents step"),
        ("-scale 2 a.bsp", "no -scale step"),
        ("-game ja -meta a.map", "-game ja"),
        ("-vis -light a.map", "separate steps"),
        ("-threads many a.map", "whole number"),
        ("a.map -game", "needs a value"),
        ("-meta", "name a map"),
        ("-light -gamma 0 a.map", "needs a number"),
        ("-light -bounce 500 a.map", "at most"),
        ("my a.map", "name one map"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(maps, line, complaint):
    with pytest.raises(nodeforge.UsageError, match=complaint):
        run(line)
    assert suffixes(maps) == ".map"


def test_mods_win_over_the_game_and_home_over_the_base(maps, tmp_path, capsys):
    names = ["h/mod", "b/mod", "h/etmain", "b/etmain", "paks", "home/.etwolf/etmain"]
    folders = [tmp_path / name for name in names]
    for folder in folders:
        folder.mkdir(parents=True)

    def found(*words):
        words = ["-game", "et", "-fs_basepath", tmp_path / "b", *words, "a.map"]
        command = q3map2.parse(list(map(str, words)))
        return q3map2.folders_of(command, q3map2.game_of(command), Monitor(None))

    home = ("-fs_homepath", tmp_path / "h")
    assert found(*home, "-fs_game", "mod", "-fs_pakpath", folders[4]) == folders[:5]
    assert not capsys.readouterr().err
    assert found("-fs_game", "lost") == [folders[5], folders[3]]
    assert "no base path has a folder lost" in capsys.readouterr().err


def heard(*words):
    """Run a step that reports to a listener of ours, and return the messages that it sent."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(10)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        try:
            q3map2.main(["-connect", address, *words])
        except nodeforge.NodeforgeError as error:
            print(error)

        connection, _ = listener.accept()
        connection.settimeout(10)
        with connection, connection.makefile("rb") as stream:
            text = b""
            while length := stream.read(4):
                packet = stream.read(*struct.unpack("<i", length))
                assert len(packet) <= 1020 and packet.index(0) == len(packet) - 1
                text += packet[:-1]

    document = ElementTree.fromstring(text + b"</q3map_feedback>")
    assert document.attrib == {"version": "1"}
    return list(document)


def test_radiant_hears_of_warnings_errors_and_leaks(maps):
    long_value = "<é&>" * 400
    messages = heard("-celshader", long_value, "a.map")
    assert messages[0].get("level") == "2" and long_value in messages[0].text
    assert messages[-1].get("level") == "1" and "clusters" in messages[-1].text

    [refusal] = heard("-minimap", "a.map")
    assert refusal.get("level") == "3" and "-minimap" in refusal.text

    Path("a.map").write_text(with_gap(8))
    [leak] = [each for each in heard("a.map") if each.get("level") == "3"]
    trail = [point.text.split() for point in leak.findall("polyline/point")]
    assert np.array(trail, float) == pytest.approx(np.loadtxt("a.lin"), abs=1e-3)


def test_a_build_goes_on_if_radiant_does_not_listen(maps, capsys):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        assert run(f"-connect 127.0.0.1:{silent.getsockname()[1]} a.map") == 0
    assert "cannot reach Radiant" in capsys.readouterr().err and Path("a.bsp").exists()
