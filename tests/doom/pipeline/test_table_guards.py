"""Guards on BLOCKMAP, REJECT and GL_PVS, in a rebuild and in a repair."""

import struct

import pytest

from tests.support.engines import walk
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import built, checked, rebuild, replaced

DEMO = [("DEMO1", walk(10))]


def blockmap(lumps):
    return dict(lumps)["BLOCKMAP"]


def one_list(columns, rows, lines, origin=(0, 0)):
    """A BLOCKMAP whose blocks all share one list."""
    words = [columns, rows, *[4 + columns * rows] * (columns * rows), 0, *lines, 0xFFFF]
    return struct.pack(f"<2h{len(words)}H", *origin, *words)


def crowded_hall():
    """The table of blocks leaves room in 16 bits for one list, but not for each pillar's own."""
    sketch = Sketch().box(0, 0, 256 * 128 - 1, 255 * 128 - 1).thing(64, 64)
    for x in range(1000, 30000, 600):
        sketch.pillar(x, 1000, x + 10, 1010)
    return sketch


def assert_refused(lumps, phrase, **options):
    new, report = rebuild(lumps, **options)
    assert (report.status, new) == ("failed", lumps)
    assert phrase in report.cause


# BLOCKMAP


@pytest.mark.parametrize(
    ("kind", "options"),
    [("doom", {"blockmap": "regular"}), ("doom", {"target": "limit-removing"}), ("doom64", {})],
    ids=str,
)
def test_a_blockmap_that_overflows_is_not_left_empty_where_one_is_needed(kind, options):
    assert_refused(crowded_hall().lumps(kind), "BLOCKMAP holds", **options)


def test_a_named_blockmap_that_overflows_is_not_swapped_for_the_old_one():
    sketch = crowded_hall()
    old = sketch.lumps(BLOCKMAP=one_list(256, 255, range(len(sketch.lines))))
    assert_refused(old, "BLOCKMAP holds", blockmap="regular")


def test_a_blockmap_in_a_named_style_that_overflows_gives_way_to_the_old_one():
    sketch = crowded_hall()
    old = sketch.lumps(BLOCKMAP=one_list(256, 255, range(len(sketch.lines))))
    assert blockmap(built(old, blockmap_style="boom")) == blockmap(old)


def test_a_console_gets_no_xbm1():
    assert_refused(platform_room().lumps("psx"), "cannot hold", blockmap="xbm1")


def test_an_empty_blockmap_can_be_kept_but_not_for_vanilla():
    old = built(platform_room().lumps(), blockmap="empty")
    assert built(old, blockmap="keep") == old
    assert_refused(old, "no BLOCKMAP", blockmap="keep", target="vanilla")


@pytest.mark.parametrize("choice", ["auto", "keep"])
def test_offsets_past_vanillas_limit_get_a_warning(choice):
    old = built(Sketch().box(0, 0, 24000, 24000).lumps())
    assert "unsigned" in rebuild(old, blockmap=choice)[1].warnings[0]


def test_a_smaller_blockmap_that_still_misses_vanilla_is_not_taken():
    # The table of blocks ends at word 32,765, so no search leaves room for the lists.
    lumps = Sketch().box(0, 0, 181 * 128 - 1, 181 * 128 - 1).lumps()
    _, report = rebuild(lumps)
    assert report.after["blockmap_offset"] > 32767
    assert not [text for text in report.notices if "longer search" in text]


def test_a_margin_that_puts_the_far_wall_out_of_vanillas_reach_is_a_change():
    old = built(Sketch().box(-16000, 0, 16765, 100).lumps())
    _, report = rebuild(old, blockmap_style="id")
    assert "reach across" in report.changes[0]


def test_an_empty_blockmap_is_no_loss_for_udmf():
    old = built(platform_room().lumps("udmf"), blockmap="regular")
    assert blockmap(old)
    assert not rebuild(old, blockmap="empty")[1].changes


@pytest.mark.parametrize(("listed", "is_kept"), [(12, True), (8, False)])
def test_beside_stale_nodes_an_old_blockmap_counts_only_if_it_misses_no_line(listed, is_kept):
    """Linedefs 8 to 11 are a flat patch, which a builder may leave out but an edit may have added.

    The tag keeps them from being provably of no use.
    """
    sketch = Sketch().box(0, 0, 181 * 128 - 1, 181 * 128 - 1).pillar(300, 300, 400, 400)
    before_the_edit = dict(built(sketch.lumps()))
    sketch.box(600, 600, 700, 700, 1, 0)

    stale = {name: before_the_edit[name] for name in ("SEGS", "SSECTORS", "NODES")}
    old = sketch.lumps(BLOCKMAP=one_list(181, 181, range(listed)), **stale)
    tagged = dict(old)["SECTORS"][:-2] + struct.pack("<h", 1)
    old = replaced(old, SECTORS=tagged)
    assert (blockmap(built(old)) == blockmap(old)) == is_kept


