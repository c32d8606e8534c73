"""Rows of bits: sets of small numbers, and packed streams.

A table of sets is a 2-D array of 64-bit words, with one row for each set. Member m is bit
m % 64 of word m // 64, and the bits past the last possible member are zero.
"""

import numpy as np

from nodeforge.core.arrays import Bytes, Flags, Wide, unsigned, wide
from nodeforge.core.jit import atomic_or, kernel, step
from nodeforge.core.threads import Threads

WORD_BITS = 64
_WORD_SHIFT = 6  # a shift by this divides by WORD_BITS

_ROWS_PER_PART = 1024
"""Work on a whole table goes in parts of about this size. Smaller ones cost more calls."""

_PARTS_PER_JOB = 4
"""With several parts each, the threads finish at about the same time."""

_LOW_HALVES = np.array(
    [sum(1 << bit for bit in range(64) if not bit & width) for width in (32, 16, 8, 4, 2, 1)],
    np.int64,
)
"""Masks for the low half of a word, then for the low half of each half, and so on."""


@step
def words_for(members: int) -> int:
    """Return how many words a row needs to hold this many members."""
    return (members + WORD_BITS - 1) // WORD_BITS


@step
def word_of(member: int) -> int:
    """Return which word of a row holds a member."""
    return member >> _WORD_SHIFT


@step
def place_of(member: int) -> int:
    """Return which bit of its word a member is."""
    return member & (WORD_BITS - 1)


def empty_sets(count: int, members: int) -> Wide:
    """Return `count` empty sets, each with room for the numbers below `members`."""
    return np.zeros((count, words_for(members)), np.int64)


def set_sizes(sets: Wide) -> Wide:
    """Count the members of each set."""
    # As signed words, those with the top bit set would be counted by their absolute value.
    sizes: Wide = np.bitwise_count(sets.view(np.uint64)).sum(axis=1, dtype=np.int64)
    return sizes


@step
def has(sets: Wide, row: int, member: int) -> bool:
    word = sets[unsigned(row), unsigned(word_of(member))]
    return bool((word >> place_of(member)) & 1)


@step
def include(sets: Wide, row: int, member: int) -> None:
    sets[unsigned(row), unsigned(word_of(member))] |= 1 << place_of(member)


@step
def include_if(sets: Wide, row: int, member: int, wanted: bool) -> None:
    """Add a member if it is wanted. There is no branch, so a hot loop cannot mispredict one."""
    sets[unsigned(row), unsigned(word_of(member))] |= wide(wanted) << place_of(member)


@step
def exclude(sets: Wide, row: int, member: int) -> None:
    sets[unsigned(row), unsigned(word_of(member))] &= ~(1 << place_of(member))


@step
def or_into(words: Wide, row_start: int, bits: Wide, first: int, last: int) -> None:
    """OR words `first` up to `last` of a set into a row of a flattened table.

    Other threads may do the same to that row at the same time.
    """
    # Most calls bring nothing new, which one vector pass finds out without a slow atomic write.
    new_bits = 0
    for word in range(last - first):
        new_bits |= bits[unsigned(first + word)] & ~words[unsigned(row_start + first + word)]

    if new_bits:
        for word in range(first, last):
            if bits[word] & ~words[row_start + word]:
                atomic_or(words, row_start + word, bits[word])


class BitTable:
    """A square table of sets: a relation between `size` items, shared by all threads.

    `rows` has a set for each item, of `stride` words. `words` is the same memory flattened, and
    padded to a multiple of 64 rows so that it divides into square blocks.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self.stride = words_for(size)
        padded_rows = WORD_BITS * self.stride
        self.words = np.zeros(padded_rows * self.stride, np.int64)
        self.rows = self.words.reshape(-1, self.stride)[:size]

    def row_of(self, flags: Flags) -> Wide:
        """Pack one flag for each item into a set."""
        padding = np.zeros(-self.size % WORD_BITS, np.bool_)
        return np.packbits(np.append(flags, padding), bitorder="little").view(np.int64)

    def flags_of(self, rows: Wide) -> Flags:
        """Unpack one set, or several, into a flag for each item."""
        bits = np.unpackbits(rows.view(np.uint8), axis=-1, count=self.size, bitorder="little")
        return bits.view(np.bool_)

    def fill_diagonal(self) -> None:
        """Put each item in its own row."""
        items = np.arange(self.size)
        self.rows[items, items >> _WORD_SHIFT] |= 1 << (items & (WORD_BITS - 1))

    def fill_rows(self, items: Flags) -> None:
        """Put every item in the rows of the flagged ones."""
        self.rows[items] = self.row_of(np.ones(self.size, np.bool_))

    def join(self, items: Flags) -> None:
        """Put the flagged items all in each other's rows."""
        np.bitwise_or(self.rows, self.row_of(items), out=self.rows, where=items[:, None])

    def union_of(self, items: Flags) -> Flags:
        """Flag whatever is in the row of any flagged item."""
        return self.flags_of(np.bitwise_or.reduce(self.rows, where=items[:, None], initial=0))

    def make_symmetric(self, threads: Threads) -> None:
        """Wherever row a has b, give row b a."""
        parts = min(self._part_count(), _PARTS_PER_JOB * threads.jobs)

        def mirror(part: int) -> None:
            _mirror(self.words, self.stride, part, parts, np.empty(WORD_BITS, np.int64))

        threads.run("", mirror, range(parts))

    def count(self) -> int:
        """Count the bits that are set, in parts, so that a huge table needs no huge temporary."""
        parts = np.array_split(self.rows, self._part_count())
        return sum(int(np.bitwise_count(rows.view(np.uint64)).sum()) for rows in parts)

    def _part_count(self) -> int:
        return WORD_BITS * self.stride // _ROWS_PER_PART + 1


@step
def transpose(block: Wide) -> None:
    """Transpose 64 x 64 bits: swap the two off-diagonal quarters, then those of each quarter."""
    for level in range(_WORD_SHIFT):
        width = (WORD_BITS // 2) >> level
        for row in range(WORD_BITS):
            if not row & width:
                differing = ((block[row] >> width) ^ block[row + width]) & _LOW_HALVES[level]
                block[row] ^= differing << width
                block[row + width] ^= differing


@step
def _mirror_block(words: Wide, stride: int, down: int, across: int, block: Wide) -> None:
    """OR the block at this row and column of blocks, transposed, into its mirror image."""
    any_bits = 0
    for row in range(WORD_BITS):
        block[row] = words[(WORD_BITS * down + row) * stride + across]
        any_bits |= block[row]

    if any_bits:
        transpose(block)
        for row in range(WORD_BITS):
            words[(WORD_BITS * across + row) * stride + down] |= block[row]


@kernel
def _mirror(words: Wide, stride: int, part: int, parts: int, block: Wide) -> None:
    """OR each block into its mirror image. A pair belongs to one part, so threads never meet."""
    for high in range(part, stride, parts):
        for low in range(high + 1):
            for down, across in ((high, low), (low, high)):
                _mirror_block(words, stride, down, across, block)


@step
def read_bits(packed: Bytes, position: int, count: int) -> int:
    """Return up to 16 bits of a stream that puts the low bit first, as zip's methods do.

    The position counts bits. Past the end there are zeros.
    """
    first_byte = position >> 3
    skipped_bits = position & 7

    # Three bytes hold 16 bits wherever they start.
    window = 0
    for byte in range(first_byte, min(first_byte + 3, len(packed))):
        window |= wide(packed[byte]) << (8 * (byte - first_byte))

    mask = (1 << count) - 1
    return (window >> skipped_bits) & mask
