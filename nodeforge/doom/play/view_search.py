"""Searching the floor for the views that come nearest vanilla's limits.

The search goes in sweeps. Each scatters views over the floor, and then climbs: it takes the hottest
views that lie apart, tries small and large moves from each, and takes the hottest again. A sweep is
two or three times as large as the one before, and runs only for the limits that are still in reach.
So a map that is far from the limits is cleared by a few hundred views.

All of it is integer arithmetic on a fixed sequence of numbers, so every machine finds the same.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Flags, Indices, Wide, concatenate, take, unsigned, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.checks.projection import (
    TURN,
    Eye,
    Tables,
    angle_to,
    engine_tables,
    sine,
    wrapped,
)
from nodeforge.doom.checks.renderer import Renderer, Views
from nodeforge.doom.model.limits import FRAME_LIMITS
from nodeforge.doom.model.units import FRACTION_BITS, UNIT
from nodeforge.doom.play.ground import Ground, can_stand

LIMITS = np.array(list(FRAME_LIMITS.values()), np.int32)

FULL = 256
"""The heat of a view that takes all that vanilla has."""

HEAT_PER_LOAD = FULL // LIMITS

Heat = Callable[[Views], Indices]
"""Gives the heat of some views: a row for each, and a column for each of `FRAME_LIMITS`."""


class Sweep(NamedTuple):
    """One part of a search's budget. It takes at most `samples + 3 * rounds * moves` views."""

    warm: int  # the heat that a limit must have reached, for this sweep to work on it
    samples: int
    rounds: int
    climbers: int  # for each limit
    moves: int  # in a round, shared among those climbers


BUDGET = (
    Sweep(warm=0, samples=128, rounds=0, climbers=0, moves=0),
    Sweep(warm=64, samples=0, rounds=2, climbers=4, moves=12),
    Sweep(warm=130, samples=128, rounds=4, climbers=8, moves=24),
    Sweep(warm=180, samples=256, rounds=6, climbers=16, moves=32),
    Sweep(warm=220, samples=512, rounds=12, climbers=24, moves=48),
    Sweep(warm=240, samples=1024, rounds=24, climbers=32, moves=96),
)
"""What a build spends. Lower `warm`, or more views, find rarer overflows and take longer."""

_PLACE = 128  # views nearer than this, and within an eighth of a turn, are on one hill
_ANGLE_STEP = TURN // 1024
_TRIES = 32  # for each view, to find a place where a player can stand
_FOCUS = 512  # how far ahead a view keeps looking while it moves round
_FARTHEST = 32767  # that a coordinate can be

_Dice = NDArray[np.uint64]  # one cell: the state of the sequence of numbers


class Found(NamedTuple):
    """One row per view that a search has tried, in that order."""

    x: Wide
    y: Wide
    angle: Wide
    doors_open: Flags
    heat: Indices

    @property
    def views(self) -> Views:
        return Views(self.x, self.y, self.angle, self.doors_open)

    def hottest(self, limit: int, count: int, apart: int = _PLACE) -> Views:
        """Return up to `count` of the hottest views for one limit, in order, that lie apart."""
        order = np.argsort(-self.heat[:, limit], kind="stable")
        chosen = np.empty(count, np.int64)
        return take(self.views, chosen[: _choose_apart(self.views, order, apart * UNIT, chosen)])


def worst_views(ground: Ground, renderer: Renderer, budget: Sequence[Sweep] = BUDGET) -> Found:
    """Search for the views that take the most. Their heat is their loads times `HEAT_PER_LOAD`."""
    return search(ground, lambda views: renderer.loads(views) * HEAT_PER_LOAD, budget)


def search(
    ground: Ground,
    heat_of: Heat,
    budget: Sequence[Sweep] = BUDGET,
    *,
    enough: float = math.inf,
    seed: int = 0,
    known: Views | None = None,
) -> Found:
    """Search for the hottest views, and stop once one is as hot as `enough`.

    Positions are whole units. Another `seed` tries other views. `known` views are tried first.
    """
    dice = np.array([seed], np.uint64)
    stack = np.empty(len(ground.nodes.x) + 2, np.int32)
    found = Found(*_empty_views(0), np.empty((0, len(LIMITS)), np.int32))

    def with_views(views: Views) -> Found:
        return concatenate([found, Found(*views, heat_of(views))])

    if known is not None:
        found = with_views(known)

    for sweep in budget:
        peaks = found.heat.max(axis=0, initial=0)
        if not sweep.warm <= peaks.max() < enough:
            break

        views = _empty_views(sweep.samples)
        count = _scatter(ground, engine_tables(), dice, stack, views)
        found = with_views(take(views, slice(count)))

        for _ in range(sweep.rounds):
            peaks = found.heat.max(axis=0, initial=-1)
            warm = np.flatnonzero(peaks >= sweep.warm).tolist()
            if not warm or peaks.max() >= enough:
                break

            climbers = concatenate([found.hottest(limit, sweep.climbers) for limit in warm])
            views = _empty_views(sweep.moves * len(warm))
            count = _move(ground, engine_tables(), dice, stack, climbers, views)
            found = with_views(take(views, slice(count)))
    return found


