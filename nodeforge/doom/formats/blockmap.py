"""The BLOCKMAP lump.

After any magic, it is words of one width:

    header    x and y of the origin, columns, rows
    table     for each block, the offset of its list, in words from the header's start
    lists     each is 0, the numbers of its linedefs, and -1; `--trim zero` omits the 0

VigilantBSP opens every list with some other linedef in place of the 0. To save a word, it may put
the last block's list first, and let that block's offset be the list's opening word too.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Buffer, Indices, Wide, runs, starts_of
from nodeforge.core.jit import kernel
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.units import FRACTION_BITS
from nodeforge.errors import LimitError, LumpError

_HEADER_WORDS = 4
_LIST_START = 0
_LIST_END = -1  # stored as all ones
_WIDEST_GRID_OF_ONE_LINE = 2  # blocks; no line touches every block of a wider and taller grid

# Overlapping lists can make a small lump list lines without end. More would let it fill the
# memory, and less would refuse real maps.
_MAX_LISTED = 1 << 26


class BlockmapFormat(NamedTuple):
    magic: bytes
    word: str  # the type code of every number in the lump
    origin_shift: int  # the bits of fraction in the origin
    max_words: int
    max_lines: int  # all ones ends a list


BLOCKMAP_FORMATS = {
    # Ports build their own in place of a lump of 131072 bytes or more.
    "regular": BlockmapFormat(b"", "<u2", origin_shift=0, max_words=0xFFFF, max_lines=0xFFFF),
    "xbm1": BlockmapFormat(
        b"XBM1\0\0\0\0", "<u4", origin_shift=FRACTION_BITS, max_words=1 << 28, max_lines=0xFFFFFFFF
    ),
}


class StoredBlockmap(NamedTuple):
    """A blockmap, and what its lump held besides."""

    format: str
    blockmap: Blockmap
    last_offset: int


def write_blockmap(blockmap: Blockmap, name: str, line_count: int) -> bytes:
    """Return the lump in the named format, or refuse a blockmap that is too large for it."""
    layout = BLOCKMAP_FORMATS[name]
    _require_room(name, "words", blockmap.words, layout.max_words)
    _require_room(name, "linedefs", line_count, layout.max_lines)

    words = np.empty(blockmap.words, np.int32)
    x, y = (coordinate << layout.origin_shift for coordinate in blockmap.origin)
    words[:_HEADER_WORDS] = x, y, blockmap.columns, blockmap.rows
    _lay_out(blockmap.lists, blockmap.starts, blockmap.lines, blockmap.marks_per_list, words)
    return layout.magic + words.astype(layout.word).tobytes()


def _require_room(name: str, what: str, count: int, most: int) -> None:
    if count > most:
        raise LimitError(
            f"the blockmap needs {count:,} {what}, and a {name} BLOCKMAP holds {most:,}. "
            "Use --blockmap empty, and ports will build their own.",
            "blockmap-too-large",
            format=name,
            limit=what,
            count=count,
            most=most,
        )


@kernel
def _lay_out(lists: Indices, starts: Indices, lines: Indices, marks: int, words: Indices) -> None:
    """Fill in the words after the header: each block's offset, then the lists."""
    table_end = _HEADER_WORDS + len(lists)

    # Before a list lie the lines of all earlier lists, and the marks of each.
    for block in range(len(lists)):
        index = lists[block]
        words[_HEADER_WORDS + block] = table_end + starts[index] + marks * index

    for index in range(len(starts) - 1):
        shift = table_end + marks * index
        first = starts[index]
        end = starts[index + 1]

        if marks > 1:
            words[shift + first] = _LIST_START
            shift += 1

        for member in range(first, end):
            words[shift + member] = lines[member]
        words[shift + end] = _LIST_END


def blockmap_format_of(data: Buffer) -> str:
    """Return the name of the format that a lump is in."""
    magic = BLOCKMAP_FORMATS["xbm1"].magic
    return "xbm1" if bytes(data[: len(magic)]) == magic else "regular"


