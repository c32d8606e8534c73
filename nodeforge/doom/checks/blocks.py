"""Whether a blockmap lists each line in every block that it passes through.

Each line is followed through the rows of blocks that it spans. A block that the line only touches
at one point need not list it, and a block may list more lines than it needs to.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Indices
from nodeforge.core.findings import Description, findings
from nodeforge.core.jit import kernel, step
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.grid import x_range
from nodeforge.doom.checks.positions import position
from nodeforge.doom.model.blockmap import BLOCK, BLOCK_BITS, Blockmap
from nodeforge.doom.model.effects import NO_BLOCKS
from nodeforge.doom.model.geometry import side
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.units import UNIT
from nodeforge.reports import Finding


class _Blocks(NamedTuple):
    """A `Blockmap` as kernels take it, with its origin in fixed point."""

    x: int
    y: int
    columns: int
    rows: int
    lists: Indices
    starts: Indices
    lines: Indices


class _Gaps(NamedTuple):
    """One row per linedef: how many blocks miss it, and the last of them."""

    blocks: Indices
    column: Indices
    row: Indices


def check_blockmap(level: Level, blockmap: Blockmap) -> tuple[list[Finding], int]:
    """Find the linedefs that blocks miss. Return the findings and the number of missing entries."""
    west, south = blockmap.origin
    blocks = _Blocks(
        x=west * UNIT,
        y=south * UNIT,
        columns=blockmap.columns,
        rows=blockmap.rows,
        lists=blockmap.lists,
        starts=blockmap.starts,
        lines=blockmap.lines,
    )
    gaps = _Gaps(*np.zeros((len(_Gaps._fields), level.line_count), np.int32))
    _find_gaps(level.lines, blocks, gaps)

    # The author asked for these lines to be left out.
    gaps.blocks[level.lines_with(NO_BLOCKS)] = 0

    def describe(line: int) -> Description:
        column = int(gaps.column[line])
        row = int(gaps.row[line])
        middle = position(blocks.x + (column + 0.5) * BLOCK, blocks.y + (row + 0.5) * BLOCK)

        message = f"linedef {line} is missing from block ({column}, {row})"
        if gaps.blocks[line] > 1:
            message += f" and {gaps.blocks[line] - 1} more"
        return message, middle

    found = findings(kinds.BLOCKMAP_MISSING, gaps.blocks > 0, describe)
    return found, int(gaps.blocks.sum())


@step
def _overlaps_block(start: int, run: int, low: int) -> bool:
    """Tell whether a line overlaps, along one axis, the block that begins at `low`."""
    high = low + BLOCK
    if run == 0:
        return low <= start < high  # a block owns its west and south edges

    end = start + run
    return min(start, end) < high and max(start, end) > low


@step
def _passes_through(lines: Lines, line: int, west: int, south: int) -> bool:
    """Tell whether more than one point of the line is in the block."""
    ray = ray_of(lines, line)
    if not _overlaps_block(ray.x, ray.dx, west) or not _overlaps_block(ray.y, ray.dy, south):
        return False
    if ray.dx == 0 or ray.dy == 0:
        return ray.dx != ray.dy  # both are 0 in a line that is a single point

    # A slanted line goes through the block if it parts two opposite corners.
    east = west + BLOCK
    north = south + BLOCK
    if side(ray, west, north) * side(ray, east, south) < 0:
        return True
    return side(ray, west, south) * side(ray, east, north) < 0


@step
def _is_listed(blocks: _Blocks, column: int, row: int, line: int) -> bool:
    """Tell whether a block lists the line. A block outside the blockmap lists nothing."""
    if not (0 <= column < blocks.columns and 0 <= row < blocks.rows):
        return False

    block_list = blocks.lists[row * blocks.columns + column]
    for entry in range(blocks.starts[block_list], blocks.starts[block_list + 1]):
        if blocks.lines[entry] == line:
            return True
    return False


@kernel
def _find_gaps(lines: Lines, blocks: _Blocks, gaps: _Gaps) -> None:
    """Count, for each line, the blocks that it passes through without being listed."""
    for line in range(len(lines.x1)):
        first_row = (min(lines.y1[line], lines.y2[line]) - blocks.y) >> BLOCK_BITS
        last_row = (max(lines.y1[line], lines.y2[line]) - blocks.y) >> BLOCK_BITS

        for row in range(first_row, last_row + 1):
            south = blocks.y + row * BLOCK
            least_x, most_x = x_range(lines, line, south, south + BLOCK)
            first_column = (least_x - blocks.x) >> BLOCK_BITS
            last_column = (most_x - blocks.x) >> BLOCK_BITS

            for column in range(first_column, last_column + 1):
                west = blocks.x + column * BLOCK
                inside = _passes_through(lines, line, west, south)
                if inside and not _is_listed(blocks, column, row, line):
                    gaps.blocks[line] += 1
                    gaps.column[line] = column
                    gaps.row[line] = row
