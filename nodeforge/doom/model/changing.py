"""Which sectors play can change, going by a binary map's specials and tags.

A map does not say which game it is for, so a special counts if it acts in any of them. In doubt,
a sector can change.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices
from nodeforge.core.components import components
from nodeforge.doom.model.level import Level

_LAST_VANILLA = 141
_LAST_MBF = 272
_FIRST_GENERALIZED = 0x2F80  # Boom's specials from here on are made of bit fields

# With no tag, any other of vanilla's specials acts on every sector that has none.
_MANUAL_DOORS = (1, 26, 27, 28, 31, 32, 33, 34, 117, 118)
_EXITS = (11, 51, 52, 124)
_TELEPORTERS = (39, 97, 125, 126)
_SCROLLERS = (48, 85)
_NEED_NO_TAG = (0, *_MANUAL_DOORS, *_EXITS, *_TELEPORTERS, *_SCROLLERS)

# These move untagged sectors too: the ring round a donut, and each next step of the same floor.
_DONUTS = (9, 146, 155, 191)
_STAIRS = (7, 8, 100, 106, 107, 127, 146, 178, 209, 256, 257, 258, 259)
_GENERALIZED_STAIRS = range(0x3000, 0x3400)
_IGNORES_FLATS = 0x200  # a bit of those

_SLOPE_THINGS = (*range(1500, 1506), *range(9500, 9512))  # ZDoom's


def has_port_special(level: Level) -> Flags:
    """Flag the lines whose special may do anything: make a portal, a slope or a script's target."""
    special = level.actions.special
    if level.hexen_specials:
        return np.asarray(special != 0)
    return np.asarray((special > _LAST_MBF) & (special < _FIRST_GENERALIZED))


def changing_sectors(level: Level, floor_flats: Indices) -> Flags:
    """Flag the sectors whose heights, flats or light may ever differ from the map's."""
    lines = level.lines
    actions = level.actions

    is_vanilla = (actions.special <= _LAST_VANILLA) & (not level.hexen_specials)
    acts_on_untagged = is_vanilla & (actions.tag == 0) & ~np.isin(actions.special, _NEED_NO_TAG)
    if acts_on_untagged.any() or np.isin(level.things.type, _SLOPE_THINGS).any():
        return np.ones(level.sector_count, np.bool_)

    # One more flag at the end takes what is written for a sector of NONE.
    changes = np.append((level.sectors.tag != 0) | (level.sectors.special != 0), False)

    # A door without a tag is opened from one of its own lines.
    changes[lines.back[actions.special != 0]] = True
    changes[lines.front[has_port_special(level)]] = True

    flags: Flags = changes[:-1] | _moved_with_tagged(level, floor_flats)
    return flags


def _moved_with_tagged(level: Level, floor_flats: Indices) -> Flags:
    """Flag the sectors that stairs or a donut may reach from a tagged one."""
    special = level.actions.special
    is_two_sided = (level.lines.front != NONE) & (level.lines.back != NONE)
    fronts = level.lines.front[is_two_sided]
    backs = level.lines.back[is_two_sided]

    def joined_to(starts: Flags, crossable: Flags) -> Flags:
        areas = components(level.sector_count, fronts[crossable], backs[crossable])
        return np.isin(areas, areas[starts])

    is_generalized = np.isin(special, _GENERALIZED_STAIRS)
    donuts = _tagged_by(level, np.isin(special, _DONUTS))
    stairs = _tagged_by(level, np.isin(special, _STAIRS) | is_generalized)
    free_stairs = _tagged_by(level, is_generalized & (special & _IGNORES_FLATS != 0))

    moved = joined_to(donuts, donuts[fronts] | donuts[backs])
    moved |= joined_to(stairs, floor_flats[fronts] == floor_flats[backs])
    if not level.hexen_specials:
        moved |= joined_to(free_stairs, np.ones(len(fronts), np.bool_))
    return moved


def _tagged_by(level: Level, acting_lines: Flags) -> Flags:
    """Flag the sectors that some lines act on. A script may act on any that has a tag."""
    is_tagged: Flags = level.sectors.tag != 0
    if level.hexen_specials:
        return is_tagged
    return is_tagged & np.isin(level.sectors.tag, level.actions.tag[acting_lines])
