"""`nodeforge-zdbsp`: ZDBSP's command line, translated onto `build`."""

import getopt
import sys
from collections.abc import Sequence
from typing import NoReturn

from nodeforge.cli.console import FAILED, progress_bar, run_process
from nodeforge.cli.summary import Printer
from nodeforge.errors import UsageError
from nodeforge.options import Preferences
from nodeforge.version import VERSION

# Each long option's letter. A trailing = or : means that it takes a value.
_LETTERS = {
    "map=": "m:",
    "output=": "o:",
    "file=": "f:",
    "no-nodes": "N",
    "no-polyobjs": "P",
    "gl": "g",
    "gl-matching": "G",
    "gl-only": "x",
    "gl-v5": "5",
    "extended": "X",
    "compress": "z",
    "compress-normal": "Z",
    "empty-blockmap": "b",
    "empty-reject": "r",
    "zero-reject": "R",
    "full-reject": "e",
    "no-reject": "E",
    "partition=": "p:",
    "split-cost=": "s:",
    "diagonal-cost=": "d:",
    "no-prune": "q",
    "comments": "c",
    "warn": "w",
    "no-timing": "t",
    "version": "V",
    "help": "h",
}
_UNLETTERED = ["no-sse", "no-sse2"]
_REJECTS = {"r": "empty", "R": "zero", "e": "full", "E": "keep"}
_HELP = """\
Build nodes with ZDBSP's options, for editors that expect ZDBSP.

examples:
  nodeforge-zdbsp -R -oplayable.wad mymap.wad
  nodeforge-zdbsp --gl --extended mymap.wad --output=mymap.wad

  -o, --output FILE      default: tmp.wad        -m, --map NAME         only this map
  -g, --gl               add GL nodes            -x, --gl-only          only GL nodes
  -G, --gl-matching      as --gl                 -5, --gl-v5            GL V5, not V2
  -X, --extended         XNOD and XGLN           -z, --compress         ZNOD and ZGLN
  -Z, --compress-normal  ZNOD and GL lumps       -N, --no-nodes         keep the nodes
  -R, --zero-reject      -r, --empty-reject      -e, --full-reject      -E, --no-reject (default)
  -b, --empty-blockmap   -P, --no-polyobjs       -V, --version

Accepted and ignored: -q, -c, -p, -s, -d, -w, -t, --no-sse and --no-sse2.
"""


def parse(arguments: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Return the options by letter, in the order of their last use, and the inputs."""
    try:
        pairs, inputs = getopt.gnu_getopt(
            list(arguments), "".join(_LETTERS.values()), [*_LETTERS, *_UNLETTERED]
        )
    except getopt.GetoptError as error:
        raise UsageError(f"{error}. See nodeforge-zdbsp --help.") from None
    letters = {"--" + name.rstrip("="): letter[0] for name, letter in _LETTERS.items()}
    given: dict[str, str] = {}
    for option, value in pairs:
        letter = letters.get(option, option[1:])
        given.pop(letter, None)
        given[letter] = value
    return given, inputs


def translate(given: dict[str, str]) -> Preferences:
    def last_of(letters: str, default: str = "") -> str:
        return [default, *[letter for letter in given if letter in tuple(letters)]][-1]

    packing, gl_kind = last_of("XzZ"), last_of("gGx")
    nodes = {"": "regular", "X": "xnod"}.get(packing, "znod")
    gl = {"X": "xgln", "z": "zgln"}.get(packing, "v5" if "5" in given else "v2")
    keep = "N" in given
    return Preferences(
        nodes="keep" if keep else "none" if gl_kind == "x" else nodes,
        gl="auto" if keep else gl if gl_kind else "none",
        udmf_nodes="zgln" if nodes == "znod" else "xgln",
        blockmap="empty" if "b" in given else "auto",
        reject=_REJECTS[last_of("rReE", "E")],
        polyobjects="none" if "P" in given else "auto",
        maps=given.get("m"),
    )


def main(arguments: Sequence[str] | None = None) -> int:
    given, inputs = parse(sys.argv[1:] if arguments is None else arguments)
    if "h" in given or "V" in given:
        print(_HELP if "h" in given else f"nodeforge {VERSION}")
        return 0
    if len(inputs) != 1:
        raise UsageError("name one WAD. See nodeforge-zdbsp --help.")
    from nodeforge.batch.build import build

    output, printer = given.get("o") or given.get("f") or "tmp.wad", Printer(quiet=False)
    with progress_bar(quiet=False) as progress:
        report = build(
            inputs, output, options=translate(given), progress=progress, on_file=printer.print_file
        )
    return 0 if report.ok else FAILED


def run() -> NoReturn:
    run_process(main)
