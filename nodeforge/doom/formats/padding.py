"""Making a short REJECT as long as its sectors need.

Vanilla reads on past the end of a short table, into the header of the next block of its memory.
That block is the list of every sector's lines. PrBoom+, DSDA-Doom and Chocolate Doom imitate the
header's first 16 bytes when they play a vanilla demo, and read zeros after them.
"""

import struct

import numpy as np

from nodeforge.core.arrays import NONE, Buffer
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import reject_size

PADDING_NAMES = {
    "zero": "zeros",
    "ff": "0xFF",
    "prboom": "PrBoom+'s imitation of vanilla's overflow",
}
"""What messages call each padding."""

# A block of vanilla's memory starts with its size, its owner, its tag and a magic number.
_BLOCK_HEADER = struct.Struct("<4I")
_WHOLE_HEADER_BYTES = 24  # two links follow, which no port imitates
_POINTER_BYTES = 4
_NO_OWNER = 0
_LEVEL_TAG = 50
_ZONE_MAGIC = 0x1D4A11


def padded_reject(old: Buffer, level: Level, padding: str) -> bytes:
    """Return a short table at its full size. `padding` is "zero", "ff" or "prboom"."""
    size = reject_size(level.sector_count)
    table = bytes(old)
    if padding == "prboom":
        table = (table + _next_block_header(level))[:size]

    filler = b"\xff" if padding == "ff" else b"\0"
    return table.ljust(size, filler)


def _next_block_header(level: Level) -> bytes:
    # A line is listed under its front sector, and under its back one if that is another.
    lines = level.lines
    listed_twice = (lines.back != NONE) & (lines.back != lines.front)
    total_lines = level.line_count + int(np.count_nonzero(listed_twice))

    block_bytes = _WHOLE_HEADER_BYTES + _POINTER_BYTES * total_lines
    return _BLOCK_HEADER.pack(block_bytes, _NO_OWNER, _LEVEL_TAG, _ZONE_MAGIC)
