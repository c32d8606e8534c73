"""`nodeforge draw`."""

import argparse
import contextlib
import importlib.util
import re
from pathlib import Path

from nodeforge.cli.arguments import add_game_argument
from nodeforge.cli.console import progress_bar
from nodeforge.errors import FileError, UsageError

HELP = "draw a map's tree, blockmap, sight, findings, visplanes or light"
EXAMPLES = """\
Draw one map as PNG or SVG.

examples:
  nodeforge draw playable.wad --map MAP01 -o tree.png
  nodeforge draw playable.wad --sector 3 -o sight.svg
  nodeforge draw playable.wad --show findings -o findings.png
  nodeforge draw playable.wad --show visplanes -o heat.png
  nodeforge draw playable.wad --around -512,1024 --radius 256 -o corner.png
  nodeforge draw arena.map --game baseq3 -o leak.png
  nodeforge draw arena.bsp --show light -o light.png
"""

_FARTHEST = 65536  # in map units, in either game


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
        choices=("tree", "blockmap", "sight", "findings", "visplanes", "light"),
        help="Choose what to draw. The default is tree, or sight if --sector is given.",
    )
    parser.add_argument("--sector", type=int, metavar="N", help="Show what this sector can see.")
    parser.add_argument(
        "--around", type=_point, metavar="X,Y", help="Zoom in on this point of the map."
    )
    parser.add_argument(
        "--radius",
        type=_radius,
        metavar="UNITS",
        help="Show this far each way from that point. The default is 512.",
    )
    add_game_argument(parser)

    # argparse would take -512,1024 for a flag, since it is not a plain negative number.
    parser._negative_number_matcher = re.compile(r"-\.?[0-9]")


def _point(text: str) -> tuple[float, float]:
    """Read X,Y. It may be pasted from a message, with its brackets."""
    try:
        x, y = map(float, text.strip("() ").split(","))
    except ValueError:
        raise argparse.ArgumentTypeError("write it as X,Y, such as -512,1024") from None

    if not (abs(x) <= _FARTHEST and abs(y) <= _FARTHEST):
        raise argparse.ArgumentTypeError(f"X and Y must be within {_FARTHEST} of the origin")
    return x, y


def _radius(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 1 <= float(text) <= _FARTHEST:
            return float(text)
    raise argparse.ArgumentTypeError(f"it must be a number of units from 1 to {_FARTHEST}")


def run(parsed: argparse.Namespace) -> int:
    """Draw the picture, and return the exit status."""
    if parsed.output.suffix.lower() not in (".png", ".svg"):
        raise UsageError("the picture's name must end in .png or .svg.")
    if not importlib.util.find_spec("matplotlib"):
        raise UsageError('draw needs matplotlib. Run pip install "nodeforge[draw]".')

    default_view = "tree" if parsed.sector is None else "sight"
    view = parsed.show or default_view

    with progress_bar(quiet=False):
        if _is_quake3(parsed.input):
            _draw_quake3(parsed, view)
        else:
            _draw_doom(parsed, view)
    return 0


def _draw_doom(parsed: argparse.Namespace, view: str) -> None:
    if view == "light":
        raise UsageError("only a Quake 3 map has light to show. Choose another view with --show.")

    from nodeforge.draw.picture import draw
    from nodeforge.draw.sheet import Zoom

    zoom = Zoom(parsed.around, parsed.radius)
    draw(parsed.input, parsed.map, parsed.output, view, parsed.sector or 0, zoom)


def _draw_quake3(parsed: argparse.Namespace, view: str) -> None:
    if view not in ("tree", "light"):
        raise UsageError(
            "a Quake 3 map has only its tree and its light to show. Name one with --show."
        )

    from nodeforge.draw.quake3 import draw_quake3
    from nodeforge.draw.quake3_light import draw_light
    from nodeforge.draw.sheet import Zoom
    from nodeforge.quake3.formats.game import game_folders

    folders = game_folders(parsed.input, parsed.game)
    draw = draw_light if view == "light" else draw_quake3
    draw(parsed.input, folders, parsed.output, Zoom(parsed.around, parsed.radius))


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