def _empty_views(count: int) -> Views:
    x, y, angle = np.empty((3, count), np.int64)
    return Views(x, y, angle, np.empty(count, np.bool_))


@kernel
def _choose_apart(views: Views, order: Wide, apart: int, chosen: Wide) -> int:
    """Choose views in order, but none near one that is chosen already. Return how many."""
    count = 0
    for view in order:
        if count == len(chosen):
            break

        is_near = False
        for other in chosen[:count]:
            distance = max(abs(views.x[view] - views.x[other]), abs(views.y[view] - views.y[other]))
            turn = abs(wrapped(views.angle[view] - views.angle[other]))
            is_near |= (distance < apart) & (turn < TURN // 8)

        chosen[count] = view
        count += not is_near
    return count


@step
def _roll(dice: _Dice, sides: int) -> int:
    """Return the next number below `sides`, from a linear congruential generator."""
    dice[0] = dice[0] * unsigned(6364136223846793005) + unsigned(1442695040888963407)
    return wide((dice[0] >> unsigned(32)) * unsigned(sides) >> unsigned(32))


@step
def _roll_within(dice: _Dice, reach: int) -> int:
    return _roll(dice, 2 * reach + 1) - reach


@step
def _put_view(views: Views, view: int, x: int, y: int, angle: int, doors_open: bool) -> None:
    views.x[view] = x << FRACTION_BITS
    views.y[view] = y << FRACTION_BITS
    views.angle[view] = (angle + _ANGLE_STEP // 2) // _ANGLE_STEP * _ANGLE_STEP % TURN
    views.doors_open[view] = doors_open


@step
def _is_floor(ground: Ground, x: int, y: int, doors_open: bool, stack: Indices) -> bool:
    return max(abs(x), abs(y)) <= _FARTHEST and can_stand(ground, x, y, doors_open, stack)


@kernel
def _scatter(ground: Ground, tables: Tables, dice: _Dice, stack: Indices, views: Views) -> int:
    """Fill in views from all over the floor, and return how many."""
    lines = ground.lines
    west, south, east, north = ground.bounds

    count = 0
    for view in range(len(views.x)):
        # An open door nearly always shows more, so it gets most of the views.
        doors_open = _roll(dice, 8) != 0

        for _ in range(_TRIES):
            # Half go by area. The rest stand near a line, so that ledges and corners get some.
            if view % 2:
                x = west + _roll(dice, east - west + 1)
                y = south + _roll(dice, north - south + 1)
            else:
                line = _roll(dice, len(lines.x1))
                x = (lines.x1[line] >> FRACTION_BITS) + _roll_within(dice, 64)
                y = (lines.y1[line] >> FRACTION_BITS) + _roll_within(dice, 64)

            if _is_floor(ground, x, y, doors_open, stack):
                # Looking at a line turns most views to where the lines are.
                target = _roll(dice, len(lines.x1))
                eye = Eye(x << FRACTION_BITS, y << FRACTION_BITS, 0, 0)
                angle = angle_to(tables, eye, lines.x1[target], lines.y1[target])
                if _roll(dice, 4) == 0:
                    angle = _roll(dice, TURN)

                _put_view(views, count, x, y, angle, doors_open)
                count += 1
                break
    return count


@kernel
def _move(
    ground: Ground,
    tables: Tables,
    dice: _Dice,
    stack: Indices,
    climbers: Views,
    views: Views,
) -> int:
    """Fill in views near each climber in turn, and return how many."""
    count = 0
    for view in range(len(views.x)):
        climber = view % len(climbers.x)
        angle = climbers.angle[climber]
        ahead_x = sine(tables, angle + TURN // 4)
        ahead_y = sine(tables, angle)
        doors_open = climbers.doors_open[climber] != (_roll(dice, 16) == 0)

        for _ in range(_TRIES):
            # Every size of move is as likely. A step back takes in more, so it is the likelier.
            reach = 8 << _roll(dice, 6)
            forward = _roll_within(dice, reach) - reach // 2
            leftward = _roll_within(dice, reach)
            x = (climbers.x[climber] + forward * ahead_x - leftward * ahead_y + UNIT // 2) // UNIT
            y = (climbers.y[climber] + forward * ahead_y + leftward * ahead_x + UNIT // 2) // UNIT

            if _is_floor(ground, x, y, doors_open, stack):
                # Turn back toward what was in view, and then a little either way.
                eye = Eye(forward * UNIT, leftward * UNIT, 0, 0)
                turn = angle_to(tables, eye, _FOCUS * UNIT, 0)
                turn += _roll_within(dice, TURN // 256 << _roll(dice, 5))

                _put_view(views, count, x, y, angle + turn, doors_open)
                count += 1
                break
    return count
