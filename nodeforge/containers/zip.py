"""The zip container, read and written so that untouched members keep every byte.

`zipfile` cannot do that: it re-encodes names, and copies a member only by unpacking it.

    prefix | member | member | ... | directory | zip64 end, locator | end | comment

A member is a local header followed by its packed bytes. The directory has an entry for each
member, with its offset. A reader starts from the end record, which points to the directory.
The prefix, the zip64 records and the comment are optional.
"""

import struct
import zlib
from collections.abc import Mapping
from typing import NamedTuple

import deflate

from nodeforge.containers import zip_records as records
from nodeforge.containers.disk import Chunk, FilePart, in_memory
from nodeforge.errors import FileError

STORED = 0
DEFLATED = 8
MAX_MEMBERS = 1_000_000

_UTF8_FLAG = 1 << 11

# A field that holds its largest value means that the true one is in a zip64 record.
_MAX_16 = 0xFFFF
_MAX_32 = 0xFFFFFFFF

_EXTRA_HEADER = struct.Struct("<HH")  # the kind and the length of one extra field
_ZIP64_EXTRA = 1

_VERSION_FOR_METHOD = {STORED: 10, DEFLATED: 20}
_VERSION_FOR_ZIP64 = 45

_DEFLATE_LEVEL = 6  # higher levels are slower, and save little more
END_SEARCH_SIZE = 1 << 17  # the longest comment, and as much again for bytes added after it
_PADDING = b"\0\x1a"  # with which modem transfers filled their last block

_DAMAGED = "the zip is damaged or cut short ({}). Restore it from a copy."


class Member(NamedTuple):
    """One file in a zip, still packed."""

    entry: records.Entry  # with sizes and offset widened from the zip64 field
    raw_name: bytes
    extra: bytes  # without the zip64 field
    comment: bytes
    stored: Chunk = b""  # from the local header up to whatever comes next

    @property
    def name(self) -> str:
        """The name as text, for messages and matching. It never becomes a path on disk."""
        encoding = "utf-8" if self.entry.flags & _UTF8_FLAG else "cp437"
        return self.raw_name.decode(encoding, "replace")

    @property
    def local_header(self) -> records.LocalHeader:
        return records.LocalHeader(
            *records.LOCAL.unpack(in_memory(self.stored[: records.LOCAL.size]))
        )

    @property
    def packed(self) -> Chunk:
        """The compressed content."""
        header = self.local_header
        start = records.LOCAL.size + header.name_length + header.extra_length
        return self.stored[start : start + self.entry.packed_size]


class Zip(NamedTuple):
    prefix: Chunk  # such as a self-extractor
    members: list[Member]  # in the directory's order
    comment: Chunk


class _Directory(NamedTuple):
    start: int
    end: int
    shift: int  # to add to each offset, if a prefix was put on after the zip was written
    comment: Chunk  # the whole zip's


def read_zip(data: Chunk) -> Zip:
    """Split a zip into its members, without unpacking or copying any."""
    view = data if isinstance(data, FilePart) else memoryview(data)
    members: list[Member] = []
    try:
        directory = _find_directory(view)
        entries = memoryview(in_memory(view[directory.start :]))
        position = 0
        while position < directory.end - directory.start and len(members) <= MAX_MEMBERS:
            member, position = _read_entry(entries, position)
            members.append(member)
    except (struct.error, OverflowError):
        raise FileError(_DAMAGED.format("its directory is unreadable"), "damaged-archive") from None

    if len(members) > MAX_MEMBERS:
        raise FileError(
            f"it has over {MAX_MEMBERS:,} members, which is the limit. Split it.",
            "too-many-members",
            most=MAX_MEMBERS,
        )

    # Each member owns the bytes up to the start of the next, so go from the last to the first.
    end = directory.start
    for index in sorted(range(len(members)), key=lambda i: members[i].entry.offset, reverse=True):
        start = members[index].entry.offset + directory.shift
        member = members[index]._replace(stored=view[max(start, 0) : end])
        if not _is_whole(member):
            raise FileError(
                _DAMAGED.format(f"{member.name} is missing or overlaps another"),
                "damaged-archive",
                name=member.name,
            )
        members[index] = member
        end = start

    return Zip(prefix=view[:end], members=members, comment=directory.comment)


