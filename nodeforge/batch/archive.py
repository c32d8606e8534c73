"""Finding the WADs in a file, however deep in archives, and putting new ones in their places.

Building, checking and drawing share this walk. Each passes a function that visits one WAD. If
that returns new bytes, every archive around the WAD is written again with them in it.
"""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field

from nodeforge.batch.kinds import IBSP_START, claims_bsp, kind_of
from nodeforge.containers.unzip import first_bytes, unpack
from nodeforge.containers.zip import Member, read_zip, write_zip
from nodeforge.core.arrays import Buffer
from nodeforge.doom.formats.rmb import read_rmb
from nodeforge.doom.pipeline.context import Context
from nodeforge.errors import FileError

MAX_NESTING = 4
MAX_UNPACKED = 4 << 30  # bytes from one file; with MAX_NESTING, this stops zip bombs

Chunks = list[Buffer] | None
"""A file's new bytes in pieces, or None if it stays as it is."""


@dataclass
class Walk:
    """Calls `visit` for each WAD. A member that fails does not stop the others."""

    visit: Callable[[str, Buffer, Context], Chunks]
    use_rmb: bool = False  # read the .rej beside each WAD in an archive
    visit_bsp: Callable[[str, Buffer], None] | None = None  # for each compiled Quake 3 map
    failures: list[tuple[str, str]] = field(default_factory=list)  # path and cause
    unpacked_bytes: int = 0

    def wants(self, start: bytes, name: str) -> bool:
        """Tell whether a file that was found in a folder or an archive is worth reading."""
        if kind_of(start, name):
            return True
        return self.visit_bsp is not None and start == IBSP_START

    def file(self, path: str, data: Buffer, context: Context, depth: int = 0) -> Chunks:
        """Visit the maps in a file, and return its new bytes if any visit changed them."""
        kind = kind_of(data, path)
        if self.visit_bsp and not kind and claims_bsp(data, path):
            self.visit_bsp(path, data)
            return None

        if kind in ("7z", "rar"):
            raise FileError(f"{kind} archives cannot be opened. Repack it as a zip.")
        if kind == "zip":
            return self._walk_zip(path, data, context, depth)

        # A file of no known kind goes here too, and the WAD reader says what is wrong with it.
        return self.visit(path, data, context)

    def _walk_zip(self, path: str, data: Buffer, context: Context, depth: int) -> Chunks:
        """Walk each member of a zip, and return the new zip if any of them changed."""
        if depth == MAX_NESTING:
            raise FileError(f"archives are nested over {MAX_NESTING} deep. Unpack the outer ones.")

        archive = read_zip(data)
        by_name = {_lookup_name(member): member for member in archive.members}
        demos = context.demos or any(_is_demo(name) for name in by_name)

        replaced = {}
        for index, member in enumerate(archive.members):
            member_path = f"{path}/{member.name}"
            try:
                if not self.wants(first_bytes(member), member.name):
                    continue
                member_context = self._context_of(_lookup_name(member), by_name, context, demos)
                chunks = self.file(member_path, self._unpack(member), member_context, depth + 1)
                if chunks:
                    replaced[index] = b"".join(chunks)
            except FileError as error:
                self.failures.append((member_path, str(error)))

        return write_zip(archive, replaced) if replaced else None

    def _unpack(self, member: Member) -> Buffer:
        """Unpack a member, and count it towards the limit for the whole file."""
        if self.unpacked_bytes > MAX_UNPACKED:
            raise FileError("the archive unpacks to over 4 GiB, which is the limit. Split it.")

        data = unpack(member)
        self.unpacked_bytes += len(data)
        return data

    def _context_of(
        self, name: str, by_name: dict[str, Member], outer: Context, demos: bool
    ) -> Context:
        """Gather what a member's build needs from the members beside it."""
        folder = posixpath.dirname(name)
        stem, _ = posixpath.splitext(name)
        context = Context(rmb=outer.rmb, beside_rmb=outer.beside_rmb, demos=demos, in_archive=True)

        # In a pk3, the file names the map, whatever its marker says.
        if folder == "maps":
            context.map_name = posixpath.basename(stem).upper()

        gwa = by_name.get(stem + ".gwa")
        if gwa and not name.endswith(".gwa"):
            context.gwa = self._unpack(gwa)

        def read_beside(other_name: str) -> Buffer:
            other = by_name.get(posixpath.join(folder, other_name.lower()))
            if not other:
                raise FileError("it is not in the archive. Correct the name.")
            return self._unpack(other)

        # RMB options from outside the archive win over those in it.
        rmb = by_name.get(stem + ".rej")
        if rmb and self.use_rmb and not outer.rmb:
            context.rmb = read_rmb(rmb.name, bytes(self._unpack(rmb)))
            context.beside_rmb = read_beside

        return context


def _lookup_name(member: Member) -> str:
    """Return a member's name without the case and the backslashes that DOS tools gave it."""
    return member.name.lower().replace("\\", "/")


def _is_demo(name: str) -> bool:
    """Tell whether a member is a demo, which is a .lmp at the top of the archive."""
    return name.endswith(".lmp") and "/" not in name
