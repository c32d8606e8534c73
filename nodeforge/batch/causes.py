"""Grouping a run's messages by cause, which their codes name."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nodeforge.core.wording import counted
from nodeforge.reports import FileCheck, FileReport, MapCheck, MapReport

SEVERITIES = ("error", "breaks", "change", "fault", "warning", "notice")
"""Worst first. `breaks` is a fault that stops an engine, and `change` a warning about play."""

# So many causes are told apart, which bounds the memory. The rest share a group for each severity.
MAX_CAUSES = 1000
_OTHER_CAUSES = "other causes"


class Note(NamedTuple):
    """One message about a map, or about a whole file."""

    severity: str
    message: str
    code: str = ""  # what a release before 0.3.0 stored has none, and goes by its whole text
    at: tuple[float, float] | None = None  # in map units
    is_finding: bool = False


@dataclass
class Cause:
    """One cause, and how many maps and whole files have it."""

    number: int
    first: Note
    place: str  # where it was first seen
    is_varied: bool = False  # other messages than the first are in the group
    maps: int = 0
    files: int = 0

    @property
    def wording(self) -> str:
        """Return the first message, marked as an example if the others differ from it."""
        code = f"{self.first.code}: " if self.first.code else ""
        mark = "e.g. " if self.is_varied else ""
        return code + mark + self.first.message

    @property
    def extent(self) -> str:
        """Return how many have it, such as `3 maps` or `1 map, 2 files`."""
        counts = {"map": self.maps, "file": self.files}
        return ", ".join(counted(count, noun) for noun, count in counts.items() if count)


@dataclass
class Causes:
    """Counts maps and files by cause."""

    _by_key: dict[tuple[str, str], Cause] = field(default_factory=dict)

    def add(self, notes: list[Note], place: str, *, is_file: bool) -> list[int]:
        """Count one map or file, once for each of its causes. Return each note's cause number."""
        causes = [self._cause_of(note, place) for note in notes]
        for cause in {cause.number: cause for cause in causes}.values():
            if is_file:
                cause.files += 1
            else:
                cause.maps += 1
        return [cause.number for cause in causes]

    def worst_first(self) -> list[Cause]:
        """Return the causes by severity, and within one the commonest first."""

        def order(cause: Cause) -> tuple[int, int, str]:
            severity = SEVERITIES.index(cause.first.severity)
            return severity, -(cause.maps + cause.files), cause.wording

        return sorted(self._by_key.values(), key=order)

    def _cause_of(self, note: Note, place: str) -> Cause:
        """Find a note's group, or start one."""
        key = (note.severity, note.code or note.message)
        if key not in self._by_key and len(self._by_key) >= MAX_CAUSES:
            key = (note.severity, _OTHER_CAUSES)
            note = note._replace(code=_OTHER_CAUSES)

        cause = self._by_key.setdefault(key, Cause(len(self._by_key), note, place))
        cause.is_varied |= note.message != cause.first.message
        return cause


def notes_of(subject: FileReport | MapReport | FileCheck | MapCheck) -> list[Note]:
    """Return what is said of a map, or of a file as a whole, worst first."""
    if isinstance(subject, MapCheck):
        notes = [
            Note(
                "breaks" if each.breaks else each.severity,
                each.message,
                each.code,
                each.at,
                is_finding=True,
            )
            for each in subject.findings
        ]
        compared = [*subject.changes, *subject.uncompared]
        notes += [Note(each.severity, each.text, each.code, each.at) for each in compared]
        return sorted(notes, key=lambda note: SEVERITIES.index(note.severity))

    codes = {message.text: message.code for message in subject.messages}
    places = {message.text: message.at for message in subject.messages}
    texts = {"error": [subject.cause] if subject.cause else []}
    if not isinstance(subject, FileCheck):
        # Each change is among the warnings too.
        texts["change"] = subject.changes if isinstance(subject, MapReport) else []
        texts["warning"] = [text for text in subject.warnings if text not in texts["change"]]
        texts["notice"] = subject.notices
    else:
        for severity in ("warning", "notice"):
            texts[severity] = [each.text for each in subject.messages if each.severity == severity]

    return [
        Note(kind, text, codes.get(text, ""), places.get(text))
        for kind in texts
        for text in texts[kind]
    ]
