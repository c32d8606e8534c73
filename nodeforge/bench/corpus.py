"""Finding the WADs of a corpus, and making the input that every builder gets."""

import contextlib
import os
import warnings
from pathlib import Path
from typing import NamedTuple

from nodeforge.batch.kinds import kind_of_file
from nodeforge.batch.plan import Inputs, plan_tasks
from nodeforge.containers.disk import read_file
from nodeforge.core.arrays import Buffer
from nodeforge.core.wording import counted
from nodeforge.doom.formats.demos import demos_in
from nodeforge.doom.formats.gl_lumps import with_gl_attached
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.maps import MapLumps, find_maps
from nodeforge.doom.formats.wad import read_wad, write_wad
from nodeforge.doom.model.lump import Lump, new_lump
from nodeforge.doom.pipeline.wad import maps_in
from nodeforge.errors import FileError, MapError

_BUILT = ("SEGS", "SSECTORS", "NODES", "REJECT", "BLOCKMAP", "ZNODES", "LEAFS")


class Sample(NamedTuple):
    """One WAD, as the builders get it."""

    chunks: list[Buffer]
    map_names: list[str]
    lines: int


def find_wads(inputs: Inputs) -> tuple[list[str], dict[str, str]]:
    """Return the files to race on, and the cause for each path that cannot be read."""
    plan = plan_tasks(inputs, None)
    unread = {each.path: each.cause for each in plan.left_out if each.cause}

    paths: dict[str, str] = {}  # by real path, so that a file which is named twice counts once
    archives = 0
    for task in plan.tasks:
        try:
            kind = kind_of_file(Path(task.source))
        except FileError as error:
            unread[task.source] = str(error)
            continue

        if kind == "wad":
            paths.setdefault(os.path.realpath(task.source), task.source)
        elif not task.mirrored:
            unread[task.source] = "it is not a WAD. Name WADs or folders, and unpack any archive."
        elif kind:
            archives += 1

    if archives:
        left_out = counted(archives, "archive")
        warnings.warn(f"{left_out} left out. Builders read only WADs, so unpack any.", stacklevel=2)
    return list(paths.values()), unread


def read_sample(path: str, as_is: bool) -> Sample:
    """Read a WAD without its demos. Unless `as_is`, leave no built lump for a builder to reuse."""
    data = read_file(Path(path))
    maps = maps_in(data)

    lines = 0
    for source in maps:
        # How builders take a damaged map is part of the race.
        with contextlib.suppress(MapError):
            level = read_level(source)
            lines += level.line_count if level else 0

    data = without_demos(data)
    chunks = [data] if as_is else unbuilt_wad(data)
    return Sample(list(chunks), [source.name for source in maps], lines)


def without_demos(data: bytes) -> bytes:
    """Return a WAD without its demos, for whose sake nodeforge would build next to nothing."""
    wad = read_wad(data)
    others = [lump for lump in wad.lumps if not demos_in([lump]).starts]
    if len(others) == len(wad.lumps):
        return data
    return b"".join(write_wad(wad._replace(lumps=others)))


def unbuilt_wad(data: Buffer) -> list[Buffer]:
    """Return the chunks of a WAD whose maps have lost their built lumps."""
    wad = read_wad(data)
    lumps = list(with_gl_attached(wad.lumps))

    # From the last map to the first, so that the others keep their places.
    for source in reversed(find_maps(lumps)):
        lumps[source.first : source.end] = _unbuilt_map(source)
    return list(write_wad(wad._replace(lumps=lumps)))


def _unbuilt_map(source: MapLumps) -> list[Lump]:
    """Return a map's lumps without the built ones. A binary map keeps them empty, in place."""
    lumps = [source.marker]
    for lump in source.lumps[1:]:
        if lump is source.gl_marker or lump.name.startswith("GL_"):
            continue

        if lump.name not in _BUILT:
            lumps.append(lump)
        elif source.format != "udmf":
            lumps.append(new_lump(lump.name))
    return lumps
