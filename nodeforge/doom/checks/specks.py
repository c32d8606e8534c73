"""Specks: shapes so small or so thin that a tree cannot tell their sides apart.

Split points are rounded to 1/65536 of a unit, so the builder takes a vertex that near a partition
to be on it. Both sides of a tiny triangle or of a long sliver can then end up in one subsector,
and points far away get the wrong sector. Every such shape has a vertex that all but touches a line:

    a-------------------b
     `--------c--------'     c is a few 1/65536 from the line ab
"""

import numpy as np

from nodeforge.core.arrays import Flags, wide
from nodeforge.core.findings import Description, findings
from nodeforge.core.jit import kernel, step
from nodeforge.core.messages import some
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.grid import LineGrid, grid_of
from nodeforge.doom.checks.positions import position
from nodeforge.doom.model.geometry import side, square_distance
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.units import UNIT
from nodeforge.reports import Finding, Message

NEAR = 16
"""A vertex nearer a line than this many 65536ths of a unit makes a speck.

Random triangles and slivers misplace points at a width of 2, and spoil the areas of GL subsectors
up to 6. More would warn of shapes whose points are all right.
"""

_MAX_NEIGHBOURS = 2048  # bounds the time: in a cell more crowded than this, not every line is tried
_COMPLAINT = f"less than 1/{UNIT // NEAR} of a unit from another line"


def find_specks(level: Level) -> Flags:
    """Flag the linedefs that make up specks."""
    flags = np.zeros(level.line_count, np.bool_)
    if _may_have_specks(level):
        _flag_specks(level.lines, grid_of(level), flags)
    return flags


def speck_findings(level: Level) -> list[Finding]:
    """Describe each linedef of a speck."""
    lines = level.lines

    def describe(line: int) -> Description:
        return f"linedef {line} is {_COMPLAINT}", position(lines.x1[line], lines.y1[line])

    return findings(kinds.SPECK, find_specks(level), describe)


def speck_warnings(level: Level) -> list[Message]:
    """Return one warning that names the linedefs of the map's specks, or none."""
    if not _may_have_specks(level):
        return []

    flags = find_specks(level)
    if not flags.any():
        return []

    return [message("speck", which=some("linedef", flags), parts=UNIT // NEAR)]


def _may_have_specks(level: Level) -> bool:
    """Tell cheaply whether a search is needed."""
    if level.has_fractions:
        return True

    # In whole units, a vertex that is off a line is at least 1/length from it.
    return level.survey.longest_slant > (UNIT // NEAR) ** 2


@step
def _nearly_touches(lines: Lines, line: int, x: int, y: int) -> bool:
    """Tell whether a point is very near a line, but not exactly on it."""
    ray = ray_of(lines, line)
    square = square_distance(ray, x, y)
    if square >= NEAR * NEAR:
        return False

    # A point in line with the ends, but beyond them, is at least 1 away.
    return square >= 1 or side(ray, x, y) != 0


@step
def _flag_near_end(lines: Lines, grid: LineGrid, line: int, x: int, y: int, flags: Flags) -> None:
    """Flag the lines that one end of `line` nearly touches, and `line` with them."""
    first_column = max((x - NEAR - grid.x) >> grid.bits, 0)
    last_column = min((x + NEAR - grid.x) >> grid.bits, grid.columns - 1)
    first_row = max((y - NEAR - grid.y) >> grid.bits, 0)
    last_row = min((y + NEAR - grid.y) >> grid.bits, grid.rows - 1)

    for row in range(first_row, last_row + 1):
        for column in range(first_column, last_column + 1):
            cell = row * grid.columns + column
            stop = min(grid.starts[cell + 1], grid.starts[cell] + _MAX_NEIGHBOURS)

            for entry in range(grid.starts[cell], stop):
                other = wide(grid.lines[entry])
                if _nearly_touches(lines, other, x, y):
                    flags[line] = True
                    flags[other] = True


@kernel
def _flag_specks(lines: Lines, grid: LineGrid, flags: Flags) -> None:
    for line in range(len(flags)):
        _flag_near_end(lines, grid, line, lines.x1[line], lines.y1[line], flags)
        _flag_near_end(lines, grid, line, lines.x2[line], lines.y2[line], flags)
