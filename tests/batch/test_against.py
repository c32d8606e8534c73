"""`check --against` and `compare`: the rules of a rebuild, applied to any builder's output."""

import json
import struct
import subprocess
import zipfile

import numpy as np
import pytest

import nodeforge
from nodeforge import UsageError
from tests.support.installed import program
from tests.support.sketch import Sketch
from tests.support.wads import built, command, pack, replaced, unpack

QUICK = {"rays": 100, "viewpoints": 1, "jobs": 1}


def hall(spare=False):
    """A hall with a bridge under thing 1, whose lines name one sector on both sides.

    With `spare`, sector 0 is unused and linedef 0 has no length, so that a builder drops both.
    """
    first = int(spare)
    sketch = Sketch()
    if spare:
        sketch.line((0, 0), (0, 0), first)
    sketch.box(0, 0, 1024, 1024, first).box(300, 300, 600, 600, first + 1, first + 1)
    sketch.box(1200, 0, 1400, 200, first + 2)
    sketch.heights[first + 1] = (24, 128)
    return sketch.thing(64, 64).thing(450, 450, 3001)


def with_nodes_of(lumps, other):
    names = ("VERTEXES", "SEGS", "SSECTORS", "NODES")
    return replaced(lumps, **{name: dict(other)[name] for name in names})


def sunk(spare=False):
    """The hall, with nodes that give the bridge to the hall."""
    sketch = hall(spare)
    for line in sketch.lines[4 + spare : 8 + spare]:
        line.front = line.back = int(spare)
    return with_nodes_of(built(hall(spare).lumps()), built(sketch.lumps(), trim="segs"))


def compared(old, new):
    return nodeforge.compare(*(nodeforge.read_maps(pack(each))[0] for each in (old, new)))


def codes(messages):
    return [each.code for each in messages]


def written(path, lumps):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pack(lumps))
    return path


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, lumps in members.items():
            archive.writestr(name, pack(lumps))
    return path


def said(report, root):
    """Return the codes of each map's changes and notices, by its path and name."""
    return {
        (file.path.removeprefix(str(root)).replace("\\", "/"), each.name): codes(
            each.changes + each.uncompared
        )
        for file in report.files
        for each in file.maps
    }


@pytest.fixture(scope="module")
def old():
    return built(hall().lumps())


@pytest.fixture(scope="module")
def wide(old):
    return built(old, nodes="xnod")


# Two maps


def test_a_map_has_no_changes_from_itself(old):
    assert compared(old, old) == []


@pytest.mark.parametrize("spare", [False, True])
def test_a_thing_that_sinks_is_named_with_its_place_and_its_old_numbers(spare):
    change = compared(built(hall(spare).lumps()), sunk())[0]

    assert (change.severity, change.code, change.at) == ("change", "thing-moved", (450, 450))
    assert (change.figures["old"], change.figures["new"]) == (1 + spare, 0 + spare)
    assert change.text.startswith("with the new nodes, thing 1 at") and change.text.endswith(".")


@pytest.mark.parametrize("spare", [False, True])
@pytest.mark.parametrize(
    ("lumps", "code"),
    [
        ({"NODES": b"", "SEGS": b"", "SSECTORS": b""}, "nodes-lost"),
        ({"SEGS": b"\xff" * 24}, "nodes-lost"),
        ({"BLOCKMAP": b""}, "blockmap-lost"),
    ],
)
def test_a_lump_that_is_dropped_or_damaged_is_a_change(old, spare, lumps, code):
    assert codes(compared(built(hall(spare).lumps()), replaced(old, **lumps))) == [code]


def test_reject_is_compared_pair_by_pair_whatever_the_sectors_numbers():
    def rooms(order, hidden):
        """Three rooms in a row, of which the first `hidden` are blind to the last."""
        sketch = Sketch().box(0, 0, 900, 300, order[2]).thing(20, 20)
        sketch.box(100, 100, 200, 200, order[0], order[2])
        sketch.box(400, 100, 500, 200, order[1], order[2])
        table = np.zeros((3, 3), np.uint8)
        table[order[:hidden], order[2]] = 1
        return replaced(
            built(sketch.lumps()), REJECT=np.packbits(table, bitorder="little").tobytes()
        )

    assert compared(rooms([0, 1, 2], 2), rooms([2, 0, 1], 2)) == []

    (change,) = compared(rooms([0, 1, 2], 2), rooms([2, 0, 1], 1))
    assert (change.code, change.figures["hidden"]) == ("pairs-revealed", 1)


@pytest.mark.parametrize("kind", ["doom", "hexen", "udmf"])
def test_zdbsps_pruned_output_is_compared(tmp_path, kind):
    sketch = hall(spare=True)
    for line in sketch.lines[5:9]:
        line.back = 1
    nodes = "xgln" if kind == "udmf" else "regular"  # as ZDBSP writes
    before = built(sketch.lumps(kind), reject="zero", nodes=nodes)
    written(tmp_path / "a.wad", before)
    line = [program("zdbsp"), "-o", "b.wad", "a.wad"]
    subprocess.run(line, cwd=tmp_path, check=True, capture_output=True)

    after = unpack((tmp_path / "b.wad").read_bytes())
    assert nodeforge.read_maps(pack(after))[0].level.sector_count == 3
    assert compared(before, after) == []


