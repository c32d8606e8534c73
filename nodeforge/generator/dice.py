"""Random numbers from integer arithmetic alone, which no numpy version can change.

Every throw moves the dice on. So adding, dropping or reordering a throw changes every map that
comes after it, and old manifests stop matching.
"""

import numpy as np
from numpy.typing import ArrayLike

from nodeforge.core.arrays import Flags, Wide

# SplitMix64's increment, and the shift and factor of its two rounds of mixing.
_INCREMENT = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
_DROPPED_BITS = 33

# Knuth's 64-bit linear congruential generator.
_STATE_FACTOR = 6364136223846793005
_STATE_INCREMENT = 1442695040888963407


def scramble(values: ArrayLike, salt: int) -> Wide:
    """Map integers to evenly spread 31-bit ones. Each salt gives another mapping."""
    offset = np.uint64(salt * _INCREMENT % 2**64)
    mixed = np.atleast_1d(values).astype(np.uint64) + offset
    for shift, factor in _ROUNDS:
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return (mixed >> np.uint64(_DROPPED_BITS)).astype(np.int64)


class Dice:
    """A seeded source of random columns."""

    def __init__(self, seed: int) -> None:
        self.state = seed

    def salt(self) -> int:
        """Move the dice on, and return a fresh salt for `scramble`."""
        self.state = (self.state * _STATE_FACTOR + _STATE_INCREMENT) % 2**64
        return self.state

    def between(self, low: Wide | int, high: Wide | int, count: int) -> Wide:
        """Return numbers from `low` to `high`, both included. An empty range gives `low`."""
        choices = np.maximum(high - low + 1, 1)
        return low + scramble(np.arange(count), self.salt()) % choices

    def chance(self, percent: int, count: int) -> Flags:
        """Return flags, about `percent` in a hundred of which are true."""
        return self.between(0, 99, count) < percent

    def hills(self, size: int, width: int) -> Wide:
        """Return a square of smooth noise from 0 to 255, with features about `width` across."""
        knots = size // width + 2
        heights = self.between(0, 255, knots * knots).reshape(knots, knots)

        # Blend between the knots along one axis, turn the square, and do the other.
        knot, past_knot = np.divmod(np.arange(size), width)
        for _ in range(2):
            blend = heights[:, knot] * (width - past_knot) + heights[:, knot + 1] * past_knot
            heights = (blend // width).T
        return heights
