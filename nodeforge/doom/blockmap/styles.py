"""The lists that other builders would give, misses and all, for maps whose demos need them.

Each style is a rule that names the blocks of every line at once. id's builder tests each block
of a line's bounding box. Boom and MBF look at where the line crosses the edges of blocks:

    +-----+-----+--b--+
    |     |     | /   |     a, b: the line's ends
    |     |     |/    |     x: it crosses an edge between columns
    |     |     x     |     o: it crosses an edge between rows
    +-----+----o+-----+
    |     |   a |     |
    +-----+-----+-----+

Only crossings between columns have code. Those between rows are found by the same code, with x
and y swapped. The rules work in whole units from the grid's origin, as those builders do.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Wide, concatenate, runs, take
from nodeforge.doom.blockmap.grid import (
    MAX_TOUCHES,
    Grid,
    Touches,
    grid_reaching,
    origin_before,
    round_down,
    too_many_touches,
)
from nodeforge.doom.model.blockmap import BLOCK_BITS
from nodeforge.doom.model.level import Level, Lines, Points
from nodeforge.doom.model.units import FRACTION_BITS, UNIT

_BLOCK_SHIFT = BLOCK_BITS - FRACTION_BITS  # from whole units to blocks
_BLOCK_UNITS = 1 << _BLOCK_SHIFT

_ID_MARGIN = 8  # units that id's builder leaves round the lines
_ID_ON_LINE = 2  # to id's builder, a point nearer than this many units is on the line

_MAX_CANDIDATES = MAX_TOUCHES // 8
"""The most blocks that a rule may try at once. Each takes far more memory than a touch."""

_LINE_SHIFT = 32  # a sort key has the line in its high half and the block in its low half


class _GridLines(NamedTuple):
    """Linedefs from (x, y) to (x + dx, y + dy), in whole units from the grid's origin."""

    line: Wide
    x: Wide
    y: Wide
    dx: Wide
    dy: Wide

    def transposed(self) -> "_GridLines":
        """Return the same lines with x and y swapped."""
        return _GridLines(self.line, self.y, self.x, self.dy, self.dx)


class _Listings(NamedTuple):
    """Blocks that a rule lists lines in. They may repeat, or lie outside the grid."""

    line: Wide
    column: Wide
    row: Wide

    def transposed(self) -> "_Listings":
        """Return the same listings with columns and rows swapped."""
        return _Listings(self.line, self.row, self.column)


def styled_grid(level: Level, vertices: Points, style: str) -> Grid:
    """Return the grid that a style's builder would lay over the map."""
    if style == "id":
        west, south, east, north = level.bounds
        return grid_reaching(
            x=origin_before(west, _ID_MARGIN),
            y=origin_before(south, _ID_MARGIN),
            east=round_down(east) + _ID_MARGIN * UNIT,
            north=round_down(north) + _ID_MARGIN * UNIT,
        )

    # Boom and MBF measure all the vertices, whether or not a line uses them.
    return grid_reaching(
        x=round_down(int(vertices.x.min())),
        y=round_down(int(vertices.y.min())),
        east=int(vertices.x.max()),
        north=int(vertices.y.max()),
    )


def styled_touches(lines: Lines, grid: Grid, style: str) -> Touches:
    """Return the blocks that a style's builder would list each line in, in its order."""
    rule = _RULES[style]
    line, column, row = concatenate(list(rule(_on_grid(lines, grid))))
    in_grid = (column >= 0) & (column < grid.columns) & (row >= 0) & (row < grid.rows)

    # One key for each pair lets one call sort by line and drop the repeats.
    block = row * grid.columns + column
    keys = (line << _LINE_SHIFT) | block
    keys = np.unique(keys[in_grid])

    # Boom and MBF list a block's lines from the highest number down.
    if style != "id":
        keys = keys[::-1]

    low_halves = keys.astype(np.int32)
    high_halves = (keys >> _LINE_SHIFT).astype(np.int32)
    return Touches(block=low_halves, line=high_halves)


