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
from nodeforge.doom.model.level import SRB2_NAMESPACES, Level
from nodeforge.doom.play.engines import (
    BY_NAME,
    BY_PLACE,
    ENGINES,
    EVERYTHING,
    IN_ORDER,
    PARTED_POLYOBJECTS,
    MapFacts,
    engines_that_load,
)
from nodeforge.reports import Finding

# The namespaces that GZDoom defined. Another port that takes one reads only a part of it.
_GZDOOM_NAMESPACES = ("zdoom", "zdoomtranslated")

_BUILD_THEIR_OWN = {engine.name for engine in ENGINES if EVERYTHING in engine.builds}
_ONE_POLYOBJECT_TO_A_SUBSECTOR = {
    engine.name for engine in ENGINES if PARTED_POLYOBJECTS in engine.needs
}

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
_TEAM_STARTS = (5080, 5081, 5082, 5083)  # of Odamex
_SRB2_MATCH_START = 33
_SRB2_TEAM_STARTS = (34, 35)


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
    sound = sound._replace(nodes=nodes, lumps_found=(BY_PLACE, IN_ORDER, BY_NAME))

    # A map is not meant for an engine that merely puts up with its namespace.
    strangers = {
        engine.name
        for engine in ENGINES
        if engine.tries_any_namespace and facts.namespace not in ("", *(engine.namespaces or ()))
    }
    return set(engines_that_load(sound)) - strangers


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
    """Check that a player can enter the map, alone, in a deathmatch or in a team."""
    types = level.things.type

    # A map without any thing is bare geometry, which nobody has meant to be played yet.
    if len(types) and not _has_start(level):
        message = (
            f"no thing, of {len(types):,}, is a start for player 1, for deathmatch or for a team. "
            "Add one in your editor."
        )
        yield finding(kinds.NO_START, message)


def _has_start(level: Level) -> bool:
    types = level.things.type
    if np.isin((_PLAYER_START, _DEATHMATCH_START, *_TEAM_STARTS), types).any():
        return True

    if level.namespace in SRB2_NAMESPACES:
        return bool(np.isin((_SRB2_MATCH_START, *_SRB2_TEAM_STARTS), types).any())
    if level.namespace or level.hexen_specials:
        return False

    # Doom's candle and candelabra have the types of SRB2's team starts, so one alone is no sign.
    return _SRB2_MATCH_START in types or bool(np.isin(_SRB2_TEAM_STARTS, types).all())
