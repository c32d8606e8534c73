"""What `check` prints."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from nodeforge.batch.causes import SEVERITIES
from nodeforge.cli.console import say, show
from nodeforge.cli.printer import Printer, node_formats
from nodeforge.core.wording import counted
from nodeforge.reports import (
    VERDICTS,
    FileCheck,
    Finding,
    MapCheck,
    Message,
    Verdict,
    count_findings,
)

# Findings of one kind that are printed for a map. More would bury the other kinds.
_SHOWN_OF_A_KIND = 3

# Maps that a file's one line names. More would make it wrap.
_NAMED_MAPS = 3


_WORST_FIRST = VERDICTS[::-1]


@dataclass
class VerdictPrinter(Printer):
    """Prints each file's verdicts. A `brief` run prints one line for each file with a fault."""

    failing: tuple[Verdict, ...] = ()  # the verdicts that fail the run
    maps_by_cause: Counter[tuple[str, str]] = field(default_factory=Counter)  # effect and code

    def describe(self, file: FileCheck) -> None:
        for result in file.maps:
            self.maps_by_cause.update(_causes_of(result))
            self.maps_by_cause.update({(each.severity, each.code) for each in result.uncompared})

        if file.cause:
            say("error", file.path, file.cause)
        elif self.quiet and file.verdict not in self.failing:
            return
        elif not self.brief:
            self._print_in_detail(file)
        elif file.verdict != "ok":
            show(_file_line(file))

    def conclude(self) -> None:
        """Print the maps by verdict, then by the kinds of fault."""
        outcomes = self.totals.outcomes
        total = sum(outcomes[verdict] for verdict in VERDICTS)
        if total <= 1 and not self.brief:
            return

        counts = [f"{outcomes[verdict]:,} {verdict}" for verdict in _WORST_FIRST]
        line = f"{counted(total, 'map')}: {', '.join(counts)}" if total else "no maps"
        if outcomes["file-failed"]:
            line += f"; {counted(outcomes['file-failed'], 'file')} could not be checked"
        show(line)

        # Files end in any order, so ties go by name.
        causes = self.maps_by_cause
        for cause in sorted(causes, key=lambda cause: (cause[0], -causes[cause], cause[1])):
            effect, code = cause
            show(f"  {effect:<7} {code}: {counted(causes[cause], 'map')}")

        if causes and self.brief:
            show("Check a file by itself to see its findings, or use --report or --json.")

    def _print_in_detail(self, file: FileCheck) -> None:
        """Print a file's maps, each with its findings. A quiet run leaves out the warnings."""
        show(f"{file.verdict:<7} {file.path}" + ("" if file.maps else ": no maps"))
        if not self.quiet:
            _print_messages(file.messages)

        for result in file.maps:
            if not self.quiet:
                show(_map_line(result))
                show(f"    loads in: {', '.join(result.engines) or 'no engine'}")
                _print_messages([*result.changes, *result.uncompared])
                _print_findings(result.findings)
            elif result.verdict in self.failing:
                show(_map_line(result))
                _print_messages(result.changes)
                _print_findings(_faults_of(result))


def _file_line(file: FileCheck) -> str:
    """Return a file's one line: its verdict, its worst maps, and the kinds of fault in it."""
    parts = []
    for verdict in ("broken", "flawed"):
        names = [result.name for result in file.maps if result.verdict == verdict]
        if len(names) > _NAMED_MAPS:
            parts.append(f"{len(names):,} maps {verdict}")
        elif names:
            parts.append(f"{', '.join(names)} {verdict}")

    causes = [cause for result in file.maps for cause in _causes_of(result)]
    causes.sort(key=lambda cause: SEVERITIES.index(cause[0]))
    codes = dict.fromkeys(code for _, code in causes)
    return f"{file.verdict:<7} {file.path}: {'; '.join(parts)} ({', '.join(codes)})"


def _map_line(result: MapCheck) -> str:
    """Return a map's line: its verdict, its formats, and the limit with the least room."""
    line = f"  {result.verdict:<7} {result.name:<8} {result.map_format:<6}"
    line += f" {node_formats(result):<7}"

    if result.headroom:
        tightest = min(result.headroom, key=lambda limit: result.headroom[limit])
        room = result.headroom[tightest]
        what = "blockmap words" if tightest == "blockmap offset" else tightest
        if room >= 0:
            line += f"  vanilla has room for {room:,} more {what}"
        else:
            line += f"  {-room:,} {what} too many for vanilla"
    return line.rstrip()


def _causes_of(result: MapCheck) -> list[tuple[str, str]]:
    """Return the effect and the code of each kind of fault and change in a map."""
    changes = dict.fromkeys((each.severity, each.code) for each in result.changes)
    return [*_by_kind(_faults_of(result)), *changes]


def _print_messages(messages: Iterable[Message]) -> None:
    for each in messages:
        show(f"    {each.severity}: {each.code}: {each.text}")


def _print_findings(findings: Iterable[Finding]) -> None:
    """Print each kind of finding with its count, and the first few of its messages."""
    for (effect, code), alike in _by_kind(findings).items():
        count = count_findings(alike)
        if count == 1:
            show(f"    {effect}: {code}: {alike[0].message}")
            continue

        show(f"    {effect}: {code}, {count:,} times")
        for finding in alike[:_SHOWN_OF_A_KIND]:
            show(f"      {finding.message}")


def _by_kind(findings: Iterable[Finding]) -> dict[tuple[str, str], list[Finding]]:
    """Group findings by their effect and code, the worst effect first."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in sorted(findings, key=lambda each: SEVERITIES.index(_effect_of(each))):
        groups.setdefault((_effect_of(finding), finding.code), []).append(finding)
    return groups


def _effect_of(finding: Finding) -> str:
    return "breaks" if finding.breaks else finding.severity


def _faults_of(result: MapCheck) -> list[Finding]:
    return [finding for finding in result.findings if finding.severity == "fault"]
