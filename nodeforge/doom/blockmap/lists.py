"""Gathering touches into block lists, with equal lists stored once.

A BLOCKMAP gives each block the offset of its list, so blocks with the same lines can share one.
The lines are first sorted by block. Each block's run is then looked up by its hash, and a run
that is new moves to the front of the same array, after the lists that are already kept.

    sorted by block:  [4 7] [] [4 7] [9] []
    kept:             [4 7] [] [9]
    each block's list:  0    1   0    2   1
"""

import numpy as np

from nodeforge.core.arrays import NONE, Indices, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, intern
from nodeforge.doom.blockmap.grid import Grid, Touches
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.units import FRACTION_BITS

_HASH_MULTIPLIER = 0x100000001B3  # the 64-bit FNV prime


def gather_lists(grid: Grid, touches: Touches) -> Blockmap:
    """Return the blockmap that lists these touches."""
    touch_count = len(touches.line)
    block_count = grid.columns * grid.rows
    lists = np.zeros(block_count, np.int32)
    starts = np.zeros(block_count + 1, np.int32)
    lines = np.empty(touch_count, np.int32)

    # Every list but the empty one takes at least one touch.
    known = empty_lookup(min(block_count, touch_count + 1))
    list_count = _share_lists(touches, known, lists, starts, lines)
    starts = starts[: list_count + 1]
    lines = lines[: starts[-1]]

    origin = (grid.x >> FRACTION_BITS, grid.y >> FRACTION_BITS)
    return Blockmap(origin, grid.columns, grid.rows, lists, starts, lines)


@step
def _sort_by_block(touches: Touches, ends: Indices, lines: Indices) -> None:
    """Fill `lines` block by block, keeping their order. This is a counting sort.

    `ends` comes in as zeros, and leaves with where each block's run ends.
    """
    for block in touches.block:
        ends[block] += 1

    # Turn each block's count into where its run starts.
    total = 0
    for block in range(len(ends)):
        count = ends[block]
        ends[block] = total
        total += count

    # Each line that is placed moves its block's mark on, until it is at the end of the run.
    for touch in range(len(touches.line)):
        touched = touches.block[touch]
        lines[ends[touched]] = touches.line[touch]
        ends[touched] += 1


@step
def _hash_run(lines: Indices, first: int, count: int) -> int:
    """Return a hash of the `count` lines from `first` on. It wraps at 64 bits."""
    digest = 0
    for offset in range(count):
        digest = digest * _HASH_MULTIPLIER + lines[first + offset]
    return digest


@step
def _runs_are_equal(lines: Indices, one: int, other: int, count: int) -> bool:
    """Say whether the `count` lines from `one` on are the same as those from `other` on."""
    for offset in range(count):
        if lines[one + offset] != lines[other + offset]:
            return False
    return True


@step
def _keep_run(starts: Indices, lines: Indices, new_list: int, first: int, count: int) -> None:
    """Store a run as the next list. It moves toward the front, so no unread run is lost."""
    for offset in range(count):
        lines[starts[new_list] + offset] = lines[first + offset]
    starts[new_list + 1] = starts[new_list] + count


@kernel
def _share_lists(
    touches: Touches, known: Lookup, lists: Indices, starts: Indices, lines: Indices
) -> int:
    """Fill a Blockmap's `lists`, `starts` and `lines`, and return how many lists there are."""
    # To save an array, a block's cell of `lists` holds the end of its run until it has a list.
    run_ends = lists
    _sort_by_block(touches, run_ends, lines)

    list_count = 0
    empty_list = NONE
    first = 0
    for block in range(len(lists)):
        count = wide(run_ends[block]) - first

        # Empty blocks are common, so they skip the hash table.
        if count == 0 and empty_list != NONE:
            lists[block] = empty_list
            continue

        # Different runs can have one hash, so a match is compared line by line.
        found = intern(known, _hash_run(lines, first, count), count, list_count)
        if found == list_count or not _runs_are_equal(lines, wide(starts[found]), first, count):
            _keep_run(starts, lines, list_count, first, count)
            found = list_count
            list_count += 1

        if count == 0:
            empty_list = found
        lists[block] = found
        first += count
    return list_count
