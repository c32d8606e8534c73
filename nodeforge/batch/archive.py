"""Finding the WADs in a file, however deep in archives, and putting new ones in their places."""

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
MAX_UNPACKED = 4 << 30

Chunks = list[Buffer] | None
"""A file's new bytes, or None if it stays as it is."""


@dataclass
class Walk:
    """Calls `visit` for each WAD. A member's fault costs that member alone."""

    visit: Callable[[str, Buffer, Context], Chunks]
    use_rmb: bool = False
    visit_bsp: Callable[[str, Buffer], None] | None = None  # for each compiled Quake 3 map
    failures: list[tuple[str, str]] = field(default_factory=list)
    unpacked: int = 0

    def wants(self, start: bytes, name: str) -> bool:
        """Tell whether a file that was found, not named, is worth reading."""
        return bool(kind_of(start, name) or (self.visit_bsp and start == IBSP_START))

    def file(self, path: str, data: Buffer, context: Context, depth: int = 0) -> Chunks:
        kind = kind_of(data, path)
        if self.visit_bsp and not kind and claims_bsp(data, path):
            self.visit_bsp(path, data)
            return None
        if kind in ("7z", "rar"):
            raise FileError(f"{kind} archives cannot be opened. Repack it as a zip.")
        if kind != "zip":
            return self.visit(path, data, context)
        if depth == MAX_NESTING:
            raise FileError(f"archives are nested over {MAX_NESTING} deep. Unpack the outer ones.")
        archive = read_zip(data)
        by_name = {_key(member): member for member in archive.members}
        demos = context.demos or any(name.endswith(".lmp") and "/" not in name for name in by_name)
        replaced = {}
        for index, member in enumerate(archive.members):
            inner = f"{path}/{member.name}"
            try:
                if self.wants(first_bytes(member), member.name):
                    around = self._context(_key(member), by_name, context, demos)
                    if chunks := self.file(inner, self._unpack(member), around, depth + 1):
                        replaced[index] = b"".join(chunks)
            except FileError as error:
                self.failures.append((inner, str(error)))
        return write_zip(archive, replaced) if replaced else None

    def _unpack(self, member: Member) -> Buffer:
        if self.unpacked > MAX_UNPACKED:
            raise FileError("the archive unpacks to over 4 GiB, which is the limit. Split it.")
        data = unpack(member)
        self.unpacked += len(data)
        return data

    def _context(
        self, name: str, by_name: dict[str, Member], outer: Context, demos: bool
    ) -> Context:
        folder, stem = posixpath.dirname(name), posixpath.splitext(name)[0]
        context = Context(rmb=outer.rmb, beside_rmb=outer.beside_rmb, demos=demos, in_archive=True)
        if folder == "maps":  # in a pk3 the file names the map, whatever its marker says
            context.map_name = posixpath.basename(stem).upper()
        if (gwa := by_name.get(stem + ".gwa")) and not name.endswith(".gwa"):
            context.gwa = self._unpack(gwa)
        if self.use_rmb and not outer.rmb and (rules := by_name.get(stem + ".rej")):

            def beside(other: str) -> Buffer:
                if not (member := by_name.get(posixpath.join(folder, other.lower()))):
                    raise FileError("it is not in the archive. Correct the name.")
                return self._unpack(member)

            context.rmb, context.beside_rmb = (
                read_rmb(rules.name, bytes(self._unpack(rules))),
                beside,
            )
        return context


def _key(member: Member) -> str:
    return member.name.lower().replace("\\", "/")
