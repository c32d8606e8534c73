"""Which engines a map is meant for, and which of its faults stop them.

A map does not name its engine, so its formats and sizes have to. It is meant for the engines that
would load it if its built lumps were sound. docs/findings.md gives the rules in full.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from nodeforge.core.findings import finding
from nodeforge.doom.checks import kinds
from nodeforge.doom.formats.node_formats import CONSOLE, NODE_FORMATS
from nodeforge.doom.model.level import Level
from nodeforge.doom.play.engines import ENGINES, EVERYTHING, MapFacts, engines_that_load
from nodeforge.reports import Finding

# The namespaces that GZDoom defined. Another port that takes one reads only a part of it.
_GZDOOM_NAMESPACES = ("zdoom", "zdoomtranslated")

_BUILD_THEIR_OWN = {engine.name for engine in ENGINES if EVERYTHING in engine.builds}
_ONE_POLYOBJECT_TO_A_SUBSECTOR = {"vanilla", "DSDA-Doom"}

# An engine that builds its own lumps gets past these, since it drops the lumps that it cannot use.
_REBUILT = {
    kinds.NO_NODES.code,
    kinds.BAD_NODES.code,
    kinds.FALSE_MAGIC.code,
    kinds.SUBSECTOR_EMPTY.code,
    kinds.SEG_SIDE.code,
    kinds.BAD_BLOCKMAP.code,
}

_PLAYER_START = 1
_DEATHMATCH_START = 11


def meant_for(facts: MapFacts, has_gl_tree: bool) -> set[str]:
    """Name the engines that a map is meant for."""
    if facts.namespace in _GZDOOM_NAMESPACES:
        return {"GZDoom"}

    # A map that has not been built is meant for the engines that its usual tree would suit.
    nodes = facts.nodes
    if facts.map_format == "udmf":
        nodes = NODE_FORMATS["xgl3"]
    elif facts.map_format in ("psx", "doom64"):
        nodes = CONSOLE
    elif nodes is None and not has_gl_tree:
        nodes = NODE_FORMATS["regular"]

    sound = facts._replace(damaged_nodes=False, damaged_blockmap=False, lacks=frozenset())
    return set(engines_that_load(sound._replace(nodes=nodes)))


def settle_breaks(found: Iterable[Finding], engines: set[str]) -> list[Finding]:
    """Clear `breaks` on the faults that stop none of the engines that a map is meant for."""
    harmless = set()
    if engines and engines <= _BUILD_THEIR_OWN:
        harmless |= _REBUILT
    if not engines & _ONE_POLYOBJECT_TO_A_SUBSECTOR:
        harmless.add(kinds.POLYOBJECT_SHARED.code)

    return [as_flaw(each) if each.code in harmless else each for each in found]


def as_flaw(found: Finding) -> Finding:
    """Return the same finding, as one that stops no engine."""
    return replace(found, breaks=False)


def check_starts(level: Level) -> Iterator[Finding]:
    """Check that a player can enter the map, alone or in a deathmatch."""
    types = level.things.type

    # A map without any thing is bare geometry, which nobody has meant to be played yet.
    if len(types) and not np.isin(types, (_PLAYER_START, _DEATHMATCH_START)).any():
        message = (
            f"no thing, of {len(types):,}, is a start for player 1 or for deathmatch. "
            "Add one in your editor."
        )
        yield finding(kinds.NO_START, message)
