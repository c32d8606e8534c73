#!/usr/bin/env python3
"""Time nodeforge beside whichever other builders are on PATH. See docs/performance.md."""

import argparse
import compileall
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmark import suites
from benchmark.inputs import away_from_demos, toy_wad
from benchmark.measure import Bench

import nodeforge


def _parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=suites.SUITES)
    parser.add_argument("inputs", nargs="*", type=Path, help="in place of the suite's own")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each command (default: 5)")
    parser.add_argument("--freedoom", type=Path, default=Path("/usr/share/games/doom"))
    parser.add_argument(
        "--toy", action="store_true", help="one round on tiny inputs, to see that the suite runs"
    )
    parser.add_argument(
        "--release", type=Path, metavar="FOLDER", help="a checkout of another release to run too"
    )
    parser.add_argument(
        "--no-peers",
        action="store_true",
        help="for reject and default: leave out the other builders",
    )
    parser.add_argument(
        "--base-game",
        type=Path,
        metavar="FOLDER",
        help="for quake3-meshes, quake3-whole and light: a second game folder",
    )
    parser.add_argument(
        "--q3map2", type=Path, metavar="PROGRAM", help="for quake3-whole and light: its path"
    )
    arguments = parser.parse_intermixed_args(words)

    if arguments.release:
        arguments.release = arguments.release.resolve()
        # Otherwise Python would find the installed nodeforge, and time it against itself.
        if not (arguments.release / "nodeforge" / "__init__.py").is_file():
            parser.error(f"--release: {arguments.release} is not a checkout of nodeforge.")
        if arguments.suite not in suites.WITH_RELEASE:
            parser.error(f"--release works only with {', '.join(suites.WITH_RELEASE)}.")
    return arguments


def main(words: Sequence[str] | None = None) -> None:
    arguments = _parse(words)

    # pip does this on install; a checkout may lack it, and would then be parsed on every run.
    compileall.compile_dir(Path(nodeforge.__file__).parent, quiet=1)
    if arguments.release:
        compileall.compile_dir(arguments.release / "nodeforge", quiet=1)

    with tempfile.TemporaryDirectory(prefix="nodeforge-bench-") as folder:
        if arguments.toy:
            wad = toy_wad(Path(folder, "toy"))
            wads = [wad]
        else:
            wad = arguments.freedoom / "freedoom2.wad"
            wads = [arguments.freedoom / "freedoom1.wad", wad, arguments.freedoom / "freedm.wad"]

        bench = Bench(
            folder=Path(folder),
            rounds=1 if arguments.toy else arguments.rounds,
            wad=away_from_demos(wad, Path(folder)),
            wads=wads,
            inputs=[away_from_demos(each, Path(folder)) for each in arguments.inputs],
            toy=arguments.toy,
            release=arguments.release,
            peers=not arguments.no_peers,
            base_game=arguments.base_game,
            q3map2=arguments.q3map2,
        )
        suites.SUITES[arguments.suite](bench)


if __name__ == "__main__":
    main()
