"""Which engines load a map, from plain facts about it."""

import pytest

from nodeforge.doom.formats.node_formats import CONSOLE, NODE_FORMATS
from nodeforge.doom.play.engines import ENGINES, MapFacts, engines_that_load
from tests.support.sketch import Sketch, platform_room
from tests.support.tricks import two_polyobjects
from tests.support.wads import built, checked, codes, rebuild, replaced

PLAIN = MapFacts("doom", NODE_FORMATS["regular"], "regular", {"segs": 32768})
UDMF = {"map_format": "udmf", "nodes": NODE_FORMATS["xgl3"], "blockmap": ""}
SHORT_NAMES = {"limit-removing": "LR", "DSDA-Doom": "DSDA", "EDGE-Classic": "EDGE"}
PORTS = "DSDA Woof Eternity GZDoom EDGE Helion Odamex Retro SRB2"
NO_SRB2 = PORTS.removesuffix(" SRB2")


def short(engines):
    return " ".join(SHORT_NAMES.get(name, name) for name in engines).replace("Doom Retro", "Retro")


@pytest.mark.parametrize(
    ("changes", "engines"),
    [
        ({}, f"vanilla LR {PORTS}"),
        ({"counts": {"segs": 32769}}, f"LR {PORTS}"),
        ({"blockmap": ""}, f"LR {PORTS}"),
        ({"blockmap": "xbm1"}, "Woof EDGE Helion"),
        ({"blockmap": "xbm1", "oversized_blockmap": True}, f"LR {PORTS}"),
        ({"damaged_blockmap": True}, "Eternity GZDoom EDGE Helion Retro"),
        ({"damaged_blockmap": True, "oversized_blockmap": True}, f"LR {PORTS}"),
        ({"nodes": NODE_FORMATS["xnod"]}, PORTS),
        ({"nodes": NODE_FORMATS["zgl3"]}, NO_SRB2),
        ({"nodes": None}, "Woof GZDoom EDGE Helion Retro"),
        ({"damaged_nodes": True}, "GZDoom EDGE Helion"),
        ({"map_format": "hexen"}, "vanilla DSDA Eternity GZDoom Helion Odamex"),
        (UDMF | {"namespace": "doom"}, "DSDA Woof Eternity GZDoom EDGE Helion SRB2"),
        (UDMF | {"namespace": "doom", "nodes": None}, "GZDoom EDGE Helion"),
        (UDMF | {"namespace": "strife"}, "Eternity GZDoom EDGE SRB2"),
        (UDMF | {"namespace": "zdoom"}, "DSDA GZDoom EDGE Helion SRB2"),
        (UDMF | {"namespace": "doom", "nodes": NODE_FORMATS["xnod"]}, "Woof GZDoom EDGE Helion"),
        ({"map_format": "psx", "nodes": CONSOLE}, "PSX Doom"),
        ({"map_format": "doom64", "nodes": CONSOLE}, "Doom 64"),
        ({"map_format": "doom64", "nodes": CONSOLE, "blockmap": ""}, ""),
    ],
)
def test_each_fact_rules_out_the_engines_that_it_should(changes, engines):
    assert short(engines_that_load(PLAIN._replace(**changes))) == engines


def test_node_formats_name_only_engines_that_have_a_row():
    named = {name for layout in (*NODE_FORMATS.values(), CONSOLE) for name in layout.engines}
    assert named == {engine.name for engine in ENGINES} - {"Helion"}


def udmf(heading):
    text = platform_room().text().replace(b'namespace = "zdoom";', heading)
    return platform_room().lumps("udmf", TEXTMAP=text)


