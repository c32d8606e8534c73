"""What vanilla stops on, apart from a map's built lumps.

A table that overflows as the map loads keeps vanilla from loading it. The other stops come only
in play, once a player sets them off. No builder can mend either kind.
"""

import re
from collections.abc import Iterator

import numpy as np

from nodeforge.core.arrays import NONE, Flags
from nodeforge.core.findings import finding
from nodeforge.core.wording import listed
from nodeforge.doom.checks import kinds
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.records import records
from nodeforge.doom.formats.wad import Wad
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import VANILLA, past_vanilla
from nodeforge.reports import Finding

_DOOM_SCROLLER = 48
_HEXEN_SCROLLERS = (100, 101, 102, 103)
_SET_LINE_ID = 121
_AMBIENT_SOUNDS = range(1200, 1210)  # Heretic's things

_HEXEN_THING = np.dtype(
    [("id", "<u2"), ("place", "V8"), ("type", "<u2"), ("flags", "<u2"), ("special", "V6")]
)
_SKILLS = (0x1, 0x2, 0x4)  # these three are of a Hexen thing's flags
_CLASSES = (0x20, 0x40, 0x80)
_SINGLE_PLAYER = 0x100
# Starts, polyobjects' spots and sound sequences never become objects, so their ids take no room.
_NEVER_SPAWNED = (0, 1, 2, 3, 4, 11, 3000, 3001, 3002, *range(1400, 1410), *range(9100, 9104))

_MANUAL_DOORS = (1, 26, 27, 28, 31, 32, 33, 34, 117, 118)
_UNKNOWN_SECTOR_SPECIALS = (6, 19)  # any other is known to Doom, Heretic, Strife or a port
_RAISE_TO_NEXT_FLOOR = (18, 20, 22, 47, 68, 69, 95, 119, 128, 129, 130, 131, 132)
_MOST_HIGHER_FLOORS = 22
_MONSTER_SPAWNER = 89
_SPAWN_SPOT = 87


def overfull_directory(wad: Wad) -> dict[str, int]:
    """Return a WAD's count of lumps, if vanilla refuses it for that. An IWAD may have any."""
    is_refused = wad.magic == b"PWAD" and len(wad.lumps) > VANILLA["lumps"]
    return {"lumps": len(wad.lumps)} if is_refused else {}


def overfull_tables(source: MapLumps, level: Level) -> dict[str, int]:
    """Return the counts of a map that pass one of the small tables that vanilla loads it into."""
    special = level.actions.special
    counts = {}
    if source.format == "hexen":
        counts["scrolling lines"] = _count(np.isin(special, _HEXEN_SCROLLERS))
        counts["line ids"] = _count((special == _SET_LINE_ID) & (level.actions.arg0 != 0))
        counts["thing ids"] = _most_thing_ids(source)
    elif source.format == "doom":
        counts["scrolling lines"] = _count(special == _DOOM_SCROLLER)
        if re.fullmatch(r"E\dM\d", source.name):
            counts["ambient sounds"] = _count(np.isin(level.things.type, _AMBIENT_SOUNDS))
    return {name: count for name, count in counts.items() if count > VANILLA[name]}


def _count(flags: Flags) -> int:
    return int(np.count_nonzero(flags))


def _most_thing_ids(source: MapLumps) -> int:
    """Count the things with an id that one player meets, in the skill and class that has most."""
    things = records(source.data("THINGS"), _HEXEN_THING)
    flags = things["flags"][(things["id"] != 0) & ~np.isin(things["type"], _NEVER_SPAWNED)]

    games = [_SINGLE_PLAYER | skill | player for skill in _SKILLS for player in _CLASSES]
    return max(_count(flags & game == game) for game in games)


def table_findings(overfull: dict[str, int]) -> Iterator[Finding]:
    for passed in past_vanilla(overfull):
        yield finding(kinds.VANILLA_TABLE, f"vanilla cannot load the map: {passed}")


def check_stops_in_play(source: MapLumps, level: Level) -> Iterator[Finding]:
    """Find what stops vanilla once a player sets it off, in a Doom-format map."""
    doors = np.isin(level.actions.special, _MANUAL_DOORS) & (level.lines.back == NONE)
    if doors.any():
        message = "a door with no sector behind it, so vanilla stops when it is used"
        yield finding(kinds.VANILLA_STOPS, f"{listed('linedef', doors)}: {message}")

    unknown = np.isin(level.sectors.special, _UNKNOWN_SECTOR_SPECIALS)
    if unknown.any():
        message = "an unknown special, so vanilla stops when a player stands there"
        yield finding(kinds.VANILLA_STOPS, f"{listed('sector', unknown)}: {message}")

    crowded = _rises_among_too_many(level)
    if crowded.any():
        message = (
            f"over {_MOST_HIGHER_FLOORS} lines with a higher floor beyond, "
            "so vanilla may stop when it is raised to the next floor"
        )
        yield finding(kinds.VANILLA_STOPS, f"{listed('sector', crowded)}: {message}")

    # Heretic has other things under these numbers, and names its maps otherwise.
    types = level.things.type
    if source.name.startswith("MAP") and _MONSTER_SPAWNER in types and _SPAWN_SPOT not in types:
        message = "the monster spawner has no spawn spot, so vanilla stops when it fires"
        yield finding(kinds.VANILLA_STOPS, message)


def _rises_among_too_many(level: Level) -> Flags:
    """Flag the sectors that rise to the next floor, and have more of those than vanilla lists."""
    lines = level.lines
    is_two_sided = (lines.front != NONE) & (lines.back != NONE)
    front = lines.front[is_two_sided]
    back = lines.back[is_two_sided]

    floors = level.sectors.floor
    lower = np.append(front[floors[front] < floors[back]], back[floors[back] < floors[front]])
    higher_floors = np.bincount(lower, minlength=level.sector_count)

    tags = level.actions.tag[np.isin(level.actions.special, _RAISE_TO_NEXT_FLOOR)]
    flags: Flags = np.isin(level.sectors.tag, tags) & (higher_floors > _MOST_HIGHER_FLOORS)
    return flags
