"""Finding the WADs in a file, however deep in archives, and putting new ones in their places.

Building, checking and drawing share this walk. Each passes a function that visits one WAD. If
that returns new bytes, every archive around the WAD is written again with them in it.

One thread unpacks the members in their order, so the limits fall on the same ones for any number
of jobs. It queues the WADs, and all the threads visit them whenever the queue is full.
"""

import contextlib
import functools
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from nodeforge.batch.demos import demos_in_archive
from nodeforge.batch.kinds import (
    IBSP_STARTS,
    claims_bsp,
    is_loose_map,
    is_program,
    is_textmap,
    kind_of,
    kind_of_file,
    kind_of_whole,
)
from nodeforge.batch.messages import message
from nodeforge.containers.disk import Chunk, in_memory, joined, read_start
from nodeforge.core.arrays import Buffer
from nodeforge.core.cached import cached
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.demos import Demos
from nodeforge.doom.formats.rmb import read_rmb
from nodeforge.doom.formats.triggers import ANYTHING, Trigger, member_triggers
from nodeforge.doom.formats.wad import Wad, write_wad
from nodeforge.doom.model.lump import new_lump
from nodeforge.doom.pipeline.context import Context
from nodeforge.errors import FileError, message_of
from nodeforge.reports import Message

if TYPE_CHECKING:
    from nodeforge.containers.archives import Allowance, Archive

MAX_NESTING = 4

# Bytes to unpack for each job before the queue is emptied. More takes memory, and less leaves
# threads waiting more often for the last WAD.
_QUEUE_BYTES_PER_JOB = 64 << 20

# In an archive smaller than this, each WAD decides for itself whether it repays threads.
_BYTES_FOR_THREADS = 256 << 10

_ARCHIVE_KINDS = ("zip", "7z", "rar")

Chunks = Sequence[Chunk] | None
"""A file's new bytes in pieces, or None if it stays as it is."""


class _HasPath(Protocol):
    path: str


Report = TypeVar("Report", bound=_HasPath)


class _Slot(NamedTuple):
    """A member's place in its archive."""

    path: str
    archive: "Archive"
    member: int

    def fill(self, chunks: Chunks) -> None:
        if chunks:
            self.archive.replace(self.member, joined(chunks))


class _QueuedWad(NamedTuple):
    slot: _Slot
    data: Buffer
    context: Context
    gwa_slot: _Slot | None


