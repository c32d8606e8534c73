"""Searching and sorting inside a kernel, where nothing may be allocated."""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Indices, Wide, wide
from nodeforge.core.jit import step

Key = TypeVar("Key", int, Wide)


class Lookup(NamedTuple):
    """A hash table keyed by two integers. Its entries are kept in the order they came."""

    slots: Indices  # an entry, or NONE; their number is a power of two
    first: Wide  # these three by entry
    second: Wide
    value: Indices
    used: Indices  # one cell: how many entries there are


def empty_lookup(capacity: int) -> Lookup:
    """Make a table for at most `capacity` keys. It is never more than two-thirds full."""
    slot_bits = (capacity * 3 // 2 + 1).bit_length()
    return Lookup(
        slots=np.full(1 << slot_bits, NONE, np.int32),
        first=np.empty(capacity, np.int64),
        second=np.empty(capacity, np.int64),
        value=np.empty(capacity, np.int32),
        used=np.zeros(1, np.int32),
    )


@step
def point_key(x: Key, y: Key) -> Key:
    """Pack a point into one word that sorts by x and then y. It takes whole columns too."""
    return (x << 32) + y


@step
def _slot_of(table: Lookup, first: int, second: int) -> int:
    """Return the slot that holds the key, or the empty one where it would go."""
    # Coordinates are mostly round numbers, so their bits need a good stir.
    mixed = (first ^ (first >> 29)) * 0x2545F4914F6CDD1D + second
    mixed = (mixed ^ (mixed >> 31)) * 0x5851F42D4C957F2D

    mask = len(table.slots) - 1
    slot = (mixed >> 32) & mask
    for _ in range(mask):
        entry = table.slots[slot]
        if entry == NONE or (table.first[entry] == first and table.second[entry] == second):
            break
        slot = (slot + 1) & mask
    return slot


@step
def find(table: Lookup, first: int, second: int) -> int:
    """Return the key's value, or NONE."""
    entry = table.slots[_slot_of(table, first, second)]
    return NONE if entry == NONE else wide(table.value[entry])


@step
def intern(table: Lookup, first: int, second: int, fresh: int) -> int:
    """Return the key's value, which becomes `fresh` if the key is new."""
    slot = _slot_of(table, first, second)
    if table.slots[slot] == NONE:
        entry = table.used[0]
        table.used[0] += 1

        table.slots[slot] = entry
        table.first[entry] = first
        table.second[entry] = second
        table.value[entry] = fresh
    return wide(table.value[table.slots[slot]])


@step
def sort_pairs(keys: NDArray[Any], values: Indices, first: int, last: int) -> None:
    """Order the rows from `first` up to `last` by key.

    It is a Shell sort, since most runs here are a handful of rows. Each gap is about 2.25 times
    the next, and the last is 1.
    """
    gap = 1
    while gap * 8 < last - first:
        gap = gap * 9 // 4 + 2

    while gap:
        for row in range(first + gap, last):
            key = keys[row]
            value = values[row]

            # Move larger keys up by one gap, until the hole is where this row belongs.
            hole = row
            while hole - gap >= first and keys[hole - gap] > key:
                keys[hole] = keys[hole - gap]
                values[hole] = values[hole - gap]
                hole -= gap

            keys[hole] = key
            values[hole] = value
        gap = (gap - 1) * 4 // 9
