"""Shrink and implode: the zip methods of the early 1990s, which no kept library reads."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Buffer, Bytes, Indices, wide
from nodeforge.core.jit import kernel, step

_CONTROL, _CODES, _FREE = 256, 1 << 13, -2
_LONGEST_CODE = 16
_LARGE_WINDOW, _LITERAL_TREE = 2, 4  # flags of an imploded member


class _Strings(NamedTuple):
    prefix: Indices  # NONE for a single byte
    last: Indices
    marked: Indices


def unshrink(packed: Buffer, size: int) -> bytes:
    """Return what can be decoded. The caller's checksum finds any damage."""
    out, prefix = np.empty(size, np.uint8), np.full(_CODES, _FREE, np.int32)
    prefix[: _CONTROL + 1] = NONE
    strings = _Strings(prefix, np.arange(_CODES, dtype=np.int32), np.zeros(_CODES, np.int32))
    return out[: _unshrink(np.frombuffer(bytes(packed), np.uint8), strings, out)].tobytes()


@step
def _bits(packed: Bytes, position: int, count: int) -> int:
    """Read up to 16 bits, low bit first. Past the end there are zeros."""
    window = 0
    for byte in range(position >> 3, min((position >> 3) + 3, len(packed))):
        window |= wide(packed[byte]) << 8 * (byte - (position >> 3))
    return window >> (position & 7) & ((1 << count) - 1)


@step
def _free_leaves(strings: _Strings) -> None:
    for code in range(_CODES):
        strings.marked[code] = 0
    for code in range(_CODES):
        if strings.prefix[code] >= 0:
            strings.marked[strings.prefix[code]] = 1
    for code in range(_CONTROL + 1, _CODES):
        if not strings.marked[code]:
            strings.prefix[code] = _FREE


@step
def _spell(strings: _Strings, code: int, out: Bytes, start: int) -> int:
    """Write a code's string and return where it ends, or NONE if it is not a string that fits."""
    end, link = start, code
    while link >= 0 and end - start < _CODES:
        end, link = end + 1, wide(strings.prefix[link])
    if link != NONE or end > len(out):
        return NONE
    for position in range(end - 1, start - 1, -1):
        out[position], code = strings.last[code], wide(strings.prefix[code])
    return end


@kernel
def _unshrink(packed: Bytes, strings: _Strings, out: Bytes) -> int:
    position, width, written = 0, 9, 0
    previous, previous_start, free = NONE, 0, _CONTROL + 1
    while position + width <= 8 * len(packed) and written < len(out) and width <= 13:
        code, position = _bits(packed, position, width), position + width
        if code == _CONTROL:
            order, position = _bits(packed, position, width), position + width
            width += order == 1
            if order == 2:
                _free_leaves(strings)
                free = _CONTROL + 1
            continue
        while free < _CODES and strings.prefix[free] != _FREE:
            free += 1
        grows = previous != NONE and free < _CODES
        if grows:  # this code may already use the new entry, whose last byte is then its first
            strings.prefix[free], strings.last[free] = previous, out[previous_start]
        end = _spell(strings, code, out, written)
        if end == NONE:
            break
        if grows:
            strings.last[free] = out[written]
        previous, previous_start, written = code, written, end
    return written


def explode(packed: Buffer, size: int, flags: int) -> bytes:
    """Return what can be decoded. The caller's checksum finds any damage."""
    data, start = np.frombuffer(bytes(packed), np.uint8), 0
    # For each tree, by the next 16 bits: 32 x the symbol + the length of its code.
    tables = np.zeros((3, 1 << _LONGEST_CODE), np.int32)
    for tree in range(0 if flags & _LITERAL_TREE else 1, 3):
        runs = data[start + 1 : start + 2 + int(data[start])] if start < len(data) else data[:0]
        lengths, start = np.repeat((runs & 15) + 1, (runs >> 4) + 1), start + 1 + len(runs)
        order = np.argsort(lengths, kind="stable")
        spans = 1 << (_LONGEST_CODE - lengths[order].astype(np.int64))
        if len(lengths) != (64 if tree else 256) or spans.sum() > tables.shape[1]:
            return b""
        tables[tree, : spans.sum()] = np.repeat(32 * order + lengths[order], spans)
    # The codes are canonical, but stored inverted and with their first bit lowest.
    turned = sum((~np.arange(1 << 16) >> bit & 1) << 15 - bit for bit in range(16))
    out = np.empty(size, np.uint8)
    return out[: _explode(data, 8 * start, np.take(tables, turned, axis=1), flags, out)].tobytes()


@step
def _symbol(packed: Bytes, position: int, tables: Indices, tree: int) -> tuple[int, int]:
    entry = wide(tables[tree, _bits(packed, position, _LONGEST_CODE)])
    return entry >> 5, position + (entry & 31)


@kernel
def _explode(packed: Bytes, position: int, tables: Indices, flags: int, out: Bytes) -> int:
    low_bits, written = 7 if flags & _LARGE_WINDOW else 6, 0
    while written < len(out) and position < 8 * len(packed):
        is_literal, position = _bits(packed, position, 1), position + 1
        if is_literal:
            byte, end = _bits(packed, position, 8), position + 8
            if flags & _LITERAL_TREE:
                byte, end = _symbol(packed, position, tables, 0)
            out[written], written, position = byte, written + 1, end
            continue
        low = _bits(packed, position, low_bits)
        high, position = _symbol(packed, position + low_bits, tables, 2)
        count, position = _symbol(packed, position, tables, 1)
        if count == 63:
            count, position = count + _bits(packed, position, 8), position + 8
        back = (high << low_bits | low) + 1
        for _ in range(min(count + (3 if flags & _LITERAL_TREE else 2), len(out) - written)):
            out[written] = out[written - back] if back <= written else 0
            written += 1
    return written
