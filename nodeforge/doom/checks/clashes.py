"""Linedefs that overlap or cross. No builder can cure these, only work around them."""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Wide, take, wide
from nodeforge.core.findings import findings
from nodeforge.core.jit import kernel, step
from nodeforge.doom.checks.grid import LineGrid, grid_of
from nodeforge.doom.model.geometry import along, cross, side
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.units import place
from nodeforge.reports import Finding

_SHOWN = 3
_MAX_CLASHES = 10_000
_MAX_NEIGHBOURS = 2048  # in a cell more crowded than this, not every pair is tried


class Clashes(NamedTuple):
    """Pairs of linedefs that overlap or cross, and where."""

    one: Wide
    other: Wide
    x: Wide
    y: Wide
    overlap: Wide


def find_clashes(level: Level, grid: LineGrid) -> Clashes:
    clashes = Clashes(*np.empty((5, _MAX_CLASHES), np.int64))
    return take(clashes, slice(_find_clashes(level.lines, grid, clashes)))


def clash_findings(clashes: Clashes) -> list[Finding]:
    def describe(row: int) -> tuple[str, tuple[float, float]]:
        at = clashes.x[row], clashes.y[row]
        verb = "overlap" if clashes.overlap[row] else "cross without a vertex"
        return f"linedefs {clashes.one[row]} and {clashes.other[row]} {verb} at {place(*at)}", at

    return [
        *findings("warning", "overlapping-lines", clashes.overlap != 0, describe),
        *findings("warning", "crossing-lines", clashes.overlap == 0, describe),
    ]


def clash_warnings(level: Level) -> list[str]:
    """Fold the clashes into one line, for a build."""
    clashes = find_clashes(level, grid_of(level))
    if not len(clashes.one):
        return []
    shown = [each.message for each in clash_findings(clashes)[:_SHOWN]]
    more = len(clashes.one) - len(shown)
    return ["; ".join(shown) + (f"; `nodeforge check` finds {more} more." if more else ".")]


@step
def _clash(lines: Lines, one: int, other: int) -> tuple[float, bool]:
    """Return how far along `one` they clash (else -1), and whether they overlap."""
    mine, theirs = ray_of(lines, one), ray_of(lines, other)
    start = side(mine, theirs.x, theirs.y)
    end = side(mine, theirs.x + theirs.dx, theirs.y + theirs.dy)
    if start * end < 0:
        near = cross(theirs, mine.x, mine.y)
        far = cross(theirs, mine.x + mine.dx, mine.y + mine.dy)
        return (near / (near - far) if near * far < 0 else -1.0), False
    size = along(mine, float(mine.dx), float(mine.dy))
    if start != 0 or end != 0 or size == 0:
        return -1.0, False
    first = along(mine, float(theirs.x - mine.x), float(theirs.y - mine.y)) / size
    last = first + along(mine, float(theirs.dx), float(theirs.dy)) / size
    low, high = max(min(first, last), 0.0), min(max(first, last), 1.0)
    back_to_back = last < first and lines.back[one] == NONE and lines.back[other] == NONE
    return ((low + high) / 2 if high - low > 1e-9 and not back_to_back else -1.0), True


@step
def _boxes_meet(lines: Lines, one: int, other: int) -> bool:
    x1, y1, x2, y2 = lines.x1, lines.y1, lines.x2, lines.y2
    across = min(max(x1[one], x2[one]), max(x1[other], x2[other]))
    across -= max(min(x1[one], x2[one]), min(x1[other], x2[other]))
    upward = min(max(y1[one], y2[one]), max(y1[other], y2[other]))
    upward -= max(min(y1[one], y2[one]), min(y1[other], y2[other]))
    return bool((across | upward) >= 0)


@kernel
def _find_clashes(lines: Lines, grid: LineGrid, out: Clashes) -> int:
    count = 0
    for cell in range(grid.columns * grid.rows):
        for entry in range(grid.starts[cell], grid.starts[cell + 1]):
            one = wide(grid.lines[entry])
            for later in range(entry + 1, min(grid.starts[cell + 1], entry + _MAX_NEIGHBOURS)):
                other = wide(grid.lines[later])
                if not _boxes_meet(lines, one, other):
                    continue
                share, overlap = _clash(lines, one, other)
                if share < 0:
                    continue
                ray = ray_of(lines, one)
                x, y = ray.x + math.floor(share * ray.dx), ray.y + math.floor(share * ray.dy)
                # Only the cell that holds the point reports it.
                if ((y - grid.y) >> grid.bits) * grid.columns + ((x - grid.x) >> grid.bits) == cell:
                    out.one[count], out.other[count], out.overlap[count] = one, other, overlap
                    out.x[count], out.y[count] = x, y
                    count += 1
                    if count == len(out.one):
                        return count
    return count
