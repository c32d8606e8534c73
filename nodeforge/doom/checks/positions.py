"""Where a finding is. Doom's tables are in fixed point, but findings are in map units.

An editor shows no segs, subsectors or nodes, so a message names each with a linedef or a position.
"""

import numpy as np

from nodeforge.core.arrays import NONE
from nodeforge.core.findings import Description, Position
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import Segs, Tree
from nodeforge.doom.model.units import UNIT, place
from nodeforge.reports import Finding, Message, count_findings

_SHOWN_IN_A_BUILD = 3


def position(x: float, y: float) -> Position:
    """Convert a fixed-point x and y to map units."""
    return float(x) / UNIT, float(y) / UNIT


def seg_position(segs: Segs, seg: int) -> Position:
    """Return where a seg starts, in map units."""
    return position(segs.x1[seg], segs.y1[seg])


def sector_position(level: Level, sector: int) -> Position:
    """Return where the first of a sector's linedefs starts, in map units."""
    line = line_of(int(np.argmax(level.side_sectors == sector)))
    return position(level.lines.x1[line], level.lines.y1[line])


def about_seg(segs: Segs, seg: int, complaint: str) -> Description:
    """Describe what is wrong with a seg."""
    return f"seg {seg} {_whereabouts(segs, seg)} {complaint}", seg_position(segs, seg)


def about_subsector(tree: Tree, subsector: int, complaint: str) -> Description:
    """Describe what is wrong with a subsector."""
    # An empty subsector may start past the last seg.
    seg = min(int(tree.starts[subsector]), tree.seg_count - 1)
    message = f"subsector {subsector} {_whereabouts(tree.segs, seg)} {complaint}"
    return message, seg_position(tree.segs, seg)


def about_node(tree: Tree, node: int, complaint: str) -> Description:
    """Describe what is wrong with a node."""
    x = tree.nodes.x[node]
    y = tree.nodes.y[node]
    return f"node {node} at {place(x, y)} {complaint}", position(x, y)


def _whereabouts(segs: Segs, seg: int) -> str:
    start = f"at {place(segs.x1[seg], segs.y1[seg])}"
    side = segs.side[seg]
    return start if side == NONE else f"on linedef {line_of(side)} {start}"


def summed_up(code: str, found: list[Finding]) -> Message:
    """Return a build's one warning for all of a map's findings of some kinds."""
    shown = found[:_SHOWN_IN_A_BUILD]
    count = count_findings(found)

    examples: list[str | Message] = [each.message for each in shown]
    if count > len(shown):
        examples.append(message("more-findings", count=count - len(shown)))
    return message(code, shown[0].at, examples=examples, count=count)
