"""`--trim`, and how `--target vanilla` uses it. tests/engines/test_trimmed.py plays the results."""

import struct
import zipfile

import numpy as np
import pytest

import nodeforge
from nodeforge import Options, UsageError
from nodeforge.doom.checks.movers import moving_sectors
from nodeforge.doom.formats.blockmap import read_blockmap
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.looks import read_looks
from nodeforge.doom.model.level import Points
from nodeforge.doom.model.limits import VANILLA
from nodeforge.doom.model.locate import VANILLA as VANILLA_ARITHMETIC
from nodeforge.doom.model.locate import locate, subsector_sectors
from nodeforge.doom.play.changing import changing_sectors
from tests.support.installed import freedoom_lumps, freedoom_map
from tests.support.sketch import Sketch, pillar_grid
from tests.support.wads import (
    built,
    checked,
    codes,
    command,
    faults,
    pack,
    rebuild,
    rebuild_all,
    replaced,
    source_of,
    stored,
    unpack,
    without_nodes,
)

RUG = range(4, 8)


def room_with_rug(inside=1, **action):
    """Linedefs 4 to 7 bound a patch of floor that is level with the room around it."""
    sketch = Sketch().box(0, 0, 1024, 1024).thing(64, 64)
    return sketch.box(300, 300, 600, 600, inside, 0, **action)


def edited(lumps, name, size, row, offset, code, value):
    data = bytearray(dict(lumps)[name])
    struct.pack_into(code, data, row * size + offset, value)
    return replaced(lumps, **{name: bytes(data)})


def with_tag(lumps, sector, tag=5):
    return edited(lumps, "SECTORS", 26, sector, 24, "<h", tag)


def listed_lines(lumps):
    return set(read_blockmap(dict(lumps)["BLOCKMAP"], 1 << 16).blockmap.lines.tolist())


def lines_with_segs(lumps):
    _, tree = stored(lumps)
    return set(tree.seg_lines()[:, 0].tolist())


def test_trim_takes_a_list_in_any_form():
    assert Options(trim="Zero, lines").trim == Options(trim=["lines", "zero", "zero"]).trim
    for wrong in ("line", ["lines,zero"], 3, None):
        with pytest.raises(UsageError, match="Choose from lines, zero, segs, sidedefs"):
            Options(trim=wrong)


def test_the_flag_may_be_repeated_and_refuses_a_wrong_word(tmp_path):
    wad = tmp_path / "a.wad"
    wad.write_bytes(pack(room_with_rug().lumps()))
    assert command("build", wad, "--in-place", "--trim", "all").returncode == 2

    command("build", wad, "--in-place", "--trim", "lines,zero", "--trim", "segs")
    assert unpack(wad.read_bytes()) == built(room_with_rug().lumps(), trim="lines,zero,segs")


# lines


@pytest.mark.parametrize("kind", ["doom", "hexen"])
def test_a_line_between_level_sectors_is_left_out_and_check_knows_why(kind):
    lumps = built(room_with_rug().lumps(kind), trim="lines")
    assert listed_lines(lumps) == {0, 1, 2, 3}
    assert not faults(lumps) and "trimmed" in codes(lumps)
    assert checked(lumps).engines == checked(built(room_with_rug().lumps(kind))).engines
    assert built(lumps, trim="lines") == lumps


def with_wall_special(special, tag):
    """The rug has no tag, but lies beside a sector that has one, and a wall has the special."""
    sketch = room_with_rug().box(700, 700, 800, 800, 2, 0)
    sketch.lines[1].special = special
    sketch.lines[1].tag = tag
    return with_tag(sketch.lumps(), 2)


def rug_with(**changes):
    sketch = room_with_rug()
    sketch.heights.update(changes.get("heights", {}))
    return sketch.lumps()


def with_flags(flags):
    lumps = room_with_rug().lumps()
    for line in RUG:
        lumps = edited(lumps, "LINEDEFS", 14, line, 4, "<H", flags)
    return lumps


def door_rug():
    sketch = Sketch().box(0, 0, 1024, 1024).thing(64, 64).pillar(300, 300, 600, 600)
    for line in sketch.lines[4:]:
        line.back = 1
    sketch.lines[4].special = 1
    return sketch.lumps()


