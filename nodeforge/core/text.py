"""Reading text: its encodings, places in it for messages, and the steps of every scanner."""

import codecs
import math

import numpy as np

from nodeforge.core.arrays import Buffer, Bytes, unsigned, wide
from nodeforge.core.jit import step

LOWER_CASE = 0x20
"""The bit that makes an ASCII letter small."""

DIGIT = np.full(256, 255, np.uint8)
"""Each byte's value as a digit, up to base 16. For any other byte it passes every base."""
DIGIT[list(b"0123456789abcdef")] = range(16)
DIGIT[list(b"ABCDEF")] = range(10, 16)

_FULL_TOTAL = 1 << 56  # a total this large has all the digits that a float can use
_POWERS_OF_TEN = np.array([float(10**power) for power in range(309)])
_SLASH, _STAR, _NEWLINE, _RETURN, _PLUS, _MINUS, _POINT, _E, _SPACE = b"/*\n\r+-.e "


def as_utf8(data: Buffer) -> memoryview:
    """Honour and drop a byte order mark. Without one, nothing is copied."""
    view = memoryview(data)
    if bytes(view[:2]) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        view = memoryview(str(view, "utf-16", "replace").encode())

    if bytes(view[:3]) == codecs.BOM_UTF8:
        return view[3:]
    return view


def text_bytes(view: memoryview) -> Bytes:
    """Return text as an array. It is always read-only, so that a scanner compiles once."""
    return np.frombuffer(view.toreadonly(), np.uint8)


def line_and_column(text: Bytes, position: int) -> str:
    """Name a position as a text editor does, counting from 1."""
    before = text[:position].tobytes()
    ending = b"\n" if b"\n" in before else b"\r"

    line = before.count(ending) + 1
    column = position - before.rfind(ending)
    return f"line {line}, column {column}"


@step
def byte_at(text: Bytes, position: int) -> int:
    """Return a byte, or 0 past the end, so that a scanner may always look ahead."""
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
        code = byte_at(text, position)
        end = position + 1

        if code == _SLASH and byte_at(text, end) == _SLASH:
            while not ends_line(text, end):
                end += 1
        elif code == _SLASH and byte_at(text, end) == _STAR:
            end = position + 4  # the shortest comment is /**/
            while byte_at(text, end - 2) != _STAR or byte_at(text, end - 1) != _SLASH:
                end += 1
                if end > len(text):
                    return position
        elif code > _SPACE:
            break

        position = end
    return position


@step
def digits_at(text: Bytes, position: int, base: int, total: int) -> tuple[int, int, int]:
    """Read a run of digits. Return its end, the total with them added, and how many did not fit."""
    dropped = 0
    while DIGIT[byte_at(text, position)] < base:
        if total < _FULL_TOTAL:
            total = total * base + wide(DIGIT[byte_at(text, position)])
        else:
            dropped += 1
        position += 1
    return position, total, dropped


@step
def decimal_at(text: Bytes, start: int) -> tuple[int, bool, float]:
    """Read a number without a sign. Return its end, whether it is an integer, and its value.

    The end is `start` if there is no number. The value is gathered as total x 10 ** power.
    """
    end, total, power = digits_at(text, start, 10, 0)
    is_number = end > start
    is_integer = True

    if byte_at(text, end) == _POINT:
        first_decimal = end + 1
        end, total, dropped = digits_at(text, first_decimal, 10, total)
        power -= end - first_decimal - dropped
        is_number = end > start + 1  # a point alone is none
        is_integer = False

    if is_number and byte_at(text, end) | LOWER_CASE == _E:
        sign = byte_at(text, end + 1)
        first_digit = end + 2 if sign in (_PLUS, _MINUS) else end + 1
        end, exponent, _ = digits_at(text, first_digit, 10, 0)
        power += -exponent if sign == _MINUS else exponent
        is_number = end > first_digit
        is_integer = False

    # Dividing by an exact power rounds once; multiplying by its inexact inverse would round twice.
    scale = _POWERS_OF_TEN[abs(power)] if abs(power) < len(_POWERS_OF_TEN) else math.inf
    value = total * scale if power > 0 and total else total / scale
    return end if is_number else start, is_integer, value
