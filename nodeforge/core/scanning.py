"""Steps that every scanner of text takes: blanks, comments and numbers."""

import math

import numpy as np

from nodeforge.core.arrays import Bytes, unsigned, wide
from nodeforge.core.jit import step

LOWER_CASE = 0x20
DIGIT = np.array(["0123456789abcdef".find(chr(c).lower()[0]) % 256 for c in range(256)], np.uint8)

_MAX_DIGITS = 1 << 56
_POWERS = np.array([float(10**power) for power in range(309)])
_SLASH, _STAR, _NEWLINE, _RETURN, _PLUS, _MINUS, _POINT, _E = b"/*\n\r+-.e"


@step
def byte_at(text: Bytes, position: int) -> int:
    return wide(text[unsigned(position)]) if position < len(text) else 0


@step
def opens_comment(text: Bytes, position: int) -> bool:
    return byte_at(text, position) == _SLASH and byte_at(text, position + 1) == _STAR


@step
def ends_line(text: Bytes, position: int) -> bool:
    return position >= len(text) or byte_at(text, position) in (_NEWLINE, _RETURN)


@step
def skip_blank(text: Bytes, position: int) -> int:
    """Pass white space and comments, but stop at a comment that never ends."""
    while position < len(text):
        code, end = byte_at(text, position), position + 1
        if code == _SLASH and byte_at(text, end) == _SLASH:
            while not ends_line(text, end):
                end += 1
        elif code == _SLASH and byte_at(text, end) == _STAR:
            end += 3
            while byte_at(text, end - 2) != _STAR or byte_at(text, end - 1) != _SLASH:
                end += 1
                if end > len(text):
                    return position
        elif code > 32:
            break
        position = end
    return position


@step
def digits_at(text: Bytes, position: int, base: int, total: int) -> tuple[int, int, int]:
    """Return the end, the total with these digits added, and how many did not fit."""
    dropped = 0
    while DIGIT[byte_at(text, position)] < base:
        if total < _MAX_DIGITS:
            total = total * base + wide(DIGIT[byte_at(text, position)])
        else:
            dropped += 1
        position += 1
    return position, total, dropped


@step
def decimal_at(text: Bytes, start: int) -> tuple[int, bool, float]:
    """Read a number without a sign: its end (`start` if there is none), if whole, its value."""
    end, total, power = digits_at(text, start, 10, 0)
    found, whole = end > start, True
    if byte_at(text, end) == _POINT:
        point = end
        end, total, dropped = digits_at(text, point + 1, 10, total)
        found, whole, power = end > start + 1, False, power - (end - point - 1 - dropped)
    if found and byte_at(text, end) | LOWER_CASE == _E:
        sign = byte_at(text, end + 1)
        first = end + 1 + (sign in (_PLUS, _MINUS))
        end, exponent, _ = digits_at(text, first, 10, 0)
        found, whole = end > first, False
        power += -exponent if sign == _MINUS else exponent
    scale = _POWERS[abs(power)] if abs(power) < len(_POWERS) else math.inf
    return end if found else start, whole, total * scale if power > 0 and total else total / scale
