"""The compression of PSX Doom's lumps.

A byte of flags, lowest bit first, describes the eight items after it. A 0 is a byte to take as
it is. A 1 is a copy of earlier output, in two bytes: 12 bits of distance back, then 4 bits of
count, each stored less one.
"""

import numpy as np

from nodeforge.core.arrays import Buffer, Bytes, wide
from nodeforge.core.jit import kernel
from nodeforge.errors import FileError

_MOST_PER_BYTE = 8  # a copy takes two bytes, and gives at most sixteen
_COUNT_BITS = 4
_COUNT_MASK = (1 << _COUNT_BITS) - 1
_END_MARK = 1  # a copy of this count ends the lump

# This bit is set above a byte's eight flags, and shifts down with them. When it alone is
# left, they are used up.
_ABOVE_FLAGS = 0x100
_NO_FLAGS_LEFT = 1


def unpack_lump(name: str, packed: Buffer, size: int) -> bytes:
    """Return a compressed lump's `size` bytes, or refuse it as damaged."""
    # The size comes from the file, so allot no more than these bytes could unpack to.
    room = min(size, _MOST_PER_BYTE * len(packed))
    out = np.empty(max(room, 0), np.uint8)

    written = _unpack(np.frombuffer(bytes(packed), np.uint8), out)
    if written != size:
        raise FileError(
            f"the compressed lump {name} is damaged. Restore the file from a copy.",
            "damaged-lump",
            lump=name,
        )
    return out.tobytes()


@kernel
def _unpack(packed: Bytes, out: Bytes) -> int:
    """Unpack into `out` until the end mark, a fault or a full table. Return the bytes written."""
    read = 0
    written = 0
    flags = _NO_FLAGS_LEFT
    while read < len(packed) and written < len(out):
        if flags == _NO_FLAGS_LEFT:
            flags = wide(packed[read]) | _ABOVE_FLAGS
            read += 1
            continue

        is_copy = flags & 1
        flags >>= 1
        if not is_copy:
            out[written] = packed[read]
            read += 1
            written += 1
            continue

        if read + 1 >= len(packed):
            break
        word = (wide(packed[read]) << 8) | wide(packed[read + 1])
        read += 2

        distance = (word >> _COUNT_BITS) + 1
        count = (word & _COUNT_MASK) + 1
        if count == _END_MARK or distance > written or written + count > len(out):
            break

        # Go a byte at a time, since a copy may read what it has just written.
        for _ in range(count):
            out[written] = out[written - distance]
            written += 1
    return written
