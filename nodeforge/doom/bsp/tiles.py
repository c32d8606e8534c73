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

from nodeforge.core.arrays import Indices, unsigned, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.bsp.carriers import Carriers
from nodeforge.doom.bsp.pieces import (
    Pieces,
    Point,
    Span,
    copy_pieces,
    empty_pieces,
    rows_of,
    segs_in,
)
from nodeforge.doom.bsp.score import NEAR, Lanes, add_tally, clear_tallies, tally_sides
from nodeforge.doom.model.units import FRACTION_BITS, Fixed

TILE = 96
"""Pieces in a tile. Fewer make boxes that more candidates miss, but more boxes to test.

It can be no more than `score.MAX_TALLIED`.
"""

_GRID_BITS = 8
"""Pieces are sorted on a grid of 256 by 256. That is the finest with a quick 16-bit key."""

_BYTE_VALUES = 256


def in_tile_order(pieces: Pieces) -> Pieces:
    """Sort along a Z curve. Dividing keeps the order, so neighbours stay neighbours."""
    count = len(pieces.line)
    keys, by_low_byte, order = np.empty((3, count), np.int32)
    cursors = np.empty(_BYTE_VALUES, np.int32)
    result = empty_pieces(count)
    _sort_along_curve(pieces, keys, by_low_byte, order, cursors, result)
    return result


@step
def _add_to_keys(coordinates: Fixed, axis: int, keys: Indices) -> None:
    """Add one axis to the keys. A Z curve's key takes its bits from x and y by turns."""
    lowest = highest = coordinates[0]
    for row in range(len(coordinates)):
        lowest = min(lowest, coordinates[row])
        highest = max(highest, coordinates[row])
    first_unit = lowest >> FRACTION_BITS
    extent = (highest >> FRACTION_BITS) - first_unit + 1

    for row in range(len(coordinates)):
        units = (coordinates[row] >> FRACTION_BITS) - first_unit
        square = int((units << _GRID_BITS) / extent)  # exact, and quicker than dividing integers
        for bit in range(_GRID_BITS):
            keys[row] |= ((square >> bit) & 1) << (2 * bit + axis)


@step
def _sort_by_byte(keys: Indices, shift: int, rows: Indices, cursors: Indices, out: Indices) -> None:
    """Sort rows by one byte of their keys, keeping the order of equals. It is a counting sort."""
    cursors[:] = 0
    for key in keys:
        cursors[(key >> shift) & 0xFF] += 1

    total = 0
    for byte in range(_BYTE_VALUES):
        count = cursors[byte]
        cursors[byte] = total
        total += count

    for row in rows:
        byte = (keys[row] >> shift) & 0xFF
        out[cursors[byte]] = row
        cursors[byte] += 1


@kernel
def _sort_along_curve(
    pieces: Pieces,
    keys: Indices,
    by_low_byte: Indices,
    order: Indices,
    cursors: Indices,
    out: Pieces,
) -> None:
    """Fill `out` with the pieces in the order of their starts. The rest is scratch space."""
    for row in range(len(keys)):
        keys[row] = 0
        order[row] = row
    _add_to_keys(pieces.x1, 0, keys)
    _add_to_keys(pieces.y1, 1, keys)

    _sort_by_byte(keys, 0, order, cursors, by_low_byte)
    _sort_by_byte(keys, 8, by_low_byte, cursors, order)
    for row in range(len(order)):
        source = wide(order[row])
        copy_pieces(pieces, Span(source, source + 1), out, row)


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
        clear_tallies(through, through_count)
        tally_sides(carriers, pieces, tile, origin, through, through_count)

        for index in range(through_count):
            add_tally(lanes, unsigned(through.candidate[index]), through.tally[index])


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
