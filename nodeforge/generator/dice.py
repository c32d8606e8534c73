"""Random numbers from integer arithmetic alone, which no numpy version can change."""

import numpy as np
from numpy.typing import ArrayLike

from nodeforge.core.arrays import Flags, Wide


def scramble(values: ArrayLike, salt: int) -> Wide:
    """Map integers to evenly spread 31-bit ones, with SplitMix64's mixing constants."""
    mixed = np.atleast_1d(values).astype(np.uint64) + np.uint64(salt * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return (mixed >> np.uint64(33)).astype(np.int64)


class Dice:
    def __init__(self, seed: int) -> None:
        self.state = seed

    def salt(self) -> int:
        self.state = (self.state * 6364136223846793005 + 1442695040888963407) % 2**64
        return self.state

    def between(self, low: Wide | int, high: Wide | int, count: int) -> Wide:
        """Both bounds are included."""
        return low + scramble(np.arange(count), self.salt()) % np.maximum(high - low + 1, 1)

    def chance(self, percent: int, count: int) -> Flags:
        return self.between(0, 99, count) < percent

    def hills(self, size: int, width: int) -> Wide:
        """Return a square of smooth noise from 0 to 255, with features about `width` across."""
        knots = size // width + 2
        heights = self.between(0, 255, knots * knots).reshape(knots, knots)
        cell, part = np.divmod(np.arange(size), width)
        for _ in range(2):
            heights = ((heights[:, cell] * (width - part) + heights[:, cell + 1] * part) // width).T
        return heights
