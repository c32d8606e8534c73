"""Tables for what is cut from brushes, whose size is not known in advance."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices
from nodeforge.core.jit import step
from nodeforge.core.retry import FULL, Tables, fill_growing
from nodeforge.quake3.model.polygons import Polygons, copy_points

POINTS_PER_ROW = 5
"""The corners allowed for each winding, on average. More costs memory, and fewer cost retries."""

_SPARE_ROWS = 64  # added to every guess, so that a tiny map needs no second try
_MAX_ROWS = 1 << 26  # more would admit larger maps, but this many already take gigabytes
_TOO_LARGE = "its brushes cut each other into too many pieces. Make more of them detail."


class Pieces(NamedTuple):
    """Windings, each with the row that it was cut from and the place where it ended up."""

    polygons: Polygons
    source: Indices
    owner: Indices  # a leaf, a brush or NONE: the function that makes them says which


def fill_tables(
    make: Callable[[int], Tables], fill: Callable[[Tables], int], *, guess: int
) -> tuple[Tables, int]:
    """Call `fill_growing` with this compiler's limit, starting at about `guess` rows."""
    return fill_growing(
        make,
        fill,
        capacity=guess + _SPARE_ROWS,
        limit=_MAX_ROWS,
        too_large=_TOO_LARGE,
        code="too-many-pieces",
    )


def collect_pieces(fill: Callable[[Pieces], int], *, guess: int) -> Pieces:
    """Run a kernel that calls `add_piece`, and return just the pieces that it added."""
    pieces, count = fill_tables(_empty_pieces, fill, guess=guess)

    starts = pieces.polygons.starts[: count + 1]
    points = pieces.polygons.points[: starts[count]]
    return Pieces(Polygons(points, starts), pieces.source[:count], pieces.owner[:count])


def _empty_pieces(capacity: int) -> Pieces:
    starts, source, owner = np.empty((3, capacity), np.int32)
    starts[0] = 0
    points = np.empty((POINTS_PER_ROW * capacity, 3))
    return Pieces(Polygons(points, starts), source, owner)


@step
def add_piece(out: Pieces, count: int, winding: Floats, source: int, owner: int) -> int:
    """Append a winding. Return the new count, which stays FULL once it is."""
    points, starts = out.polygons
    if count == FULL or count + 1 >= len(starts):
        return FULL

    first = starts[count]
    if first + len(winding) > len(points):
        return FULL

    starts[count + 1] = first + copy_points(winding, points[first:])
    out.source[count] = source
    out.owner[count] = owner
    return count + 1
