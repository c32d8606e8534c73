"""A Quake 3 game's files, loose in its folders or in their pk3s, by names in any case.

This uses `zipfile`, since `read_zip` would load each pk3 whole to reach a few headers.
"""

import contextlib
import functools
import os
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from nodeforge.errors import FileError, UsageError

_MAX_READ = 64 << 20


class Game(contextlib.ExitStack):
    """An earlier folder wins. Within one, loose files win, then the pk3 that sorts last."""

    def __init__(self, folders: Sequence[Path]) -> None:
        super().__init__()
        self._listing = functools.cache(_listing)
        self._sources: list[Path | dict[str, tuple[zipfile.ZipFile, zipfile.ZipInfo]]] = []
        self.warnings: list[str] = []
        for folder in folders:
            self._sources.append(folder)
            for name, path in sorted(self._listing(folder).items(), reverse=True):
                if name.endswith(".pk3") and path.is_file():
                    self._open(path)

    def _open(self, path: Path) -> None:
        try:
            archive = self.enter_context(zipfile.ZipFile(path))
        except (OSError, zipfile.BadZipFile, NotImplementedError, ValueError):
            self.warnings.append(f"{path} is not a sound zip, so its files are not used.")
            return
        members = archive.infolist()
        self._sources.append({m.filename.lower().replace("\\", "/"): (archive, m) for m in members})

    def _loose(self, folder: Path, name: str) -> Path | None:
        """Go only by what folders list, so that no name can lead out of the game."""
        path: Path | None = folder
        for part in name.split("/"):
            path = path and self._listing(path).get(part)
        return path

    def names_in(self, folder: str) -> list[str]:
        names: set[str] = set()
        for source in self._sources:
            if not isinstance(source, Path):
                names.update(name for name in source if name.rpartition("/")[0] == folder)
            elif path := self._loose(source, folder):
                names.update(f"{folder}/{name}" for name in self._listing(path))
        return sorted(names)

    def read(self, name: str, most: int = _MAX_READ) -> bytes | None:
        return next(self.read_all(name, most), None)

    def read_all(self, name: str, most: int = _MAX_READ) -> Iterator[bytes]:
        """Yield the start of each file that has this lower-case name, the winner first."""
        for source in self._sources:
            if isinstance(source, Path):
                if (path := self._loose(source, name)) and path.is_file():
                    with _reading(str(path)):
                        data = _start_of(path.open("rb"), min(most, path.stat().st_size))
                    yield data
            elif name in source:
                archive, member = source[name]
                with _reading(f"{name} in {archive.filename}"):
                    data = _start_of(archive.open(member), min(most, member.file_size))
                yield data


def game_folders(source: Path, named: Sequence[str | Path] | None) -> list[Path]:
    """With none named, a map in GAME/maps belongs to GAME."""
    if named is None:
        above = Path(os.path.abspath(source)).parent
        return [above.parent] if above.name.lower() == "maps" else []
    for folder in named:
        if not os.path.isdir(folder):
            raise UsageError(f"{folder} is not a folder. Name the game's, such as baseq3.")
    return list(map(Path, named))


@contextlib.contextmanager
def _reading(where: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each of zipfile's methods fails in a way of its own
        raise FileError(f"cannot read {where} ({error}). Restore or remove it.") from error


def _start_of(file: IO[bytes], size: int) -> bytes:
    with file:
        return file.read(size)


def _listing(folder: Path) -> dict[str, Path]:
    try:
        return {name.lower(): folder / name for name in sorted(os.listdir(folder))}
    except OSError:
        return {}
