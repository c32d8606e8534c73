"""Sectors through which sight may pass to somewhere else on the map."""

import numpy as np

from nodeforge.core.arrays import Flags
from nodeforge.doom.model.level import Level

_HEXEN_PORTALS = (57, 156, 301)  # Sector_SetPortal, Line_SetPortal, Line_QuickPortal
_ETERNITY_PORTALS = (358, 359, 360, 361, 376, 377, 385)  # the linked kinds, in Doom format
_SET_IDENTIFICATION = 121  # gives a line its id in Hexen format


def portal_sectors(level: Level) -> Flags:
    """Flag every sector that has a portal, or that a portal may lead to."""
    actions = level.actions
    specials = _HEXEN_PORTALS if level.hexen_specials else _ETERNITY_PORTALS
    portal_lines = np.isin(actions.special, specials)
    if not portal_lines.any():
        return level.sectors.portal.copy()

    # A portal names its other end by a tag, which may be a line's or a sector's.
    targets = actions.arg0 if level.hexen_specials else actions.tag
    tags = targets[portal_lines]
    tags = tags[tags != 0]
    portal_lines |= np.isin(actions.tag, tags)
    portal_lines |= (actions.special == _SET_IDENTIFICATION) & np.isin(actions.arg0, tags)

    sides = np.append(level.lines.front[portal_lines], level.lines.back[portal_lines])
    beside_a_portal = np.isin(np.arange(level.sector_count), sides)
    flags: Flags = level.sectors.portal | beside_a_portal | np.isin(level.sectors.tag, tags)
    return flags
