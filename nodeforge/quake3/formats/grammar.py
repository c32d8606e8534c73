"""The grammar of a .map: which token starts each key, brush, side and patch.

    map    = entity...
    entity = { (key | brush | patch)... }
    key    = "name" "value", where a single word needs no quotes
    brush  = { side... }  or  { brushDef { (key | side)... } }
    patch  = { patchDef2 { shader ( width height 0 0 0 ) ( column... ) key... } }
    column = ( ( x y z s t )... )

Each item has a fixed pattern of tokens, so the parser notes only where it starts. numpy then
gathers the numbers of all items at once.

At its first surprise the parser is stuck: it records what it wanted, and every later step does
nothing. So the steps need not check each other's results.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Bytes, Indices, Wide, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.errors import MapError
from nodeforge.quake3.formats.tokens import (
    END,
    NUMBER,
    ODD_NUMBER,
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

# The kinds of item. Those from PATCH on have a shader, and those from OLD_SIDE on are sides.
ENTITY = 0
KEY = 1
BRUSH = 2
PATCH = 3
OLD_SIDE = 4
VALVE_SIDE = 5
MATRIX_SIDE = 6  # in a brushDef
KIND_COUNT = 7

PATTERNS = {
    ENTITY: "{",
    KEY: '""',
    PATCH: "{w{w(nnnnn)(",
    OLD_SIDE: "(nnn)(nnn)(nnn)wttttt",
    VALVE_SIDE: "(nnn)(nnn)(nnn)w[tttt][tttt]ttt",
    MATRIX_SIDE: "(nnn)(nnn)(nnn)((ttt)(ttt))w",
}
"""The kinds of token that each item starts with.

A `t` is a number that places a texture. It may be an odd one, since editors save `nan` for a
texture that they have failed to align.
"""

PATCH_POINT = "(nnntt)"
_TEXTURE_NUMBER = ord("t")


def _codes(text: str) -> Bytes:
    """Turn a string into an array, which a kernel can read."""
    return np.array(list(text.encode()), np.uint8)


_KEY_PATTERN = _codes(PATTERNS[KEY])
_PATCH_PATTERN = _codes(PATTERNS[PATCH])
_OLD_PATTERN = _codes(PATTERNS[OLD_SIDE])
_VALVE_PATTERN = _codes(PATTERNS[VALVE_SIDE])
_MATRIX_PATTERN = _codes(PATTERNS[MATRIX_SIDE])
_POINT_PATTERN = _codes(PATCH_POINT)
_BLOCK_START = _codes("{")
_BLOCK_END = _codes("}")
_COLUMN_START = _codes("(")
_COLUMN_END = _codes(")")
_PATCH_END = _codes("}}")
_BRUSH_DEF_START = _codes("{w{")

_BRUSH_DEF = _codes("brushdef")
_PATCH_DEF = _codes("patchdef2")

_BRACKET = ord("[")
_PARENTHESIS = ord("(")

_AFTER_SHADER = PATTERNS[OLD_SIDE].index("w") + 1  # tokens from the start of a side
_PATCH_WIDTH_AT = PATTERNS[PATCH].index("n")  # tokens from the start of a patch
_SIDE_FLAGS = 3  # numbers that may follow a side
_LONGEST_QUOTED = 40  # characters of a token that a message shows

# The cells of the parser's cursor.
_AT = 0  # the next token
_FOUND = 1  # how many items have been noted
_WANTED = 2  # 0, or what should have come where the parser is stuck

# What can be wanted, besides a kind of token.
_PRIMITIVE = 1
_PATCH_SIZE = 2

_WANTED_IN_WORDS = {
    _PRIMITIVE: "a brush side, brushDef or patchDef2",
    _PATCH_SIZE: f"a patch size that is odd, from 3 to {MAX_PATCH_SIDE},",
    NUMBER: "a number",
    _TEXTURE_NUMBER: "a number",
    WORD: "a shader's name",
    STRING: "a value in quotes",
}

# Doom 3's .map starts with "Version 2", and has primitives of its own.
_DOOM3_PRIMITIVES = ("brushdef3", "patchdef3")


class Items(NamedTuple):
    """One row per entity, key, brush, side and patch, in the order of the file."""

    kind: Indices
    token: Indices  # its first


def find_items(tokens: Tokens) -> Items:
    """Parse a .map, or refuse it at the first token that does not fit."""
    items = Items(*np.empty((2, len(tokens.kind)), np.int32))
    cursor = np.zeros(3, np.int64)
    _parse(tokens, cursor, items)

    at, found, wanted = cursor.tolist()
    if wanted and _is_doom3(tokens, at):
        raise MapError(
            "it is in the format of Doom 3 and Quake 4, which is not read. "
            "Save it as a Quake 3 map.",
            "doom3-map",
        )
    if wanted:
        raise _syntax_error(tokens, at, wanted)
    return take(items, slice(found))


def _is_doom3(tokens: Tokens, at: int) -> bool:
    """Say whether the token that the parser is stuck at belongs to Doom 3's format."""
    [word] = words(tokens, slice(at, at + 1))
    return word.lower() in _DOOM3_PRIMITIVES or (at == 0 and word == "Version")


