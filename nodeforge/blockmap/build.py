"""From a level to its blockmap, with equal lists shared."""

from collections.abc import Callable

import numpy as np

from nodeforge.blockmap.exact import Grid, Touches, trace_exact
from nodeforge.errors import LimitError
from nodeforge.jit import kernel, step
from nodeforge.model.arrays import FRACTION_BITS, NONE, UNIT, Indices, take, wide
from nodeforge.model.blockmap import BLOCK_BITS, Blockmap
from nodeforge.model.level import Level, Lines
from nodeforge.model.lookup import Lookup, empty_lookup, intern

MAX_TOUCHES = 64_000_000

Tracer = Callable[[Lines, Grid, Touches], int]


def build_blockmap(level: Level) -> Blockmap:
    west, south, _, _ = level.bounds
    return collect(level.lines, grid_from(level, west & -UNIT, south & -UNIT), trace_exact)


def grid_from(level: Level, x: int, y: int) -> Grid:
    """Return the smallest grid with this origin that holds every line."""
    _, _, east, north = level.bounds
    return Grid(x, y, ((east - x) >> BLOCK_BITS) + 1, ((north - y) >> BLOCK_BITS) + 1)


def collect(lines: Lines, grid: Grid, trace: Tracer, descending: bool = False) -> Blockmap:
    touches = Touches(*np.empty((2, 3 * len(lines.x1)), np.int32))
    count = trace(lines, grid, touches)
    if count > MAX_TOUCHES:
        raise LimitError(f"its lines touch {count:,} blocks, and the limit is {MAX_TOUCHES:,}.")
    if count > len(touches.line):
        touches = Touches(*np.empty((2, count), np.int32))
        trace(lines, grid, touches)
    touches = take(touches, slice(count))
    if descending:
        touches = Touches(touches.block[::-1].copy(), touches.line[::-1].copy())
    blocks = grid.columns * grid.rows
    lists, starts = np.zeros(blocks, np.int32), np.zeros(blocks + 1, np.int32)
    members = np.empty(count, np.int32)
    distinct = _share_lists(touches, empty_lookup(min(blocks, count + 1)), lists, starts, members)
    origin = grid.x >> FRACTION_BITS, grid.y >> FRACTION_BITS
    starts = starts[: distinct + 1]
    return Blockmap(origin, grid.columns, grid.rows, lists, starts, members[: starts[-1]])


@step
def _sort_by_block(touches: Touches, ends: Indices, members: Indices) -> None:
    """Group the lines by block, keeping their order. `ends` goes from zeros to each run's end."""
    for block in touches.block:
        ends[block] += 1
    total = 0
    for block in range(len(ends)):
        total, ends[block] = total + ends[block], total
    for row in range(len(touches.line)):
        members[ends[touches.block[row]]] = touches.line[row]
        ends[touches.block[row]] += 1


@step
def _same(members: Indices, one: int, other: int, count: int) -> bool:
    for offset in range(count):
        if members[one + offset] != members[other + offset]:
            return False
    return True


@kernel
def _share_lists(
    touches: Touches, known: Lookup, lists: Indices, starts: Indices, members: Indices
) -> int:
    """Keep the first of each set of equal lists, packed to the front. Return how many."""
    _sort_by_block(touches, lists, members)
    first = distinct = 0
    empty = NONE
    for block in range(len(lists)):
        count, digest = wide(lists[block]) - first, 0
        for offset in range(count):
            digest = digest * 0x100000001B3 + members[first + offset]
        index = empty if count == 0 and empty != NONE else intern(known, digest, count, distinct)
        if index == distinct or not _same(members, wide(starts[index]), first, count):
            for offset in range(count):
                members[starts[distinct] + offset] = members[first + offset]
            starts[distinct + 1] = starts[distinct] + count
            index, distinct = distinct, distinct + 1
        if count == 0:
            empty = index
        lists[block], first = index, first + count
    return distinct
