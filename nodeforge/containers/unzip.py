"""Unpacking one member of a zip, never to more than its stated size."""

import bz2
import lzma
import struct
import zlib
from collections.abc import Callable

from nodeforge.containers.old_methods import explode, unshrink
from nodeforge.containers.zip import DEFLATED, STORED, Member
from nodeforge.core.arrays import Buffer
from nodeforge.errors import FileError

MAX_MEMBER = 1 << 30
_ENCRYPTED = 1
_DEFLATE64_STEP = 1 << 10  # a byte can stand for 29,000, so feed it a little at a time


def _inflate64(packed: Buffer, size: int, _: int) -> bytes:
    from inflate64 import Inflater

    inflater, out = Inflater(), bytearray()
    for start in range(0, len(packed), _DEFLATE64_STEP):
        out += inflater.inflate(bytes(packed[start : start + _DEFLATE64_STEP]))
        if len(out) >= size:
            break
    return bytes(out[:size])


def _unlzma(packed: Buffer, size: int, _: int) -> bytes:
    """Swap zip's own header for that of a .lzma file of unknown length."""
    stream = bytes(packed[4:9]) + struct.pack("<q", -1) + bytes(packed[9:])
    return lzma.LZMADecompressor(lzma.FORMAT_ALONE, MAX_MEMBER).decompress(stream, size)


_METHODS: dict[int, Callable[[Buffer, int, int], Buffer]] = {
    STORED: lambda packed, size, _: packed[:size],
    1: lambda packed, size, _: unshrink(packed, size),
    6: explode,
    DEFLATED: lambda packed, size, _: zlib.decompressobj(-15).decompress(packed, size),
    9: _inflate64,
    12: lambda packed, size, _: bz2.BZ2Decompressor().decompress(packed, size),
    14: _unlzma,
}


def first_bytes(member: Member) -> bytes:
    """Return enough of the start to know the member by, or nothing if it cannot be read."""
    try:
        # The old methods stop short of a string that does not fit, and none is this long.
        return bytes(
            _unpack(member, min(member.entry.size, 8 if member.entry.method != 1 else 1 << 14))[:8]
        )
    except FileError:
        return b""


def unpack(member: Member) -> Buffer:
    if member.entry.size > MAX_MEMBER:
        raise FileError(
            f"it unpacks to {member.entry.size:,} bytes, and the limit is 1 GiB. Unzip it first."
        )
    data = _unpack(member, member.entry.size)
    if len(data) != member.entry.size or zlib.crc32(data) != member.entry.crc:
        raise FileError("it is damaged: its checksum is wrong. Restore the zip from a copy.")
    return data


def _unpack(member: Member, size: int) -> Buffer:
    entry = member.entry
    if entry.flags & _ENCRYPTED:
        raise FileError("it is encrypted. Unpack it with its password.")
    if entry.method not in _METHODS:
        raise FileError(f"it uses zip method {entry.method}, which cannot be read. Zip it again.")
    try:
        return _METHODS[entry.method](member.packed, size, entry.flags) if size else b""
    except (zlib.error, lzma.LZMAError, OSError, ValueError, EOFError):
        raise FileError("it is damaged: it does not unpack. Restore the zip from a copy.") from None
