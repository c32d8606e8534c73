"""Reading and building whole files in memory."""

import os
from pathlib import Path

from nodeforge.api.level import Level
from nodeforge.api.tree import Tree
from nodeforge.arguments import require_functions, require_type
from nodeforge.batch.archive import Walk
from nodeforge.batch.file import build_in_memory
from nodeforge.containers.disk import read_companion, read_file
from nodeforge.core.arrays import Buffer
from nodeforge.core.cached import cached
from nodeforge.core.threads import Progress, threads_on_demand
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import NodeFormat, main_format, second_format
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.formats.zdbsp_v5 import with_v5_mended
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.wad import maps_in, named_by
from nodeforge.doom.play.changes import compare_maps
from nodeforge.errors import FileError, LumpError, MapError, UsageError
from nodeforge.options import Options
from nodeforge.reports import FileReport, Message

_BYTES = (bytes, bytearray, memoryview)
_IN_MEMORY = "<bytes>"  # stands for the file's name in messages


class Map:
    """One map of a file. Its lumps are read when `level` or a tree is first asked for."""

    def __init__(self, _source: MapLumps, _path: str) -> None:
        require_type("a Map's argument", _source, MapLumps, "left to read_maps")
        self._source = _source
        self._path = _path

    @property
    def name(self) -> str:
        return self._source.name

    @property
    def format(self) -> str:
        """One of "doom", "hexen", "udmf", "psx" and "doom64"."""
        return self._source.format

    @property
    def level(self) -> Level:
        """The map's geometry. It raises MapError if the map cannot be read, or has no linedefs."""
        return self._level

    @property
    def tree(self) -> Tree | None:
        """The stored tree that engines play by, or else the GL one. None if neither can be read."""
        return self._main_tree or self._gl_tree

    @property
    def gl_tree(self) -> Tree | None:
        """The stored GL tree that stands beside the main one, or None."""
        return self._gl_tree

    def __repr__(self) -> str:
        return f"<Map {self.name!r} in {self.format} format>"

    @cached
    def _level(self) -> Level:
        try:
            level = read_level(self._source)
            if level is None:
                raise MapError("it has no linedefs. Draw a sector in your editor.", "no-linedefs")
        except MapError as error:
            raise error.within(f"{self._path}: {self.name}") from None
        return Level(level, self._source)

    @cached
    def _main_tree(self) -> Tree | None:
        return self._stored(main_format(self._source))

    @cached
    def _gl_tree(self) -> Tree | None:
        return self._stored(second_format(self._source))

    def _stored(self, layout: NodeFormat | None) -> Tree | None:
        if layout is None:
            return None

        level = self._level
        source = with_v5_mended(self._source) if layout.name == "v5" else self._source
        try:
            stored = read_tree(source, level._level, layout)
        except LumpError:
            return None
        return Tree(stored.tree, level, stored)


def read_maps(source: str | os.PathLike[str] | bytes | bytearray | memoryview) -> list[Map]:
    """Return the maps of a WAD or an archive, given its path or its bytes.

    A .gwa beside a WAD is read too. A file or a member that cannot be read raises FileError.
    """
    require_type("source", source, (str, os.PathLike, *_BYTES), "a path or bytes")
    name = _IN_MEMORY if isinstance(source, _BYTES) else os.fspath(source)
    maps: list[Map] = []

    def visit(path: str, data: Buffer, context: Context) -> None:
        found = named_by(context, maps_in(data, context.gwa, context.gwa_name))
        maps.extend(Map(each, path) for each in found)

    walk = Walk(visit)
    try:
        if isinstance(source, _BYTES):
            walk.file(name, bytes(source), Context())
        else:
            data = read_file(Path(source))
            walk.file(name, data, Context(gwa=read_companion(Path(source), ".gwa")))
    except FileError as error:
        raise error.within(name) from None

    for member, cause in walk.failures[:1]:
        raise FileError(f"{member}: {cause.text}", cause.code, **cause.figures)
    return maps


def compare(old: Map, new: Map) -> list[Message]:
    """Return how a map plays differently with its new lumps, whoever built them.

    A message is a change, or a notice of what could not be compared. So the list is empty only if
    the maps were compared, and nothing changed.
    """
    require_type("old", old, Map, "a Map from read_maps")
    require_type("new", new, Map, "a Map from read_maps")
    return compare_maps(old._source, new._source)


def build_bytes(
    data: bytes | bytearray | memoryview,
    *,
    options: Options | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> tuple[bytes, FileReport]:
    """Rebuild the maps in the bytes of a WAD or an archive. Return the new bytes and a report.

    A bad file or map is reported, not raised, and keeps the bytes that it had.
    """
    require_type("data", data, _BYTES, "a file's bytes")
    require_type("options", options, (Options, type(None)), "an Options")
    require_functions(progress=progress)

    options = options or Options()
    if options.gwa:
        raise UsageError("a .gwa is a second file, so gwa needs build. Use gl instead.")
    return build_in_memory(bytes(data), _IN_MEMORY, options, threads_on_demand(jobs, progress))
