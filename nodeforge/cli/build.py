"""`nodeforge build`."""

import argparse
import dataclasses
import os
import re

from nodeforge.cli.console import FAILED, add_common_arguments, progress_bar
from nodeforge.cli.summary import Printer
from nodeforge.options import CHOICES, Options

HELP = "rebuild the maps in WADs, archives and folders"
EXAMPLES = """\
Rebuild the nodes, BLOCKMAP and REJECT of every map. All other lumps keep their bytes.

examples:
  nodeforge build mymap.wad -o playable.wad
  nodeforge build megawad.wad --in-place --maps MAP01,MAP05-MAP09 --target vanilla
  nodeforge build idgames/ -o rebuilt/ --repair --timeout 600 --report report.html
"""
_LISTED = 4  # with more inputs than this, only failures and totals are printed
_CHOICE_HELP = {
    "target": "fail rather than outgrow these engines",
    "nodes": "the node format; auto keeps the one that the map came with",
    "gl": "a second, GL tree; auto rebuilds one that the map came with",
    "blockmap_style": "whose lists to give; exact lists every block that a line touches",
    "effort": "how hard to search for a small, shallow tree",
    "polyobjects": "which thing numbers mark polyobjects",
    "blockmap": "auto is regular, or empty if that would overflow",
    "reject": "auto is full sight, but keeps a hand-made table",
}
_SWITCHES = {
    "gwa": "put the GL lumps in a .gwa beside the output",
    "repair": "rebuild only the lumps that are missing or broken",
    "effects": "honour line tags 997 to 999",
    "pvs": "add GL_PVS, the visibility between GL subsectors",
    "floors": "add N64 Hexen's FLOORnn triangles (experimental)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT")
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("-o", "--output", help="a file, or a folder for several inputs")
    where.add_argument("--in-place", action="store_true", help="replace each input")
    for name, choices in CHOICES.items():
        parser.add_argument(
            "--" + name.replace("_", "-"),
            choices=choices,
            type=str.lower,
            default=getattr(Options, name),
            help=_CHOICE_HELP[name],
        )
    for name, text in _SWITCHES.items():
        parser.add_argument("--" + name, action="store_true", help=text)
    parser.add_argument(
        "--rmb", metavar="FILE", help="RMB options (default: the .rej beside the WAD)"
    )
    parser.add_argument("--maps", metavar="NAMES", help="only these, such as MAP01,MAP05-MAP09")
    parser.add_argument("--dry-run", action="store_true", help="say what would be done")
    parser.add_argument(
        "--report", metavar="FILE", help="JSON Lines, or a page if it ends in .html"
    )
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="for each file")
    parser.add_argument(
        "--memory-limit", type=_size, metavar="SIZE", help="for each file: 800M, 2G"
    )
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler on shared storage")
    add_common_arguments(parser)


def _size(text: str) -> int:
    if not (found := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([KMGT]?)(?:I?B)?", text.upper())):
        raise argparse.ArgumentTypeError("write a size such as 800M or 2G")
    return int(float(found[1]) * (1 << 10 * " KMGT".index(found[2] or " ")))


def run(parsed: argparse.Namespace) -> int:
    from nodeforge.batch.build import build

    options = Options(**{f.name: getattr(parsed, f.name) for f in dataclasses.fields(Options)})
    passed_on = ("in_place", "jobs", "dry_run", "timeout", "memory_limit", "cluster", "report")
    many = len(parsed.inputs) > _LISTED or any(map(os.path.isdir, parsed.inputs))
    printer = Printer(parsed.quiet, brief=many, dry_run=parsed.dry_run)
    with progress_bar(parsed.quiet) as progress:
        report = build(
            parsed.inputs,
            parsed.output,
            options=options,
            progress=progress,
            on_file=printer.print_file,
            **{name: getattr(parsed, name) for name in passed_on},
        )
    printer.print_totals()
    return 0 if report.ok else FAILED
