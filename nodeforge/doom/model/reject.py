"""Reading the bits of a REJECT lump, and what marks one as made by hand.

Bit `looker x sectors + target`, low bit first, is set if the target is hidden. Rows are not padded.
"""

import numpy as np
from numpy.typing import ArrayLike

from nodeforge.core.arrays import Buffer, Bytes, Flags
from nodeforge.core.jit import kernel, step

HAND_MADE_SHARE = 0.08
"""A table that hides more than this share of the visible pairs was not computed from them.

We count grazing lines, which other builders hide: 110 computed tables hid up to 5.4%.
"""

_STRIP = 512


def as_bytes(data: Buffer) -> Bytes:
    """Return a lump as an array. It is always read-only, so that kernels compile once."""
    return np.frombuffer(memoryview(data).toreadonly(), np.uint8)


def is_uniform(table: Bytes, size: int) -> bool:
    """Tell whether the table is mere filling: one byte repeated, or every pair alike."""
    whole_bytes = table[: size * size // 8]
    if len(whole_bytes) > 1:
        return bool(whole_bytes.min() == whole_bytes.max())

    bits = np.unpackbits(table, count=size * size, bitorder="little")
    return len(np.unique(bits)) == 1


def count_visible(data: Buffer, size: int) -> int:
    """Count the ordered pairs that a table of exactly the right length leaves visible."""
    table = as_bytes(data)
    set_bits = int(np.bitwise_count(table).sum(dtype=np.int64))

    # The high bits of the last byte belong to no pair.
    spare_count = -(size * size) % 8
    spare_bits = int(table[-1]) >> (8 - spare_count)
    return size * size - (set_bits - spare_bits.bit_count())


def unpack_seen(data: Buffer, size: int) -> Flags:
    """Return a square of flags: whether the row's sector may see the column's."""
    hidden = np.unpackbits(as_bytes(data), count=size * size, bitorder="little")
    seen: Flags = (hidden == 0).reshape(size, size)
    return seen


def pack_seen(seen: Flags) -> bytes:
    """Return the lump for a square of flags."""
    return np.packbits(~seen, axis=None, bitorder="little").tobytes()


def hidden_pairs(table: Bytes, size: int, lookers: ArrayLike, targets: ArrayLike) -> Flags:
    """Look up many pairs at once."""
    bits = np.asarray(lookers, np.int64) * size + np.asarray(targets)
    hidden: Flags = ((table[bits >> 3] >> (bits & 7)) & 1) == 1
    return hidden


@step
def hides(table: Bytes, size: int, looker: int, target: int) -> bool:
    """Look up one pair."""
    bit = looker * size + target
    return bool((table[bit >> 3] >> (bit & 7)) & 1)


@kernel
def is_lopsided(table: Bytes, used: Flags) -> bool:
    """Tell whether the table is asymmetric or hides a sector from itself, as no geometry does."""
    size = len(used)

    # One of each pair's two reads goes down a column, so strips keep it in the cache.
    for first in range(0, size, _STRIP):
        for looker in range(first, size):
            if not used[looker]:
                continue

            for target in range(first, min(first + _STRIP, looker + 1)):
                expected = target != looker and hides(table, size, target, looker)
                if hides(table, size, looker, target) != expected and used[target]:
                    return True
    return False
