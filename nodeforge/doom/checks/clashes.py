"""Linedefs that overlap or cross. No builder can cure these, only work around them.

Lines can only clash if they share a cell of the line grid, so the pairs in each cell are tried.
Two lines may share several cells: the one that holds the point of the clash reports it.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Wide, take, unsigned, wide
from nodeforge.core.findings import Description, findings
from nodeforge.core.jit import kernel, step
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.grid import LineGrid, cell_at, grid_of
from nodeforge.doom.checks.positions import position, summed_up
from nodeforge.doom.model.geometry import Ray, along, cross, side
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.units import place
from nodeforge.errors import LimitError
from nodeforge.reports import Finding, Message

MAX_CLASHES = 250_000
"""A map with more is refused. Its tree and its checks take work for each pair of lines."""

_MAX_LISTED = 10_000  # the first search stops here, and only these are reported
_MAX_NEIGHBOURS = 2048  # bounds the time: in a cell more crowded than this, not every pair is tried
_LEAST_OVERLAP = 1e-9  # as a share of the line; less is rounding, where lines meet end to end
_NO_CLASH = -1.0  # in place of a share of the line


class Clashes(NamedTuple):
    """One row per pair of linedefs that overlap or cross."""

    one: Wide
    other: Wide
    x: Wide  # the crossing, or the middle of the overlap
    y: Wide
    overlap: Wide  # 1 if they overlap, 0 if they cross


class _Interiors(NamedTuple):
    """For each entry of the grid, the box of its line without the two ends, in doubled units."""

    west: Wide
    east: Wide
    south: Wide
    north: Wide


def find_clashes(level: Level, grid: LineGrid) -> Clashes:
    """Find the pairs of linedefs that overlap or cross. Refuse a map that has too many."""
    clashes = _first_clashes(level, grid, _MAX_LISTED)
    if len(clashes.one) < _MAX_LISTED:
        return clashes

    if len(_first_clashes(level, grid, MAX_CLASHES + 1).one) > MAX_CLASHES:
        raise LimitError(
            f"more than {MAX_CLASHES:,} pairs of linedefs overlap or cross, such as "
            f"{clashes.one[0]} and {clashes.other[0]} at {place(clashes.x[0], clashes.y[0])}. "
            "Delete the copies of stacked lines, and put a vertex where lines cross.",
            "too-many-clashes",
            most=MAX_CLASHES,
        )
    return clashes


def refuse_tangled(level: Level) -> None:
    """Raise LimitError if the map has too many clashes to be built."""
    if math.comb(level.line_count, 2) > MAX_CLASHES:
        find_clashes(level, grid_of(level))


def _first_clashes(level: Level, grid: LineGrid, most: int) -> Clashes:
    clashes = Clashes(*np.empty((len(Clashes._fields), most), np.int64))
    interiors = _Interiors(*np.empty((len(_Interiors._fields), len(grid.lines)), np.int64))
    count = _find_clashes(level.lines, grid, interiors, clashes)
    return take(clashes, slice(count))


def clash_findings(clashes: Clashes) -> list[Finding]:
    """Describe the overlaps, and then the crossings."""

    def describe(row: int) -> Description:
        x = clashes.x[row]
        y = clashes.y[row]
        pair = f"linedefs {clashes.one[row]} and {clashes.other[row]}"
        verb = "overlap" if clashes.overlap[row] else "cross without a vertex"
        return f"{pair} {verb} at {place(x, y)}", position(x, y)

    return [
        *findings(kinds.OVERLAPPING_LINES, clashes.overlap != 0, describe),
        *findings(kinds.CROSSING_LINES, clashes.overlap == 0, describe),
    ]


def clash_warnings(level: Level) -> list[Message]:
    """Return one warning that sums up the map's clashes for a build, or none."""
    clashes = find_clashes(level, grid_of(level))
    if not len(clashes.one):
        return []

    return [summed_up("clashing-lines", clash_findings(clashes))]


