"""The TEXTMAP scanner: from bytes to a table of assignments, a batch at a time.

A TEXTMAP is assignments, `key = value;`, which stand at the top level or in a block,
`name { ... }`. A kernel cannot make strings, so it gives each name as a hash and a position in
the text, and each string as a position. Different names can have one hash, so a match is always
confirmed by `same_name`.

Engines take more than UDMF's grammar, and so does this. For ZDoom any word or string is a key, a
sign may precede any value, and numbers have C's suffixes. DSDA-Doom passes over whatever an unknown
key or block holds, so those need only end properly.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Bytes, Floats, Indices, Wide, take, unsigned, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.text import (
    DIGIT,
    LOWER_CASE,
    byte_at,
    decimal_at,
    digits_at,
    ends_line,
    line_and_column,
    opens_comment,
    skip_blank,
)
from nodeforge.doom.formats.udmf.keys import DSDA_KEYS, ETERNITY_KEYS
from nodeforge.errors import MapError

BLOCKS = ("", "vertex", "linedef", "sidedef", "sector", "thing")
"""Numbered by position. The first is the file's top level. Unknown blocks are passed over."""

TOP_LEVEL = 0
_UNKNOWN_BLOCK = len(BLOCKS)

# The kinds of value.
ABSENT, INTEGER, FLOAT, BOOLEAN, STRING, KEYWORD = range(6)

# Assignments in a batch. More would take fewer calls, and fewer would stay in a smaller cache.
_BATCH = 1 << 13
_SHORTEST_ASSIGNMENT = len("x=1;")
_HASH_MULTIPLIER = 0x100000001B3

_IS_NAME = np.array([chr(c).isalnum() or chr(c) == "_" for c in range(128)] + [False] * 128)
_IS_KEY = np.array([c > ord(" ") and chr(c) not in '{}=;"' for c in range(256)])
_LAST_ASCII = 127
_ODD_KEY = 0  # in place of a hash, for a key that is no plain name
_QUOTE = ord('"')
_APOSTROPHE = ord("'")
_HASH_MARK = ord("#")
_BACKSLASH = ord("\\")
_OPEN = ord("{")
_CLOSE = ord("}")
_EQUALS = ord("=")
_SEMICOLON = ord(";")
_SLASH = ord("/")
_PLUS = ord("+")
_MINUS = ord("-")
_ZERO = ord("0")
_X = ord("x")
_F, _L, _U = b"flu"

_NO_FAULT = 0
_NO_NAME = 1
_NO_SIGN = 2
_NO_VALUE = 3
_NO_SEMICOLON = 4
_NESTED = 5
_OPEN_STRING = 6
_OPEN_BLOCK = 7
_OPEN_COMMENT = 8
_HIDDEN_CHARACTER = 9
_COMPLAINTS = {
    _NO_NAME: "a key or a block's name should start here",
    _NO_SIGN: "= or { should follow the name",
    _NO_VALUE: "a number, a string or a keyword should follow the =",
    _NO_SEMICOLON: "a ; should follow the value",
    _NESTED: "a block starts inside another, so a } is missing",
    _OPEN_STRING: "this string has no closing quote",
    _OPEN_BLOCK: "the text ends inside a block, so a } is missing",
    _OPEN_COMMENT: "this comment has no closing */",
    _HIDDEN_CHARACTER: "this name has a character in it that is not ASCII, and may be invisible",
}


class _Stop(NamedTuple):
    """Where a batch ended, and why."""

    position: int  # of the fault, if there is one
    block: int  # the type of the block that is open there
    rows: int
    fault: int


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
        digest = (digest * _HASH_MULTIPLIER + (code | LOWER_CASE)) % 2**64

    # The kernel's sum wraps as a signed 64-bit number.
    return digest - 2**64 if digest >= 2**63 else digest


def spellings_of(names: Sequence[str]) -> tuple[Bytes, Indices]:
    """Return some names as one text for `same_name`, and where each starts in it."""
    spelled = [name.encode() + b" " for name in names]
    lengths = np.array([len(each) for each in spelled], np.int32)
    return np.array(list(b"".join(spelled)), np.uint8), np.cumsum(lengths, dtype=np.int32) - lengths


