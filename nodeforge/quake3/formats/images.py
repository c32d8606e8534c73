"""The size of a texture, from its header."""

import struct

SUFFIXES = (".tga", ".jpg", ".jpeg", ".png")

_PNG_MAGIC = b"\x89PNG"
_PNG_SIZE_AT = 16

_JPEG_MAGIC = b"\xff\xd8"
_JPEG_PADDING = 0xFF
# The markers that start a frame. The three left out of their range mean other things.
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_SIZE_AT = 5  # in a frame's header

# Colour-mapped, true colour and grey, and the same with run lengths.
_TARGA_TYPES = (1, 2, 3, 9, 10, 11)


def image_size(data: bytes) -> tuple[int, int] | None:
    """Return the width and height of a PNG, JPEG or Targa, or None if the data gives none."""
    try:
        if data.startswith(_PNG_MAGIC):
            width, height = struct.unpack_from(">II", data, _PNG_SIZE_AT)
        elif data.startswith(_JPEG_MAGIC):
            height, width = struct.unpack_from(">HH", data, _jpeg_frame(data) + _JPEG_SIZE_AT)
        else:
            # A Targa starts with no magic, so its type is the only sign that it is one.
            image_type, width, height = struct.unpack_from("<2xB9xHH", data)
            if image_type not in _TARGA_TYPES:
                return None
    except struct.error:
        return None

    return (width, height) if width and height else None


def _jpeg_frame(data: bytes) -> int:
    """Return where a JPEG's frame header starts, passing the segments before it."""
    position = len(_JPEG_MAGIC)
    while position < len(data):
        marker, length = struct.unpack_from(">xBH", data, position)
        if marker in _JPEG_FRAMES:
            break

        if marker == _JPEG_PADDING:
            position += 1
        else:
            position += 2 + length  # the length leaves out the marker's two bytes
    return position
