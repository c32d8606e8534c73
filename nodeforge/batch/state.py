"""The resume state: a journal of finished files at the top of the output folder.

Its first line gives the version. Each other line is one file, and the last line for a path
wins. Lines are only appended, so a kill can tear at most the last, which is then dropped.
"""

import contextlib
import functools
import hashlib
import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, BinaryIO

from nodeforge.batch.file import Done, rmb_path
from nodeforge.batch.plan import STATE_NAME, Task
from nodeforge.containers.disk import file_digest, replacing
from nodeforge.errors import FileError
from nodeforge.options import Options
from nodeforge.reports import FileReport, MapReport
from nodeforge.version import VERSION

STATE_VERSION = 1

Outcome = tuple[Task, list[int], Done]
"""A file, its stamp from before it was read, and what became of it."""


class State:
    """Holds only the position of each line, so that memory does not grow with the archive."""

    def __init__(self, folder: str, options: Options, read_only: bool) -> None:
        self.folder, self.options, self.read_only = folder, options, read_only
        self.path = Path(folder, STATE_NAME)
        self.positions: dict[str, int] = {}
        self.superseded = 0
        self.file: BinaryIO | None = None
        try:
            if not read_only:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            if not read_only or self.path.exists():
                self.file = self.path.open("rb" if read_only else "a+b")
                self._index(self.file)
        except OSError as error:
            raise FileError(
                f"cannot use {self.path}: {error.strerror}. Check the folder."
            ) from None

    def _index(self, file: BinaryIO) -> None:
        file.seek(0)
        position = 0
        for line in file:
            if not line.endswith(b"\n"):
                break
            with contextlib.suppress(ValueError, KeyError, TypeError):
                row = json.loads(line)
                if position:
                    self.superseded += row["path"] in self.positions
                    self.positions[row["path"]] = position
                elif row["nodeforge_state"] > STATE_VERSION:
                    raise FileError(
                        f"{self.path} is from a newer nodeforge. Upgrade, or delete it."
                    )
            position += len(line)
        if not self.read_only:
            file.truncate(position)
            if not position:
                file.write(b'{"nodeforge_state": %d}\n' % STATE_VERSION)

    def finished(self, task: Task) -> list[FileReport] | None:
        """Return the reports of a file that needs no more work."""
        if not self.file or (position := self.positions.get(self._key(task))) is None:
            return None
        self.file.seek(position)
        row = json.loads(self.file.readline())
        try:
            first = row["reports"][0]
            same = row["settings"] == self._settings(task) and _is_still(
                task.target, row["output"], first["output_sha256"]
            )
            if not same or not (
                _in_place(task) or _is_still(task.source, row["input"], first["input_sha256"])
            ):
                return None
            return [_revived(each, first["path"], task) for each in row["reports"]]
        except (OSError, FileError, KeyError, TypeError, IndexError):
            return None

    def record(self, task: Task, reports: list[FileReport], before: list[int]) -> None:
        """`before` is the input's stamp from before it was read."""
        if self.read_only or not self.file:
            return
        with contextlib.suppress(OSError, FileError):  # the file is then built again next time
            row = {"path": self._key(task), "settings": self._settings(task), "input": before}
            stored = {"output": stamp(task.target), "reports": [asdict(each) for each in reports]}
            self.superseded += row["path"] in self.positions
            self.positions[self._key(task)] = self.file.seek(0, os.SEEK_END)
            self.file.write(json.dumps(row | stored).encode() + b"\n")
            self.file.flush()

    def close(self, compact: bool) -> None:
        if not self.file:
            return
        with contextlib.suppress(OSError):
            self.file.close()
        if compact and self.superseded and not self.read_only:
            with (
                contextlib.suppress(FileError),
                replacing(self.path) as new,
                self.path.open("rb") as old,
            ):
                for position in (0, *sorted(self.positions.values())):
                    old.seek(position)
                    new.write(old.readline())

    def _key(self, task: Task) -> str:
        return os.path.relpath(task.target, self.folder).replace(os.sep, "/")

    def _settings(self, task: Task) -> str:
        rules = rmb_path(task, self.options)
        return _settings_digest(self.options) + (file_digest(rules)[:16] if rules else "")


def stamp(path: str) -> list[int]:
    """If this is unchanged the content is too, so it need not be read."""
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _in_place(task: Task) -> bool:
    return os.path.samefile(task.source, task.target)


def _is_still(path: str, old_stamp: list[int], digest: str) -> bool:
    return bool(old_stamp) and (stamp(path) == old_stamp or file_digest(Path(path)) == digest)


def _revived(row: dict[str, Any], old_source: str, task: Task) -> FileReport:
    report = FileReport(**row)
    report.path, report.resumed = task.source + report.path[len(old_source) :], True
    report.output = report.output and task.target
    report.maps = [MapReport(**each) for each in row["maps"]]
    return report


@functools.cache
def _settings_digest(options: Options) -> str:
    """Cover the source as well as the version, so that no change to the builder goes unseen."""
    digest = hashlib.sha256(f"{VERSION} {replace(options, rmb=None)}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]
