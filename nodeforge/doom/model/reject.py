"""Reading the bits of a REJECT lump, and what marks one as made by hand."""

import numpy as np
from numpy.typing import ArrayLike

from nodeforge.core.arrays import Buffer, Bytes, Flags
from nodeforge.core.jit import kernel, step

HAND_MADE_SHARE = 0.08
"""A table that hides more than this share of the visible pairs was not computed from them.

We count grazing lines, which other builders hide: 110 computed tables hid up to 5.4%.
"""


def as_bytes(data: Buffer) -> Bytes:
    return np.frombuffer(memoryview(data).toreadonly(), np.uint8)


def is_uniform(table: Bytes, size: int) -> bool:
    """Tell whether the table is mere filling: one byte repeated, or every pair alike."""
    whole = table[: size * size // 8]
    if len(whole) > 1:
        return bool(whole.min() == whole.max())
    return len(np.unique(np.unpackbits(table, count=size * size, bitorder="little"))) == 1


def count_visible(data: Buffer, size: int) -> int:
    table, spare = as_bytes(data), -size * size % 8
    hidden = (
        int(np.bitwise_count(table).sum(dtype=np.int64)) - (int(table[-1]) >> 8 - spare).bit_count()
    )
    return size * size - hidden


def unpack_seen(data: Buffer, size: int) -> Flags:
    hidden = np.unpackbits(as_bytes(data), count=size * size, bitorder="little")
    seen: Flags = (hidden == 0).reshape(size, size)
    return seen


def pack_seen(seen: Flags) -> bytes:
    return np.packbits(~seen, axis=None, bitorder="little").tobytes()


def hidden_pairs(table: Bytes, size: int, lookers: ArrayLike, targets: ArrayLike) -> Flags:
    bits = np.asarray(lookers, np.int64) * size + np.asarray(targets)
    hidden: Flags = table[bits >> 3] >> (bits & 7) & 1 == 1
    return hidden


@step
def hides(table: Bytes, size: int, looker: int, target: int) -> bool:
    bit = looker * size + target
    return bool(table[bit >> 3] >> (bit & 7) & 1)


@kernel
def is_lopsided(table: Bytes, used: Flags) -> bool:
    """Tell whether the table is asymmetric or hides a sector from itself, as no geometry is."""
    size = len(used)
    for first in range(0, size, 512):  # in strips, since one of the two reads is by column
        for looker in range(first, size):
            for target in range(first, min(first + 512, looker + 1) if used[looker] else 0):
                back = target != looker and hides(table, size, target, looker)
                if hides(table, size, looker, target) != back and used[target]:
                    return True
    return False
