"""Reading the bit streams of zip's old methods, which put the low bit first."""

from nodeforge.core.arrays import Bytes, wide
from nodeforge.core.jit import step


@step
def read_bits(packed: Bytes, position: int, count: int) -> int:
    """Return up to 16 bits from a position that counts bits. Past the end there are zeros."""
    first_byte = position >> 3
    skipped_bits = position & 7

    # Three bytes hold 16 bits wherever they start.
    window = 0
    for byte in range(first_byte, min(first_byte + 3, len(packed))):
        window |= wide(packed[byte]) << (8 * (byte - first_byte))

    mask = (1 << count) - 1
    return (window >> skipped_bits) & mask
