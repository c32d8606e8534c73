"""A named run of bytes in a WAD."""

from typing import NamedTuple

from nodeforge.model.arrays import Buffer


class Lump(NamedTuple):
    """`name` is for matching, and `raw_name` is the directory's eight bytes, junk included."""

    name: str
    raw_name: bytes
    data: Buffer
    source_offset: int | None = None  # lets entries that shared their data go on sharing it


def new_lump(name: str, data: Buffer = b"") -> Lump:
    return Lump(name, name.encode("latin-1").ljust(8, b"\0"), data)
