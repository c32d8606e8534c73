"""Whether a blockmap lists each line in every block that it passes through."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Indices
from nodeforge.core.findings import Position, findings
from nodeforge.core.jit import kernel, step
from nodeforge.doom.checks.grid import x_range
from nodeforge.doom.model.blockmap import BLOCK, BLOCK_BITS, Blockmap
from nodeforge.doom.model.effects import NO_BLOCKS
from nodeforge.doom.model.geometry import side
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.units import UNIT
from nodeforge.reports import Finding


class _Blocks(NamedTuple):
    x: int
    y: int
    columns: int
    rows: int
    lists: Indices
    starts: Indices
    lines: Indices


class _Gaps(NamedTuple):
    """By linedef: how many blocks miss it, and the last of them."""

    blocks: Indices
    column: Indices
    row: Indices


def check_blockmap(level: Level, blockmap: Blockmap) -> tuple[list[Finding], int]:
    """Return the findings, and the number of missing entries."""
    x, y = blockmap.origin[0] * UNIT, blockmap.origin[1] * UNIT
    tables = blockmap.lists, blockmap.starts, blockmap.lines
    gaps = _Gaps(*np.zeros((3, level.line_count), np.int32))
    _find_gaps(level.lines, _Blocks(x, y, blockmap.columns, blockmap.rows, *tables), gaps)

    gaps.blocks[level.lines_with(NO_BLOCKS)] = 0

    def describe(line: int) -> tuple[str, Position]:
        count, column, row = (int(column[line]) for column in gaps)
        others = f" and {count - 1} more" if count > 1 else ""
        at = x + (column + 0.5) * BLOCK, y + (row + 0.5) * BLOCK
        return f"linedef {line} is missing from block ({column}, {row}){others}", at

    return findings("fault", "blockmap-missing", gaps.blocks > 0, describe), int(gaps.blocks.sum())


@step
def _spans(start: int, run: int, low: int) -> bool:
    if run == 0:
        return low <= start < low + BLOCK
    return min(start, start + run) < low + BLOCK and max(start, start + run) > low


@step
def _passes_through(lines: Lines, line: int, west: int, south: int) -> bool:
    """Tell whether more than one point of the line is in the block."""
    ray = ray_of(lines, line)
    if not (_spans(ray.x, ray.dx, west) and _spans(ray.y, ray.dy, south)):
        return False
    if ray.dx == 0 or ray.dy == 0:
        return ray.dx != ray.dy
    east, north = west + BLOCK, south + BLOCK
    rising = side(ray, west, north) * side(ray, east, south) < 0
    return rising or side(ray, west, south) * side(ray, east, north) < 0


@step
def _is_listed(blocks: _Blocks, column: int, row: int, line: int) -> bool:
    if not (0 <= column < blocks.columns and 0 <= row < blocks.rows):
        return False
    index = blocks.lists[row * blocks.columns + column]
    for entry in range(blocks.starts[index], blocks.starts[index + 1]):
        if blocks.lines[entry] == line:
            return True
    return False


@kernel
def _find_gaps(lines: Lines, blocks: _Blocks, gaps: _Gaps) -> None:
    for line in range(len(lines.x1)):
        low, high = min(lines.y1[line], lines.y2[line]), max(lines.y1[line], lines.y2[line])
        for row in range((low - blocks.y) >> BLOCK_BITS, ((high - blocks.y) >> BLOCK_BITS) + 1):
            south = blocks.y + row * BLOCK
            west, east = x_range(lines, line, south, south + BLOCK)
            first, last = (west - blocks.x) >> BLOCK_BITS, (east - blocks.x) >> BLOCK_BITS
            for column in range(first, last + 1):
                inside = _passes_through(lines, line, blocks.x + column * BLOCK, south)
                if inside and not _is_listed(blocks, column, row, line):
                    gaps.blocks[line] += 1
                    gaps.column[line], gaps.row[line] = column, row
