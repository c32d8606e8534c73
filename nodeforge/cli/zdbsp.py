"""`nodeforge-zdbsp`: ZDBSP's command line, translated onto `build`."""

import getopt
import sys
from collections.abc import Collection, Sequence
from typing import NoReturn

from nodeforge.cli.console import FAILED, run_process
from nodeforge.cli.printer import BuildPrinter
from nodeforge.errors import UsageError
from nodeforge.options import GlChoice, NodesChoice, Options, RejectChoice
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

_REJECTS: dict[str, RejectChoice] = {
    "empty-reject": "empty",
    "zero-reject": "zero",
    "full-reject": "full",
    "no-reject": "keep",
}

_HELP = """\
Build nodes with ZDBSP's options, for editors that expect ZDBSP.

examples:
  nodeforge-zdbsp -R -oplayable.wad mymap.wad
  nodeforge-zdbsp --gl --extended mymap.wad --output=mymap.wad

options:
  -o, --output FILE      Write to this file. The default is tmp.wad.
  -m, --map NAME         Build only this map.
  -g, --gl               Add GL nodes.
  -G, --gl-matching      Do the same as --gl.
  -x, --gl-only          Build only GL nodes.
  -5, --gl-v5            Write GL nodes as V5, not V2.
  -X, --extended         Write nodes as XNOD, and GL nodes as XGLN.
  -z, --compress         Write nodes as ZNOD, and GL nodes as ZGLN.
  -Z, --compress-normal  Write nodes as ZNOD, and GL nodes as GL lumps.
  -N, --no-nodes         Keep the old nodes.
  -R, --zero-reject      Write a REJECT that is all zeros.
  -r, --empty-reject     Write an empty REJECT.
  -e, --full-reject      Compute REJECT.
  -E, --no-reject        Keep the old REJECT, or write zeros if there is none. This is the default.
  -b, --empty-blockmap   Write an empty BLOCKMAP.
  -P, --no-polyobjs      Do not look for polyobjects.
  -V, --version          Print the version.

These are accepted and ignored: -q, -c, -p, -s, -d, -w, -t, --no-sse and --no-sse2.
"""


def parse(arguments: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Return the options by long name, in the order of their last use, and the inputs."""
    short_options = "".join(_LETTERS.values())
    long_options = [*_LETTERS, *_UNLETTERED]
    try:
        pairs, inputs = getopt.gnu_getopt(list(arguments), short_options, long_options)
    except getopt.GetoptError as error:
        raise UsageError(f"{error}. See nodeforge-zdbsp --help.") from None

    long_names = {"-" + letter.rstrip(":"): name.rstrip("=") for name, letter in _LETTERS.items()}
    given: dict[str, str] = {}
    for option, value in pairs:
        name = long_names.get(option, option.removeprefix("--"))
        given.pop(name, None)  # so that a repeated option moves to the end
        given[name] = value
    return given, inputs


def translate(given: dict[str, str]) -> tuple[Options, NodesChoice]:
    """Return the options for the lumps that ZDBSP would write, and its format for UDMF maps."""
    gl_version: GlChoice = "v5" if "gl-v5" in given else "v2"
    formats_by_packing: dict[str, tuple[NodesChoice, GlChoice]] = {
        "": ("regular", gl_version),
        "extended": ("xnod", "xgln"),
        "compress": ("znod", "zgln"),
        "compress-normal": ("znod", gl_version),
    }
    packing = _last_of(given, ["extended", "compress", "compress-normal"])
    nodes, gl = formats_by_packing[packing]
    udmf_nodes: NodesChoice = "zgln" if nodes == "znod" else "xgln"

    gl_request = _last_of(given, ["gl", "gl-matching", "gl-only"])
    if "no-nodes" in given:
        nodes = "keep"
        gl = "auto"
    elif gl_request == "gl-only":
        nodes = "none"
    elif not gl_request:
        gl = "none"

    reject_request = _last_of(given, _REJECTS) or "no-reject"
    options = Options(
        nodes=nodes,
        gl=gl,
        blockmap="empty" if "empty-blockmap" in given else "auto",
        reject=_REJECTS[reject_request],
        polyobjects="none" if "no-polyobjs" in given else "auto",
        maps=given.get("map"),
    )
    return options, udmf_nodes


def _last_of(given: dict[str, str], rivals: Collection[str]) -> str:
    """Return which of some options that override each other came last, or "" if none came."""
    for name in reversed(given):
        if name in rivals:
            return name
    return ""


def main(arguments: Sequence[str] | None = None) -> int:
    """Build one WAD as ZDBSP would, and return the exit status."""
    given, inputs = parse(sys.argv[1:] if arguments is None else arguments)
    if "help" in given:
        print(_HELP)
        return 0
    if "version" in given:
        print(f"nodeforge {VERSION}")
        return 0
    if len(inputs) != 1:
        raise UsageError("name one WAD. See nodeforge-zdbsp --help.")

    from nodeforge.batch.build import build_for_editor

    output = given.get("output") or given.get("file") or "tmp.wad"
    printer = BuildPrinter(quiet=False)
    with printer.following() as progress:
        report = build_for_editor(
            inputs[0], output, *translate(given), progress, printer.print_file
        )
    return 0 if report.ok else FAILED


def run() -> NoReturn:
    run_process(main)
