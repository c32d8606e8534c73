"""From a level to its blockmap, with equal lists shared."""

import numpy as np

from nodeforge.core.arrays import NONE, Indices, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, intern
from nodeforge.doom.blockmap.exact import Grid, Touches, exact_touches
from nodeforge.doom.blockmap.smallest import ORIGIN_SHIFTS, squeezed
from nodeforge.doom.blockmap.styles import styled
from nodeforge.doom.model.blockmap import BLOCK_BITS, Blockmap
from nodeforge.doom.model.effects import NO_BLOCKS
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.units import FRACTION_BITS, UNIT


def build_blockmap(level: Level, style: str = "exact", vertices: Points | None = None) -> Blockmap:
    """`vertices` are those that the built map will have, which some styles measure."""
    if style == "smallest":
        tries = (squeezed(_exact(level, *shift)) for shift in ORIGIN_SHIFTS)
        return min(tries, key=lambda each: each.words)
    return (
        _exact(level)
        if style == "exact"
        else collect(level, *styled(level, vertices or level.vertices, style))
    )


def _exact(level: Level, westward: int = 0, southward: int = 0) -> Blockmap:
    west, south, _, _ = level.bounds
    x, y = (
        max((edge & -UNIT) - by * UNIT, -(2**31))
        for edge, by in ((west, westward), (south, southward))
    )
    grid = grid_from(level, x, y)
    return collect(level, grid, exact_touches(level.lines, grid))


def grid_from(level: Level, x: int, y: int) -> Grid:
    """Return the smallest grid with this origin that holds every line."""
    _, _, east, north = level.bounds
    return Grid(x, y, ((east - x) >> BLOCK_BITS) + 1, ((north - y) >> BLOCK_BITS) + 1)


def collect(level: Level, grid: Grid, touches: Touches) -> Blockmap:
    if level.effects:
        touches = take(touches, ~level.lines_with(NO_BLOCKS)[touches.line])
    count = len(touches.line)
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
