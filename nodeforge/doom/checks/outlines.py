"""GL subsectors: closed, clockwise, paired with their neighbours, and filling their sectors."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, following, take
from nodeforge.core.findings import Description, findings
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.positions import about_seg, about_subsector, sector_position
from nodeforge.doom.checks.segs import seg_findings
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.locate import subsector_sectors
from nodeforge.doom.model.tree import Tree, subsector_areas
from nodeforge.doom.model.units import UNIT
from nodeforge.reports import Finding

# How far rounding may have moved an outline, in map units. More would let real holes pass.
_WHOLE_SLACK = 1.0
_FRACTIONAL_SLACK = 1 / 256


def check_outlines(level: Level, stored: StoredTree, unsound: Flags) -> list[Finding]:
    """Check a tree whose subsectors should be closed polygons."""
    tree = stored.tree
    areas = subsector_areas(tree)
    slack = _area_slack(stored)

    def describe(subsector: int) -> Description:
        return about_subsector(tree, subsector, "runs anticlockwise")

    found = _check_closed(tree)
    found += findings(kinds.ANTICLOCKWISE, areas < -slack, describe)
    found += _check_areas(level, tree, areas, slack, unsound)

    seg_fields = stored.format.seg.names or ()
    if "partner" in seg_fields:
        found += _check_partners(level, tree)
    return found


def _area_slack(stored: StoredTree) -> Floats:
    """Return the area that rounding can add to each subsector, or take from it."""
    tree = stored.tree
    x1, y1, x2, y2 = tree.seg_ends().T
    perimeters = np.bincount(tree.owners, np.hypot(x2 - x1, y2 - y1), tree.subsector_count)

    width = _WHOLE_SLACK if stored.format.whole_vertices else _FRACTIONAL_SLACK
    return width * perimeters.astype(np.float64)


def _check_closed(tree: Tree) -> list[Finding]:
    """Find the segs that do not end where the next of their subsector starts."""
    segs = tree.segs
    next_seg = following(tree.starts)
    gaps = (segs.x2 != segs.x1[next_seg]) | (segs.y2 != segs.y1[next_seg])

    def describe(seg: int) -> Description:
        dx = int(segs.x1[next_seg[seg]]) - int(segs.x2[seg])
        dy = int(segs.y1[next_seg[seg]]) - int(segs.y2[seg])
        gap = np.hypot(dx, dy) / UNIT
        return about_seg(segs, seg, f"does not meet the next, by {gap:.5g} units")

    return findings(kinds.OPEN_OUTLINE, gaps, describe)


def _check_areas(
    level: Level, tree: Tree, areas: Floats, slack: Floats, unsound: Flags
) -> list[Finding]:
    """Find the sound sectors whose subsectors do not add up to their area."""
    # Bin 0 takes the subsectors whose sector is NONE, and is dropped.
    bins = subsector_sectors(level, tree) + 1
    filled = np.bincount(bins, areas, level.sector_count + 1)[1:]
    allowed = np.bincount(bins, slack, level.sector_count + 1)[1:]

    wanted = level.sector_areas()
    wrong = np.abs(filled - wanted) > allowed

    def describe(sector: int) -> Description:
        own = f"sector {sector} has area {wanted[sector]:.1f}"
        return f"{own}, its subsectors {filled[sector]:.1f}", sector_position(level, sector)

    return findings(kinds.SECTOR_AREA, wrong & ~unsound, describe)


def _check_partners(level: Level, tree: Tree) -> list[Finding]:
    """Find the segs whose partner is wrong, and those that lack one."""
    segs = tree.segs
    partners = tree.seg_partners()
    has_partner = partners != NONE

    # Partners are one edge in its two directions, and name each other.
    other = take(segs, partners)
    starts_at_end = (other.x1 == segs.x2) & (other.y1 == segs.y2)
    ends_at_start = (other.x2 == segs.x1) & (other.y2 == segs.y1)
    mutual = partners[partners] == np.arange(tree.seg_count)
    broken = has_partner & ~(starts_at_end & ends_at_start & mutual)

    # Only a one-sided wall has nothing behind it.
    is_miniseg = segs.side == NONE
    other_side = segs.side ^ 1
    is_two_sided = level.side_sectors[other_side] != NONE
    lacking = ~has_partner & (is_miniseg | is_two_sided)

    return [
        *seg_findings(kinds.BAD_PARTNER, segs, broken, "and its partner disagree"),
        *seg_findings(kinds.NO_PARTNER, segs, lacking, "has no partner"),
    ]
