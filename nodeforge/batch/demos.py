"""Finding the demos that lie outside a WAD: loose in its folder, or anywhere in its archive.

Only the first bytes of most files are read. A folder is searched once, however many WADs it has.
"""

import contextlib
import functools
import os
import posixpath
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from nodeforge.batch.kinds import is_program, kind_of, kind_of_file, kind_of_whole
from nodeforge.batch.task import Task
from nodeforge.containers.disk import read_file, read_start
from nodeforge.core.arrays import Buffer
from nodeforge.doom.formats.demos import Demos, demos_in, demos_of, may_matter
from nodeforge.doom.formats.wad import read_wad
from nodeforge.errors import FileError

if TYPE_CHECKING:
    from nodeforge.containers.archives import Archive

Opener = Callable[[str | None, Buffer], "Archive"]
"""Opens an archive, given its kind and its bytes."""


def with_loose_demos(tasks: list[Task]) -> list[Task]:
    """Give each task that may build maps the demos of its source's folder."""
    in_folder = functools.cache(_loose_demos)

    def with_demos(task: Task) -> Task:
        demos = in_folder(os.path.dirname(task.source))
        if os.path.islink(task.source):
            demos = demos.joined(in_folder(os.path.dirname(os.path.realpath(task.source))))

        # Resume goes by a task's demos, and should not copy other files again for their sake.
        if demos == Demos() or task.excluded or not _may_hold_maps(task):
            return task
        return task._replace(demos=demos)

    return [with_demos(task) for task in tasks]


def _may_hold_maps(task: Task) -> bool:
    try:
        return kind_of_file(Path(task.source)) is not None
    except FileError:
        return False


def _loose_demos(folder: str) -> Demos:
    """Search a folder, without its subfolders. Its WADs and archives keep their demos for
    themselves, since those of a collection have nothing to do with each other.
    """
    try:
        names = sorted(os.listdir(folder or "."))
    except OSError:
        return Demos()

    found = []
    for name in names:
        if kind_of(b"", name):
            continue

        path = Path(folder, name)
        lump_name = _lump_name(name)
        with contextlib.suppress(FileError):  # a subfolder, or what no engine could read either
            if may_matter(read_start(path), lump_name):
                found.append(demos_of(read_file(path), lump_name, name))
    return Demos().joined(*found)


def demos_in_archive(archive: "Archive", open_inner: Opener, levels: int) -> Demos:
    """Search an archive, its WADs, and the archives in it down to so many `levels` in all."""
    return Demos().joined(*_search(archive, "", open_inner, levels, is_alone=True))


def _search(
    archive: "Archive", prefix: str, open_inner: Opener, levels: int, is_alone: bool
) -> Iterator[Demos]:
    """Yield what each member holds. `is_alone` says that no WAD lies outside this archive."""
    holders = []  # the members that are, or may be, WADs or archives
    for index, name in enumerate(archive.names):
        if archive.is_directory(index):
            continue

        start = archive.start(index)
        lump_name = _lump_name(name)
        if kind_of(start, name) or is_program(start):
            holders.append(index)
        elif may_matter(start, lump_name):
            with contextlib.suppress(FileError):  # no engine could play it either
                yield demos_of(archive.read(index), lump_name, prefix + name)

    # A WAD's own build finds its lumps, so an only WAD need not be unpacked twice.
    is_alone = is_alone and len(holders) == 1
    for index in holders:
        name = prefix + archive.names[index]
        if is_alone and kind_of(archive.start(index), name) == "wad":
            continue

        with contextlib.suppress(FileError):  # the build reports what is wrong with it
            data = archive.read(index)
            kind = kind_of_whole(data, name)
            if kind == "wad":
                yield demos_in(read_wad(data).lumps, name)
            elif kind and levels > 1:
                inner = open_inner(kind, data)
                yield from _search(inner, f"{name}/", open_inner, levels - 1, is_alone)


def _lump_name(path: str) -> str:
    """Return the name under which engines load a file as a lump."""
    file_name = posixpath.basename(path.replace("\\", "/"))
    stem, _ = posixpath.splitext(file_name)
    return stem.upper()
