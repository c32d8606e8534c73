"""A map's outline in whole units, before it has textures, things or a format."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Indices, Wide, concatenate, take

_SHORTEST_TO_HALVE = 8


class Strokes(NamedTuple):
    """One row per linedef. `front` and `back` are any numbers for sectors, or NONE."""

    x1: Wide
    y1: Wide
    x2: Wide
    y2: Wide
    front: Wide
    back: Wide
    polyobject: Wide  # the number of the polyobject that this line starts, or 0


class Draft(NamedTuple):
    strokes: Strokes
    start: tuple[int, int]
    things: tuple[tuple[int, int, int, int], ...] = ()  # x, y, angle and type


def strokes_of(*columns: Wide | Indices | int) -> Strokes:
    """Take the first six columns, or all seven. A number stands for a whole column."""
    filled = np.broadcast_arrays(*columns, 0)[: len(Strokes._fields)]
    return Strokes(*[column.ravel().astype(np.int64) for column in filled])


def topped_up(strokes: Strokes, count: int) -> Strokes:
    """Halve the longest lines until there are as many as were asked for."""
    while (missing := count - len(strokes.x1)) > 0:
        size = np.maximum(np.abs(strokes.x2 - strokes.x1), np.abs(strokes.y2 - strokes.y1))
        rows = np.argsort(-size, kind="stable")[: min(missing, len(size) // 4 + 1)]
        rows = rows[size[rows] >= _SHORTEST_TO_HALVE]
        if not len(rows):
            break
        second = take(strokes, rows)
        x, y = (second.x1 + second.x2) // 2, (second.y1 + second.y2) // 2
        strokes.x2[rows], strokes.y2[rows] = x, y
        strokes = concatenate([strokes, second._replace(x1=x, y1=y, polyobject=0 * x)])
    return strokes
