#!/usr/bin/env python3
"""Time nodeforge beside whichever other builders are on PATH. See docs/performance.md."""

import argparse
import compileall
import tempfile
from pathlib import Path

from benchmark import suites
from benchmark.measure import Bench

import nodeforge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites.SUITES)
    parser.add_argument("inputs", nargs="*", type=Path, help="in place of the suite's own")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each command (default: 5)")
    parser.add_argument("--freedoom", type=Path, default=Path("/usr/share/games/doom"))
    parser.add_argument(
        "--command", action="append", default=[], help="for corpus: with {in} and {out}"
    )
    parser.add_argument("--plot", type=Path, help="for corpus: a picture to write")
    arguments = parser.parse_intermixed_args()
    # pip does this on install; a checkout may lack it, and would then be parsed on every run.
    compileall.compile_dir(Path(nodeforge.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory(prefix="nodeforge-bench-") as folder:
        bench = Bench(
            Path(folder),
            arguments.rounds,
            arguments.freedoom,
            arguments.inputs,
            arguments.command,
            arguments.plot,
        )
        suites.SUITES[arguments.suite](bench)


if __name__ == "__main__":
    main()
