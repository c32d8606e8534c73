"""The tokens of a .map or a shader script, as q3map2 reads them.

White space parts them, so a bracket needs some on both sides. `//`, `#` and `;` start a comment
where a token could start, and `;` also ends a word. A string may run over several lines.

A token's kind is one character, so a run of tokens can be described by a string:
`( 0 0 8 ) base/wall` is "(nnn)w".
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Buffer, Bytes, Flags, Floats, Indices, Wide, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.text import (
    LOWER_CASE,
    as_utf8,
    byte_at,
    decimal_at,
    ends_line,
    line_and_column,
    opens_comment,
    skip_blank,
    text_bytes,
)

# The kinds of token. A bracket's kind is its own character.
WORD = ord("w")
NUMBER = ord("n")
ODD_NUMBER = ord("x")  # a word that C reads a number from, such as `nan`, `-1.#IND` or `3d`
STRING = ord('"')
UNCLOSED = ord("!")  # a string or a comment that never ends
END = ord("$")
OPEN = ord("{")
CLOSE = ord("}")

MAX_TEXT = 1 << 30  # bytes, so that every position fits in 32 bits

_LARGEST_NUMBER = 1e15  # anything larger is an odd number, worth 0, so every number is finite
_HASH_FACTOR = 0x100000001B3  # FNV's 64-bit prime
_IS_BRACKET = np.array([code in b"{}()[]" for code in range(256)])
_PLUS = ord("+")
_MINUS = ord("-")
_QUOTE = ord('"')
_HASH = ord("#")
_SEMICOLON = ord(";")
_NAN = tuple(b"nan")
_INFINITY = tuple(b"inf")
_SPACE = ord(" ")  # this and every lower code is white space


class Tokens(NamedTuple):
    """A text, and one row for each of its tokens. The last is always END."""

    text: Bytes
    kind: Bytes
    start: Indices  # inside the quotes of a string
    end: Indices
    value: Floats  # of a number or the start of an odd one, and otherwise 0


def tokenize(data: Buffer) -> Tokens:
    """Cut a text into tokens, leaving out its comments."""
    text = text_bytes(as_utf8(data))[:MAX_TEXT]

    # Every token but the last takes two bytes or more, with its separator. END is one more.
    room = len(text) // 2 + 2
    kind = np.empty(room, np.uint8)
    start, end = np.empty((2, room), np.int32)
    value = np.empty(room)

    count = _scan(Tokens(text, kind, start, end, value))
    return Tokens(text, kind[:count], start[:count], end[:count], value[:count])


def words(tokens: Tokens, rows: NDArray[Any] | slice) -> list[str]:
    """Return the text of some tokens, in Latin-1."""
    starts = tokens.start[rows].tolist()
    ends = tokens.end[rows].tolist()

    # Decode the stretch that holds them all once, rather than each by itself.
    first = min(starts, default=0)
    last = max(ends, default=0)
    text = str(tokens.text.data[first:last], "latin-1")
    return [text[start - first : end - first] for start, end in zip(starts, ends, strict=True)]


def place_of(tokens: Tokens, row: int) -> str:
    """Return a token's line and column, for a message."""
    return line_and_column(tokens.text, int(tokens.start[row]))


def distinct(tokens: Tokens, rows: Indices) -> tuple[Indices, Wide]:
    """Return the first of these tokens with each text, and which of those each token is like."""
    digests = np.empty(len(rows), np.int64)
    _hash(tokens, rows, digests)
    _, first_indices, which = np.unique(digests, return_index=True, return_inverse=True)
    firsts = rows[first_indices]

    # Different texts can have one hash. The rare ones that do are grouped again, as strings.
    differs = np.empty(len(rows), np.bool_)
    _flag_different(tokens, rows, firsts[which], differs)
    strays = rows[differs]
    texts = np.array(words(tokens, strays), object)
    _, first_strays, which_stray = np.unique(texts, return_index=True, return_inverse=True)

    which[differs] = len(firsts) + which_stray
    return np.concatenate([firsts, strays[first_strays]]), which


