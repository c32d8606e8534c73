"""Column types, and the few things done to whole tables."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

NONE = -1
"""The index of a side, sector or partner that does not exist."""

Wide = NDArray[np.int64]
Indices = NDArray[np.int32]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Buffer = bytes | memoryview

wide = cast("Callable[[Any], int]", np.int64)
"""Widen a cell in a kernel, where int() would leave it 32 bits and compile its callees twice."""

unsigned = cast("Callable[[Any], int]", np.uint64)
"""Spare an index in a hot loop numba's test for counting from the end."""

Table = TypeVar("Table", bound=tuple[Any, ...])


def take(table: Table, rows: slice | NDArray[Any]) -> Table:
    """Return the given rows of every column."""
    return type(table)(*[column[rows] for column in table])


def concatenate(tables: Sequence[Table]) -> Table:
    """Join tables of one type, end to end."""
    return type(tables[0])(*[np.concatenate(parts) for parts in zip(*tables, strict=True)])


def starts_of(counts: NDArray[Any]) -> Indices:
    """Return where each run starts, and the total as one more entry."""
    starts = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=starts[1:])
    return starts


def owners_of(starts: NDArray[Any]) -> Indices:
    """Return the run that each row is in."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def runs(firsts: NDArray[Any], counts: NDArray[Any]) -> Wide:
    """Return first, first + 1, ... for each run, all joined."""
    counts = counts.astype(np.int64)
    shift = firsts - (np.cumsum(counts) - counts)
    indices: Wide = np.repeat(shift, counts) + np.arange(counts.sum())
    return indices


def following(starts: Indices) -> Wide:
    """Return the next row round each run, as if the runs were closed loops."""
    after = np.arange(1, starts[-1] + 1)
    filled = starts[1:] > starts[:-1]
    after[starts[1:][filled] - 1] = starts[:-1][filled]
    return after


def aligned_rows(rows: int, count: int) -> Indices:
    """Return zeroed int32 rows that start on cache lines, so that no vector load straddles two."""
    stride = (count + 15 & -16) | 16  # an odd number of lines keeps rows out of each other's sets
    store = np.zeros(rows * stride + 16, np.int32)
    skip = -store.ctypes.data % 64 // 4
    return store[skip : skip + rows * stride].reshape(rows, stride)
