"""Pairing the regions that lie on the same line through a corner, on its two sides.

The fans from a corner note each run of angles over which a region is in view, forward and
backward. A forward run and a backward run that overlap share a line, so their regions see each
other.

    angle       0 ------------------------> ANGLE_STEPS
    forward     [--- A ---]     [---- B ----]
    backward          [--- C ---]                C sees A and B

A sweep over the angle finds the overlaps. It keeps the set of regions with an open run on each
side, and when a run opens, adds the other side's set to that region's row.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Indices, Wide, unsigned, wide
from nodeforge.core.bits import or_into, place_of, word_of
from nodeforge.core.jit import step

ANGLE_STEPS = (1 << 14) - 1
"""A wedge is measured in this many steps. Rounding runs outward to them is the safety margin.

With one bit more for closing, an angle must fit the two digits that events are sorted by.
"""

# An event is one integer. From the top down it holds the angle, a bit that is set if the run
# closes, and the target. So at one angle all runs open before any closes, and touching counts.
_TARGET_BITS = 32
_CLOSES = 1 << _TARGET_BITS
_TARGET_MASK = _CLOSES - 1
_ANGLE_SHIFT = _TARGET_BITS + 1

_DIGIT_BITS = 8

_FEW_EVENTS = 48
"""Up to this many, an insertion sort costs less than the radix sort's tallies."""


class Runs(NamedTuple):
    """Stretches of a wedge's angle over which a target is in view.

    A target is a region on one side of the corner: see `target_of`.
    """

    target: Indices
    low: Indices
    high: Indices
    latest: Indices  # by target: its last run; never cleared, so trusted only if that run agrees


class Sweep(NamedTuple):
    """One thread's scratch tables. A finished sweep leaves its counts and sets zero again."""

    events: Wide
    spare: Wide  # for sorting
    tally: Indices  # by digit
    open_runs: Indices  # by target: how many
    forward: Wide  # the set of regions with an open run on this side
    backward: Wide
    is_alone: bool  # no other thread writes to the table, so no write need be atomic


def empty_runs(capacity: int, regions: int) -> Runs:
    return Runs(
        target=np.empty(capacity, np.int32),
        low=np.empty(capacity, np.int32),
        high=np.empty(capacity, np.int32),
        latest=np.zeros(2 * regions, np.int32),
    )


def empty_sweep(capacity: int, regions: int, stride: int, is_alone: bool) -> Sweep:
    """Make the tables for sweeping `capacity` runs. A set of regions takes `stride` words."""
    return Sweep(
        events=np.empty(2 * capacity, np.int64),
        spare=np.empty(2 * capacity, np.int64),
        tally=np.empty(1 << _DIGIT_BITS, np.int32),
        open_runs=np.zeros(2 * regions, np.int32),
        forward=np.zeros(stride, np.int64),
        backward=np.zeros(stride, np.int64),
        is_alone=is_alone,
    )


@step
def target_of(region: int, backward: int) -> int:
    """Number a region as seen on the forward (0) or backward (1) side of the corner."""
    return 2 * region + backward


@step
def _region_of(target: int) -> int:
    return target >> 1


@step
def _is_backward(target: int) -> int:
    return target & 1


@step
def add_run(runs: Runs, count: int, target: int, low: int, high: int) -> int:
    """Note that a target is in view from `low` to `high`. Return the new count of runs."""
    # A region's patches lie side by side, so most of them just lengthen its last run.
    run = unsigned(runs.latest[unsigned(target)])
    is_current = wide(run) < count and runs.target[run] == target
    if is_current and low <= runs.high[run] + 1 and high >= runs.low[run] - 1:
        runs.low[run] = min(runs.low[run], low)
        runs.high[run] = max(runs.high[run], high)
        return count

    run = unsigned(count)
    runs.target[run] = target
    runs.low[run] = low
    runs.high[run] = high
    runs.latest[unsigned(target)] = count
    return count + 1


@step
def _sort_by_digit(events: Wide, out: Wide, tally: Indices, count: int, shift: int) -> None:
    """Copy events in order of the digit at `shift`, keeping the order of equals."""
    mask = len(tally) - 1
    for digit in range(len(tally)):
        tally[digit] = 0
    for row in range(count):
        tally[unsigned((events[row] >> shift) & mask)] += 1

    # Turn each digit's count into the place where its events start.
    total = 0
    for digit in range(len(tally)):
        with_digit = tally[digit]
        tally[digit] = total
        total += with_digit

    for row in range(count):
        slot = unsigned((events[row] >> shift) & mask)
        out[unsigned(tally[slot])] = events[row]
        tally[slot] += 1


@step
def _insertion_sort(events: Wide, count: int) -> None:
    for row in range(1, count):
        event = events[row]
        hole = row
        while hole and events[hole - 1] > event:
            events[hole] = events[hole - 1]
            hole -= 1
        events[hole] = event


@step
def _sort_events(sweep: Sweep, count: int) -> None:
    """Sort by angle, with openings before closings. The order of targets does not matter."""
    if count <= _FEW_EVENTS:
        _insertion_sort(sweep.events, count)
    else:
        _sort_by_digit(sweep.events, sweep.spare, sweep.tally, count, _TARGET_BITS)
        _sort_by_digit(sweep.spare, sweep.events, sweep.tally, count, _TARGET_BITS + _DIGIT_BITS)


@step
def mark_overlaps(runs: Runs, count: int, sweep: Sweep, words: Wide) -> None:
    """Set a bit in the table `words` for each forward and backward run that overlap."""
    stride = len(sweep.forward)

    # Make two events of each run, and find which words of a set these regions are in.
    first_word = stride
    last_word = 0
    for run in range(count):
        target = wide(runs.target[run])
        sweep.events[2 * run] = (wide(runs.low[run]) << _ANGLE_SHIFT) | target
        sweep.events[2 * run + 1] = (wide(runs.high[run]) << _ANGLE_SHIFT) | _CLOSES | target

        word = word_of(_region_of(target))
        first_word = min(first_word, word)
        last_word = max(last_word, word + 1)

    _sort_events(sweep, 2 * count)

    for row in range(2 * count):
        opens = not sweep.events[row] & _CLOSES
        target = sweep.events[row] & _TARGET_MASK
        region = _region_of(target)
        own_side = sweep.backward if _is_backward(target) else sweep.forward
        other_side = sweep.forward if _is_backward(target) else sweep.backward

        # A target's runs may overlap. Only the first to open and the last to close change a set.
        sweep.open_runs[target] += 1 if opens else -1
        if sweep.open_runs[target] == (1 if opens else 0):
            own_side[word_of(region)] ^= 1 << place_of(region)
            if opens and sweep.is_alone:
                for word in range(last_word - first_word):
                    bits = other_side[unsigned(first_word + word)]
                    words[unsigned(region * stride + first_word + word)] |= bits
            elif opens:
                or_into(words, region * stride, other_side, first_word, last_word)