@pytest.mark.parametrize(
    ("lumps", "options", "engines"),
    [
        (platform_room().lumps(), {}, f"vanilla LR {PORTS}"),
        (platform_room().lumps(), {"reject": "empty"}, PORTS),
        (platform_room().lumps(), {"nodes": "none"}, "Woof GZDoom EDGE Helion Retro"),
        (platform_room().lumps(), {"trim": "zero"}, f"vanilla LR {NO_SRB2}".replace(" Odamex", "")),
        (platform_room().lumps(), {"nodes": "xgl3"}, PORTS),
        (platform_room().lumps(), {"nodes": "xnod", "gl": "zgln"}, NO_SRB2),
        (platform_room().lumps(), {"nodes": "znod", "gl": "xgln"}, PORTS),
        (platform_room().lumps(), {"nodes": "xnod", "gl": "v5"}, PORTS),
        (Sketch().box(0, 0, 64, 64).lumps(), {}, f"vanilla LR {NO_SRB2}".replace(" Odamex", "")),
        (two_polyobjects().lumps("hexen"), {"polyobjects": "none"}, "Eternity GZDoom Helion"),
        (udmf(b'namespace = "srb2";'), {}, "GZDoom EDGE SRB2"),
        (platform_room().lumps("psx"), {}, "PSX Doom"),
        (udmf(b'namespace = "woof";'), {}, "Woof GZDoom EDGE SRB2"),
        (udmf(b""), {}, "DSDA GZDoom EDGE"),
        (udmf(b'namespace = "dsda";'), {}, "DSDA GZDoom EDGE Helion SRB2"),
        (
            udmf(b'namespace = "dsda"; EE_COMPAT = true;'),
            {},
            "DSDA Eternity GZDoom EDGE Helion SRB2",
        ),
    ],
)
def test_check_and_the_report_name_the_same_engines(lumps, options, engines):
    result, report = rebuild(lumps, **options)
    assert short(checked(result).engines) == short(report.after["engines"]) == engines


def breaking(lumps):
    return {each.code for each in checked(lumps).findings if each.breaks}


@pytest.mark.parametrize(
    ("absent", "engines", "breaks"),
    [
        ("REJECT BLOCKMAP", "GZDoom Helion SRB2", set()),
        ("REJECT", "GZDoom Helion SRB2", set()),
        ("SEGS SSECTORS NODES REJECT BLOCKMAP", "GZDoom Helion", {"no-nodes"}),
    ],
)
def test_engines_that_find_lumps_by_name_do_without_some(absent, engines, breaks):
    lumps = [lump for lump in built(platform_room().lumps()) if lump[0] not in absent.split()]
    assert short(checked(lumps).engines) == short(rebuild(lumps)[1].before["engines"]) == engines
    assert breaking(lumps) == breaks


def test_damaged_gl_nodes_leave_the_main_tree_its_engines():
    lumps = replaced(built(platform_room().lumps(), gl="v2"), GL_SSECT=b"\xff" * 4)
    assert "bad-nodes" in codes(lumps)
    assert short(checked(lumps).engines) == f"vanilla LR {PORTS}"


@pytest.mark.parametrize(
    ("types", "breaks"),
    [
        *[(starts, set()) for starts in ([5080, 5081], [5083], [33], [34, 35])],
        ([34], {"no-start"}),  # a candle
    ],
)
def test_team_starts_are_starts(types, breaks):
    sketch = Sketch().box(0, 0, 256, 256)
    for kind in types:
        sketch.thing(64, 64, kind)
    assert breaking(built(sketch.lumps())) == breaks


@pytest.mark.parametrize("options", [{}, {"repair": True}])
def test_woof_gets_the_empty_blockmap_that_it_needs(options):
    lumps = built(udmf(b'namespace = "woof";'), **options)
    assert dict(lumps)["BLOCKMAP"] == b"" and built(lumps, **options) == lumps

    without = [lump for lump in lumps if lump[0] != "BLOCKMAP"]
    assert "Woof" not in checked(without).engines


@pytest.mark.parametrize(("gl", "is_refused"), [("v1", True), ("v2", False), ("v4", True)])
def test_check_says_which_gl_nodes_gzdoom_refuses(gl, is_refused):
    assert ("gl-version" in codes(built(platform_room().lumps(), gl=gl))) == is_refused


def test_keys_that_dsda_doom_or_eternity_reads_are_known():
    def with_sector_key(key):
        (_, text), *_ = [lump for lump in udmf(b'namespace = "dsda"; ee_compat = true;') if lump[1]]
        text = text.replace(b"heightfloor", key + b" heightfloor")
        return codes(platform_room().lumps("udmf", TEXTMAP=text))

    assert "unknown-key" not in with_sector_key(b"waterzone = true; portalfloor = 1;")
    assert "unknown-key" in with_sector_key(b"waterzones = true;")
