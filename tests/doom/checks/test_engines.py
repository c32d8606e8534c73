"""Which engines load a map, from plain facts about it."""

import pytest

from nodeforge.doom.checks.engines import ENGINES, MapFacts, engines_that_load
from nodeforge.doom.formats.node_formats import CONSOLE, NODE_FORMATS

PLAIN = MapFacts("doom", NODE_FORMATS["regular"], "regular", {"segs": 32768})
PORTS = ["DSDA-Doom", "Woof", "Eternity", "GZDoom"]
UDMF = {"map_format": "udmf", "nodes": NODE_FORMATS["xgl3"], "blockmap": ""}


@pytest.mark.parametrize(
    ("changes", "engines"),
    [
        ({}, ["vanilla", "limit-removing", *PORTS]),
        ({"counts": {"segs": 32769}}, ["limit-removing", *PORTS]),
        ({"blockmap": ""}, ["limit-removing", *PORTS]),
        ({"blockmap": "xbm1"}, ["Woof"]),
        ({"nodes": NODE_FORMATS["xnod"]}, PORTS),
        ({"nodes": None}, ["GZDoom"]),
        ({"damaged": True}, ["GZDoom"]),
        ({"map_format": "hexen"}, ["vanilla", "DSDA-Doom", "Eternity", "GZDoom"]),
        (UDMF | {"namespace": "doom"}, PORTS),
        (UDMF | {"namespace": "zdoom"}, ["DSDA-Doom", "GZDoom"]),
        (UDMF | {"namespace": "doom", "nodes": NODE_FORMATS["xnod"]}, ["GZDoom"]),
        ({"map_format": "psx", "nodes": CONSOLE}, ["PSX Doom"]),
        ({"map_format": "doom64", "nodes": CONSOLE}, ["Doom 64"]),
        ({"map_format": "doom64", "nodes": CONSOLE, "blockmap": ""}, []),
    ],
)
def test_each_fact_rules_out_the_engines_that_it_should(changes, engines):
    assert engines_that_load(PLAIN._replace(**changes)) == engines


def test_node_formats_name_only_engines_that_have_a_row():
    named = {name for layout in (*NODE_FORMATS.values(), CONSOLE) for name in layout.engines}
    assert named == {engine.name for engine in ENGINES}