def _on_grid(lines: Lines, grid: Grid) -> _GridLines:
    """Measure the lines from the grid's origin, with their ends rounded down to whole units."""
    x1 = (lines.x1 - grid.x) >> FRACTION_BITS
    y1 = (lines.y1 - grid.y) >> FRACTION_BITS
    x2 = (lines.x2 - grid.x) >> FRACTION_BITS
    y2 = (lines.y2 - grid.y) >> FRACTION_BITS
    return _GridLines(np.arange(len(x1)), x1, y1, x2 - x1, y2 - y1)


def _repeat(lines: _GridLines, firsts: Wide, counts: Wide) -> tuple[_GridLines, Wide]:
    """Repeat each line `counts` times. Also return a number for each copy, from `firsts` up."""
    if counts.sum() > _MAX_CANDIDATES:
        raise too_many_touches()

    originals = np.repeat(np.arange(len(counts)), counts)
    return take(lines, originals), runs(firsts, counts)


def _lowest(start: Wide, change: Wide) -> Wide:
    """Return each line's west end, given x and dx, or its south end, given y and dy."""
    return start + np.minimum(change, 0)


def _highest(start: Wide, change: Wide) -> Wide:
    """Return each line's east end, given x and dx, or its north end, given y and dy."""
    return start + np.maximum(change, 0)


def _start_blocks(lines: _GridLines) -> _Listings:
    return _Listings(lines.line, lines.x >> _BLOCK_SHIFT, lines.y >> _BLOCK_SHIFT)


def _end_blocks(lines: _GridLines) -> _Listings:
    column = (lines.x + lines.dx) >> _BLOCK_SHIFT
    row = (lines.y + lines.dy) >> _BLOCK_SHIFT
    return _Listings(lines.line, column, row)


def _id_rule(lines: _GridLines) -> Iterator[_Listings]:
    """List each block of a line's box, unless its corners farthest across it are on one side."""
    west = _lowest(lines.x, lines.dx) >> _BLOCK_SHIFT
    east = _highest(lines.x, lines.dx) >> _BLOCK_SHIFT
    south = _lowest(lines.y, lines.dy) >> _BLOCK_SHIFT
    north = _highest(lines.y, lines.dy) >> _BLOCK_SHIFT
    width = east - west + 1
    height = north - south + 1

    # Make one copy of each line for each block of its box.
    copies, place_in_box = _repeat(lines, np.zeros_like(width), width * height)
    line = copies.line
    column = west[line] + place_in_box % width[line]
    row = south[line] + place_in_box // width[line]

    # A rising line is tested against the north-west and south-east corners, and a falling one
    # against the north-east and south-west corners.
    slant = copies.dx * copies.dy
    rises = slant > 0
    north_side = _id_side(copies, np.where(rises, column, column + 1), row + 1)
    south_side = _id_side(copies, np.where(rises, column + 1, column), row)

    is_on_axis = slant == 0
    listed = is_on_axis | (north_side != south_side)
    yield take(_Listings(line, column, row), listed)


def _id_side(lines: _GridLines, column: Wide, row: Wide) -> Wide:
    """Return 1 where a block's south-west corner is in front, -1 behind, and 0 near the line."""
    _, x, y, dx, dy = lines
    cross = dy * (column * _BLOCK_UNITS - x) - dx * (row * _BLOCK_UNITS - y)

    # `cross` is the distance times the line's length. Its square can overflow an integer.
    length_squared = dx * dx + dy * dy
    is_clear = cross.astype(np.float64) ** 2 >= _ID_ON_LINE**2 * length_squared
    side: Wide = np.sign(cross) * is_clear
    return side


def _boom_rule(lines: _GridLines) -> Iterator[_Listings]:
    """List the blocks of a line's ends, and those beside each of its crossings."""
    yield _start_blocks(lines)
    yield _end_blocks(lines)

    not_vertical = take(lines, lines.dx != 0)
    yield from _boom_crossings(not_vertical, transposed=False)

    not_horizontal = take(lines, lines.dy != 0)
    for listings in _boom_crossings(not_horizontal.transposed(), transposed=True):
        yield listings.transposed()


