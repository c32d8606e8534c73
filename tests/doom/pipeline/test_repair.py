import struct

import pytest

from nodeforge.cli.main import main
from tests.support.engines import walk
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import built, checked, faults, pack, rebuild, rebuild_all, replaced, unpack

DEMO = [("DEMO1", walk(10))]


@pytest.fixture(scope="module")
def quirky():
    """Sound, but in no lump what a rebuild would write."""
    lumps = built(platform_room().box(10, 10, 20, 20, 2, 0).lumps(), blockmap_style="boom", gl="v5")
    return replaced(lumps, REJECT=b"\2\0", NODES=dict(lumps)["NODES"] + b"x")


def changed(lumps):
    result, _ = rebuild(lumps, repair=True)
    assert not faults(result)
    return {name for (name, old), (_, new) in zip(lumps, result, strict=True) if old != new}


def test_only_what_is_broken_is_rebuilt(quirky):
    blockmap = dict(quirky)["BLOCKMAP"]
    assert changed(quirky) == set()
    assert changed(replaced(quirky, SEGS=b"\xff" * 12)) == {"SEGS", "NODES"}
    assert changed(replaced(quirky, GL_SEGS=b"\xff" * 16)) == {"GL_SEGS"}
    assert changed(replaced(quirky, BLOCKMAP=blockmap[:8] + b"\2\0" + blockmap[10:])) == {
        "BLOCKMAP"
    }
    assert changed(replaced(quirky, BLOCKMAP=b"")) == {"BLOCKMAP"}


def test_a_blemish_is_only_reported(quirky):
    shifted = replaced(quirky, BLOCKMAP=struct.pack("<h", 3) + dict(quirky)["BLOCKMAP"][2:])
    lumps, report = rebuild(shifted, repair=True)
    assert lumps == shifted and "misses a line" in report.warnings[0]


def test_a_short_reject_is_padded_unless_there_are_demos(quirky):
    short = replaced(quirky, REJECT=b"\2")
    assert built(short, repair=True) == quirky
    lumps, report = rebuild(short + DEMO, repair=True)
    assert lumps == short + DEMO and "demos" in report.warnings[0]


def test_a_full_rebuild_warns_of_demos(quirky):
    assert "demos" in rebuild_all(quirky + DEMO, ignore_demos=True)[1].warnings[0]
    assert rebuild_all(quirky)[1].warnings == []


def poked(data, place, value):
    return data[:place] + value + data[place + len(value) :]


# A seg on the back of linedef 0, which has only a front.
SIDELESS_SEG = struct.pack("<6H", 1, 0, 0, 0, 1, 0)


@pytest.mark.parametrize(
    ("settings", "lump", "spoil"),
    [
        ({}, "SEGS", lambda data: poked(data, 0, SIDELESS_SEG)),
        ({}, "SEGS", lambda data: data + SIDELESS_SEG),
        ({}, "SEGS", lambda data: data + b"\xff" * 12),
        ({}, "SSECTORS", lambda data: poked(data, 0, b"\0\0")),
        ({}, "NODES", lambda data: b""),
        ({}, "NODES", lambda data: data[:-28]),
        ({}, "NODES", lambda data: poked(data, 0, b"XNOD")),
        ({"nodes": "deep"}, "NODES", lambda data: data[:-1]),
        ({"nodes": "znod"}, "NODES", lambda data: data[:-1]),
        ({"gl": "v2"}, "GL_NODES", lambda data: b""),
        ({"gl": "v2"}, "GL_SEGS", lambda data: struct.pack("<5h", 0, 1, -1, 0, -1) * 99),
    ],
)
def test_a_tree_that_engines_refuse_is_found_and_rebuilt(settings, lump, spoil):
    sound = built(platform_room().lumps(), **settings)
    spoilt = replaced(sound, **{lump: spoil(dict(sound)[lump])})
    if lump.startswith("GL_"):  # engines have the main tree, or build their own
        assert "bad-nodes" in faults(spoilt)
        assert checked(spoilt).engines == checked(sound).engines
    else:
        assert checked(spoilt).engines == ["GZDoom", "EDGE-Classic", "Helion"]
    assert built(spoilt, repair=True) == sound
    assert built(spoilt) == sound


