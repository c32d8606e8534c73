"""Giving two neighbouring blocks one list, where their own lists are nearly the same.

    +---------+---------+        +---------+---------+
    |  4 7 8  |  4 7 9  |   ->   | 4 7 8 9 | 4 7 8 9 |    6 words in place of 10
    +---------+---------+        +---------+---------+

Each block gains a few lines that pass close by. A list is joined to at most one other.
"""

import numpy as np

from nodeforge.core.arrays import Flags, Indices, owners_of, starts_of, wide
from nodeforge.core.jit import kernel
from nodeforge.doom.model.blockmap import Blockmap

_MOST_GAINED = 4
"""The lines that a list may gain. More saves more, but the engine tests each on every move."""


def join_neighbours(blockmap: Blockmap) -> Blockmap:
    """Return the blockmap with pairs of lists joined."""
    one, other = _neighbouring_lists(blockmap)
    shared = np.empty(len(one), np.int32)
    _count_shared(blockmap.starts, blockmap.lines, one, other, shared)

    # The pairs that share most save most, so they choose first.
    sizes = np.diff(blockmap.starts)
    most_gained = np.maximum(sizes[one], sizes[other]) - shared
    pairs = np.flatnonzero((shared > 0) & (most_gained <= _MOST_GAINED))
    pairs = pairs[np.argsort(-shared[pairs], kind="stable")]

    joined_to = np.arange(len(sizes), dtype=np.int32)
    _match(one[pairs], other[pairs], np.zeros(len(sizes), np.bool_), joined_to)
    _, new_lists = np.unique(joined_to, return_inverse=True)

    # Sorting by list and then by line also drops the lines that both had.
    entries = np.unique(new_lists[owners_of(blockmap.starts)] << 32 | blockmap.lines)
    starts = starts_of(np.bincount(entries >> 32, minlength=new_lists.max() + 1))
    lists = new_lists[blockmap.lists].astype(np.int32)
    lines = entries.astype(np.int32)
    return Blockmap(blockmap.origin, blockmap.columns, blockmap.rows, lists, starts, lines)


def _neighbouring_lists(blockmap: Blockmap) -> tuple[Indices, Indices]:
    """Return the two lists at each edge between blocks that have different ones."""
    grid = blockmap.lists.reshape(blockmap.rows, blockmap.columns)
    one = np.append(grid[:, :-1], grid[:-1])
    other = np.append(grid[:, 1:], grid[1:])
    return one[one != other], other[one != other]


@kernel
def _count_shared(
    starts: Indices, lines: Indices, one: Indices, other: Indices, shared: Indices
) -> None:
    """Count the lines that each pair of ascending lists has in common."""
    for pair in range(len(one)):
        first = wide(starts[one[pair]])
        second = wide(starts[other[pair]])
        count = 0

        # Each pass moves on in at least one list.
        while first < starts[one[pair] + 1] and second < starts[other[pair] + 1]:
            difference = lines[first] - lines[second]
            count += difference == 0
            first += difference <= 0
            second += difference >= 0
        shared[pair] = count


@kernel
def _match(one: Indices, other: Indices, is_taken: Flags, joined_to: Indices) -> None:
    """Join each pair in turn, unless one of its lists is taken."""
    for pair in range(len(one)):
        if not is_taken[one[pair]] and not is_taken[other[pair]]:
            is_taken[one[pair]] = True
            is_taken[other[pair]] = True
            joined_to[other[pair]] = one[pair]
