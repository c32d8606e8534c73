"""The WAD container."""

import functools
import struct
from typing import NamedTuple

from nodeforge.core.arrays import Buffer
from nodeforge.doom.formats.psx import unpack_lump
from nodeforge.doom.model.lump import TEN_LUMPS, Lump
from nodeforge.errors import FileError

MAGICS = (b"IWAD", b"PWAD")
MAX_SIZE = 2**31 - 1
MAX_LUMPS = 1_000_000

_HEADER = struct.Struct("<4sii")
_ENTRY = struct.Struct("<ii8s")
_COMPRESSED = 0x80  # in the first byte of a name, on the consoles
_CONSOLE_MARKS = frozenset(("LEAFS", "\xccEAFS", "ENDOFWAD"))
_UNPACKED = frozenset((*TEN_LUMPS, "LEAFS"))
_REMEDY = "The file is damaged or cut short: restore it from a copy."


class Wad(NamedTuple):
    magic: bytes
    lumps: list[Lump]


def is_wad(data: Buffer) -> bool:
    return bytes(data[:4]) in MAGICS


def read_wad(data: Buffer) -> Wad:
    """Parse the directory. The lumps are views of `data`, so nothing is copied."""
    view = memoryview(data)
    if not len(view):
        raise FileError("the file is empty. Restore it from a copy.")
    if not is_wad(view):
        raise FileError("this is not a WAD: it starts with neither IWAD nor PWAD.")
    if len(view) < _HEADER.size:
        raise FileError(f"the header is incomplete. {_REMEDY}")
    magic, count, start = _HEADER.unpack_from(view)
    end = start + count * _ENTRY.size
    if count < 0 or (count and (start < _HEADER.size or end > len(view))):
        raise FileError(
            f"the directory ({count} lumps at byte {start}) lies outside the file's "
            f"{len(view)} bytes. {_REMEDY}"
        )
    if count > MAX_LUMPS:
        raise FileError(f"it has {count} lumps, and the limit is {MAX_LUMPS}. Split the file.")
    entries = list(_ENTRY.iter_unpack(view[start:end]))
    names = [_clean_name(raw_name) for _, _, raw_name in entries]
    console = not _CONSOLE_MARKS.isdisjoint(names)
    lumps: list[Lump] = []
    for (offset, size, raw_name), name in zip(entries, names, strict=True):
        if console and raw_name[0] & _COMPRESSED:
            following = entries[len(lumps) + 1][0] if len(lumps) + 1 < count else start
            stored = view[max(offset, 0) : following if following >= offset else None]
            lumps.append(_compressed_lump(raw_name, stored, size, offset))
            continue
        if size and (size < 0 or offset < 0 or offset + size > len(view)):
            raise FileError(
                f"lump {len(lumps)} ({name}, {size} bytes at byte {offset}) lies outside the "
                f"file's {len(view)} bytes. {_REMEDY}"
            )
        lumps.append(Lump(name, raw_name, view[offset : offset + size] if size else b"", offset))
    return Wad(magic, lumps)


def _compressed_lump(raw_name: bytes, stored: Buffer, size: int, offset: int) -> Lump:
    """Only a map's lumps are unpacked. All are written back as they were stored."""
    name = _clean_name(bytes([raw_name[0] ^ _COMPRESSED]) + raw_name[1:])
    data = unpack_lump(name, stored, size) if name in _UNPACKED else stored
    return Lump(name, raw_name, data, offset, (stored, size))


def write_wad(wad: Wad) -> list[Buffer]:
    """Return the file as chunks to be written one after another."""
    chunks: list[Buffer] = []
    entries = []
    placed: dict[tuple[int | None, int], int] = {}
    position = _HEADER.size
    # The consoles read lumps where they lie, in words, and measure a compressed one by the next.
    console = not _CONSOLE_MARKS.isdisjoint(lump.name for lump in wad.lumps)
    for lump in wad.lumps:
        (data, size), offset = lump.packed or (lump.data, len(lump.data)), position
        if size and lump.source_offset is not None and not console:
            offset = placed.setdefault((lump.source_offset, size), position)
        if len(data) and offset == position:
            padding = bytes(-len(data) % 4 if console else 0)
            chunks += [data, padding] if padding else [data]
            position += len(data) + len(padding)
        if position + _ENTRY.size * len(wad.lumps) > MAX_SIZE:
            raise FileError("the result would pass the 2 GiB that a WAD can hold. Split the file.")
        entries.append(_ENTRY.pack(offset, size, lump.raw_name))
    return [_HEADER.pack(wad.magic, len(entries), position), *chunks, b"".join(entries)]


@functools.lru_cache(maxsize=1 << 12)
def _clean_name(raw_name: bytes) -> str:
    return raw_name.partition(b"\0")[0].upper().decode("latin-1")
