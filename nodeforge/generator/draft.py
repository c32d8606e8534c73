"""A map's outline in whole units, before it has textures, things or a format."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Indices, Wide, concatenate, take

_SHORTEST_TO_HALVE = 8  # units

Column = Wide | Indices | int


class Linedefs(NamedTuple):
    """One row per linedef. `front` and `back` are any numbers for sectors, or NONE."""

    x1: Wide
    y1: Wide
    x2: Wide
    y2: Wide
    front: Wide
    back: Wide
    polyobject: Wide  # the number of the polyobject that this line starts, or 0


class Thing(NamedTuple):
    x: int
    y: int
    angle: int
    type: int


class Draft(NamedTuple):
    """What a family draws."""

    lines: Linedefs
    start: tuple[int, int]  # the player's
    things: tuple[Thing, ...] = ()  # those that place polyobjects

    @property
    def line_count(self) -> int:
        return len(self.lines.x1)


def linedefs(
    x1: Column,
    y1: Column,
    x2: Column,
    y2: Column,
    front: Column,
    back: Column,
    polyobject: Column = 0,
) -> Linedefs:
    """Make a table from columns that broadcast together. A number stands for a whole column."""
    filled = np.broadcast_arrays(x1, y1, x2, y2, front, back, polyobject)
    return Linedefs(*[column.ravel().astype(np.int64) for column in filled])


def topped_up(lines: Linedefs, count: int) -> Linedefs:
    """Halve the longest lines until there are `count`, or none is long enough."""
    while len(lines.x1) < count:
        missing = count - len(lines.x1)
        length = np.maximum(np.abs(lines.x2 - lines.x1), np.abs(lines.y2 - lines.y1))

        # Take at most a quarter in one round, so that a very long line is halved again first.
        longest_first = np.argsort(-length, kind="stable")
        rows = longest_first[: min(missing, len(length) // 4 + 1)]
        rows = rows[length[rows] >= _SHORTEST_TO_HALVE]
        if not len(rows):
            break

        whole = take(lines, rows)
        middle_x = (whole.x1 + whole.x2) // 2
        middle_y = (whole.y1 + whole.y2) // 2

        # The first half keeps the line's row, and with it the start of a polyobject.
        lines.x2[rows] = middle_x
        lines.y2[rows] = middle_y
        second = whole._replace(x1=middle_x, y1=middle_y, polyobject=np.zeros_like(middle_x))
        lines = concatenate([lines, second])

    return lines
