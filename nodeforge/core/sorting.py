"""Sorting part of a column inside a kernel, where nothing may be allocated."""

from typing import Any

from numpy.typing import NDArray

from nodeforge.core.arrays import Indices
from nodeforge.core.jit import step


@step
def sort_pairs(keys: NDArray[Any], values: Indices, first: int, last: int) -> None:
    """Order the rows by key. A Shell sort: most runs here are a handful of rows."""
    gap = 1
    while gap * 8 < last - first:
        gap = gap * 9 // 4 + 2
    while gap:
        for row in range(first + gap, last):
            key, value, hole = keys[row], values[row], row
            while hole - gap >= first and keys[hole - gap] > key:
                keys[hole], values[hole] = keys[hole - gap], values[hole - gap]
                hole -= gap
            keys[hole], values[hole] = key, value
        gap = (gap - 1) * 4 // 9
