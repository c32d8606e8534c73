"""The size of a texture, from its header."""

import struct

SUFFIXES = (".tga", ".jpg", ".jpeg", ".png")

_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_TARGA_TYPES = (1, 2, 3, 9, 10, 11)


def image_size(data: bytes) -> tuple[int, int] | None:
    try:
        if data.startswith(b"\x89PNG"):
            width, height = struct.unpack_from(">II", data, 16)
        elif data.startswith(b"\xff\xd8"):
            height, width = struct.unpack_from(">HH", data, _frame_header(data) + 5)
        else:
            kind, width, height = struct.unpack_from("<2xB9xHH", data)
            width *= kind in _TARGA_TYPES
    except struct.error:
        return None
    return (width, height) if width and height else None


def _frame_header(data: bytes) -> int:
    position = 2
    while position < len(data):
        marker, length = struct.unpack_from(">xBH", data, position)
        if marker in _FRAME_MARKERS:
            break
        position += 1 if marker == 0xFF else 2 + length
    return position
