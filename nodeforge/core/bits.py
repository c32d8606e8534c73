"""A square table of bits, one row per region, held once and shared by all threads."""

import numpy as np

from nodeforge.core.arrays import Bytes, Flags, Wide, unsigned
from nodeforge.core.jit import atomic_or, kernel, step
from nodeforge.core.threads import Threads

_SWAP_MASKS = np.array(
    [sum(1 << bit for bit in range(64) if not bit & 32 >> level) for level in range(6)], np.int64
)


class BitTable:
    def __init__(self, size: int) -> None:
        self.size, self.stride = size, (size + 63) // 64
        self.words = np.zeros(64 * self.stride * self.stride, np.int64)
        self.rows = self.words.reshape(-1, self.stride)[:size]

    def row_of(self, flags: Flags) -> Wide:
        padded = np.append(flags, np.zeros(-self.size % 64, np.bool_))
        return np.packbits(padded, bitorder="little").view(np.int64)

    def flags_of(self, rows: Wide) -> Flags:
        bits = np.unpackbits(rows.view(np.uint8), axis=-1, count=self.size, bitorder="little")
        return bits.view(np.bool_)

    def join(self, regions: Flags) -> None:
        """Let these regions all see each other."""
        np.bitwise_or(self.rows, self.row_of(regions), out=self.rows, where=regions[:, None])

    def seen_from(self, regions: Flags) -> Flags:
        return self.flags_of(np.bitwise_or.reduce(self.rows, where=regions[:, None], initial=0))

    def make_symmetric(self, threads: Threads) -> None:
        parts = min(self.stride // 16 + 1, 4 * threads.jobs)

        def mirror(part: int) -> None:
            _mirror(self.words, self.stride, part, parts, np.empty(64, np.int64))

        threads.run("", mirror, range(parts))

    def count(self) -> int:
        return sum(int(np.bitwise_count(rows.view(np.uint64)).sum()) for rows in self._blocks())

    def _blocks(self) -> list[Wide]:
        return np.array_split(self.rows, self.stride // 16 + 1)

    def into_reject(self) -> Bytes:
        """Invert the table and close up its rows, in place. It is of no more use afterward."""
        _pack_inverted(self.words, self.size, self.stride)
        return self.words.view(np.uint8)[: (self.size * self.size + 7) // 8]

    def to_pvs(self) -> bytes:
        return self.rows.view(np.uint8)[:, : (self.size + 7) // 8].tobytes()


@step
def or_into(words: Wide, row_start: int, bits: Wide, first: int, last: int) -> None:
    """OR some words into a row. Most bring nothing new, which one vector pass finds out."""
    news = 0
    for word in range(last - first):
        news |= bits[unsigned(first + word)] & ~words[unsigned(row_start + first + word)]
    if news:
        for word in range(first, last):
            if bits[word] & ~words[row_start + word]:
                atomic_or(words, row_start + word, bits[word])


@step
def _transpose(block: Wide) -> None:
    for level in range(6):
        width = 32 >> level
        for row in range(64):
            if not row & width:
                swapped = ((block[row] >> width) ^ block[row + width]) & _SWAP_MASKS[level]
                block[row] ^= swapped << width
                block[row + width] ^= swapped


@kernel
def _mirror(words: Wide, stride: int, part: int, parts: int, block: Wide) -> None:
    """OR each 64 x 64 block into its mirror image. Each pair belongs to one part alone."""
    for high in range(part, stride, parts):
        for low in range(high + 1):
            for source, target in ((high, low), (low, high)):
                anything = 0
                for row in range(64):
                    block[row] = words[(64 * source + row) * stride + target]
                    anything |= block[row]
                if anything:
                    _transpose(block)
                    for row in range(64):
                        words[(64 * target + row) * stride + source] |= block[row]


@kernel
def _pack_inverted(words: Wide, size: int, stride: int) -> None:
    pending = filled = written = 0
    for row in range(size):
        for word in range(stride):
            width = min(64, size - 64 * word)
            bits = ~words[row * stride + word] & (-1 if width == 64 else (1 << width) - 1)
            pending |= bits << filled
            if filled + width >= 64:
                words[written], written = pending, written + 1
                pending = (bits >> (64 - filled)) & ((1 << filled) - 1) if filled else 0
            filled = (filled + width) & 63
    if filled:
        words[written] = pending
