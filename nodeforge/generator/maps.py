"""From a family, a size and a seed to a playable map."""

import functools
import math
from collections.abc import Callable

import numpy as np

from nodeforge.core.arrays import NONE
from nodeforge.core.lookup import point_key
from nodeforge.doom.formats.source_maps import THOUSANDTHS, NewMap
from nodeforge.generator import levels, stress
from nodeforge.generator.dice import Dice, scramble
from nodeforge.generator.draft import Draft, topped_up

Family = Callable[[int, Dice], Draft]

_FAMILIES: dict[str, Family] = {
    each.__name__: each
    for each in (
        levels.rooms,
        levels.caves,
        stress.arena,
        stress.city,
        stress.maze,
        stress.spiral,
        stress.tricks,
    )
}
_SMALLEST, _TRIES = 10, 12
_PLAYER = 1
# Wall, floor and ceiling, from Freedoom's phase 2.
_LOOKS = np.array(
    [
        (b"STARTAN2", b"FLOOR4_8", b"CEIL3_5"),
        (b"BRICK7", b"FLAT5_4", b"FLAT1"),
        (b"STONE2", b"FLOOR0_3", b"CEIL5_1"),
        (b"BROWN1", b"FLOOR7_1", b"FLAT10"),
        (b"ROCK3", b"RROCK11", b"F_SKY1"),
    ]
)


def new_map(family: str, lines: int, seed: int, polyobjects: bool, fractions: bool) -> NewMap:
    draw = _FAMILIES[family]
    if family == "tricks":
        draw = functools.partial(stress.tricks, polyobjects=polyobjects)
    draft = _largest_within(draw, lines, seed)
    return _dressed(draft._replace(strokes=topped_up(draft.strokes, lines)), Dice(~seed), fractions)


def _largest_within(draw: Family, lines: int, seed: int) -> Draft:
    """Search for the size that comes nearest the number of lines from below."""
    best, low, high = draw(_SMALLEST, Dice(seed)), _SMALLEST, 2**31
    size = max(_SMALLEST + 1, min(math.isqrt(2 * lines), 300))
    for _ in range(_TRIES):
        draft = draw(size, Dice(seed))
        count = len(draft.strokes.x1)
        if len(best.strokes.x1) < count <= lines:
            best = draft
        low, high = (size, high) if count <= lines else (low, size)
        if 100 * len(best.strokes.x1) >= 97 * lines or high - low <= 1:
            break
        size = min(max(math.isqrt(size * size * lines * 99 // (100 * count)), low + 1), high - 1)
    return best


def _dressed(draft: Draft, dice: Dice, fractions: bool) -> NewMap:
    """Floors differ by at most 24 units, so the player can step anywhere."""
    strokes = draft.strokes
    x, y = np.append(strokes.x1, strokes.x2), np.append(strokes.y1, strokes.y2)
    middle_x, middle_y = ((each.min() + each.max()) // 128 * 64 for each in (x, y))
    _, first, vertex = np.unique(point_key(y, x), return_index=True, return_inverse=True)
    v1, v2 = vertex.reshape(2, -1)
    labels, sector = np.unique(
        np.concatenate([[NONE], strokes.front, strokes.back]), return_inverse=True
    )
    (front, back), count = sector[1:].reshape(2, -1) - 1, len(labels) - 1
    start_x, start_y = draft.start
    away = np.abs(strokes.x1 - start_x) + np.abs(strokes.y1 - start_y)
    exit_line = int(np.argmax(away * (back == NONE) * (strokes.y1 > -50 if draft.things else 1)))
    things = np.array([(start_x, start_y, 45, _PLAYER), *draft.things]) - [middle_x, middle_y, 0, 0]
    x, y = (THOUSANDTHS * each[first] for each in (x - middle_x, y - middle_y))
    if fractions:  # by coordinate, so that axial lines stay axial
        x, y = (each + scramble(each, dice.salt()) % THOUSANDTHS for each in (x, y))
    floor, ceiling = 8 * dice.between(0, 3, count), 16 * dice.between(8, 14, count)
    wall, floor_flat, ceiling_flat = _LOOKS[dice.between(0, len(_LOOKS) - 1, count)].T
    sectors = floor, ceiling, 16 * dice.between(8, 13, count), floor_flat, ceiling_flat, wall
    return NewMap(x, y, v1, v2, front, back, strokes.polyobject, exit_line, *sectors, things)
