"""Unpacking one member of a zip, never to more than its stated size."""

import bz2
import lzma
import struct
import zlib
from collections.abc import Callable

from nodeforge.containers.disk import in_memory
from nodeforge.containers.implode import explode
from nodeforge.containers.shrink import unshrink
from nodeforge.containers.zip import DEFLATED, STORED, Member
from nodeforge.core.arrays import Buffer
from nodeforge.errors import FileError

MAX_MEMBER = 1 << 30

_ENCRYPTED_FLAG = 1

# Zip's numbers for its methods, besides STORED and DEFLATED.
_SHRUNK = 1
_IMPLODED = 6
_DEFLATE64 = 9
_BZIP2 = 12
_LZMA = 14

# Bytes to feed the inflater at a time. More would be faster, but it has no limit on its
# output, and one byte can stand for 29,000.
_DEFLATE64_STEP = 1 << 10

START_SIZE = 8  # enough to know a file by
_OVER_LONGEST_SHRUNK_STRING = 1 << 14

# The packed bytes in which to look for a member's start, each if the one before was too few.
# The second holds a whole block of bzip2.
_PACKED_FOR_START = (1 << 12, 1 << 20, MAX_MEMBER)


def _copy(packed: Buffer, size: int, _flags: int) -> Buffer:
    return packed[:size]


def _unshrink(packed: Buffer, size: int, _flags: int) -> bytes:
    return unshrink(packed, size)


def _inflate(packed: Buffer, size: int, _flags: int) -> bytes:
    # A negative window size tells zlib that the stream has no header.
    return zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed, size)


def _inflate64(packed: Buffer, size: int, _flags: int) -> bytes:
    """Unpack deflate64 a little at a time, and stop once there is enough."""
    from inflate64 import Inflater

    inflater = Inflater()
    out = bytearray()
    for start in range(0, len(packed), _DEFLATE64_STEP):
        out += inflater.inflate(bytes(packed[start : start + _DEFLATE64_STEP]))
        if len(out) >= size:
            break
    return bytes(out[:size])


def _unbzip2(packed: Buffer, size: int, _flags: int) -> bytes:
    return bz2.BZ2Decompressor().decompress(packed, size)


def _unlzma(packed: Buffer, size: int, _flags: int) -> bytes:
    """Unpack LZMA, by swapping zip's own header for that of a .lzma file."""
    # Zip's header has four bytes of version and length, and then five of properties.
    properties = bytes(packed[4:9])
    body = bytes(packed[9:])
    unknown_length = struct.pack("<q", -1)

    decompressor = lzma.LZMADecompressor(lzma.FORMAT_ALONE, memlimit=MAX_MEMBER)
    return decompressor.decompress(properties + unknown_length + body, size)


# Each takes the packed bytes, the most bytes to return, and the member's flags.
_METHODS: dict[int, Callable[[Buffer, int, int], Buffer]] = {
    STORED: _copy,
    _SHRUNK: _unshrink,
    _IMPLODED: explode,
    DEFLATED: _inflate,
    _DEFLATE64: _inflate64,
    _BZIP2: _unbzip2,
    _LZMA: _unlzma,
}


def first_bytes(member: Member) -> bytes:
    """Return enough of the start to know the member by, or nothing if it cannot be read."""
    wanted = START_SIZE
    if member.entry.method == _SHRUNK:
        # Unshrinking stops short of a string that does not fit, so leave room for any.
        wanted = _OVER_LONGEST_SHRUNK_STRING

    packed = member.packed
    for most in _PACKED_FOR_START:
        part = in_memory(packed[:most])
        try:
            start = _unpack(member, part, min(member.entry.size, wanted))
        except FileError:
            return b""
        if len(start) >= START_SIZE or len(packed) <= most:
            break
    return bytes(start[:START_SIZE])


def unpack(member: Member) -> Buffer:
    """Return a member's whole content, checked against its stated size and checksum."""
    if member.entry.size > MAX_MEMBER:
        raise FileError(
            f"it unpacks to {member.entry.size:,} bytes, and the limit is 1 GiB. Unzip it first.",
            "member-too-large",
            bytes=member.entry.size,
        )

    data = _unpack(member, in_memory(member.packed), member.entry.size)
    if len(data) != member.entry.size or zlib.crc32(data) != member.entry.crc:
        raise FileError(
            "it is damaged: its checksum is wrong. Restore the zip from a copy.", "bad-checksum"
        )
    return data


def _unpack(member: Member, packed: Buffer, size: int) -> Buffer:
    """Return the first `size` bytes of a member, unchecked."""
    entry = member.entry
    if entry.flags & _ENCRYPTED_FLAG:
        raise FileError("it is encrypted. Unpack it with its password.", "encrypted")
    if entry.method not in _METHODS:
        raise FileError(
            f"it uses zip method {entry.method}, which cannot be read. Zip it again.",
            "unknown-method",
            method=entry.method,
        )
    if size == 0:
        return b""  # zlib would take a size of 0 to mean no limit

    try:
        return _METHODS[entry.method](packed, size, entry.flags)
    except (zlib.error, lzma.LZMAError, OSError, ValueError, EOFError):
        raise FileError(
            "it is damaged: it does not unpack. Restore the zip from a copy.", "damaged-member"
        ) from None