MATTERS = {
    "a step": rug_with(heights={1: (8, 128)}),
    "a low ceiling": rug_with(heights={1: (0, 120)}),
    "self-referencing": room_with_rug(inside=0).lumps(),
    "a trigger": room_with_rug(special=52).lumps(),
    "a line's tag": room_with_rug(tag=3).lumps(),
    "blocking": with_flags(5),
    "blocking monsters": with_flags(6),
    "blocking players in MBF21": with_flags(0x2004),
    "not flagged two-sided": with_flags(0),
    "a tagged sector": with_tag(room_with_rug().lumps(), 1),
    "a door on a timer": edited(room_with_rug().lumps(), "SECTORS", 26, 1, 22, "<h", 10),
    "a manual door": door_rug(),
    "stairs": with_wall_special(7, 5),
    "stairs with junk after a flat's name": edited(
        edited(with_wall_special(7, 5), "SECTORS", 26, 2, 4, "8s", b"FLAT1\0_8"),
        "SECTORS",
        26,
        0,
        4,
        "8s",
        b"FLAT1",
    ),
    "Boom's stairs": with_wall_special(0x3200, 5),
    "a donut": with_wall_special(9, 5),
    "a lift with no tag": with_wall_special(62, 0),
    "a slope": room_with_rug().thing(400, 400, 9502).lumps(),
    "a bridge beside it": room_with_rug().box(620, 300, 700, 600, 2, 2).lumps(),
}


@pytest.mark.parametrize("case", MATTERS)
def test_a_line_that_can_affect_play_stays_listed(case):
    assert listed_lines(built(MATTERS[case], trim="lines")) >= set(RUG)


def test_a_lift_elsewhere_does_not_keep_the_rug():
    assert not listed_lines(built(with_wall_special(62, 5), trim="lines")) & set(RUG)


def test_a_trimmed_line_is_a_fault_once_an_edit_makes_it_matter():
    lumps = built(room_with_rug().lumps(), trim="lines")
    assert "blockmap-missing" in faults(with_tag(lumps, 1))


# Steps that rise though they have no tag


def flight(kind="doom", special=0, tag=0, first_tag=5, flats=(b"FLAT1",) * 4):
    """Four level sectors in a row. Linedef 0 leads to sector 1, and linedef 2 on to sector 3.

    +---+---+---+---+
    | 0 0 1 1 2 2 3 |
    +---+---+---+---+
    """
    sketch = Sketch().thing(32, 32)
    for step in range(3):
        sketch.line((128 * step + 128, 128), (128 * step + 128, 0), step, step + 1)
    for step in range(4):
        west, east = 128 * step, 128 * step + 128
        sketch.line((west, 128), (east, 128), step).line((east, 0), (west, 0), step)
    sketch.line((0, 0), (0, 128), 0).line((512, 128), (512, 0), 3)

    sketch.lines[0].special = special
    sketch.lines[0].tag = tag
    sketch.lines[0].args = (tag,)

    lumps = with_tag(sketch.lumps(kind), 1, first_tag)
    for sector, flat in enumerate(flats):
        lumps = edited(lumps, "SECTORS", 26, sector, 4, "8s", flat)
    return lumps


LAST_STEP = 2
OTHER_FLAT = (b"FLAT1", b"FLAT1", b"FLAT2", b"FLAT2")
LIFT = flight(special=62, tag=5)
HEXEN_LIFT = flight("hexen", 62, 5)
BOSS_STAIRS = b"map MAP01 { BossAction = Fatso, 127, 5 }"
LINE_EFFECT = b"[CODEPTR]\nFRAME 5 = LineEffect\n"

RISES = {
    "junk": flight(special=127, tag=5, flats=(b"FLAT1", b"FLAT1\0_8", b"flat1", b"FLAT1")),
    "Boom's manual stairs": flight(special=0x31DE, first_tag=0),
    "the same, on any flat": flight(special=0x33DE, first_tag=0, flats=OTHER_FLAT),
    "Hexen format, no tag": flight("hexen", 217, first_tag=0),
    "Generic_Stairs": flight("hexen", 204, 5, flats=OTHER_FLAT),
    "a Hexen floor with no tag": flight("hexen", 23),
    "a thing's special": edited(HEXEN_LIFT, "THINGS", 20, 0, 14, "2s", bytes([217, 5])),
    "ACS": replaced(HEXEN_LIFT, BEHAVIOR=b"ACS\0" + bytes(40)),
    "FraggleScript": replaced(LIFT, MAP01=b"[scripts]"),
    "UMAPINFO": [*LIFT, ("UMAPINFO", BOSS_STAIRS)],
    "UMAPINFO with a comment": [*LIFT, ("UMAPINFO", b"bossaction = /* */ Fatso, 7, 5")],
    "MAPINFO": [*LIFT, ("ZMAPINFO", b'SpecialAction = "Fatso", "Generic_Stairs", 5')],
    "DEHACKED": [*LIFT, ("DEHACKED", LINE_EFFECT)],
    "ZScript": [*LIFT, ("ZSCRIPT", b"")],
}

