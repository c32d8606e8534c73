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


@step
def unite(parents: Indices, one: int, other: int) -> None:
    """Make one component of those of two items."""
    first = _root(parents, one)
    second = _root(parents, other)
    parents[max(first, second)] = min(first, second)


@step
def point_at_roots(parents: Indices) -> None:
    """Make each item's parent the lowest member of its component."""
    # Going up from 0, an item's parent already points at the root.
    for item in range(len(parents)):
        parents[item] = parents[parents[item]]


@kernel
def _join(parents: Indices, one: Indices, other: Indices) -> None:
    for pair in range(len(one)):
        unite(parents, wide(one[pair]), wide(other[pair]))
    point_at_roots(parents)
