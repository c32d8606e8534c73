"""The public `Blockmap`."""

import numbers

import numpy as np
from numpy.typing import NDArray

from nodeforge.arguments import require_type
from nodeforge.doom.model import blockmap as inner
from nodeforge.errors import UsageError


class _OutsideGridError(UsageError, IndexError):
    """A wrong argument, which callers may also catch as the IndexError that it is."""


class Blockmap:
    """Which linedefs touch which 128-unit block. Get one from `build_blockmap`."""

    def __init__(self, _blockmap: inner.Blockmap) -> None:
        require_type("a Blockmap's argument", _blockmap, inner.Blockmap, "left to build_blockmap")
        self._blockmap = _blockmap

    @property
    def origin(self) -> tuple[int, int]:
        """The grid's south-west corner, in map units."""
        return self._blockmap.origin

    @property
    def columns(self) -> int:
        return self._blockmap.columns

    @property
    def rows(self) -> int:
        return self._blockmap.rows

    def lines_in(self, column: int, row: int) -> NDArray[np.int32]:
        """Return the linedefs in one block."""
        require_type("column", column, numbers.Integral, "a whole number")
        require_type("row", row, numbers.Integral, "a whole number")
        try:
            return self._blockmap.lines_in(column, row)
        except IndexError as error:
            raise _OutsideGridError(f"{error} of {self.columns} by {self.rows}.") from None

    def __repr__(self) -> str:
        return f"<Blockmap of {self.columns} by {self.rows} blocks>"
