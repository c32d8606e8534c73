"""Quick searches of large tables, which spare comparing every row with every other.

`first_alike` finds the rows that are the same, with a hash table and so without sorting.

`nearby` finds the points that may be in a box, among points that are sorted along each axis.

`overlapping` finds the pairs of boxes that overlap. Things that are next to each other in a map's
tables mostly lie close together. So the boxes of the longer table are taken in blocks, and a whole
block is passed over if the box round it is missed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Floats, Indices, Wide, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.retry import FULL
from nodeforge.quake3.bsp.boxes import boxes, boxes_overlap
from nodeforge.quake3.bsp.pieces import fill_tables
from nodeforge.quake3.model.polygons import Polygons
from nodeforge.quake3.model.vectors import Vector

_BLOCK = 32  # boxes: more make fewer blocks to try, but each is missed less often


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


class SortedPoints(NamedTuple):
    points: Floats
    by_axis: Indices  # three rows: the points in order of x, of y and of z
    levels: Floats  # their coordinates in that order


def sorted_by_axis(points: Floats) -> SortedPoints:
    order = np.argsort(points.T, axis=1, kind="stable")
    levels = np.take_along_axis(points.T, order, axis=1)
    return SortedPoints(points, np.ascontiguousarray(order, np.int32), np.ascontiguousarray(levels))


@step
def _first_above(levels: Floats, level: float) -> int:
    """Return the first row of a sorted column that is above a level, by a branchless search."""
    first = 0
    size = len(levels)
    while size > 1:
        half = size >> 1
        first += half * (levels[first + half - 1] <= level)
        size -= half
    return first + wide(levels[first] <= level)


@step
def nearby(table: SortedPoints, one: Vector, other: Vector, margin: float) -> tuple[int, int, int]:
    """Return the axis on which the fewest points are in a box's range, and their run there.

    The box is given by two opposite corners, and grown by `margin`. The table must have a point.
    """
    best_axis = 0
    best_first = 0
    best_end = len(table.points)

    for axis in range(3):
        first = _first_above(table.levels[axis], min(one[axis], other[axis]) - margin)
        beyond = _first_above(table.levels[axis], max(one[axis], other[axis]) + margin)
        if beyond - first < best_end - best_first:
            best_axis = axis
            best_first = first
            best_end = beyond

    return best_axis, best_first, best_end


class Pairs(NamedTuple):
    few: Indices  # in rising order
    many: Indices


def overlapping(few: Floats, many: Floats) -> Pairs:
    """Return the rows of each two boxes that overlap, or come within a unit of it."""
    starts = np.append(np.arange(0, len(many), _BLOCK), len(many)).astype(np.int32)
    blocks = boxes(Polygons(many.reshape(-1, 3), 2 * starts))

    def make(capacity: int) -> Pairs:
        return Pairs(*np.empty((2, capacity), np.int32))

    def fill(out: Pairs) -> int:
        return _find_pairs(few, many, blocks, starts, out)

    pairs, count = fill_tables(make, fill, guess=_BLOCK * len(few))
    return take(pairs, slice(count))


@kernel
def _find_pairs(few: Floats, many: Floats, blocks: Floats, starts: Indices, out: Pairs) -> int:
    count = 0
    for one in range(len(few)):
        for block in range(len(blocks)):
            if not boxes_overlap(few[one], blocks[block]):
                continue

            for other in range(starts[block], starts[block + 1]):
                if count == len(out.few):
                    return FULL
                out.few[count] = one
                out.many[count] = other
                count += boxes_overlap(few[one], many[other])

    return count