@dataclass
class Walk:
    """Calls `visit` for each WAD. A member that fails does not stop the others.

    With several `threads`, visits run at once and in any order. Each must then use only the
    threads of its context, and `in_order` sorts what they report.
    """

    visit: Callable[[str, Buffer, Context], Chunks]
    use_rmb: bool = False  # read the .rej beside each WAD in an archive
    finds_demos: bool = False  # search an archive for demos before any visit
    visit_bsp: Callable[[str, Buffer], None] | None = None  # for each compiled Quake 3 map
    threads: Threads = field(default_factory=Threads)
    failures: list[tuple[str, Message]] = field(default_factory=list)  # path and cause
    notices: list[Message] = field(default_factory=list)  # about the file as a whole

    def __post_init__(self) -> None:
        self._places: dict[str, int] = {}  # the members' paths, numbered as they are met
        self._wads: list[_QueuedWad] = []
        self._inner_archives: list[tuple[_Slot, Archive]] = []  # each after those inside it
        self._spent_before_queue = 0

    @cached
    def _allowance(self) -> "Allowance":
        from nodeforge.containers.archives import Allowance  # a WAD need not wait for archives

        return Allowance()

    def wants(self, start: bytes, name: str) -> bool:
        """Tell whether a file's first bytes or its name say that it is worth reading."""
        if kind_of(start, name):
            return True
        return self.visit_bsp is not None and start in IBSP_STARTS

    def wants_file(self, path: Path) -> bool:
        """Tell whether a file that was found in a folder is worth reading."""
        return self.wants(read_start(path), path.name) or kind_of_file(path) is not None

    @property
    def member_paths(self) -> list[str]:
        """List the members that were met and may hold maps, whether they could be read or not."""
        return list(self._places)

    def in_order(self, reports: Iterable[Report]) -> list[Report]:
        """Sort the visits' reports into the order of the members."""
        return sorted(reports, key=lambda report: self._places.get(report.path, 0))

    def file(self, path: str, data: Chunk, context: Context) -> Chunks:
        """Visit the maps in a file, and return its new bytes if any visit changed them."""
        kind = kind_of_whole(data, path)
        if kind in _ARCHIVE_KINDS:
            if len(data) >= _BYTES_FOR_THREADS:
                self.threads = self.threads.widened()

            archive = _open(self._allowance, kind, data)
            if self.finds_demos:
                context.demos = context.demos.joined(_demos_in(archive))

            self._queue_members(path, archive, context, depth=1)
            self._empty_queue()
            self.failures.sort(key=lambda failure: self._places.get(failure[0], 0))
            return archive.write()

        data = in_memory(data)
        if is_textmap(data, path):
            data = _wad_around(data)
        elif self.visit_bsp and not kind and claims_bsp(data, path):
            self.visit_bsp(path, data)
            return None

        # A file of no known kind goes here too, and the WAD reader says what is wrong with it.
        context.threads = self.threads
        return self.visit(path, data, context)

    @contextlib.contextmanager
    def _noting_failure(self, slot: _Slot) -> Iterator[None]:
        try:
            yield
        except FileError as error:
            self.failures.append((slot.path, message_of(error)))

    def _queue_members(self, path: str, archive: "Archive", outer: Context, depth: int) -> None:
        """Queue the WADs of an archive, and of the archives inside it."""
        neighbours = _Neighbours(archive, outer, self.use_rmb)

        for index, name in enumerate(archive.names):
            if archive.is_directory(index):
                continue

            # Only its end tells whether a program is a self-extracting zip.
            start = archive.start(index)
            if not (self.wants(start, name) or is_program(start)):
                if is_loose_map(start, name):
                    self.notices.append(message("loose-map", member=name))
                continue

            # Reports of the same path cannot be sorted, so they must be made in order.
            slot = _Slot(f"{path}/{name}", archive, index)
            if slot.path in self._places:
                self._empty_queue()
            self._places.setdefault(slot.path, len(self._places))

            with self._noting_failure(slot):
                self._queue_member(slot, neighbours, depth)

            queued_bytes = self._allowance.spent - self._spent_before_queue
            if self.threads.jobs == 1 or queued_bytes > self.threads.jobs * _QUEUE_BYTES_PER_JOB:
                self._empty_queue()

    def _queue_member(self, slot: _Slot, neighbours: "_Neighbours", depth: int) -> None:
        """Unpack a member, and queue it or what it holds."""
        data = slot.archive.read(slot.member)
        kind = kind_of_whole(data, slot.path)
        if kind is None:
            if self.visit_bsp and not is_program(data):
                self.visit_bsp(slot.path, data)
            return

        context = neighbours.context_of(slot.member)
        if kind == "wad":
            gwa = neighbours.gwa_owned_by(slot.member)
            gwa_slot = None if gwa is None else slot._replace(member=gwa)
            self._wads.append(_QueuedWad(slot, data, context, gwa_slot))

            # RMB options can unpack more members during the visit, which must count in order.
            if context.rmb:
                self._empty_queue()
            return

        if depth == MAX_NESTING:
            raise FileError(
                f"archives are nested over {MAX_NESTING} deep. Unpack the outer ones.",
                "nested-too-deep",
                most=MAX_NESTING,
            )
        inner = _open(self._allowance, kind, data)
        self._queue_members(slot.path, inner, context, depth + 1)
        self._inner_archives.append((slot, inner))

    def _empty_queue(self) -> None:
        """Visit the queued WADs, and then write the inner archives that are complete."""
        sizes = [len(wad.data) for wad in self._wads]
        list(self.threads.share("WADs", self._visit, self._wads, sizes))

        for slot, archive in self._inner_archives:
            with self._noting_failure(slot):
                slot.fill(archive.write())

        self._wads = []
        self._inner_archives = []
        self._spent_before_queue = self._allowance.spent

    def _visit(self, wad: _QueuedWad, threads: Threads) -> None:
        wad.context.threads = threads
        with self._noting_failure(wad.slot):
            wad.slot.fill(self.visit(wad.slot.path, wad.data, wad.context))
            if wad.gwa_slot:
                wad.gwa_slot.fill(wad.context.new_gwa)


