"""Maps whose lumps are stray, doubled, misnamed or missing."""

import random
from functools import cache

import pytest

from nodeforge.doom.model.lump import TEN_LUMPS
from nodeforge.doom.pipeline.wad import maps_in
from tests.support.engines import ghost, play, tics_played, walk
from tests.support.sketch import platform_room
from tests.support.wads import built, checked, faults, pack, rebuild, rebuild_all

NOTES = ("NOTES", b"made by hand\n")
TAIL = [("DEHACKED", b"Patch File"), ("S_START", b""), ("ODD", b"\1\2\3"), ("S_END", b"")]
SOURCE_LUMPS = ("THINGS", "LINEDEFS", "SIDEDEFS", "VERTEXES", "SECTORS")
BOTH_WAYS = pytest.mark.parametrize("repair", [False, True], ids=["build", "repair"])


@cache
def good(kind="doom", name="MAP01", gl="auto"):
    return built([(name, b""), *platform_room().lumps(kind)[1:]], gl=gl)


def bare(name):
    return [(name, b""), *[lump for lump in good() if lump[0] in SOURCE_LUMPS]]


def inserted(lumps, place, *more):
    return [*lumps[:place], *more, *lumps[place:]]


def with_name(lumps, place, name):
    return [*lumps[:place], (name, lumps[place][1]), *lumps[place + 1 :]]


@BOTH_WAYS
@pytest.mark.parametrize("kind", ["doom", "hexen", "psx", "doom64"])
def test_a_stranger_goes_after_the_map_wherever_it_stood(kind, repair):
    whole = [lump for lump in good(kind) if lump[0] != "SCRIPTS"]
    for place in range(1, len(whole)):
        lumps, report = rebuild(inserted(whole, place, NOTES) + TAIL, repair=repair)
        assert lumps == [*whole, NOTES, *TAIL], place
        assert "NOTES stands among" in report.warnings[-1]


@BOTH_WAYS
@pytest.mark.parametrize("marker", ["MAP01", "CASTLE"])
def test_a_misnamed_lump_is_read_by_position(marker, repair):
    whole = good(name=marker)
    for place, right in enumerate(TEN_LUMPS, 1):
        for wrong in sorted({"JUNK", *TEN_LUMPS} - {right}):
            lumps, report = rebuild(with_name(whole, place, wrong) + TAIL, repair=repair)
            assert lumps == whole + TAIL, (right, wrong)
            assert f"{right} is named {wrong}" in report.warnings[-1]


@BOTH_WAYS
@pytest.mark.parametrize("marker", ["MAP01", "CASTLE"])
def test_a_missing_things_lump_is_added_empty(marker, repair):
    head, _, *rest = good(name=marker)
    after = good(name="KEEP")
    lumps, report = rebuild_all([*TAIL, head, *rest, *after], repair=repair)
    assert lumps == [*TAIL, head, ("THINGS", b""), *rest, *after]
    assert "no THINGS" in report.maps[0].warnings[-1]


@pytest.mark.parametrize("length", [5, 9, 10, 11])
@pytest.mark.parametrize(
    "after",
    [TAIL, [NOTES], [NOTES, ("BEHAVIOR", b"ACS\0")], [("EMPTY", b"")], [("GL_LOGO", b"\1")], []],
)
def test_what_follows_a_map_is_not_swallowed(length, after):
    first = bare("MAP01") if length == 5 else good()[:length]
    for second in (bare("MAP02"), bare("CASTLE"), [("KEEP", b""), *good()[:0:-1]]):
        maps = maps_in(pack(first + after + second))
        assert [len(each.lumps) for each in maps] == [len(first), len(second)]


@BOTH_WAYS
def test_a_gl_group_that_lacks_a_lump_goes_whole(repair):
    whole = good(gl="v2")
    for place in range(11, 16):
        for damaged in (whole[:place] + whole[place + 1 :], with_name(whole, place, "GL_SEGF")):
            if damaged[11][0] == "GL_SEGF":  # any name will do for a marker that follows its map
                continue
            lumps, report = rebuild(damaged + TAIL, repair=repair)
            assert lumps == whole[:11] + TAIL
            assert "group is removed" in report.warnings[-1]


