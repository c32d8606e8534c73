"""A coarse grid over the linedefs, and ray casting through it.

The checks must not trust the tree or the BLOCKMAP that they judge, so they find nearby lines with
a grid of their own. A trace steps from cell to cell, and tries only the lines in each:

    +-----+-----+-----+
    |     |  3  |  4 x|     x  where the trace meets a line
    +-----+-----+-----+
    | o 1 |  2  |     |     o  where it starts
    +-----+-----+-----+
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.geometry import square_distance
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.sides import side_of
from nodeforge.doom.model.units import FRACTION_BITS

_MARGIN = 16.0  # 65536ths of a unit: far more than float64 can be wrong by
_LEAST_CELL_BITS = FRACTION_BITS + 4  # 16 units; smaller cells only make a trace take more steps
_ENTRIES_PER_LINE = 3  # room for the first try; more wastes memory, and less makes maps try twice


class LineGrid(NamedTuple):
    """Cell i holds lines[starts[i]:starts[i + 1]]: all that touch it, and maybe a few more."""

    x: int  # the south-west corner, in fixed point
    y: int
    bits: int  # a cell is 2**bits wide, in fixed point
    columns: int
    rows: int
    starts: Indices
    lines: Indices


class _Entries(NamedTuple):
    """One row per line in a cell, in the order of the lines."""

    cell: Indices
    line: Indices


class Trace(NamedTuple):
    """The points (x, y) + t (dx, dy), for t from 0."""

    x: float
    y: float
    dx: float
    dy: float


class Hits(NamedTuple):
    """Where one trace meets lines, nearest first."""

    t: Floats
    side: Indices  # the side that the trace sees


def grid_of(level: Level) -> LineGrid:
    """Sort the map's lines into a grid."""
    west, south, east, north = level.bounds
    bits = _cell_bits(level)
    columns = ((east - west) >> bits) + 1
    rows = ((north - south) >> bits) + 1

    starts = np.zeros(columns * rows + 2, np.int32)

    def filed(capacity: int) -> tuple[LineGrid, int]:
        grid = LineGrid(west, south, bits, columns, rows, starts, np.empty(capacity, np.int32))
        entries = _Entries(*np.empty((2, capacity), np.int32))
        return grid, _file_lines(level.lines, entries, grid)

    # A try that ran out of room still counted, so the second is sure to fit.
    grid, count = filed(_ENTRIES_PER_LINE * level.line_count)
    if count > len(grid.lines):
        grid, count = filed(count)
    return grid._replace(lines=grid.lines[:count])


