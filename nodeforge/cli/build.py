"""`nodeforge build`."""

import argparse
import dataclasses

from nodeforge.cli.arguments import add_batch_arguments, add_maps_argument, batch_settings
from nodeforge.cli.console import FAILED
from nodeforge.cli.printer import BuildPrinter, is_brief
from nodeforge.options import CHOICES, TRIMS, Options

HELP = "rebuild the maps in WADs, archives and folders"
EXAMPLES = """\
Rebuild the nodes, BLOCKMAP and REJECT of every map. All other lumps keep their bytes.

examples:
  nodeforge build mymap.wad -o playable.wad
  nodeforge build megawad.wad --in-place --maps MAP01,MAP05-MAP09 --target vanilla
  nodeforge build idgames/ -o rebuilt/ --repair --timeout 600 --report report.html
"""

_CHOICE_HELP = {
    "target": "Fail a map that is too large for these engines.",
    "nodes": "Write the nodes in this format. With auto, a map keeps the format that it has.",
    "gl": "Add GL nodes in this format. With auto, they are built only if the map has some.",
    "blockmap_style": (
        "Choose which builder's block lists to reproduce. "
        "With exact, a line is listed in every block that it touches. "
        "The default is exact, or boom with --repair."
    ),
    "effort": "Choose how hard to search for a small, shallow tree.",
    "polyobjects": "Choose which thing numbers mark polyobjects.",
    "blockmap": "Choose the BLOCKMAP. With auto, it is regular, or empty if that would overflow.",
    "reject": "Choose the REJECT. With auto, it is computed unless the old one is hand-made.",
    "reject_padding": (
        "Choose what --repair or --reject keep adds to a short REJECT. "
        "With prboom, vanilla demos stay in sync."
    ),
}
_SWITCH_HELP = {
    "gwa": "Put the GL lumps in a .gwa file beside the output.",
    "repair": "Rebuild only the lumps that are missing or broken.",
    "ignore_demos": "Rebuild the maps that demos play too. The demos may go out of sync.",
    "effects": "Honour the build-time effects of line tags 997 to 999.",
    "pvs": "Add GL_PVS, which says which GL subsectors can see each other.",
    "floors": "Add N64 Hexen's FLOORnn triangles. This is experimental.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="Name WADs, zips or folders.")

    destination = parser.add_mutually_exclusive_group(required=True)
    destination.add_argument(
        "-o", "--output", help="Write to this file, or to this folder if there are several."
    )
    destination.add_argument(
        "--in-place",
        action="store_true",
        help="Replace each input with a new file. That keeps its permissions, but not its owner "
        "or its hard links.",
    )

    _add_map_arguments(parser)
    parser.add_argument(
        "--dry-run", action="store_true", help="Say what would change, but change nothing."
    )
    add_batch_arguments(parser, "Copy the files or folders that match, without examining them.")


def _add_map_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each field of `Options`. They say what to build for each map."""
    for name, choices in CHOICES.items():
        parser.add_argument(
            "--" + name.replace("_", "-"),
            choices=choices,
            type=str.lower,
            default=getattr(Options, name),
            help=_CHOICE_HELP[name],
        )

    for name, text in _SWITCH_HELP.items():
        parser.add_argument("--" + name.replace("_", "-"), action="store_true", help=text)

    parser.add_argument(
        "--trim",
        action="extend",
        type=lambda text: text.lower().replace(",", " ").split(),
        default=[],
        metavar=",".join(TRIMS),
        help="Make these savings, to fit vanilla's limits. lines: leave out of BLOCKMAP what "
        "cannot affect play. zero: start no block list with 0. segs: make none for lines that "
        "cannot be seen. sidedefs: share equal sidedefs, which edits LINEDEFS and SIDEDEFS.",
    )
    parser.add_argument(
        "--rmb",
        metavar="FILE",
        help="Read RMB options from this file. The default is the .rej beside the WAD.",
    )
    add_maps_argument(parser)


def run(parsed: argparse.Namespace) -> int:
    """Build the inputs, print what became of them, and return the exit status."""
    from nodeforge.batch.build import build

    option_names = [field.name for field in dataclasses.fields(Options)]
    options = Options(**{name: getattr(parsed, name) for name in option_names})

    printer = BuildPrinter(parsed.quiet, is_brief(parsed.inputs), dry_run=parsed.dry_run)
    with printer.following() as progress:
        report = build(
            parsed.inputs,
            parsed.output,
            options=options,
            in_place=parsed.in_place,
            dry_run=parsed.dry_run,
            on_file=printer.print_file,
            progress=progress,
            old_figures=False,  # none is printed
            **batch_settings(parsed),
        )
    return 0 if report.ok else FAILED
