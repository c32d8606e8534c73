"""Unpacking shrink, a zip method of the early 1990s that no maintained library reads.

Shrink is LZW. The stream is a run of codes, and each code stands for a string. Codes 0 to 255
are single bytes. Each code that is read defines one more: the previous string, followed by the
first byte of this one. Code 256 comes before a command, which either makes the codes one bit
wider or frees the strings that no other string extends.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Buffer, Bytes, Indices, wide
from nodeforge.core.bits import read_bits
from nodeforge.core.jit import kernel, step

_FIRST_WIDTH = 9  # bits in a code
_MAX_WIDTH = 13
_CODE_COUNT = 1 << _MAX_WIDTH

_CONTROL_CODE = 256
_FIRST_STRING_CODE = 257
_WIDEN_COMMAND = 1
_CLEAR_COMMAND = 2

_FREE = -2  # the prefix of a code that stands for nothing


class _Strings(NamedTuple):
    """One row per code. Its string is that of `prefix`, followed by `last_byte`."""

    prefix: Indices  # NONE for a single byte
    last_byte: Indices
    is_extended: Indices  # scratch space for `_free_leaves`


def unshrink(packed: Buffer, size: int) -> bytes:
    """Return as much as can be decoded, up to `size`. The caller's checksum finds any damage."""
    strings = _Strings(
        prefix=np.full(_CODE_COUNT, _FREE, np.int32),
        last_byte=np.arange(_CODE_COUNT, dtype=np.int32),
        is_extended=np.zeros(_CODE_COUNT, np.int32),
    )
    strings.prefix[:_FIRST_STRING_CODE] = NONE

    data = np.frombuffer(bytes(packed), np.uint8)
    out = np.empty(size, np.uint8)
    written = _decode(data, strings, out)
    return out[:written].tobytes()


@step
def _free_leaves(strings: _Strings) -> None:
    """Free the code of every string that is not the prefix of another."""
    for code in range(_CODE_COUNT):
        strings.is_extended[code] = 0

    for code in range(_CODE_COUNT):
        if strings.prefix[code] >= 0:
            strings.is_extended[strings.prefix[code]] = 1

    for code in range(_FIRST_STRING_CODE, _CODE_COUNT):
        if not strings.is_extended[code]:
            strings.prefix[code] = _FREE


@step
def _write_string(strings: _Strings, code: int, out: Bytes, start: int) -> int:
    """Write a code's string and return where it ends, or NONE if it is not a string that fits."""
    # Measure it first. In damaged data the prefixes may form a loop, or lead to a free code.
    end = start
    link = code
    while link >= 0 and end - start < _CODE_COUNT:
        end += 1
        link = wide(strings.prefix[link])
    if link != NONE or end > len(out):
        return NONE

    # Following the prefixes gives the bytes from last to first.
    for position in range(end - 1, start - 1, -1):
        out[position] = strings.last_byte[code]
        code = wide(strings.prefix[code])
    return end


@kernel
def _decode(packed: Bytes, strings: _Strings, out: Bytes) -> int:
    """Fill `out` from the stream of codes, and return how many bytes were written."""
    position = 0  # in bits
    width = _FIRST_WIDTH
    written = 0
    previous_code = NONE
    previous_start = 0  # where its string is in `out`
    new_code = _FIRST_STRING_CODE

    while position + width <= 8 * len(packed) and written < len(out) and width <= _MAX_WIDTH:
        code = read_bits(packed, position, width)
        position += width

        if code == _CONTROL_CODE:
            command = read_bits(packed, position, width)
            position += width
            if command == _WIDEN_COMMAND:
                width += 1
            elif command == _CLEAR_COMMAND:
                _free_leaves(strings)
                new_code = _FIRST_STRING_CODE
            continue

        # A new string takes the lowest free code.
        while new_code < _CODE_COUNT and strings.prefix[new_code] != _FREE:
            new_code += 1

        # The code just read may be the new one itself. Its last byte then equals its first.
        adds_string = previous_code != NONE and new_code < _CODE_COUNT
        if adds_string:
            strings.prefix[new_code] = previous_code
            strings.last_byte[new_code] = out[previous_start]

        end = _write_string(strings, code, out, written)
        if end == NONE:
            break
        if adds_string:
            strings.last_byte[new_code] = out[written]

        previous_code = code
        previous_start = written
        written = end

    return written