def read_blockmap(data: Buffer, line_count: int) -> StoredBlockmap:
    """Read a lump by any builder. Raise LumpError if it would send an engine astray."""
    name = blockmap_format_of(data)
    layout = BLOCKMAP_FORMATS[name]
    body = data[len(layout.magic) :]
    words = np.frombuffer(body, layout.word, len(body) // np.dtype(layout.word).itemsize)

    origin, columns, rows = _read_header(words, layout)
    table_end = _HEADER_WORDS + columns * rows

    # Blocks with one offset share a list.
    offsets, lists = _distinct(words[_HEADER_WORDS:table_end], len(words))
    ends = _list_ends(words, offsets, table_end)

    leading_zeros = _open_with_mark(words, offsets, table_end, line_count)
    firsts = offsets + int(leading_zeros)
    counts = ends - firsts
    if counts.sum() > _MAX_LISTED:
        raise LumpError("BLOCKMAP's lists run into each other without end.", "blockmap-endless")

    lines = words[runs(firsts, counts)]
    if len(lines) and lines.max() >= line_count:
        raise LumpError(
            f"BLOCKMAP lists linedef {lines.max()}, but the map has {line_count}.",
            "blockmap-bad-line",
            line=lines.max(),
            lines=line_count,
        )

    starts = starts_of(counts)
    blockmap = Blockmap(origin, columns, rows, lists, starts, lines.astype(np.int32), leading_zeros)
    return StoredBlockmap(name, blockmap, int(offsets[-1]))


def _open_with_mark(words: NDArray[Any], offsets: Wide, table_end: int, line_count: int) -> bool:
    """Tell whether each list's first word is only a mark, which Boom may skip without loss."""
    mark = words[offsets[0]]
    if (words[offsets] != mark).any():
        return False
    if mark == _LIST_START:
        return True

    # Vanilla reads the mark as a linedef, so it must be one.
    if mark >= line_count:
        return False

    # In a tiny grid one line may truly head every list. A mark's line is listed again.
    _, _, columns, rows = words[:_HEADER_WORDS].tolist()
    list_words = words[min(offsets[0], table_end) :]
    is_listed_again = np.count_nonzero(list_words == mark) > len(offsets)
    return bool(is_listed_again) or min(columns, rows) > _WIDEST_GRID_OF_ONE_LINE


def _distinct(block_offsets: NDArray[Any], word_count: int) -> tuple[Wide, Indices]:
    """Return the distinct offsets in order, and which of them each block has. It sorts nothing."""
    # All offsets past the lump's end are as wrong as each other.
    places = np.minimum(block_offsets.astype(np.int64), word_count)
    is_used = np.zeros(word_count + 1, np.bool_)
    is_used[places] = True
    offsets = np.flatnonzero(is_used)

    ranks = np.empty(word_count + 1, np.int32)
    ranks[offsets] = np.arange(len(offsets))
    return offsets, ranks[places]


def _read_header(words: NDArray[Any], layout: BlockmapFormat) -> tuple[tuple[int, int], int, int]:
    """Return the origin in whole units, and the numbers of columns and rows."""
    too_short = "BLOCKMAP is too short for its header and its table of blocks."
    if len(words) < _HEADER_WORDS:
        raise LumpError(too_short, "blockmap-short")

    header = words[:_HEADER_WORDS]
    _, _, columns, rows = header.tolist()
    if not 0 < columns * rows <= len(words) - _HEADER_WORDS:
        raise LumpError(too_short, "blockmap-short")

    # The origin alone is signed.
    x, y, _, _ = header.view(layout.word.replace("u", "i")).tolist()
    return (x >> layout.origin_shift, y >> layout.origin_shift), columns, rows


def _list_ends(words: NDArray[Any], offsets: NDArray[Any], table_end: int) -> NDArray[Any]:
    """Return where the list at each offset has its end mark. The offsets are ascending."""
    all_ones = np.iinfo(words.dtype).max
    end_marks = np.flatnonzero(words[table_end:] == all_ones) + table_end
    points_before_lists = offsets[0] < table_end - 1  # the table's last word may open a list

    # The last list starts just after the last end mark but one.
    last_start = end_marks[-2] + 1 if len(end_marks) > 1 else table_end
    if last_start > all_ones or (points_before_lists and len(words) > all_ones):
        raise LumpError(
            "BLOCKMAP is too large for 16 bits, and its offsets have wrapped.", "blockmap-wrapped"
        )

    if points_before_lists or not len(end_marks) or offsets[-1] > end_marks[-1]:
        raise LumpError(
            "a BLOCKMAP offset points outside the lists, or a list has no end.",
            "blockmap-bad-offset",
        )
    return end_marks[np.searchsorted(end_marks, offsets)]
