"""Listing each line in exactly the blocks that it touches.

Each line is walked from its south end to its north end, a block at a time. A line that heads
north-east leaves a block through the north edge or the east edge. Which one depends on the side
of the line that the corner between them (*) is on. That test is exact, so no block is missed.

    +-----/---*        +---------*
    |    /    |        |         |/
    |   /     |        |         /
    |  /      |        |        /|
    +-/-------+        +-------/-+
    corner on the      corner on the
    right: go north    left: go east

A line that heads north-west is the mirror image, and asks about the north-west corner.
"""

import numpy as np

from nodeforge.core.arrays import take
from nodeforge.core.jit import kernel, step
from nodeforge.doom.blockmap.grid import MAX_TOUCHES, Grid, Touches, too_many_touches
from nodeforge.doom.model.blockmap import BLOCK, BLOCK_BITS
from nodeforge.doom.model.geometry import Ray, side
from nodeforge.doom.model.level import Lines

_TOUCHES_PER_LINE = 3
"""Room for the first walk. More wastes memory; less makes more maps need a second walk."""

_EAST = 1
_WEST = -1


def exact_touches(lines: Lines, grid: Grid) -> Touches:
    """Return every block that each line touches, in the order of the lines."""
    touches = _empty_touches(_TOUCHES_PER_LINE * len(lines.x1))
    count = _walk_lines(lines, grid, touches)
    if count > MAX_TOUCHES:
        raise too_many_touches()

    # A walk that ran out of room still counted, so the second table is sure to fit.
    if count > len(touches.line):
        touches = _empty_touches(count)
        _walk_lines(lines, grid, touches)

    return take(touches, slice(count))


def _empty_touches(capacity: int) -> Touches:
    block, line = np.empty((2, capacity), np.int32)
    return Touches(block, line)


@step
def _add_touch(grid: Grid, touches: Touches, count: int, column: int, row: int, line: int) -> int:
    """Add a touch if the block exists, and return the new count. A full table only counts."""
    if not (0 <= column < grid.columns and 0 <= row < grid.rows):
        return count

    if count < len(touches.line):
        touches.block[count] = row * grid.columns + column
        touches.line[count] = line
    return count + 1


@step
def _northward_ray(lines: Lines, grid: Grid, line: int) -> Ray:
    """Return a line as it runs from its south end, measured from the grid's origin."""
    x1 = lines.x1[line] - grid.x
    y1 = lines.y1[line] - grid.y
    x2 = lines.x2[line] - grid.x
    y2 = lines.y2[line] - grid.y

    if y2 < y1:
        return Ray(x2, y2, x1 - x2, y1 - y2)
    return Ray(x1, y1, x2 - x1, y2 - y1)


@step
def _next_block(ray: Ray, heading: int, column: int, row: int) -> tuple[int, int]:
    """Return the column and row that a slanting, northward ray enters after this block."""
    corner_column = column + 1 if heading == _EAST else column
    corner_side = side(ray, corner_column * BLOCK, (row + 1) * BLOCK)

    # Positive if the ray passes north of the corner, whichever way it heads.
    north_of_corner = heading * corner_side
    if north_of_corner > 0:
        return column, row + 1
    if north_of_corner < 0:
        return column + heading, row

    # The ray goes through the corner, which belongs to the block north-east of it.
    return corner_column, row + 1


@kernel
def _walk_lines(lines: Lines, grid: Grid, touches: Touches) -> int:
    """Fill `touches` as far as it has room, and return how many touches there are in all."""
    count = 0
    for line in range(len(lines.x1)):
        ray = _northward_ray(lines, grid, line)
        heading = _EAST if ray.dx > 0 else _WEST
        last_column = (ray.x + ray.dx) >> BLOCK_BITS
        last_row = (ray.y + ray.dy) >> BLOCK_BITS

        column = ray.x >> BLOCK_BITS
        row = ray.y >> BLOCK_BITS
        count = _add_touch(grid, touches, count, column, row, line)

        # Each pass comes nearer to the last block and never passes it, so the loop ends.
        while column != last_column or row != last_row:
            if column == last_column:
                row += 1
            elif row == last_row:
                column += heading
            else:
                column, row = _next_block(ray, heading, column, row)
            count = _add_touch(grid, touches, count, column, row, line)
    return count
