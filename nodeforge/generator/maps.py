"""From a family, a size and a seed to a playable map.

A family draws at a size in tiles, but the user asks for a number of lines. So this searches for a
size that gives a little too few, and halves the longest lines to make up the rest.
"""

import functools
import math
from collections.abc import Callable

from nodeforge.doom.formats.source_maps import NewMap
from nodeforge.generator.caves import caves
from nodeforge.generator.dice import Dice
from nodeforge.generator.draft import Draft, topped_up
from nodeforge.generator.dressing import dressed
from nodeforge.generator.palace import palace
from nodeforge.generator.rooms import rooms
from nodeforge.generator.stress import arena, city, maze, spiral
from nodeforge.generator.tricks import tricks

Family = Callable[[int, Dice], Draft]

_FAMILIES: dict[str, Family] = {
    "rooms": rooms,
    "caves": caves,
    "arena": arena,
    "city": city,
    "maze": maze,
    "spiral": spiral,
    "tricks": tricks,
    "palace": palace,
}

_SMALLEST_SIZE = 10  # tiles
_LARGEST_FIRST_SIZE = 300  # a first try only measures the family, so it is kept cheap
_TRIES = 12  # more would come nearer, but each draws a whole map
_NEAR_ENOUGH = 97  # percent of the lines asked for; the rest come from halving
_AIM = 99  # percent of the lines asked for, since a draft with too many is of no use


def new_map(family: str, lines: int, seed: int, polyobjects: bool, fractions: bool) -> NewMap:
    """Make a map of this many lines. The same arguments always give the same map."""
    draw = _FAMILIES[family]
    if family == "tricks":
        draw = functools.partial(tricks, polyobjects=polyobjects)

    draft = _largest_within(draw, lines, seed)
    draft = draft._replace(lines=topped_up(draft.lines, lines))

    # Other dice than the draft's, so that heights do not echo the layout.
    return dressed(draft, Dice(~seed), fractions)


def _largest_within(draw: Family, lines: int, seed: int) -> Draft:
    """Search for the size that comes nearest the number of lines from below."""
    best = draw(_SMALLEST_SIZE, Dice(seed))
    small_enough = _SMALLEST_SIZE
    too_large = 2**31

    size = min(math.isqrt(2 * lines), _LARGEST_FIRST_SIZE)
    size = max(size, _SMALLEST_SIZE + 1)

    for _ in range(_TRIES):
        draft = draw(size, Dice(seed))
        if draft.line_count > lines:
            too_large = size
        else:
            small_enough = size
            if draft.line_count > best.line_count:
                best = draft

        if 100 * best.line_count >= _NEAR_ENOUGH * lines or too_large - small_enough <= 1:
            break

        # Lines grow with area. Keep the next guess among the sizes that are still open.
        area = size * size * lines * _AIM // (100 * draft.line_count)
        size = max(math.isqrt(area), small_enough + 1)
        size = min(size, too_large - 1)

    return best
