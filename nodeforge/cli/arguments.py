"""The argument parser, and the flags that several commands share."""

import argparse
from typing import Any, NoReturn

from nodeforge.errors import UsageError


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
