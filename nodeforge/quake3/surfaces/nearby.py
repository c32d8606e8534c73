"""Finding the points that may be in a box, among points that are sorted along each axis."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, wide
from nodeforge.core.jit import step
from nodeforge.quake3.model.vectors import Vector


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