def _syntax_error(tokens: Tokens, at: int, wanted: int) -> MapError:
    """Say what should have come at a token, and what came instead."""
    if tokens.kind[at] == END:
        met = "the file ends"
    elif tokens.kind[at] == UNCLOSED:
        met = "a quote or a comment is never closed"
    else:
        [word] = words(tokens, slice(at, at + 1))
        met = f"it has {word[:_LONGEST_QUOTED]!a}"

    expected = _WANTED_IN_WORDS.get(wanted, chr(wanted))
    return MapError(
        f"{place_of(tokens, at)}: {expected} should come here, but {met}. "
        "Mend it in a text editor.",
        "map-syntax",
        where=place_of(tokens, at),
        expected=expected,
    )


@step
def _is_stuck(cursor: Wide) -> bool:
    return bool(cursor[_WANTED] != 0)


@step
def _is_text(kind: int) -> bool:
    return kind in (STRING, WORD, NUMBER, ODD_NUMBER)


@step
def _fits(kind: int, wanted: int) -> bool:
    """Say whether a kind of token may stand where a pattern has `wanted`."""
    if wanted in (WORD, STRING):  # a name may look like a number, and may be in quotes or not
        return _is_text(kind)
    if wanted == _TEXTURE_NUMBER:
        return kind in (NUMBER, ODD_NUMBER)
    return kind == wanted


@step
def _expect(tokens: Tokens, cursor: Wide, pattern: Bytes) -> None:
    """Pass the tokens of a pattern, or get stuck at the first that differs.

    The cursor never passes END, which nothing matches.
    """
    if _is_stuck(cursor):
        return

    at = cursor[_AT]
    for index in range(len(pattern)):
        wanted = wide(pattern[index])
        if not _fits(wide(tokens.kind[at]), wanted):
            cursor[_WANTED] = wanted
            break
        at += 1
    cursor[_AT] = at


@step
def _note(items: Items, cursor: Wide, kind: int) -> None:
    """Record that an item starts at the next token."""
    row = cursor[_FOUND]
    items.kind[row] = kind
    items.token[row] = cursor[_AT]
    cursor[_FOUND] += 1


@step
def _next_is(tokens: Tokens, cursor: Wide, ahead: int, kind: int) -> bool:
    """Say whether the token `ahead` places past the next is of this kind. If stuck, it is not."""
    at = min(cursor[_AT] + ahead, len(tokens.kind) - 1)
    return bool(not _is_stuck(cursor) and tokens.kind[at] == kind)


@step
def _skip_keys(tokens: Tokens, cursor: Wide) -> None:
    """Pass the keys of a brush or a patch, which only editors read."""
    while _next_is(tokens, cursor, 0, STRING):
        _expect(tokens, cursor, _KEY_PATTERN)


