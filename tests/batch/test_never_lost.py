"""A failed part, a save during the build and a second run must each lose nothing."""

import dataclasses
import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodeforge import Options, UsageError, build, build_bytes, compile_quake3
from nodeforge.batch import file as batch_file
from nodeforge.batch.plan import STATE_NAME
from nodeforge.containers import disk
from nodeforge.options import CHOICES, TRIMS
from tests.support.sketch import pillar_grid, platform_room
from tests.support.wads import built, command, pack, replaced, unpack
from tests.support.zips import unzipped, zipped

ARENA = Path(__file__).parents[2] / "data/quake3/maps/arena.map"
FIRST = platform_room().lumps(name="MAP01")
SECOND = pillar_grid(2, 2).lumps(name="MAP02")
BAD_SECOND = replaced(SECOND, LINEDEFS=b"\xff\x7f" + dict(SECOND)["LINEDEFS"][2:])
GOOD = pack(FIRST + SECOND)
BAD = pack(FIRST + BAD_SECOND)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files():
    paths = [path for path in Path().rglob("*") if path.is_file() and path.name != STATE_NAME]
    return {path.as_posix(): path.read_bytes() for path in paths}


def causes(report):
    return [part.cause for file in report.files for part in (file, *file.maps) if part.cause]


def with_a_damaged_member(archive):
    start = archive.index(b"b.wad") + len("b.wad")
    return archive[: start + 20] + bytes(20) + archive[start + 40 :]


def bad_linedef(_):
    Path("m.wad").write_bytes(BAD)


def typo_in_rmb(_):
    Path("m.rej").write_text("BLIND 0 9999")


def no_memory(monkeypatch):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr("nodeforge.doom.pipeline.map.read_level", fail)


@pytest.mark.parametrize("accident", [bad_linedef, typo_in_rmb, no_memory])
@pytest.mark.parametrize("gwa", [False, True])
def test_a_map_that_fails_keeps_the_earlier_output(monkeypatch, accident, gwa):
    Path("m.wad").write_bytes(GOOD)
    assert build("m.wad", "o.wad", options=Options(gwa=gwa)).ok

    accident(monkeypatch)
    before = files()
    report = build("m.wad", "o.wad", options=Options(gwa=gwa, nodes="xnod"))

    assert files() == before
    assert causes(report) and all("The earlier o.wad is kept" in each for each in causes(report))
    assert not [each for each in report.files[0].maps if each.status == "built"]


def test_the_command_says_what_it_kept_even_if_quiet():
    Path("m.wad").write_bytes(BAD)
    Path("o.wad").write_bytes(build_bytes(GOOD)[0])
    done = command("build", "m.wad", "-o", "o.wad", "--quiet")
    assert done.returncode == 1 and "MAP02" in done.stderr and "o.wad is kept" in done.stderr


@pytest.mark.parametrize("earlier", [None, b"", BAD, pack(FIRST)])
def test_the_good_maps_are_written_if_that_loses_nothing(earlier):
    Path("m.wad").write_bytes(BAD)
    if earlier is not None:
        Path("o.wad").write_bytes(earlier)

    # The second time, the earlier output holds the failed map just as the new one would.
    for nodes in ("regular", "xnod"):
        assert not build("m.wad", "o.wad", options=Options(nodes=nodes)).ok
        assert unpack(files()["o.wad"]) == built(FIRST, nodes=nodes) + BAD_SECOND