@BOTH_WAYS
def test_one_gl_group_is_left_in_order(repair):
    whole = good(gl="v2")
    own, group = whole[:11], whole[11:16]
    for damaged in (group * 2, group[::-1], [*group, group[2]], [group[0], *group]):
        assert rebuild(own + damaged + TAIL, repair=repair)[0] == own + group + TAIL
    assert rebuild(own + group + TAIL + group, repair=repair)[0] == own + group + TAIL

    for place in range(1, len(group)):
        lumps, report = rebuild(own + inserted(group, place, NOTES), repair=repair)
        assert lumps == [*own, *group, NOTES]
        assert any("NOTES" in text for text in report.warnings)


def test_gl_groups_at_the_end_go_to_the_maps_that_they_name():
    one, two = good(gl="v2"), good(name="MAP02", gl="v2")
    maps = maps_in(pack(one[:11] + two[:11] + one[11:] + two[11:]))
    assert [(each.gl_marker.name, each.gl_damage) for each in maps] == [
        ("GL_MAP01", ""),
        ("GL_MAP02", ""),
    ]


@pytest.mark.parametrize("seed", range(60))
def test_no_lump_is_lost_and_a_second_build_changes_nothing(seed):
    chance = random.Random(seed)
    damaged, expected, strangers_of = [], [], []
    for name in ("MAP01", "E1M2", "MAP03"):
        whole = good(chance.choice(["doom", "hexen"]), name, chance.choice(["auto", "v2"]))
        whole = [lump for lump in whole if lump[0] not in ("SCRIPTS", "GL_PVS")]
        lumps = list(whole)
        strangers = [(f"X{n}", chance.randbytes(n + 9)) for n in range(chance.randrange(4))]
        if chance.random() < 0.5:
            place = chance.randrange(1, 10)
            lumps.insert(chance.randrange(place + 1, 11), whole[place])
            extra = [whole[place]]
        else:
            extra = []
        for stranger in strangers:
            lumps.insert(chance.randrange(1, len(lumps)), stranger)

        after = chance.choice([[], [NOTES], TAIL])
        damaged += lumps + after
        in_order = [lump for lump in lumps if lump in strangers]
        expected += whole + extra + in_order + after

        # One that stands just before the GL marker is outside the map already.
        ends = [index for index, lump in enumerate(lumps) if lump[0] == "GL_" + name]
        outside = set()
        for index in reversed(range(ends[0] if ends else 0)):
            if lumps[index] not in strangers:
                break
            outside.add(lumps[index])
        strangers_of.append([lump[0] for lump in extra + strangers if lump not in outside])

    repair = bool(seed % 2)
    lumps, report = rebuild_all(damaged, repair=repair)
    assert sorted(lumps) == sorted(expected)
    assert [each for each in lumps if each[0][0] != "X"] == [
        each for each in expected if each[0][0] != "X"
    ]
    for each, names in zip(report.maps, strangers_of, strict=True):
        assert all(name in " ".join(each.warnings) for name in names)

    again, report = rebuild_all(lumps, repair=repair)
    assert again == lumps
    assert [each.warnings for each in report.maps] == [[], [], []]


def test_check_names_each_kind():
    stray = inserted(good("hexen"), 11, NOTES)
    assert faults(stray) == {"lump-order"}
    assert "NOTES" in checked(stray).findings[0].message

    misnamed = with_name(good(), 6, "SEGS")
    assert faults(misnamed) == {"lump-name"}
    lost = set(checked(good()).engines) - set(checked(misnamed).engines)
    assert lost == {"Woof", "Eternity", "GZDoom", "EDGE-Classic", "Helion", "SRB2"}

    assert faults(with_name(good(gl="v2"), 13, "GL_SEGF")) == {"gl-group"}


def test_a_repaired_map_plays_as_the_whole_one_does(tmp_path):
    stray = inserted(good(), 2, NOTES)
    assert not tics_played(play("dsda-doom", tmp_path, stray, walk(35)))

    path = ghost(tmp_path, good(), walk(35))
    assert ghost(tmp_path, built(stray, repair=True), walk(35)) == path

    misnamed = with_name(good(), 6, "SEGS")
    assert ghost(tmp_path, misnamed, walk(35)) == path
    assert ghost(tmp_path, built(misnamed, repair=True), walk(35)) == path
