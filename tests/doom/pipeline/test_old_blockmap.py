"""A new BLOCKMAP loses no engine or limit that the old one met."""

import struct

import pytest

from nodeforge.core.threads import Threads
from nodeforge.doom.pipeline.context import Context, Editor
from nodeforge.doom.pipeline.map import build_map
from nodeforge.options import Options
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import built, checked, rebuild, replaced, source_of


def hall(columns, rows):
    """A room of so many blocks. Linedefs 4 to 7 are a pillar, and 8 to 11 a patch of floor."""
    sketch = Sketch().box(0, 0, 128 * columns - 1, 128 * rows - 1).thing(64, 64)
    return sketch.pillar(300, 300, 400, 400).box(600, 600, 700, 700, 1, 0)


def one_list(columns, rows, lines=range(12), start=None, zero=(0,)):
    """A lump whose blocks all share one list, which starts at word `start`."""
    table_end = 4 + columns * rows
    start = start or table_end
    words = [0, 0, columns, rows, *[start] * (columns * rows), *[0] * (start - table_end)]
    words += [*zero, *lines, 0xFFFF]
    return struct.pack(f"<{len(words)}H", *words)


def with_old(columns, rows, **lump):
    return replaced(built(hall(columns, rows).lumps()), BLOCKMAP=one_list(columns, rows, **lump))


def blockmap(lumps):
    return dict(lumps)["BLOCKMAP"]


@pytest.fixture(scope="module")
def full():
    """A map whose table of blocks leaves no room for a second list within vanilla's limit."""
    lumps = with_old(181, 181, start=32767)
    assert checked(lumps).headroom["blockmap offset"] == 0
    return lumps


@pytest.mark.parametrize("target", ["any", "vanilla"])
def test_a_lump_built_to_the_last_word_of_vanillas_limit_is_kept(full, target):
    lumps, report = rebuild(full, target=target)
    assert (report.blockmap, report.warnings, blockmap(lumps)) == ("kept", [], blockmap(full))
    assert "offsets that vanilla can read" in report.notices[0]
    assert "vanilla" in checked(lumps).engines
    assert built(lumps, target=target) == lumps


def test_one_word_further_there_is_nothing_to_lose():
    assert rebuild(with_old(181, 181, start=32768))[1].blockmap == "regular"


@pytest.mark.parametrize(
    ("lump", "kind"),
    [
        ({"lines": range(8)}, "kept"),
        ({"lines": range(1, 12)}, "kept"),
        ({"lines": range(11, -1, -1), "zero": ()}, "kept"),
        ({"lines": [0, 1, 2, 3, 8, 9, 10, 11]}, "regular"),
    ],
    ids=["no-harmless-lines", "no-line-0", "no-leading-0", "no-pillar"],
)
def test_a_trimmed_lump_fits_but_a_stale_one_does_not(lump, kind):
    assert rebuild(with_old(181, 181, **lump))[1].blockmap == kind


@pytest.mark.parametrize(("depth", "is_compared"), [(2, True), (20, False)])
def test_a_lump_may_miss_a_line_that_only_grazes_a_block(depth, is_compared):
    def room(east):
        return built(Sketch().box(0, 0, 500, 500).pillar(40, 40, east, 80).lumps())

    lumps = replaced(room(128 + depth), BLOCKMAP=blockmap(room(127)))
    assert bool(rebuild(lumps, blockmap="empty")[1].changes) == is_compared


def test_a_lump_is_kept_where_a_new_one_would_overflow_16_bits():
    sketch = hall(256, 255)
    for x in range(1000, 30000, 600):
        sketch.pillar(x, 1000, x + 10, 1010)
    assert rebuild(sketch.lumps())[1].blockmap == "empty"

    old = one_list(256, 255, range(len(sketch.lines)))
    lumps, report = rebuild(sketch.lumps(BLOCKMAP=old))
    assert (report.blockmap, blockmap(lumps)) == ("kept", old)
    assert built(lumps) == lumps


def test_smallest_leaves_a_grid_that_is_too_large_and_a_rebuild_keeps_its_new_one():
    # Each pillar stands on a corner of four blocks, until the origin moves.
    sketch = Sketch().box(0, 0, 8000, 8000)
    for x in range(128, 7800, 128):
        for y in range(128, 7800, 128):
            sketch.pillar(x - 4, y - 4, x + 4, y + 4)
    plain, report = rebuild(sketch.lumps(), nodes="none", reject="zero")
    assert checked(plain, rays=0).headroom["blockmap offset"] < -0.15 * 32767

    old = built(plain, nodes="none", reject="zero", blockmap_style="smallest")
    lumps, report = rebuild(old, nodes="none", reject="zero")
    assert (report.blockmap, report.limits_passed) == ("regular", [])
    assert dict(lumps)["BLOCKMAP"][:8] == dict(old)["BLOCKMAP"][:8] != dict(plain)["BLOCKMAP"][:8]


@pytest.mark.parametrize(
    "named",
    [
        {"blockmap": "regular"},
        {"blockmap": "xbm1"},
        {"blockmap": "empty"},
        {"blockmap_style": "boom"},
    ],
)
def test_what_the_user_names_is_built_with_a_change(full, named):
    lumps, report = rebuild(full, **named)
    assert blockmap(lumps) != blockmap(full)
    assert "BLOCKMAP loses" in report.changes[0]
    assert built(lumps, **named) == lumps


def test_an_editors_preferences_just_build(full):
    report = build_map(Options(), Context(editor=Editor()), source_of(full), Threads(1)).report
    assert (report.blockmap, report.changes) == ("regular", [])


@pytest.mark.parametrize("old", ["xbm1", "empty"])
def test_replacing_an_xbm1_or_an_empty_lump_loses_no_engine(old):
    before = built(platform_room().lumps(), blockmap=old)
    after, report = rebuild(before)
    assert set(checked(before).engines) < set(checked(after).engines)
    assert not report.changes


def test_xbm1_is_a_change_for_a_built_map_with_an_empty_lump_but_not_for_a_new_one():
    unbuilt = platform_room().lumps()
    assert not rebuild(unbuilt, blockmap="xbm1")[1].changes
    assert rebuild(built(unbuilt, blockmap="empty"), blockmap="xbm1")[1].changes
