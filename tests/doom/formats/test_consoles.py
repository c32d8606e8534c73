import math
import struct

import numpy as np
import pytest

from nodeforge import FileError, FileReport, Options
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.crowded import with_small_leaves
from nodeforge.doom.checks import consoles
from nodeforge.doom.formats.psx import unpack_lump
from nodeforge.doom.formats.wad import read_wad
from nodeforge.doom.model.level import Points
from nodeforge.doom.model.limits import LEAF_EDGES
from nodeforge.doom.model.locate import PRECISE, locate, subsector_sectors
from nodeforge.doom.model.tree import subsector_areas
from nodeforge.doom.pipeline import steps
from nodeforge.doom.pipeline.wad import build_wad, maps_in
from tests.doom.formats.test_nodes import two_triangles
from tests.support.installed import freedoom
from tests.support.sketch import TEN, Sketch, drawn, pillar_grid, platform_room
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


def edge_counts(lumps):
    words = [word for (word,) in struct.iter_unpack("<h", dict(lumps)["LEAFS"])]
    counts = []
    at = 0
    while at < len(words):
        counts.append(words[at])
        at += 1 + 2 * words[at]
    return counts


def hall_beside_stripes(count):
    """One long two-sided line parts a hall from a room whose far wall is a row of teeth."""
    east = 64 * count
    sketch = Sketch(heights={1: (8, 128)}).thing(32, -64).line((east, 0), (0, 0), 1, 0)
    sketch.line((east, 0), (east, -256), 0).line((east, -256), (0, -256), 0)
    sketch.line((0, -256), (0, 0), 0)

    outline = [(0, 0)]
    for x in range(0, east, 64):
        outline += [(x, 64), (x + 32, 64), (x + 32, 8), (x + 64, 8)]
    for start, end in zip(outline, [*outline[1:], (east, 0)], strict=True):
        sketch.line(start, end, 1)
    return sketch


def ring_of_blades(count):
    """Long walls stand back from a clearing that they all face, and which one wall touches."""
    sketch = Sketch().box(-4000, -4000, 4000, 4000).thing(0, 0)
    for step in range(count):
        turn = complex(math.cos(step * math.tau / count), math.sin(step * math.tau / count))
        near = 0 if step == 0 else 300
        corners = [complex(1000, near), complex(1030, near + 40), complex(1000, near + 60)]
        sketch.loop([(round((c * turn).real), round((c * turn).imag)) for c in corners])
    return sketch


@pytest.mark.parametrize(("kind", "most"), [("psx", 17), ("doom64", 32)])
@pytest.mark.parametrize("sketch", [hall_beside_stripes(40), ring_of_blades(48)])
def test_crowded_leaves_are_split_after_closing(sketch, kind, most):
    lumps = built(sketch.lumps(kind))
    assert max(edge_counts(lumps)) <= most
    assert checked(lumps).verdict == "ok"
    assert built(lumps) == lumps


