import struct

import pytest

from tests.support.sketch import platform_room
from tests.support.wads import built, faults, rebuild, rebuild_all, replaced

DEMO = [("DEMO1", b"\x6d")]


@pytest.fixture(scope="module")
def quirky():
    """Sound, but in no lump what a rebuild would write."""
    lumps = built(platform_room().box(10, 10, 20, 20, 2, 0).lumps(), blockmap_style="boom", gl="v5")
    return replaced(lumps, REJECT=b"\2\0", NODES=dict(lumps)["NODES"] + b"x")


def changed(lumps):
    result, _ = rebuild(lumps, repair=True)
    assert not faults(result)
    return {name for (name, old), (_, new) in zip(lumps, result, strict=True) if old != new}


def test_only_what_is_broken_is_rebuilt(quirky):
    blockmap = dict(quirky)["BLOCKMAP"]
    assert changed(quirky) == set()
    assert changed(replaced(quirky, SEGS=b"\xff" * 12)) == {"SEGS", "NODES"}
    assert changed(replaced(quirky, GL_SEGS=b"\xff" * 16)) == {"GL_SEGS"}
    assert changed(replaced(quirky, BLOCKMAP=blockmap[:8] + b"\2\0" + blockmap[10:])) == {
        "BLOCKMAP"
    }
    assert changed(replaced(quirky, BLOCKMAP=b"")) == {"BLOCKMAP"}


def test_a_blemish_is_only_reported(quirky):
    shifted = replaced(quirky, BLOCKMAP=struct.pack("<h", 3) + dict(quirky)["BLOCKMAP"][2:])
    lumps, report = rebuild(shifted, repair=True)
    assert lumps == shifted and "misses a line" in report.warnings[0]


def test_a_short_reject_is_padded_unless_there_are_demos(quirky):
    short = replaced(quirky, REJECT=b"\2")
    assert built(short, repair=True) == quirky
    lumps, report = rebuild(short + DEMO, repair=True)
    assert lumps == short + DEMO and "demos" in report.warnings[0]


def test_a_full_rebuild_warns_of_demos(quirky):
    assert "demos" in rebuild_all(quirky + DEMO)[1].warnings[0]
    assert rebuild_all(quirky)[1].warnings == []
