"""A table of who sees whom as the bits of a REJECT or GL_PVS lump."""

import numpy as np

from nodeforge.core.arrays import Bytes, Wide
from nodeforge.core.bits import WORD_BITS, BitTable, place_of
from nodeforge.core.jit import kernel, step


def into_reject(table: BitTable) -> Bytes:
    """Turn a table into REJECT, which sets the bit of a hidden pair and does not pad its rows.

    The table may take a gigabyte, so this is done in place. It is of no more use afterward.
    """
    _pack_inverted(table.words, table.size, table.stride)
    byte_count = (table.size * table.size + 7) // 8
    return table.words.view(np.uint8)[:byte_count]


def to_pvs(table: BitTable) -> bytes:
    """Return GL_PVS, which sets the bit of a visible pair and pads each row to a whole byte."""
    row_bytes = (table.size + 7) // 8
    return table.rows.view(np.uint8)[:, :row_bytes].tobytes()


@step
def _low_bits(count: int) -> int:
    """Return a mask of the lowest 0 to 64 bits."""
    return -1 if count == WORD_BITS else (1 << count) - 1


@kernel
def _pack_inverted(words: Wide, size: int, stride: int) -> None:
    """Invert the bits and close up the rows. Writing never overtakes reading."""
    pending = 0  # the word being put together
    filled = 0  # how many bits it has so far
    written = 0

    for row in range(size):
        for word in range(stride):
            width = min(WORD_BITS, size - WORD_BITS * word)
            bits = ~words[row * stride + word] & _low_bits(width)
            pending |= bits << filled

            if filled + width >= WORD_BITS:
                words[written] = pending
                written += 1

                # The bits that did not fit start the next word. The mask drops the sign's copies.
                pending = 0
                if filled:
                    pending = (bits >> (WORD_BITS - filled)) & _low_bits(filled)

            filled = place_of(filled + width)

    if filled:
        words[written] = pending
