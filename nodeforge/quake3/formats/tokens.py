"""The words of a .map or a shader script. As in the engine, only white space parts them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Buffer, Bytes, Floats, Indices, Wide, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.scanning import (
    LOWER_CASE,
    byte_at,
    decimal_at,
    ends_line,
    opens_comment,
    skip_blank,
)
from nodeforge.core.text import as_utf8, line_and_column, text_bytes

WORD, NUMBER, STRING, UNCLOSED, END = b'wn"!$'
OPEN, CLOSE = b"{}"
MAX_TEXT = 1 << 30

_LARGEST = 1e15
_IS_BRACKET = np.array([code in b"{}()[]" for code in range(256)])
_PLUS, _MINUS = b"+-"


class Tokens(NamedTuple):
    """The last is always END."""

    text: Bytes
    kind: Bytes  # one of the five above, or a bracket's own character
    start: Indices  # inside the quotes of a string
    end: Indices
    value: Floats


def tokenize(data: Buffer) -> Tokens:
    text = text_bytes(as_utf8(data))[:MAX_TEXT]
    room = len(text) // 2 + 2
    start, end = np.empty((2, room), np.int32)
    tokens = Tokens(text, np.empty(room, np.uint8), start, end, np.empty(room))
    count = _scan(tokens)
    return Tokens(text, tokens.kind[:count], start[:count], end[:count], tokens.value[:count])


def words(tokens: Tokens, rows: NDArray[Any] | slice) -> list[str]:
    starts, ends = tokens.start[rows].tolist(), tokens.end[rows].tolist()
    first = min(starts, default=0)
    text = str(tokens.text.data[first : max(ends, default=0)], "latin-1")
    return [text[start - first : end - first] for start, end in zip(starts, ends, strict=True)]


def place_of(tokens: Tokens, row: int) -> str:
    return line_and_column(tokens.text, int(tokens.start[row]))


def hashes(tokens: Tokens, rows: Indices) -> Wide:
    out = np.empty(len(rows), np.int64)
    _hash(tokens, rows, out)
    return out


@kernel
def _hash(tokens: Tokens, rows: Indices, out: Wide) -> None:
    for index in range(len(rows)):
        digest = 0
        for position in range(tokens.start[rows[index]], tokens.end[rows[index]]):
            digest = digest * 0x100000001B3 + wide(tokens.text[position])
        out[index] = digest


@step
def spells(tokens: Tokens, row: int, word: Bytes) -> bool:
    """Compare with a word of lower-case letters and digits, in any case."""
    same = tokens.end[row] - tokens.start[row] == len(word)
    for index in range(len(word) if same else 0):
        same &= tokens.text[tokens.start[row] + index] | LOWER_CASE == word[index]
    return bool(same)


@step
def _string(text: Bytes, start: int) -> tuple[int, int]:
    end = start + 1
    while not ends_line(text, end) and byte_at(text, end) != STRING:
        end += 1
    return STRING if byte_at(text, end) == STRING else UNCLOSED, end


@step
def _word(text: Bytes, start: int) -> tuple[int, int, float]:
    code = byte_at(text, start)
    if _IS_BRACKET[code] and byte_at(text, start + 1) <= 32:
        return code, start + 1, 0.0
    digits = start + (code == _PLUS) + (code == _MINUS)
    end, _, value = decimal_at(text, digits)
    if end > digits and byte_at(text, end) <= 32 and value < _LARGEST:
        return NUMBER, end, -value if code == _MINUS else value
    while byte_at(text, end) > 32:
        end += 1
    return WORD, end, 0.0


@kernel
def _scan(out: Tokens) -> int:
    text, count, position = out.text, 0, 0
    while count < len(out.kind) - 1:
        start, value = skip_blank(text, position), 0.0
        if start >= len(text):
            break
        if opens_comment(text, start):
            kind, end, position = wide(UNCLOSED), start + 2, len(text)
        elif byte_at(text, start) == STRING:
            kind, end = _string(text, start)
            start, position = start + 1, end + 1
        else:
            kind, end, value = _word(text, start)
            position = end
        out.kind[count], out.start[count], out.end[count] = kind, start, end
        out.value[count] = value
        count += 1
    out.kind[count], out.start[count], out.end[count] = END, len(text), len(text)
    out.value[count] = 0.0
    return count + 1
