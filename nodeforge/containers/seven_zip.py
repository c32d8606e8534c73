"""The 7z container, read and written with py7zr, wholly in memory.

A 7z packs many members as one stream, called a folder. So no member can be copied or replaced by
itself: all are unpacked, and all are packed again.

py7zr's `extract` and `write` turn names into paths, and so refuse or alter some. This module calls
the layer below them, where a member is known by its place.
"""

import io
import stat
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import py7zr
from py7zr.archiveinfo import write_boolean, write_uint64
from py7zr.properties import PROPERTY

from nodeforge.containers.unzip import MAX_MEMBER
from nodeforge.containers.zip import MAX_MEMBERS
from nodeforge.core.arrays import Buffer
from nodeforge.errors import FileError

# Higher presets are slower, and need more memory in the engine that reads the result.
_FILTERS = [{"id": py7zr.FILTER_LZMA2, "preset": 6}]

# The numbers that a member may have: each one's property, py7zr's key for it, and its bytes.
_NUMBERS = (
    (PROPERTY.CREATION_TIME, "creationtime", 8),
    (PROPERTY.LAST_ACCESS_TIME, "lastaccesstime", 8),
    (PROPERTY.LAST_WRITE_TIME, "lastwritetime", 8),
    (PROPERTY.ATTRIBUTES, "attributes", 4),
)
_INLINE = b"\0"  # a property's values follow it, and are not in a stream of their own

_ENCRYPTED = "it is encrypted. Unpack it with its password."
_DAMAGED = "the 7z is damaged or cut short ({}). Restore it from a copy."


class Member(NamedTuple):
    """What a 7z's header says of one file or directory."""

    name: str  # for messages and matching; it never becomes a path on disk
    size: int
    has_stream: bool  # false for a directory, and for most empty files
    numbers: dict[str, int | None]  # its dates and attributes

    @property
    def is_directory(self) -> bool:
        return bool((self.numbers["attributes"] or 0) & stat.FILE_ATTRIBUTE_DIRECTORY)


class SevenZip:
    """A 7z whose header has been read."""

    def __init__(self, data: Buffer) -> None:
        self._file = io.BytesIO(data)
        try:
            self._reader: Any = py7zr.SevenZipFile(self._file)
        except Exception as error:
            raise _explained(error, "its header is unreadable") from None

        if self._reader.needs_password():
            raise FileError(_ENCRYPTED, "encrypted")
        if len(self._reader.files) > MAX_MEMBERS:
            raise FileError(
                f"it has over {MAX_MEMBERS:,} members, which is the limit. Split it.",
                "too-many-members",
                most=MAX_MEMBERS,
            )

        listing = self._reader.header.files_info
        self.members = [_member_of(record) for record in listing.files] if listing else []

        # For each member without a stream: whether it is an empty file, and not a directory.
        self._empty_files: list[bool] = listing.emptyfiles if listing else []

        for member in self.members:
            if member.size > MAX_MEMBER:
                raise FileError(
                    f"{member.name} unpacks to {member.size:,} bytes, and the limit is 1 GiB. "
                    "Unpack the 7z first.",
                    "member-too-large",
                    name=member.name,
                    bytes=member.size,
                )

    def unpack(self) -> list[bytes]:
        """Return every member's content, checked against its checksum."""
        contents = []
        folder = None
        folder_index = -1
        for entry in self._reader.files:
            if entry.emptystream:
                contents.append(b"")
                continue

            try:
                if entry.folder is not folder:
                    folder = entry.folder
                    folder_index += 1
                    self._seek_folder(folder_index)
                contents.append(self._unpack_next(entry))
            except Exception as error:
                raise _explained(error, f"{entry.filename} does not unpack") from None
        return contents

    def _seek_folder(self, index: int) -> None:
        """Go to a folder's packed bytes. In every method that py7zr reads, they are one stream."""
        streams = self._reader.header.main_streams.packinfo
        self._file.seek(self._reader.afterheader + streams.packpos + streams.packpositions[index])

    def _unpack_next(self, entry: Any) -> bytes:
        """Unpack the member that comes next in its folder, never past its stated size."""
        content = io.BytesIO()

        # Given the folder's true end, py7zr would test a folder's checksum before its last member.
        no_end = sys.maxsize
        checksum = self._reader.worker.decompress(
            self._file, entry.folder, content, entry.uncompressed, entry.compressed, no_end
        )
        if entry.crc32 not in (None, checksum):
            raise FileError(
                _DAMAGED.format(f"the checksum of {entry.filename} is wrong"),
                "bad-checksum",
                name=entry.filename,
            )
        return content.getvalue()

    def write(self, contents: Sequence[bytes]) -> list[Buffer]:
        """Return a 7z of the same members with these contents, packed as one folder."""
        file = io.BytesIO()
        writer: Any = py7zr.SevenZipFile(file, "w", filters=_FILTERS)
        with writer:
            for member, content in zip(self.members, contents, strict=True):
                if member.has_stream:
                    writer.writestr(content, "unnamed")

            writer.header.files_info = _Listing(self.members, self._empty_files)
        return [file.getvalue()]


