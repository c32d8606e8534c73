import struct

import pytest

from nodeforge.doom.formats.blockmap import read_blockmap
from tests.doom.reject.test_rmb import corridor, picture
from tests.support.sketch import drawn
from tests.support.wads import built, codes, faults, rebuild, replaced, stored


def marked(kind="doom", **action):
    sketch = corridor()
    vars(sketch.lines[1]).update(action)
    return sketch.lumps(kind)


def what_line_1_has(lumps):
    level, tree = stored(lumps)
    listed = 1 in read_blockmap(dict(lumps)["BLOCKMAP"], level.line_count).blockmap.lines
    has = 2 in tree.segs.side, 3 in tree.segs.side, listed, "#" not in picture(lumps)
    return " ".join(
        name for name, flag in zip(("front", "back", "blocks", "clear"), has, strict=True) if flag
    )


@pytest.mark.parametrize(
    ("lumps", "options", "expected"),
    [
        (marked(special=1084), {}, "front blocks clear"),
        (marked(special=1085), {}, "back blocks clear"),
        (marked(special=1086), {}, "blocks clear"),
        (marked("hexen", special=108, args=(1, 0, 1)), {}, "front clear"),
        (marked("hexen", special=108, args=(0, 0, 0, 0, 1)), {}, "front back blocks"),
        (marked(tag=997), {"effects": True}, "front back blocks"),
        (marked(tag=998), {"effects": True}, "blocks clear"),
        (marked(tag=999), {"effects": True}, "front back clear"),
    ],
    ids=range(8),
)
def test_an_effect_is_honoured_and_check_knows_it_is_deliberate(lumps, options, expected):
    lumps = built(lumps, **options)
    assert what_line_1_has(lumps) == expected
    assert not faults(lumps) and "deliberate" in codes(lumps)


def test_a_lower_texture_takes_the_segs_off_its_side():
    sides = bytearray(dict(marked())["SIDEDEFS"])
    sides[30 * 2 + 12 : 30 * 2 + 20] = b"BSPNOSEG"
    assert what_line_1_has(built(replaced(marked(), SIDEDEFS=bytes(sides)))) == "back blocks clear"


@pytest.mark.parametrize("tag", [997, 998, 999])
def test_a_tag_needs_the_option_and_warns_if_it_was_honoured_before(tag):
    lumps, report = rebuild(marked(tag=tag))
    assert (what_line_1_has(lumps), report.warnings) == ("front back blocks clear", [])
    assert "--effects" in rebuild(built(lumps, effects=True, reject="full"))[1].warnings[-1]


def test_a_teleporter_left_out_of_the_blockmap_for_its_tag_is_a_fault():
    assert faults(built(marked(tag=999, special=97), effects=True)) == {"blockmap-missing"}


@pytest.mark.parametrize(
    ("special", "tag", "angle"),
    [(1080, 90, 32768), (1081, 45, 8192), (1082, 999, 17383), (1083, 5, 5)],
)
def test_a_special_turns_a_segs_angle(special, tag, angle):
    lumps = built(marked(special=special, tag=tag))
    assert [s[2] for s in struct.iter_unpack("<6H", dict(lumps)["SEGS"]) if s[3:5] == (1, 0)] == [
        angle
    ]
    assert codes(lumps) == set() and "no seg angles" in rebuild(lumps, nodes="xnod")[1].warnings[0]


@pytest.mark.parametrize("line", [4, 5])
def test_a_line_tagged_900_is_not_split(line):
    room = drawn("""
        a---b
        |   c---d
        f-------e
    """)
    room.lines[line].tag = 900
    assert (stored(built(room.lumps()))[1].segs.side == 2 * line).sum() == 1


def test_an_effect_that_would_edit_the_map_is_reported():
    assert "not applied" in rebuild(marked(special=1048))[1].warnings[0]
    assert "not applied" in rebuild(marked(special=48, tag=3))[1].notices[0]


@pytest.mark.parametrize("rules", [None, "LENGTH 9"])
def test_a_doom64_sector_with_special_666_is_blind(rules):
    lumps = corridor().lumps("doom64")
    sectors = bytearray(dict(lumps)["SECTORS"])
    struct.pack_into("<H", sectors, 2 * 24 + 18, 666)
    lumps, _ = rebuild(replaced(lumps, SECTORS=bytes(sectors)), rules=rules)
    assert picture(lumps) == "..... ..... ##### ..... ....."
    assert not faults(lumps)
    assert {"deliberate", "reject-hand-made"} & set(codes(lumps)) == {"deliberate"}
    assert rebuild(lumps)[1].reject == "full"