MAY_CHANGE = {
    "a tag for another file": flight(),
    "an unknown special": flight(special=5000, tag=5),
    "a floor that gets the steps' flat": [
        *flight(special=7, tag=5, flats=OTHER_FLAT),
        ("UMAPINFO", b"bossaction = Fatso, 22, 5"),
    ],
    **{
        f"light special {special} with no tag": flight(special=special)
        for special in (156, 157, 169, 170, 171, 172, 173, 192, 193, 194)
    },
}

STAYS = {
    "a lift": LIFT,
    "a lift in Hexen format": HEXEN_LIFT,
    "stairs that end at another flat": flight(special=7, tag=5, flats=OTHER_FLAT),
    "a manual lift": flight(special=0x3406, first_tag=0),
    "a boss's floor": [*LIFT, ("UMAPINFO", b"bossaction = clear bossaction = Fatso, 23, 5")],
    "a built-in boss action": [*LIFT, ("MAPINFO", b"map07special specialaction_lowerfloor")],
    "a patch": [*LIFT, ("DEHACKED", b"Thing 1\nHit points = 5\n")],
}


@pytest.mark.parametrize("case", RISES | MAY_CHANGE)
def test_a_step_that_may_change_keeps_its_line_and_its_segs(case):
    source = (RISES | MAY_CHANGE)[case]
    assert built(source, trim="lines,segs") == built(source, blockmap_style="smallest")


@pytest.mark.parametrize("case", STAYS)
def test_a_step_that_nothing_reaches_is_trimmed(case):
    lumps = built(STAYS[case], trim="lines,segs")
    assert LAST_STEP not in listed_lines(lumps) | lines_with_segs(lumps)
    assert not faults(lumps)


@pytest.mark.parametrize("case", RISES)
def test_check_faults_steps_that_a_mistaken_trim_left_out(monkeypatch, case):
    def nothing_changes(source, level, flats):
        return np.zeros(level.sector_count, np.bool_)

    monkeypatch.setattr("nodeforge.doom.play.inert.changing_sectors", nothing_changes)
    found = checked(built(RISES[case], trim="lines,segs")).findings

    about_step = {each.code for each in found if f"linedef {LAST_STEP} " in each.message}
    assert about_step >= {"blockmap-missing", "seg-coverage"}


@pytest.mark.parametrize("kind", ["doom", "hexen"])
def test_no_special_moves_a_sector_that_trimming_takes_to_be_still(kind):
    specials = range(256) if kind == "hexen" else [*range(350), *range(0x2F80, 0x8000, 61)]
    for special in specials:
        for tag in (0, 5):
            source = source_of(flight(kind, special, tag))
            level = read_level(source)
            changes = changing_sectors(source, level, read_looks(source).floor_flats)
            assert changes[moving_sectors(source, level)].all(), (special, tag)


@pytest.mark.parametrize(
    ("name", "text", "is_kept"),
    [
        ("umapinfo.txt", BOSS_STAIRS, True),
        ("patches/mod.deh", LINE_EFFECT, True),
        ("readme.txt", BOSS_STAIRS, False),
    ],
)
def test_the_rest_of_an_archive_can_raise_steps(tmp_path, name, text, is_kept):
    with zipfile.ZipFile(tmp_path / "a.pk3", "w") as archive:
        archive.writestr("maps/map01.wad", pack(LIFT))
        archive.writestr(name, text)

    nodeforge.build(tmp_path / "a.pk3", tmp_path / "b.pk3", options=Options(trim="lines"))
    with zipfile.ZipFile(tmp_path / "b.pk3") as archive:
        assert (LAST_STEP in listed_lines(unpack(archive.read("maps/map01.wad")))) == is_kept


# zero


def test_lists_without_the_zero_hold_the_same_lines():
    plain = built(room_with_rug().lumps(), blockmap_style="exact")
    bare, report = rebuild(room_with_rug().lumps(), blockmap_style="exact", trim="zero")
    one, other = (read_blockmap(dict(each)["BLOCKMAP"], 8).blockmap for each in (plain, bare))

    assert (one.leading_zeros, other.leading_zeros) == (True, False)
    assert (one.lists == other.lists).all() and (one.lines == other.lines).all()
    assert len(dict(plain)["BLOCKMAP"]) - len(dict(bare)["BLOCKMAP"]) == 2 * (len(one.starts) - 1)
    assert "Boom and MBF" in report.notices[0]
    assert not faults(bare) and "blockmap-zero" in codes(bare)