@step
def _parse_side(tokens: Tokens, cursor: Wide, items: Items, in_brush_def: bool) -> None:
    """Pass one brush side, in any of its three forms."""
    if in_brush_def:
        kind = MATRIX_SIDE
        pattern = _MATRIX_PATTERN
    elif _next_is(tokens, cursor, _AFTER_SHADER, _BRACKET):
        kind = VALVE_SIDE
        pattern = _VALVE_PATTERN
    else:
        kind = OLD_SIDE
        pattern = _OLD_PATTERN

    _note(items, cursor, kind)
    _expect(tokens, cursor, pattern)

    for _ in range(_SIDE_FLAGS):
        if _next_is(tokens, cursor, 0, NUMBER):
            cursor[_AT] += 1


@step
def _parse_brush(tokens: Tokens, cursor: Wide, items: Items) -> None:
    """Pass a brush, from its opening brace to its closing one."""
    _note(items, cursor, BRUSH)

    is_brush_def = spells(tokens, cursor[_AT] + 1, _BRUSH_DEF)
    if is_brush_def:
        _expect(tokens, cursor, _BRUSH_DEF_START)
        _skip_keys(tokens, cursor)
    else:
        _expect(tokens, cursor, _BLOCK_START)
        if _next_is(tokens, cursor, 0, WORD):  # such as another game's patchDef3
            cursor[_WANTED] = _PRIMITIVE

    while _next_is(tokens, cursor, 0, _PARENTHESIS):
        _parse_side(tokens, cursor, items, is_brush_def)
        if is_brush_def:
            _skip_keys(tokens, cursor)

    if is_brush_def:
        _expect(tokens, cursor, _BLOCK_END)
    _expect(tokens, cursor, _BLOCK_END)


@step
def _patch_size(tokens: Tokens, cursor: Wide, at: int) -> int:
    """Return a patch's width or height. If no patch can have it, get stuck and return 0."""
    if _is_stuck(cursor):
        return 0

    size = tokens.value[at]
    if size % 2 != 1 or not 3 <= size <= MAX_PATCH_SIDE:
        cursor[_AT] = at
        cursor[_WANTED] = _PATCH_SIZE
        return 0
    return wide(size)


@step
def _parse_patch(tokens: Tokens, cursor: Wide, items: Items) -> None:
    """Pass a patch, from its opening brace to its closing one."""
    _note(items, cursor, PATCH)

    width_at = cursor[_AT] + _PATCH_WIDTH_AT
    _expect(tokens, cursor, _PATCH_PATTERN)
    width = _patch_size(tokens, cursor, width_at)
    height = _patch_size(tokens, cursor, width_at + 1)

    for _ in range(width):
        _expect(tokens, cursor, _COLUMN_START)
        for _ in range(height):
            _expect(tokens, cursor, _POINT_PATTERN)
        _expect(tokens, cursor, _COLUMN_END)

    _expect(tokens, cursor, _COLUMN_END)  # the grid ends as a column does
    _skip_keys(tokens, cursor)
    _expect(tokens, cursor, _PATCH_END)


@step
def _parse_entity(tokens: Tokens, cursor: Wide, items: Items) -> None:
    """Pass an entity, whose keys, brushes and patches may come in any order."""
    _note(items, cursor, ENTITY)
    _expect(tokens, cursor, _BLOCK_START)

    while not _is_stuck(cursor):  # each pass takes a token or gets stuck
        if _is_text(wide(tokens.kind[cursor[_AT]])):
            _note(items, cursor, KEY)
            _expect(tokens, cursor, _KEY_PATTERN)
        elif not _next_is(tokens, cursor, 0, OPEN):
            break
        elif spells(tokens, cursor[_AT] + 1, _PATCH_DEF):
            _parse_patch(tokens, cursor, items)
        else:
            _parse_brush(tokens, cursor, items)

    _expect(tokens, cursor, _BLOCK_END)


@kernel
def _parse(tokens: Tokens, cursor: Wide, items: Items) -> None:
    """Note every item, until the file ends or the parser is stuck."""
    while not _is_stuck(cursor) and tokens.kind[cursor[_AT]] != END:
        _parse_entity(tokens, cursor, items)
