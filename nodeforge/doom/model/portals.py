"""Sectors through which sight may pass to somewhere else on the map."""

import numpy as np

from nodeforge.core.arrays import Flags
from nodeforge.doom.model.level import Level

_HEXEN_PORTALS = (57, 156, 301)  # Sector_SetPortal, Line_SetPortal, Line_QuickPortal
_ETERNITY_PORTALS = (358, 359, 360, 361, 376, 377, 385)  # the linked kinds, in Doom format
_SET_IDENTIFICATION = 121  # gives a line its id in Hexen format


def portal_sectors(level: Level) -> Flags:
    actions, lines = level.actions, level.lines
    marked = np.isin(actions.special, _HEXEN_PORTALS if level.hexen_specials else _ETERNITY_PORTALS)
    flags = np.append(level.sectors.portal, False)
    if marked.any():
        tags = (actions.arg0 if level.hexen_specials else actions.tag)[marked]
        tags = tags[tags != 0]
        identified = (actions.special == _SET_IDENTIFICATION) & np.isin(actions.arg0, tags)
        marked |= np.isin(actions.tag, tags) | identified
        flags[:-1] |= np.isin(level.sectors.tag, tags)
        flags[lines.front[marked]] = flags[lines.back[marked]] = True
    return flags[:-1]