def test_the_zero_stays_where_ports_would_take_linedef_0_for_it():
    lumps = built(Sketch().box(0, 0, 100, 100).lumps(), trim="zero")
    assert listed_lines(lumps) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("trim", "most_bytes"), [("", 375_000), ("lines", 370_000), ("lines,zero", 340_000)]
)
def test_freedoom_2s_blockmaps_are_small(trim, most_bytes):
    options = {"nodes": "keep", "reject": "keep", "blockmap_style": "smallest", "trim": trim}
    _, report = rebuild_all(freedoom_lumps(), **options)
    assert sum(each.after["blockmap_bytes"] for each in report.maps) <= most_bytes


# segs


@pytest.mark.parametrize("nodes", ["regular", "xnod"])
def test_a_box_of_trigger_lines_gets_no_segs(nodes):
    lumps = built(room_with_rug(inside=0, special=52).lumps(), trim="segs", nodes=nodes)
    assert lines_with_segs(lumps) == {0, 1, 2, 3}
    assert not faults(lumps) and built(lumps, trim="segs", nodes=nodes) == lumps


def test_an_unseen_sector_keeps_the_one_seg_that_names_it():
    lumps = built(room_with_rug().lumps(), trim="segs")
    level, tree = stored(lumps)
    assert np.isin(tree.seg_lines()[:, 0], RUG).sum() == 1
    assert (subsector_sectors(level, tree) == 1).sum() == 1
    assert not faults(lumps)


def with_middle_textures(lumps):
    return replaced(lumps, SIDEDEFS=dict(lumps)["SIDEDEFS"].replace(b"-\0\0\0", b"MID\0"))


SHOWS = {
    "a step": MATTERS["a step"],
    "a lift": MATTERS["a tagged sector"],
    "another light": edited(room_with_rug().lumps(), "SECTORS", 26, 1, 20, "<h", 100),
    "another flat": edited(room_with_rug().lumps(), "SECTORS", 26, 1, 4, "8s", b"FLAT1"),
    "a grating": with_middle_textures(room_with_rug(inside=0).lumps()),
    "a portal": room_with_rug(inside=0, special=376).lumps(),
    "a script's target": room_with_rug(inside=0, special=121, args=(1,)).lumps("hexen"),
}


@pytest.mark.parametrize("case", SHOWS)
def test_a_line_that_can_be_seen_keeps_its_segs(case):
    assert built(SHOWS[case], trim="segs") == built(SHOWS[case])


def test_a_closed_tree_keeps_every_seg_and_says_so():
    lumps, report = rebuild(room_with_rug().lumps(), trim="segs", nodes="xgln")
    assert lumps == built(room_with_rug().lumps(), nodes="xgln")
    assert "need every seg" in report.notices[0]


@pytest.mark.parametrize("name", ["MAP01", "MAP15", "MAP28"])
def test_every_point_keeps_its_sector(name):
    source = without_nodes(freedoom_map(name))
    level, whole = stored(built(source, reject="zero"))
    lumps = built(source, reject="zero", trim="lines,zero,segs,sidedefs")
    _, trimmed = stored(lumps)
    assert trimmed.seg_count < whole.seg_count
    assert not faults(lumps)

    west, south, east, north = level.bounds
    random = np.random.default_rng(0)
    points = Points(random.integers(west, east, 200_000), random.integers(south, north, 200_000))

    def sectors(tree):
        return subsector_sectors(level, tree)[locate(tree, points, VANILLA_ARITHMETIC)]

    assert (sectors(whole) == sectors(trimmed)).all()


# sidedefs


