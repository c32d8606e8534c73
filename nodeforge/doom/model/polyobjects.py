"""Finding a map's polyobjects, and the area that each will stand in."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, Wide, take
from nodeforge.core.jit import kernel
from nodeforge.core.lookup import Lookup, empty_lookup, find, intern, point_key
from nodeforge.doom.model.level import Level, Lines, Points, sector_of

THING_NUMBERS = {"hexen": (3000, (3001, 3002)), "zdoom": (9300, (9301, 9302, 9303))}
"""The anchor, and the start spots."""

_HEXEN_LINES, _ETERNITY_LINES = (1, 5), (348, 349)  # the start line, and explicit lines
_MAX_LOOP = 4096


class Polyobject(NamedTuple):
    number: int
    lines: Wide
    area: Points  # the convex room around its start spot if there is one, else its own corners


def find_polyobjects(level: Level, numbering: str) -> tuple[list[Polyobject], list[str]]:
    """Return the polyobjects, and warnings.

    A start spot counts only with an anchor of its own set, so 3001 alone is still an imp.
    """
    sets = {"auto": ["hexen", "zdoom"][not level.hexen_specials :], "none": []}
    things, found, warnings = level.things, [], []
    known = None
    for name in sets.get(numbering, [numbering]):
        anchor_type, spot_types = THING_NUMBERS[name]
        for anchor in np.flatnonzero(things.type == anchor_type).tolist():
            known = known or _sides_by_start(level)
            number = int(things.angle[anchor])
            spots = np.flatnonzero(np.isin(things.type, spot_types) & (things.angle == number))
            lines = _lines_of(level, known, anchor)
            if not len(spots) or not len(lines):
                warnings.append(f"polyobject {number} has no start spot or no closed outline.")
                continue
            x = level.lines.x1[lines] + things.x[spots[0]] - things.x[anchor]
            y = level.lines.y1[lines] + things.y[spots[0]] - things.y[anchor]
            room = _convex_room(level, known, int(x.mean()), int(y.mean()), lines)
            corners = Points(*np.clip([x, y], -(2**31), 2**31 - 1))
            found.append(Polyobject(number, lines, room or corners))
    return found, warnings


def polyobject_lines(level: Level) -> Flags:
    """Flag every line that could belong to a polyobject, whatever things the map has."""
    flags = np.isin(level.actions.special, _specials(level))
    if flags.any():
        known = _sides_by_start(level)
        for start in np.flatnonzero(level.actions.special == _specials(level)[0]).tolist():
            flags[_loop_from(level.lines, known, 2 * start) >> 1] = True
    return flags


def _specials(level: Level) -> tuple[int, int]:
    return _HEXEN_LINES if level.hexen_specials else _ETERNITY_LINES


def _lines_of(level: Level, known: Lookup, anchor: int) -> Wide:
    (start, explicit), actions, things = _specials(level), level.actions, level.things
    numbers = actions.arg0 if level.hexen_specials else actions.tag
    marked = np.flatnonzero(np.isin(actions.special, (start, explicit)))
    mine = marked[numbers[marked] == things.angle[anchor]]
    if not len(mine) and len(marked) and not level.hexen_specials:
        # Eternity may keep the number outside the map, so go by the nearest marked line.
        x, y = level.lines.x1[marked] - things.x[anchor], level.lines.y1[marked] - things.y[anchor]
        closest = marked[np.argmin(np.abs(x) + np.abs(y))]
        alone = actions.special[closest] == start
        mine = marked[marked == closest if alone else numbers[marked] == numbers[closest]]
    for line in mine[actions.special[mine] == start]:
        return _loop_from(level.lines, known, 2 * int(line)).astype(np.int64) >> 1
    return np.take(mine, np.argsort(actions.arg1[mine], kind="stable"))


def _convex_room(level: Level, known: Lookup, x: int, y: int, own: Wide) -> Points | None:
    """Follow the first wall east of the point round, if that makes a convex room."""
    lines = level.lines
    across = np.setdiff1d(np.flatnonzero((lines.y1 > y) != (lines.y2 > y)), own)
    x1, y1, x2, y2 = take(lines, across)[:4]
    distance = x1 - x + (x2 - x1) * ((y - y1) / (y2 - y1))
    if not (distance > 0).any():
        return None
    hit = np.argmin(np.where(distance > 0, distance, np.inf))
    sides = _loop_from(lines, known, 2 * int(across[hit]) + int(y2[hit] > y1[hit]))
    x1, y1, x2, y2 = take(lines, sides >> 1)[:4]
    room = Points(np.where(sides & 1, x2, x1), np.where(sides & 1, y2, y1))
    dx, dy = ((np.roll(column, -1) - column).astype(np.float64) for column in room)
    return room if len(sides) and (dx * np.roll(dy, -1) <= dy * np.roll(dx, -1)).all() else None


def _sides_by_start(level: Level) -> Lookup:
    known = empty_lookup(2 * level.line_count)
    _index_sides(level.lines, known)
    return known


def _loop_from(lines: Lines, known: Lookup, side: int) -> Indices:
    """Return the sides that lead from this one back to it, or none if they never do."""
    sides = np.empty(_MAX_LOOP, np.int32)
    return sides[: _follow(lines, known, side, sides)]


@kernel
def _index_sides(lines: Lines, known: Lookup) -> None:
    for back in range(2):  # fronts first: a polyobject's outline is made of those
        for line in range(len(lines.x1)):
            x, y = (lines.x2[line], lines.y2[line]) if back else (lines.x1[line], lines.y1[line])
            if sector_of(lines, 2 * line + back) != NONE:
                intern(known, point_key(x, y), sector_of(lines, 2 * line + back), 2 * line + back)


@kernel
def _follow(lines: Lines, known: Lookup, first: int, sides: Indices) -> int:
    side = first
    for count in range(len(sides)):
        sides[count], line = side, side >> 1
        x, y = (lines.x1[line], lines.y1[line]) if side & 1 else (lines.x2[line], lines.y2[line])
        side = find(known, point_key(x, y), sector_of(lines, first))
        if side in (first, NONE):
            return count + 1 if side == first else 0
    return 0
