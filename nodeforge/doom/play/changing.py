"""Which sectors play can change. A sector can, unless it is shown that it cannot.

The tables list the specials whose reach is known. One special that they do not list, and every
sector of the map is taken to change. A map does not say which game it is for, so a special's reach
is the widest that it has in Doom, Boom, MBF21, Heretic, Hexen, Strife and ZDoom.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices
from nodeforge.core.components import components
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.triggers import ANYTHING
from nodeforge.doom.model.effects import BY_SPECIAL, HEXEN_SPECIAL
from nodeforge.doom.model.level import Level


class _Reach(NamedTuple):
    """The specials of one numbering, by the sectors that they can change."""

    # With or without a tag: at most the tagged sectors, and the one behind the line.
    local: list[int]
    # The same, but only with a tag. With none, some engine acts on every sector that has none.
    tagged: list[int]
    slopes: list[int]  # the sectors on both sides of the line

    # These three say more of specials that are listed above.
    stairs: list[int]  # they go on to each next sector with the same floor flat
    donuts: list[int]  # they move the sector round the tagged one, and give it another flat
    new_flat: list[int]  # they may give their sector another floor flat


def _span(first: int, last: int) -> list[int]:
    return list(range(first, last + 1))


_LAST_MBF = 272
_RUNS_SCRIPT = 270

# Boom's generalized specials are made of bit fields.
_GENERALIZED = np.arange(0x2F80, 0x8000)
_IS_MANUAL = _GENERALIZED & 0x6 == 0x6  # it acts on the sector behind the line
_IS_STAIRS = (_GENERALIZED >= 0x3000) & (_GENERALIZED < 0x3400)
_IGNORES_FLATS = _IS_STAIRS & (_GENERALIZED & 0x200 != 0)  # such stairs can go anywhere
_CHANGES_FLAT = (_GENERALIZED >= 0x6000) & (_GENERALIZED & 0xC00 != 0)

_DOOM = _Reach(
    local=[
        0,
        *(1, 26, 27, 28, 31, 32, 33, 34, 117, 118),  # manual doors
        *(11, 51, 52, 124),  # exits
        *(39, 97, 125, 126, 195, 243, 244, *_span(262, 269)),  # teleporters
        *(48, 85, 255, 260, 1024, 1025, 1026),  # scrolling and translucent walls
        *BY_SPECIAL,  # marks for a node builder
        *_GENERALIZED[_IS_MANUAL & ~_IGNORES_FLATS].tolist(),
    ],
    tagged=[
        *_span(1, _RUNS_SCRIPT - 1),
        *_span(_RUNS_SCRIPT + 1, _LAST_MBF),
        *_GENERALIZED[~_IGNORES_FLATS].tolist(),
    ],
    slopes=_span(340, 347),
    stairs=[
        *(7, 8, 100, 127, 256, 257, 258, 259),
        *(106, 107),  # Heretic's
        *(146, 178, 209),  # Strife's
        *_GENERALIZED[_IS_STAIRS].tolist(),
    ],
    donuts=[9, 146, 155, 191],
    new_flat=[
        *(14, 15, 20, 22, 37, 47, 59, 66, 67, 68, 78, 84, 93, 95),
        *_span(142, 241),  # Boom and Strife each have many among these
        *_GENERALIZED[_CHANGES_FLAT].tolist(),
    ],
)

# Left out are those that run scripts, link sectors or make portals, and Generic_Stairs.
_HEXEN = _Reach(
    local=[
        0,
        *(*_span(1, 8), 59, *_span(86, 93)),  # polyobjects
        *(11, 12, 13, 14, 202),  # doors
        *(39, 70, 71, *_span(74, 78), 154, 215, 243, 244),  # teleporters and exits
        *(9, 16, 52, 53, 56, *_span(100, 103), 121, 182, 208, 221, 225),  # walls
        *(17, 19, 72, 73, 119, 120, 125, 128, *_span(130, 137), 139),  # things
        *(15, *_span(173, 180), 191, 229, 237, 248),  # players, and more things
        HEXEN_SPECIAL,
    ],
    tagged=[
        *(10, 105, 106, 249),  # doors
        *(*_span(20, 25), 28, 35, 36, 37, 46, 66, 67, 68, 99, 138, 200, 235, 236),  # floors
        *(*_span(238, 242), 250),
        *(38, *_span(40, 45), 47, 69, 97, 104, 168, 169, *_span(192, 199), 201, 205),  # ceilings
        *_span(252, 255),
        *(29, 30, 94, 95, 96, 245, 246, 247, 251),  # both at once
        *(*_span(60, 65), 172, 203, 206, 207, 228, 230, 231),  # lifts
        *(26, 27, 31, 32, 217),  # stairs; Hexen's own go only through sectors with a special
        *(*_span(110, 117), 232, 233, 234),  # lights
        *(140, 160, *_span(185, 189), *_span(209, 214), 216, 218, 219, 220, 223, 224),  # the rest
    ],
    slopes=[181],
    stairs=[217],
    donuts=[250],
    new_flat=[200, 203, 228, 230, 235, 236, 239, 241, 250],
)

_SLOPE_THINGS = (*_span(1500, 1505), *_span(9500, 9511))  # ZDoom's


class _Actions(NamedTuple):
    """One row for each linedef, then one for each special that runs without a line."""

    special: Indices
    tag: Indices
    back: Indices  # the sector behind the line, or NONE


def has_port_special(level: Level) -> Flags:
    """Flag the lines whose special may make them a portal, a mirror or a script's target."""
    special = level.actions.special
    if level.hexen_specials:
        return np.asarray(special != 0)
    return np.asarray((special > _LAST_MBF) & ~np.isin(special, _GENERALIZED))