@pytest.mark.parametrize(
    "spoilt",
    [
        zipped({"a.wad": GOOD, "b.wad": GOOD[:-5], "c.zip": zipped({"d.wad": GOOD})}),
        zipped({"a.wad": GOOD, "b.wad": BAD, "c.zip": zipped({"d.wad": GOOD})}),
        zipped({"a.wad": GOOD, "b.wad": GOOD, "c.zip": zipped({"d.wad": GOOD})[:-30]}),
        zipped({"a.wad": GOOD, "b.wad": GOOD, "c.zip": zipped({"d.wad": BAD})}),
        with_a_damaged_member(zipped({"a.wad": GOOD, "b.wad": GOOD})),
    ],
    ids=["cut member", "bad map", "cut inner zip", "bad inner map", "wrong checksum"],
)
def test_a_member_that_fails_keeps_the_mirror_of_its_zip(spoilt):
    Path("p.zip").write_bytes(
        zipped({"a.wad": GOOD, "b.wad": GOOD, "c.zip": zipped({"d.wad": GOOD})})
    )
    Path("q.txt").write_text("a second input, so that there is a resume state")
    assert build(["p.zip", "q.txt"], "out", exclude="q.txt").ok

    Path("p.zip").write_bytes(spoilt)
    before = files()
    for _ in range(2):  # resume must not take it for finished
        report = build(["p.zip", "q.txt"], "out", exclude="q.txt")
        assert any("The earlier p.zip is kept" in cause for cause in causes(report))
        assert files() == before


def test_a_member_that_was_always_damaged_does_not_hold_back_the_others():
    Path("p.zip").write_bytes(zipped({"a.wad": pack(FIRST), "b.wad": GOOD[:-5]}))
    for nodes in ("regular", "xnod"):
        build("p.zip", "o.zip", options=Options(nodes=nodes))
        assert unpack(unzipped(files()["o.zip"])["a.wad"]) == built(FIRST, nodes=nodes)


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_new_damaged_member_holds_back_the_others_only_if_one_has_gone(is_renamed):
    Path("p.zip").write_bytes(zipped({"a.wad": pack(FIRST), "b.wad": GOOD}))
    build("p.zip", "o.zip")

    others = {} if is_renamed else {"b.wad": GOOD}
    Path("p.zip").write_bytes(zipped({"a.wad": pack(FIRST), **others, "c.wad": GOOD[:-5]}))
    assert not build("p.zip", "o.zip", options=Options(nodes="xnod")).ok
    nodes = "regular" if is_renamed else "xnod"
    assert unpack(unzipped(files()["o.zip"])["a.wad"]) == built(FIRST, nodes=nodes)


def during_the_build(monkeypatch, action):
    """Do something once, after the input has been read and before the output is written."""
    write_files = batch_file.write_files

    def act_first(*arguments):
        monkeypatch.setattr(batch_file, "write_files", write_files)
        action()
        return write_files(*arguments)

    monkeypatch.setattr(batch_file, "write_files", act_first)


@pytest.mark.parametrize("how", [{"in_place": True}, {"output": "m.wad"}, {"output": "./"}])
@pytest.mark.parametrize("gwa", [False, True])
@pytest.mark.parametrize("is_built", [False, True])
def test_a_save_during_a_build_in_place_survives(monkeypatch, how, gwa, is_built):
    options = Options(gwa=gwa)
    Path("m.wad").write_bytes(GOOD)
    if is_built:
        build("m.wad", options=options, in_place=True)

    # The save keeps the file's size and date, as on a file system with a coarse clock.
    old = os.stat("m.wad")
    saved = files() | {"m.wad": files()["m.wad"].replace(b"STARTAN2", b"STARTAN3")}

    def save():
        Path("m.wad").write_bytes(saved["m.wad"])
        os.utime("m.wad", ns=(old.st_atime_ns, old.st_mtime_ns))

    during_the_build(monkeypatch, save)
    report = build("m.wad", options=options, **how)

    assert files() == saved
    assert "was changed by another program" in causes(report)[0]


def test_of_two_runs_on_different_maps_the_later_is_refused_and_can_be_repeated(monkeypatch):
    def build_only(name):
        return build("m.wad", in_place=True, options=Options(maps=name))

    Path("m.wad").write_bytes(GOOD)
    during_the_build(monkeypatch, lambda: build_only("MAP02"))

    assert not build_only("MAP01").ok
    assert unpack(files()["m.wad"]) == FIRST + built(SECOND)
    assert build_only("MAP01").ok
    assert unpack(files()["m.wad"]) == built(FIRST) + built(SECOND)


