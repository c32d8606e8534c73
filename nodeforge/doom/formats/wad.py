"""The WAD container: a header, the lumps' data, and a directory with an entry for each lump."""

import functools
import struct
from typing import NamedTuple

from nodeforge.core.arrays import Buffer
from nodeforge.doom.formats.lump_names import BINARY_LUMPS, GL_LUMPS
from nodeforge.doom.formats.psx import unpack_lump
from nodeforge.doom.model.lump import TEN_LUMPS, Lump
from nodeforge.doom.model.messages import message
from nodeforge.errors import FileError
from nodeforge.reports import Message

MAGICS = (b"IWAD", b"PWAD")
MAX_SIZE = 2**31 - 1
MAX_LUMPS = 1_000_000

_HEADER = struct.Struct("<4sii")  # magic, number of lumps, offset of the directory
_BIG_ENDIAN_HEADER = struct.Struct(">4sii")
_ENTRY = struct.Struct("<ii8s")  # offset, size, name

_COMPRESSED = 0x80  # in the first byte of a name, on the consoles
_CONSOLE_WORD = 4

# Names that only a console's WAD has. The second is LEAFS, compressed.
_CONSOLE_MARKS = frozenset(("LEAFS", "\xccEAFS", "ENDOFWAD"))
_UNPACKED = frozenset((*TEN_LUMPS, "LEAFS"))
_MAP_LUMPS = frozenset((*BINARY_LUMPS, *GL_LUMPS, "TEXTMAP", "ZNODES"))
_MOST_WARNINGS = 8
_REMEDY = "The file is damaged or cut short: restore it from a copy."


class Wad(NamedTuple):
    magic: bytes
    lumps: list[Lump]
    tail: Buffer = b""  # the end of the file, from where the first lump that overruns it starts


def is_wad(data: Buffer) -> bool:
    return bytes(data[:4]) in MAGICS


def read_wad(data: Buffer) -> Wad:
    """Parse the directory. The lumps are views of `data`, so nothing is copied."""
    view = memoryview(data)
    magic, count, directory_start = _read_header(view)

    directory = view[directory_start : directory_start + count * _ENTRY.size]
    entries = list(_ENTRY.iter_unpack(directory))
    names = [_clean_name(raw_name) for _, _, raw_name in entries]
    console = not _CONSOLE_MARKS.isdisjoint(names)

    lumps = []
    tail_size = 0
    for index, (offset, size, raw_name) in enumerate(entries):
        if console and raw_name[0] & _COMPRESSED:
            # Its size is the unpacked one, so what is stored runs up to whatever comes next.
            end = directory_start
            if index + 1 < count:
                end, _, _ = entries[index + 1]
            if end < offset:
                end = len(view)
            stored = view[max(offset, 0) : end]
            lumps.append(_compressed_lump(raw_name, stored, size, offset))
            continue

        # An empty lump may have any offset.
        if size and (size < 0 or offset < 0 or offset + size > len(view)):
            # Engines mind only when they read the lump, so the maps beside it still play.
            remains = view[offset:] if offset >= 0 else b""
            holds_map = names[index].startswith("MAP") and is_wad(remains)
            if not (console or holds_map or names[index] in _MAP_LUMPS):
                outside = len(remains), size
                lumps.append(Lump(names[index], raw_name, b"", offset, outside=outside))
                tail_size = max(tail_size, len(remains))
                continue

            raise FileError(
                f"lump {index} ({names[index]}, {size} bytes at byte {offset}) lies outside the "
                f"file's {len(view)} bytes. {_REMEDY}",
                "lump-outside",
                number=index,
                lump=names[index],
                bytes=size,
                offset=offset,
                file_bytes=len(view),
            )
        content = view[offset : offset + size] if size else b""
        lumps.append(Lump(names[index], raw_name, content, offset))
    return Wad(magic, lumps, view[len(view) - tail_size :])


def overrun_warnings(wad: Wad) -> list[Message]:
    """Name the first few lumps that do not lie within the file."""
    outside = [(number, lump) for number, lump in enumerate(wad.lumps) if lump.outside]
    return [
        message("lump-overruns", number=number, lump=lump.name, count=len(outside))
        for number, lump in outside[:_MOST_WARNINGS]
    ]


