"""Which floors and ceilings a map moves, to judge the lines that a builder has left out.

`--trim` has its own answer, in `play/changing.py`, which lists what is harmless. This one goes the
other way: it takes each special that is known to move something, and follows it as an engine does.
The two share no table, so that a mistake in one shows as a fault.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices
from nodeforge.core.components import components
from nodeforge.doom.formats.looks import read_looks
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.triggers import ANYTHING
from nodeforge.doom.model.level import Level

# With tag 0, vanilla's other specials up to 141 move every untagged sector.
_VANILLA = range(2, 142)
_VANILLA_LIGHTS = (12, 13, 17, 35, 79, 80, 81, 104, 138, 139)
_VANILLA_STOPS = (54, 57, 74, 89)
_VANILLA_TAGLESS = (11, 26, 27, 28, 31, 32, 33, 34, 39, 48, 51, 52, 85, 97, 117, 118, 124, 125, 126)
_DOOM_MOVERS = sorted(set(_VANILLA) - {*_VANILLA_LIGHTS, *_VANILLA_STOPS, *_VANILLA_TAGLESS})
_DOOM_STAIRS = (7, 8, 100, 106, 107, 127, 146, 178, 209, 256, 257, 258, 259)
_DOOM_DONUTS = (9, 146, 155, 191)
_DOOM_SLOPES = range(340, 348)

_BOOM_STAIRS = range(0x3000, 0x3400)
_BOOM_FREE_STAIRS = range(0x3200, 0x3400)  # they take no notice of flats
_BOOM_MANUAL = 0x6  # both bits

# So do Hexen's floors, ceilings, pillars and lifts.
_HEXEN_MOVERS = (10, *range(20, 33), 35, 36, *range(40, 46), *range(60, 70), 94, 95, 96, 138)
_STAIRS_BUILD_UP_DOOM = 217
_GENERIC_STAIRS = 204
_FLOOR_DONUT = 250
_PLANE_ALIGN = 181

_SLOPE_THINGS = (1500, 1501, 1504, 1505, 9500, 9501, 9502, 9503, 9510, 9511)


def moving_sectors(source: MapLumps, level: Level) -> Flags:
    """Flag the sectors of a Doom- or Hexen-format map that may not keep their heights."""
    everything = np.ones(level.sector_count, np.bool_)
    triggers = source.triggers()
    if ANYTHING in triggers or np.isin(level.things.type, _SLOPE_THINGS).any():
        return everything

    lines = level.lines
    is_hexen = level.hexen_specials
    sectors = np.arange(level.sector_count)

    # Boss actions and things act as lines do that have no sides.
    extra_specials, extra_tags = np.array(list(triggers), np.int32).reshape(-1, 2).T
    special = np.append(level.actions.special, extra_specials)
    tag = np.append(level.actions.arg0 if is_hexen else level.actions.tag, extra_tags)
    behind = np.append(lines.back, np.full(len(triggers), NONE))

    if (np.isin(special, _HEXEN_MOVERS if is_hexen else _DOOM_MOVERS) & (tag == 0)).any():
        return everything

    if is_hexen:
        is_stairs = special == _STAIRS_BUILD_UP_DOOM
        is_free = special == _GENERIC_STAIRS
        is_donut = special == _FLOOR_DONUT
        is_slope = level.actions.special == _PLANE_ALIGN
        is_manual = tag == 0
    else:
        is_stairs = np.isin(special, (*_DOOM_STAIRS, *_BOOM_STAIRS))
        is_free = np.isin(special, _BOOM_FREE_STAIRS)
        is_donut = np.isin(special, _DOOM_DONUTS)
        is_slope = np.isin(level.actions.special, _DOOM_SLOPES)
        is_manual = np.isin(special, _BOOM_STAIRS) & (special & _BOOM_MANUAL == _BOOM_MANUAL)

    def starts_of(acts: Flags) -> Flags:
        by_tag = np.isin(level.sectors.tag, tag[acts & ~is_manual])
        return by_tag | np.isin(sectors, behind[acts & is_manual])

    moves: Flags = (level.sectors.tag != 0) | (level.sectors.special != 0)
    moves |= np.isin(sectors, behind[special != 0]) | np.isin(sectors, lines.front[is_slope])

    pillars = np.flatnonzero(starts_of(is_donut))
    moves |= np.isin(sectors, lines.front[np.isin(lines.back, pillars)])
    moves |= np.isin(sectors, lines.back[np.isin(lines.front, pillars)])

    flats = read_looks(source).floor_flats
    moves |= _steps_from(level, starts_of(is_stairs), flats)
    moves |= _steps_from(level, starts_of(is_free), np.zeros_like(flats))
    return moves


def _steps_from(level: Level, first_steps: Flags, flats: Indices) -> Flags:
    """Flag the sectors that stairs can climb through, which all have the first step's flat."""
    front = level.lines.front
    back = level.lines.back
    leads_on = (front != NONE) & (back != NONE) & (flats[front] == flats[back])
    flights = components(level.sector_count, front[leads_on], back[leads_on])
    return np.isin(flights, flights[first_steps])
