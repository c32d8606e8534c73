"""The grid of blocks, and the table of which lines touch which of them."""

from typing import NamedTuple

from nodeforge.core.arrays import Indices
from nodeforge.doom.model.blockmap import BLOCK_BITS
from nodeforge.doom.model.units import UNIT
from nodeforge.errors import LimitError

MAX_TOUCHES = 64_000_000
"""The most touches in a map. More admits longer and denser lines, at 12 bytes of memory each."""

_LOWEST_COORDINATE = -(2**31)  # of 32-bit fixed point


class Grid(NamedTuple):
    """Where the blocks lie. The origin (x, y) is the south-west corner, in fixed point."""

    x: int
    y: int
    columns: int
    rows: int


class Touches(NamedTuple):
    """One row per line in a block. A block's list has its lines in the order of these rows."""

    block: Indices  # row * columns + column
    line: Indices


def round_down(coordinate: int) -> int:
    """Round a fixed-point coordinate down to a whole unit. It stays fixed point."""
    return coordinate & -UNIT


def origin_before(edge: int, margin: int) -> int:
    """Return an origin `margin` whole units west or south of an edge, or as far as there is."""
    origin = round_down(edge) - margin * UNIT
    return max(origin, _LOWEST_COORDINATE)


def grid_reaching(x: int, y: int, east: int, north: int) -> Grid:
    """Return the smallest grid with its origin at (x, y) that holds the point (east, north)."""
    last_column = (east - x) >> BLOCK_BITS
    last_row = (north - y) >> BLOCK_BITS
    return Grid(x, y, columns=last_column + 1, rows=last_row + 1)


def too_many_touches() -> LimitError:
    """Return the refusal for a map whose touches would take too much memory."""
    return LimitError(
        "its lines touch too many blocks to list. Use --blockmap empty.", "too-many-blocks"
    )
