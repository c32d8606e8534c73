"""What is wrong with the map itself: no builder can cure these, only work around them."""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.checks.findings import findings
from nodeforge.checks.grid import LineGrid, Trace, first_hit
from nodeforge.jit import kernel, step
from nodeforge.model.arrays import NONE, Flags, Indices, Wide, take, wide
from nodeforge.model.effects import NO_SEGS
from nodeforge.model.geometry import along, cross, length, side
from nodeforge.model.level import Level, Lines, ray_of, sector_of
from nodeforge.model.lookup import Lookup, empty_lookup, intern, point_key
from nodeforge.model.wording import place
from nodeforge.reports import Finding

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


def open_ends(level: Level) -> Indices:
    """Return, for each sector, a vertex where its outline breaks off, or NONE."""
    known, balance = empty_lookup(4 * level.line_count), np.zeros(4 * level.line_count, np.int32)
    vertices = np.full(level.sector_count, NONE, np.int32)
    _find_open_ends(level.lines, known, balance, vertices)
    return vertices


@kernel
def _find_open_ends(lines: Lines, known: Lookup, balance: Indices, vertices: Indices) -> None:
    """In a closed sector, as many of its sides leave each point as arrive there."""
    for counting in (True, False):
        for corner in range(4 * len(lines.x1)):
            line, sector, second = corner >> 2, sector_of(lines, corner >> 1), corner & 1
            if sector == NONE:
                continue
            x, y = (lines.x2[line], lines.y2[line]) if second else (lines.x1[line], lines.y1[line])
            entry = intern(known, point_key(x, y), sector, corner)
            if counting:
                balance[entry] += 1 if second == (corner >> 1) & 1 else -1
            elif balance[entry] and vertices[sector] == NONE:
                vertices[sector] = lines.v2[line] if second else lines.v1[line]


def unclosed_findings(level: Level, ends: Indices) -> list[Finding]:
    def describe(sector: int) -> tuple[str, tuple[float, float]]:
        at = level.vertices.x[ends[sector]], level.vertices.y[ends[sector]]
        return f"sector {sector} is not closed at vertex {ends[sector]} {place(*at)}", at

    return findings("warning", "unclosed-sector", ends != NONE, describe)


def unsound_sectors(level: Level, grid: LineGrid, clashes: Clashes, ends: Indices) -> Flags:
    """Flag the sectors whose extent the lines do not settle, so that it depends on the tree."""
    unsound = np.append(ends != NONE, False)
    involved = np.concatenate(
        [clashes.one, clashes.other, np.flatnonzero(level.lines_with(NO_SEGS))]
    )
    unsound[level.lines.front[involved]] = unsound[level.lines.back[involved]] = True
    _flag_disagreements(level.lines, grid, unsound)
    return unsound[:-1]


@kernel
def _flag_disagreements(lines: Lines, grid: LineGrid, unsound: Flags) -> None:
    """Look straight out from every side: the side seen should name the same sector."""
    for each in range(2 * len(lines.x1)):
        x, y, dx, dy = ray_of(lines, each >> 1)
        if sector_of(lines, each) == NONE or (dx == 0 and dy == 0):
            continue
        scale = (-1.0 if each & 1 else 1.0) / length(dx, dy)
        trace = Trace(x + 0.4871 * dx, y + 0.4871 * dy, scale * dy, -scale * dx)
        _, seen = first_hit(lines, grid, trace, 0.25)
        opposite = NONE if seen == NONE else sector_of(lines, seen)
        if opposite != sector_of(lines, each):
            unsound[opposite] = unsound[sector_of(lines, each)] = True
