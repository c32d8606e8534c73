"""Unpacking implode, a zip method of the early 1990s that no maintained library reads.

The stream starts with two or three prefix-code trees. After them, one bit says what comes
next: a literal byte, or a match, which repeats earlier output and is given as a distance and
a length. Each tree is turned into a table, so that a symbol is decoded by one look-up.
"""

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Buffer, Bytes, Indices, wide
from nodeforge.core.bits import read_bits
from nodeforge.core.jit import kernel, step

# Flags of an imploded member.
_LARGE_WINDOW = 2  # distances reach back 8 KiB, not 4
_HAS_LITERAL_TREE = 4

# The trees, in the order in which they are stored.
_LITERAL_TREE = 0
_LENGTH_TREE = 1
_DISTANCE_TREE = 2
_SYMBOL_COUNTS = (256, 64, 64)

_LONG_MATCH = 63  # after this length symbol comes a byte to add to it

# A table is indexed by the stream's next 16 bits. An entry holds the symbol in its high bits,
# and the length of the symbol's code in its low bits.
_LONGEST_CODE = 16
_TABLE_SIZE = 1 << _LONGEST_CODE
_CODE_LENGTH_BITS = 5
_CODE_LENGTH_MASK = (1 << _CODE_LENGTH_BITS) - 1


def explode(packed: Buffer, size: int, flags: int) -> bytes:
    """Return as much as can be decoded, up to `size`. The caller's checksum finds any damage."""
    data = np.frombuffer(bytes(packed), np.uint8)
    tables = np.zeros((len(_SYMBOL_COUNTS), _TABLE_SIZE), np.int32)

    start = 0
    first_tree = _LITERAL_TREE if flags & _HAS_LITERAL_TREE else _LENGTH_TREE
    for tree in range(first_tree, len(_SYMBOL_COUNTS)):
        if start >= len(data):
            return b""

        # A tree is stored as a count less one, and then that many runs of a byte each.
        run_count = int(data[start]) + 1
        start += 1
        runs = data[start : start + run_count]
        start += len(runs)

        if not _fill_table(tables[tree], runs, _SYMBOL_COUNTS[tree]):
            return b""

    tables = np.take(tables, _canonical_codes(), axis=1)
    out = np.empty(size, np.uint8)
    written = _decode(data, 8 * start, tables, flags, out)
    return out[:written].tobytes()


def _fill_table(table: Indices, runs: Bytes, symbol_count: int) -> bool:
    """Fill a table, indexed by canonical code, from a tree's runs. Tell if they are valid."""
    # A run's low half is a code length, and its high half counts symbols. Both are less one.
    code_lengths = np.repeat((runs & 15) + 1, (runs >> 4) + 1)

    # Canonical codes go to the shortest first. A code owns every index that starts with it.
    symbols = np.argsort(code_lengths, kind="stable")
    sorted_lengths = code_lengths[symbols].astype(np.int64)
    spans = 1 << (_LONGEST_CODE - sorted_lengths)
    if len(symbols) != symbol_count or spans.sum() > _TABLE_SIZE:
        return False

    entries = (symbols << _CODE_LENGTH_BITS) + sorted_lengths
    table[: spans.sum()] = np.repeat(entries, spans)
    return True


def _canonical_codes() -> NDArray[np.int64]:
    """Return the canonical code for each 16 bits, which are stored inverted and reversed."""
    inverted = ~np.arange(_TABLE_SIZE, dtype=np.int64)
    codes = np.zeros(_TABLE_SIZE, np.int64)
    for bit in range(_LONGEST_CODE):
        codes |= ((inverted >> bit) & 1) << (_LONGEST_CODE - 1 - bit)
    return codes


@step
def _read_symbol(packed: Bytes, position: int, tables: Indices, tree: int) -> tuple[int, int]:
    """Return the next symbol of a tree, and the position after its code."""
    entry = wide(tables[tree, read_bits(packed, position, _LONGEST_CODE)])
    symbol = entry >> _CODE_LENGTH_BITS
    code_length = entry & _CODE_LENGTH_MASK
    return symbol, position + code_length


@kernel
def _decode(packed: Bytes, position: int, tables: Indices, flags: int, out: Bytes) -> int:
    """Fill `out` from the stream at this bit position. Return how many bytes were written."""
    low_distance_bits = 7 if flags & _LARGE_WINDOW else 6
    shortest_match = 3 if flags & _HAS_LITERAL_TREE else 2

    written = 0
    while written < len(out) and position < 8 * len(packed):
        is_literal = read_bits(packed, position, 1)
        position += 1

        if is_literal:
            if flags & _HAS_LITERAL_TREE:
                byte, position = _read_symbol(packed, position, tables, _LITERAL_TREE)
            else:
                byte = read_bits(packed, position, 8)
                position += 8
            out[written] = byte
            written += 1
            continue

        # A distance's low bits are stored as they are, and its high bits as a symbol.
        low = read_bits(packed, position, low_distance_bits)
        position += low_distance_bits
        high, position = _read_symbol(packed, position, tables, _DISTANCE_TREE)
        distance = ((high << low_distance_bits) | low) + 1

        length, position = _read_symbol(packed, position, tables, _LENGTH_TREE)
        if length == _LONG_MATCH:
            length += read_bits(packed, position, 8)
            position += 8
        length += shortest_match

        # A match may reach back before the start, where it finds zeros.
        for _ in range(min(length, len(out) - written)):
            out[written] = out[written - distance] if distance <= written else 0
            written += 1

    return written
