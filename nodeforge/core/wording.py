"""Naming records in messages."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # the command line counts things before it has any need of numpy
    from numpy.typing import NDArray

_SHOWN = 8


def listed(noun: str, which: "NDArray[Any]") -> str:
    """Name records that are given by flag or by index: "linedefs 3, 7"."""
    indices = which.ravel().nonzero()[0] if which.dtype == bool else which
    return f"{_plural(noun, len(indices))} {folded(indices)}"


def folded(items: "Sequence[str] | NDArray[Any]") -> str:
    """List the first few items, and count the rest."""
    text = ", ".join(map(str, items[:_SHOWN]))
    if len(items) > _SHOWN:
        text += f" and {len(items) - _SHOWN} more"
    return text


def counted(count: int, noun: str) -> str:
    """Write "1 seg" or "1,200 segs"."""
    return f"{count:,} {_plural(noun, count)}"


def _plural(noun: str, count: int) -> str:
    return noun if count == 1 else noun + "s"
