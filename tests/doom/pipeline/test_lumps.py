"""Only built lumps change, and bad input costs no more than it must."""

import struct

import pytest

from nodeforge import Options, UsageError
from nodeforge.doom.formats.node_formats import MAGICS
from nodeforge.options import CHOICES
from tests.support.sketch import TEN, Sketch, pillar_grid, platform_room
from tests.support.wads import built, checked, faults, rebuild, rebuild_all, replaced, stored

BUILT = {"VERTEXES", "SEGS", "SSECTORS", "NODES", "REJECT", "BLOCKMAP"}


def others(lumps):
    return [lump for lump in lumps if lump[0] not in BUILT]


def test_other_lumps_and_marker_data_keep_their_bytes_and_order():
    doom, hexen = platform_room().lumps(name="E1M10"), platform_room().lumps("hexen", "odd one")
    doom[0] = ("E1M10", b"script")
    lumps = [("FIRST", b"1"), *doom, ("TEXT", b"2"), *hexen, ("SCRIPTS", b"3"), ("TEXT", b"4")]
    result, report = rebuild_all(lumps)
    assert others(result) == others(lumps)
    assert [(m.map_format, m.status) for m in report.maps] == [
        ("doom", "built"),
        ("hexen", "built"),
    ]


def test_missing_and_shuffled_lumps_come_out_as_the_standard_ten():
    marker, *own = (lump for lump in platform_room().lumps() if lump[0] not in BUILT - {"VERTEXES"})
    result = built([marker, *reversed(own), ("TEXT", b"x")])
    assert [name for name, _ in result] == ["MAP01", *TEN, "TEXT"]
    assert result[:-1] == built(platform_room().lumps())


def test_old_split_vertices_go_and_unused_ones_before_them_stay():
    sketch = Sketch()
    sketch.vertex((999, 999))
    own = dict(sketch.box(0, 0, 64, 64).lumps())["VERTEXES"]
    assert dict(built(sketch.lumps(VERTEXES=own + b"junk" * 3)))["VERTEXES"] == own


@pytest.mark.parametrize("nodes", CHOICES["nodes"][3:])
def test_building_again_changes_nothing_and_keeps_the_format(nodes):
    lumps = built(platform_room().lumps(), nodes=nodes)
    again, report = rebuild(lumps)
    assert (again, report.status, report.nodes) == (lumps, "unchanged", nodes)
    assert checked(lumps).findings == []


def test_a_bad_map_stays_as_it_was_between_two_that_are_built():
    bad = platform_room().lumps(name="MAP02", VERTEXES=bytes(16))
    empty = [("MAP04", b""), *[(name, b"") for name in TEN]]
    first, last = platform_room().lumps(), platform_room().lumps(name="MAP03")
    result, report = rebuild_all([*first, *bad, *last, *empty], jobs=2)
    assert result == [*built(first), *bad, *built(last), *empty]
    assert [m.status for m in report.maps] == ["built", "failed", "built", "skipped"]
    assert "linedef 4 uses vertex 4, but the map has only 4" in report.maps[1].cause


@pytest.mark.parametrize(
    ("lump", "offset", "value", "warning"),
    [
        ("SIDEDEFS", 58, 0xFFFF, "sidedef 1: the sector does not exist"),
        ("LINEDEFS", 14 * 5 + 10, 0xFFFF, "linedef 5: no front side"),
        ("LINEDEFS", 14 * 5 + 12, 500, "linedef 5: the back sidedef does not exist"),
        ("LINEDEFS", 14 * 5 + 2, 5, "linedef 5: no length"),
    ],
)
def test_a_broken_reference_is_named_and_built_around(lump, offset, value, warning):
    data = bytearray(dict(platform_room().lumps())[lump])
    struct.pack_into("<H", data, offset, value)
    lumps = platform_room().lumps(**{lump: bytes(data)})
    result, report = rebuild(lumps)
    assert warning in report.warnings[0]
    assert others(result) == others(lumps) and not faults(result)


