"""What `build`, `compile_quake3` and `check` tell their callers."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

SCHEMA_VERSION = 1
"""The version of every JSON document that nodeforge prints or stores."""

Status = Literal["built", "unchanged", "skipped", "failed"]

Verdict = Literal["ok", "flawed", "broken"]
VERDICTS: tuple[Verdict, ...] = ("ok", "flawed", "broken")
"""From best to worst. docs/findings.md says what each means."""


Severity = Literal["error", "change", "warning", "notice"]


@dataclass(frozen=True, kw_only=True)
class Message:
    """One thing that a build says. Programs should go by its code and figures, not by its text."""

    severity: Severity
    code: str
    text: str
    at: tuple[float, float] | None = None  # in map units
    figures: dict[str, Any] = field(default_factory=dict)


def as_data(value: Any) -> Any:
    """Return a figure as JSON holds it, so that a stored message equals a new one."""
    if isinstance(value, Message):
        return as_data(asdict(value))
    if isinstance(value, dict):
        return {name: as_data(each) for name, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [as_data(each) for each in value]
    return value.item() if hasattr(value, "item") else value  # a numpy number


def add_messages(report: "MapReport | FileReport", *messages: Message) -> None:
    """Add messages to a report, and their texts to its lists. An error makes it a failure."""
    report.messages += messages
    for message in messages:
        if message.severity == "error":
            report.status = "failed"
            report.cause = message.text
        elif message.severity == "notice":
            report.notices.append(message.text)
        else:
            report.warnings.append(message.text)

        if message.severity == "change" and isinstance(report, MapReport):
            report.changes.append(message.text)


def worst_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    """Return the worst of some verdicts, or "ok" if there are none."""
    return max(verdicts, key=VERDICTS.index, default="ok")


class _VerdictField:
    """A dataclass field that is worked out from the other fields each time that it is read.

    Unlike a property, it is in `asdict`, and the constructor takes it back from stored JSON.
    """

    def __init__(self, judge: Callable[[Any], Verdict]) -> None:
        self.judge = judge

    def __get__(self, report: object, owner: type | None = None) -> Verdict:
        # `dataclass` asks the class itself for the field's default.
        return "ok" if report is None else self.judge(report)

    def __set__(self, report: object, stored: Verdict) -> None:
        """Drop a stored verdict, since the fields that it came from are stored with it."""


# A Quake 3 map with one of these warnings is compiled, but the game will not start it.
_STOPS_QUAKE3 = ("too-many-keys", "keys-too-long", "too-many-entities")


def _judge_built_map(report: "MapReport") -> Verdict:
    """Judge a map by what its build knows, which is less than `check` can find."""
    engines = report.after.get("engines")
    if report.status == "failed" or engines == []:
        return "broken"

    if any(each.code in _STOPS_QUAKE3 for each in report.messages):
        return "broken"

    # GZDoom alone builds what is missing or damaged, and a binary map is meant for others too.
    if engines == ["GZDoom"] and report.map_format != "udmf" and not report.gl:
        return "broken"

    overflows = any(each.code == "view-past-vanilla" for each in report.messages)
    return "flawed" if report.changes or overflows else "ok"


def _judge_checked_map(result: "MapCheck") -> Verdict:
    """Judge a map by its findings and its changes."""
    if any(finding.breaks for finding in result.findings):
        return "broken"
    return "ok" if result.ok else "flawed"


def _judge_checked_file(file: "FileCheck") -> Verdict:
    """Judge a file by its worst map. One that cannot be read is broken."""
    return "broken" if file.cause else worst_verdict(each.verdict for each in file.maps)


@dataclass(kw_only=True)
class MapReport:
    """What became of one map. A map that failed or was skipped stays as it was."""

    name: str
    status: Status = "built"
    cause: str = ""
    retry: bool = False  # a crash or a limit caused the failure, so a later run tries again
    map_format: str = ""
    nodes: str = ""  # this and the next three name the lumps' formats
    gl: str = ""
    blockmap: str = ""
    reject: str = ""
    lines: int = 0
    sectors: int = 0
    segs: int = 0
    subsectors: int = 0
    mean_depth: float = 0.0
    visible_pairs: int | None = None  # if REJECT was computed
    limits_passed: list[str] = field(default_factory=list)  # of vanilla's limits
    warnings: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    seconds: float = 0.0
    before: dict[str, Any] = field(default_factory=dict)  # the figures of the old lumps
    after: dict[str, Any] = field(default_factory=dict)  # and of those that the map has now
    changes: list[str] = field(default_factory=list)  # how it plays differently; warnings too
    messages: list[Message] = field(default_factory=list)  # all the texts above, with their codes
    verdict: _VerdictField = _VerdictField(_judge_built_map)
    outline: dict[str, Any] = field(default_factory=dict)  # a picture, made only for a page


@dataclass(kw_only=True)
class FileReport:
    """What became of one file, or of one WAD in an archive. `cause` is set if it failed whole."""

    path: str
    output: str = ""
    status: Status = "built"
    cause: str = ""
    retry: bool = False  # a crash or a limit caused the failure, so a later run tries again
    maps: list[MapReport] = field(default_factory=list)
    input_sha256: str = ""  # both hashes are set only for a report file or a resume state
    output_sha256: str = ""
    seconds: float = 0.0
    resumed: bool = False  # an earlier run did the work
    warnings: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)  # all the texts above, with their codes

    @property
    def ok(self) -> bool:
        return self.status != "failed" and all(each.status != "failed" for each in self.maps)


@dataclass(kw_only=True)
class BuildReport:
    """What became of every file of a run."""

    files: list[FileReport] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return all(each.ok for each in self.files)


@dataclass(kw_only=True)
class Quake3Report:
    """What became of one brush map. `cause` is set if it failed."""

    path: str
    output: str
    cause: str = ""
    leak: list[tuple[float, float, float]] = field(default_factory=list)  # a path from outside
    brushes: int = 0
    surfaces: int = 0
    leaves: int = 0
    clusters: int = 0
    portals: int = 0
    areas: int = 0
    visible_share: float = 1.0  # the mean share of all clusters that one cluster sees
    warnings: list[str] = field(default_factory=list)
    seconds: float = 0.0
    messages: list[Message] = field(default_factory=list)  # the warnings and the cause, with codes

    @property
    def ok(self) -> bool:
        return not self.cause


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One thing that `check` noticed in a map.

    A fault harms play in some engine. A warning may do so, or is about something that
    comes from the map itself and not from its builder.
    """

    severity: Literal["fault", "warning"]
    code: str
    message: str
    at: tuple[float, float] | None = None  # in map units
    breaks: bool = False  # this fault stops an engine that the map is meant for
    count: int = 1  # after the first hundred of a kind, one finding stands for all the rest


