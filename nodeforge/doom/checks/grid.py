"""A coarse grid over the linedefs, and ray casting through it. No tree is involved."""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.blockmap import BLOCK_BITS
from nodeforge.doom.model.geometry import square_distance
from nodeforge.doom.model.level import Level, Lines, ray_of

_MARGIN = 16.0  # 65536ths of a unit: far more than float64 can be wrong by


class LineGrid(NamedTuple):
    """Cell i holds lines[starts[i]:starts[i + 1]]: all that touch it, and maybe a few more."""

    x: int
    y: int
    bits: int  # a cell is 2**bits wide, in fixed point
    columns: int
    rows: int
    starts: Indices
    lines: Indices


class Trace(NamedTuple):
    """The points (x, y) + t (dx, dy), for t from 0."""

    x: float
    y: float
    dx: float
    dy: float


def grid_of(level: Level) -> LineGrid:
    lines, (west, south, east, north) = level.lines, level.bounds
    total = int(np.abs(lines.x2 - lines.x1).sum() + np.abs(lines.y2 - lines.y1).sum())
    # Cells a few lines long, but neither many more cells than lines nor many more entries.
    area = (east - west + 1) * (north - south + 1)
    width = max(2 * total // level.line_count, math.isqrt(area // (2 * level.line_count)))
    bits = max(width.bit_length() - 1, BLOCK_BITS - 3)
    columns, rows = ((east - west) >> bits) + 1, ((north - south) >> bits) + 1
    starts = np.zeros(columns * rows + 2, np.int32)
    grid = LineGrid(west, south, bits, columns, rows, starts, np.empty(0, np.int32))
    _file_lines(lines, grid, False)
    np.cumsum(starts, out=starts)
    grid = grid._replace(lines=np.empty(starts[-1], np.int32))
    _file_lines(lines, grid, True)
    return grid


@step
def x_range(lines: Lines, line: int, south: int, north: int) -> tuple[int, int]:
    """Return bounds on the x of the line's part between two heights, erring outward."""
    x, y, dx, dy = ray_of(lines, line)
    if dy == 0 or dx == 0:
        return min(x, x + dx), max(x, x + dx)
    low = x + dx * min(max((south - y) / dy, 0.0), 1.0)
    high = x + dx * min(max((north - y) / dy, 0.0), 1.0)
    return math.floor(min(low, high) - _MARGIN), math.floor(max(low, high) + _MARGIN)


@kernel
def _file_lines(lines: Lines, grid: LineGrid, fill: bool) -> None:
    """Count each cell's lines two places on in `starts`; once summed, fill from one place on."""
    for line in range(len(lines.x1)):
        low, high = min(lines.y1[line], lines.y2[line]), max(lines.y1[line], lines.y2[line])
        for row in range((low - grid.y) >> grid.bits, ((high - grid.y) >> grid.bits) + 1):
            south = grid.y + (row << grid.bits)
            west, east = x_range(lines, line, south, south + (1 << grid.bits))
            first = max((west - grid.x) >> grid.bits, 0)
            for column in range(first, min(((east - grid.x) >> grid.bits) + 1, grid.columns)):
                cell = row * grid.columns + column
                if fill:
                    grid.lines[grid.starts[cell + 1]] = line
                grid.starts[cell + (1 if fill else 2)] += 1


@step
def meets(lines: Lines, line: int, trace: Trace) -> tuple[float, int]:
    """Return the t at which the trace meets the line (else infinity), and the side it sees."""
    u1, v1 = lines.x1[line] - trace.x, lines.y1[line] - trace.y
    u2, v2 = lines.x2[line] - trace.x, lines.y2[line] - trace.y
    start, end = trace.dx * v1 - trace.dy * u1, trace.dx * v2 - trace.dy * u2
    if (start > 0) == (end > 0):
        return math.inf, NONE
    return (u1 * v2 - v1 * u2) / (end - start), 2 * line + (0 if start > 0 else 1)


@step
def _exit(position: float, speed: float, cell: int, origin: int, bits: int) -> float:
    if speed == 0:
        return math.inf
    return (origin + ((cell + (speed > 0)) << bits) - position) / speed


@step
def first_hit(lines: Lines, grid: LineGrid, trace: Trace, after: float) -> tuple[float, int]:
    """Return the least t above `after` at which a line with a side is met, and the side seen."""
    column = math.floor(trace.x + after * trace.dx - grid.x) >> grid.bits
    row = math.floor(trace.y + after * trace.dy - grid.y) >> grid.bits
    nearest, seen = math.inf, NONE
    for _ in range(grid.columns + grid.rows):
        if not (0 <= column < grid.columns and 0 <= row < grid.rows):
            break
        cell = row * grid.columns + column
        for entry in range(grid.starts[cell], grid.starts[cell + 1]):
            line = wide(grid.lines[entry])
            t, side = meets(lines, line, trace)
            if after < t < nearest and max(lines.front[line], lines.back[line]) != NONE:
                nearest, seen = t, side
        across = _exit(trace.x, trace.dx, column, grid.x, grid.bits)
        upward = _exit(trace.y, trace.dy, row, grid.y, grid.bits)
        if nearest <= min(across, upward):
            break
        if across < upward:
            column += 1 if trace.dx > 0 else -1
        else:
            row += 1 if trace.dy > 0 else -1
    return nearest, seen


@step
def clearance(lines: Lines, grid: LineGrid, x: int, y: int, most: int) -> float:
    """Return the distance to the nearest line, or `most` if none is nearer."""
    least = float(most) * most
    first_column, first_row = (x - most - grid.x) >> grid.bits, (y - most - grid.y) >> grid.bits
    last_column, last_row = (x + most - grid.x) >> grid.bits, (y + most - grid.y) >> grid.bits
    for row in range(max(first_row, 0), min(last_row + 1, grid.rows)):
        for column in range(max(first_column, 0), min(last_column + 1, grid.columns)):
            cell = row * grid.columns + column
            for entry in range(grid.starts[cell], grid.starts[cell + 1]):
                ray = ray_of(lines, wide(grid.lines[entry]))
                least = min(least, square_distance(ray, x, y))
    return math.sqrt(least)
