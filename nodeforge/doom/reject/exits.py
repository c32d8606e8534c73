"""The edges by which a beam can leave each cell.

Most of a cell's edges are walls, or are in line with the edge that a beam came in by. A beam need
not be tested against those, so the others are listed apart.

         +###+ 1 +###+
         0           #        A beam that comes in by edge 3 can leave by 0 or 1.
         +           #        The cell's list is 0 1 2 3 0 1 2 3. It goes round twice, so that
         +- 3 -+- 2 -+        the exits after any edge are consecutive rows, from left to right.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.reject.mesh import WALL, Mesh, next_edge

# The columns of an exit's ends.
X1, Y1, X2, Y2 = range(4)
END_COLUMNS = 4

_MOST_SKIPPED = 8
"""Exits in line with the way in are skipped up to this many at each end, which bounds the work."""


class Exits(NamedTuple):
    """Each cell's edges that are not walls, clockwise and twice over."""

    ends: Floats  # four numbers to an exit
    beyond: Indices  # by exit: the neighbour's edge, or GAP
    first: Indices  # by edge: a beam that comes in by it may leave by the rows from `first`
    last: Indices  # up to `last`
    count_of: Indices  # by cell: so many rows from any edge's `first` are all its exits


def exits_of(mesh: Mesh) -> Exits:
    """List the exits of every cell."""
    edge_count = len(mesh.x)
    exits = Exits(
        ends=np.empty(2 * END_COLUMNS * edge_count),
        beyond=np.empty(2 * edge_count, np.int32),
        first=np.empty(edge_count, np.int32),
        last=np.empty(edge_count, np.int32),
        count_of=np.empty(len(mesh.area), np.int32),
    )
    _fill_exits(mesh, exits)
    return exits


@step
def _list_once(mesh: Mesh, cell: int, exits: Exits, row: int) -> int:
    """Write a cell's exits from `row` on, and return the next free row."""
    for edge in range(wide(mesh.starts[cell]), wide(mesh.starts[cell + 1])):
        if mesh.beyond[edge] != WALL:
            after = next_edge(mesh, edge)
            exits.ends[END_COLUMNS * row + X1] = mesh.x[edge]
            exits.ends[END_COLUMNS * row + Y1] = mesh.y[edge]
            exits.ends[END_COLUMNS * row + X2] = mesh.x[after]
            exits.ends[END_COLUMNS * row + Y2] = mesh.y[after]
            exits.beyond[row] = mesh.beyond[edge]
            row += 1
    return row


@step
def _is_in_line(exits: Exits, one: int, other: int) -> bool:
    """Tell whether two exits lie on one line and run the same way."""
    ends = exits.ends
    x = ends[END_COLUMNS * one + X1]
    y = ends[END_COLUMNS * one + Y1]
    dx = ends[END_COLUMNS * one + X2] - x
    dy = ends[END_COLUMNS * one + Y2] - y

    x1 = ends[END_COLUMNS * other + X1] - x
    y1 = ends[END_COLUMNS * other + Y1] - y
    x2 = ends[END_COLUMNS * other + X2] - x
    y2 = ends[END_COLUMNS * other + Y2] - y

    on_line = dx * y1 == dy * x1 and dx * y2 == dy * x2
    return bool(on_line and dx * (x2 - x1) + dy * (y2 - y1) > 0)


@step
def _exits_after(exits: Exits, way_in: int, count: int) -> tuple[int, int]:
    """Return the rows of a cell's other exits, but for those in line with the way in."""
    first = way_in + 1
    last = way_in + count
    for _ in range(_MOST_SKIPPED):
        if first == last or not _is_in_line(exits, way_in, first):
            break
        first += 1

    for _ in range(_MOST_SKIPPED):
        if first == last or not _is_in_line(exits, way_in, last - 1):
            break
        last -= 1

    return first, last


@kernel
def _fill_exits(mesh: Mesh, exits: Exits) -> None:
    start = 0
    for cell in range(len(mesh.area)):
        middle = _list_once(mesh, cell, exits, start)
        end = _list_once(mesh, cell, exits, middle)
        count = middle - start
        exits.count_of[cell] = count

        row = start
        for edge in range(mesh.starts[cell], mesh.starts[cell + 1]):
            if mesh.beyond[edge] == WALL:
                # No beam comes in by a wall, but a fan may start at one.
                first, last = row, row + count
            else:
                first, last = _exits_after(exits, row, count)
                row += 1

            # Start in the first round, so that a whole round follows.
            shift = count if first >= middle else 0
            exits.first[edge] = first - shift
            exits.last[edge] = last - shift

        start = end
