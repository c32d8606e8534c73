"""Finding the rows of a table that are the same, with a hash table and so without sorting."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Indices, Wide
from nodeforge.core.jit import kernel, step


def first_alike(*columns: NDArray[Any]) -> Indices:
    """Return, for each row, the first row that has the same value in every column."""
    values = np.column_stack(columns) + 0.0  # as floats, and with -0.0 turned into 0.0
    bits = np.ascontiguousarray(values, np.float64).view(np.int64)

    slots = np.full(2 << len(bits).bit_length(), NONE, np.int32)  # at most half will be used
    firsts = np.empty(len(bits), np.int32)
    _first_alike(bits, slots, firsts)
    return firsts


@step
def _hash(bits: Wide, row: int) -> int:
    # A round number has nothing in its low bits, so the high ones are folded down.
    mixed = 0
    for column in range(bits.shape[1]):
        mixed += bits[row, column]
        mixed = (mixed ^ (mixed >> 32)) * 0x2545F4914F6CDD1D
    return mixed >> 32


@step
def _are_alike(bits: Wide, one: int, other: int) -> bool:
    alike = True
    for column in range(bits.shape[1]):
        alike &= bits[one, column] == bits[other, column]
    return alike


@kernel
def _first_alike(bits: Wide, slots: Indices, firsts: Indices) -> None:
    mask = len(slots) - 1
    for row in range(len(firsts)):
        slot = _hash(bits, row) & mask
        while slots[slot] != NONE and not _are_alike(bits, row, slots[slot]):  # some are empty
            slot = (slot + 1) & mask

        if slots[slot] == NONE:
            slots[slot] = row
        firsts[row] = slots[slot]