def _cell_bits(level: Level) -> int:
    """Choose the width of a cell, as a power of two."""
    west, south, east, north = level.bounds

    # Cells as wide as two average lines keep the number of entries near the number of lines.
    for_few_entries = 2 * level.survey.total_length // level.line_count

    # A sparse map needs wider ones, or it would have many more cells than lines.
    area = (east - west + 1) * (north - south + 1)
    for_few_cells = math.isqrt(area // (2 * level.line_count))

    width = max(for_few_entries, for_few_cells)
    return max(width.bit_length() - 1, _LEAST_CELL_BITS)


@step
def cell_at(grid: LineGrid, x: int, y: int) -> int:
    """Return the cell that holds a point of the map."""
    column = (x - grid.x) >> grid.bits
    row = (y - grid.y) >> grid.bits
    return row * grid.columns + column


@step
def x_range(lines: Lines, line: int, south: int, north: int) -> tuple[int, int]:
    """Return bounds on the x of the line's part between two heights, erring outward."""
    x, y, dx, dy = ray_of(lines, line)
    if dy == 0 or dx == 0:
        return min(x, x + dx), max(x, x + dx)

    south_share = min(max((south - y) / dy, 0.0), 1.0)
    north_share = min(max((north - y) / dy, 0.0), 1.0)
    south_x = x + dx * south_share
    north_x = x + dx * north_share

    least = math.floor(min(south_x, north_x) - _MARGIN)
    most = math.floor(max(south_x, north_x) + _MARGIN)
    return least, most


@step
def _list_entries(lines: Lines, grid: LineGrid, entries: _Entries) -> int:
    """Fill `entries` as far as it has room, and return how many there are in all."""
    count = 0
    for line in range(len(lines.x1)):
        first_row = (min(lines.y1[line], lines.y2[line]) - grid.y) >> grid.bits
        last_row = (max(lines.y1[line], lines.y2[line]) - grid.y) >> grid.bits

        for row in range(first_row, last_row + 1):
            south = grid.y + (row << grid.bits)
            north = south + (1 << grid.bits)
            west, east = x_range(lines, line, south, north)
            first_column = max((west - grid.x) >> grid.bits, 0)
            last_column = min((east - grid.x) >> grid.bits, grid.columns - 1)

            for column in range(first_column, last_column + 1):
                if count < len(entries.cell):
                    entries.cell[count] = row * grid.columns + column
                    entries.line[count] = line
                count += 1
    return count


@kernel
def _file_lines(lines: Lines, entries: _Entries, grid: LineGrid) -> int:
    """Return how many entries the grid needs, and fill it if it has room for them."""
    count = _list_entries(lines, grid, entries)
    if count > len(entries.cell):
        return count

    # A counting sort. Cell i is counted in starts[i + 2], so that after summing, starts[i + 1] is
    # where its list begins.
    for entry in range(count):
        grid.starts[entries.cell[entry] + 2] += 1
    for index in range(1, len(grid.starts)):
        grid.starts[index] += grid.starts[index - 1]

    # Filling moves that on to where its list ends, which is where the next cell's begins.
    for entry in range(count):
        cell = entries.cell[entry]
        grid.lines[grid.starts[cell + 1]] = entries.line[entry]
        grid.starts[cell + 1] += 1
    return count


@step
def _meet_line(lines: Lines, line: int, trace: Trace) -> tuple[float, int]:
    """Return the t at which the trace meets the line (else infinity), and the side it sees."""
    x1 = lines.x1[line] - trace.x
    y1 = lines.y1[line] - trace.y
    x2 = lines.x2[line] - trace.x
    y2 = lines.y2[line] - trace.y

    # How far each end of the line is to the left of the trace.
    start_left = trace.dx * y1 - trace.dy * x1
    end_left = trace.dx * y2 - trace.dy * x2
    if (start_left > 0) == (end_left > 0):
        return math.inf, NONE

    t = (x1 * y2 - y1 * x2) / (end_left - start_left)

    # Seen from its front, a line runs from left to right.
    return t, side_of(line, start_left <= 0)


@step
def _leave_cell(start: float, speed: float, index: int, origin: int, bits: int) -> float:
    """Return the t at which a trace leaves the column, or the row, with this index."""
    if speed == 0:
        return math.inf

    edge = index + 1 if speed > 0 else index
    return (origin + (edge << bits) - start) / speed


@step
def _insert_hit(hits: Hits, count: int, t: float, side: int) -> int:
    """Put a hit in its place, and return the new count. A full table loses its farthest hit."""
    row = count
    while row > 0 and hits.t[row - 1] > t:
        row -= 1

    # A line is met again in each cell that lists it.
    is_known = row > 0 and hits.t[row - 1] == t
    if is_known or row == len(hits.t):
        return count

    count = min(count + 1, len(hits.t))
    for later in range(count - 1, row, -1):
        hits.t[later] = hits.t[later - 1]
        hits.side[later] = hits.side[later - 1]

    hits.t[row] = t
    hits.side[row] = side
    return count


@step
def _walk(
    lines: Lines,
    grid: LineGrid,
    trace: Trace,
    after: float,
    is_wall: Flags | None,
    hits: Hits | None,
) -> tuple[float, int, int]:
    """Follow a trace from `after` to the first wall. Return its t, its side, and the count of hits.

    Lines without a side are passed over. Without `is_wall`, every other line is a wall.
    """
    column = math.floor(trace.x + after * trace.dx - grid.x) >> grid.bits
    row = math.floor(trace.y + after * trace.dy - grid.y) >> grid.bits
    wall_at = math.inf
    wall_side = NONE
    count = 0

    for _ in range(grid.columns + grid.rows):
        if not (0 <= column < grid.columns and 0 <= row < grid.rows):
            break

        cell = row * grid.columns + column
        for entry in range(grid.starts[cell], grid.starts[cell + 1]):
            line = wide(grid.lines[entry])
            t, side = _meet_line(lines, line, trace)
            if not after < t < wall_at or max(lines.front[line], lines.back[line]) == NONE:
                continue

            if hits is not None:
                count = _insert_hit(hits, count, t, side)
            if is_wall is None or is_wall[line]:
                wall_at = t
                wall_side = side

        # A wall beyond this cell is not final: the next cell may hold a nearer one.
        leaves_column = _leave_cell(trace.x, trace.dx, column, grid.x, grid.bits)
        leaves_row = _leave_cell(trace.y, trace.dy, row, grid.y, grid.bits)
        if wall_at <= min(leaves_column, leaves_row):
            break

        if leaves_column < leaves_row:
            column += 1 if trace.dx > 0 else -1
        else:
            row += 1 if trace.dy > 0 else -1
    return wall_at, wall_side, count


@step
def first_hit(lines: Lines, grid: LineGrid, trace: Trace, after: float) -> tuple[float, int]:
    """Return the least t above `after` at which a line with a side is met, and the side seen.

    If there is none, they are infinity and NONE.
    """
    t, side, _ = _walk(lines, grid, trace, after, None, None)
    return t, side


@step
def hits_to_wall(
    lines: Lines, grid: LineGrid, is_wall: Flags, trace: Trace, hits: Hits
) -> tuple[int, float]:
    """List the lines with a side that a trace meets, up to the first wall.

    Return the number of hits, of which the last may lie behind the wall, and the wall's t.
    """
    wall_at, _, count = _walk(lines, grid, trace, 0.0, is_wall, hits)
    return count, wall_at


@step
def clearance(lines: Lines, grid: LineGrid, x: int, y: int, most: int) -> float:
    """Return the distance to the nearest line, or `most` if none is nearer."""
    first_column = max((x - most - grid.x) >> grid.bits, 0)
    last_column = min((x + most - grid.x) >> grid.bits, grid.columns - 1)
    first_row = max((y - most - grid.y) >> grid.bits, 0)
    last_row = min((y + most - grid.y) >> grid.bits, grid.rows - 1)

    least_square = float(most) * most
    for row in range(first_row, last_row + 1):
        for column in range(first_column, last_column + 1):
            cell = row * grid.columns + column
            for entry in range(grid.starts[cell], grid.starts[cell + 1]):
                ray = ray_of(lines, wide(grid.lines[entry]))
                least_square = min(least_square, square_distance(ray, x, y))
    return math.sqrt(least_square)
