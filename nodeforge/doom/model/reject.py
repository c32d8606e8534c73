"""Reading the bits of a REJECT lump.

Bit `looker x sectors + target`, low bit first, is set if the target is hidden. Rows are not padded.
"""

import numpy as np
from numpy.typing import ArrayLike

from nodeforge.core.arrays import Buffer, Bytes, Flags
from nodeforge.core.jit import kernel, step

_ALL_HIDDEN = 0xFF
_BYTES_AT_ONCE = 1 << 20  # more would take more memory, and fewer more calls


def as_bytes(data: Buffer) -> Bytes:
    """Return a lump as an array. It is always read-only, so that kernels compile once."""
    return np.frombuffer(memoryview(data).toreadonly(), np.uint8)


def is_uniform(table: Bytes, size: int) -> bool:
    """Tell whether the table is mere filling: one byte repeated, or every pair alike."""
    whole_count, last_pairs = divmod(size * size, 8)
    if whole_count > 1:
        filler = table[0]
        last_differs = last_pairs and (table[whole_count] ^ filler) & ((1 << last_pairs) - 1)
        whole_bytes = table[:whole_count]
        return not last_differs and bool(whole_bytes.min() == whole_bytes.max())

    bits = np.unpackbits(table, count=size * size, bitorder="little")
    return len(np.unique(bits)) == 1


def count_bits(table: Bytes) -> int:
    """Count the set bits, a word at a time, and in parts since a table may take a gigabyte."""
    word_bytes = len(table) - len(table) % 8
    count = int.from_bytes(table[word_bytes:].tobytes()).bit_count()

    for start in range(0, word_bytes, _BYTES_AT_ONCE):
        part = table[start : min(start + _BYTES_AT_ONCE, word_bytes)]
        count += int(np.bitwise_count(part.view(np.uint64)).sum())
    return count


def count_visible(data: Buffer, size: int) -> int:
    """Count the ordered pairs that a table of exactly the right length leaves visible."""
    table = as_bytes(data)
    set_bits = count_bits(table)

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


def is_asymmetric(table: Bytes, judged: Flags) -> bool:
    """Tell whether one of the `judged` sectors sees another that cannot see it."""
    # Such a pair has one set bit and one clear bit, so it is enough to visit the rarer kind.
    mostly_hidden = 2 * count_bits(table) > 8 * len(table)
    return _has_unlike_mirror(table, judged, _ALL_HIDDEN if mostly_hidden else 0)


@kernel
def _has_unlike_mirror(table: Bytes, judged: Flags, usual_byte: int) -> bool:
    """Compare pairs with their mirror images, but for those in bytes of the usual value."""
    size = len(judged)
    for looker in range(size):
        if not judged[looker]:
            continue

        row_start = looker * size
        for byte in range(row_start >> 3, (row_start + size + 7) >> 3):
            if table[byte] == usual_byte:
                continue

            # The first and the last byte may be shared with other rows.
            first = 8 * byte - row_start
            for target in range(max(first, 0), min(first + 8, size)):
                differs = hides(table, size, looker, target) != hides(table, size, target, looker)
                if differs and judged[target]:
                    return True
    return False


@kernel
def count_revealed(old: Bytes, new: Bytes, counted: Flags) -> tuple[int, int]:
    """Count the pairs of `counted` sectors that only `new` shows, and all that it shows."""
    size = len(counted)
    revealed = 0
    visible = 0
    for looker in range(size):
        if not counted[looker]:
            continue

        row_start = looker * size
        for byte in range(row_start >> 3, (row_start + size + 7) >> 3):
            if new[byte] == _ALL_HIDDEN:
                continue

            first = 8 * byte - row_start
            for target in range(max(first, 0), min(first + 8, size)):
                is_seen = counted[target] and not hides(new, size, looker, target)
                visible += is_seen
                revealed += is_seen & hides(old, size, looker, target)
    return revealed, visible


@kernel
def hide_as_before(old: Bytes, new: Bytes, sectors: Flags) -> None:
    """Hide in `new` all that `old` hides from the flagged sectors, and of them."""
    size = len(sectors)
    for sector in range(size):
        if not sectors[sector]:
            continue
        for other in range(size):
            for bit in (sector * size + other, other * size + sector):
                new[bit >> 3] |= old[bit >> 3] & (1 << (bit & 7))
