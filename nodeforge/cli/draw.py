"""`nodeforge draw`."""

import argparse
import contextlib
import importlib.util
from pathlib import Path

from nodeforge.cli.console import progress_bar
from nodeforge.cli.quake3 import add_game_argument
from nodeforge.errors import FileError, UsageError

HELP = "draw a map's tree, blockmap, sight or findings"
EXAMPLES = """\
Draw one map as PNG or SVG.

examples:
  nodeforge draw playable.wad --map MAP01 -o tree.png
  nodeforge draw playable.wad --sector 3 -o sight.svg
  nodeforge draw playable.wad --show findings -o findings.png
  nodeforge draw arena.map --game baseq3 -o leak.png
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="INPUT")
    add("-o", "--output", type=Path, required=True, metavar="PICTURE", help="a .png or .svg")
    add("--map", metavar="NAME", help="default: the first")
    add("--show", choices=("tree", "blockmap", "sight", "findings"), help="default: tree")
    add("--sector", type=int, metavar="N", help="show what this sector can see")
    add_game_argument(parser)


def run(parsed: argparse.Namespace) -> int:
    if parsed.output.suffix.lower() not in (".png", ".svg"):
        raise UsageError("the picture's name must end in .png or .svg.")
    if not importlib.util.find_spec("matplotlib"):
        raise UsageError('draw needs matplotlib. Run pip install ".[draw]".')
    show = parsed.show or ("tree" if parsed.sector is None else "sight")
    with progress_bar(quiet=False):
        if not _is_quake3(parsed.input):
            from nodeforge.draw.picture import draw

            draw(parsed.input, parsed.map, parsed.output, show, parsed.sector or 0)
        elif show == "tree":
            from nodeforge.draw.quake3 import draw_quake3
            from nodeforge.quake3.formats.game import game_folders

            draw_quake3(parsed.input, game_folders(parsed.input, parsed.game), parsed.output)
        else:
            raise UsageError("a Quake 3 map has only its tree to show. Drop --show and --sector.")
    return 0


def _is_quake3(path: Path) -> bool:
    """A .map has no signature, so its name must do."""
    from nodeforge.batch.kinds import claims_bsp, kind_of
    from nodeforge.containers.disk import read_start

    start = b""
    with contextlib.suppress(FileError):
        start = read_start(path)
    named = claims_bsp(start, path.name) or path.suffix.lower() == ".map"
    return named and not kind_of(start, "")
