"""Whether an old tree was built for the lines that a map has now.

Editing a map leaves its old lumps stale, and then they say nothing of how it should play. But old
builders were sloppy too: they round split vertices by a unit or two, drop segs that are very
short, and give segs to only one of two overlapping lines. Such a tree is still the map's own.
"""

import numpy as np

from nodeforge.core.arrays import Flags
from nodeforge.doom.checks.clashes import find_clashes
from nodeforge.doom.checks.grid import grid_of
from nodeforge.doom.checks.segs import Fit, measure_fit, uncovered_sides
from nodeforge.doom.checks.structure import box_shortfalls
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.units import UNIT

_SLOPPY = 4
"""The units by which a builder may be off. An editor's finest usual grid is twice that."""


def is_built_for(level: Level, stored: StoredTree) -> bool:
    """Tell whether the tree differs from the lines by no more than its builder can explain."""
    fit = measure_fit(level, stored.tree)
    if max(fit.start_off.max(), fit.end_off.max()) > _SLOPPY * UNIT:
        return False
    if box_shortfalls(stored).max(initial=0) > _SLOPPY:
        return False

    uncovered = uncovered_sides(level, fit)
    return not uncovered.any() or not (uncovered & ~_excused_sides(level, fit)).any()


def _excused_sides(level: Level, fit: Fit) -> Flags:
    """Flag the sides that a builder may have left without all their segs."""
    lines = level.lines
    lengths = np.hypot(lines.x2 - lines.x1, lines.y2 - lines.y1).repeat(2)
    nearly_covered = np.abs(fit.covered - lengths) <= _SLOPPY * UNIT

    clashes = find_clashes(level, grid_of(level))
    clashing = np.isin(np.arange(level.line_count), np.append(clashes.one, clashes.other))

    excused: Flags = nearly_covered | clashing.repeat(2)
    return excused
