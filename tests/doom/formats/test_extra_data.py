"""Polyobjects that Eternity's ExtraData marks."""

import random
import struct

import pytest

from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.model.polyobjects import find_polyobjects, polyobject_lines
from tests.doom.bsp.test_polyobjects import diamond, subsectors_in_the_diamond
from tests.support.wads import built, codes, rebuild, source_of

EMAPINFO = b"[MAP02]\nextradata = OTHER\n[map01]\r\n// extradata = NO\n ExtraData = extra ; ours\n"
START = "linedef { recordnum = 1; special = Polyobj_StartLine; args = { 7 } }\n"
THINGS = "mapthing { recordnum 8 type 9300 } mapthing { recordnum 9 type thing:EEPolyObjSpawnSpot }"


def drawn(extra, special=270, tags=(1,), control_things=False):
    """Polyobject 7 is a pillar. Another is nearer to the anchor, and has a line with record 7."""
    sketch = diamond(start=0)
    for line, tag in zip(sketch.lines[-4:], tags, strict=False):
        line.special, line.tag = special, tag
    own = list(range(len(sketch.lines) - 4, len(sketch.lines)))

    sketch.pillar(1050, 50, 1060, 60, 2)
    sketch.lines[-1].special, sketch.lines[-1].tag = 270, 7
    sketch.things[-2:] = [(1045, 45, 9300, 7), (45, 45, 9301, 7)]

    things = bytearray(dict(sketch.lumps())["THINGS"])
    if control_things:
        struct.pack_into("<2h", things, len(things) - 14, 5004, 8)
        struct.pack_into("<2h", things, len(things) - 4, 5004, 9)
    lumps = sketch.lumps(THINGS=bytes(things))
    return [*lumps, ("EMAPINFO", EMAPINFO), ("EXTRA", extra.encode("latin-1"))], own


def lines_found(lumps):
    polyobjects, _ = find_polyobjects(read_level(source_of(lumps)), "auto")
    assert all(each.may_share for each in polyobjects)
    return {each.number: each.lines.tolist() for each in polyobjects}


@pytest.mark.parametrize(
    ("special", "extra"),
    [
        (270, START),
        (348, "linedef { recordnum = 1; args = { 7, 0 } }"),
        (270, "LINEDEF{recordnum 0x1 args 07,2 special 348}\0junk"),
        (270, "linedef { recordnum 1 special '348' args {} args+={7} }"),
        (270, f'sector {{ recordnum 1 flags "}}" }} # {{\n{START} /* linedef {{recordnum 1}} */'),
    ],
)
def test_a_start_line_goes_by_its_record_and_not_by_tag_or_distance(special, extra):
    lumps, own = drawn(extra, special)
    assert lines_found(lumps) == {7: own}
    assert polyobject_lines(read_level(source_of(lumps))).nonzero()[0].tolist() == own


@pytest.mark.parametrize("special", [270, 349])
def test_explicit_lines_have_a_record_each_which_gives_their_order(special):
    extra = "".join(
        f"linedef {{ recordnum {record} special Polyobj_ExplicitLine args 7, {order} }}"
        for record, order in [(1, 3), (2, 1), (3, 2), (4, 0)]
    )
    lumps, own = drawn(extra, special, tags=(1, 2, 3, 4))
    assert lines_found(lumps) == {7: [own[1], own[2], own[0]]}


def test_a_line_without_a_record_marks_nothing():
    lumps, _ = drawn(START, 348, tags=(7,))
    assert lines_found(lumps) == {}


def test_anchor_and_start_spot_may_be_records():
    lumps, _ = drawn(START + THINGS, control_things=True)
    assert subsectors_in_the_diamond(built(lumps, polyobjects="none")) > 1
    result, report = rebuild(lumps)
    assert (subsectors_in_the_diamond(result), report.warnings) == (1, [])


def test_the_level_header_comes_before_emapinfo():
    lumps, own = drawn("")
    lumps[0] = ("MAP01", b'[level info]\nextradata "mine"\n')
    lumps.append(("MINE", START.encode()))
    assert lines_found(lumps) == {7: own}
    assert lines_found([lump for lump in lumps if lump[0] != "EMAPINFO"]) == {7: own}


@pytest.mark.parametrize(
    ("extra", "why"),
    [
        (None, "is not in this WAD"),
        (START + "linedef { args = { 1,", "ends inside its record 2"),
        ("vertex { }", "has no linedef, mapthing or sector as its record 1"),
    ],
)
def test_a_lump_that_cannot_be_read_gets_a_warning_and_a_guess(extra, why):
    lumps, _ = drawn(extra or "")
    result, report = rebuild(lumps[:-1] if extra is None else lumps)
    assert f"its ExtraData lump EXTRA {why}," in report.warnings[0]
    assert "bad-record" in codes(result)
    assert list(lines_found(result)) == [7]


def test_damaged_text_is_read_or_warned_of():
    rng = random.Random(1)
    pieces = [*(START + THINGS).split(), *"\"'\\/,", "/*", "+=", "9" * 5000, "-1", "08", "\xff"]
    outcomes = set()
    for _ in range(100):
        words = (START + THINGS).split()
        words[rng.randrange(len(words))] = rng.choice(pieces)
        level = read_level(source_of(drawn(" ".join(words), control_things=True)[0]))
        assert (level.extra_data is None) == bool(level.messages)
        outcomes.add(len(find_polyobjects(level, "auto")[0]))
    assert outcomes == {0, 1}
