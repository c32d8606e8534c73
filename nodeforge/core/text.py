"""Text files: the encodings that editors save them in, and places in them for messages."""

import numpy as np

from nodeforge.core.arrays import Buffer, Bytes


def as_utf8(data: Buffer) -> memoryview:
    """Honour and drop a byte order mark. Without one, nothing is copied."""
    view = memoryview(data)
    if bytes(view[:2]) in (b"\xff\xfe", b"\xfe\xff"):
        view = memoryview(str(view, "utf-16", "replace").encode())
    return view[3:] if bytes(view[:3]) == b"\xef\xbb\xbf" else view


def text_bytes(view: memoryview) -> Bytes:
    """Read-only whatever the source, so that a scanner compiles once."""
    return np.frombuffer(view.toreadonly(), np.uint8)


def line_and_column(text: Bytes, position: int) -> str:
    before = text[:position].tobytes()
    ending = b"\n" if b"\n" in before else b"\r"
    return f"line {before.count(ending) + 1}, column {position - before.rfind(ending)}"