_BLOCK_HASHES = np.array([name_hash(name) for name in BLOCKS])
_BLOCK_SPELLINGS, _BLOCK_STARTS = spellings_of(BLOCKS)
_TRUE = np.array(list(b"true"), np.uint8)
_FALSE = np.array(list(b"false"), np.uint8)
_REGION = np.array(list(b"region"), np.uint8)
_END_REGION = np.array(list(b"endregion"), np.uint8)

# The keys that engines read. A block's name counts as a key of the top level.
_KNOWN = sorted({*DSDA_KEYS, *ETERNITY_KEYS, *[("", name) for name in BLOCKS if name]})
_KNOWN_BLOCKS = np.array([BLOCKS.index(block) for block, _ in _KNOWN])
_KNOWN_HASHES = np.array([name_hash(key) for _, key in _KNOWN])


def scan(text: Bytes, counts: Wide) -> Iterator[Assignments]:
    """Yield the text's assignments in batches, and count each type of block in `counts`.

    The batches share one table, so each overwrites the one before.
    """
    size = min(_BATCH, len(text) // _SHORTEST_ASSIGNMENT + 1)
    table = Assignments(
        block=np.empty(size, np.int32),
        index_in=np.empty(size, np.int32),
        key=np.empty(size, np.int64),
        position=np.empty(size, np.int64),
        kind=np.empty(size, np.int32),
        value=np.empty(size, np.float64),
    )
    counts[TOP_LEVEL] = 1

    # Only a full batch can have left text unread.
    stop = _Stop(position=0, block=TOP_LEVEL, rows=size, fault=_NO_FAULT)
    while stop.rows == size:
        stop = _Stop(*_scan(text, stop.position, stop.block, counts, table))
        if stop.fault != _NO_FAULT:
            where = line_and_column(text, stop.position)
            complaint = _COMPLAINTS[stop.fault]
            raise MapError(
                f"TEXTMAP {where}: {complaint}. Mend it in a text editor.",
                "udmf-syntax",
                where=where,
            )
        yield take(table, slice(stop.rows))


@step
def _is_digit(code: int) -> bool:
    return bool(DIGIT[code] <= 9)


@step
def _name(text: Bytes, position: int) -> tuple[int, int]:
    """Read a name, and return its end and its `name_hash`."""
    digest = 0
    while _IS_NAME[unsigned(byte_at(text, position))]:
        digest = digest * _HASH_MULTIPLIER + (byte_at(text, position) | LOWER_CASE)
        position += 1
    return position, digest


@step
def _is_known(block: int, digest: int) -> bool:
    """Say whether engines read a key. It is slow, and only asked about irregular text."""
    for known in range(len(_KNOWN_HASHES)):
        if _KNOWN_HASHES[known] == digest and _KNOWN_BLOCKS[known] == block:
            return True
    return False


@step
def _string_end(text: Bytes, start: int) -> int:
    """Return the end of a string. Without its closing quote, that is past the end of the text."""
    end = start + 1
    while end < len(text) and byte_at(text, end) != _QUOTE:
        end += 2 if byte_at(text, end) == _BACKSLASH else 1
    return end + 1


@step
def _continues_key(text: Bytes, position: int) -> bool:
    code = byte_at(text, position)
    if code == _SLASH:
        return byte_at(text, position + 1) != _SLASH and not opens_comment(text, position)
    return bool(_IS_KEY[unsigned(code)])


@step
def _key(text: Bytes, start: int, block: int) -> tuple[int, int, int, int]:
    """Read a key or a block's name. Return where its letters start, its end, hash and fault."""
    if byte_at(text, start) == _QUOTE:
        end = _string_end(text, start)
        name_end, digest = _name(text, start + 1)
        if end > len(text):
            return start, end, wide(_ODD_KEY), wide(_OPEN_STRING)
        if name_end + 1 == end:
            return start + 1, end, digest, wide(_NO_FAULT)
        return start, end, wide(_ODD_KEY), wide(_NO_FAULT)

    end, digest = _name(text, start)
    if not _continues_key(text, end):
        return start, end, digest, wide(_NO_FAULT if end > start else _NO_NAME)

    # A no-break space must not turn a known key into an unknown one, so hash the ASCII alone.
    while _continues_key(text, end):
        if byte_at(text, end) <= _LAST_ASCII:
            digest = digest * _HASH_MULTIPLIER + (byte_at(text, end) | LOWER_CASE)
        end += 1
    fault = _HIDDEN_CHARACTER if _is_known(block, digest) else _NO_FAULT
    return start, end, wide(_ODD_KEY), wide(fault)


@step
def _opens_region(text: Bytes, position: int) -> bool:
    """Say whether a line is one of the folding marks that ZDoom reads as comments."""
    if byte_at(text, position) != _HASH_MARK:
        return False
    word = position + 1
    return same_name(text, word, _REGION, 0) or same_name(text, word, _END_REGION, 0)


@step
def _next_mark(text: Bytes, position: int) -> int:
    """Find the next brace, = or ; outside strings and comments, or where the text gives out."""
    position = skip_blank(text, position)
    while position < len(text) and not opens_comment(text, position):
        code = byte_at(text, position)
        if code in (_OPEN, _CLOSE, _EQUALS, _SEMICOLON):
            break

        end = _string_end(text, position) if code == _QUOTE else position + 1
        position = skip_blank(text, max(end, _quoted_name_end(text, position)))
    return min(position, len(text))


@step
def _quoted_name_end(text: Bytes, start: int) -> int:
    """Return the end of a 'name' of ZDoom's, or `start` if there is none."""
    if byte_at(text, start) != _APOSTROPHE:
        return start

    end = start + 1
    while not ends_line(text, end) and byte_at(text, end) != _APOSTROPHE:
        end += 1
    return start if ends_line(text, end) else end + 1


@step
def _closing_brace(text: Bytes, opening: int) -> int:
    """Find the brace that closes a block, or else where the text gives out."""
    depth = 1
    position = opening
    while depth > 0:
        position = _next_mark(text, position + 1)
        if position == len(text) or opens_comment(text, position):
            break

        depth += byte_at(text, position) == _OPEN
        depth -= byte_at(text, position) == _CLOSE
    return position


@step
def same_name(text: Bytes, start: int, other_text: Bytes, other_start: int) -> bool:
    """Say whether the names that start at two places are the same, in any case."""
    offset = 0
    while _IS_NAME[unsigned(byte_at(text, start + offset))]:
        code = byte_at(text, start + offset) | LOWER_CASE
        other = byte_at(other_text, other_start + offset)
        if code != other | LOWER_CASE or not _IS_NAME[unsigned(other)]:
            return False
        offset += 1
    return not _IS_NAME[unsigned(byte_at(other_text, other_start + offset))]


@step
def _suffix_end(text: Bytes, end: int, kind: int) -> int:
    """Pass the suffix of a number as C writes it: 1.5f, 1u or 1ul."""
    if kind == FLOAT:
        return end + ((byte_at(text, end) | LOWER_CASE) == _F)

    for _ in range(len("ul")):
        end += (byte_at(text, end) | LOWER_CASE) in (_U, _L)
    return end


@step
def _number(text: Bytes, start: int) -> tuple[int, int, float]:
    """Read a number without a sign, and return its end, its kind and its value."""
    leading_zero = byte_at(text, start) == _ZERO

    if leading_zero and (byte_at(text, start + 1) | LOWER_CASE) == _X:
        first_digit = start + 2
        end, total, _ = digits_at(text, first_digit, 16, 0)
        kind = INTEGER if end > first_digit else ABSENT
        return end, kind, float(total)

    end, whole, value = decimal_at(text, start)
    if end == start:
        return end, ABSENT, value
    if not whole:
        return end, FLOAT, value

    # An integer with a leading 0 is octal, unless it has an 8 or a 9 in it.
    if leading_zero and end > start + 1:
        octal_end, octal, _ = digits_at(text, start, 8, 0)
        if octal_end == end:
            value = float(octal)
    return end, INTEGER, value


@step
def _value(text: Bytes, start: int) -> tuple[int, int, float]:
    """Read what follows an =, and return its end, its kind and its value.

    A string without its closing quote ends past the end of the text.
    """
    code = byte_at(text, start)
    if code == _QUOTE:
        return _string_end(text, start), STRING, float(start)

    if code == _APOSTROPHE:
        end = _quoted_name_end(text, start)
        return end, KEYWORD if end > start else ABSENT, float(start)

    if _IS_NAME[code] and not _is_digit(code):
        end, _ = _name(text, start)
        if same_name(text, start, _TRUE, 0):
            return end, BOOLEAN, 1.0
        if same_name(text, start, _FALSE, 0):
            return end, BOOLEAN, 0.0
        return end, KEYWORD, float(start)

    digits = skip_blank(text, start + 1) if code in (_PLUS, _MINUS) else start
    first = byte_at(text, digits)
    if _IS_NAME[first] and not _is_digit(first):  # such as -Infinity
        end, _ = _name(text, digits)
        return end, KEYWORD, float(start)

    end, kind, value = _number(text, digits)
    if code == _MINUS:
        value = -value
    return _suffix_end(text, end, kind), kind, value


@step
def _block_type(text: Bytes, start: int, digest: int) -> int:
    """Return the position in BLOCKS of the name at `start`, or one past the last."""
    for block in range(TOP_LEVEL + 1, len(_BLOCK_HASHES)):
        spelling = _BLOCK_STARTS[block]
        if _BLOCK_HASHES[block] == digest and same_name(text, start, _BLOCK_SPELLINGS, spelling):
            return block
    return _UNKNOWN_BLOCK


@step
def _fail(text: Bytes, position: int, fault: int) -> _Stop:
    # Skipping blanks stops at a comment that never ends, which is then the real fault.
    if opens_comment(text, position):
        fault = _OPEN_COMMENT
    return _Stop(position, wide(TOP_LEVEL), wide(0), wide(fault))


@kernel
def _scan(
    text: Bytes, position: int, block: int, counts: Wide, out: Assignments
) -> tuple[int, int, int, int]:
    """Scan one batch, and return the fields of its `_Stop`: a kernel returns only plain tuples."""
    stop = _scan_batch(text, position, block, counts, out)
    return stop.position, stop.block, stop.rows, stop.fault


@step
def _scan_batch(text: Bytes, position: int, block: int, counts: Wide, out: Assignments) -> _Stop:
    """Read assignments from `position`, inside `block`, until the text ends or `out` is full."""
    row = 0
    while row < len(out.key):  # each pass moves on through the text
        start = skip_blank(text, position)
        if start >= len(text):
            if block != TOP_LEVEL:
                return _fail(text, len(text), _OPEN_BLOCK)
            break

        if block != TOP_LEVEL and byte_at(text, start) == _CLOSE:
            block = TOP_LEVEL
            position = start + 1
            continue

        if _opens_region(text, start):
            position = start
            while not ends_line(text, position):
                position += 1
            continue

        # Both a block and an assignment start with a name.
        start, name_end, name, fault = _key(text, start, block)
        if fault != _NO_FAULT:
            return _fail(text, start, fault)

        sign = skip_blank(text, name_end)
        if byte_at(text, sign) == _OPEN:
            opened = _block_type(text, start, name)
            if opened == _UNKNOWN_BLOCK:
                closing = _closing_brace(text, sign)
                if byte_at(text, closing) != _CLOSE:
                    return _fail(text, closing, _OPEN_BLOCK)
                position = closing + 1
                continue

            if block != TOP_LEVEL:
                return _fail(text, start, _NESTED)
            block = opened
            counts[block] += 1
            position = sign + 1
            continue
        if byte_at(text, sign) != _EQUALS:
            return _fail(text, sign, _NO_SIGN)

        value_start = skip_blank(text, sign + 1)
        value_end, kind, value = _value(text, value_start)
        if value_end > len(text):
            return _fail(text, value_start, _OPEN_STRING)

        position = skip_blank(text, value_end)
        if kind == ABSENT or byte_at(text, position) != _SEMICOLON:
            # An unknown key may hold anything, but a missing ; must not swallow the next key.
            mark = _next_mark(text, value_start)
            if byte_at(text, mark) == _SEMICOLON and not _is_known(block, name):
                position = mark + 1
                continue
            if kind == ABSENT:
                return _fail(text, value_start, _NO_VALUE)

            # Point at where the ; belongs, unless a broken comment may be hiding it.
            at_slash = byte_at(text, position) == _SLASH
            return _fail(text, position if at_slash else value_end, _NO_SEMICOLON)
        position += 1

        out.block[row] = block
        out.index_in[row] = counts[block] - 1
        out.key[row] = name
        out.position[row] = start
        out.kind[row] = kind
        out.value[row] = value
        row += 1

    return _Stop(position, block, row, wide(_NO_FAULT))
