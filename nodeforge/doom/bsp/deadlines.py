"""Making the search deal with some two-sided lines early, while their subtrees are still large.

What lies outside a self-referencing outline takes its sector from the nearest ordinary wall, so it
has to stay in one piece with such a wall. Partitions along a round outline cut corners off that
reach no wall. Slicing it first, through each of its vertices, leaves strips that do:

    +--:---:---:--+
    |  : __:__ :  |
    |  :/  :  \\:  |
    |  :\\__:__/:  |
    +--:---:---:--+
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.pieces import BOTH, Pieces, Span, piece_ends, size_of
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import Lines, ray_of
from nodeforge.doom.model.units import UNIT

UNSLICED, NORTH_SOUTH, EAST_WEST = range(3)

_FAR = 1 << 40


class Deadlines(NamedTuple):
    """One row per linedef, or no rows at all."""

    size: Indices  # deal with it once its subtree has no more pieces than this
    slicing: Indices  # which way the slices run


def no_deadlines(line_count: int = 0) -> Deadlines:
    return Deadlines(np.zeros(line_count, np.int32), np.zeros(line_count, np.int32))


@step
def overdue_line(deadlines: Deadlines, pieces: Pieces, span: Span) -> int:
    """Return the line in the span whose deadline is longest past, or NONE."""
    if len(deadlines.size) == 0:
        return NONE

    overdue = NONE
    earliest = size_of(span) - 1
    for row in range(span.first, span.end):
        # A piece keeps both its faces until a partition runs along it.
        line = wide(pieces.line[row])
        if pieces.faces[row] == BOTH and deadlines.size[line] > earliest:
            overdue = line
            earliest = wide(deadlines.size[line])
    return overdue


@step
def partition_for(lines: Lines, deadlines: Deadlines, pieces: Pieces, span: Span, line: int) -> Ray:
    """Return the next slice through the pieces that share a line's deadline, or the line itself."""
    slicing = deadlines.slicing[line]
    if slicing == UNSLICED:
        return ray_of(lines, line)

    low = _FAR
    high = -_FAR
    for row in range(span.first, span.end):
        if _shares_deadline(deadlines, pieces, row, line):
            start, end = _across_slices(piece_ends(pieces, row), slicing)
            if start == end:  # it runs the way of the slices, so it is one
                return ray_of(lines, wide(pieces.line[row]))
            low = min(low, start, end)
            high = max(high, start, end)

    # Slice at the vertex nearest the middle. A split point would not do: it is off the grid.
    best = _FAR
    for row in range(span.first, span.end):
        if _shares_deadline(deadlines, pieces, row, line):
            x, y, dx, dy = ray_of(lines, wide(pieces.line[row]))
            for place in _across_slices((x, y, x + dx, y + dy), slicing):
                is_inside = low + UNIT <= place <= high - UNIT
                if is_inside and abs(2 * place - low - high) < abs(2 * best - low - high):
                    best = place

    if best == _FAR:
        return ray_of(lines, line)
    if slicing == NORTH_SOUTH:
        return Ray(best, wide(lines.y1[line]), 0, UNIT)
    return Ray(wide(lines.x1[line]), best, UNIT, 0)


@step
def _shares_deadline(deadlines: Deadlines, pieces: Pieces, row: int, line: int) -> bool:
    other = pieces.line[row]
    is_as_early = deadlines.size[other] == deadlines.size[line]
    is_sliced_alike = deadlines.slicing[other] == deadlines.slicing[line]
    return bool(pieces.faces[row] == BOTH and is_as_early and is_sliced_alike)


@step
def _across_slices(ends: tuple[int, int, int, int], slicing: int) -> tuple[int, int]:
    """Return the two ends' places along the axis that the slices cross."""
    x1, y1, x2, y2 = ends
    return (x1, x2) if slicing == NORTH_SOUTH else (y1, y2)