@pytest.mark.parametrize("lump", ["VERTEXES", "SIDEDEFS", "SECTORS", "LINEDEFS"])
def test_a_missing_source_lump_is_named(lump):
    assert f"no {lump} lump" in rebuild(platform_room().lumps(**{lump: None}))[1].cause


@pytest.mark.parametrize("x", [20056, 20058])
def test_regular_nodes_never_spell_a_magic(x):
    sketch = Sketch().line((x, 17487), (x, 17587), 0, 1)
    for sector, far in ((0, x + 64), (1, x - 64)):
        path = [(x, 17587), (far, 17587), (far, 17487), (x, 17487)][:: -1 if sector else 1]
        for index in range(3):
            sketch.line(path[index], path[index + 1], sector)
    lumps = built(sketch.lumps())
    assert dict(lumps)["NODES"][:4] not in MAGICS
    assert stored(lumps)[1].partitions()[0, 0] == x and not checked(lumps).findings


@pytest.mark.parametrize(
    ("side", "nodes", "past_vanilla"),
    [(88, "regular", False), (91, "regular", True), (128, "xnod", True)],
)
def test_auto_widens_the_format_only_when_it_must(side, nodes, past_vanilla):
    source = pillar_grid(side, side - (side == 128)).lumps()
    lumps, report = rebuild(source)
    assert (report.nodes, any("segs" in limit for limit in report.limits_passed)) == (
        nodes,
        past_vanilla,
    )
    assert not faults(lumps)
    assert (rebuild(source, target="limit-removing", blockmap="empty")[1].status == "failed") == (
        nodes == "xnod"
    )


def test_a_named_format_or_target_that_is_too_small_names_the_limit():
    assert (
        "regular nodes hold 65,535"
        in rebuild(pillar_grid(128, 127).lumps(), nodes="regular")[1].cause
    )
    assert "> 32,768" in rebuild(pillar_grid(91, 91).lumps(), target="vanilla")[1].cause


@pytest.mark.parametrize("old", [b"", b"\xff"])
def test_a_short_reject_becomes_full_size(old):
    lumps = platform_room().box(10, 10, 20, 20, 2, 0).lumps(REJECT=old)
    assert dict(built(lumps))["REJECT"] == dict(built(lumps, reject="zero"))["REJECT"] == bytes(2)
    assert dict(built(lumps, reject="empty"))["REJECT"] == b""


def test_a_hand_made_reject_is_kept_until_the_map_is_edited():
    lumps = replaced(built(platform_room().lumps()), REJECT=b"\x02")
    assert dict(built(lumps))["REJECT"] == b"\x02"
    assert dict(built(lumps, reject="full"))["REJECT"] == b"\0"
    moved = struct.pack("<hh", -64, 0) + dict(lumps)["VERTEXES"][4:]
    assert dict(built(replaced(lumps, VERTEXES=moved)))["REJECT"] == b"\0"


def test_keep_leaves_lumps_alone():
    lumps = built(platform_room().lumps())
    lumps = replaced(lumps, VERTEXES=dict(lumps)["VERTEXES"] + b"more", REJECT=b"\x0f")
    assert built(lumps, nodes="keep", blockmap="keep", reject="keep") == lumps


@pytest.mark.parametrize("option", ["nodes", "blockmap", "reject"])
def test_keep_of_what_is_not_there_fails(option):
    report = rebuild(platform_room().lumps(BLOCKMAP=None, REJECT=None), **{option: "keep"})[1]
    assert f"--{option} keep" in report.cause


def test_maps_are_chosen_by_name_and_range():
    names = ["MAP01", "MAP05", "MAP09", "MAP10", "E1M8", "E1M10", "E2M4"]
    lumps = [lump for name in names for lump in platform_room().lumps(name=name)]
    _, report = rebuild_all(lumps, maps="map01, MAP6-MAP09,E1M9-E2M3,MAP33")
    assert [m.name for m in report.maps] == ["MAP01", "MAP09", "E1M10"]
    assert report.warnings == ["no map matches MAP33."]


@pytest.mark.parametrize("options", [{"nodes": "best"}, {"target": "vanilla", "nodes": "xnod"}])
def test_wrong_options_are_refused_at_once(options):
    with pytest.raises(UsageError):
        Options(**options)
