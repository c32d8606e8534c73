"""The lists that other builders would give, misses and all, for maps whose demos need them.

Everything here is in whole units from the grid's origin, as it is in those builders.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Wide, runs, take
from nodeforge.doom.blockmap.exact import MAX_TOUCHES, Grid, Touches, too_many_touches
from nodeforge.doom.model.blockmap import BLOCK_BITS
from nodeforge.doom.model.level import Level, Lines, Points
from nodeforge.doom.model.units import FRACTION_BITS, UNIT

_BITS, _SIZE = 7, 128
_ID_MARGIN, _ID_ON_LINE = 8, 2


class _Strokes(NamedTuple):
    line: Wide
    x: Wide
    y: Wide
    dx: Wide
    dy: Wide

    def mirrored(self) -> "_Strokes":
        return _Strokes(self.line, self.y, self.x, self.dy, self.dx)


Blocks = tuple[Wide, Wide, Wide]  # line, column, row


def styled(level: Level, vertices: Points, style: str) -> tuple[Grid, Touches]:
    """Boom and MBF measure all of `vertices`, whether or not a line uses them."""
    if style == "id":
        west, south, east, north = (value & -UNIT for value in level.bounds)
        x, y = (max(value - _ID_MARGIN * UNIT, -(2**31)) for value in (west, south))
        east, north = east + _ID_MARGIN * UNIT, north + _ID_MARGIN * UNIT
    else:
        x, y = (int(column.min()) & -UNIT for column in vertices)
        east, north = (int(column.max()) for column in vertices)
    grid = Grid(x, y, ((east - x) >> BLOCK_BITS) + 1, ((north - y) >> BLOCK_BITS) + 1)
    found = _RULES[style](_strokes(level.lines, grid))
    line, column, row = (np.concatenate(parts) for parts in zip(*found, strict=True))
    inside = (column >= 0) & (column < grid.columns) & (row >= 0) & (row < grid.rows)
    pairs = np.unique((line << 32 | row * grid.columns + column)[inside])
    pairs = pairs if style == "id" else pairs[::-1]
    return grid, Touches(pairs.astype(np.int32), (pairs >> 32).astype(np.int32))


def _strokes(lines: Lines, grid: Grid) -> _Strokes:
    x, y = (lines.x1 - grid.x) >> FRACTION_BITS, (lines.y1 - grid.y) >> FRACTION_BITS
    to_x, to_y = (lines.x2 - grid.x) >> FRACTION_BITS, (lines.y2 - grid.y) >> FRACTION_BITS
    return _Strokes(np.arange(len(x)), x, y, to_x - x, to_y - y)


def _each(strokes: _Strokes, first: Wide, last: Wide) -> tuple[_Strokes, Wide]:
    """Repeat each stroke for every number from `first` to `last`."""
    counts = last - first + 1
    if counts.sum() > MAX_TOUCHES // 8:
        raise too_many_touches()
    return take(strokes, np.repeat(np.arange(len(counts)), counts)), runs(first, counts)


def _span(start: Wide, run: Wide) -> tuple[Wide, Wide]:
    return start + np.minimum(run, 0), start + np.maximum(run, 0)


def _id(strokes: _Strokes) -> Iterator[Blocks]:
    """Every block in a line's box, unless the corners farthest across it are on one side."""
    west, east = (edge >> _BITS for edge in _span(strokes.x, strokes.dx))
    south, north = (edge >> _BITS for edge in _span(strokes.y, strokes.dy))
    width = east - west + 1
    (line, x, y, dx, dy), index = _each(strokes, 0 * width, width * (north - south + 1) - 1)
    column, row = west[line] + index % width[line], south[line] + index // width[line]
    rising = dx * dy > 0

    def side(corner_column: Wide, corner_row: Wide) -> Wide:
        product = dy * (corner_column * _SIZE - x) - dx * (corner_row * _SIZE - y)
        clear = product.astype(np.float64) ** 2 >= _ID_ON_LINE**2 * (dx * dx + dy * dy)
        sign: Wide = np.sign(product) * clear
        return sign

    listed = (dx * dy == 0) | (side(column + ~rising, row + 1) != side(column + rising, row))
    yield line[listed], column[listed], row[listed]


def _boom(strokes: _Strokes) -> Iterator[Blocks]:
    """The end blocks, and those beside each grid crossing, which is found by truncation."""
    line, x, y, dx, dy = strokes
    yield line, x >> _BITS, y >> _BITS
    yield line, (x + dx) >> _BITS, (y + dy) >> _BITS
    yield from _boom_crossings(take(strokes, dx != 0), False)
    for line, row, column in _boom_crossings(take(strokes, dy != 0).mirrored(), True):
        yield line, column, row


def _boom_crossings(strokes: _Strokes, mirrored: bool) -> Iterator[Blocks]:
    west, east = _span(strokes.x, strokes.dx)
    (line, x, y, dx, dy), column = _each(strokes, -(-west >> _BITS), east >> _BITS)
    rise = dy * (column * _SIZE - x)
    height = y + np.sign(rise * dx) * (np.abs(rise) // np.abs(dx))
    row, at_corner = height >> _BITS, height % _SIZE == 0
    from_west, from_south = _span(x, dx)[0] < column * _SIZE, _span(y, dy)[0] < height
    # Boom reads the slope from dx ^ dy, so a line with dx = dy has none, and an eastward one
    # rises. A northward one it does treat as straight.
    falls, rises = (dx ^ dy) < 0, ((dx ^ dy) > 0) & ~((dy == 0) & mirrored)
    neighbours: list[tuple[int, int, Flags]] = [
        (0, 0, np.ones(len(line), np.bool_)),
        (-1, 0, from_west & (~at_corner | falls | ((dy == 0) & ~rises))),
        (0, -1, from_south & at_corner & falls),
        (-1, -1, from_west & at_corner & rises),
    ]
    for across, upward, listed in neighbours:
        yield line[listed], column[listed] + across, row[listed] + upward


def _mbf(strokes: _Strokes) -> Iterator[Blocks]:
    """The first block, and the one after each grid crossing. On a tie, the row changes first."""
    yield strokes.line, strokes.x >> _BITS, strokes.y >> _BITS
    yield _mbf_crossings(strokes, 0)
    line, row, column = _mbf_crossings(strokes.mirrored(), 1)
    yield line, column, row


def _mbf_crossings(strokes: _Strokes, wins_ties: int) -> Blocks:
    count = np.abs(((strokes.x + strokes.dx) >> _BITS) - (strokes.x >> _BITS))
    (line, x, y, dx, dy), crossed = _each(strokes, 0 * count, count - 1)
    # MBF measures to the last unit inside a block, not to its edge.
    to_column, to_row = (np.where(d < 0, p, ~p) % _SIZE for p, d in ((x, dx), (y, dy)))
    lead = (to_column + _SIZE * crossed) * np.abs(dy) - to_row * np.abs(dx) - wins_ties
    rows = np.maximum(lead // (_SIZE * np.abs(dx)) + 1, 0)
    return line, (x >> _BITS) + np.sign(dx) * (crossed + 1), (y >> _BITS) + np.sign(dy) * rows


_RULES = {"id": _id, "boom": _boom, "mbf": _mbf}