# REJECT and GL_PVS


def too_many_sectors():
    """92,682 sectors are the fewest whose REJECT passes 1 GiB."""
    lumps = platform_room().lumps()
    return replaced(lumps, SECTORS=dict(lumps)["SECTORS"].ljust(26 * 92_682, b"\0"))


def test_a_reject_over_a_gibibyte_is_left_empty():
    new, report = rebuild(too_many_sectors(), reject="zero")
    assert (report.reject, len(dict(new)["REJECT"])) == ("empty", 0)
    assert [text for text in report.notices if "left empty" in text]


def test_a_reject_is_not_padded_to_over_a_gibibyte():
    new = built(too_many_sectors(), reject="keep", reject_padding="zero")
    assert len(dict(new)["REJECT"]) == 0


def test_replacing_a_table_that_hid_much_is_a_change_even_without_signs_of_a_hand():
    """In a row of five rooms that all see each other, the old table parts the two ends."""
    sketch = Sketch().line((0, 0), (0, 64), 0).line((320, 64), (320, 0), 4)
    for room in range(5):
        west, east = 64 * room, 64 * room + 64
        sketch.line((west, 64), (east, 64), room).line((east, 0), (west, 0), room)
        if room:
            sketch.line((west, 0), (west, 64), room, room - 1)
    hidden = sum(1 << (5 * one + other) for one, other in [(0, 4), (4, 0), (0, 3), (3, 0)])
    old = replaced(built(sketch.lumps()), REJECT=hidden.to_bytes(4, "little"))

    assert "hid 4 of the 25" in rebuild(old, reject="full")[1].changes[0]


def test_replacing_a_one_way_table_is_no_change_if_walls_hide_the_same():
    rooms = Sketch().box(0, 0, 64, 64).box(128, 0, 192, 64, 1)
    old = replaced(built(rooms.lumps()), REJECT=bytes([0b0010]))
    new, report = rebuild(old, reject="full")
    assert (dict(new)["REJECT"], report.changes) == (bytes([0b0110]), [])


def test_a_short_table_is_not_read_past_its_end_for_what_it_hid():
    old = platform_room().box(10, 10, 20, 20, 99, 0).lumps(REJECT=b"\xfe")
    _, report = rebuild(old, reject="full")
    assert (report.status, report.changes) == ("built", [])


def test_a_gl_pvs_over_a_gibibyte_is_refused():
    sketch = Sketch().box(0, 0, 8 * 306, 8 * 306)
    for step in range(8, 8 * 306, 8):
        sketch.line((step, 0), (step, 8 * 306), 0, 0).line((0, step), (8 * 306, step), 0, 0)
    assert_refused(sketch.lumps(), "1 GiB", gl="v5", pvs=True, reject="zero", effort="fast")


def test_an_empty_gl_pvs_stays_empty():
    old = [*built(platform_room().lumps(), gl="v2"), ("GL_PVS", b"")]
    assert built(old) == old


# --repair


def test_a_repair_leaves_nodes_that_load_and_warns_if_they_do_not_fit():
    old = built(platform_room().lumps())
    moved = replaced(old, VERTEXES=struct.pack("<2h", -64, -64) + dict(old)["VERTEXES"][4:])
    new, report = rebuild(moved, repair=True)
    assert new == moved
    assert [text for text in report.warnings if "do not quite fit" in text]


def test_a_repair_leaves_an_empty_blockmap_beside_demos_unless_an_engine_needs_one():
    for_ports = built(platform_room().lumps(), blockmap="empty") + DEMO
    assert built(for_ports, repair=True) == for_ports
    assert blockmap(built(for_ports, repair=True, target="vanilla"))

    missing = [lump for lump in for_ports if lump[0] != "BLOCKMAP"]
    assert blockmap(built(missing, repair=True))

    console = replaced(built(platform_room().lumps("doom64")), BLOCKMAP=b"") + DEMO
    assert blockmap(built(console, repair=True))


def test_a_repair_rebuilds_a_damaged_blockmap_even_if_only_ports_load_the_map():
    old = replaced(built(platform_room().lumps(), nodes="xnod"), BLOCKMAP=b"damaged!")
    assert not checked(built(old, repair=True)).findings


@pytest.mark.parametrize(("namespace", "added"), [("zdoom", []), ("woof", ["BLOCKMAP"])])
def test_a_repair_adds_to_udmf_only_the_lumps_that_its_engine_needs(namespace, added):
    bare = platform_room().lumps("udmf", TEXTMAP=platform_room().text(namespace))
    new, report = rebuild(bare, repair=True)
    assert {name for name, _ in new} == {"MAP01", "TEXTMAP", "ZNODES", *added, "ENDMAP"}
    assert report.reject == ""
