"""The `nodeforge` command.

Each subcommand is a module with `HELP`, `EXAMPLES`, `add_arguments` and `run`. It imports what
does the work only inside `run`, so that `--help` need not wait for numpy and the kernels.
"""

import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

from nodeforge.cli.arguments import Parser
from nodeforge.cli.console import run_process
from nodeforge.version import VERSION

_COMMANDS = ("build", "check", "draw", "generate", "bench", "quake3", "setup")

_EXAMPLES = """\
Build the BSP tree, BLOCKMAP and REJECT of Doom maps, and compile Quake 3 maps.

examples:
  nodeforge build mymap.wad -o playable.wad
  nodeforge check playable.wad
  nodeforge draw playable.wad -o tree.png
  nodeforge generate -o corpus --family caves --lines 10000
  nodeforge bench corpus --command "zdbsp -R {in} -o {out}"
  nodeforge quake3 arena.map -o arena.bsp --game baseq3
"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the subcommand that the arguments name, and return its exit status."""
    parser = Parser(prog="nodeforge", description=_EXAMPLES)
    parser.add_argument("--version", action="version", version=f"nodeforge {VERSION}")

    # A command that is named first need not wait for the others' modules.
    words = sys.argv[1:] if arguments is None else arguments
    names = words[:1] if words and words[0] in _COMMANDS else _COMMANDS

    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in names:
        module = importlib.import_module(f"nodeforge.cli.{name}")
        command = commands.add_parser(name, help=module.HELP, description=module.EXAMPLES)
        module.add_arguments(command)
        command.set_defaults(run=module.run)

    parsed = parser.parse_args(words)
    return int(parsed.run(parsed))


def run() -> NoReturn:
    run_process(main)
