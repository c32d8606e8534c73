"""Scoring a large node a tile of nearby pieces at a time. The counts are exactly the same.

Most candidates miss a tile's bounding box, and so have all of its segs on one side. Only those
that pass through the box need look at each piece:

       /   +-------|--+
      /    |  tile |  |
     /     +-------|--+
    misses         passes through

Rounding never reverses an order, so a box's extreme corner bounds every point in it even in
float32.
"""

import numpy as np

from nodeforge.core.arrays import take, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.carriers import Carriers
from nodeforge.doom.bsp.pieces import Pieces, Point, Span, rows_of, segs_in
from nodeforge.doom.bsp.score import NEAR, Lanes, clear_counts, count_sides
from nodeforge.doom.model.units import FRACTION_BITS

TILE = 96
"""Pieces in a tile. Fewer make boxes that more candidates miss, but more boxes to test."""

_GRID_BITS = 8
"""Pieces are sorted on a grid of 256 by 256. That is the finest with a quick 16-bit key."""


def in_tile_order(pieces: Pieces) -> Pieces:
    """Sort along a Z curve. Dividing keeps the order, so neighbours stay neighbours."""
    # A Z curve's key takes its bits from x and y by turns. This table spaces out a number's bits.
    numbers = np.arange(1 << _GRID_BITS)
    spaced = np.zeros_like(numbers)
    for bit in range(_GRID_BITS):
        spaced |= ((numbers >> bit) & 1) << (2 * bit)

    key = np.zeros(len(pieces.line), np.uint16)
    for axis, coordinates in enumerate((pieces.x1, pieces.y1)):
        units = coordinates >> FRACTION_BITS
        extent = np.ptp(units) + 1
        square = ((units - units.min()) << _GRID_BITS) // extent
        key |= np.take((spaced << axis).astype(np.uint16), square)

    return take(pieces, np.argsort(key, kind="stable"))


@step
def count_by_tiles(
    carriers: Carriers,
    pieces: Pieces,
    span: Span,
    origin: Point,
    lanes: Lanes,
    count: int,
    through: Lanes,
) -> None:
    """Add the span's segs to the counts of the first `count` lanes, as `count_sides` does.

    `through` is scratch space, for the lanes that pass through one tile.
    """
    for first in range(span.first, span.end, TILE):
        tile = Span(first, min(first + TILE, span.end))
        _count_by_box(pieces, tile, origin, lanes, count, through)

        through_count = _pack_flagged(lanes, count, through)
        clear_counts(through, through_count)
        count_sides(carriers, pieces, tile, origin, through, through_count)

        for index in range(through_count):
            lane = unsigned(through.candidate[index])
            lanes.front[lane] += through.front[index]
            lanes.back[lane] += through.back[index]
            lanes.split[lane] += through.split[index]


@step
def _count_by_box(
    pieces: Pieces, tile: Span, origin: Point, lanes: Lanes, count: int, through: Lanes
) -> None:
    """Count the tile for the lanes that miss its box, and flag the others in `through.split`."""
    west = east = pieces.x1[tile.first]
    south = north = pieces.y1[tile.first]
    segs = 0
    for row in rows_of(tile):
        west = min(west, pieces.x1[row], pieces.x2[row])
        east = max(east, pieces.x1[row], pieces.x2[row])
        south = min(south, pieces.y1[row], pieces.y2[row])
        north = max(north, pieces.y1[row], pieces.y2[row])
        segs += segs_in(pieces, row)

    origin_x, origin_y = origin
    x1 = np.float32(west - origin_x)
    x2 = np.float32(east - origin_x)
    y1 = np.float32(south - origin_y)
    y2 = np.float32(north - origin_y)

    for lane in range(count):
        a = lanes.a[lane]
        b = lanes.b[lane]
        c = lanes.c[lane]
        rearmost = min(a * x1, a * x2) + min(b * y1, b * y2) + c
        foremost = max(a * x1, a * x2) + max(b * y1, b * y2) + c
        in_front = rearmost > NEAR
        behind = foremost < -NEAR

        lanes.front[lane] += segs if in_front else 0
        lanes.back[lane] += segs if behind else 0
        through.split[lane] = not (in_front | behind)


@step
def _pack_flagged(lanes: Lanes, count: int, through: Lanes) -> int:
    """Copy the flagged lanes to the start of `through`, and return how many there are.

    `through.candidate` gets the lane that each came from.
    """
    # The processor cannot predict a flag, so write every lane and keep the flagged ones.
    packed = 0
    for lane in range(count):
        through.candidate[unsigned(packed)] = lane
        packed += wide(through.split[lane])

    for index in range(packed):
        source = unsigned(through.candidate[index])
        through.a[index] = lanes.a[source]
        through.b[index] = lanes.b[source]
        through.c[index] = lanes.c[source]

    return packed
