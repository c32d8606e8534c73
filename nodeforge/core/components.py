"""Connected components, by union and find."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Indices, wide
from nodeforge.core.jit import kernel, step


def components(count: int, one: NDArray[Any], other: NDArray[Any]) -> Indices:
    """Join the given pairs, and return the lowest member of each item's group."""
    leaders = np.arange(count, dtype=np.int32)
    _join(leaders, one.astype(np.int32), other.astype(np.int32))
    return leaders


@step
def _leader(leaders: Indices, item: int) -> int:
    while leaders[item] != item:  # a leader is never higher than its follower
        leaders[item] = leaders[leaders[item]]
        item = wide(leaders[item])
    return item


@kernel
def _join(leaders: Indices, one: Indices, other: Indices) -> None:
    for pair in range(len(one)):
        first, second = _leader(leaders, wide(one[pair])), _leader(leaders, wide(other[pair]))
        leaders[max(first, second)] = min(first, second)
    for item in range(len(leaders)):
        leaders[item] = leaders[leaders[item]]