@kernel
def _hash(tokens: Tokens, rows: Indices, out: Wide) -> None:
    for index in range(len(rows)):
        row = rows[index]
        digest = 0
        for position in range(tokens.start[row], tokens.end[row]):
            digest = digest * _HASH_FACTOR + wide(tokens.text[position])
        out[index] = digest


@kernel
def _flag_different(tokens: Tokens, rows: Indices, others: Indices, out: Flags) -> None:
    for index in range(len(rows)):
        out[index] = not _have_same_text(tokens, rows[index], others[index])


@step
def _have_same_text(tokens: Tokens, row: int, other: int) -> bool:
    start = tokens.start[row]
    other_start = tokens.start[other]
    length = tokens.end[row] - start
    if tokens.end[other] - other_start != length:
        return False

    for offset in range(length):
        if tokens.text[start + offset] != tokens.text[other_start + offset]:
            return False
    return True


@step
def spells(tokens: Tokens, row: int, word: Bytes) -> bool:
    """Say whether a token is this word of lower-case letters and digits, in any case."""
    start = tokens.start[row]
    if tokens.end[row] - start != len(word):
        return False

    for index in range(len(word)):
        if (tokens.text[start + index] | LOWER_CASE) != word[index]:
            return False
    return True


@step
def _next_token(text: Bytes, position: int) -> int:
    """Pass white space and comments, but stop at a comment that never ends."""
    position = skip_blank(text, position)
    while byte_at(text, position) in (_HASH, _SEMICOLON):
        while not ends_line(text, position):
            position += 1
        position = skip_blank(text, position)
    return position


@step
def _ends_word(text: Bytes, position: int) -> bool:
    code = byte_at(text, position)
    return code <= _SPACE or code == _SEMICOLON


@step
def _names_no_number(text: Bytes, start: int) -> bool:
    """Say whether a word starts as C prints a number that is not finite."""
    letters = (
        byte_at(text, start) | LOWER_CASE,
        byte_at(text, start + 1) | LOWER_CASE,
        byte_at(text, start + 2) | LOWER_CASE,
    )
    return letters in (_NAN, _INFINITY)


@step
def _read_string(text: Bytes, quote: int) -> tuple[int, int]:
    """Return the kind and the end of a string."""
    end = quote + 1
    while end < len(text) and byte_at(text, end) != _QUOTE:
        end += 1

    kind = STRING if byte_at(text, end) == _QUOTE else UNCLOSED
    return kind, end


@step
def _read_unquoted(text: Bytes, start: int) -> tuple[int, int, float]:
    """Return the kind, the end and the value of a bracket, a number or a word."""
    code = byte_at(text, start)
    if _IS_BRACKET[code] and _ends_word(text, start + 1):
        return code, start + 1, 0.0

    has_sign = (code == _PLUS) | (code == _MINUS)
    digits = start + has_sign
    end, _, value = decimal_at(text, digits)
    has_digits = end > digits
    is_usable = has_digits and value < _LARGEST_NUMBER

    if not is_usable:
        value = 0.0
    elif code == _MINUS:
        value = -value

    if is_usable and _ends_word(text, end):
        return NUMBER, end, value

    while not _ends_word(text, end):
        end += 1
    kind = ODD_NUMBER if has_digits or _names_no_number(text, digits) else WORD
    return kind, end, value


@step
def _put_token(out: Tokens, row: int, kind: int, start: int, end: int, value: float) -> None:
    out.kind[row] = kind
    out.start[row] = start
    out.end[row] = end
    out.value[row] = value


@kernel
def _scan(out: Tokens) -> int:
    """Fill the table from its text, and return the number of tokens."""
    text = out.text
    count = 0
    position = 0

    while count < len(out.kind) - 1:
        start = _next_token(text, position)
        if start >= len(text):
            break

        value = 0.0
        if opens_comment(text, start):
            # Only a comment that never ends is not skipped.
            kind = wide(UNCLOSED)
            end = start + 2
            position = len(text)
        elif byte_at(text, start) == _QUOTE:
            kind, end = _read_string(text, start)
            start += 1
            position = end + 1
        else:
            kind, end, value = _read_unquoted(text, start)
            position = end

        _put_token(out, count, kind, start, end, value)
        count += 1

    _put_token(out, count, wide(END), len(text), len(text), 0.0)
    return count + 1
