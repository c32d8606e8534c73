"""Keeping an earlier output when a part of the new build has failed.

A map or a member that fails goes into the new file as it came. That is right on a first run, but
an earlier output may hold that part built and working. It is then kept whole, since a mix of two
builds would be a file that nobody has asked for.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from nodeforge.batch.archive import Walk
from nodeforge.batch.companions import gwa_target
from nodeforge.batch.kinds import read_input
from nodeforge.batch.messages import message
from nodeforge.batch.task import Task
from nodeforge.containers.disk import Chunk, digest_of, in_memory, joined
from nodeforge.core.arrays import Buffer
from nodeforge.core.messages import extended
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.wad import maps_in, named_by
from nodeforge.errors import FileError
from nodeforge.reports import FileReport, MapReport, add_messages

_WHOLE = ""  # in place of a map's name, for a member as a whole
_MET = "\0"  # likewise, for any member that may hold maps
_DAMAGED = "damaged"  # in place of a digest

_Parts = dict[tuple[str, str], list[str]]
"""The digests of a file's members and maps, by path and map name. Names may repeat."""


def note_kept_output(report: FileReport | MapReport, task: Task) -> None:
    """Add to the cause of a failure that the earlier output stays."""
    name = os.path.basename(task.target)
    for index, said in enumerate(report.messages):
        if said.severity == "error":
            cause = extended(said, f" The earlier {name} is kept as it was.", kept=name)
            report.messages[index] = cause
            report.cause = cause.text


class EarlierOutput:
    """The file, and the .gwa, that a task would replace."""

    def __init__(self, task: Task) -> None:
        self._task = task
        paths = [Path(task.target), gwa_target(task)] if task.with_gwa else [Path(task.target)]
        self.as_read: dict[Path, Chunk | None] = {
            path: _read_output(path) if os.path.isfile(path) else None for path in paths
        }

    def would_lose(
        self, reports: Sequence[FileReport], files: Mapping[Path, Sequence[Chunk]]
    ) -> bool:
        """Tell whether it holds any of the parts that failed in another state than `files` do."""
        earlier = self._parts(self.as_read)
        if not earlier:
            return False
        new = self._parts({path: joined(chunks) for path, chunks in files.items()})

        # A member that is new has nothing to lose, unless it may be an old one renamed.
        lacks_a_member = any(key[1] == _MET and key not in new for key in earlier)

        for report in reports:
            member = (report.path, _WHOLE)
            is_no_loss = earlier.get(member) in ([_DAMAGED], new.get(member, []))
            is_new = (report.path, _MET) not in earlier and not lacks_a_member
            if report.status == "failed" and not is_new and not is_no_loss:
                return True

            failed = [(report.path, each.name) for each in report.maps if each.status == "failed"]
            if any(key in earlier and earlier[key] != new.get(key) for key in failed):
                return True
        return False

    def kept(self, reports: Sequence[FileReport]) -> list[FileReport]:
        """Return the reports as they stand now that nothing is written."""
        for report in reports:
            report.output_sha256 = ""
            report.maps = [self._unwritten(each) for each in report.maps]
            if report.status == "failed":
                note_kept_output(report, self._task)
            else:
                report.status = "unchanged"
        return list(reports)

    def _unwritten(self, result: MapReport) -> MapReport:
        if result.status == "failed":
            note_kept_output(result, self._task)
            return result

        skipped = MapReport(name=result.name, map_format=result.map_format, status="skipped")
        add_messages(skipped, message("not-written"))
        return skipped

    def _parts(self, contents: Mapping[Path, Chunk | None]) -> _Parts:
        """List the parts of an output. One that is missing or unreadable has none."""
        data = contents.get(Path(self._task.target))
        gwa = contents.get(gwa_target(self._task))
        parts: _Parts = {}

        def visit(path: str, wad: Buffer, context: Context) -> None:
            for source in named_by(context, maps_in(wad, _if_readable(context.gwa))):
                digest = digest_of([lump.data for lump in source.lumps])
                parts.setdefault((path, source.name), []).append(digest)
            parts.setdefault((path, _WHOLE), []).append(digest_of([wad]))

        if data is None:
            return parts

        walk = Walk(visit)
        try:
            walk.file(self._task.source, data, Context(gwa=None if gwa is None else in_memory(gwa)))
        except FileError:
            return {}

        parts |= {(path, _MET): [] for path in (self._task.source, *walk.member_paths)}
        for path, _ in walk.failures:
            parts.setdefault((path, _WHOLE), []).append(_DAMAGED)
        return parts


def _read_output(path: Path) -> Chunk:
    try:
        return read_input(path)
    except FileError as error:
        raise error.within(path.name) from None


def _if_readable(gwa: Buffer | None) -> Buffer | None:
    """Return a .gwa, unless it is damaged. Its WAD may work all the same."""
    try:
        maps_in(gwa or b"")
    except FileError:
        return None
    return gwa