def ends_as_zip(data: Chunk) -> bool:
    """Tell whether bytes finish with a zip's end record, its comment, and at most some padding.

    A zip with anything else after it is part of a larger file, which a rewrite would break.
    """
    tail = bytes(data[-END_SEARCH_SIZE:])
    found = tail.rfind(records.END_SIGNATURE)
    if found < 0 or found + records.END.size > len(tail):
        return False

    end = records.End(*records.END.unpack_from(tail, found))
    comment_end = found + records.END.size + end.comment_length
    return end.members > 0 and comment_end <= len(tail) and not tail[comment_end:].strip(_PADDING)


def _is_whole(member: Member) -> bool:
    """Tell whether a member's bytes hold its local header and all of its packed content."""
    return (
        len(member.stored) >= records.LOCAL.size
        and member.local_header.signature == records.LOCAL_SIGNATURE
        and len(member.packed) >= member.entry.packed_size
    )


def _find_directory(view: Chunk) -> _Directory:
    """Locate the directory from the records at the end of the file."""
    search_start = max(0, len(view) - END_SEARCH_SIZE)
    found = bytes(view[search_start:]).rfind(records.END_SIGNATURE)
    if found < 0:
        raise FileError(_DAMAGED.format("it has no directory"), "damaged-archive")

    end = search_start + found
    record: records.End | records.End64 = records.End(*records.END.unpack_from(bytes(view[end:])))
    comment = view[end + records.END.size :]

    before_end = bytes(view[max(end - records.LOCATOR.size, 0) : end])
    if before_end.startswith(records.LOCATOR_SIGNATURE):
        end -= records.LOCATOR.size + records.END_64.size
        record = records.End64(*records.END_64.unpack_from(bytes(view[end:])))

    if record.disk:
        raise FileError("it is one part of a split zip. Join the parts.", "split-zip")
    if record.directory_size > end:
        raise FileError(_DAMAGED.format("its directory is unreadable"), "damaged-archive")

    start = end - record.directory_size
    return _Directory(start, end, shift=start - record.directory_offset, comment=comment)


def _read_entry(view: memoryview, position: int) -> tuple[Member, int]:
    """Return the member that a directory entry describes, and the position of the next entry."""
    entry = records.Entry(*records.ENTRY.unpack_from(view, position))
    if entry.signature != records.ENTRY_SIGNATURE:
        raise struct.error

    name_start = position + records.ENTRY.size
    extra_start = name_start + entry.name_length
    comment_start = extra_start + entry.extra_length
    end = comment_start + entry.comment_length

    name = bytes(view[name_start:extra_start])
    extra, wide_values = _split_off_zip64(bytes(view[extra_start:comment_start]))
    comment = bytes(view[comment_start:end])

    # The zip64 field holds only the values that did not fit, in this order.
    if entry.size == _MAX_32 and wide_values:
        entry = entry._replace(size=wide_values.pop(0))
    if entry.packed_size == _MAX_32 and wide_values:
        entry = entry._replace(packed_size=wide_values.pop(0))
    if entry.offset == _MAX_32 and wide_values:
        entry = entry._replace(offset=wide_values.pop(0))

    return Member(entry, name, extra, comment), end


def _split_off_zip64(extra: bytes) -> tuple[bytes, list[int]]:
    """Return the extra fields without the zip64 field, and the 64-bit values that it held."""
    position = 0
    while position + _EXTRA_HEADER.size <= len(extra):
        kind, length = _EXTRA_HEADER.unpack_from(extra, position)
        body = position + _EXTRA_HEADER.size
        if kind == _ZIP64_EXTRA:
            values = struct.unpack_from(f"<{length // 8}Q", extra, body)
            return extra[:position] + extra[body + length :], list(values)
        position = body + length
    return extra, []


