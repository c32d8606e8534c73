"""No number wraps in a lump that is written, and none leads astray in a lump that is read."""

import struct

import pytest

from nodeforge import build_bytes
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import built, faults, pack, rebuild, replaced

QUICK = {"reject": "zero"}


def assert_refused(lumps, phrase, **options):
    new, report = rebuild(lumps, **options)
    assert (report.status, new) == ("failed", lumps)
    assert phrase in report.cause


def after_unused_vertices(count):
    """A room round a slanted platform, whose eight vertices come after `count` unused ones."""
    sketch = Sketch(
        vertices={(number % 256, -1 - number // 256): number for number in range(count)}
    )
    sketch.box(0, 0, 512, 512)
    return sketch.loop([(200, 150), (150, 301), (330, 350), (371, 190)], 1, 0)


def lattice(count):
    """Crossing lines, which have some 4 * count * count segs but half as many vertices."""
    size = 8 * (count + 1)
    sketch = Sketch().box(0, 0, size, size)
    for step in range(8, size, 8):
        sketch.line((step, 4), (step, size - 4), 0, 0).line((4, step), (size - 4, step), 0, 0)
    return sketch


# Nodes


def test_regular_nodes_refuse_too_many_segs_alone():
    assert_refused(lattice(130).lumps(), "segs, and regular", nodes="regular", **QUICK)


def test_split_vertices_count_toward_the_limit_of_regular_nodes():
    lumps = after_unused_vertices(65535 - 8).lumps()
    assert_refused(lumps, "vertices, and regular", nodes="regular")
    assert rebuild(lumps)[1].nodes == "xnod"


def test_gl_v2_numbers_the_maps_vertices_only_below_its_flag():
    assert not faults(built(after_unused_vertices(32768 - 8).lumps(), gl="v2"))
    assert_refused(after_unused_vertices(32769 - 8).lumps(), "vertices, and GL V2", gl="v2")


def test_gl_v1_is_refused_if_its_first_vertex_would_spell_a_magic():
    sketch = platform_room()
    x, y = struct.unpack_from("<2h", dict(built(sketch.lumps(), gl="v1"))["GL_VERT"])
    magic_x, magic_y = struct.unpack("<2h", b"gNd2")
    sketch.vertices = [(u + magic_x - x, v + magic_y - y) for u, v in sketch.vertices]

    assert_refused(sketch.lumps(), "by chance", gl="v1")


def test_gl_v2_is_refused_if_its_first_seg_would_spell_a_magic():
    start, end = struct.unpack("<2H", b"gNd3")
    points = [(0, 0)] * (start + 1)
    points[end] = (0, 64)
    points[1] = (64, 0)
    sketch = Sketch(vertices={(0, 0): start, (0, 64): end, (64, 0): 1})
    sketch.loop([(0, 0), (0, 64), (64, 0)])
    sketch.vertices = points

    assert_refused(sketch.lumps(), "by chance", gl="v2")


def test_udmf_is_not_measured_against_vanillas_limits():
    _, report = rebuild(lattice(92).lumps("udmf"))
    assert report.segs > 32768 and report.limits_passed == []


# Consoles


def test_a_console_map_can_be_left_without_nodes():
    assert dict(built(platform_room().lumps("psx"), nodes="none"))["LEAFS"] == b""


def test_a_console_refuses_more_vertices_than_it_can_number():
    assert_refused(after_unused_vertices(32768 - 8).lumps("doom64"), "consoles hold")


@pytest.mark.parametrize(
    ("word", "value"),
    [(0, -1), (0, 30000), (1, -1), (1, 30000), (2, -2), (2, 30000)],
    ids=["count < 0", "count", "vertex < 0", "vertex", "seg < -1", "seg"],
)
def test_a_number_out_of_range_in_leafs_is_found_and_repaired(word, value):
    sound = built(platform_room().lumps("doom64"))
    leafs = bytearray(dict(sound)["LEAFS"])
    struct.pack_into("<h", leafs, 2 * word, value)
    damaged = replaced(sound, LEAFS=bytes(leafs))

    assert faults(damaged) == {"console"}
    assert built(damaged, repair=True) == sound


def test_leafs_with_a_leaf_too_many_is_a_fault():
    sound = built(platform_room().lumps("doom64"))
    assert faults(replaced(sound, LEAFS=dict(sound)["LEAFS"] + bytes(2))) == {"console"}


# BLOCKMAP


def words(*values):
    return struct.pack(f"<{len(values)}H", *values)


@pytest.mark.parametrize(
    ("lump", "phrase"),
    [
        (words(0, 0, 1), "too short"),
        (words(0, 0, 0, 1, 5, 0, 0xFFFF), "too short"),
        (words(0, 0, 2, 2, 5, 0, 0xFFFF), "too short"),
        (words(0, 0, 1, 1, 5, 0, 4, 0xFFFF), "linedef 4"),
        (words(0, 0, 1, 1, 0, 0, 1, 0xFFFF), "outside the lists"),
        (words(0, 0, 1, 1, 99, 0, 1, 0xFFFF), "outside the lists"),
        (words(0, 0, 1, 1, 5, 0, 1), "no end"),
        # 12,000 lists, each a word further into one run of 12,000 lines.
        (words(0, 0, 120, 100, *range(12004, 24004), *[1] * 12000, 0xFFFF), "without end"),
        # The offset of the second list, 65,541, has wrapped to that of the first.
        (words(0, 0, 1, 1, 5, *[0] * 65535, 0xFFFF, 0, 1, 0xFFFF), "wrapped"),
    ],
    ids=range(9),
)
def test_a_blockmap_that_would_lead_an_engine_astray_cannot_be_kept(lump, phrase):
    assert_refused(Sketch().box(0, 0, 64, 64).lumps(BLOCKMAP=lump), phrase, blockmap="keep")


def test_a_regular_blockmap_refuses_a_linedef_whose_number_ends_a_list():
    # Lines with tag 999 are in no list, so the lump itself would be small.
    sketch = Sketch().line((8, 8), (8, 8), 0, tag=999)
    sketch.lines *= 65532
    lumps = sketch.box(0, 0, 64, 64).lumps()
    assert_refused(
        lumps, "65,536 linedefs", blockmap="regular", nodes="none", effects=True, **QUICK
    )


# The WAD


def test_lumps_that_overlap_cannot_grow_a_wad_past_2_gib():
    wad = pack([*platform_room().lumps(), ("FILLER", bytes(1 << 20))])
    count, directory = struct.unpack_from("<2i", wad, 4)
    overlapping = [struct.pack("<2i8s", 12, (1 << 20) - less, b"PART") for less in range(2100)]
    wad = struct.pack("<4s2i", b"PWAD", count + 2100, directory) + wad[12:] + b"".join(overlapping)

    new, report = build_bytes(wad)
    assert "2 GiB" in report.cause and new == wad


def test_a_maps_lump_before_the_start_of_the_file_is_refused():
    wad = pack(platform_room().lumps(BLOCKMAP=b"1234"))
    wad = wad[:-16] + struct.pack("<i", -8) + wad[-12:]

    new, report = build_bytes(wad)
    assert "lies outside" in report.cause and new == wad
