"""Zips and 7zs behind one interface, and the limit on what a file may unpack to."""

import copy
import threading
from collections.abc import Sequence
from typing import Protocol

from nodeforge.containers.disk import Chunk
from nodeforge.containers.unzip import MAX_MEMBER, START_SIZE, first_bytes, unpack
from nodeforge.containers.zip import read_zip, repacked, write_zip
from nodeforge.core.arrays import Buffer
from nodeforge.errors import FileError

MAX_UNPACKED = 4 << 30  # bytes from one file; with a limit on nesting, this stops zip bombs


class Allowance:
    """Counts the bytes that are unpacked from one file, at all depths."""

    def __init__(self) -> None:
        self.spent = 0
        self._lock = threading.Lock()

    def spend(self, size: int) -> None:
        """Count bytes before they are unpacked, since damaged ones take as long as sound ones."""
        with self._lock:
            if self.spent + size > MAX_UNPACKED:
                raise FileError(
                    "the archive unpacks to over 4 GiB, which is the limit. Split it.",
                    "archive-too-large",
                )
            self.spent += size


class Archive(Protocol):
    """An open archive. A member is known by its index in `names`."""

    names: list[str]

    def is_directory(self, index: int) -> bool:
        """Tell whether a member is a directory, whose name may look like a WAD's."""

    def start(self, index: int) -> bytes:
        """Return enough of a member to know it by, or nothing if it cannot be read."""

    def read(self, index: int) -> Buffer:
        """Return a member's content."""

    def spending(self, allowance: Allowance) -> "Archive":
        """Return the same archive, whose reads count against another allowance."""

    def replace(self, index: int, content: bytes) -> None:
        """Give a member new content for `write`. Several threads may do so at once."""

    def write(self) -> Sequence[Chunk] | None:
        """Return the chunks of the new archive, or None if no member was replaced."""


class ZipArchive:
    """A zip, whose members are unpacked only when they are read."""

    def __init__(self, data: Chunk, allowance: Allowance) -> None:
        self._zip = read_zip(data)
        self._allowance = allowance
        self._new_members = list(self._zip.members)
        self._is_changed = False
        self._starts: dict[int, bytes] = {}  # a build asks twice for each
        self.names = [member.name for member in self._zip.members]

    def is_directory(self, index: int) -> bool:
        return self.names[index].endswith("/")

    def start(self, index: int) -> bytes:
        if index not in self._starts:
            self._starts[index] = first_bytes(self._zip.members[index])
        return self._starts[index]

    def read(self, index: int) -> Buffer:
        member = self._zip.members[index]
        if member.entry.size <= MAX_MEMBER:  # a larger one is refused unread
            self._allowance.spend(member.entry.size)
        return unpack(member)

    def spending(self, allowance: Allowance) -> "ZipArchive":
        other = copy.copy(self)
        other._allowance = allowance
        return other

    def replace(self, index: int, content: bytes) -> None:
        self._new_members[index] = repacked(self._zip.members[index], content)
        self._is_changed = True

    def write(self) -> Sequence[Chunk] | None:
        if not self._is_changed:
            return None
        return write_zip(self._zip._replace(members=self._new_members), {})


class SevenZipArchive:
    """A 7z, which is unpacked whole when it is opened."""

    def __init__(self, data: Buffer, allowance: Allowance) -> None:
        try:
            from nodeforge.containers.seven_zip import SevenZip
        except ImportError:
            raise FileError(
                'a 7z needs the 7z extra: pip install "nodeforge[7z]".', "needs-extra", extra="7z"
            ) from None

        self._seven_zip = SevenZip(data)
        allowance.spend(sum(member.size for member in self._seven_zip.members))

        self._contents = self._seven_zip.unpack()
        self._replaced: dict[int, bytes] = {}
        self.names = [member.name for member in self._seven_zip.members]

    def is_directory(self, index: int) -> bool:
        return self._seven_zip.members[index].is_directory

    def start(self, index: int) -> bytes:
        return self._contents[index][:START_SIZE]

    def read(self, index: int) -> Buffer:
        return self._contents[index]

    def spending(self, allowance: Allowance) -> "SevenZipArchive":
        return self  # reading unpacks nothing more

    def replace(self, index: int, content: bytes) -> None:
        self._replaced[index] = content

    def write(self) -> Sequence[Chunk] | None:
        if not self._replaced:
            return None
        contents = [self._replaced.get(index, old) for index, old in enumerate(self._contents)]
        return self._seven_zip.write(contents)
