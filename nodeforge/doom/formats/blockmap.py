"""The BLOCKMAP lump."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Buffer, Indices, runs, starts_of
from nodeforge.core.jit import kernel
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.units import FRACTION_BITS
from nodeforge.errors import LimitError, LumpError


class BlockmapFormat(NamedTuple):
    """After the magic come origin, size, offsets and lists, all in words of one width."""

    magic: bytes
    word: str
    origin_shift: int
    max_words: int


BLOCKMAP_FORMATS = {
    # Ports build their own in place of a lump of 131072 bytes or more.
    "regular": BlockmapFormat(b"", "<u2", 0, 0xFFFF),
    "xbm1": BlockmapFormat(b"XBM1\0\0\0\0", "<u4", FRACTION_BITS, 1 << 28),
}
_MAX_LISTED = 1 << 26


class StoredBlockmap(NamedTuple):
    format: str
    blockmap: Blockmap
    last_offset: int
    leading_zeros: bool  # every list starts with the 0 that Boom and later skip


def write_blockmap(blockmap: Blockmap, name: str, line_count: int) -> bytes:
    layout = BLOCKMAP_FORMATS[name]
    terminator = np.iinfo(layout.word).max
    for what, count, most in (
        ("words", blockmap.words, layout.max_words),
        ("linedefs", line_count, terminator),
    ):
        if count > most:
            raise LimitError(
                f"the blockmap needs {count:,} {what}, and a {name} BLOCKMAP holds {most:,}. "
                "Use --blockmap empty, and ports will build their own."
            )
    words = np.empty(blockmap.words, np.int32)
    x, y = blockmap.origin
    words[:4] = x << layout.origin_shift, y << layout.origin_shift, blockmap.columns, blockmap.rows
    _lay_out(blockmap.lists, blockmap.starts, blockmap.lines, words)
    return layout.magic + words.astype(layout.word).tobytes()


@kernel
def _lay_out(lists: Indices, starts: Indices, lines: Indices, words: Indices) -> None:
    base = 4 + len(lists)
    for block in range(len(lists)):
        words[4 + block] = base + starts[lists[block]] + 2 * lists[block]
    for index in range(len(starts) - 1):
        shift = base + 2 * index
        words[shift + starts[index]] = 0
        for member in range(starts[index], starts[index + 1]):
            words[shift + member + 1] = lines[member]
        words[shift + starts[index + 1] + 1] = -1


def blockmap_format_of(data: Buffer) -> str:
    return "xbm1" if bytes(data[:8]) == BLOCKMAP_FORMATS["xbm1"].magic else "regular"


def read_blockmap(data: Buffer, line_count: int) -> StoredBlockmap:
    name = blockmap_format_of(data)
    layout = BLOCKMAP_FORMATS[name]
    body = data[len(layout.magic) :]
    raw = np.frombuffer(body, layout.word, len(body) // np.dtype(layout.word).itemsize)
    if len(raw) < 4 or not 0 < int(raw[2]) * int(raw[3]) <= len(raw) - 4:
        raise LumpError("BLOCKMAP is too short for its header and its table of blocks.")
    x, y = (raw[:2].view(layout.word.replace("u", "i")) >> layout.origin_shift).tolist()
    columns, rows = int(raw[2]), int(raw[3])
    offsets, lists = np.unique(raw[4 : 4 + columns * rows].astype(np.int64), return_inverse=True)
    ends = _list_ends(raw, offsets, 4 + columns * rows)
    leading_zeros = bool((raw[offsets] == 0).all())
    counts = ends - offsets - leading_zeros
    if counts.sum() > _MAX_LISTED:
        raise LumpError("BLOCKMAP's lists run into each other without end.")
    lines = raw[runs(offsets + leading_zeros, counts)]
    if len(lines) and lines.max() >= line_count:
        raise LumpError(f"BLOCKMAP lists linedef {lines.max()}, but the map has {line_count}.")
    table = lists.astype(np.int32), starts_of(counts), lines.astype(np.int32)
    blockmap = Blockmap((x, y), columns, rows, *table)
    return StoredBlockmap(name, blockmap, int(offsets[-1]), leading_zeros)


def _list_ends(raw: NDArray[Any], offsets: NDArray[Any], table_end: int) -> NDArray[Any]:
    terminator = np.iinfo(raw.dtype).max
    ends = np.flatnonzero(raw[table_end:] == terminator) + table_end
    last_start = ends[-2] + 1 if len(ends) > 1 else table_end
    if last_start > terminator or (offsets[0] < table_end and len(raw) > terminator):
        raise LumpError("BLOCKMAP is too large for 16 bits, and its offsets have wrapped.")
    if offsets[0] < table_end or not len(ends) or offsets[-1] > ends[-1]:
        raise LumpError("a BLOCKMAP offset points outside the lists, or a list has no end.")
    return ends[np.searchsorted(ends, offsets)]
