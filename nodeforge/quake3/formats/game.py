"""A Quake 3 game's files, loose in its folders or in their pk3s, by names in any case.

Unvanquished calls a pk3 a dpk. One that is unpacked is a folder, NAME.pk3dir or NAME.dpkdir.

This uses `zipfile`, since `read_zip` would load each pk3 whole to reach a few headers.
"""

import contextlib
import functools
import os
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from nodeforge.errors import FileError, UsageError
from nodeforge.quake3.model.messages import message
from nodeforge.reports import Message

_MAX_READ = 64 << 20  # bytes of one file

_PK3_SUFFIXES = (".pk3", ".dpk")
_UNPACKED_SUFFIXES = (".pk3dir", ".dpkdir")

MAC_PREFIX = "._"
"""A Mac keeps the attributes of NAME in a file called ._NAME, which is no part of a game."""

_ALL_PK3S = "*.pk3"  # the name that stands for them in `Game.stamps`

# A pk3's members, by lower-case name.
_Pk3 = dict[str, tuple[zipfile.ZipFile, zipfile.ZipInfo]]


class Game(contextlib.ExitStack):
    """The files of some game folders. Leaving its `with` block closes the pk3s.

    An earlier folder wins. Within one, loose files win, then unpacked pk3s, and then pk3s.
    Of those, the one that sorts last wins.
    """

    def __init__(self, folders: Sequence[Path]) -> None:
        super().__init__()
        self._listing = functools.cache(_listing)
        self._sources: list[Path | _Pk3] = []  # the winner first
        self.warnings: list[Message] = []

        # By folder: itself, and then its unpacked pk3s.
        loose = {folder: [folder, *self._packs(folder, _UNPACKED_SUFFIXES)] for folder in folders}
        self._folders = [each for group in loose.values() for each in group]

        # Each name that was sought, found or not, with its stamp from before it was read.
        self.stamps = {_ALL_PK3S: self.stamp_of(_ALL_PK3S)}

        for folder in folders:
            self._sources += [each for each in loose[folder] if each not in self._sources]
            for path in self._packs(folder, _PK3_SUFFIXES):
                if path.is_file():
                    self._add_pk3(path)

    def _packs(self, folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
        """Return the entries of a folder that have one of these suffixes, the winner first."""
        entries = sorted(self._listing(folder).items(), reverse=True)
        return [path for name, path in entries if name.endswith(suffixes)]

    def _add_pk3(self, path: Path) -> None:
        """Open a pk3 and list its members, or warn that it is damaged."""
        try:
            archive = self.enter_context(zipfile.ZipFile(path))
        except (OSError, zipfile.BadZipFile, NotImplementedError, ValueError):
            self.warnings.append(message("pk3-damaged", path=str(path)))
            return

        members: _Pk3 = {}
        for member in archive.infolist():
            name = member.filename.lower().replace("\\", "/")
            if not name.rpartition("/")[2].startswith(MAC_PREFIX):
                members[name] = (archive, member)
        self._sources.append(members)

    def _find_loose(self, folder: Path, name: str) -> Path | None:
        """Return the path that a lower-case name has under a folder, if it has one.

        This goes only by what folders list, so that no name can lead out of the game.
        """
        path = folder
        for part in name.split("/"):
            listing = self._listing(path)
            if part not in listing:
                return None
            path = listing[part]
        return path

    def stamp_of(self, name: str) -> str:
        """Return a text that changes when a loose file or folder of this name does.

        What is in a pk3 has no stamp of its own, since `stamps` always holds that of all the pk3s.
        """
        stamps = []
        for folder in self._folders:
            if name == _ALL_PK3S:
                listing = self._listing(folder).items()
                paths = [path for each, path in listing if each.endswith(_PK3_SUFFIXES)]
            else:
                found = self._find_loose(folder, name)
                paths = [found] if found else []
            stamps.append(" ".join(map(_stamp, paths)))
        return ";".join(stamps)

    def _note(self, name: str) -> None:
        if name not in self.stamps:
            self.stamps[name] = self.stamp_of(name)

    def names_in(self, folder: str) -> list[str]:
        """Return the sorted, lower-case names of all that is directly in a folder of the game."""
        self._note(folder)

        names: set[str] = set()
        for source in self._sources:
            if isinstance(source, Path):
                path = self._find_loose(source, folder)
                if path:
                    names.update(f"{folder}/{name}" for name in self._listing(path))
            else:
                names.update(name for name in source if name.rpartition("/")[0] == folder)
        return sorted(names)

    def read(self, name: str, most: int = _MAX_READ) -> bytes | None:
        """Return up to `most` bytes of the winning file of this lower-case name, or None."""
        return next(self.read_all(name, most), None)

    def read_all(self, name: str, most: int = _MAX_READ) -> Iterator[bytes]:
        """Yield the start of each file that has this lower-case name, the winner first."""
        self._note(name)

        for source in self._sources:
            if isinstance(source, Path):
                path = self._find_loose(source, name)
                if path and path.is_file():
                    yield _read_loose(path, most)
            elif name in source:
                yield _read_member(source, name, most)


def game_folders(source: Path, named: Sequence[str | Path] | None) -> list[Path]:
    """Return the game folders of a map. With none named, a map in GAME/maps belongs to GAME.

    So does one in GAME/NAME.pk3dir/maps, whose own files win.
    """
    if named is None:
        above = Path(os.path.abspath(source)).parent
        if above.name.lower() != "maps":
            return []

        home = above.parent
        return [home, home.parent] if home.suffix.lower() in _UNPACKED_SUFFIXES else [home]

    for folder in named:
        if not os.path.isdir(folder):
            raise UsageError(f"{folder} is not a folder. Name the game's, such as baseq3.")
    return [Path(folder) for folder in named]


def _stamp(path: Path) -> str:
    """Return a path's name, size and times. A folder's times change when its listing does."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{path.name} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _read_loose(path: Path, most: int) -> bytes:
    with _reading(str(path)), path.open("rb") as file:
        return file.read(min(most, path.stat().st_size))


def _read_member(pk3: _Pk3, name: str, most: int) -> bytes:
    archive, member = pk3[name]
    with _reading(f"{name} in {archive.filename}"), archive.open(member) as file:
        return file.read(min(most, member.file_size))


@contextlib.contextmanager
def _reading(where: str) -> Iterator[None]:
    """Turn any failure to read into one message that names the file."""
    try:
        yield
    except Exception as error:  # each of zipfile's methods fails in a way of its own
        raise FileError(
            f"cannot read {where} ({error}). Restore or remove it.", "cannot-read-game", path=where
        ) from error


def _listing(folder: Path) -> dict[str, Path]:
    """Return a folder's entries by lower-case name, or none if it cannot be listed."""
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return {}
    return {name.lower(): folder / name for name in names if not name.startswith(MAC_PREFIX)}
