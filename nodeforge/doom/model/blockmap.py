"""The collision grid, the same for every BLOCKMAP format."""

from dataclasses import dataclass

from nodeforge.core.arrays import Indices
from nodeforge.doom.model.units import FRACTION_BITS

BLOCK_BITS = FRACTION_BITS + 7
BLOCK = 1 << BLOCK_BITS
"""A block is 128 units square, and owns its west and south edges."""


@dataclass(frozen=True, eq=False)
class Blockmap:
    """Which lines touch which block. Only `origin`, `columns`, `rows` and `lines_in` are public."""

    origin: tuple[int, int]  # whole units
    columns: int
    rows: int
    lists: Indices  # each block's list, west to east and south row first
    starts: Indices  # list i holds the lines from starts[i] up to starts[i + 1]
    lines: Indices

    def lines_in(self, column: int, row: int) -> Indices:
        """Return the linedefs in one block."""
        if not (0 <= column < self.columns and 0 <= row < self.rows):
            raise IndexError(f"block ({column}, {row}) is outside the grid")
        index = self.lists[row * self.columns + column]
        return self.lines[self.starts[index] : self.starts[index + 1]].copy()

    @property
    def words(self) -> int:
        """Count the header, the offsets, and each list with its two markers."""
        return 4 + len(self.lists) + 2 * (len(self.starts) - 1) + len(self.lines)

    @property
    def last_offset(self) -> int:
        return self.words - 2 - int(self.starts[-1] - self.starts[-2])
