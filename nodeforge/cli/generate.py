"""`nodeforge generate`."""

import argparse

from nodeforge.cli.console import FAILED, add_common_arguments, progress_bar, say, show
from nodeforge.options import CHOICES, FAMILIES, MAP_FORMATS

HELP = "make maps of a known shape, for benchmarks"
EXAMPLES = """\
Generate playable maps, the same on every machine, with a manifest.

examples:
  nodeforge generate -o corpus --family rooms,caves --lines 1000,10000 --count 3
  nodeforge generate -o huge --lines 1000000 --format udmf --no-build
  nodeforge generate -o copy --manifest corpus/manifest.json
"""
_PASSED_ON = ("family", "lines", "count", "seed", "format", "fractions", "build", "nodes", "reject")


def _names(text: str) -> list[str]:
    return text.lower().split(",")


def numbers(text: str) -> list[int]:
    return [int(part) for part in text.split(",")]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FOLDER")
    add("--family", type=_names, default="rooms", metavar="NAMES", help=", ".join(FAMILIES))
    add("--lines", type=numbers, default="1000", metavar="N,...", help="100 to 1000000")
    add("--count", type=int, default=1, metavar="N", help="maps of each family and size")
    add("--seed", type=int, default=0, metavar="N", help="of the first; the others follow on")
    add("--format", choices=MAP_FORMATS, default="doom")
    add("--fractions", action="store_true", help="give UDMF vertices fractions")
    add("--no-build", dest="build", action="store_false", help="leave the maps bare")
    add("--nodes", type=_names, default="auto", metavar="FORMATS", help="a file for each")
    add("--reject", choices=CHOICES["reject"][2:], default="full")
    add("--manifest", metavar="FILE", help="make this corpus again, and compare the hashes")
    add_common_arguments(parser)


def run(parsed: argparse.Namespace) -> int:
    from nodeforge.generator.corpus import generate, regenerate

    with progress_bar(parsed.quiet) as progress:
        if parsed.manifest:
            differences = regenerate(parsed.manifest, parsed.output, jobs=parsed.jobs)
            for message in differences:
                say("error", message)
            if not differences and not parsed.quiet:
                show("Every file has the hash that the manifest gives.")
            return FAILED if differences else 0
        choices = {name: getattr(parsed, name) for name in _PASSED_ON}
        manifest = generate(parsed.output, jobs=parsed.jobs, progress=progress, **choices)
    for each in [] if parsed.quiet else manifest["files"]:
        show(f"{each['file']}: {each['lines']:,} lines, {each['sectors']:,} sectors")
    return 0
