"""The argument parser, and the flags that several commands share."""

import argparse
import re
from typing import Any, NoReturn

from nodeforge.errors import UsageError

_SIZE = re.compile(r"(?P<number>[0-9]+(?:\.[0-9]+)?) ?(?P<unit>[KMGT]?)(?:I?B)?")
_BYTES_IN_UNIT = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}


class Parser(argparse.ArgumentParser):
    """Shows the examples first in its help, and raises UsageError instead of exiting."""

    def __init__(self, **settings: Any) -> None:
        # An abbreviation would stop working as soon as a new option began the same way.
        super().__init__(
            formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **settings
        )

    def format_help(self) -> str:
        """Return the help, with the description moved above the usage line."""
        description = self.description
        self.description = None
        try:
            return f"{description}\n{super().format_help()}"
        finally:
            self.description = description

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help.")


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", "-j", type=int, metavar="N", help="Use this many cores. The default is all."
    )
    parser.add_argument("--quiet", "-q", action="store_true", help="Print only what failed.")


def add_batch_arguments(parser: argparse.ArgumentParser, exclude_help: str) -> None:
    """Add the flags that say how a run over many files is limited, shared out and reported."""
    parser.add_argument(
        "--exclude",
        action="append",
        default=[],
        metavar="GLOB",
        help=f"{exclude_help} It can be repeated.",
    )
    parser.add_argument(
        "--report",
        metavar="FILE",
        help="Write a report: a web page if the name ends in .html, and otherwise JSON Lines.",
    )
    parser.add_argument(
        "--timeout", type=float, metavar="SECONDS", help="Give up on a file that takes longer."
    )
    parser.add_argument(
        "--memory-limit",
        type=_parse_size,
        metavar="SIZE",
        help="Give up on a file that needs more memory than this, such as 800M or 2G.",
    )
    parser.add_argument(
        "--cluster",
        metavar="ADDRESS",
        help="Send the work to this Dask scheduler. Its workers must see the same files.",
    )
    add_common_arguments(parser)


def batch_settings(parsed: argparse.Namespace) -> dict[str, Any]:
    """Return what those flags say, as the library's arguments."""
    names = ("exclude", "report", "timeout", "memory_limit", "cluster", "jobs")
    return {name: getattr(parsed, name) for name in names}


def _parse_size(text: str) -> int:
    """Return the bytes in a size such as 800M or 1.5 GiB."""
    match = _SIZE.fullmatch(text.upper())
    if not match:
        raise argparse.ArgumentTypeError("write a size such as 800M or 2G")
    return int(float(match["number"]) * _BYTES_IN_UNIT[match["unit"]])


def add_maps_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--maps", metavar="NAMES", help="Work on these maps only, such as MAP01,MAP05-MAP09."
    )


def add_game_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--game",
        action="append",
        metavar="FOLDER",
        help=(
            "Look for Quake 3's shaders and images in this folder. Repeat it for a mod. "
            "The default is the folder above maps/."
        ),
    )
