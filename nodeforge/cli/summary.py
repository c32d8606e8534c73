"""What `build` prints."""

from collections import Counter
from dataclasses import dataclass, field

from nodeforge.cli.console import say, show
from nodeforge.reports import FileReport, MapReport


@dataclass
class Printer:
    """A `brief` run prints its failures and totals, and leaves the rest to the report."""

    quiet: bool
    brief: bool = False
    dry_run: bool = False
    totals: Counter[str] = field(default_factory=Counter)

    def print_file(self, file: FileReport) -> None:
        self.totals.update(f"maps {each.status}" for each in file.maps)
        self.totals["files failed"] += file.status == "failed"
        self.totals["maps with warnings"] += sum(
            bool(m.warnings or file.warnings) for m in file.maps
        )
        self.totals["maps done by an earlier run"] += len(file.maps) * file.resumed
        would_change = self.dry_run and file.status == "built" and not file.resumed
        detailed = not self.quiet and (would_change or not self.brief or file.status == "skipped")
        if detailed and file.status in ("built", "unchanged"):
            arrow = f" -> {file.output}" if file.output not in ("", file.path) else ""
            show(f"{'would build ' if would_change else ''}{file.path}{arrow}")
            for each in file.maps:
                show(_summary(each))
        for report in list[FileReport | MapReport]([file, *file.maps]):
            name = report.name if isinstance(report, MapReport) else ""
            for kind, messages in (("notice", report.notices), ("warning", report.warnings)):
                for message in messages if detailed else ():
                    say(kind, file.path, name, message)
            if report.status == "failed":
                say("error", file.path, name, report.cause)

    def print_totals(self) -> None:
        if self.brief and not self.quiet:
            show(
                ", ".join(f"{n:,} {what}" for what, n in sorted(self.totals.items()) if n)
                or "no maps"
            )
        if self.dry_run and not self.quiet:
            show("This was a dry run: nothing was written.")


def _summary(report: MapReport) -> str:
    start = f"  {report.name:<8} {report.map_format:<6}"
    if not report.subsectors:
        return f"{start} {report.status}"
    passed = f"  past vanilla: {', '.join(report.limits_passed)}" if report.limits_passed else ""
    return (
        f"{start} {'+'.join(filter(None, (report.nodes, report.gl))):<7} {report.segs:>7,} segs "
        f"{report.subsectors:>7,} subsectors  depth {report.mean_depth:4.1f}{passed}"
    )