def count_findings(findings: Iterable[Finding]) -> int:
    return sum(finding.count for finding in findings)


@dataclass(kw_only=True)
class MapCheck:
    """What `check` found in one map."""

    name: str
    map_format: str = ""
    nodes: str = ""
    gl: str = ""
    findings: list[Finding] = field(default_factory=list)
    engines: list[str] = field(default_factory=list)  # those that can load it as it is built
    figures: dict[str, float] = field(default_factory=dict)
    headroom: dict[str, int] = field(default_factory=dict)  # under each vanilla limit; < 0 if past
    changes: list[Message] = field(default_factory=list)  # how it plays unlike the old map
    uncompared: list[Message] = field(default_factory=list)  # what could not be compared, and why
    verdict: _VerdictField = _VerdictField(_judge_checked_map)
    outline: dict[str, Any] = field(default_factory=dict)  # a picture, made only for a page

    @property
    def ok(self) -> bool:
        return not self.changes and all(each.severity != "fault" for each in self.findings)


@dataclass(kw_only=True)
class FileCheck:
    """What `check` found in one file, or in one WAD in an archive."""

    path: str
    cause: str = ""  # why the file could not be read
    messages: list[Message] = field(default_factory=list)  # that cause, or what else is said
    maps: list[MapCheck] = field(default_factory=list)
    verdict: _VerdictField = _VerdictField(_judge_checked_file)

    @property
    def ok(self) -> bool:
        return not self.cause and all(each.ok for each in self.maps)


@dataclass(kw_only=True)
class CheckReport:
    """What `check` found in all its inputs."""

    files: list[FileCheck] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return all(each.ok for each in self.files)