def changing_sectors(source: MapLumps, level: Level, floor_flats: Indices) -> Flags:
    """Flag the sectors whose heights, flats or light may ever differ from the map's."""
    reach = _HEXEN if level.hexen_specials else _DOOM
    actions = _actions_of(source, level)

    is_known = np.isin(actions.special, reach.local + reach.slopes)
    is_known |= np.isin(actions.special, reach.tagged) & (actions.tag != 0)
    if not is_known.all() or np.isin(level.things.type, _SLOPE_THINGS).any():
        return np.ones(level.sector_count, np.bool_)

    # Any tag counts, even one that no line has: the games' bosses know some by number.
    changes: Flags = (level.sectors.tag != 0) | (level.sectors.special != 0)
    changes |= _among(level, actions.back[actions.special != 0])
    changes |= _among(level, level.lines.front[np.isin(level.actions.special, reach.slopes)])
    return changes | _reached_from_others(level, floor_flats, actions, reach)


def _actions_of(source: MapLumps, level: Level) -> _Actions:
    triggers = source.triggers()

    # UMAPINFO has Doom's numbers, which we do not translate.
    if level.hexen_specials and source.shared_triggers:
        triggers.add(ANYTHING)

    specials, tags = np.array(list(triggers), np.int32).reshape(-1, 2).T
    line_tags = level.actions.arg0 if level.hexen_specials else level.actions.tag
    return _Actions(
        special=np.concatenate([level.actions.special, specials]),
        tag=np.concatenate([line_tags, tags]),
        back=np.concatenate([level.lines.back, np.full(len(tags), NONE, np.int32)]),
    )


def _reached_from_others(
    level: Level, floor_flats: Indices, actions: _Actions, reach: _Reach
) -> Flags:
    """Flag the sectors that stairs or a donut may reach from the one where they start."""
    is_two_sided = (level.lines.front != NONE) & (level.lines.back != NONE)
    fronts = level.lines.front[is_two_sided]
    backs = level.lines.back[is_two_sided]
    tags = level.sectors.tag

    def acted_on(specials: list[int]) -> Flags:
        acts = np.isin(actions.special, specials)
        is_local = np.isin(actions.special, reach.local)
        by_tag: Flags = (tags != 0) & np.isin(tags, actions.tag[acts])
        return by_tag | _among(level, actions.back[acts & is_local])

    def joined_to(starts: Flags, crossable: Flags) -> Flags:
        areas = components(level.sector_count, fronts[crossable], backs[crossable])
        return np.isin(areas, areas[starts])

    # A tag that nothing here acts on may be meant for a boss action or a patch in another file.
    is_unexplained = (tags != 0) & ~np.isin(tags, actions.tag[actions.special != 0])
    first_steps = acted_on(reach.stairs) | is_unexplained
    pillars = acted_on(reach.donuts) | is_unexplained
    rings = joined_to(pillars, pillars[fronts] | pillars[backs])

    # A floor that gets another flat may then have that of any neighbour.
    any_flat = acted_on(reach.new_flat) | rings
    same_flat = (floor_flats[fronts] == floor_flats[backs]) | any_flat[fronts] | any_flat[backs]
    return rings | joined_to(first_steps, same_flat)


def _among(level: Level, sectors: Indices) -> Flags:
    """Flag the sectors in a list, which may hold NONE too."""
    return np.isin(np.arange(level.sector_count), sectors)