def test_one_subsector_needs_no_nodes():
    room = built(Sketch().box(0, 0, 64, 64).lumps())
    bare = replaced(room, NODES=b"", SSECTORS=struct.pack("<2H", 4, 0))
    assert built(bare, repair=True) == bare


def test_lumps_that_are_out_of_order_are_put_in_order(quirky):
    assert built([*quirky[:9], quirky[10], quirky[9], *quirky[11:]], repair=True) == quirky


def test_a_filled_blockmap_is_in_booms_style_unless_another_is_named(tmp_path):
    lumps = platform_room().lumps()
    boom, exact = (built(lumps, blockmap_style=style) for style in ("boom", "exact"))
    assert boom != exact

    # Resume must tell the named style from the default, too.
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.wad").write_bytes(pack(replaced(exact, BLOCKMAP=b"")))
    line = ["build", str(tmp_path / "in"), "-o", str(tmp_path / "out"), "--repair"]
    for more, wanted in ([], boom), (["--blockmap-style", "EXACT"], exact):
        assert main(line + more) == 0
        assert unpack((tmp_path / "out/a.wad").read_bytes()) == wanted


def too_wide_for_a_blockmap():
    return Sketch().box(0, 0, 24000, 24000).box(10, 10, 20, 20, 2, 0).lumps()


def too_many_sidedefs():
    lumps = platform_room().lumps()
    return replaced(lumps, SIDEDEFS=dict(lumps)["SIDEDEFS"].ljust(30 * 33000, b"\0"))


@pytest.mark.parametrize(
    ("lumps", "nodes"),
    [
        (platform_room().lumps(), "xnod"),
        (platform_room().lumps("udmf", REJECT=b"", BLOCKMAP=b""), "auto"),
        (too_many_sidedefs(), "regular"),
        (too_wide_for_a_blockmap(), "regular"),
    ],
)
def test_empty_tables_stay_in_a_map_that_only_ports_load(lumps, nodes):
    for_ports = built(lumps, nodes=nodes, blockmap="empty", reject="empty")
    assert built(for_ports, repair=True) == for_ports
    assert built(lumps, repair=True, nodes=nodes) == for_ports


def test_a_blockmap_is_filled_in_a_smaller_style_if_vanilla_needs_that():
    # The grid all but fills vanilla's offsets, and Boom's takes in an unused vertex too.
    sketch = Sketch()
    sketch.vertex((-300, -300))
    sketch.box(0, 0, 23000, 23000)
    assert "vanilla" not in checked(built(sketch.lumps(), blockmap_style="boom")).engines
    assert "vanilla" in checked(built(sketch.lumps(), repair=True)).engines


@pytest.mark.parametrize(
    ("padding", "added"),
    [
        ("zero", bytes(17)),
        ("ff", b"\xff" * 17),
        # The sectors list 4 + 2 * 4 lines, and 4 * 12 + 24 is 0x48.
        ("prboom", bytes.fromhex("48000000 00000000 32000000 114a1d00 00")),
        ("none", b""),
    ],
)
def test_a_named_padding_is_used_even_beside_demos_and_for_a_kept_table(padding, added):
    twelve_sectors = Sketch().box(0, 0, 64, 64).box(10, 10, 20, 20, 11, 0)
    short = replaced(built(twelve_sectors.lumps()), REJECT=b"\2") + DEMO
    wanted = replaced(short, REJECT=b"\2" + added)
    assert built(short, repair=True, reject_padding=padding) == wanted
    assert built(short, reject="keep", reject_padding=padding) == wanted
    assert rebuild(short, reject="keep")[1].status == "failed"
