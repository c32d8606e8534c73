"""Each check, shown failing on a file that is damaged in just that way."""

import struct

import pytest

from tests.support.installed import freedoom_map
from tests.support.peers import peer
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import built, checked, codes, faults, replaced


@pytest.fixture(scope="module")
def good():
    return built(platform_room().lumps())


def poked(lumps, name, word, *values):
    data = bytearray(dict(lumps)[name])
    struct.pack_into(f"<{len(values)}H", data, 2 * word % len(data), *values)
    return replaced(lumps, **{name: bytes(data)})


def words(lumps, name):
    data = dict(lumps)[name]
    return struct.unpack(f"<{len(data) // 2}H", data)


def test_the_undamaged_file_has_no_finding(good):
    assert codes(good) == set()


@pytest.mark.parametrize(
    ("code", "lump", "word", "values"),
    [
        ("bad-nodes", "SEGS", 0, [999]),
        ("bad-nodes", "SEGS", 3, [999]),
        ("bad-nodes", "SEGS", 4, [2]),
        ("bad-nodes", "SSECTORS", 1, [999]),
        ("bad-nodes", "NODES", 12, [999]),
        ("bad-nodes", "NODES", 12, [0x8000 + 999]),
        ("bad-nodes", "NODES", 12, [0]),
        ("subsector-empty", "SSECTORS", 0, [0]),
        ("subsector-reach", "NODES", 12, [0x8000, 0x8000]),
        ("node-direction", "NODES", 2, [0, 0]),
        ("node-box", "NODES", -10, [10]),
        ("wrong-sector", "NODES", -14, [0, 0]),
        ("false-magic", "NODES", 0, [20056, 17487]),
        ("seg-astray", "VERTEXES", -2, [700, 700]),
        ("seg-coverage", "SSECTORS", 0, [1]),
        ("seg-side", "SEGS", 3, [0, 1]),
        ("bad-blockmap", "BLOCKMAP", 4, [9999]),
        ("bad-blockmap", "BLOCKMAP", 4, [2]),
        ("bad-blockmap", "BLOCKMAP", -1, [0]),
        ("bad-blockmap", "BLOCKMAP", -2, [999]),
        ("bad-blockmap", "BLOCKMAP", 2, [999]),
        ("blockmap-missing", "BLOCKMAP", 27 + 3, [7]),
        ("blockmap-missing", "BLOCKMAP", 0, [64]),
        ("unreadable", "LINEDEFS", 0, [999]),
    ],
)
def test_damage_is_a_fault(good, code, lump, word, values):
    assert code in faults(poked(good, lump, word, *values))


def test_two_subsectors_run_together_are_not_convex(good):
    assert "not-convex" in faults(poked(good, "SSECTORS", 0, len(words(good, "SEGS")) // 6, 0))


def test_a_wrong_angle_or_offset_is_a_warning(good):
    turned = (words(good, "SEGS")[2] + 8000) % 65536
    assert codes(poked(good, "SEGS", 2, turned)) == {"seg-texture"}
    assert codes(poked(good, "SEGS", 5, 5000), "warning") == {"seg-texture"}


def test_a_node_that_nothing_leads_to_is_a_warning(good):
    root = len(words(good, "NODES")) // 14 - 1
    assert "node-unused" in codes(poked(good, "NODES", 14 * root + 12, 0x8000, 0x8001))


def test_a_list_without_its_leading_zero_is_a_warning(good):
    assert codes(poked(good, "BLOCKMAP", words(good, "BLOCKMAP")[4], 1)) == {"blockmap-zero"}


def test_sizes_and_order(good):
    assert codes(replaced(good, REJECT=b""), "warning") == {"reject-size"}
    assert codes(replaced(good, BLOCKMAP=b""), "warning") == {"no-blockmap"}
    assert faults(platform_room().lumps()) == {"no-nodes"}
    assert faults([good[0], *reversed(good[1:])]) == {"lump-order"}
    three = built(platform_room().box(10, 10, 20, 20, 2, 0).lumps())
    assert faults(replaced(three, REJECT=b"\0")) == {"reject-size"}


def test_headroom_counts_down_to_vanillas_limits(good):
    assert checked(good).headroom["segs"] == 32768 - len(words(good, "SEGS")) // 6


def test_the_maps_own_defects_are_named_with_their_place():
    sketch = Sketch().box(0, 0, 256, 256).line((-8, 100), (50, 100), 0, 0)
    sketch.line((100, 0), (60, 0), 1)
    assert [f.message for f in checked(built(sketch.lumps())).findings][:3] == [
        "sector 1 is not closed at vertex 6 (100, 0)",
        "linedefs 3 and 5 overlap at (80, 0)",
        "linedefs 0 and 4 cross without a vertex at (0, 100)",
    ]


def test_the_block_corner_that_zdbsp_misses_is_found(tmp_path):
    found = checked(peer("zdbsp", tmp_path, freedoom_map("MAP01"), "-R")).findings
    assert [f.message for f in found] == ["linedef 391 is missing from block (9, 8)"]


def test_the_offsets_that_zdbsp_wraps_are_found(tmp_path):
    sketch = Sketch().box(-16300, -16300, 16300, 16300)
    for index in range(100):
        sketch.pillar(300 * index - 16000, 0, 300 * index - 15990, 10)
    found, row_of_pillars = checked(peer("zdbsp", tmp_path, sketch.lumps(), "-R")).findings
    assert row_of_pillars.code == "solidsegs"
    assert found.severity == "fault" and "wrapped" in found.message