@pytest.mark.parametrize("lean", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_small_leaves_cover_the_same_floor_with_the_same_sectors(seed, lean):
    level = (ring_of_blades(30 + seed) if seed % 2 else hall_beside_stripes(9 + seed)).level()
    closed = steps.build_tree(level, closed=True)
    small = with_small_leaves(level, closed, 5, lean=lean)
    assert np.diff(small.starts).max() <= 5 < np.diff(closed.starts).max()

    def area_by_sector(tree):
        return np.bincount(subsector_sectors(level, tree), subsector_areas(tree))

    assert area_by_sector(small) == pytest.approx(area_by_sector(closed))
    assert (small.segs.side[small.starts[:-1]] >= 0).all()

    # The middle of each leaf's corners is inside it, so the nodes must lead there.
    counts = np.diff(small.starts)
    x, y = (np.bincount(small.owners, ends) / counts for ends in (small.segs.x1, small.segs.y1))
    found = locate(small, Points(x.astype(np.int64), y.astype(np.int64)), PRECISE)
    has_room = subsector_areas(small) > 16
    assert (found == np.arange(small.subsector_count))[has_room].all()


@pytest.mark.parametrize("repair", [False, True])
@pytest.mark.parametrize(("kind", "after"), [("doom64", []), ("psx", [("ENDOFWAD", b"")])])
def test_a_missing_leafs_is_added_in_its_place(kind, after, repair):
    whole = platform_room().lumps(kind) + after
    without = [lump for lump in whole if lump[0] != "LEAFS"]
    assert built(without, repair=repair) == built(whole, repair=repair)


def test_more_edges_than_doom_64_can_number_are_refused(monkeypatch):
    source = pillar_grid(63, 63).lumps("doom64")
    assert "edges, and consoles number 32,768" in rebuild(source)[1].cause

    monkeypatch.setattr(consoles, "CONSOLE_INDICES", 1 << 20)
    lumps = built(source)
    monkeypatch.undo()
    assert sum(edge_counts(lumps)) > 32768
    assert (checked(lumps).verdict, faults(lumps)) == ("broken", {"console"})


def as_console_map(source, kind):
    """Convert a Doom map's records. The texture numbers mean nothing."""
    lumps = dict.fromkeys(TEN, b"") | {"LEAFS": b""}
    records = {name: bytes(source.data(name)) for name in TEN}

    points = np.frombuffer(records["VERTEXES"], "<i2").astype("<i4") << 16
    lumps["VERTEXES"] = points.tobytes()
    sides = np.frombuffer(records["SIDEDEFS"], "<u2").reshape(-1, 15)
    sectors = np.frombuffer(records["SECTORS"], "<u2").reshape(-1, 13)
    lines = np.frombuffer(records["LINEDEFS"], "<u2").reshape(-1, 7)
    things = np.frombuffer(records["THINGS"], "<u2").reshape(-1, 5)

    if kind == "psx":
        sectors = np.pad(sectors, [(0, 0), (0, 1)])
    else:
        sides = sides[:, [0, 1, 2, 6, 10, 14]]
        sectors = np.pad(sectors[:, :2], [(0, 0), (0, 10)])
        lines = np.insert(lines & [0xFFFF, 0xFFFF, 7, 0, 0, 0xFFFF, 0xFFFF], 3, 0, axis=1)
        things = np.insert(things, [2, 5], 0, axis=1)
        lumps |= {"LIGHTS": b"", "MACROS": b""}

    tables = {"SIDEDEFS": sides, "SECTORS": sectors, "LINEDEFS": lines, "THINGS": things}
    lumps |= {name: table.astype("<u2").tobytes() for name, table in tables.items()}
    return [(source.name, b""), *lumps.items()]


@pytest.mark.parametrize(("kind", "most"), [("psx", 17), ("doom64", 32)])
def test_freedoom_2_builds_for_consoles_unless_its_own_lumps_are_too_large(kind, most):
    for source in maps_in(freedoom("freedoom2.wad").read_bytes()):
        lumps = as_console_map(source, kind)
        result, report = rebuild(lumps, reject="zero")

        if kind == "psx" and max(len(data) for _, data in lumps) > 65536:
            assert "the PSX loads 65,536" in report.cause
        else:
            assert not report.cause, source.name
            assert max(edge_counts(result)) <= most
            assert not faults(result), source.name


def row_of_rooms(count, shift=0.0):
    sketch = Sketch().thing(32, 32)
    for room in range(count):
        sketch.box(128 * room + shift, shift, 128 * room + 64 + shift, 64 + shift, room)
    return sketch


@pytest.mark.parametrize("kind", ["psx", "psx-final"])
@pytest.mark.parametrize("rooms", [1, 2, 13, 26])  # 13 sectors have the bytes of 14 or 8 of Doom's
@pytest.mark.parametrize("shift", [0.0, 0.25])
def test_a_psx_map_before_its_first_build_keeps_every_vertex(kind, rooms, shift):
    bare = row_of_rooms(rooms, shift).lumps(kind, LEAFS=None)
    lumps, report = rebuild(bare)

    assert (report.status, report.map_format) == ("built", "psx")
    assert dict(lumps)["VERTEXES"].startswith(dict(bare)["VERTEXES"])


@pytest.mark.parametrize("rooms", [1, 8, 14])
@pytest.mark.parametrize("after", [[], [("ENDOFWAD", b"")]])
def test_a_doom_map_with_many_old_split_vertices_is_no_psx_map(rooms, after):
    bare = row_of_rooms(rooms).lumps()
    with_splits = replaced(bare, VERTEXES=dict(bare)["VERTEXES"] * 3)
    assert rebuild([*with_splits, *after])[1].map_format == "doom"


@pytest.mark.parametrize(
    ("kind", "changes", "named"),
    [
        ("hexen", {"BEHAVIOR": None}, "BEHAVIOR"),
        ("doom64", {"LIGHTS": None, "MACROS": None}, "Doom 64"),
        ("doom64", {"LEAFS": None, "LIGHTS": None, "MACROS": None}, "Doom 64"),
        ("doom", {"BEHAVIOR": b"ACS"}, "hexen"),
    ],
)
@pytest.mark.parametrize("rooms", [1, 2, 7])
def test_a_map_whose_records_belie_its_lumps_is_refused_whole(kind, changes, named, rooms):
    bare = row_of_rooms(rooms).lumps(kind, **changes)
    lumps, report = rebuild(bare)

    assert report.status == "failed" and named in report.cause
    assert lumps == bare
