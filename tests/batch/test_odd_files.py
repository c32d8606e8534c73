"""Files that engines play, though no tidy tool would have written them so."""

import struct

import numpy as np
import pytest

import nodeforge
from tests.support.sketch import Sketch, pillar_grid, platform_room
from tests.support.wads import built, checked, codes, command, pack, rebuild, replaced, unpack
from tests.support.zips import unzipped, zipped

ROOM = pack(platform_room().lumps())
APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0Mac OS X        " + bytes(40)


def with_entry(wad, index, offset=None, size=None):
    data = bytearray(wad)
    place = struct.unpack_from("<i", wad, 8)[0] + 16 * index
    old_offset, old_size = struct.unpack_from("<ii", wad, place)
    struct.pack_into("<ii", data, place, offset or old_offset, size or old_size)
    return bytes(data)


@pytest.mark.parametrize(
    "entry", [{"size": 5000}, {"size": 2**31 - 1}, {"size": -2}, {"offset": 9999}, {"offset": -8}]
)
def test_a_foreign_lump_outside_the_file_is_named_and_stays_as_it_was(entry):
    wad = with_entry(pack([("CREDITS", b"1234"), *platform_room().lumps()]), 0, **entry)
    new, report = nodeforge.build_bytes(wad)

    assert report.ok and "CREDITS" in report.warnings[0]
    assert unpack(new)[1:] == built(platform_room().lumps())
    if entry.get("size", 0) > 0:
        assert unpack(new)[0] == unpack(wad)[0]

    again, report = nodeforge.build_bytes(new)
    assert again == new and "CREDITS" in report.warnings[0]


def test_check_judges_the_maps_beside_a_lump_outside_the_file(tmp_path):
    lumps = [("CREDITS", b"1234"), *built(platform_room().lumps())]
    (tmp_path / "a.wad").write_bytes(with_entry(pack(lumps), 0, size=99999))

    result = command("check", tmp_path / "a.wad")
    assert result.returncode == 0 and "MAP01" in result.stdout
    assert "CREDITS" in result.stdout + result.stderr


def test_a_maps_own_lump_outside_the_file_is_refused():
    wad = with_entry(ROOM, 2, size=99999)
    new, report = nodeforge.build_bytes(wad)
    assert "LINEDEFS" in report.cause and new == wad


def test_a_jaguar_wad_is_named():
    wad = struct.pack(">4sii", b"IWAD", 1, 16) + b"1234" + struct.pack(">ii8s", 12, 4, b"MAP01")
    new, report = nodeforge.build_bytes(wad)
    assert "Jaguar" in report.cause and "damaged" not in report.cause and new == wad


def test_a_macs_side_files_are_copied_in_a_zip_and_in_a_folder(tmp_path):
    names = ["._a.wad", "._a.gwa", "._a.zip", "._b.pk3", "._c.7z", "._d.textmap"]
    members = {f"__MACOSX/{name}": APPLE_DOUBLE for name in names}
    source = tmp_path / "in"
    source.mkdir()
    (source / "a.wad").write_bytes(ROOM)
    (source / "a.zip").write_bytes(zipped({"a.wad": ROOM} | members))
    for name in names:
        (source / name).write_bytes(APPLE_DOUBLE)

    output = tmp_path / "out"
    report = nodeforge.build(source, output, jobs=1)
    assert report.ok and not any(file.messages for file in report.files)
    assert all((output / name).read_bytes() == APPLE_DOUBLE for name in names)

    new_room = (output / "a.wad").read_bytes()
    assert new_room != ROOM
    assert unzipped((output / "a.zip").read_bytes()) == {"a.wad": new_room} | members
    assert [file.verdict for file in nodeforge.check(output, jobs=1).files] == ["ok", "ok"]


@pytest.mark.parametrize("name", ["maps/MAP01/TEXTMAP", "maps\\e1m1\\linedefs.lmp"])
def test_a_map_stored_as_a_folder_in_an_archive_gets_a_notice(tmp_path, name):
    path = tmp_path / "a.pk3"
    path.write_bytes(zipped({name: platform_room().text()}))

    for report in nodeforge.build(path, tmp_path / "b.pk3"), nodeforge.check(path):
        [said] = [each for file in report.files for each in file.messages]
        assert report.ok and (said.severity, said.code) == ("notice", "loose-map")
        assert name in said.text


def with_dummy(lumps, dummy=None):
    """Open each block list with another linedef than 0.

    By default the last block's list comes first, and that block's offset is also its opening word.
    """
    words = np.frombuffer(dict(lumps)["BLOCKMAP"], "<i2").tolist()
    table_end = 4 + words[2] * words[3]
    shares = dummy is None
    opening = table_end - 1 if shares else dummy

    new = words[: table_end - shares]
    for block in reversed(range(4, table_end)):
        offset = len(new)
        new += [opening, *words[words[block] + 1 : words.index(-1, words[block])], -1]
        new[block] = offset
    return replaced(lumps, BLOCKMAP=np.array(new, "<i2").tobytes())


@pytest.mark.parametrize("dummy", [None, 5])
def test_block_lists_may_open_with_any_one_linedef(dummy):
    plain = built(pillar_grid(6, 6).lumps())
    lumps = with_dummy(plain, dummy)

    assert codes(lumps) == codes(plain)
    assert checked(lumps).engines == checked(plain).engines
    assert rebuild(lumps, repair=True)[0] == lumps


def test_block_lists_may_not_open_with_a_linedef_that_does_not_exist():
    assert "bad-blockmap" in codes(with_dummy(built(pillar_grid(6, 6).lumps()), 999))


@pytest.mark.parametrize(
    ("cover", "is_missed"),
    [
        (((0, 0), (0, 96)), False),
        (((0, 0), (0, 80)), True),
        (((0, 96), (0, 0)), True),
        (((8, 0), (8, 96)), True),
    ],
)
def test_a_wall_need_not_be_listed_under_a_longer_one_that_is(cover, is_missed):
    sketch = Sketch().loop([(0, 0), (0, 48), (0, 96), (96, 96), (96, 0)]).thing(40, 40)
    sketch.line(*cover)

    # One block, which lists all but the two halves of the west wall.
    blockmap = np.array([-8, -8, 1, 1, 5, 0, 2, 3, 4, 5, -1], "<i2").tobytes()
    lumps = replaced(built(sketch.lumps()), BLOCKMAP=blockmap)
    assert ("blockmap-missing" in codes(lumps)) == is_missed


@pytest.mark.parametrize("ending", [b"\r", b"\r\n"])
def test_a_loose_textmap_is_known_behind_a_comment_with_any_line_ending(ending):
    text = (b"// A room\n" + platform_room().text()).replace(b"\n", ending)
    new, report = nodeforge.build_bytes(text)
    assert report.ok and dict(unpack(new))["TEXTMAP"] == text
