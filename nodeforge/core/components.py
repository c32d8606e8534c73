"""Connected components, by union and find.

Each item points to a parent in its component that is never higher than itself. The root, which
points to itself, is therefore the component's lowest item.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Indices, wide
from nodeforge.core.jit import kernel, step


def components(count: int, one: NDArray[Any], other: NDArray[Any]) -> Indices:
    """Join the given pairs, and return the lowest member of each item's component."""
    parents = np.arange(count, dtype=np.int32)
    _join(parents, one.astype(np.int32), other.astype(np.int32))
    return parents


@step
def _root(parents: Indices, item: int) -> int:
    while parents[item] != item:
        # Pointing at the grandparent halves the path for the next search.
        parents[item] = parents[parents[item]]
        item = wide(parents[item])
    return item


@kernel
def _join(parents: Indices, one: Indices, other: Indices) -> None:
    for pair in range(len(one)):
        first = _root(parents, wide(one[pair]))
        second = _root(parents, wide(other[pair]))
        parents[max(first, second)] = min(first, second)

    # Going up from 0, an item's parent already points at the root.
    for item in range(len(parents)):
        parents[item] = parents[parents[item]]