def _open(allowance: "Allowance", kind: str | None, data: Chunk) -> "Archive":
    from nodeforge.containers.archives import SevenZipArchive, ZipArchive

    if kind == "zip":
        return ZipArchive(data, allowance)
    if kind == "7z":
        return SevenZipArchive(in_memory(data), allowance)
    raise FileError(
        f"{kind} archives cannot be opened. Repack it as a zip.", "unknown-archive", kind=kind
    )


def _demos_in(archive: "Archive") -> Demos:
    """Search an archive. What that unpacks has a limit of its own, and leaves the build's whole."""
    from nodeforge.containers.archives import Allowance

    allowance = Allowance()
    open_inner = functools.partial(_open, allowance)
    return demos_in_archive(archive.spending(allowance), open_inner, MAX_NESTING)


class _Neighbours:
    """Gathers what a member's build needs from the members beside it."""

    def __init__(self, archive: "Archive", outer: Context, use_rmb: bool) -> None:
        self._archive = archive
        self._outer = outer
        self._use_rmb = use_rmb
        self._by_name = {_lookup_name(name): index for index, name in enumerate(archive.names)}

    def gwa_owned_by(self, member: int) -> int | None:
        """Return the .gwa that a WAD's build renews. If WADs share one, it is the .wad's."""
        name = _lookup_name(self._archive.names[member])
        stem, _ = posixpath.splitext(name)

        owner = self._by_name.get(stem + ".wad", self._by_name[name])
        if owner != member or name.endswith(".gwa"):
            return None
        return self._by_name.get(stem + ".gwa")

    @cached
    def _triggers(self) -> frozenset[Trigger]:
        """The line specials that the archive's boss actions, patches and scripts may run."""
        found = set(self._outer.triggers)
        for name, member in self._by_name.items():
            try:
                found |= member_triggers(name, functools.partial(self._archive.read, member))
            except FileError:
                found.add(ANYTHING)  # a member that cannot be read may hold anything
        return frozenset(found)

    def context_of(self, member: int) -> Context:
        name = _lookup_name(self._archive.names[member])
        folder = posixpath.dirname(name)
        stem, _ = posixpath.splitext(name)

        outer = self._outer
        context = Context(
            rmb=outer.rmb,
            beside_rmb=outer.beside_rmb,
            demos=outer.demos,
            in_archive=True,
            triggers=self._triggers,
            editor=outer.editor,
        )

        # In a pk3, the file names the map, whatever its marker says.
        if folder == "maps":
            context.map_name = posixpath.basename(stem).upper()

        gwa = self._by_name.get(stem + ".gwa")
        if gwa is not None and not name.endswith(".gwa"):
            context.gwa = self._archive.read(gwa)
            context.gwa_name = self._archive.names[gwa]

        def read_beside(other_name: str) -> Buffer | None:
            last_part = posixpath.basename(_lookup_name(other_name))
            other = self._by_name.get(posixpath.join(folder, last_part))
            return None if other is None else self._archive.read(other)

        # RMB options from outside the archive win over those in it.
        rmb = self._by_name.get(stem + ".rej")
        if rmb is not None and self._use_rmb and not outer.rmb:
            context.rmb = read_rmb(self._archive.names[rmb], bytes(self._archive.read(rmb)))
            context.beside_rmb = read_beside

        return context


def _wad_around(textmap: Buffer) -> bytes:
    """Return a WAD whose MAP01 is this loose TEXTMAP."""
    lumps = [new_lump("MAP01"), new_lump("TEXTMAP", bytes(textmap)), new_lump("ENDMAP")]
    return b"".join(write_wad(Wad(b"PWAD", lumps)))


def _lookup_name(name: str) -> str:
    """Return a member's name without the case and the backslashes that DOS tools gave it."""
    return name.lower().replace("\\", "/")
