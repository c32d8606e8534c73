"""The resume state: a journal of finished files at the top of the output folder.

Its first line gives the version. Each other line is one file, and the last line for a path
wins. Lines are only appended, so a kill can tear at most the last, which is then dropped.

A file's line has these keys:

    path      the target, relative to the folder
    settings  a digest of the builder, the options and the other files that the build used
    input     the source's stamp, from before it was read
    output    the target's stamp
    reports   the file's own report, then those of the WADs in it
    uses      only for a Quake 3 map: the stamp of each name that it sought in the game
"""

import contextlib
import functools
import hashlib
import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, BinaryIO, Self

from nodeforge.batch.plan import STATE_NAME
from nodeforge.batch.task import Builder, FileResult, Task
from nodeforge.containers.disk import Stamp, file_digest, replacing, stamp
from nodeforge.errors import FileError
from nodeforge.reports import FileReport, MapReport, Message
from nodeforge.version import VERSION

STATE_VERSION = 1

_DIGEST_LENGTH = 16  # hex digits: enough to tell settings apart, and short on every line


class State:
    """An open journal, to be used in a `with` block.

    It holds only the position of each line, so that a large collection takes little memory.
    """

    def __init__(self, folder: str, builder: Builder) -> None:
        self.folder = folder
        self.builder = builder
        self.read_only = builder.dry_run
        self.path = Path(folder, STATE_NAME)
        self.positions: dict[str, int] = {}
        self.has_outdated_lines = False
        self.file: BinaryIO | None = None

        try:
            self._open()
        except OSError as error:
            raise FileError(
                f"cannot use {self.path}: {error.strerror}. Check the folder.",
                "cannot-write",
                path=str(self.path),
                reason=error.strerror,
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        """Close the journal. If the run ended normally, drop its outdated lines."""
        if not self.file:
            return

        with contextlib.suppress(OSError):
            self.file.close()
        if error_type is None and self.has_outdated_lines and not self.read_only:
            with contextlib.suppress(FileError):  # the long journal is still valid
                self._compact()

    def finished_reports(self, task: Task) -> list[FileReport] | None:
        """Return the reports of a file that needs no more work, or None if it needs some."""
        position = self.positions.get(self._key(task))
        if not self.file or position is None:
            return None

        self.file.seek(position)
        row = json.loads(self.file.readline())
        try:
            if not self._is_up_to_date(row, task):
                return None
            old_source = row["reports"][0]["path"]
            return [_load_report(stored, old_source, task) for stored in row["reports"]]
        except (OSError, FileError, KeyError, TypeError, IndexError, ValueError):
            return None  # a damaged line or a missing file: build it again

    def record(self, task: Task, result: FileResult, input_stamp: Stamp) -> None:
        """Append the line of a finished file. If that fails, the next run builds it again."""
        if self.read_only or not self.file:
            return

        with contextlib.suppress(OSError, FileError):
            key = self._key(task)
            row: dict[str, Any] = {
                "path": key,
                "settings": self.builder.settings_digest(task),
                "input": input_stamp,
                "output": stamp(task.target),
                "reports": [asdict(report) for report in result.reports],
            }
            if result.uses is not None:
                row["uses"] = result.uses

            end = self.file.seek(0, os.SEEK_END)
            self._note_position(key, end)
            self.file.write(json.dumps(row).encode() + b"\n")
            self.file.flush()

    def _open(self) -> None:
        """Open and index the journal. Unless it is read-only, make it ready for appending."""
        if self.read_only:
            if self.path.exists():
                self.file = self.path.open("rb")
                self._index(self.file)
            return

        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.file = self.path.open("a+b")
        end = self._index(self.file)

        self.file.truncate(end)  # drops a torn last line
        if end == 0:
            self.file.write(b'{"nodeforge_state": %d}\n' % STATE_VERSION)

    def _index(self, file: BinaryIO) -> int:
        """Note where each file's line starts, and return where the last whole line ends."""
        file.seek(0)
        position = 0
        for line in file:
            if not line.endswith(b"\n"):
                break

            with contextlib.suppress(ValueError, KeyError, TypeError):  # skips a damaged line
                row = json.loads(line)
                if position > 0:
                    self._note_position(row["path"], position)
                elif row["nodeforge_state"] > STATE_VERSION:
                    raise FileError(
                        f"{self.path} is from a newer nodeforge. Upgrade, or delete it.",
                        "newer-version",
                        path=str(self.path),
                    )
            position += len(line)
        return position

    def _note_position(self, key: str, position: int) -> None:
        if key in self.positions:
            self.has_outdated_lines = True
        self.positions[key] = position

    def _compact(self) -> None:
        """Rewrite the journal with only its version line and the last line for each file."""
        version_line = 0
        with replacing(self.path) as new, self.path.open("rb") as old:
            for position in (version_line, *sorted(self.positions.values())):
                old.seek(position)
                new.write(old.readline())

    def _is_up_to_date(self, row: dict[str, Any], task: Task) -> bool:
        """Tell whether the settings, the output and the input are all as a line records them."""
        own_report = row["reports"][0]
        if row["settings"] != self.builder.settings_digest(task):
            return False
        if self.builder.still_has and not self.builder.still_has(task, dict(row["uses"])):
            return False
        if not _is_unchanged(task.target, row["output"], own_report["output_sha256"]):
            return False

        # A build in place replaced the input with the output, which was checked above.
        if os.path.samefile(task.source, task.target):
            return True
        return _is_unchanged(task.source, row["input"], own_report["input_sha256"])

    def _key(self, task: Task) -> str:
        return os.path.relpath(task.target, self.folder).replace(os.sep, "/")


def short_digest(path: Path) -> str:
    """Return the start of a file's digest, or a dash if there is no such file."""
    return file_digest(path)[:_DIGEST_LENGTH] if os.path.isfile(path) else "-"


def _is_unchanged(path: str, old_stamp: Stamp, old_digest: str) -> bool:
    """Tell whether a file has its old content. It is read only if its stamp has changed."""
    if not old_stamp:
        return False
    return stamp(path) == old_stamp or file_digest(Path(path)) == old_digest


def _load_report(stored: dict[str, Any], old_source: str, task: Task) -> FileReport:
    """Make a report from its stored form, with the paths as this run spells them."""
    report = FileReport(**stored)
    report.maps = [MapReport(**each) for each in stored["maps"]]
    report.resumed = True

    parts: list[FileReport | MapReport] = [report, *report.maps]
    for part, row in zip(parts, [stored, *stored["maps"]], strict=True):
        part.messages = [_load_message(each) for each in row.get("messages", [])]

    path_in_archive = report.path[len(old_source) :]
    report.path = task.source + path_in_archive
    if report.output:
        report.output = task.target
    return report


def _load_message(stored: dict[str, Any]) -> Message:
    message = Message(**stored)
    if message.at is None:
        return message

    x, y = message.at  # JSON has made it a list
    return replace(message, at=(x, y))


@functools.cache
def builder_digest(options: str) -> str:
    """Return a digest of the options and of nodeforge itself.

    It covers the source as well as the version, so that no change to the builder goes unseen.
    """
    digest = hashlib.sha256(f"{VERSION} {options}".encode())

    package = Path(__file__).parents[1]
    for source in sorted(package.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:_DIGEST_LENGTH]
