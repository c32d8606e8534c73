"""The `nodeforge` command."""

import argparse
from collections.abc import Sequence
from typing import NoReturn

from nodeforge.cli import build, check, draw, generate, quake3
from nodeforge.cli.console import Parser, run_process
from nodeforge.version import VERSION

_EXAMPLES = """\
Build the BSP tree, BLOCKMAP and REJECT of Doom maps, and compile Quake 3 maps.

examples:
  nodeforge build mymap.wad -o playable.wad
  nodeforge check playable.wad
  nodeforge draw playable.wad -o tree.png
  nodeforge generate -o corpus --family caves --lines 10000
  nodeforge quake3 arena.map -o arena.bsp --game baseq3
"""


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(prog="nodeforge", description=_EXAMPLES)
    parser.add_argument("--version", action="version", version=f"nodeforge {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (build, check, draw, generate, quake3):
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.HELP, description=module.EXAMPLES)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    parsed: argparse.Namespace = parser.parse_args(arguments)
    return int(parsed.run(parsed))


def run() -> NoReturn:
    run_process(main)
