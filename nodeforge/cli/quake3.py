"""`nodeforge quake3`."""

import argparse

from nodeforge.cli.arguments import add_batch_arguments, add_game_argument, batch_settings
from nodeforge.cli.console import FAILED
from nodeforge.cli.printer import Printer, is_brief, print_messages, print_outcomes
from nodeforge.core.wording import counted
from nodeforge.options import LIGHT_LEVELS, QUAKE3_FORMATS, VIS_LEVELS
from nodeforge.reports import FileReport

HELP = "compile Quake 3 brush maps"
EXAMPLES = """\
Compile each .map to a lit .bsp, with the .prt and .srf that other tools need.

examples:
  nodeforge quake3 arena.map -o arena.bsp --game baseq3
  nodeforge quake3 arena.map -o arena.bsp --game mymod --game baseq3 --vis fast
  nodeforge quake3 arena.map -o arena.bsp --game baseq3 --bounces 8 --dirt
  nodeforge quake3 arena.map -o arena.bsp --game baseq3 --mesh arena.glb
  nodeforge quake3 baseq3/maps -o compiled --timeout 600 --report report.html
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="Name .map files or folders.")
    parser.add_argument(
        "-o", "--output", required=True, help="Write to this .bsp file, or into this folder."
    )
    add_game_argument(parser)
    parser.add_argument(
        "--format",
        choices=QUAKE3_FORMATS,
        default="quake3",
        metavar="GAME",
        help=f"Compile for this game: {', '.join(QUAKE3_FORMATS)}. The default is quake3.",
    )
    parser.add_argument(
        "--vis",
        choices=VIS_LEVELS,
        default="full",
        help="Choose how thoroughly to work out visibility. The default is full.",
    )
    _add_light_arguments(parser)
    parser.add_argument(
        "--allow-leak", action="store_true", help="Write a playable .bsp even if the map leaks."
    )
    parser.add_argument(
        "--mesh",
        metavar="FILE",
        help="Also write what the map draws to this .glb, .gltf or .obj file. For several maps, "
        "name a suffix (.obj), a folder (meshes), or both (meshes/.obj).",
    )
    add_batch_arguments(parser, "Leave out the files or folders that match.")


def _add_light_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--light",
        choices=LIGHT_LEVELS,
        default="full",
        help="Choose none to leave the map fully bright. The default is full.",
    )
    parser.add_argument(
        "--bounces",
        type=int,
        default=0,
        metavar="N",
        help="Let light bounce off surfaces this many times. The default is 0.",
    )
    parser.add_argument(
        "--samples",
        type=int,
        default=2,
        metavar="N",
        help="Take N by N samples in a lightmap's pixel at the edge of a shadow. The default is 2.",
    )
    parser.add_argument("--dirt", action="store_true", help="Darken corners and crevices.")
    parser.add_argument(
        "--deluxe", action="store_true", help="Also store the light's direction, for bump mapping."
    )


def run(parsed: argparse.Namespace) -> int:
    """Compile the maps, print what became of them, and return the exit status."""
    from nodeforge.batch.quake3 import build_quake3

    printer = _MapPrinter(parsed.quiet, is_brief(parsed.inputs))
    with printer.following() as progress:
        report = build_quake3(
            parsed.inputs,
            parsed.output,
            game=parsed.game,
            format=parsed.format,
            vis=parsed.vis,
            light=parsed.light,
            bounces=parsed.bounces,
            samples=parsed.samples,
            dirt=parsed.dirt,
            deluxe=parsed.deluxe,
            allow_leak=parsed.allow_leak,
            mesh=parsed.mesh,
            on_file=printer.print_file,
            progress=progress,
            **batch_settings(parsed),
        )
    return 0 if report.ok else FAILED


class _MapPrinter(Printer):
    """Prints a line for each map as it ends. A `brief` run keeps its warnings for the totals."""

    def describe(self, file: FileReport) -> None:
        print_messages(file, file.path, "", detailed=not self.quiet)
        for result in file.maps:
            print_messages(result, file.path, "", detailed=not self.quiet and not self.brief)

        if file.status == "built":
            self.tell(_summary(file))

    def conclude(self) -> None:
        super().conclude()
        if not self.brief and self.totals.outcomes.total() != 1:
            print_outcomes(self.totals)


def _summary(file: FileReport) -> str:
    """Return the line that is printed for a compiled map."""
    figures = file.maps[0].after
    parts = [
        counted(figures["surfaces"], "surface"),
        counted(figures["clusters"], "cluster"),
        counted(figures["portals"], "portal"),
        f"{figures['visible_share']:.0%} visible",
        "done by an earlier run" if file.resumed else f"in {file.seconds:.2f} s",
    ]
    return f"{file.output}: {', '.join(parts)}"
