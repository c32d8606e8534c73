"""Sorting part of a column inside a kernel, where nothing may be allocated."""

from typing import Any

from numpy.typing import NDArray

from nodeforge.core.arrays import Indices
from nodeforge.core.jit import step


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
