"""A named run of bytes in a WAD."""

from typing import NamedTuple

from nodeforge.core.arrays import Buffer

TEN_LUMPS = (
    *("THINGS", "LINEDEFS", "SIDEDEFS", "VERTEXES", "SEGS"),
    *("SSECTORS", "NODES", "SECTORS", "REJECT", "BLOCKMAP"),
)
"""A binary map's lumps, in the order that engines count on."""


class Lump(NamedTuple):
    """`name` is for matching, and `raw_name` is the directory's eight bytes, junk included."""

    name: str
    raw_name: bytes
    data: Buffer
    source_offset: int | None = None  # lets entries that shared their data go on sharing it
    packed: tuple[Buffer, int] | None = None  # a compressed lump as stored, and its full size
    outside: tuple[int, int] | None = None  # if it overruns: its bytes in the file, and its size


def new_lump(name: str, data: Buffer = b"") -> Lump:
    """Make a lump that came from no file."""
    return Lump(name, name.encode("latin-1").ljust(8, b"\0"), data)
