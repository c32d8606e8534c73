"""Where a finding is. Doom's tables are in fixed point, but findings are in map units."""

from nodeforge.core.findings import Position
from nodeforge.doom.model.tree import Segs
from nodeforge.doom.model.units import UNIT


def position(x: float, y: float) -> Position:
    """Convert a fixed-point x and y to map units."""
    return float(x) / UNIT, float(y) / UNIT


def seg_position(segs: Segs, seg: int) -> Position:
    """Return where a seg starts, in map units."""
    return position(segs.x1[seg], segs.y1[seg])
