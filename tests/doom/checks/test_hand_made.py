"""Which REJECT counts as hand-made, and what a build says when it replaces one."""

import struct

import numpy as np
import pytest

from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.model.reject import as_bytes, is_asymmetric, pack_seen, unpack_seen
from nodeforge.doom.play.hand_made import is_hand_made
from tests.support.random_maps import mesh, scribble
from tests.support.sketch import Sketch
from tests.support.wads import built, checked, rebuild, replaced, source_of

ROOMS = 60


def corridor(count=ROOMS):
    """A straight row of sectors that all see each other. Line i parts sector i from the next."""
    sketch = Sketch()
    for room in range(1, count):
        sketch.line((64 * room, 0), (64 * room, 64), room, room - 1)
    for room in range(count):
        sketch.line((64 * room, 64), (64 * room + 64, 64), room)
        sketch.line((64 * room + 64, 0), (64 * room, 0), room)
    sketch.line((0, 0), (0, 64), 0)
    return sketch.line((64 * count, 64), (64 * count, 0), count - 1)


def hiding(*pairs, lumps=None):
    seen = np.ones((ROOMS, ROOMS), np.bool_)
    for looker, target in pairs:
        seen[looker, target] = False
    return replaced(lumps or built(corridor().lumps()), REJECT=pack_seen(seen))


def safe_spot(sector=7):
    others = np.arange(ROOMS) != sector
    return hiding((sector, others), (others, sector))


def verdict(lumps):
    source = source_of(lumps)
    return is_hand_made(source, read_level(source))


def with_a_corner_moved(lumps):
    vertices = bytearray(dict(lumps)["VERTEXES"])
    struct.pack_into("<hh", vertices, 0, 64, -200)
    return replaced(lumps, VERTEXES=bytes(vertices))


def short_sighted():
    rooms = np.arange(ROOMS)
    return replaced(hiding(), REJECT=pack_seen(abs(rooms[:, None] - rooms) < 5))


@pytest.mark.parametrize(
    "draw",
    [
        safe_spot,
        short_sighted,
        lambda: hiding((3, 4), (4, 3)),
        lambda: hiding((3, 40)),
        lambda: hiding((ROOMS - 1, ROOMS - 1)),
    ],
    ids=["safe spot", "short sight", "neighbours", "one way", "itself"],
)
def test_build_keeps_what_check_calls_hand_made_at_any_number_of_rays(draw):
    lumps = draw()
    assert built(lumps) == lumps
    for rays in (0, 1, 2000):
        assert "reject-hand-made" in {found.code for found in checked(lumps, rays).findings}


def test_a_far_pair_that_a_builder_missed_is_replaced_in_silence():
    lumps, report = rebuild(hiding((3, 40), (40, 3)))
    assert not any(dict(lumps)["REJECT"])
    assert report.changes == []


def test_a_line_not_flagged_two_sided_may_part_its_sectors():
    lumps = hiding((0, 1), (1, 0))
    linedefs = bytearray(dict(lumps)["LINEDEFS"])
    linedefs[4] = 0
    assert verdict(lumps)
    assert not verdict(replaced(lumps, LINEDEFS=bytes(linedefs)))


@pytest.mark.parametrize("special", [0, 1])
def test_our_table_for_an_opaque_line_is_not_hand_made(special):
    sketch = corridor()
    sketch.lines[30].tag = 997
    sketch.lines[30].special = special
    lumps = built(sketch.lumps(), effects=True)
    assert not unpack_seen(dict(lumps)["REJECT"], ROOMS)[30, 31]
    assert not verdict(lumps)


@pytest.mark.parametrize("seed", range(20))
def test_our_table_for_a_random_map_is_not_hand_made(seed):
    for sketch in (mesh(seed, 6), scribble(seed, 20, 200)):
        lumps = built(sketch.lumps())
        assert not verdict(lumps)
        assert rebuild(lumps, reject="zero")[1].changes == []


def tiles(across=8):
    """A square hall of square sectors."""
    sketch = Sketch()
    numbers = np.full((across + 2, across + 2), None)
    numbers[1:-1, 1:-1] = np.arange(across * across).reshape(across, across).tolist()
    for x, y in np.ndindex(across + 1, across + 1):
        corner = (64 * x, 64 * y)
        for end, right, left in (
            ((64 * x, 64 * y + 64), numbers[x + 1, y + 1], numbers[x, y + 1]),
            ((64 * x + 64, 64 * y), numbers[x + 1, y], numbers[x + 1, y + 1]),
        ):
            if right is not None:
                sketch.line(corner, end, right, left)
            elif left is not None:
                sketch.line(end, corner, left)
    return built(sketch.lumps())


def test_a_table_for_other_sector_numbers_is_stale_but_a_border_is_not():
    numbers = np.random.default_rng(0).permutation(64)
    seen = abs(numbers[:, None] - numbers) < 35
    lumps, report = rebuild(replaced(tiles(), REJECT=pack_seen(seen)))
    assert not any(dict(lumps)["REJECT"])
    assert f"hid {(~seen).sum():,} of" in report.changes[0]

    in_area = np.arange(64) // 16 == 1
    assert verdict(replaced(tiles(), REJECT=pack_seen(in_area[:, None] == in_area)))


@pytest.mark.parametrize("blockmap", ["auto", "empty"])
def test_a_hand_made_table_outlives_the_nodes(blockmap):
    lumps = safe_spot()
    table = dict(lumps)["REJECT"]
    for nodes in ("none", "none", "auto"):
        lumps = built(lumps, nodes=nodes, blockmap=blockmap)
        assert dict(lumps)["REJECT"] == table


@pytest.mark.parametrize("nodes", ["auto", "none"])
def test_nodes_or_else_the_blockmap_show_an_edit(nodes):
    _, report = rebuild(with_a_corner_moved(built(safe_spot(), nodes=nodes)))
    assert report.reject == "full"
    assert "the old REJECT hid" in report.changes[0]


@pytest.mark.parametrize("choice", ["full", "zero", "empty"])
def test_a_replaced_table_is_a_change_only_if_it_hid_what_is_in_view(choice):
    (said,) = rebuild(safe_spot(), reject=choice)[1].changes
    assert "hid 118 of the 3,600 pairs" in said
    assert rebuild(hiding(), reject=choice)[1].changes == []


@pytest.mark.parametrize("share", [0.02, 0.98])
def test_one_unlike_pair_is_found_anywhere(share):
    seen = np.random.default_rng(1).random((21, 21)) < share
    seen = np.triu(seen) | np.triu(seen).T
    everyone = np.ones(21, np.bool_)
    for looker, target in np.ndindex(21, 21):
        flipped = seen.copy()
        flipped[looker, target] ^= True
        assert is_asymmetric(as_bytes(pack_seen(flipped)), everyone) == (looker != target)
