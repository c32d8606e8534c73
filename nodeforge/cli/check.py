"""`nodeforge check`."""

import argparse
import dataclasses
import json

from nodeforge.cli.arguments import add_common_arguments, add_maps_argument
from nodeforge.cli.console import FAILED, progress_bar, say, show
from nodeforge.cli.summary import node_formats
from nodeforge.options import DEFAULT_RAYS, DEFAULT_VIEWPOINTS
from nodeforge.reports import SCHEMA_VERSION, FileCheck, Finding, MapCheck

HELP = "look for faults in the output of any node builder"
EXAMPLES = """\
Look for faults in built maps. Faults give exit status 1; warnings do not.

examples:
  nodeforge check playable.wad
  nodeforge check megawad.wad --maps MAP07 --json
  nodeforge check arena.bsp
"""

# Findings of one code that are printed for a map. More would bury the other codes.
_SHOWN_OF_A_KIND = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="Name WADs, .bsp files, zips or folders."
    )
    parser.add_argument(
        "--json", action="store_true", help="Print every finding and figure as JSON."
    )
    add_maps_argument(parser)
    parser.add_argument(
        "--rays",
        type=int,
        default=DEFAULT_RAYS,
        metavar="N",
        help="Test each map's visibility data with this many rays.",
    )
    parser.add_argument(
        "--viewpoints",
        type=int,
        default=DEFAULT_VIEWPOINTS,
        metavar="N",
        help="Count visplanes from this many places in each map.",
    )
    add_common_arguments(parser)


def run(parsed: argparse.Namespace) -> int:
    """Check the inputs, print the findings, and return the exit status."""
    from nodeforge.batch.check import check

    with progress_bar(parsed.quiet) as progress:
        report = check(
            parsed.inputs,
            maps=parsed.maps,
            rays=parsed.rays,
            viewpoints=parsed.viewpoints,
            jobs=parsed.jobs,
            progress=progress,
        )

    if parsed.json:
        document = {"schema": SCHEMA_VERSION, "ok": report.ok, **dataclasses.asdict(report)}
        print(json.dumps(document, indent=1))

    for file in report.files:
        if file.cause:
            say("error", file.path, file.cause)
        elif not parsed.json:
            _print_file(file, parsed.quiet)
    return 0 if report.ok else FAILED


def _print_file(file: FileCheck, quiet: bool) -> None:
    """Print a file's maps. A quiet run prints only those with faults."""
    if quiet and file.ok:
        return

    show(file.path if file.maps else f"{file.path}: no maps")
    for result in file.maps:
        if quiet and result.ok:
            continue

        show(_summary(result))
        if not quiet:
            engines = ", ".join(result.engines) or "no engine"
            show(f"    loads in: {engines}")
        _print_findings(result.findings, quiet)


def _print_findings(findings: list[Finding], quiet: bool) -> None:
    """Print the first few findings of each code. A quiet run leaves out the warnings."""
    by_code: dict[str, list[Finding]] = {}
    for finding in findings:
        if finding.severity == "fault" or not quiet:
            by_code.setdefault(finding.code, []).append(finding)

    for code, alike in by_code.items():
        for finding in alike[:_SHOWN_OF_A_KIND]:
            show(f"    {finding.severity}: {finding.message}")
        if len(alike) > _SHOWN_OF_A_KIND:
            show(f"    ... more of this kind ({code}) in --json")


def _summary(result: MapCheck) -> str:
    """Return a map's line: its formats, its verdict, and the limit with the least room."""
    verdict = "ok" if result.ok else "FAULTY"
    line = f"  {result.name:<8} {result.map_format:<6} {node_formats(result):<7} {verdict}"

    if result.headroom:
        tightest = min(result.headroom, key=lambda limit: result.headroom[limit])
        room = result.headroom[tightest]
        side = "under" if room >= 0 else "over"
        line += f"  {tightest} {abs(room):,} {side} vanilla's limit"
    return line
