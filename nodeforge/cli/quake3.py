"""`nodeforge quake3`."""

import argparse

from nodeforge.cli.console import FAILED, add_common_arguments, progress_bar, say, show
from nodeforge.options import VIS_LEVELS

HELP = "compile a Quake 3 brush map"
EXAMPLES = """\
Compile a .map to a vertex-lit .bsp, with the .prt and .srf that other tools need.

examples:
  nodeforge quake3 arena.map -o arena.bsp --game baseq3
  nodeforge quake3 arena.map -o arena.bsp --game mymod --game baseq3 --vis fast
"""


def add_game_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--game",
        action="append",
        metavar="FOLDER",
        help="where shaders and images are; repeat it for a mod (default: the one above maps/)",
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="MAP")
    parser.add_argument("-o", "--output", required=True, help="a .bsp, or a folder")
    add_game_argument(parser)
    parser.add_argument("--vis", choices=VIS_LEVELS, default="full", help="default: full")
    add_common_arguments(parser)


def run(parsed: argparse.Namespace) -> int:
    from nodeforge.batch.quake3 import compile_quake3
    from nodeforge.core.wording import counted

    with progress_bar(parsed.quiet) as progress:
        report = compile_quake3(
            parsed.input,
            parsed.output,
            game=parsed.game,
            vis=parsed.vis,
            jobs=parsed.jobs,
            progress=progress,
        )
    for warning in () if parsed.quiet else report.warnings:
        say("warning", report.path, warning)
    if not report.ok:
        say("error", report.path, report.cause)
        return FAILED
    if not parsed.quiet:
        counts = {"surface": report.surfaces, "cluster": report.clusters, "portal": report.portals}
        made = ", ".join(counted(count, noun) for noun, count in counts.items())
        seen = f"{report.visible_share:.0%} visible"
        show(f"{report.output}: {made}, {seen}, in {report.seconds:.2f} s")
    return 0
