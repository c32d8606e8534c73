"""The printer of every command that works on many files, and the lines that `build` gives it."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from nodeforge.batch.totals import Totals
from nodeforge.cli.console import progress_bar, say, show
from nodeforge.core.wording import counted
from nodeforge.reports import FileCheck, FileReport, MapCheck, MapReport

# With more inputs than this, only failures and totals are printed.
_MAX_INPUTS_IN_DETAIL = 4

# Causes that the closing summary lists. More would push the totals off the screen.
_CAUSES_SHOWN = 12


@dataclass
class Printer:
    """Counts and prints each file's result as it comes, and the totals at the end.

    A command gives its own lines in `describe` and `conclude`. A `brief` run prints its failures
    and totals, and leaves the rest to the report. A `quiet` run prints only what fails it.
    """

    quiet: bool
    brief: bool = False
    totals: Totals = field(default_factory=Totals)

    @contextlib.contextmanager
    def following(self) -> Iterator[Callable[[str, int, int], None] | None]:
        """Show a progress bar while one of the library's commands runs, and then the totals."""
        with progress_bar(self.quiet) as progress:
            yield progress
        self.print_totals()

    def print_file(self, file: FileReport | FileCheck) -> None:
        self.totals.add(file)
        self.describe(file)

    def print_totals(self) -> None:
        if not self.quiet:
            self.conclude()

    def tell(self, line: str) -> None:
        """Print a line that is no failure."""
        if not self.quiet:
            show(line)

    def describe(self, file: Any) -> None:
        """Print as much about a file as this run calls for."""

    def conclude(self) -> None:
        """Print the lines that end a run."""
        if self.brief:
            print_outcomes(self.totals)
            _print_causes(self.totals)


@dataclass
class BuildPrinter(Printer):
    """Prints each WAD with a line for each of its maps."""

    dry_run: bool = False

    def describe(self, file: FileReport) -> None:
        # Even a brief run names the files that it skips, and those that a dry run would change.
        would_change = self.dry_run and file.status == "built" and not file.resumed
        stands_out = would_change or file.status == "skipped"
        detailed = not self.quiet and (stands_out or not self.brief)

        if detailed and file.status in ("built", "unchanged"):
            show(_heading(file, would_change))
            for each in file.maps:
                show(_summary(each))

        print_messages(file, file.path, "", detailed)
        for each in file.maps:
            print_messages(each, file.path, each.name, detailed)

    def conclude(self) -> None:
        super().conclude()
        if self.dry_run:
            show("This was a dry run: nothing was written.")


def is_brief(inputs: list[str]) -> bool:
    """Tell whether a run has too many files to print every message."""
    return len(inputs) > _MAX_INPUTS_IN_DETAIL or any(map(os.path.isdir, inputs))


def print_outcomes(totals: Totals) -> None:
    """Print a run's totals by outcome, on one line."""
    show(", ".join(totals.by_outcome().values()) or "no maps")


def _print_causes(totals: Totals) -> None:
    """Print a line for each of a run's worst causes. Notices are left to the report."""
    causes = [cause for cause in totals.causes.worst_first() if cause.first.severity != "notice"]
    shown = causes[:_CAUSES_SHOWN]

    width = max((len(cause.extent) for cause in shown), default=0)
    for cause in shown:
        show(f"  {cause.extent:>{width}}  {cause.first.severity:<7}  {cause.wording}")

    if len(causes) > len(shown):
        rest = counted(len(causes) - len(shown), "more cause")
        show(f"  and {rest}, which --report FILE.html lists")


def node_formats(result: MapReport | MapCheck) -> str:
    """Return the formats of a map's trees, such as `regular+v2`."""
    return "+".join(name for name in (result.nodes, result.gl) if name)


def print_messages(
    report: FileReport | MapReport, path: str, map_name: str, detailed: bool
) -> None:
    """Print a failure always, and notices and warnings only in detail."""
    if detailed:
        for message in report.notices:
            say("notice", path, map_name, message)
        for message in report.warnings:
            say("warning", path, map_name, message)

    if report.status == "failed":
        say("error", path, map_name, report.cause)


def _heading(file: FileReport, would_change: bool) -> str:
    """Return the line above a file's maps."""
    line = f"would build {file.path}" if would_change else file.path
    if file.output and file.output != file.path:
        line += f" -> {file.output}"
    return line


def _summary(report: MapReport) -> str:
    """Return a map's line: its tree's figures, or only its status if it has none."""
    line = f"  {report.name:<8} {report.map_format:<6}"
    if not report.subsectors:
        return f"{line} {report.status}"

    line += f" {node_formats(report):<7}"
    line += f" {report.segs:>7,} segs {report.subsectors:>7,} subsectors"
    line += f"  depth {report.mean_depth:4.1f}"
    if report.limits_passed:
        line += f"  past vanilla: {', '.join(report.limits_passed)}"
    return line
