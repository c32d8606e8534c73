"""`nodeforge draw`."""

import argparse
import contextlib
import importlib.util
from pathlib import Path

from nodeforge.cli.arguments import add_game_argument
from nodeforge.cli.console import progress_bar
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
    parser.add_argument(
        "input", type=Path, metavar="INPUT", help="Name a WAD, a zip, a .map or a .bsp."
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="PICTURE",
        help="Write the picture to this .png or .svg file.",
    )
    parser.add_argument("--map", metavar="NAME", help="Draw this map. The default is the first.")
    parser.add_argument(
        "--show",
        choices=("tree", "blockmap", "sight", "findings"),
        help="Choose what to draw. The default is tree, or sight if --sector is given.",
    )
    parser.add_argument("--sector", type=int, metavar="N", help="Show what this sector can see.")
    add_game_argument(parser)


def run(parsed: argparse.Namespace) -> int:
    """Draw the picture, and return the exit status."""
    if parsed.output.suffix.lower() not in (".png", ".svg"):
        raise UsageError("the picture's name must end in .png or .svg.")
    if not importlib.util.find_spec("matplotlib"):
        raise UsageError('draw needs matplotlib. Run pip install ".[draw]".')

    default_view = "tree" if parsed.sector is None else "sight"
    view = parsed.show or default_view

    with progress_bar(quiet=False):
        if _is_quake3(parsed.input):
            _draw_quake3(parsed, view)
        else:
            _draw_doom(parsed, view)
    return 0


def _draw_doom(parsed: argparse.Namespace, view: str) -> None:
    from nodeforge.draw.picture import draw

    draw(parsed.input, parsed.map, parsed.output, view, parsed.sector or 0)


def _draw_quake3(parsed: argparse.Namespace, view: str) -> None:
    if view != "tree":
        raise UsageError("a Quake 3 map has only its tree to show. Drop --show and --sector.")

    from nodeforge.draw.quake3 import draw_quake3
    from nodeforge.quake3.formats.game import game_folders

    draw_quake3(parsed.input, game_folders(parsed.input, parsed.game), parsed.output)


def _is_quake3(path: Path) -> bool:
    """Tell whether a file is a Quake 3 map. A .map has no signature, so its name must do."""
    from nodeforge.batch.kinds import claims_bsp, kind_of
    from nodeforge.containers.disk import read_start

    start = b""
    with contextlib.suppress(FileError):  # drawing it will report that
        start = read_start(path)

    # A WAD or an archive is known by its signature, whatever it is called.
    if kind_of(start, name=""):
        return False
    return claims_bsp(start, path.name) or path.suffix.lower() == ".map"
