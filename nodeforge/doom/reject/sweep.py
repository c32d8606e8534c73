"""Pairing the regions that lie on the same line through a corner, on its two sides."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Indices, Wide, unsigned, wide
from nodeforge.core.bits import or_into
from nodeforge.core.jit import step

ANGLE_BITS = 14
STEPS = (1 << ANGLE_BITS) - 1
"""A wedge is measured in this many steps. Rounding runs outward to them is the margin."""

_ANGLE_SHIFT, _CLOSES = 33, 1 << 32
_DIGIT_BITS = 8
_FEW = 48


class Runs(NamedTuple):
    """Stretches of a wedge's angle over which a region is in view.

    A `target` is 2 x region, plus 1 for the backward side of the corner.
    """

    target: Indices
    low: Indices
    high: Indices
    latest: Indices  # by target; trusted only if that run agrees


class Sweep(NamedTuple):
    events: Wide  # angle, then whether the run closes, then its target
    spare: Wide
    tally: Indices
    open_runs: Indices  # by target
    forward: Wide  # a bit for each region with an open run
    backward: Wide


def empty_runs(room: int, regions: int) -> Runs:
    target, low, high = np.empty((3, room), np.int32)
    return Runs(target, low, high, np.zeros(2 * regions, np.int32))


def empty_sweep(room: int, regions: int, stride: int) -> Sweep:
    tally, open_runs = np.empty(1 << _DIGIT_BITS, np.int32), np.zeros(2 * regions, np.int32)
    events, spare = np.empty((2, 2 * room), np.int64)
    return Sweep(events, spare, tally, open_runs, *np.zeros((2, stride), np.int64))


@step
def add_run(runs: Runs, count: int, target: int, low: int, high: int) -> int:
    """Beams come in order of angle, so most of them just lengthen their target's last run."""
    run = unsigned(runs.latest[unsigned(target)])
    if (
        wide(run) < count
        and runs.target[run] == target
        and runs.low[run] <= low <= runs.high[run] + 1
    ):
        runs.high[run] = max(runs.high[run], high)
        return count
    run = unsigned(count)
    runs.target[run], runs.low[run], runs.high[run] = target, low, high
    runs.latest[unsigned(target)] = count
    return count + 1


@step
def _sort_by_digit(source: Wide, target: Wide, tally: Indices, count: int, shift: int) -> None:
    for digit in range(len(tally)):
        tally[digit] = 0
    for event in range(count):
        tally[unsigned(source[event] >> shift & (len(tally) - 1))] += 1
    total = 0
    for digit in range(len(tally)):
        total, tally[digit] = total + tally[digit], total
    for event in range(count):
        slot = unsigned(source[event] >> shift & (len(tally) - 1))
        target[unsigned(tally[slot])] = source[event]
        tally[slot] += 1


@step
def _sort_events(sweep: Sweep, count: int) -> None:
    events = sweep.events
    if count > _FEW:
        _sort_by_digit(events, sweep.spare, sweep.tally, count, 32)
        _sort_by_digit(sweep.spare, events, sweep.tally, count, 32 + _DIGIT_BITS)
        return
    for row in range(1, count):
        event, hole = events[row], row
        while hole and events[hole - 1] > event:
            events[hole], hole = events[hole - 1], hole - 1
        events[hole] = event


@step
def mark_overlaps(runs: Runs, count: int, sweep: Sweep, words: Wide) -> None:
    """As each run opens, OR the other side's open regions into its row."""
    stride = len(sweep.forward)
    first, last = stride, 0
    for run in range(count):
        target = wide(runs.target[run])
        sweep.events[2 * run] = wide(runs.low[run]) << _ANGLE_SHIFT | target
        sweep.events[2 * run + 1] = wide(runs.high[run]) << _ANGLE_SHIFT | _CLOSES | target
        first, last = min(first, target >> 7), max(last, (target >> 7) + 1)
    _sort_events(sweep, 2 * count)
    for row in range(2 * count):
        target = sweep.events[row] & (_CLOSES - 1)
        region, change = target >> 1, -1 if sweep.events[row] & _CLOSES else 1
        own, other = (
            (sweep.backward, sweep.forward) if target & 1 else (sweep.forward, sweep.backward)
        )
        sweep.open_runs[target] += change
        if sweep.open_runs[target] == (change > 0):
            own[region >> 6] ^= 1 << (region & 63)
            if change > 0:
                or_into(words, region * stride, other, first, last)
