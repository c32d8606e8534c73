"""Naming records in messages."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # the command line counts things before it has any need of numpy
    from numpy.typing import NDArray

SHOWN = 8
"""So many records are named in a message, and the rest are counted."""


def listed(noun: str, which: "NDArray[Any]") -> str:
    """Name records that are given by flag or by index: "linedefs 3, 7"."""
    indices = which.ravel().nonzero()[0] if which.dtype == bool else which
    return f"{plural(noun, len(indices))} {folded(indices)}"


def folded(items: "Sequence[Any] | NDArray[Any]", count: int = 0) -> str:
    """List the first few items, and count the rest. Give `count` if some are left out already."""
    text = ", ".join(map(str, items[:SHOWN]))
    rest = (count or len(items)) - SHOWN
    return f"{text} and {rest} more" if rest > 0 else text


def counted(count: int, noun: str) -> str:
    """Write "1 seg" or "1,200 segs"."""
    return f"{count:,} {plural(noun, count)}"


def plural(noun: str, count: int) -> str:
    if count == 1:
        return noun
    return "entities" if noun == "entity" else noun + "s"
