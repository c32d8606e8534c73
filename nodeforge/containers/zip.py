"""The zip container, read and written so that untouched members keep every byte.

`zipfile` cannot do that: it re-encodes names, and copies a member only by unpacking it.
"""

import struct
import zlib
from collections.abc import Mapping
from typing import NamedTuple

import deflate

from nodeforge.core.arrays import Buffer
from nodeforge.errors import FileError

STORED, DEFLATED = 0, 8
MAX_MEMBERS = 1_000_000

_LOCAL = struct.Struct("<4s5H3I2H")
_CENTRAL = struct.Struct("<4s6H3I5H2I")
_END = struct.Struct("<4s4H2IH")
_END_64 = struct.Struct("<4sQ2H2I4Q")
_LOCATOR = struct.Struct("<4sIQI")
_UTF8, _WIDE = 1 << 11, 0xFFFFFFFF
_DAMAGED = "the zip is damaged or cut short ({}). Restore it from a copy."


class _Entry(NamedTuple):
    """A member's record in the central directory."""

    signature: bytes
    made_by: int
    needed: int
    flags: int
    method: int
    time: int
    date: int
    crc: int
    packed_size: int
    size: int
    name_length: int
    extra_length: int
    comment_length: int
    disk: int
    internal: int
    external: int
    offset: int


class Member(NamedTuple):
    entry: _Entry  # with sizes and offset widened from the zip64 field
    raw_name: bytes
    extra: bytes  # without the zip64 field
    comment: bytes
    stored: Buffer = b""  # from the local header up to whatever comes next

    @property
    def name(self) -> str:
        """For messages and matching only: it never becomes a path on disk."""
        return self.raw_name.decode("utf-8" if self.entry.flags & _UTF8 else "cp437", "replace")

    @property
    def packed(self) -> Buffer:
        start = _LOCAL.size + sum(_LOCAL.unpack_from(self.stored)[-2:])
        return self.stored[start : start + self.entry.packed_size]


class Zip(NamedTuple):
    prefix: Buffer  # such as a self-extractor
    members: list[Member]
    comment: Buffer


def read_zip(data: Buffer) -> Zip:
    view = memoryview(data)
    try:
        start, end, shift, comment = _find_directory(view)
        members: list[Member] = []
        position = start
        while position < end and len(members) <= MAX_MEMBERS:
            member, position = _read_entry(view, position)
            members.append(member)
    except (struct.error, OverflowError):
        raise FileError(_DAMAGED.format("its directory is unreadable")) from None
    if len(members) > MAX_MEMBERS:
        raise FileError(f"it has over {MAX_MEMBERS:,} members, which is the limit. Split it.")
    following = start
    for index in sorted(range(len(members)), key=lambda i: members[i].entry.offset, reverse=True):
        offset = members[index].entry.offset + shift
        member = members[index] = members[index]._replace(stored=view[max(offset, 0) : following])
        whole = len(member.stored) >= _LOCAL.size and bytes(member.stored[:4]) == b"PK\3\4"
        if not whole or len(member.packed) < member.entry.packed_size:
            raise FileError(_DAMAGED.format(f"{member.name} is missing or overlaps another"))
        following = offset
    return Zip(view[:following], members, comment)


def _find_directory(view: memoryview) -> tuple[int, int, int, Buffer]:
    """Return where the directory starts and ends, what to add to offsets, and the comment."""
    tail = max(0, len(view) - (1 << 17))
    found = bytes(view[tail:]).rfind(b"PK\5\6")
    if found < 0:
        raise FileError(_DAMAGED.format("it has no directory"))
    end = tail + found
    _, disk, _, _, _, size, offset, _ = _END.unpack_from(view, end)
    comment = view[end + _END.size :]
    if bytes(view[max(end - _LOCATOR.size, 0) : end][:4]) == b"PK\6\7":
        end -= _LOCATOR.size + _END_64.size
        *_, disk, _, _, _, size, offset = _END_64.unpack_from(view, end)
    if disk:
        raise FileError("it is one part of a split zip. Join the parts.")
    if size > end:
        raise FileError(_DAMAGED.format("its directory is unreadable"))
    return end - size, end, end - size - offset, comment


def _read_entry(view: memoryview, position: int) -> tuple[Member, int]:
    entry = _Entry(*_CENTRAL.unpack_from(view, position))
    if entry.signature != b"PK\1\2":
        raise struct.error
    position += _CENTRAL.size
    parts = []
    for length in (entry.name_length, entry.extra_length, entry.comment_length):
        parts.append(bytes(view[position : position + length]))
        position += length
    extra, wide = _without_zip64(parts[1])
    size, packed_size, offset = (
        wide.pop(0) if value == _WIDE and wide else value
        for value in (entry.size, entry.packed_size, entry.offset)
    )
    entry = entry._replace(size=size, packed_size=packed_size, offset=offset)
    return Member(entry, parts[0], extra, parts[2]), position


def _without_zip64(extra: bytes) -> tuple[bytes, list[int]]:
    position = 0
    while position + 4 <= len(extra):
        kind, length = struct.unpack_from("<HH", extra, position)
        if kind == 1:
            values = struct.unpack_from(f"<{length // 8}Q", extra, position + 4)
            return extra[:position] + extra[position + 4 + length :], list(values)
        position += 4 + length
    return extra, []


def write_zip(archive: Zip, replaced: Mapping[int, bytes]) -> list[Buffer]:
    """Return the chunks of the archive with some members' contents replaced."""
    chunks, position = [archive.prefix], len(archive.prefix)
    records: dict[int, bytes] = {}
    for index, member in sorted(enumerate(archive.members), key=lambda each: each[1].entry.offset):
        member = _repacked(member, replaced[index]) if index in replaced else member
        if max(position + len(member.stored), member.entry.size) >= _WIDE:
            raise FileError("the result would pass 4 GiB, which is the limit. Split the archive.")
        entry = member.entry._replace(offset=position, extra_length=len(member.extra))
        records[index] = _CENTRAL.pack(*entry) + member.raw_name + member.extra + member.comment
        chunks.append(member.stored)
        position += len(member.stored)
    directory, count = b"".join(record for _, record in sorted(records.items())), len(records)
    chunks.append(directory)
    if count >= 0xFFFF:
        sizes = count, count, len(directory), position
        chunks.append(_END_64.pack(b"PK\6\6", _END_64.size - 12, 45, 45, 0, 0, *sizes))
        chunks.append(_LOCATOR.pack(b"PK\6\7", 0, position + len(directory), 1))
    count, length = min(count, 0xFFFF), min(len(archive.comment), 0xFFFF)
    end = _END.pack(b"PK\5\6", 0, 0, count, count, len(directory), position, length)
    return [*chunks, end, archive.comment]


def _repacked(member: Member, data: bytes) -> Member:
    """Keep the name, date, comment and extra fields. What was compressed is now deflated."""
    method = STORED if member.entry.method == STORED else DEFLATED
    packed = bytes(deflate.deflate_compress(data, 6)) if method else data
    entry = member.entry._replace(
        needed=20 if method else 10,
        flags=member.entry.flags & _UTF8,
        method=method,
        crc=zlib.crc32(data),
        packed_size=len(packed),
        size=len(data),
    )
    name_length, extra_length = _LOCAL.unpack_from(member.stored)[-2:]
    extra, _ = _without_zip64(bytes(member.stored[_LOCAL.size + name_length :][:extra_length]))
    header = _LOCAL.pack(b"PK\3\4", *entry[2:11], len(extra))
    return member._replace(entry=entry, stored=header + member.raw_name + extra + packed)
