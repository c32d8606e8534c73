"""Side numbers: twice the linedef, plus 1 for its back. A miniseg's side is NONE.

These work on one number in a kernel, and on whole columns outside.
"""

from typing import Any, TypeVar

from numpy.typing import NDArray

from nodeforge.core.jit import step

Number = TypeVar("Number", int, NDArray[Any])


@step
def side_of(line: Number, back: Any) -> Number:
    """Return the number of a linedef's front side, or of its back side if `back` is 1 or true."""
    side: Number = 2 * line + back
    return side


@step
def line_of(side: Number) -> Number:
    """Return the linedef that a side belongs to. NONE stays NONE."""
    line: Number = side >> 1
    return line


@step
def is_back(side: Number) -> Number:
    """Return 1 for a back side and 0 for a front side. NONE counts as a back side."""
    back: Number = side & 1
    return back
