"""GL subsectors: closed, clockwise, paired with their neighbours, and filling their sectors."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, following, take
from nodeforge.core.findings import Position, findings
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.locate import subsector_sectors
from nodeforge.doom.model.tree import Tree, subsector_areas
from nodeforge.reports import Finding


def check_outlines(level: Level, stored: StoredTree, unsound: Flags) -> list[Finding]:
    tree, segs = stored.tree, stored.tree.segs

    def about(complaint: str, seg: int) -> tuple[str, Position]:
        return f"seg {seg} {complaint}", (segs.x1[seg], segs.y1[seg])

    after = following(tree.starts)
    gaps = (segs.x2 != segs.x1[after]) | (segs.y2 != segs.y1[after])
    slack = 1.0 if stored.format.whole_vertices else 1 / 256
    x1, y1, x2, y2 = tree.seg_ends().T
    areas = subsector_areas(tree)
    perimeters = np.bincount(tree.owners, np.hypot(x2 - x1, y2 - y1), tree.subsector_count)
    found = [
        *findings("fault", "open-outline", gaps, lambda s: about("does not meet the next", s)),
        *findings(
            "fault",
            "anticlockwise",
            areas < -slack * perimeters,
            lambda leaf: (f"subsector {leaf} runs anticlockwise", None),
        ),
        *_check_areas(level, tree, areas, slack * perimeters.astype(np.float64), unsound),
    ]
    if "partner" not in (stored.format.seg.names or ()):
        return found
    partners = tree.seg_partners()
    other, paired = take(segs, partners), partners != NONE
    reverse = (other.x1 == segs.x2) & (other.y1 == segs.y2)
    reverse &= (other.x2 == segs.x1) & (other.y2 == segs.y1)
    broken = paired & ~(reverse & (partners[partners] == np.arange(tree.seg_count)))
    lonely = ~paired & ((segs.side == NONE) | (level.side_sectors[segs.side ^ 1] != NONE))
    return [
        *found,
        *findings("fault", "bad-partner", broken, lambda s: about("and its partner disagree", s)),
        *findings("warning", "no-partner", lonely, lambda seg: about("has no partner", seg)),
    ]


def _check_areas(
    level: Level, tree: Tree, areas: Floats, slack: Floats, unsound: Flags
) -> list[Finding]:
    wanted, size = level.sector_areas(), level.sector_count + 1
    sectors = subsector_sectors(level, tree) + 1
    filled, allowed = np.bincount(sectors, areas, size)[1:], np.bincount(sectors, slack, size)[1:]
    return findings(
        "warning",
        "sector-area",
        (np.abs(filled - wanted) > allowed) & ~unsound,
        lambda s: (f"sector {s} has area {wanted[s]:.1f}, its subsectors {filled[s]:.1f}", None),
    )
