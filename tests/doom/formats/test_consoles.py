import math
import struct

import pytest

from nodeforge import FileError, FileReport, Options
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.psx import unpack_lump
from nodeforge.doom.formats.wad import read_wad
from nodeforge.doom.model.limits import LEAF_EDGES
from nodeforge.doom.pipeline.wad import build_wad, maps_in
from tests.doom.formats.test_nodes import two_triangles
from tests.support.sketch import Sketch, drawn, pillar_grid, platform_room
from tests.support.wads import built, checked, faults, pack, rebuild, replaced, unpack


@pytest.mark.parametrize("kind", ["psx", "psx-final", "doom64"])
def test_a_console_map_with_fractions_is_built_and_passes_check(kind):
    lumps = built(platform_room().pillar(20.25, 300.5, 70.125, 350).lumps(kind))
    result = checked(lumps)
    assert (result.map_format, result.figures["sectors"]) == (kind.removesuffix("-final"), 2)
    assert not faults(lumps) and built(lumps) == lumps


def test_leafs_are_the_bytes_of_their_specification():
    words = (3, 0, 0, 1, 1, 2, 2, 3, 1, 3, 0, 4, 3, 5)
    assert dict(built(two_triangles().lumps("doom64")))["LEAFS"] == struct.pack("<14h", *words)


def test_a_miniseg_is_in_leafs_but_not_in_segs():
    room = drawn("""
        a---b
        |   c---d
        f-------e
    """)
    lumps = dict(built(room.lumps("psx")))
    assert (len(lumps["SEGS"]) // 12, lumps["LEAFS"].count(b"\xff\xff")) == (7, 2)


def test_a_round_room_is_cut_until_its_leaves_fit():
    turns = [-step * math.tau / 80 for step in range(80)]
    sketch = Sketch().loop([(round(2000 * math.cos(t)), round(2000 * math.sin(t))) for t in turns])
    assert checked(built(sketch.lumps("psx"))).figures["subsectors"] >= 4


def test_a_map_past_the_psx_lump_size_fails():
    assert "the PSX loads 65,536" in rebuild(pillar_grid(40, 40).lumps("psx"))[1].cause


def test_check_finds_damaged_leafs():
    lumps = built(two_triangles().lumps("psx"))
    assert faults(replaced(lumps, LEAFS=dict(lumps)["LEAFS"][:14])) == {"console"}
    assert faults(replaced(lumps, LEAFS=dict(lumps)["LEAFS"][:-2] + b"\x40\0")) == {"console"}


def test_the_codec_copies_overlapping_runs_and_refuses_damage():
    packed = bytes([0b1100, *b"ab", 0x00, 0x14, 0, 0])
    assert unpack_lump("X", packed, 7) == b"abababa"
    for data, size in [(packed, 8), (packed[:4], 7), (bytes([1, 9, 9]), 10), (packed, 2**31 - 1)]:
        with pytest.raises(FileError):
            unpack_lump("X", data, size)


def literals(data):
    groups = [data[at : at + 8] for at in range(0, len(data) + 1, 8)]
    return b"".join(bytes([1 << len(g) & 0xFF]) + g for g in groups) + b"\0\0"


def run(data):
    return b"".join(build_wad(data, Options(), Threads(), FileReport(path="")) or [data])


def test_compressed_lumps_are_read_and_stay_as_they_were_stored():
    plain = [*platform_room().lumps("psx"), ("ENDOFWAD", b"")]
    data = bytearray(pack([(n, literals(d) if d else d) for n, d in plain]))
    for index, (_, content) in enumerate(plain):
        entry = len(data) - 16 * (len(plain) - index)
        struct.pack_into("<i", data, entry + 4, len(content))
        data[entry + 8] |= 0x80 * bool(content)
    result = run(bytes(data))
    lumps = read_wad(result).lumps
    assert [(lump.name, lump.data) for lump in lumps] == built(plain)
    assert literals(dict(plain)["LINEDEFS"]) in result and lumps[2].raw_name == b"\xccINEDEFS"
    assert all(lump.source_offset % 4 == 0 for lump in lumps) and run(result) == result


def test_a_map_nested_in_a_lump_is_built_in_place():
    inner = platform_room().lumps("doom64")
    result = run(pack([("A", b"1"), ("MAP01", pack(inner)), ("B", b"2")]))
    first, (name, nested), last = unpack(result)
    assert (first, name, unpack(nested), last) == (("A", b"1"), "MAP01", built(inner), ("B", b"2"))
    assert [source.format for source in maps_in(result)] == ["doom64"]


def test_a_crowded_leaf_is_a_flaw_and_the_console_still_loads_the_map(monkeypatch):
    lumps = built(two_triangles().lumps("psx"))
    monkeypatch.setitem(LEAF_EDGES, "psx", 2)

    result = checked(lumps)
    assert (result.verdict, result.engines) == ("flawed", ["PSX Doom"])
