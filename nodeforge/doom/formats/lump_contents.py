"""Judging by a lump's bytes what it can be, where its name and place leave a doubt."""

import re
import struct

import numpy as np

from nodeforge.core.arrays import Buffer
from nodeforge.doom.model.limits import reject_size

# The sizes that each lump's records have in one format or another.
_RECORD_SIZES = {
    "THINGS": (10, 14, 20),
    "LINEDEFS": (14, 16),
    "SIDEDEFS": (12, 30),
    "VERTEXES": (4, 8),
    "SEGS": (12, 16),
    "SSECTORS": (4, 6),
    "NODES": (28,),
    "SECTORS": (16, 24, 26, 28),
}
_NODE_MAGIC = re.compile(rb"[XZ](NOD|GL[N23])|xNd4")
_TEXT = re.compile(rb"[\t\r\n -~]{4,}")
_REJECT_PADDING = 3  # some builders round the table up to whole 32-bit words
_BLOCKMAP_HEADER_WORDS = 4


def could_be(name: str, data: Buffer, sectors: Buffer = b"") -> bool:
    """Tell whether these bytes could be the one of the ten lumps that has this name."""
    if _TEXT.fullmatch(data):
        return False
    if name == "BLOCKMAP":
        return _could_be_blockmap(data)

    if name == "REJECT":
        sizes = [size for size in _RECORD_SIZES["SECTORS"] if len(sectors) % size == 0]
        most_sectors = len(sectors) // min(sizes, default=min(_RECORD_SIZES["SECTORS"]))
        return len(data) <= reject_size(most_sectors) + _REJECT_PADDING

    if name in ("NODES", "SSECTORS") and _NODE_MAGIC.match(data):
        return True
    return any(len(data) % size == 0 for size in _RECORD_SIZES[name])


def _could_be_blockmap(data: Buffer) -> bool:
    """Tell whether there is a header, and a first offset that points past the others."""
    if len(data) < 2 * (_BLOCKMAP_HEADER_WORDS + 1) or len(data) % 2:
        return False

    columns, rows, first_offset = struct.unpack_from("<3H", data, 4)
    lists_start = _BLOCKMAP_HEADER_WORDS + columns * rows
    return bool(columns and rows and lists_start <= first_offset < len(data) // 2)


def has_long_linedefs(linedefs: Buffer, vertexes: Buffer) -> bool:
    """Tell whether LINEDEFS reads better in the 16 bytes of Hexen and Doom 64 than in Doom's 14."""
    return linedef_misfit(linedefs, vertexes, 16) < linedef_misfit(linedefs, vertexes, 14)


def linedef_misfit(linedefs: Buffer, vertexes: Buffer, size: int) -> tuple[bool, int]:
    """Return whether bytes are left over, and how many lines lack a vertex or have no length."""
    count, left_over = divmod(len(linedefs), size)
    words = np.frombuffer(linedefs, "<u2", count * size // 2).reshape(count, size // 2)
    v1 = words[:, 0]
    v2 = words[:, 1]

    is_bad = (np.maximum(v1, v2) >= len(vertexes) // 4) | (v1 == v2)
    return left_over > 0, int(is_bad.sum())
