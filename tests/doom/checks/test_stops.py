"""What stops vanilla apart from the built lumps, and a map's ways in and out."""

import struct

import pytest

import nodeforge
from nodeforge.doom.inspection import check_map
from tests.doom.checks.test_damage import poked
from tests.support.sketch import Sketch
from tests.support.wads import built, codes, pack, rebuild, replaced, source_of


def room(*things, special=0, pillars=0, pillar_special=0, **action):
    """A room, with a special on each of its walls, and another on the first lines of pillars."""
    sketch = Sketch().box(0, 0, 2048, 256, special=special)
    for index in range(pillars):
        x = 16 + 24 * index
        sketch.line((x, 200), (x + 8, 200), 0, 0, special=pillar_special, **action)
    for index, kind in enumerate(things):
        sketch.thing(64 + 64 * index, 64, kind)
    return sketch


def assert_held_to_vanilla(lumps, fits, tmp_path):
    new, report = rebuild(lumps)
    assert ("vanilla" in report.after["engines"]) == fits == (not report.limits_passed)
    assert (rebuild(lumps, target="vanilla")[1].status != "failed") == fits

    (tmp_path / "a.wad").write_bytes(pack(new))
    (result,) = nodeforge.check(tmp_path / "a.wad", rays=0, viewpoints=0, jobs=1).files[0].maps
    assert ("vanilla" in result.engines) == fits
    assert ("vanilla-table" not in {each.code for each in result.findings}) == fits


@pytest.mark.parametrize("count", [64, 65])
@pytest.mark.parametrize(("kind", "special"), [("doom", 48), ("hexen", 101), ("hexen", 121)])
def test_vanilla_has_room_for_64_scrolling_or_named_lines(kind, special, count, tmp_path):
    action = {"args": (1, 0, 0, 0, 0)} if kind == "hexen" else {}
    lumps = room(pillars=count, pillar_special=special, **action).lumps(kind)
    assert_held_to_vanilla(lumps, count == 64, tmp_path)


@pytest.mark.parametrize("count", [4046, 4047])
def test_the_lumps_that_a_build_adds_count_too(count, tmp_path):
    lumps = room().lumps()
    filler = [(f"X{index}", b"") for index in range(count - len(built(lumps)))]
    bare = [(name, data) for name, data in lumps if data or name in ("MAP01", "THINGS")]
    assert_held_to_vanilla(filler + bare, count == 4046, tmp_path)


@pytest.mark.parametrize(("flags", "fits"), [(0x124, False), (0x224, True)])
def test_only_the_thing_ids_of_one_game_count(flags, fits, tmp_path):
    def thing(flags):
        return struct.pack("<7H6x", 1, 64, 64, 0, 0, 14, flags)

    lumps = replaced(room().lumps("hexen"), THINGS=200 * thing(0x7E7) + thing(flags))
    assert_held_to_vanilla(lumps, fits, tmp_path)


@pytest.mark.parametrize("count", [8, 9])
def test_heretic_has_room_for_8_ambient_sounds(count, tmp_path):
    assert_held_to_vanilla(room(1, *count * [1203]).lumps(name="E1M1"), count == 8, tmp_path)


def test_what_stops_vanilla_in_play_is_a_warning():
    assert "vanilla-stops" in codes(built(room(special=1).lumps()))
    assert "vanilla-stops" in codes(built(room(1, 89).lumps()))
    assert "vanilla-stops" not in codes(built(room(1, 89, 87).lumps()))
    assert "vanilla-stops" in codes(poked(built(room().lumps()), "SECTORS", 11, 6))


@pytest.mark.parametrize("count", [22, 23])
def test_a_rising_floor_has_room_for_22_higher_neighbours(count):
    sketch = Sketch().box(0, 0, 2048, 256, special=18)
    sketch.loop([(16, 16), *((32 + 16 * x, 200) for x in range(count - 1))], 1, 0)
    lumps = poked(poked(built(sketch.lumps()), "SECTORS", 0, 0), "SECTORS", 13, 8)
    assert ("vanilla-stops" in codes(lumps)) == (count == 23)


@pytest.mark.parametrize(
    ("things", "warns"),
    [((1,), False), ((1, 2, 3, 4), False), ((1, 2, 4), True), (3 * [11], True), (4 * [11], False)],
)
def test_a_mode_that_has_starts_needs_enough(things, warns):
    assert ("few-starts" in codes(built(room(*things).lumps()))) == warns


def test_a_map_for_one_player_needs_an_exit():
    def warns(lumps):
        return "no-exit" in {each.code for each in check_map(source_of(built(lumps))).findings}

    assert warns(room(1).lumps())
    assert warns(room(1, 11, 3001).lumps())
    assert warns(room(1, special=11).lumps("hexen"))

    assert not warns(room(1, special=11).lumps())
    assert not warns(room(1, special=74).lumps("hexen"))
    assert not warns(room(1, 88).lumps())
    assert not warns(room(1, 11).lumps())
    assert not warns(room(1, 3003).lumps(name="E1M8"))
    assert not warns(poked(room(1).lumps(), "SECTORS", 11, 11))
    assert not warns([*room(1).lumps(), ("UMAPINFO", b"map MAP01 { bossaction = Fatso, 11, 0 }")])