def test_a_failed_run_spares_an_output_that_appears_while_it_builds(monkeypatch):
    Path("good.wad").write_bytes(GOOD)
    Path("bad.wad").write_bytes(BAD)
    during_the_build(monkeypatch, lambda: build("good.wad", "o.wad"))

    build("bad.wad", "o.wad")
    assert files()["o.wad"] == build_bytes(GOOD)[0]


def outputs_of_rival_runs(monkeypatch, runs):
    """Return what each run leaves by itself, and what they leave when they run at once."""
    alone = []
    for run in runs:
        assert run()
        alone.append(files())

    # Pausing at each rename lets the other run in, unless a lock keeps it out.
    rename = Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: time.sleep(0.002) or rename(*paths))
    start = threading.Barrier(2 * len(runs))

    def race(run):
        start.wait()
        return run()

    together = []
    with ThreadPoolExecutor(start.parties) as pool:
        for _ in range(8):
            assert all(pool.map(race, runs * 2))
            together.append(files())
    return alone, together


def test_runs_at_once_leave_a_wad_beside_its_own_gwa(monkeypatch):
    Path("a.wad").write_bytes(pack(FIRST))
    Path("b.wad").write_bytes(pack(SECOND))

    def run_on(name):
        return lambda: build(name, "o.wad", options=Options(gwa=True), jobs=1).ok

    alone, together = outputs_of_rival_runs(monkeypatch, [run_on("a.wad"), run_on("b.wad")])
    assert all(each in alone for each in together)


def test_runs_at_once_leave_a_bsp_beside_its_own_side_files(monkeypatch):
    Path("small.map").write_bytes(ARENA.read_bytes())

    def run_on(source):
        return lambda: compile_quake3(source, "o.bsp", vis="none", jobs=1).ok

    alone, together = outputs_of_rival_runs(monkeypatch, [run_on(ARENA), run_on("small.map")])
    assert alone[0]["o.srf"] != alone[1]["o.srf"]
    assert all(each in alone for each in together)


def test_clearing_up_removes_a_killed_runs_files_and_spares_a_live_runs():
    Path("m.wad").write_bytes(GOOD)
    Path(".O.wad.0123abcd.nodeforge-tmp").touch()
    Path(".o.wad.nodeforge-lock").touch()
    assert build("m.wad", "O.wad").ok
    assert set(files()) == {"m.wad", "O.wad"}

    with disk.replacing(Path("O.wad")) as live:
        disk.remove_leftovers(Path(), ["."])
        live.write(b"whole")
    assert files()["O.wad"] == b"whole"


def test_a_lock_that_is_never_freed_ends_in_a_message(monkeypatch):
    monkeypatch.setattr(disk, "_PATIENCE", 0.05)
    Path("m.wad").write_bytes(GOOD)
    with disk.replacing(Path("o.wad"), probe=True):
        assert "another run is still writing" in causes(build("m.wad", "o.wad"))[0]


@pytest.mark.parametrize("name", ["TEXTMAP", "map.txt"])
@pytest.mark.parametrize("in_place", [False, True])
def test_a_loose_textmap_is_never_replaced_by_its_wad(name, in_place):
    Path(name).write_bytes(platform_room().text())
    before = files()
    report = build(name, None if in_place else name, in_place=in_place)

    assert "Name another output" in causes(report)[0]
    assert files() == before


@given(
    st.fixed_dictionaries(
        {},
        optional={name: st.sampled_from(values) for name, values in CHOICES.items()}
        | {"trim": st.lists(st.sampled_from(TRIMS)), "repair": st.booleans()},
    )
)
def test_options_that_went_through_json_build_the_same_bytes(values):
    try:
        options = Options(**values)
    except UsageError:
        return
    again = Options(**json.loads(json.dumps(dataclasses.asdict(options))))

    # Whether a padding was named shows beside demos, and a style in a map without BLOCKMAP.
    demo = ("DEMO1", bytes([109, 2, 1, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0x80]))
    wad = pack([*replaced(built(FIRST), REJECT=b"", BLOCKMAP=b"damaged"), demo])
    assert again == options
    assert build_bytes(wad, options=again)[0] == build_bytes(wad, options=options)[0]
