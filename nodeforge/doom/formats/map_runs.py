"""Telling which lumps of a WAD's directory make up a binary map.

Engines take the ten lumps after the marker, whatever their names. So ten lumps in their places are
read by position, if a misnamed one holds what belongs there. Any other map is read by name. A
stranger, which is a lump that is not the map's, counts as inside the map only if a lump that the
map still lacks comes after it:

    MAP01 THINGS ... SECTORS NOTES REJECT BLOCKMAP DEHACKED
                             ^ inside              ^ outside
"""

from collections.abc import Sequence
from itertools import count, takewhile
from typing import NamedTuple

from nodeforge.core.arrays import Buffer
from nodeforge.doom.formats.lump_contents import could_be, has_long_linedefs
from nodeforge.doom.formats.lump_names import (
    BINARY_LUMPS,
    MAX_STRANGERS,
    SOURCE_LUMPS,
    is_usual_map_name,
)
from nodeforge.doom.formats.wad import is_wad
from nodeforge.doom.model.lump import TEN_LUMPS, Lump

Places = dict[str, int]
"""The index in the WAD of each of a map's lumps, by its right name."""

_MOST_MISNAMED = 5  # with more, a bare five-lump map and what follows it could pass for ten
_PREDECESSOR = dict(zip(TEN_LUMPS[1:], TEN_LUMPS, strict=False))


class Run(NamedTuple):
    """A binary map's marker and lumps. Any other lump between them is a stranger."""

    marker: int
    places: Places

    @property
    def end(self) -> int:
        return max(self.places.values()) + 1


def binary_run(lumps: Sequence[Lump], first: int, free: int) -> Run | None:
    """Return the map that `first` is the first named lump of, if there is one.

    Lumps before `free` belong to earlier maps.
    """
    if lumps[first].name not in BINARY_LUMPS or lumps[first - 1].name in TEN_LUMPS:
        return None

    marker = _marker_before(lumps, first, free)
    if marker == first - 1 and _is_plain_ten(lumps, first):
        return Run(marker, dict(zip(TEN_LUMPS, count(first))))

    places = _by_name(lumps, {}, first)
    if _is_misnamed(lumps, marker, places):
        ten = {name: marker + 1 + rank for rank, name in enumerate(TEN_LUMPS)}
        places = _by_name(lumps, ten, marker + 1 + len(ten))

    is_map = len(places) > 1 and ("THINGS" in places or "LINEDEFS" in places)
    return Run(marker, places) if is_map else None


def _is_plain_ten(lumps: Sequence[Lump], first: int) -> bool:
    """Tell whether the ten lumps are in order and the next map follows, as in most WADs."""
    after = first + len(TEN_LUMPS)
    if tuple([lump.name for lump in lumps[first:after]]) != TEN_LUMPS:
        return False

    following = lumps[after : after + 3]
    if [lump.name for lump in following[1:]] != ["THINGS", "LINEDEFS"]:
        return False
    return following[0].name not in BINARY_LUMPS and not following[0].data


def _marker_before(lumps: Sequence[Lump], first: int, free: int) -> int:
    """Find the marker: the lump before `first`, unless that is a stranger or a misnamed THINGS."""
    nearest = first - 1
    lump = lumps[nearest]
    if is_usual_map_name(lump.name) or nearest == free:
        return nearest

    # An empty lump just before THINGS is a marker that ports can load, whatever stands before it.
    lacks_things = lumps[first].name == "LINEDEFS"
    if not lump.data and not lacks_things:
        return nearest

    for index in reversed(range(max(free, nearest - MAX_STRANGERS), nearest)):
        earlier = lumps[index]
        if earlier.name in BINARY_LUMPS or is_wad(earlier.data):
            break
        if is_usual_map_name(earlier.name):
            return index

    earlier = lumps[nearest - 1]
    could_mark = not earlier.data and not earlier.name.endswith(("_START", "_END"))
    holds_things = lacks_things and len(lump.data) > 0 and could_be("THINGS", lump.data)
    return nearest - 1 if could_mark and holds_things else nearest