def _member_of(record: dict[str, Any]) -> Member:
    numbers = {key: record.get(key) for _, key, _ in _NUMBERS}
    return Member(record["filename"], record["uncompressed"], not record["emptystream"], numbers)


def _explained(error: Exception, fault: str) -> Exception:
    """Word an error of py7zr's. Damage raises many kinds, from each of its codecs."""
    if isinstance(error, FileError | MemoryError):
        return error
    if isinstance(error, py7zr.PasswordRequired):
        return FileError(_ENCRYPTED, "encrypted")
    if isinstance(error, py7zr.UnsupportedCompressionMethodError):
        return FileError(
            "it uses a 7z method that cannot be read. Pack it again with LZMA2 alone.",
            "unknown-method",
        )
    return FileError(_DAMAGED.format(fault), "damaged-archive")


class _Listing:
    """The part of a header that lists the members, for py7zr to write in place of its own.

    Its own leaves out two of the three dates, and the mark that tells an empty file from a
    directory.
    """

    def __init__(self, members: Sequence[Member], empty_files: list[bool]) -> None:
        self._members = members
        self._empty_files = empty_files
        self.files: list[dict[str, int]] = [{} for _ in members]  # py7zr notes packed sizes here

    def write(self, file: Any) -> None:
        file.write(PROPERTY.FILES_INFO)
        write_uint64(file, len(self._members))

        for kind, body in self._properties().items():
            file.write(kind)
            write_uint64(file, len(body))
            file.write(body)
        file.write(PROPERTY.END)

    def _properties(self) -> dict[bytes, bytes]:
        """Return the bytes of each property that some member has."""
        properties = {}

        streamless = [not member.has_stream for member in self._members]
        if any(streamless):
            properties[PROPERTY.EMPTY_STREAM] = _bits(streamless)
        if any(self._empty_files):
            properties[PROPERTY.EMPTY_FILE] = _bits(self._empty_files)

        names = "".join(member.name + "\0" for member in self._members)
        properties[PROPERTY.NAME] = _INLINE + names.encode("utf-16-le", "surrogatepass")

        for kind, key, size in _NUMBERS:
            values = [member.numbers[key] for member in self._members]
            packed = [value.to_bytes(size, "little") for value in values if value is not None]
            if packed:
                present = _bits([value is not None for value in values], may_say_all=True)
                properties[kind] = present + _INLINE + b"".join(packed)
        return properties


def _bits(flags: list[bool], may_say_all: bool = False) -> bytes:
    """Pack a flag for each member. Some properties start with a byte that says all are set."""
    packed = io.BytesIO()
    write_boolean(packed, flags, all_defined=may_say_all)
    return packed.getvalue()
