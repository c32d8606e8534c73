"""Knowing a demo by its content, and telling which maps it can reach.

A demo's header names only its first map. Nothing in it says where it ends, so it is taken to go on
through every map that can follow. A map that is wrongly taken to be in reach only keeps its lumps,
but one that is missed spoils the demo. So any doubt is settled for the demo.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Buffer
from nodeforge.doom.formats.lump_names import BINARY_LUMPS, GL_LUMPS
from nodeforge.doom.formats.map_records import MAP_FORMATS
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.records import records
from nodeforge.doom.model.lump import Lump

Start = tuple[int, int]
"""A demo's episode and first map."""

ANYWHERE: Start = (0, 0)
"""Stands for the start of a demo that may visit any map."""


class Demos(NamedTuple):
    """What is known of the demos in some place."""

    # Each start with the name of a demo. One name is enough, however many demos share that start.
    starts: tuple[tuple[Start, str], ...] = ()
    has_own_routes: bool = False  # map info or scripts can send the player to any map

    def joined(self, *others: "Demos") -> "Demos":
        """Return what is known of all these places together."""
        names: dict[Start, str] = {}
        for place in (self, *others):
            for start, name in place.starts:
                names.setdefault(start, name)

        has_own_routes = any(place.has_own_routes for place in (self, *others))
        return Demos(tuple(names.items()), has_own_routes)


# Headers

_SKILL = rb"[\x00-\x04\xff]"  # "-skill 0" is stored as -1
_PLACE = rb"(?P<episode>[\x00-\x09])(?P<map>[\x01-\x63])"

# Doom 1.2, Heretic and Hexen have no version, and start with the skill. Ports keep three flags in
# the byte that says that the first player is in the game. Hexen's classes follow, up to 2.
_OLDEST = rb"[\x00-\x04]" + _PLACE + rb"[\x01\x03\x11\x13\x21\x23\x31\x33][\x00-\x02]{3}"

# Each has the first map's place, unless the demo may visit any map.
_HEADERS = (
    _OLDEST,
    # Doom 1.4 to 1.91: then deathmatch, three flags, the console player and the four players.
    rb"[\x68-\x6f]" + _SKILL + _PLACE + rb"[\x00-\x03]...[\x00-\x03](?!\x00{4})[\x00\x01]{4}",
    # LxDoom and MBF21 have no byte for compatibility after the signature.
    rb"(?:\xcb\x1dBoom\xe6|\xdd\x1dMBF\xe6\x00)." + _PLACE,
    # Boom, MBF and PrBoom have one.
    rb"[\xc8-\xcb\xd2-\xd6]\x1d(?:Boom\xe6|MBF\xe6\x00).." + _PLACE,
    # Strife, which is one great hub, has no episode and eight players.
    rb"\x65" + _SKILL + rb"[\x01-\x63][\x00-\x03]...[\x00-\x07](?!\x00{8})[\x00\x01]{8}",
    # PrBoom+ with UMAPINFO, Eternity, ZDoom, and any version of the others that we do not know.
    rb"\xffPR\+UM|\xffETERN|FORM....ZDEM|.\x1d(?:Boom|MBF|DSDA)\xe6",
)

# DSDA-Doom puts a header of its own before one of those. Its length goes by its version.
_DSDA_HEADER = rb"\xff\x1dDSDA\xe6(?:\x01.{8}|\x02.{9}|\x03.{10})"

# How any of them can begin. This spares reading nearly every file that is not a demo.
_FIRST_BYTES = re.compile(
    rb"[\x00-\x04][\x00-\x09][\x01-\x63][\x01\x03\x11\x13\x21\x23\x31\x33]"
    rb"|[\x65\x68-\x6f][\x00-\x04\xff]|.\x1d[BMD]|\xff(?:PR|ET)|FORM",
    re.DOTALL,
)

_END_MARKER = b"\x80"
_SHORTEST_DEMO = 8  # bytes: the oldest header, and the end marker

_PLAYED_BY_NAME = re.compile(r"DEMO\d+")
_MAP_INFO = frozenset(("MAPINFO", "UMAPINFO", "ZMAPINFO", "EMAPINFO", "DMAPINFO", "RMAPINFO"))
_SCRIPTED_MAP_LUMPS = frozenset(("BEHAVIOR", "TEXTMAP"))
_MAP_LUMPS = frozenset((*BINARY_LUMPS, *GL_LUMPS))


def may_matter(first_bytes: Buffer, lump_name: str) -> bool:
    """Tell from the start of a file or a lump whether `demos_of` may find anything in it."""
    if lump_name in _MAP_INFO or _FIRST_BYTES.match(first_bytes):
        return True
    return _PLAYED_BY_NAME.fullmatch(lump_name) is not None


def demos_of(data: Buffer, lump_name: str, name: str) -> Demos:
    """Return what one file or lump says of demos. `name` is for messages."""
    if lump_name in _MAP_INFO:
        return Demos(has_own_routes=True)

    start = start_of(data)

    # Engines play DEMO1 by its name, in formats that we do not know too, such as the consoles'.
    if start is None and _PLAYED_BY_NAME.fullmatch(lump_name) and _may_be_input(data):
        start = ANYWHERE
    return Demos() if start is None else Demos(((start, name),))