def edited(lumps, name, offset, value):
    data = bytearray(dict(lumps)[name])
    struct.pack_into("<h", data, offset, value)
    return replaced(lumps, **{name: bytes(data)})


@pytest.mark.parametrize(
    ("lump", "offset", "value", "why"),
    [
        ("VERTEXES", 0, -8, "differ in their linedefs"),
        ("SECTORS", 0, 8, "differ in their sectors"),
        ("SIDEDEFS", 28, 2, "differ in their sectors"),
        ("THINGS", 0, 80, "differ in their things"),
        ("LINEDEFS", 0, 999, "the new map cannot be read"),
    ],
)
def test_another_map_is_not_compared_and_a_notice_says_why(old, lump, offset, value, why):
    (notice,) = compared(old, edited(old, lump, offset, value))
    assert (notice.severity, notice.code) == ("notice", "not-compared") and why in notice.text


def test_a_map_that_had_no_nodes_says_so(old):
    assert codes(compared(hall().lumps(), old)) == ["no-old-nodes"]


def test_compare_takes_only_maps(old):
    with pytest.raises(UsageError, match="read_maps"):
        nodeforge.compare("old.wad", "new.wad")


# Files


def test_a_change_flaws_a_map_in_every_form_of_output(tmp_path, old, wide):
    new = written(tmp_path / "new.wad", wide)
    against = ("--against", written(tmp_path / "old.wad", old))
    assert nodeforge.check(new, **QUICK).ok

    run = command("check", new, *against, "--report", tmp_path / "r.jsonl")
    assert run.returncode == 1 and "change: engine-lost: with the new nodes, the map" in run.stdout

    row = json.loads((tmp_path / "r.jsonl").read_text())
    assert (row["verdict"], row["changes"][0]["code"]) == ("flawed", "engine-lost")

    page = tmp_path / "r.html"
    run = command("check", new, *against, "--json", "--fail-on", "broken", "--report", page)
    assert run.returncode == 0
    assert json.loads(run.stdout)["files"][0]["maps"][0]["changes"] == row["changes"]
    assert "engine-lost: with the new nodes" in page.read_text()


def test_folders_are_paired_and_a_map_missing_on_either_side_is_said(tmp_path, old, wide):
    second = [("MAP02", b""), *old[1:]]
    written(tmp_path / "old/sub/a.wad", old + second)
    written(tmp_path / "new/sub/a.wad", wide)
    written(tmp_path / "old/gone.wad", old)
    written(tmp_path / "new/added.wad", old)
    zipped(tmp_path / "old/b.zip", {"X.WAD": old, "y.wad": old})
    zipped(tmp_path / "new/b.zip", {"x.wad": wide, "z.wad": old})
    (tmp_path / "old/notes.txt").write_text("no maps")

    report = nodeforge.check(tmp_path / "new", against=tmp_path / "old", **QUICK)
    assert not any(file.cause for file in report.files)
    assert said(report, tmp_path / "new") == {
        ("/sub/a.wad", "MAP01"): ["engine-lost"],
        ("/sub/a.wad", "MAP02"): ["map-lost"],
        ("/gone.wad", "MAP01"): ["map-lost"],
        ("/added.wad", "MAP01"): ["no-old-map"],
        ("/b.zip/x.wad", "MAP01"): ["engine-lost"],
        ("/b.zip/y.wad", "MAP01"): ["map-lost"],
        ("/b.zip/z.wad", "MAP01"): ["no-old-map"],
    }

    printed = command("check", tmp_path / "new", "--against", tmp_path / "old").stdout
    assert "change  map-lost: 3 maps" in printed and "notice  no-old-map: 2 maps" in printed


def test_a_lone_wad_is_paired_with_its_namesake_in_an_archive(tmp_path, old, wide):
    archive = zipped(tmp_path / "old.zip", {"other.wad": wide, "A.WAD": old})
    report = nodeforge.check(written(tmp_path / "a.wad", wide), against=archive, **QUICK)
    assert said(report, tmp_path) == {("/a.wad", "MAP01"): ["engine-lost"]}


def test_a_file_that_cannot_be_read_fails_by_its_own_name_and_loses_no_map(tmp_path, old):
    good = written(tmp_path / "good.wad", old)
    bad = tmp_path / "bad.wad"
    bad.write_bytes(b"PWAD")

    checked, failed = nodeforge.check(good, against=bad, **QUICK).files
    assert codes(checked.maps[0].uncompared) == ["no-old-map"]
    assert failed.path == str(bad) and failed.cause

    (failed,) = nodeforge.check(bad, against=good, **QUICK).files
    assert failed.path == str(bad) and failed.cause


def test_the_old_path_must_exist_and_suit_the_inputs(tmp_path, old):
    wad = written(tmp_path / "a.wad", old)
    with pytest.raises(UsageError, match="does not exist"):
        nodeforge.check(wad, against=tmp_path / "absent")
    with pytest.raises(UsageError, match="need a folder"):
        nodeforge.check(tmp_path, against=wad)