def _holds_directory(view: memoryview, count: int, start: int) -> bool:
    return count > 0 and start >= _HEADER.size and start + count * _ENTRY.size <= len(view)


def _read_header(view: memoryview) -> tuple[bytes, int, int]:
    """Return the magic, the number of lumps and the directory's offset, all validated."""
    if not len(view):
        raise FileError("the file is empty. Restore it from a copy.", "empty-file")
    if not is_wad(view):
        raise FileError("this is not a WAD: it starts with neither IWAD nor PWAD.", "not-a-wad")
    if len(view) < _HEADER.size:
        raise FileError(f"the header is incomplete. {_REMEDY}", "wad-header")

    magic, count, start = _HEADER.unpack_from(view)
    if count and not _holds_directory(view, count, start):
        if _holds_directory(view, *_BIG_ENDIAN_HEADER.unpack_from(view)[1:]):
            raise FileError(
                "this is a big-endian WAD, as for Doom on the Jaguar or the 32X, which nodeforge "
                "does not read. Build the maps in a PC WAD, and then convert that.",
                "big-endian-wad",
            )
        raise FileError(
            f"the directory ({count} lumps at byte {start}) lies outside the file's "
            f"{len(view)} bytes. {_REMEDY}",
            "directory-outside",
            lumps=count,
            offset=start,
            file_bytes=len(view),
        )
    if count > MAX_LUMPS:
        raise FileError(
            f"it has {count} lumps, and the limit is {MAX_LUMPS}. Split the file.",
            "too-many-lumps",
            count=count,
            most=MAX_LUMPS,
        )
    return magic, count, start


def _compressed_lump(raw_name: bytes, stored: Buffer, size: int, offset: int) -> Lump:
    """Make a lump that will be written back as it was stored. Only a map's are unpacked."""
    first_letter = bytes([raw_name[0] ^ _COMPRESSED])
    name = _clean_name(first_letter + raw_name[1:])

    data = unpack_lump(name, stored, size) if name in _UNPACKED else stored
    return Lump(name, raw_name, data, offset, packed=(stored, size))


def write_wad(wad: Wad) -> list[Buffer]:
    """Return the file as chunks to be written one after another."""
    # The consoles read lumps where they lie, in words, and measure a compressed one by the
    # next. So their lumps are padded, and never share their data.
    console = not _CONSOLE_MARKS.isdisjoint(lump.name for lump in wad.lumps)
    directory_size = _ENTRY.size * len(wad.lumps)

    chunks: list[Buffer] = []
    entries = []
    new_offsets: dict[tuple[int, int], int] = {}  # by a lump's old offset and size
    position = _HEADER.size
    for lump in wad.lumps:
        data, size = lump.packed or (lump.data, len(lump.data))

        # Entries that shared their data go on sharing it.
        offset = position
        if size and lump.source_offset is not None and not console:
            offset = new_offsets.setdefault((lump.source_offset, size), position)

        already_written = offset != position
        if len(data) and not already_written:
            chunks.append(data)
            position += len(data)

            padding = -len(data) % _CONSOLE_WORD
            if console and padding:
                chunks.append(bytes(padding))
                position += padding

        if position + directory_size + len(wad.tail) > MAX_SIZE:
            raise FileError(
                "the result would pass the 2 GiB that a WAD can hold. Split the file.",
                "output-too-large",
            )
        entries.append(_ENTRY.pack(offset, size, lump.raw_name))

    # A lump that overran the file does so still, with the same bytes: the tail goes last again.
    file_size = position + directory_size + len(wad.tail)
    for index, lump in enumerate(wad.lumps):
        if lump.outside:
            remaining, size = lump.outside
            entries[index] = _ENTRY.pack(file_size - remaining, size, lump.raw_name)

    header = _HEADER.pack(wad.magic, len(entries), position)
    chunks = [header, *chunks, b"".join(entries)]
    return [*chunks, wad.tail] if len(wad.tail) else chunks


# The same few names come again in every map.
@functools.lru_cache(maxsize=1 << 12)
def _clean_name(raw_name: bytes) -> str:
    """Return a name as engines match it: in upper case, without what follows its first NUL."""
    name, _, _ = raw_name.partition(b"\0")
    return name.upper().decode("latin-1")