@step
def _crossing(mine: Ray, theirs: Ray) -> float:
    """Return the share of `mine` at which it passes from one side of `theirs` to the other."""
    start = cross(theirs, mine.x, mine.y)
    end = cross(theirs, mine.x + mine.dx, mine.y + mine.dy)
    if start * end < 0:
        return start / (start - end)
    return _NO_CLASH


@step
def _overlap(mine: Ray, theirs: Ray, both_one_sided: bool) -> float:
    """Return the share of `mine` at the middle of its overlap with a collinear line."""
    square_length = along(mine, float(mine.dx), float(mine.dy))
    if square_length == 0:
        return _NO_CLASH

    # Their two ends, as shares of my line.
    start = along(mine, float(theirs.x - mine.x), float(theirs.y - mine.y)) / square_length
    end = start + along(mine, float(theirs.dx), float(theirs.dy)) / square_length

    # One-sided lines back to back are a wall of no thickness, which is sound.
    if both_one_sided and end < start:
        return _NO_CLASH

    low = max(min(start, end), 0.0)
    high = min(max(start, end), 1.0)
    if high - low > _LEAST_OVERLAP:
        return (low + high) / 2
    return _NO_CLASH


@step
def _clash(lines: Lines, one: int, other: int) -> tuple[float, bool]:
    """Return the share of `one` at which two lines clash, and whether they overlap there."""
    mine = ray_of(lines, one)
    theirs = ray_of(lines, other)
    start_side = side(mine, theirs.x, theirs.y)
    end_side = side(mine, theirs.x + theirs.dx, theirs.y + theirs.dy)

    if start_side * end_side < 0:
        return _crossing(mine, theirs), False

    if start_side == 0 and end_side == 0:
        both_one_sided = lines.back[one] == NONE and lines.back[other] == NONE
        return _overlap(mine, theirs, both_one_sided), True

    return _NO_CLASH, False


@step
def _interior(start: int, end: int) -> tuple[int, int]:
    """Return twice the range that a line covers on one axis, less a little at each end.

    Lines clash only between their ends. Leaving those out parts all the lines that merely join.
    """
    inset = int(start != end)
    return 2 * min(start, end) + inset, 2 * max(start, end) - inset


@step
def _fill_interiors(lines: Lines, grid: LineGrid, boxes: _Interiors) -> None:
    for entry in range(len(grid.lines)):
        line = unsigned(grid.lines[entry])
        boxes.west[entry], boxes.east[entry] = _interior(lines.x1[line], lines.x2[line])
        boxes.south[entry], boxes.north[entry] = _interior(lines.y1[line], lines.y2[line])


@step
def _interiors_meet(boxes: _Interiors, one: int, other: int) -> bool:
    """Tell whether the boxes of two entries touch."""
    width = min(boxes.east[one], boxes.east[other]) - max(boxes.west[one], boxes.west[other])
    height = min(boxes.north[one], boxes.north[other]) - max(boxes.south[one], boxes.south[other])
    return bool((width | height) >= 0)  # tests both signs with one branch


@kernel
def _find_clashes(lines: Lines, grid: LineGrid, interiors: _Interiors, out: Clashes) -> int:
    """Fill `out` with clashes until it is full, and return how many there are."""
    _fill_interiors(lines, grid, interiors)

    count = 0
    for cell in range(grid.columns * grid.rows):
        for entry in range(grid.starts[cell], grid.starts[cell + 1] - 1):
            stop = min(grid.starts[cell + 1], entry + _MAX_NEIGHBOURS)

            for later in range(entry + 1, stop):
                if not _interiors_meet(interiors, unsigned(entry), unsigned(later)):
                    continue

                one = wide(grid.lines[entry])
                other = wide(grid.lines[later])
                share, overlap = _clash(lines, one, other)
                if share == _NO_CLASH:
                    continue

                ray = ray_of(lines, one)
                x = ray.x + math.floor(share * ray.dx)
                y = ray.y + math.floor(share * ray.dy)
                if cell_at(grid, x, y) != cell:
                    continue  # the cell that holds the point reports it

                out.one[count] = one
                out.other[count] = other
                out.x[count] = x
                out.y[count] = y
                out.overlap[count] = overlap
                count += 1
                if count == len(out.one):
                    return count
    return count
