"""Whether a blockmap lists each line in every block that it passes through.

Each line is followed through the rows of blocks that it spans. A block that the line only touches
at one point need not list it, and a block may list more lines than it needs to.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, Wide
from nodeforge.core.findings import Description, finding, findings
from nodeforge.core.jit import kernel, step
from nodeforge.core.wording import listed
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.clashes import find_clashes
from nodeforge.doom.checks.grid import grid_of, x_range
from nodeforge.doom.checks.movers import moving_sectors
from nodeforge.doom.checks.positions import position
from nodeforge.doom.checks.sectors import open_ends, unsound_sectors
from nodeforge.doom.formats.looks import read_looks
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.model.blockmap import BLOCK, BLOCK_BITS, Blockmap
from nodeforge.doom.model.effects import NO_BLOCKS
from nodeforge.doom.model.geometry import side
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.units import UNIT
from nodeforge.reports import Finding

_TWO_SIDED = 0x4
_BLOCKING = 0xFE03  # Doom's two flags, and all that other games and ports have added

_TRACK_LENGTH = 1 << 34  # more than the span of a coordinate times a line's direction

_GRAZE = 4 * UNIT
"""How deep a line may cut into a block that another builder's rounding left it out of.

id's builder errs by 2 units, and Boom's by 1. More would excuse lines that were moved.
"""

_STALE_SHARE = 0.25
"""A blockmap that misses more than this share of the lines that matter is another map's.

