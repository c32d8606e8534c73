"""The grammar of a .map: which token starts each key, brush, side and patch."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Bytes, Indices, Wide, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.errors import MapError
from nodeforge.quake3.formats.tokens import (
    CLOSE,
    END,
    NUMBER,
    OPEN,
    STRING,
    UNCLOSED,
    WORD,
    Tokens,
    place_of,
    spells,
    words,
)
from nodeforge.quake3.model.flags import MAX_PATCH_SIDE

ENTITY, KEY, BRUSH, PATCH, OLD_SIDE, VALVE_SIDE, MATRIX_SIDE = range(7)

PATTERNS = {
    ENTITY: "{",
    KEY: '""',
    PATCH: "{w{w(nnnnn)(",
    OLD_SIDE: "(nnn)(nnn)(nnn)wnnnnn",
    VALVE_SIDE: "(nnn)(nnn)(nnn)w[nnnn][nnnn]nnn",
    MATRIX_SIDE: "(nnn)(nnn)(nnn)((nnn)(nnn))w",
}
"""The kinds of token that each item starts with."""

PATCH_POINT = "(nnnnn)"


def _codes(text: str) -> Bytes:
    return np.array(list(text.encode()), np.uint8)


_ENTITY, _KEY, _PATCH, _OLD, _VALVE, _MATRIX = map(_codes, PATTERNS.values())
_POINT, _LEFT, _RIGHT, _PATCH_END = map(_codes, (PATCH_POINT, "(", ")", ")}}"))
_BRUSH_DEF, _PATCH_DEF, _MATRIX_START, _CLOSE = map(_codes, ("brushdef", "patchdef2", "{w{", "}"))
_BRACKET, _PARENTHESIS = b"[("
_NAME, _WIDTH = PATTERNS[OLD_SIDE].index("w"), PATTERNS[PATCH].index("n")

# A kernel's cursor: the next token, the items found, and what it wanted if it is stuck.
_AT, _FOUND, _WANTED = range(3)
_PRIMITIVE, _SIZE = 1, 2
_WANTS = {
    _PRIMITIVE: "a brush side, brushDef or patchDef2",
    _SIZE: f"a patch size that is odd, from 3 to {MAX_PATCH_SIDE},",
    NUMBER: "a number",
    WORD: "a shader's name",
    STRING: "a value in quotes",
}


class Items(NamedTuple):
    """In the order of the file."""

    kind: Indices
    token: Indices


def find_items(tokens: Tokens) -> Items:
    items = Items(*np.empty((2, len(tokens.kind)), np.int32))
    cursor = np.zeros(3, np.int64)
    _parse(tokens, cursor, items)
    at, found, wanted = cursor.tolist()
    if wanted:
        odd = {END: "the file ends", UNCLOSED: "a quote or a comment is never closed"}
        met = odd.get(int(tokens.kind[at]), f"it has {words(tokens, slice(at, at + 1))[0][:40]!a}")
        raise MapError(
            f"{place_of(tokens, at)}: {_WANTS.get(wanted, chr(wanted))} should come here, "
            f"but {met}. Mend it in a text editor."
        )
    return take(items, slice(found))


@step
def _expect(tokens: Tokens, cursor: Wide, pattern: Bytes) -> None:
    """Once stuck, the cursor stays where it is. It never passes END, which nothing matches."""
    at = cursor[_AT]
    for index in range(0 if cursor[_WANTED] else len(pattern)):
        kind, wanted = tokens.kind[at], pattern[index]
        if kind != wanted and not (wanted == WORD and (kind == NUMBER) | (kind == STRING)):
            cursor[_WANTED] = wanted
            break
        at += 1
    cursor[_AT] = at


@step
def _note(items: Items, cursor: Wide, kind: int) -> None:
    items.kind[cursor[_FOUND]], items.token[cursor[_FOUND]] = kind, cursor[_AT]
    cursor[_FOUND] += 1


@step
def _next_is(tokens: Tokens, cursor: Wide, ahead: int, kind: int) -> bool:
    at = min(cursor[_AT] + ahead, len(tokens.kind) - 1)
    return bool(cursor[_WANTED] == 0 and tokens.kind[at] == kind)


@step
def _sides(tokens: Tokens, cursor: Wide, items: Items, matrix: bool) -> None:
    while _next_is(tokens, cursor, 0, _PARENTHESIS):
        valve = _next_is(tokens, cursor, _NAME + 1, _BRACKET)
        _note(items, cursor, MATRIX_SIDE if matrix else VALVE_SIDE if valve else OLD_SIDE)
        _expect(tokens, cursor, _MATRIX if matrix else _VALVE if valve else _OLD)
        for _ in range(3):  # the flags, which may be left out
            cursor[_AT] += _next_is(tokens, cursor, 0, NUMBER)
    for _ in range(1 + matrix):
        _expect(tokens, cursor, _CLOSE)


@step
def _patch(tokens: Tokens, cursor: Wide) -> None:
    sizes = cursor[_AT] + _WIDTH
    _expect(tokens, cursor, _PATCH)
    for at in (sizes, sizes + 1):
        if not cursor[_WANTED]:
            size = tokens.value[at]
            if size % 2 != 1 or not 3 <= size <= MAX_PATCH_SIDE:
                cursor[_AT], cursor[_WANTED] = at, _SIZE
    for _ in range(0 if cursor[_WANTED] else wide(tokens.value[sizes])):
        _expect(tokens, cursor, _LEFT)
        for _ in range(wide(tokens.value[sizes + 1])):
            _expect(tokens, cursor, _POINT)
        _expect(tokens, cursor, _RIGHT)
    _expect(tokens, cursor, _PATCH_END)


@step
def _primitive(tokens: Tokens, cursor: Wide, items: Items) -> None:
    word = cursor[_AT] + 1
    if spells(tokens, word, _PATCH_DEF):
        _note(items, cursor, PATCH)
        _patch(tokens, cursor)
        return
    _note(items, cursor, BRUSH)
    matrix = spells(tokens, word, _BRUSH_DEF)
    _expect(tokens, cursor, _MATRIX_START if matrix else _ENTITY)
    if not matrix and _next_is(tokens, cursor, 0, WORD):
        cursor[_WANTED] = _PRIMITIVE
    _sides(tokens, cursor, items, matrix)


@kernel
def _parse(tokens: Tokens, cursor: Wide, items: Items) -> None:
    while not cursor[_WANTED] and tokens.kind[cursor[_AT]] != END:  # each pass takes a token
        _note(items, cursor, ENTITY)
        _expect(tokens, cursor, _ENTITY)
        while not cursor[_WANTED] and tokens.kind[cursor[_AT]] != CLOSE:
            if _next_is(tokens, cursor, 0, OPEN):
                _primitive(tokens, cursor, items)
            elif _next_is(tokens, cursor, 0, STRING):
                _note(items, cursor, KEY)
                _expect(tokens, cursor, _KEY)
            else:
                break
        _expect(tokens, cursor, _CLOSE)
