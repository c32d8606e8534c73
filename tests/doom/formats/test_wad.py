import struct

import pytest

from nodeforge import FileError
from nodeforge.doom.formats.wad import read_wad, write_wad
from tests.support.wads import pack

GOOD = pack([("A", b"1234"), ("THINGS", b"56")])


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"", "empty"),
        (b"PWAD\1", "header is incomplete"),
        (b"RIFF" + GOOD[4:], "not a WAD"),
        (GOOD[:-1], "directory"),
        (GOOD[:4] + struct.pack("<i", 2**31 - 1) + GOOD[8:], "2147483647 lumps"),
        (GOOD[:4] + struct.pack("<i", -1) + GOOD[8:], "-1 lumps"),
        (GOOD[:8] + struct.pack("<i", -16) + GOOD[12:], "at byte -16"),
        (GOOD[:-12] + struct.pack("<i", 999) + GOOD[-8:], r"lump 1 \(THINGS, 999 bytes"),
        (GOOD[:-12] + struct.pack("<i", -2) + GOOD[-8:], "lump 1"),
    ],
)
def test_a_broken_container_names_its_cause(data, complaint):
    with pytest.raises(FileError, match=complaint):
        read_wad(data)


def test_shared_data_stays_shared_and_names_keep_their_junk():
    entries = [(12, 4, b"a\0junk"), (12, 4, b"B"), (-999, 0, b"EMPTY")]
    directory = b"".join(struct.pack("<ii8s", *entry) for entry in entries)
    data = struct.pack("<4sii", b"IWAD", 3, 16) + b"1234" + directory
    wad = read_wad(data)
    assert [lump.name for lump in wad.lumps] == ["A", "B", "EMPTY"]
    assert b"".join(write_wad(wad)) == data[:-16] + struct.pack("<ii8s", 16, 0, b"EMPTY")
