"""`nodeforge quake3`."""

import argparse

from nodeforge.cli.arguments import add_common_arguments, add_game_argument
from nodeforge.cli.console import FAILED, progress_bar, say, show
from nodeforge.options import VIS_LEVELS
from nodeforge.reports import Quake3Report

HELP = "compile a Quake 3 brush map"
EXAMPLES = """\
Compile a .map to a vertex-lit .bsp, with the .prt and .srf that other tools need.

examples:
  nodeforge quake3 arena.map -o arena.bsp --game baseq3
  nodeforge quake3 arena.map -o arena.bsp --game mymod --game baseq3 --vis fast
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="MAP", help="Name the .map file.")
    parser.add_argument(
        "-o", "--output", required=True, help="Write to this .bsp file, or into this folder."
    )
    add_game_argument(parser)
    parser.add_argument(
        "--vis",
        choices=VIS_LEVELS,
        default="full",
        help="Choose how thoroughly to work out visibility. The default is full.",
    )
    add_common_arguments(parser)


def run(parsed: argparse.Namespace) -> int:
    """Compile the map, print what became of it, and return the exit status."""
    from nodeforge.batch.quake3 import compile_quake3

    with progress_bar(parsed.quiet) as progress:
        report = compile_quake3(
            parsed.input,
            parsed.output,
            game=parsed.game,
            vis=parsed.vis,
            jobs=parsed.jobs,
            progress=progress,
        )

    if not parsed.quiet:
        for warning in report.warnings:
            say("warning", report.path, warning)

    if not report.ok:
        say("error", report.path, report.cause)
        return FAILED

    if not parsed.quiet:
        show(_summary(report))
    return 0


def _summary(report: Quake3Report) -> str:
    """Return the line that is printed for a compiled map."""
    from nodeforge.core.wording import counted

    figures = [
        counted(report.surfaces, "surface"),
        counted(report.clusters, "cluster"),
        counted(report.portals, "portal"),
        f"{report.visible_share:.0%} visible",
    ]
    return f"{report.output}: {', '.join(figures)}, in {report.seconds:.2f} s"
