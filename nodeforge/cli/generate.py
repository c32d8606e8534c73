"""`nodeforge generate`."""

import argparse

from nodeforge.cli.arguments import add_common_arguments
from nodeforge.cli.console import FAILED, progress_bar, say
from nodeforge.cli.printer import Printer
from nodeforge.options import CHOICES, FAMILIES, MAP_FORMATS

HELP = "make maps of a known shape, for benchmarks"
EXAMPLES = """\
Generate playable maps, the same on every machine, with a manifest.

examples:
  nodeforge generate -o corpus --family rooms,caves --lines 1000,10000 --count 3
  nodeforge generate -o huge --lines 1000000 --format udmf --no-build
  nodeforge generate -o copy --manifest corpus/manifest.json
"""

# A generated map has no old REJECT for `auto` or `keep` to go by.
_REJECT_CHOICES = [choice for choice in CHOICES["reject"] if choice not in ("auto", "keep")]

# Each has the name of one of `generate`'s arguments.
_RECIPE_FLAGS = (
    "family",
    "lines",
    "count",
    "seed",
    "format",
    "fractions",
    "build",
    "nodes",
    "reject",
)


def _names(text: str) -> list[str]:
    return text.lower().split(",")


def numbers(text: str) -> list[int]:
    """Parse a list of numbers. argparse quotes this function's name if one is not a number."""
    return [int(part) for part in text.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FOLDER", help="Write the maps to this folder.")
    add(
        "--family",
        type=_names,
        default="rooms",
        metavar="NAMES",
        help=f"Make maps of these families: {', '.join(FAMILIES)}.",
    )
    add(
        "--lines",
        type=numbers,
        default="1000",
        metavar="N,...",
        help="Make maps with about this many lines, from 100 to 1000000.",
    )
    add("--count", type=int, default=1, metavar="N", help="Make N maps of each family and size.")
    add(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="Use this seed for the first map, and count up for the others.",
    )
    add("--format", choices=MAP_FORMATS, default="doom", help="Write maps in this format.")
    add("--fractions", action="store_true", help="Give UDMF vertices fractional coordinates.")
    add("--no-build", dest="build", action="store_false", help="Leave the maps unbuilt.")
    add(
        "--nodes",
        type=_names,
        default="auto",
        metavar="FORMATS",
        help="Write a file for each of these node formats.",
    )
    add("--reject", choices=_REJECT_CHOICES, default="full", help="Choose the REJECT.")
    add("--manifest", metavar="FILE", help="Make this manifest's maps again, and compare hashes.")
    add_common_arguments(parser)


def run(parsed: argparse.Namespace) -> int:
    """Generate the maps, list them, and return the exit status."""
    from nodeforge.generator.corpus import generate

    printer = Printer(parsed.quiet)
    if parsed.manifest:
        return _regenerate(parsed, printer)

    settings = {name: getattr(parsed, name) for name in _RECIPE_FLAGS}
    with printer.following() as progress:
        manifest = generate(parsed.output, jobs=parsed.jobs, progress=progress, **settings)

    for entry in manifest["files"]:
        printer.tell(f"{entry['file']}: {entry['lines']:,} lines, {entry['sectors']:,} sectors")
    return 0


def _regenerate(parsed: argparse.Namespace, printer: Printer) -> int:
    """Make a manifest's maps again, and fail if any has another hash."""
    from nodeforge.generator.corpus import regenerate

    with progress_bar(parsed.quiet):  # for its notice about compiling
        differences = regenerate(parsed.manifest, parsed.output, jobs=parsed.jobs)

    for message in differences:
        say("error", message)
    if differences:
        return FAILED

    printer.tell("Every file has the hash that the manifest gives.")
    return 0
