"""`nodeforge bench`."""

import argparse
import importlib.util
import json
from pathlib import Path
from typing import TYPE_CHECKING

from nodeforge.cli.arguments import add_common_arguments
from nodeforge.cli.console import FAILED, progress_bar, say, show
from nodeforge.errors import UsageError

if TYPE_CHECKING:
    from nodeforge.bench.results import FileResults

HELP = "race other node builders against nodeforge"
EXAMPLES = """\
Time nodeforge and any other builders on some maps, and judge what each one writes.

examples:
  nodeforge bench corpus --command "zdbsp -R {in} -o {out}" --plot race.png
  nodeforge bench a.wad b.wad --command "nodeforge build {in} -o {out} --effort best"
  nodeforge bench corpus --command "./mybuilder {in}" --rounds 1 --timeout 10 --json
"""

_DEFAULT_ROUNDS = 3  # the fewest whose median ignores one slow run
_DEFAULT_TIMEOUT = 60.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="CORPUS", help="Name WADs, or folders of them.")
    add(
        "--command",
        action="append",
        default=[],
        help=(
            "Race this builder too. It can be repeated. {in} is a copy of the WAD, {out} is the "
            "file to write, and {cwd} is the current folder. No shell reads it."
        ),
    )
    add(
        "--rounds",
        type=int,
        default=_DEFAULT_ROUNDS,
        metavar="N",
        help="Run each builder N times on each WAD. The default is %(default)s.",
    )
    add(
        "--timeout",
        type=float,
        default=_DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="Stop a run that takes longer. The default is %(default)g.",
    )
    add("--as-is", action="store_true", help="Leave the old built lumps in the builders' input.")
    add("--plot", type=Path, metavar="FILE", help="Draw the results in a .png or .svg file.")
    add("--json", action="store_true", help="Print every result as JSON, in place of the tables.")
    add_common_arguments(parser)


def run(parsed: argparse.Namespace) -> int:
    """Run the race and show the results. A builder's failure is a result, and not our failure."""
    from nodeforge.bench.run import bench
    from nodeforge.bench.table import total_lines

    if parsed.plot:
        _require_plottable(parsed.plot)

    print_file = _print_failures if parsed.quiet else _print_table
    with progress_bar(parsed.quiet) as progress:
        benchmark = bench(
            parsed.inputs,
            parsed.command,
            rounds=parsed.rounds,
            timeout=parsed.timeout,
            as_is=parsed.as_is,
            jobs=parsed.jobs,
            progress=progress,
            on_file=None if parsed.json else print_file,
        )

    if parsed.json:
        print(json.dumps(benchmark.as_document(), indent=1))
    elif len(benchmark.files) > 1 and not parsed.quiet:
        for line in total_lines(benchmark):
            show(line)

    for path, cause in benchmark.unread.items():
        say("error", path, cause)

    if parsed.plot and benchmark.files:
        from nodeforge.bench.plot import plot

        plot(benchmark, parsed.plot)
    return FAILED if benchmark.unread else 0


def _require_plottable(path: Path) -> None:
    """Refuse a plot that cannot be made now, rather than after a long race."""
    from nodeforge.containers.disk import replacing

    if path.suffix.lower() not in (".png", ".svg"):
        raise UsageError("the plot's name must end in .png or .svg.")
    if not importlib.util.find_spec("matplotlib"):
        raise UsageError("--plot needs matplotlib. Install it, or nodeforge's draw extra.")

    with replacing(path, probe=True):
        pass


def _print_table(file: "FileResults") -> None:
    from nodeforge.bench.table import file_lines

    for line in file_lines(file):
        show(line)


def _print_failures(file: "FileResults") -> None:
    for result in file.results:
        if result.cause:
            show(f"{file.path}: {result.builder}: {result.cause}")
