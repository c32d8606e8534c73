"""Text files: the encodings that editors save them in, and places in them for messages."""

import codecs

import numpy as np

from nodeforge.core.arrays import Buffer, Bytes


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
