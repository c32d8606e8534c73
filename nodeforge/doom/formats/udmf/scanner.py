"""The TEXTMAP scanner: from bytes to a table of assignments, a batch at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Bytes, Floats, Indices, Wide, take, unsigned
from nodeforge.core.jit import kernel, step
from nodeforge.core.scanning import (
    DIGIT,
    LOWER_CASE,
    byte_at,
    decimal_at,
    digits_at,
    opens_comment,
    skip_blank,
)
from nodeforge.core.text import line_and_column
from nodeforge.errors import MapError

BLOCKS = ("", "vertex", "linedef", "sidedef", "sector", "thing")
"""Numbered by position. The first is the file's top level; unknown blocks come after the last."""

ABSENT, INTEGER, FLOAT, BOOLEAN, STRING, KEYWORD = range(6)

_BATCH = 1 << 13
_IS_NAME = np.array([chr(c).isalnum() or chr(c) == "_" for c in range(128)] + [False] * 128)
_QUOTE, _BACKSLASH, _OPEN, _CLOSE, _EQUALS, _SEMICOLON, _SLASH = b'"\\{}=;/'
_PLUS, _MINUS, _ZERO, _X = b"+-0x"

_FAULTS = (
    "",
    "a key or a block's name should start here",
    "= or { should follow the name",
    "a number, a string or a keyword should follow the =",
    "a ; should follow the value",
    "a block starts inside another, so a } is missing",
    "this string has no closing quote",
    "the text ends inside a block, so a } is missing",
    "this comment has no closing */",
)
_NO_NAME, _NO_SIGN, _NO_VALUE, _NO_SEMICOLON, _NESTED, _OPEN_STRING, _OPEN_BLOCK = range(1, 8)
_OPEN_COMMENT = 8
_POSITION, _BLOCK, _FAULT = range(3)


class Assignments(NamedTuple):
    """One row per `key = value;`. The value of a string or keyword is its position."""

    block: Indices
    index_in: Indices  # the block's rank among those of its type
    key: Wide  # see `name_hash`
    position: Wide
    kind: Indices
    value: Floats


def name_hash(name: str) -> int:
    """Return the number that the scanner gives a key, whatever its case."""
    digest = 0
    for code in name.encode():
        digest = (digest * 0x100000001B3 + (code | LOWER_CASE)) % 2**64
    return digest - 2**64 * (digest >= 2**63)


_BLOCK_HASHES = np.array([name_hash(name) for name in BLOCKS])
_TRUE, _FALSE = name_hash("true"), name_hash("false")


def scan(text: Bytes, counts: Wide) -> Iterator[Assignments]:
    """Yield batches that share one table, and count each type of block in `counts`."""
    state = np.zeros(3, np.int64)
    size = min(_BATCH, len(text) // 4 + 1)
    (block, index, kind), (key, position) = (
        np.empty((3, size), np.int32),
        np.empty((2, size), np.int64),
    )
    table = Assignments(block, index, key, position, kind, np.empty(size))
    counts[0], filled = 1, size
    while filled == size:
        filled = _scan(text, state, counts, table)
        if state[_FAULT]:
            where = line_and_column(text, int(state[_POSITION]))
            raise MapError(f"TEXTMAP {where}: {_FAULTS[state[_FAULT]]}. Mend it in a text editor.")
        yield take(table, slice(filled))


@step
def _name(text: Bytes, position: int) -> tuple[int, int]:
    digest = 0
    while _IS_NAME[unsigned(byte_at(text, position))]:
        digest = digest * 0x100000001B3 + (byte_at(text, position) | LOWER_CASE)
        position += 1
    return position, digest


@step
def _number(text: Bytes, start: int) -> tuple[int, int, float]:
    """Return the end, the kind and the value, of a number without a sign."""
    zero = byte_at(text, start) == _ZERO
    if zero and byte_at(text, start + 1) | LOWER_CASE == _X:
        end, total, _ = digits_at(text, start + 2, 16, 0)
        return end, INTEGER if end > start + 2 else ABSENT, float(total)
    end, whole, value = decimal_at(text, start)
    if whole and zero and end > start + 1:
        octal_end, octal, _ = digits_at(text, start, 8, 0)
        value = float(octal) if octal_end == end else value
    return end, ABSENT if end == start else INTEGER if whole else FLOAT, value


@step
def _value(text: Bytes, start: int) -> tuple[int, int, float]:
    code = byte_at(text, start)
    if code == _QUOTE:
        end = start + 1
        while end < len(text) and byte_at(text, end) != _QUOTE:
            end += 2 if byte_at(text, end) == _BACKSLASH else 1
        return end + 1, STRING, float(start)
    if _IS_NAME[code] and DIGIT[code] > 9:
        end, digest = _name(text, start)
        if digest in (_TRUE, _FALSE):
            return end, BOOLEAN, 1.0 if digest == _TRUE else 0.0
        return end, KEYWORD, float(start)
    end, kind, value = _number(text, start + (code in (_PLUS, _MINUS)))
    return end, kind, -value if code == _MINUS else value


@step
def _fail(text: Bytes, state: Wide, position: int, fault: int) -> int:
    state[_POSITION], state[_FAULT] = (
        position,
        _OPEN_COMMENT if opens_comment(text, position) else fault,
    )
    return 0


@kernel
def _scan(text: Bytes, state: Wide, counts: Wide, out: Assignments) -> int:
    """Fill `out` from where the last call stopped, and return the number of rows."""
    position, block, row = state[_POSITION], state[_BLOCK], 0
    while row < len(out.key):  # each pass moves on through the text
        start = skip_blank(text, position)
        if start >= len(text):
            return _fail(text, state, len(text), _OPEN_BLOCK) if block else row
        if block and byte_at(text, start) == _CLOSE:
            position, block = start + 1, 0
            continue
        position, key = _name(text, start)
        if position == start or DIGIT[byte_at(text, start)] <= 9:
            return _fail(text, state, start, _NO_NAME)
        position = skip_blank(text, position)
        if byte_at(text, position) == _OPEN:
            if block:
                return _fail(text, state, start, _NESTED)
            position, block = position + 1, 1
            while block < len(_BLOCK_HASHES) and _BLOCK_HASHES[block] != key:
                block += 1
            counts[block] += 1
            continue
        if byte_at(text, position) != _EQUALS:
            return _fail(text, state, position, _NO_SIGN)
        position = skip_blank(text, position + 1)
        end, kind, value = _value(text, position)
        if kind == ABSENT or end > len(text):
            return _fail(text, state, position, _NO_VALUE if kind == ABSENT else _OPEN_STRING)
        position = skip_blank(text, end)
        if byte_at(text, position) != _SEMICOLON:
            return _fail(
                text, state, position if byte_at(text, position) == _SLASH else end, _NO_SEMICOLON
            )
        out.block[row], out.index_in[row], out.key[row] = block, counts[block] - 1, key
        out.position[row], out.kind[row], out.value[row] = start, kind, value
        position, row = position + 1, row + 1
    state[_POSITION], state[_BLOCK] = position, block
    return row