def _boom_crossings(lines: _GridLines, transposed: bool) -> Iterator[_Listings]:
    """List the blocks beside each point where a line meets the west edge of a column."""
    first_column = (_lowest(lines.x, lines.dx) + _BLOCK_UNITS - 1) >> _BLOCK_SHIFT
    last_column = _highest(lines.x, lines.dx) >> _BLOCK_SHIFT
    copies, column = _repeat(lines, first_column, last_column - first_column + 1)
    line, x, y, dx, dy = copies

    # Boom's division rounds toward zero, where numpy's rounds down.
    crossing_x = column * _BLOCK_UNITS
    numerator = dy * (crossing_x - x)
    rise = np.sign(numerator * dx) * (np.abs(numerator) // np.abs(dx))
    crossing_y = y + rise

    row = crossing_y >> _BLOCK_SHIFT
    at_corner = crossing_y % _BLOCK_UNITS == 0
    reaches_west = _lowest(x, dx) < crossing_x
    reaches_south = _lowest(y, dy) < crossing_y

    # Boom reads the slope from dx ^ dy, so a line with dx = dy has none, and an eastward one
    # rises. A northward one it does treat as straight.
    slope = dx ^ dy
    falls = slope < 0
    rises = slope > 0
    if transposed:
        rises &= dy != 0
    is_straight = (dy == 0) & ~rises

    def beside(listed: Flags, eastward: int, northward: int) -> _Listings:
        return _Listings(line[listed], column[listed] + eastward, row[listed] + northward)

    # The block that owns the crossing is always listed. At a corner, the slope decides which
    # of the other three are.
    yield _Listings(line, column, row)
    yield beside(reaches_west & (~at_corner | falls | is_straight), eastward=-1, northward=0)
    yield beside(reaches_south & at_corner & falls, eastward=0, northward=-1)
    yield beside(reaches_west & at_corner & rises, eastward=-1, northward=-1)


def _mbf_rule(lines: _GridLines) -> Iterator[_Listings]:
    """List a line's first block, and the one after each crossing. On a tie, rows change first."""
    yield _start_blocks(lines)
    yield _mbf_crossings(lines, wins_ties=False)
    yield _mbf_crossings(lines.transposed(), wins_ties=True).transposed()


def _mbf_crossings(lines: _GridLines, wins_ties: bool) -> _Listings:
    """List the block that a line enters each time it changes column.

    With `wins_ties`, the column changes before the row where both are due at once.
    """
    first_column = lines.x >> _BLOCK_SHIFT
    last_column = (lines.x + lines.dx) >> _BLOCK_SHIFT
    counts = np.abs(last_column - first_column)
    copies, earlier_crossings = _repeat(lines, np.zeros_like(counts), counts)
    line, x, y, dx, dy = copies

    to_this_column = _mbf_distance_to_edge(x, dx) + _BLOCK_UNITS * earlier_crossings
    to_next_row = _mbf_distance_to_edge(y, dy)

    # How far along the line this crossing comes after the first change of row. Fractions of the
    # line's length are multiplied by |dx * dy|, which makes them whole numbers.
    delay = to_this_column * np.abs(dy) - to_next_row * np.abs(dx)
    if wins_ties:
        delay -= 1
    delay_per_row = _BLOCK_UNITS * np.abs(dx)
    rows_crossed = np.maximum(delay // delay_per_row + 1, 0)

    column = (x >> _BLOCK_SHIFT) + np.sign(dx) * (earlier_crossings + 1)
    row = (y >> _BLOCK_SHIFT) + np.sign(dy) * rows_crossed
    return _Listings(line, column, row)


def _mbf_distance_to_edge(start: Wide, change: Wide) -> Wide:
    """Return how far each line goes along one axis before it leaves its first block.

    MBF measures to the last unit inside a block, not to its edge.
    """
    into_block = start % _BLOCK_UNITS
    return np.where(change < 0, into_block, _BLOCK_UNITS - 1 - into_block)


_RULES = {"id": _id_rule, "boom": _boom_rule, "mbf": _mbf_rule}
