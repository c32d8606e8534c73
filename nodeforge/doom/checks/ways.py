"""Whether a map has enough starts, and a way out. In doubt, it has."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from nodeforge.core.findings import finding
from nodeforge.doom.checks import kinds
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.triggers import ANYTHING
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.lump import Lump
from nodeforge.reports import Finding

_PLAYER_STARTS = (1, 2, 3, 4)
_DEATHMATCH_START = 11
_FEWEST_DEATHMATCH_STARTS = 4

_DOOM_EXITS = (11, 51, 52, 124, 197, 198, *range(2069, 2075))  # with Boom's and ID24's
_HERETIC_SECRET_EXIT = 105
_HEXEN_EXITS = (74, 75, 243, 244)
_EXIT_IN_TEXTMAP = rb"(?i)\bspecial\s*=\s*(74|75|243|244)\b"  # a thing's special too

_DOOM_EXIT_FLOOR = 11
_ZDOOM_EXIT_FLOOR = 75
_MBF21_EXIT_FLOOR = 0x1040  # these bits kill every player, and end the map

_BOSS_BRAIN = 88
_DOOM_MONSTERS = (7, 9, 16, 58, *range(64, 70), 71, 84, *range(3001, 3007))

# A patch can give any thing the brain's death, and MAPINFO can end a map with its bosses.
_EXIT_KEYWORDS = {
    "DEHACKED": rb"(?im)braindie|^\s*(pointer\s+\d|id\s*#|death frame)",
    "MAPINFO": rb"(?i)exitlevel",
    "ZMAPINFO": rb"(?i)exitlevel",
    "EMAPINFO": rb"(?i)boss-specials",
}


def may_add_exits(lumps: Iterable[Lump]) -> bool:
    """Tell whether a WAD's other lumps may end its maps without a line special."""
    for lump in lumps:
        if re.fullmatch(r"SCRIPT\d\d", lump.name):  # Strife's conversations
            return True
        if lump.name in _EXIT_KEYWORDS and re.search(_EXIT_KEYWORDS[lump.name], bytes(lump.data)):
            return True
    return False


def check_multiplayer_starts(level: Level) -> Iterator[Finding]:
    """Check that a map which has starts for co-op or for deathmatch has enough of them."""
    types = level.things.type

    missing = [str(player) for player in _PLAYER_STARTS if player not in types]
    if missing and np.isin(types, _PLAYER_STARTS[1:]).any():
        message = f"the map has starts for co-op, but none for player {' or '.join(missing)}"
        yield finding(kinds.FEW_STARTS, message)

    # Hexen needs only one for each player in the game.
    fewest = 2 if level.hexen_specials else _FEWEST_DEATHMATCH_STARTS
    count = np.count_nonzero(types == _DEATHMATCH_START)
    if 0 < count < fewest:
        message = f"deathmatch needs {fewest} starts, and the map has {count}"
        yield finding(kinds.FEW_STARTS, message)


def check_exit(source: MapLumps, level: Level) -> Iterator[Finding]:
    """Check that something can end a map that is for one player."""
    types = level.things.type

    # A deathmatch ends by its time or its score, and a title map is never played.
    is_arena = _DEATHMATCH_START in types and not np.isin(types, _DOOM_MONSTERS).any()
    if _PLAYER_STARTS[0] not in types or is_arena or source.name == "TITLEMAP":
        return

    if not _has_exit(source, level):
        yield finding(kinds.NO_EXIT, "no line, floor, boss or script ends the map")


def _has_exit(source: MapLumps, level: Level) -> bool:
    # In Doom and Heretic, the death of the bosses ends an episode's eighth map.
    if _BOSS_BRAIN in level.things.type or re.fullmatch(r"E\dM8", source.name):
        return True

    triggers = source.triggers()
    has_scripts = source.format == "udmf" and (source.data("BEHAVIOR") or source.data("DIALOGUE"))
    if ANYTHING in triggers or has_scripts:
        return True

    # UMAPINFO's boss actions have Doom's numbers in any map.
    triggered = [trigger.special for trigger in triggers]
    if np.isin(triggered, _DOOM_EXITS + _HEXEN_EXITS).any():
        return True

    specials = level.actions.special
    floors = level.sectors.special
    if level.hexen_specials:
        has_line = np.isin(specials, _HEXEN_EXITS).any()
        has_floor = (floors & 0xFF == _ZDOOM_EXIT_FLOOR).any()  # the higher bits are flags
        return bool(has_line or has_floor or re.search(_EXIT_IN_TEXTMAP, source.data("TEXTMAP")))

    may_be_heretic = not source.name.startswith("MAP")
    has_line = np.isin(specials, _DOOM_EXITS).any()
    has_floor = _DOOM_EXIT_FLOOR in floors or _MBF21_EXIT_FLOOR in floors & _MBF21_EXIT_FLOOR
    return bool(has_line or has_floor or (may_be_heretic and _HERETIC_SECRET_EXIT in specials))
