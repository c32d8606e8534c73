"""Findings for the pairs of sectors that REJECT hides although a ray joins them."""

import numpy as np

from nodeforge.core.arrays import Buffer, Flags
from nodeforge.core.findings import Description, finding, findings
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.grid import LineGrid
from nodeforge.doom.checks.positions import position
from nodeforge.doom.checks.sight_lines import search_with_rays
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.reject import as_bytes
from nodeforge.doom.model.units import UNIT
from nodeforge.reports import Finding


def check_reject(
    level: Level, grid: LineGrid, data: Buffer, rays: int, is_hand_made: bool, unsound: Flags
) -> list[Finding]:
    """Find the pairs of sectors that a REJECT hides although a ray joins them."""
    table = as_bytes(data)
    if not table.any() or not level.has_length.any():
        return []

    search = search_with_rays(level, grid, table, rays)
    hidden = search.hidden
    rows = np.arange(int(hidden.used[0]))

    def describe(row: int) -> Description:
        x, y, dx, dy = search.witnesses[row]
        pair = f"sector {hidden.second[row]} from sector {hidden.first[row]}"
        line = f"through ({x / UNIT:.4f}, {y / UNIT:.4f}) heading ({dx:.8f}, {dy:.8f})"
        return f"REJECT hides {pair}, but the line {line} joins them", position(x, y)

    if is_hand_made:
        note = finding(kinds.REJECT_HAND_MADE, "REJECT looks hand-made")
        return [note, *findings(kinds.REJECT_HIDES_BY_HAND, rows, describe)]

    is_in_doubt = unsound[hidden.first[rows]] | unsound[hidden.second[rows]]
    faults = findings(kinds.REJECT_HIDES, rows[~is_in_doubt], describe)
    return faults + findings(kinds.REJECT_HIDES_IN_DOUBT, rows[is_in_doubt], describe)
