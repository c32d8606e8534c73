"""Column types, and the few things done to whole tables.

A table is a NamedTuple of columns of one length. Where each row owns a run of rows in another
table, a column `starts` has one entry more than there are runs: run i is from starts[i] up to
starts[i + 1].
"""

import ctypes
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
"""Make an index unsigned in a hot loop, so that numba does not test it for being negative."""

Table = TypeVar("Table", bound=tuple[Any, ...])

_LINE_BYTES = 64  # of the processor's cache
_CELLS_PER_LINE = _LINE_BYTES // 4


def take(table: Table, rows: slice | NDArray[Any]) -> Table:
    """Return the given rows of every column."""
    return type(table)(*[column[rows] for column in table])


def concatenate(tables: Sequence[Table]) -> Table:
    """Join tables of one type, end to end."""
    columns = [np.concatenate(parts) for parts in zip(*tables, strict=True)]
    return type(tables[0])(*columns)


def starts_of(counts: NDArray[Any]) -> Indices:
    """Return where each run starts, and the total as one more entry."""
    starts = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=starts[1:])
    return starts


def owners_of(starts: NDArray[Any]) -> Indices:
    """Return the run that each row is in."""
    run_numbers = np.arange(len(starts) - 1, dtype=np.int32)
    return np.repeat(run_numbers, np.diff(starts))


def runs(firsts: NDArray[Any], counts: NDArray[Any]) -> Wide:
    """Return first, first + 1, ... for each run, all joined."""
    counts = counts.astype(np.int64)
    places_in_result = np.cumsum(counts) - counts

    # Count up from 0, and shift each run from its place in the result to its first number.
    shifts = np.repeat(firsts - places_in_result, counts)
    indices: Wide = shifts + np.arange(counts.sum())
    return indices


def following(starts: Indices) -> Wide:
    """Return the next row round each run, as if the runs were closed loops."""
    after = np.arange(1, starts[-1] + 1)

    is_filled = starts[1:] > starts[:-1]
    firsts = starts[:-1][is_filled]
    lasts = starts[1:][is_filled] - 1
    after[lasts] = firsts
    return after


def aligned_rows(rows: int, count: int) -> Indices:
    """Return zeroed int32 rows that start on cache lines, so that no vector load straddles two."""
    # An odd number of lines to a row keeps the rows out of each other's cache sets.
    lines_per_row = -(-count // _CELLS_PER_LINE) | 1
    stride = lines_per_row * _CELLS_PER_LINE

    store = np.zeros(rows * stride + _CELLS_PER_LINE, np.int32)
    bytes_to_next_line = -ctypes.addressof(ctypes.c_char.from_buffer(store.data)) % _LINE_BYTES
    first = bytes_to_next_line // store.itemsize
    return store[first : first + rows * stride].reshape(rows, stride)
