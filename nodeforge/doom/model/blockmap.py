"""The collision grid, the same for every BLOCKMAP format."""

from dataclasses import dataclass

from nodeforge.core.arrays import Indices
from nodeforge.doom.model.units import FRACTION_BITS

BLOCK_BITS = FRACTION_BITS + 7
BLOCK = 1 << BLOCK_BITS
"""A block is 128 units square, and owns its west and south edges."""

_HEADER_WORDS = 4


@dataclass(frozen=True, eq=False)
class Blockmap:
    """Which lines touch which block. Only `origin`, `columns`, `rows` and `lines_in` are public."""

    origin: tuple[int, int]  # whole units
    columns: int
    rows: int
    lists: Indices  # each block's list, west to east and south row first
    starts: Indices  # list i holds the lines from starts[i] up to starts[i + 1]
    lines: Indices
    leading_zeros: bool = True  # in the lump, every list starts with a mark for Boom to skip

    def lines_in(self, column: int, row: int) -> Indices:
        """Return the linedefs in one block."""
        if not (0 <= column < self.columns and 0 <= row < self.rows):
            raise IndexError(f"block ({column}, {row}) is outside the grid")

        index = self.lists[row * self.columns + column]
        return self.lines[self.starts[index] : self.starts[index + 1]].copy()

    @property
    def marks_per_list(self) -> int:
        """Count the words of a list that are not lines: any leading 0, and the -1 at its end."""
        return 1 + self.leading_zeros

    @property
    def words(self) -> int:
        """Count the words of the lump: the header, the offsets, and each list with its marks."""
        list_count = len(self.starts) - 1
        return _HEADER_WORDS + len(self.lists) + self.marks_per_list * list_count + len(self.lines)

    @property
    def last_offset(self) -> int:
        """Return where the last list starts, which is the number that engines have a limit on."""
        last_length = int(self.starts[-1] - self.starts[-2])
        return self.words - self.marks_per_list - last_length
