"""The compression of PSX Doom's lumps."""

import numpy as np

from nodeforge.core.arrays import Buffer, Bytes, wide
from nodeforge.core.jit import kernel
from nodeforge.errors import FileError

_MOST_PER_BYTE = 8  # two bytes give at most sixteen


def unpack_lump(name: str, packed: Buffer, size: int) -> bytes:
    out = np.empty(max(0, min(size, _MOST_PER_BYTE * len(packed))), np.uint8)
    if _unpack(np.frombuffer(bytes(packed), np.uint8), out) != size or size < 0:
        raise FileError(f"the compressed lump {name} is damaged. Restore the file from a copy.")
    return out.tobytes()


@kernel
def _unpack(packed: Bytes, out: Bytes) -> int:
    """Return how many bytes were written before the end mark, a fault or a full table."""
    read = written = flags = 0
    while read < len(packed) and written < len(out):
        if flags <= 1:  # the ninth bit marks when eight items have passed
            flags, read = wide(packed[read]) | 0x100, read + 1
            continue
        if not flags & 1:
            out[written] = packed[read]
            read, written = read + 1, written + 1
        elif read + 1 < len(packed):
            back = 16 * packed[read] + (packed[read + 1] >> 4) + 1
            count, read = wide(packed[read + 1] & 15) + 1, read + 2
            if count == 1 or back > written or written + count > len(out):
                break
            for _ in range(count):
                out[written] = out[written - wide(back)]
                written += 1
        else:
            break
        flags >>= 1
    return written
