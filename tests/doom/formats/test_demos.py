import pytest

from nodeforge.doom.formats.demos import ANYWHERE, demos_in, maps_in_reach
from nodeforge.doom.formats.maps import find_maps
from nodeforge.doom.model.lump import new_lump
from tests.support.sketch import Sketch

TICS = bytes([25, 0, 0, 0]) * 10 + b"\x80"
OPTIONS = bytes(66) + b"\1" + bytes(31)
MBF21 = b"\xdd\x1dMBF\xe6\0\3\2\7" + OPTIONS


def vanilla(episode, number, version=109):
    return bytes([version, 3, episode, number, 0, 0, 7, 0, 0, 1, 0, 0, 0]) + TICS


def starts(data, name="RECORD"):
    return [start for start, _ in demos_in([new_lump(name, data)]).starts]


@pytest.mark.parametrize(
    "header",
    [
        b"\3\2\7\1\0\0\0",  # Doom 1.2 and Heretic
        b"\3\2\7\x33\0\0\0",  # with a port's flags
        b"\3\2\7\1\2" + bytes(14),  # Hexen's mage
        *[vanilla(2, 7, version)[:13] for version in range(104, 112)],
        *[bytes([version]) + b"\x1dBoom\xe6\0\3\2\7" + OPTIONS for version in (200, 201, 202)],
        b"\xcb\x1dBoom\xe6\3\2\7" + OPTIONS,  # LxDoom
        *[bytes([version]) + b"\x1dMBF\xe6\0\0\3\2\7" + OPTIONS for version in (203, 210, 214)],
        b"\xd6\x1dBoom\xe6\0\3\2\7" + OPTIONS,
        MBF21,
        *[b"\xff\x1dDSDA\xe6" + bytes([v]) + b"\n" * (7 + v) + MBF21 for v in (1, 2, 3)],
    ],
)
def test_each_header_gives_its_episode_and_map(header):
    assert starts(header + TICS) == [(2, 7)]
    assert starts(header + TICS + b"PWAD and a port's settings") == [(2, 7)]


@pytest.mark.parametrize(
    "header",
    [
        b"\x65\2\2" + bytes(5) + b"\1" + bytes(7),  # Strife
        b"\xffPR+UM\0\1\1\0\x08UMAPINFOMAP05\0\0\0" + vanilla(1, 5),
        b"\xffETERN\0",
        b"FORM\0\0\1\0ZDEM",
        b"\xff\x1dDSDA\xe6\x09" + bytes(20),
        b"\xde\x1dMBF\xe6\0" + OPTIONS,
    ],
)
def test_a_demo_whose_route_is_not_known_may_go_anywhere(header):
    assert starts(header + TICS) == [ANYWHERE]


@pytest.mark.parametrize(
    "data",
    [
        bytes([0, 0, 0, 31, 23, 11, 23, 15, 7]) * 90,  # a palette
        bytes(range(256)) * 34,  # a colour map
        b"\1" * 4096,  # a flat
        b"\3\0\x11\x2b" + b"\x80" * 99,  # a sound
        b"\0\1\x40\0" + bytes(4) + b"\x80" * 99,  # a picture that is 256 wide
        b"FORM\0\0\1\0ILBM",
        b"map by me",
        vanilla(1, 1)[:9],
        b"",
    ],
)
def test_other_lumps_are_not_demos(data):
    assert starts(data) == []


def test_demo1_counts_in_an_unknown_format_but_not_as_a_stub_or_a_note():
    assert starts(b"\2\0\0\0\5\0\0\0" + bytes(99), "DEMO1") == [ANYWHERE]
    assert starts(b"\x80", "DEMO1") == starts(b"no demo here\r\n", "DEMO1") == []


def reach(demo, names, *others, kind="doom", special=0):
    room = Sketch().box(0, 0, 64, 64, special=special)
    pairs = [lump for name in names for lump in room.lumps(kind, name)]
    lumps = [new_lump(*pair) for pair in [*pairs, ("DEMO1", demo), *others]]
    reached = maps_in_reach(demos_in(lumps), find_maps(lumps))
    return [names.index(name) + 1 for name in names if name in reached]


DOOM2 = [f"MAP{number:02}" for number in range(1, 35)]


@pytest.mark.parametrize(
    ("first", "numbers"),
    [
        (1, range(1, 33)),
        (15, range(15, 33)),
        (16, range(16, 31)),
        (30, [30]),
        (33, [33, 34]),
        (31, range(16, 33)),
        (32, [*range(16, 31), 32]),
    ],
)
def test_a_demo_of_doom_2_goes_on_to_the_end_and_through_the_secret_maps(first, numbers):
    assert reach(vanilla(1, first), DOOM2) == list(numbers)


@pytest.mark.parametrize(
    ("episode", "first", "numbers"),
    [(1, 2, range(2, 10)), (1, 7, range(4, 10)), (4, 9, range(3, 10)), (2, 8, [8])],
)
def test_a_demo_stays_in_its_episode_where_the_secret_map_may_lead_back(episode, first, numbers):
    names = [f"E{each}M{number}" for each in (episode, 3) for number in range(1, 10)]
    assert reach(vanilla(episode, first), names) == list(numbers)


def test_a_secret_exit_to_nowhere_leads_to_map01():
    assert reach(vanilla(1, 20), DOOM2, special=51) == list(range(1, 33))
    assert reach(vanilla(1, 15), DOOM2, special=51) == list(range(15, 33))


def test_map_info_and_scripts_lead_anywhere():
    names = ["MAP01", "MAP20", "CASTLE"]
    demo = vanilla(1, 20)
    assert reach(demo, names) == [2]
    assert reach(demo, names, ("UMAPINFO", b'map MAP20 { next = "CASTLE" }')) == [1, 2, 3]
    assert reach(demo, names, kind="hexen") == reach(demo, names, kind="udmf") == [1, 2, 3]
