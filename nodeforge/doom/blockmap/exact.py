"""Listing each line in exactly the blocks that it touches."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Indices, take
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.blockmap import BLOCK, BLOCK_BITS
from nodeforge.doom.model.geometry import Ray, side
from nodeforge.doom.model.level import Lines
from nodeforge.errors import LimitError

MAX_TOUCHES = 64_000_000


class Grid(NamedTuple):
    """Where the blocks lie. The origin is fixed point."""

    x: int
    y: int
    columns: int
    rows: int


class Touches(NamedTuple):
    """One row per line in a block."""

    block: Indices
    line: Indices


def too_many_touches() -> LimitError:
    return LimitError("its lines touch too many blocks to list. Use --blockmap empty.")


def exact_touches(lines: Lines, grid: Grid) -> Touches:
    touches = Touches(*np.empty((2, 3 * len(lines.x1)), np.int32))
    count = _trace(lines, grid, touches)
    if count > MAX_TOUCHES:
        raise too_many_touches()
    if count > len(touches.line):
        touches = Touches(*np.empty((2, count), np.int32))
        _trace(lines, grid, touches)
    return take(touches, slice(count))


@step
def touch(grid: Grid, touches: Touches, count: int, column: int, row: int, line: int) -> int:
    """Add a row if the block exists, and return the new count. A full table only counts."""
    if not (0 <= column < grid.columns and 0 <= row < grid.rows):
        return count
    if count < len(touches.line):
        touches.block[count], touches.line[count] = row * grid.columns + column, line
    return count + 1


@kernel
def _trace(lines: Lines, grid: Grid, touches: Touches) -> int:
    """Walk each line northward, asking at each block which side of it the far corner is on."""
    count = 0
    for line in range(len(lines.x1)):
        x1, y1 = lines.x1[line] - grid.x, lines.y1[line] - grid.y
        x2, y2 = lines.x2[line] - grid.x, lines.y2[line] - grid.y
        if y2 < y1:
            x1, y1, x2, y2 = x2, y2, x1, y1
        ray, east = Ray(x1, y1, x2 - x1, y2 - y1), 1 if x2 > x1 else -1
        column, row = x1 >> BLOCK_BITS, y1 >> BLOCK_BITS
        last_column, last_row = x2 >> BLOCK_BITS, y2 >> BLOCK_BITS
        count = touch(grid, touches, count, column, row, line)
        while column != last_column or row != last_row:  # each pass nears the last block
            if column == last_column or row == last_row:
                north = 1 if column == last_column else -1
            else:
                north = east * side(ray, (column + (east > 0)) * BLOCK, (row + 1) * BLOCK)
            # A corner belongs to the block north-east of it.
            row += north >= 0
            column += east if north < 0 or (north == 0 and east > 0) else 0
            count = touch(grid, touches, count, column, row, line)
    return count
