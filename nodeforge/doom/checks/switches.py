"""Switches that would change other walls too, since they share a sidedef with them."""

import numpy as np

from nodeforge.core.arrays import NONE
from nodeforge.core.findings import Description, findings
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.positions import position
from nodeforge.doom.formats.map_records import MAP_FORMATS
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.records import records
from nodeforge.doom.model.level import Level
from nodeforge.reports import Finding

_SIDEDEF = np.dtype([("offsets", "V4"), ("textures", "S8", 3), ("sector", "V2")])
_SWITCH_PREFIXES = (b"SW1", b"SW2", b"SW_")


def check_switches(source: MapLumps, level: Level) -> list[Finding]:
    """Find such switches in a Doom- or Hexen-format map."""
    linedefs = records(source.data("LINEDEFS"), MAP_FORMATS[source.format].linedef)
    sidedefs = records(source.data("SIDEDEFS"), _SIDEDEF)
    prefixes = np.char.upper(sidedefs["textures"].astype("S3"))
    shows_switch = np.isin(prefixes, _SWITCH_PREFIXES).sum(axis=1) > 0

    sides = np.flatnonzero(level.side_sectors != NONE)
    numbers = np.column_stack([linedefs["front"], linedefs["back"]]).ravel()[sides]
    lines = sides // 2

    # The parts of one wide switch share a sidedef on purpose, and do the same thing.
    actions = level.actions
    deeds = actions.special.astype(np.int64) << 32 | actions.tag << 8 | actions.arg0
    least = np.full(len(sidedefs), deeds.max())
    most = np.zeros(len(sidedefs), np.int64)
    np.minimum.at(least, numbers, deeds[lines])
    np.maximum.at(most, numbers, deeds[lines])

    is_switch = (sides % 2 == 0) & (actions.special[lines] != 0) & shows_switch[numbers]
    is_shared = is_switch & (least[numbers] != most[numbers])

    def describe(row: int) -> Description:
        line = lines[row]
        other = lines[(numbers == numbers[row]) & (deeds[lines] != deeds[line])][0]
        at = position(level.lines.x1[line], level.lines.y1[line])
        return f"the switch on linedef {line} shares its sidedef with linedef {other}", at

    return findings(kinds.SIDEDEF_SHARED, is_shared, describe)