def _by_name(lumps: Sequence[Lump], known: Places, start: int) -> Places:
    """Add the map's lumps from `start` on to those that are known."""
    places = dict(known)
    end = start
    after_stranger = False
    for index in range(start, len(lumps)):
        name = lumps[index].name
        if index - end > MAX_STRANGERS:
            break

        if name not in BINARY_LUMPS:
            if name == "TEXTMAP" or is_usual_map_name(name):
                break

            has_begun = "THINGS" in places or "LINEDEFS" in places
            if not has_begun or _ends_the_map(lumps, index, places):
                break
            after_stranger = True
            continue

        if name in places:
            # Of two lumps with one name, the map's is the one that follows its predecessor.
            predecessor = _PREDECESSOR.get(name)
            held_fits = lumps[places[name] - 1].name == predecessor
            is_wanted = not known and not held_fits and places.get(predecessor or "") == index - 1
        else:
            is_wanted = not after_stranger or _is_needed(lumps, name, places)

        if is_wanted:
            places[name] = index
            end = index + 1
            after_stranger = False
    return places


def _ends_the_map(lumps: Sequence[Lump], stranger: int, places: Places) -> bool:
    """Tell whether a stranger opens something else: another map, or sprites and the like."""
    if lumps[stranger].name.endswith("_START") and "SECTORS" in places:
        return True

    following = [lump.name for lump in lumps[stranger + 1 : stranger + 1 + MAX_STRANGERS]]
    unbroken = list(takewhile(BINARY_LUMPS.__contains__, following))
    if unbroken[:1] == ["THINGS"] and "THINGS" not in places:
        return True
    if unbroken[:2] == ["THINGS", "LINEDEFS"] and not lumps[stranger].data:
        return True

    # One source lump over again is a duplicate. Two, before any that is lacking, are another map.
    upcoming = takewhile(lambda name: not is_usual_map_name(name), following)
    map_names = [name for name in upcoming if name in BINARY_LUMPS]
    repeats = takewhile(places.__contains__, map_names)
    repeated = {name for name in (*unbroken, *repeats) if name in places and name in SOURCE_LUMPS}
    return len(repeated) > 1


def _is_needed(lumps: Sequence[Lump], name: str, places: Places) -> bool:
    """Tell whether a lump that the map lacks is the map's, although a stranger parts them."""
    if name in TEN_LUMPS or name == "LEAFS":
        return True
    if name == "SCRIPTS":  # no engine reads it
        return False

    # A Doom map may be followed by a BEHAVIOR or LIGHTS that has nothing to do with it.
    return has_long_linedefs(_data(lumps, places, "LINEDEFS"), _data(lumps, places, "VERTEXES"))


def _data(lumps: Sequence[Lump], places: Places, name: str) -> Buffer:
    return lumps[places[name]].data if name in places else b""


def _is_misnamed(lumps: Sequence[Lump], marker: int, named: Places) -> bool:
    """Tell whether the ten lumps after the marker are in their places, some under wrong names."""
    after = marker + 1 + len(TEN_LUMPS)
    if after > len(lumps):
        return False

    ten = dict(zip(TEN_LUMPS, lumps[marker + 1 : after], strict=True))
    wrong = [name for name, lump in ten.items() if lump.name != name]
    if not 0 < len(wrong) <= _MOST_MISNAMED:
        return False

    sectors = ten["SECTORS"].data
    format_lump_follows = after < len(lumps) and lumps[after].name in ("BEHAVIOR", "LEAFS")
    for name in wrong:
        lump = ten[name]
        if is_usual_map_name(lump.name):
            return False

        rank = TEN_LUMPS.index(name)
        before = {earlier: marker + 1 + place for place, earlier in enumerate(TEN_LUMPS[:rank])}
        if not lump.data and _ends_the_map(lumps, marker + 1 + rank, before):
            return False

        # If the lump is there under its own name, then it is only out of place.
        if name in named:
            data = _data(lumps, named, name)
            if not data or named[name] >= after or could_be(name, data, sectors):
                return False

        # An empty lump in the last place may as well be a marker of what comes next.
        is_empty_but_inside = not lump.data and (format_lump_follows or lump.name in TEN_LUMPS)
        if not is_empty_but_inside and not could_be(name, lump.data, sectors):
            return False
    return True