def write_zip(archive: Zip, replaced: Mapping[int, bytes]) -> list[Chunk]:
    """Return the chunks of the archive with some members' contents replaced."""
    members = archive.members
    chunks = [archive.prefix]
    position = len(archive.prefix)

    # The members keep their order in the file, and the directory keeps its own.
    entries = [b""] * len(members)
    for index in sorted(range(len(members)), key=lambda i: members[i].entry.offset):
        member = members[index]
        if index in replaced:
            member = repacked(member, replaced[index])
        if max(position + len(member.stored), member.entry.size) >= _MAX_32:
            raise FileError(
                "the result would pass 4 GiB, which is the limit. Split the archive.",
                "output-too-large",
            )

        entry = member.entry._replace(offset=position, extra_length=len(member.extra))
        fixed_part = records.ENTRY.pack(*entry)
        entries[index] = fixed_part + member.raw_name + member.extra + member.comment

        chunks.append(member.stored)
        position += len(member.stored)

    directory = b"".join(entries)
    end_records = _end_records(archive, position, len(directory))
    return [*chunks, directory, end_records, archive.comment]


def _end_records(archive: Zip, directory_offset: int, directory_size: int) -> bytes:
    """Return the end record, after the zip64 records if the count of members needs them."""
    count = len(archive.members)
    end = records.End(
        signature=records.END_SIGNATURE,
        disk=0,
        directory_disk=0,
        members_on_disk=min(count, _MAX_16),
        members=min(count, _MAX_16),
        directory_size=directory_size,
        directory_offset=directory_offset,
        comment_length=min(len(archive.comment), _MAX_16),
    )
    if count < _MAX_16:
        return records.END.pack(*end)

    end_64 = records.End64(
        signature=records.END_64_SIGNATURE,
        remaining_size=records.END_64.size - struct.calcsize("<4sQ"),
        made_by=_VERSION_FOR_ZIP64,
        needed=_VERSION_FOR_ZIP64,
        disk=0,
        directory_disk=0,
        members_on_disk=count,
        members=count,
        directory_size=directory_size,
        directory_offset=directory_offset,
    )
    locator = records.Locator(
        records.LOCATOR_SIGNATURE, disk=0, offset=directory_offset + directory_size, disk_count=1
    )
    return records.END_64.pack(*end_64) + records.LOCATOR.pack(*locator) + records.END.pack(*end)


def repacked(member: Member, data: bytes) -> Member:
    """Return a member with new content, and its old name, date, comment and extra fields.

    A stored member stays stored. Any other is deflated.
    """
    if member.entry.method == STORED:
        method = STORED
        packed = data
    else:
        method = DEFLATED
        packed = bytes(deflate.deflate_compress(data, _DEFLATE_LEVEL))

    entry = member.entry._replace(
        needed=_VERSION_FOR_METHOD[method],
        flags=member.entry.flags & _UTF8_FLAG,  # the others describe the old packing
        method=method,
        crc=zlib.crc32(data),
        packed_size=len(packed),
        size=len(data),
    )

    # The local header has extra fields of its own, which may differ from the directory's.
    old_header = member.local_header
    extra_start = records.LOCAL.size + old_header.name_length
    old_extra = member.stored[extra_start : extra_start + old_header.extra_length]
    extra, _ = _split_off_zip64(bytes(old_extra))

    header = records.LocalHeader(
        signature=records.LOCAL_SIGNATURE,
        needed=entry.needed,
        flags=entry.flags,
        method=entry.method,
        time=entry.time,
        date=entry.date,
        crc=entry.crc,
        packed_size=entry.packed_size,
        size=entry.size,
        name_length=entry.name_length,
        extra_length=len(extra),
    )
    stored = records.LOCAL.pack(*header) + member.raw_name + extra + packed
    return member._replace(entry=entry, stored=stored)
