"""Tables for kernels whose output has no size known in advance."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from nodeforge.core.arrays import Floats, Indices
from nodeforge.core.jit import step
from nodeforge.errors import LimitError
from nodeforge.quake3.model.polygons import Polygons, copy_points

FULL = -1
"""What a kernel returns in place of a count when a table is too small."""

_MAX_ROOM = 1 << 26
Table = TypeVar("Table")


def filled(
    room: int, make: Callable[[int], Table], fill: Callable[[Table], int]
) -> tuple[Table, int]:
    """Run a kernel on ever larger tables until they hold its output. Return them and its count."""
    room += 64
    while room <= _MAX_ROOM:
        table = make(room)
        if (count := fill(table)) != FULL:
            return table, count
        room *= 4
    raise LimitError("its brushes cut each other into too many pieces. Make more of them detail.")


class Pieces(NamedTuple):
    """Polygons, each with the row that it came from and a leaf."""

    polygons: Polygons
    source: Indices
    leaf: Indices


def empty_pieces(room: int) -> Pieces:
    starts, source, leaf = np.empty((3, room), np.int32)
    starts[0] = 0
    return Pieces(Polygons(np.empty((5 * room, 3)), starts), source, leaf)


def filled_pieces(room: int, fill: Callable[[Pieces], int]) -> Pieces:
    ((points, starts), source, leaf), count = filled(room, empty_pieces, fill)
    polygons = Polygons(points[: starts[count]], starts[: count + 1])
    return Pieces(polygons, source[:count], leaf[:count])


@step
def add_piece(out: Pieces, count: int, polygon: Floats, source: int, leaf: int) -> int:
    """Return the new count, which stays FULL once it is."""
    points, starts = out.polygons
    if count == FULL or count + 1 >= len(starts) or starts[count] + len(polygon) > len(points):
        return FULL
    starts[count + 1] = starts[count] + copy_points(polygon, points[starts[count] :])
    out.source[count], out.leaf[count] = source, leaf
    return count + 1
