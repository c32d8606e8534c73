"""The totals of a run by outcome and by cause, which the console and the page both give."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nodeforge.batch.causes import Causes, Note, notes_of
from nodeforge.core.wording import counted
from nodeforge.reports import FileCheck, FileReport, MapCheck, MapReport

# Each outcome, worst first, with what it counts and the words that follow the count.
OUTCOMES = {
    "file-failed": ("file", "failed"),
    "failed": ("map", "failed"),
    "broken": ("map", "broken"),
    "flawed": ("map", "flawed"),
    "ok": ("map", "ok"),
    "built": ("map", "built"),
    "unchanged": ("map", "unchanged"),
    "resumed": ("map", "done by an earlier run"),
    "skipped": ("map", "skipped"),
    "file-skipped": ("file", "skipped"),
}


class Entry(NamedTuple):
    """A map or a whole file, as it was counted."""

    outcome: str  # empty for a file whose maps have the outcomes
    notes: list[Note]
    causes: list[int]  # the number of each note's cause


@dataclass
class Totals:
    """Counts the files of a build or of a check as they come, and keeps none of them."""

    outcomes: Counter[str] = field(default_factory=Counter)
    causes: Causes = field(default_factory=Causes)

    def add(self, file: FileReport | FileCheck) -> tuple[Entry, list[Entry]]:
        """Count a file and its maps. Return the file's own entry, and those of its maps."""
        name = os.path.basename(file.path)
        whole = self._count(_file_outcome(file), notes_of(file), name, is_file=True)

        is_resumed = isinstance(file, FileReport) and file.resumed
        entries = []
        for each in maps_of(file):
            outcome = _map_outcome(each, is_resumed)
            place = f"{name}: {each.name}"
            entries.append(self._count(outcome, notes_of(each), place, is_file=False))
        return whole, entries

    def by_outcome(self) -> dict[str, str]:
        """Word the total of each outcome that came up, such as `5 maps built`."""
        return {
            outcome: f"{counted(self.outcomes[outcome], noun)} {words}"
            for outcome, (noun, words) in OUTCOMES.items()
            if self.outcomes[outcome]
        }

    def _count(self, outcome: str, notes: list[Note], place: str, *, is_file: bool) -> Entry:
        if outcome:
            self.outcomes[outcome] += 1
        return Entry(outcome, notes, self.causes.add(notes, place, is_file=is_file))


def maps_of(file: FileReport | FileCheck) -> Sequence[MapReport | MapCheck]:
    """Return a file's maps. One that failed as a whole was not written, so none of them count."""
    return [] if _file_outcome(file) == "file-failed" else file.maps


def _file_outcome(file: FileReport | FileCheck) -> str:
    if isinstance(file, FileCheck):
        return "file-failed" if file.cause else ""
    return f"file-{file.status}" if file.status in ("failed", "skipped") else ""


def _map_outcome(result: MapReport | MapCheck, is_resumed: bool) -> str:
    if isinstance(result, MapCheck):
        return result.verdict

    # A map that an earlier run failed on still needs a person.
    if is_resumed and result.status in ("built", "unchanged"):
        return "resumed"
    return result.status