def unshared(lumps, line_size=14, side_size=30):
    """Give each side a sidedef of its own, as an editor does."""
    lines = np.frombuffer(dict(lumps)["LINEDEFS"], "<u2").reshape(-1, line_size // 2).copy()
    sidedefs = np.frombuffer(dict(lumps)["SIDEDEFS"], f"V{side_size}")
    numbers = lines[:, -2:]
    exists = numbers != 0xFFFF
    own = sidedefs[numbers[exists]]
    numbers[exists] = np.arange(len(own))
    return replaced(lumps, LINEDEFS=lines.tobytes(), SIDEDEFS=own.tobytes())


def sidedef_numbers(lumps, line_size=14):
    return np.frombuffer(dict(lumps)["LINEDEFS"], "<u2").reshape(-1, line_size // 2)[:, -2:]


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [("doom", (14, 30)), ("hexen", (16, 30)), ("psx", (14, 30)), ("doom64", (16, 12))],
)
def test_equal_sidedefs_are_shared_but_a_special_keeps_its_own(kind, sizes):
    sketch = pillar_grid(2, 1)
    sketch.lines[1].special = sketch.lines[2].special = 11
    source = unshared(sketch.lumps(kind), *sizes)

    lumps = built(source, trim="sidedefs")
    assert sidedef_numbers(lumps, sizes[0])[:, 0].tolist() == [0, 1, 2] + [0] * 9
    assert unshared(lumps, *sizes) == built(source)
    assert built(lumps, trim="sidedefs") == lumps


def test_a_tagged_line_keeps_its_own_sidedef():
    sketch = pillar_grid(1, 1)
    sketch.lines[2].tag = 4
    lumps = built(unshared(sketch.lumps()), trim="sidedefs")
    assert sidedef_numbers(lumps)[:, 0].tolist() == [0, 0, 1, 0, 0, 0, 0, 0]


def test_a_doom_64_wall_that_scrolls_by_a_flag_keeps_its_own_sidedef():
    source = unshared(pillar_grid(1, 1).lumps("doom64"), 16, 12)
    lumps = built(edited(source, "LINEDEFS", 16, 2, 4, "<I", 0x20001), trim="sidedefs")
    assert sidedef_numbers(lumps, 16)[:, 0].tolist() == [0, 0, 1, 0, 0, 0, 0, 0]


def test_check_warns_of_a_switch_that_shares_its_sidedef():
    sketch = pillar_grid(1, 1)
    sketch.lines[1].special = 11
    lumps = sketch.lumps()
    lumps = replaced(lumps, SIDEDEFS=dict(lumps)["SIDEDEFS"].replace(b"STARTAN2", b"SW1COMP\0"))
    assert "sidedef-shared" in codes(built(lumps))
    assert "sidedef-shared" not in codes(built(unshared(lumps), trim="sidedefs"))


def test_textmap_is_never_edited():
    lumps, report = rebuild(room_with_rug().lumps("udmf"), trim="lines,segs,sidedefs")
    assert lumps == built(room_with_rug().lumps("udmf"))
    assert len(report.notices) == 3


# --target vanilla


def carpeted_hall():
    sketch = Sketch().box(0, 0, 2048, 2048).thing(32, 32)
    for number in range(49):
        x, y = (100 + 270 * each for each in divmod(number, 7))
        sketch.box(x, y, x + 200, y + 200, number + 1, 0)
    return unshared(sketch.lumps())


def offset_with(**options):
    return rebuild(carpeted_hall(), **options)[1].after["blockmap_offset"]


def test_vanilla_gets_the_harmless_savings_that_it_needs(monkeypatch):
    segs = rebuild(carpeted_hall(), trim="segs")[1].segs
    monkeypatch.setitem(VANILLA, "segs", segs)
    monkeypatch.setitem(VANILLA, "blockmap offset", offset_with(trim="lines"))

    lumps, report = rebuild(carpeted_hall(), target="vanilla")
    added = [each.figures["saving"] for each in report.messages if each.code == "trim-added"]
    assert added == ["segs", "lines"]
    assert lumps == built(carpeted_hall(), trim="lines,segs")
    assert built(lumps, target="vanilla") == lumps


@pytest.mark.parametrize(
    ("limits", "options", "remedy"),
    [
        ({"blockmap offset": "lines,zero"}, {}, "It fits with --trim lines,zero."),
        ({"sidedefs": 300}, {}, "It fits with --trim sidedefs."),
        (
            {"sidedefs": 300, "blockmap offset": "lines,zero"},
            {},
            "It fits with --trim lines,zero,sidedefs.",
        ),
        ({"sidedefs": 3}, {}, "No saving is enough."),
        ({"linedefs": 3}, {}, "No saving is enough."),
        (
            {"blockmap offset": "lines"},
            {"blockmap_style": "id"},
            "It fits with --blockmap-style smallest.",
        ),
    ],
)
def test_a_failure_names_the_options_that_would_fit(monkeypatch, limits, options, remedy):
    for name, most in limits.items():
        monkeypatch.setitem(
            VANILLA, name, offset_with(trim=most) if isinstance(most, str) else most
        )

    lumps, report = rebuild(carpeted_hall(), target="vanilla", **options)
    assert report.cause.startswith("too large for vanilla: ") and remedy in report.cause
    assert lumps == carpeted_hall()