Builders that save room leave out far fewer. A lower value would call a map broken for a few walls.
"""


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
    unexcused: Indices  # those of the blocks that rounding does not explain
    column: Indices
    row: Indices


def _gaps_in(level: Level, blockmap: Blockmap) -> _Gaps:
    """Find the blocks that miss each linedef."""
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
    left_out = level.lines_with(NO_BLOCKS)
    gaps.blocks[left_out] = 0
    gaps.unexcused[left_out] = 0

    # ZokumBSP can add one long wall over a row of short ones, and list only that.
    if gaps.unexcused.any():
        is_wall = (level.lines.back == NONE) & level.has_length
        is_listed = is_wall & (gaps.unexcused == 0) & ~left_out
        is_missed = is_wall & (gaps.unexcused > 0) & (level.actions.special == 0)
        covered = _covered_lines(level.lines, is_missed, is_listed)
        gaps.blocks[covered] = 0
        gaps.unexcused[covered] = 0
    return gaps


def _covered_lines(lines: Lines, is_wanted: Flags, is_cover: Flags) -> Wide:
    """Return the wanted lines that lie wholly on one of the covers, and face the same way."""
    numbers = np.flatnonzero(is_wanted | is_cover)
    ends = np.array([lines.x1, lines.y1, lines.x2, lines.y2], np.int64)[:, numbers]

    # In whole units the products below cannot overflow. Builders merge no other lines.
    is_whole = (ends % UNIT == 0).all(axis=0)
    numbers = numbers[is_whole]
    x1, y1, x2, y2 = ends[:, is_whole] // UNIT

    # Lines on one infinite line share their direction in lowest terms, and their offset.
    divisor = np.gcd(x2 - x1, y2 - y1)
    dx = (x2 - x1) // divisor
    dy = (y2 - y1) // divisor
    _, track = np.unique([dx, dy, dx * y1 - dy * x1], axis=1, return_inverse=True)

    # Lay the infinite lines end to end, so that one running maximum serves them all.
    origin = track.ravel() * _TRACK_LENGTH
    start = origin + dx * x1 + dy * y1
    end = origin + dx * x2 + dy * y2

    covers = is_cover[numbers]
    order = np.lexsort((~covers, start))
    reach = np.maximum.accumulate(np.where(covers, end, -_TRACK_LENGTH)[order])
    is_covered = ~covers[order] & (end[order] <= reach)
    covered: Wide = numbers[order][is_covered]
    return covered


def is_stale(level: Level, blockmap: Blockmap) -> bool:
    """Tell whether a blockmap misses lines that no builder would have left out to save room."""
    missed = (_gaps_in(level, blockmap).unexcused > 0) & ~_harmless_lines(level)

    # Vanilla reads the 0 that starts each list as linedef 0, so some builders omit that line.
    if blockmap.leading_zeros:
        missed[0] = False
    return bool(missed.any())


def _harmless_lines(level: Level) -> Flags:
    """Flag the lines with no special and no step, and the walls of sectors that never open."""
    sectors = level.sectors
    if not level.sector_count:
        return np.zeros(level.line_count, np.bool_)

    front = level.lines.front
    back = level.lines.back
    is_two_sided = (front != NONE) & (back != NONE)
    same_floor = sectors.floor[front] == sectors.floor[back]
    same_ceiling = sectors.ceiling[front] == sectors.ceiling[back]

    # A door without a tag is opened by a special on one of its own lines.
    stays_shut = sectors.shut & (sectors.tag == 0)
    stays_shut[back[is_two_sided & (level.actions.special != 0)]] = False

    is_inert = np.where(is_two_sided, same_floor & same_ceiling, stays_shut[front])
    harmless: Flags = is_inert & (level.actions.special == 0)
    return harmless


def _needless_lines(source: MapLumps, level: Level) -> Flags:
    """Flag the lines that a thing can cross with no effect, whatever the map has moved."""
    if source.format not in ("doom", "hexen"):
        return np.zeros(level.line_count, np.bool_)

    flags = read_looks(source).line_flags
    needless: Flags = (
        (flags & _TWO_SIDED != 0) & (flags & _BLOCKING == 0) & (level.actions.tag == 0)
    )
    needless &= _harmless_lines(level) & (level.lines.front != level.lines.back)

    # Where the nodes may name another sector than the lines do, a line gives a thing its floor.
    grid = grid_of(level)
    unsound = unsound_sectors(level, grid, find_clashes(level, grid), open_ends(level))
    matters = moving_sectors(source, level) | level.sectors.shut | unsound[: level.sector_count]

    steady = np.flatnonzero(~matters)
    needless &= np.isin(level.lines.front, steady) & np.isin(level.lines.back, steady)
    return needless


def check_blockmap(source: MapLumps, level: Level, blockmap: Blockmap) -> tuple[list[Finding], int]:
    """Find the linedefs that blocks miss. Return the findings, and how many such entries matter."""
    gaps = _gaps_in(level, blockmap)
    west, south = blockmap.origin

    # A line that nothing can touch need not be listed. One that is in no block has been trimmed.
    trimmed = gaps.blocks > 0
    if trimmed.any():
        trimmed &= _needless_lines(source, level)
        gaps.blocks[trimmed] = 0
        trimmed[blockmap.lines] = False

    def describe(line: int) -> Description:
        column = int(gaps.column[line])
        row = int(gaps.row[line])
        middle = position(west * UNIT + (column + 0.5) * BLOCK, south * UNIT + (row + 0.5) * BLOCK)

        message = f"linedef {line} is missing from block ({column}, {row})"
        if gaps.blocks[line] > 1:
            message += f" and {gaps.blocks[line] - 1} more"
        return message, middle

    found = findings(kinds.BLOCKMAP_MISSING, gaps.blocks > 0, describe)
    if trimmed.any():
        which = listed("linedef", trimmed)
        message = f"{which}: left out of BLOCKMAP, between level sectors that nothing moves"
        found.append(finding(kinds.TRIMMED, message))

    matters = ~_harmless_lines(level)
    missed = np.count_nonzero(matters & (gaps.unexcused > 0))
    if missed > _STALE_SHARE * matters.sum():
        message = f"BLOCKMAP misses {missed:,} of the {matters.sum():,} linedefs that matter"
        found.append(finding(kinds.STALE_BLOCKMAP, message))
    return found, int(gaps.blocks.sum())


@step
def _overlaps_block(start: int, run: int, low: int, size: int) -> bool:
    """Tell whether a line overlaps, along one axis, the block that begins at `low`."""
    high = low + size
    if run == 0:
        return low <= start < high  # a block owns its west and south edges

    end = start + run
    return min(start, end) < high and max(start, end) > low


@step
def _passes_through(lines: Lines, line: int, west: int, south: int, size: int) -> bool:
    """Tell whether more than one point of the line is in a block, or in a smaller square."""
    ray = ray_of(lines, line)
    if not _overlaps_block(ray.x, ray.dx, west, size):
        return False
    if not _overlaps_block(ray.y, ray.dy, south, size):
        return False
    if ray.dx == 0 or ray.dy == 0:
        return ray.dx != ray.dy  # both are 0 in a line that is a single point

    # A slanted line goes through the block if it parts two opposite corners.
    east = west + size
    north = south + size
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


@step
def _is_rounding(lines: Lines, blocks: _Blocks, column: int, row: int, line: int) -> bool:
    """Tell whether the line only grazes a block that misses it, and a neighbour lists it."""
    west = blocks.x + column * BLOCK + _GRAZE
    south = blocks.y + row * BLOCK + _GRAZE
    if _passes_through(lines, line, west, south, BLOCK - 2 * _GRAZE):
        return False

    for near_row in range(row - 1, row + 2):
        for near_column in range(column - 1, column + 2):
            if _is_listed(blocks, near_column, near_row, line):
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
                inside = _passes_through(lines, line, west, south, BLOCK)
                if inside and not _is_listed(blocks, column, row, line):
                    gaps.blocks[line] += 1
                    gaps.column[line] = column
                    gaps.row[line] = row
                    if not _is_rounding(lines, blocks, column, row, line):
                        gaps.unexcused[line] += 1