def demos_in(lumps: Sequence[Lump], wad_name: str = "") -> Demos:
    """Return the demos among a WAD's lumps. Their names start with the WAD's, if that is given."""
    prefix = f"{wad_name}/" if wad_name else ""
    found = [
        demos_of(lump.data, lump.name, prefix + lump.name)
        for lump in lumps
        if lump.name not in _MAP_LUMPS and may_matter(lump.data, lump.name)
    ]
    has_scripts = any(lump.name in _SCRIPTED_MAP_LUMPS for lump in lumps)
    return Demos(has_own_routes=has_scripts).joined(*found)


def start_of(data: Buffer) -> Start | None:
    """Return where a demo starts, or None if this is not one."""
    if prefix := re.match(_DSDA_HEADER, data, re.DOTALL):
        return _start_in_header(data[prefix.end() :]) or ANYWHERE
    return _start_in_header(data)


def _start_in_header(data: Buffer) -> Start | None:
    for header in _HEADERS:
        found = re.match(header, data, re.DOTALL)
        if not found:
            continue

        # Seven small numbers could open a picture too, so a demo with no version must also end.
        if header is _OLDEST and not _ends_as_demo(bytes(data)):
            return None
        if "map" not in found.groupdict():
            return ANYWHERE
        return found["episode"][0], found["map"][0]
    return None


def _ends_as_demo(data: bytes) -> bool:
    """Look for the end marker: last, or before the WAD that ports append with their settings."""
    return data.endswith(_END_MARKER) or _END_MARKER + b"PWAD" in data


def _may_be_input(data: Buffer) -> bool:
    """Tell whether a lump is more than a stub or a note that stands in a demo's place."""
    is_text = re.fullmatch(rb"[\s -~]*", data) is not None
    return len(data) >= _SHORTEST_DEMO and not is_text


# Routes

_SECRET_EXITS = (51, 124, 198)  # line specials: by switch, by walking, and Boom's by gun

# For each episode, the earliest map that its secret map leads back to in Doom or in Heretic.
_AFTER_SECRET_MAP = {1: 4, 2: 5, 3: 5, 4: 3}
_LAST_OF_EPISODE = 8
_SECRET_OF_EPISODE = 9

_WITH_SECRET_EXIT = (15, 31)
_SECRET_MAPS = (31, 32)
_AFTER_SECRET_MAPS = 16
_LAST_MAP = 30


def maps_in_reach(demos: Demos, maps: Sequence[MapLumps]) -> dict[str, str]:
    """Return the names of those maps of a WAD that a demo can reach, each with that demo's name."""
    if not demos.starts:
        return {}

    # Only in Doom's format can no line or script name the next map.
    has_own_routes = demos.has_own_routes or any(source.format != "doom" for source in maps)

    reached: dict[str, str] = {}
    for start, demo in demos.starts:
        if has_own_routes or start == ANYWHERE:
            names = [source.name for source in maps]
        else:
            names = _on_usual_routes(start, maps)
        reached = dict.fromkeys(names, demo) | reached
    return reached


def _on_usual_routes(start: Start, maps: Sequence[MapLumps]) -> list[str]:
    """List the maps that can follow a start. A header does not say which game it is for."""
    episode, first = start
    episode = max(episode, 1)

    # In Doom 2, a secret exit that leads to no secret map takes a game's first map to MAP01.
    first_maps = [source for source in maps if source.name == f"MAP{first:02}"]
    goes_back = first not in _WITH_SECRET_EXIT and any(map(_has_secret_exit, first_maps))

    numbers = [*_doom2_maps_from(first), *(_doom2_maps_from(1) if goes_back else ())]
    names = {f"MAP{number:02}" for number in numbers}
    names |= {f"E{episode}M{number}" for number in _episode_maps_from(episode, first)}
    return [source.name for source in maps if source.name in names]


def _doom2_maps_from(first: int) -> Iterable[int]:
    if first < _AFTER_SECRET_MAPS:
        return range(first, _SECRET_MAPS[-1] + 1)
    if first <= _LAST_MAP:
        return range(first, _LAST_MAP + 1)
    if first in _SECRET_MAPS:
        return [*range(first, _SECRET_MAPS[-1] + 1), *range(_AFTER_SECRET_MAPS, _LAST_MAP + 1)]
    return range(first, 100)


def _episode_maps_from(episode: int, first: int) -> Iterable[int]:
    if first == _LAST_OF_EPISODE:
        return [first]
    if first > _SECRET_OF_EPISODE:
        return range(first, 100)

    # Any map may have the secret exit, and the way back may be to an earlier map.
    after_secret = _AFTER_SECRET_MAP.get(episode, 1)
    return range(min(first, after_secret), _SECRET_OF_EPISODE + 1)


def _has_secret_exit(source: MapLumps) -> bool:
    linedefs = records(source.data("LINEDEFS"), MAP_FORMATS["doom"].linedef)
    return bool(np.isin(linedefs["special"], _SECRET_EXITS).any())
