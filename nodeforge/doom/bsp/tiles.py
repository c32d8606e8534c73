"""Scoring a large node a tile of nearby segs at a time. The counts are exactly the same.

Rounding never reverses an order, so a box's extreme corner bounds every point in it even in
float32. Only the candidates that pass through a tile's box need look at its segs.
"""

import numpy as np

from nodeforge.core.arrays import take, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.carriers import Carriers
from nodeforge.doom.bsp.pieces import BOTH, Pieces, Span, rows_of
from nodeforge.doom.bsp.score import NEAR, Lanes, clear_counts, count_sides

TILE = 96
_GRID_BITS = 8


def in_tile_order(pieces: Pieces) -> Pieces:
    """Sort along a Z curve. Dividing keeps the order, so neighbours stay neighbours."""
    cells = np.arange(1 << _GRID_BITS)
    spread = sum((cells >> bit & 1) << 2 * bit for bit in range(_GRID_BITS))
    key = np.zeros(len(pieces.line), np.uint16)
    for axis, column in enumerate((pieces.x1 >> 16, pieces.y1 >> 16)):
        cell = ((column - column.min()) << _GRID_BITS) // (np.ptp(column) + 1)
        key |= np.take(np.uint16(spread << axis), cell)
    return take(pieces, np.argsort(key, kind="stable"))


@step
def _settle_tile(
    pieces: Pieces, tile: Span, origin: tuple[int, int], lanes: Lanes, count: int, near: Lanes
) -> int:
    """Count the tile for the lanes that miss its box. Copy the rest to `near`; return how many."""
    west = east = pieces.x1[tile.first]
    south = north = pieces.y1[tile.first]
    segs = 0
    for row in rows_of(tile):
        x1, y1, x2, y2 = pieces.x1[row], pieces.y1[row], pieces.x2[row], pieces.y2[row]
        west, east = min(west, x1, x2), max(east, x1, x2)
        south, north = min(south, y1, y2), max(north, y1, y2)
        segs += 1 + (pieces.faces[row] == BOTH)
    u1, u2 = np.float32(west - origin[0]), np.float32(east - origin[0])
    v1, v2 = np.float32(south - origin[1]), np.float32(north - origin[1])
    for lane in range(count):
        a, b, c = lanes.a[lane], lanes.b[lane], lanes.c[lane]
        in_front = min(a * u1, a * u2) + min(b * v1, b * v2) + c > NEAR
        behind = max(a * u1, a * u2) + max(b * v1, b * v2) + c < -NEAR
        lanes.front[lane] += segs if in_front else 0
        lanes.back[lane] += segs if behind else 0
        near.split[lane] = not (in_front | behind)
    found = 0
    for lane in range(count):
        near.candidate[unsigned(found)] = lane
        found += wide(near.split[lane])
    for index in range(found):
        lane = unsigned(near.candidate[index])
        near.a[index], near.b[index], near.c[index] = lanes.a[lane], lanes.b[lane], lanes.c[lane]
    return found


@step
def count_by_tiles(
    carriers: Carriers,
    pieces: Pieces,
    span: Span,
    origin: tuple[int, int],
    lanes: Lanes,
    count: int,
    near: Lanes,
) -> None:
    for first in range(span.first, span.last, TILE):
        tile = Span(first, min(first + TILE, span.last))
        found = _settle_tile(pieces, tile, origin, lanes, count, near)
        clear_counts(near, found)
        count_sides(carriers, pieces, tile, origin, near, found)
        for index in range(found):
            lane = unsigned(near.candidate[index])
            lanes.front[lane] += near.front[index]
            lanes.back[lane] += near.back[index]
            lanes.split[lane] += near.split[index]
