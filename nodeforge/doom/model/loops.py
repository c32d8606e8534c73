"""Following a sector's sides round, from the end of each to the start of the next."""

import numpy as np

from nodeforge.core.arrays import NONE, Indices
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, find, intern, point_key
from nodeforge.doom.model.level import Level, Lines, sector_of
from nodeforge.doom.model.sides import is_back, line_of, side_of

_MAX_SIDES = 4096
"""A longer loop is taken for one that never closes."""


class Loops:
    """A level's sides, indexed by where they start and by their sector."""

    def __init__(self, level: Level) -> None:
        self._lines = level.lines
        self._sides_by_start = empty_lookup(2 * level.line_count)
        _index_sides(level.lines, self._sides_by_start)

    def through(self, side: int) -> Indices:
        """Return the sides that lead from this one back to it, or none if they never do."""
        sides = np.empty(_MAX_SIDES, np.int32)
        count = _follow(self._lines, self._sides_by_start, side, sides)
        return sides[:count]


@step
def _start_of(lines: Lines, side: int) -> int:
    """Return the key of the point where a side starts. A back side runs against its line."""
    line = line_of(side)
    if is_back(side):
        return point_key(int(lines.x2[line]), int(lines.y2[line]))
    return point_key(int(lines.x1[line]), int(lines.y1[line]))


@kernel
def _index_sides(lines: Lines, sides_by_start: Lookup) -> None:
    # Where two sides start at one point the first stays. Fronts come first, since a
    # polyobject's outline is made of those.
    for back in range(2):
        for line in range(len(lines.x1)):
            side = side_of(line, back)
            sector = sector_of(lines, side)
            if sector != NONE:
                intern(sides_by_start, _start_of(lines, side), sector, side)


@kernel
def _follow(lines: Lines, sides_by_start: Lookup, first: int, sides: Indices) -> int:
    sector = sector_of(lines, first)
    side = first
    for count in range(len(sides)):
        sides[count] = side

        # A side ends where the other side of its line starts.
        opposite = side_of(line_of(side), 1 - is_back(side))
        side = find(sides_by_start, _start_of(lines, opposite), sector)
        if side == first:
            return count + 1
        if side == NONE:
            break
    return 0
