"""Naming records and places in messages."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SHOWN = 8


def listed(noun: str, which: NDArray[Any]) -> str:
    """Name records by flag or index: "linedefs 3, 7", folded when there are many."""
    indices = np.flatnonzero(which) if which.dtype == np.bool_ else which
    return f"{noun}{'s' if len(indices) != 1 else ''} {folded(indices)}"


def folded(items: Sequence[str] | NDArray[Any]) -> str:
    more = f" and {len(items) - _SHOWN} more" if len(items) > _SHOWN else ""
    return ", ".join(map(str, items[:_SHOWN])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' if count != 1 else ''}"
