"""`nodeforge check`."""

import argparse
import dataclasses
import json

from nodeforge.cli.arguments import add_batch_arguments, add_maps_argument, batch_settings
from nodeforge.cli.console import FAILED, say
from nodeforge.cli.printer import Printer, is_brief
from nodeforge.cli.verdicts import VerdictPrinter
from nodeforge.options import DEFAULT_RAYS, DEFAULT_VIEWPOINTS, QUAKE3_FORMATS
from nodeforge.reports import SCHEMA_VERSION, CheckReport, Verdict

HELP = "look for faults in the output of any node builder"
EXAMPLES = """\
Judge each built map as ok, flawed or broken. Faults give exit status 1; warnings do not.

examples:
  nodeforge check playable.wad
  nodeforge check megawad.wad --maps MAP07 --json
  nodeforge check idgames/ --fail-on broken --timeout 600 --report report.html
  nodeforge check playable.wad --against mymap.wad
  nodeforge check arena.bsp
"""

# The verdicts that give exit status 1, for each choice of --fail-on.
_FAILING: dict[str, tuple[Verdict, ...]] = {"fault": ("flawed", "broken"), "broken": ("broken",)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="Name WADs, .bsp files, zips or folders."
    )
    parser.add_argument(
        "--json", action="store_true", help="Print every finding and figure as JSON."
    )
    parser.add_argument(
        "--fail-on",
        choices=_FAILING,
        type=str.lower,
        default="fault",
        help="Give exit status 1 for any fault, which is the default, or only for what is broken.",
    )
    parser.add_argument(
        "--against",
        metavar="OLD",
        help="Say how each map plays differently from that in this file, or in this folder.",
    )
    add_maps_argument(parser)
    parser.add_argument(
        "--format",
        choices=QUAKE3_FORMATS,
        metavar="GAME",
        help=f"Hold each .bsp to the limits of this game: {', '.join(QUAKE3_FORMATS)}.",
    )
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
    add_batch_arguments(parser, "Skip the files and folders that match, such as '*.pk3'.")


def run(parsed: argparse.Namespace) -> int:
    """Check the inputs, print the findings, and return the exit status."""
    from nodeforge.batch.check import check

    failing = _FAILING[parsed.fail_on]
    printer: Printer = VerdictPrinter(parsed.quiet, is_brief(parsed.inputs), failing=failing)
    if parsed.json:
        printer = Printer(parsed.quiet)  # which has no lines of its own

    with printer.following() as progress:
        report = check(
            parsed.inputs,
            against=parsed.against,
            maps=parsed.maps,
            rays=parsed.rays,
            viewpoints=parsed.viewpoints,
            format=parsed.format,
            on_file=None if parsed.json else printer.print_file,
            progress=progress,
            **batch_settings(parsed),
        )
    if parsed.json:
        _print_json(report)

    has_failed = any(file.verdict in failing for file in report.files)
    return FAILED if has_failed else 0


def _print_json(report: CheckReport) -> None:
    """Print the whole report as one document, and name on stderr the files that failed."""
    document = {"schema": SCHEMA_VERSION, "ok": report.ok, **dataclasses.asdict(report)}
    print(json.dumps(document, indent=1))

    for file in report.files:
        if file.cause:
            say("error", file.path, file.cause)
