"""The suites' settings and tables. The racing itself is nodeforge.bench's."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import nodeforge
from nodeforge.bench.commands import is_ours, label_of, program, words_of
from nodeforge.bench.race import Runner, race
from nodeforge.bench.table import Row, table_lines
from nodeforge.core.jit.store import cache_root

ZDBSP = "zdbsp -R {in} -o {out}"

_SUMMED = ("segs", "subsectors", "off_line", "misplaced", "visible_pairs")


@dataclass
class Result(Runner):
    """A runner that may run another release's code."""

    release: Path | None = None  # the checkout to run, if it is not this one

    @property
    def status(self) -> int:
        """The exit status of the first run that failed, or 0."""
        return (self.failure.status or 1) if self.failure else 0

    @property
    def label(self) -> str:
        words = label_of(self.command)
        return f"{words} (release {self.release.name})" if self.release else words

    def variables(self) -> dict[str, str]:
        variables = super().variables()
        if self.release:
            cache = cache_root().resolve() / "releases" / self.release.name
            variables["PYTHONPATH"] = str(self.release)
            variables["NODEFORGE_CACHE"] = str(cache)
        return variables


@dataclass
class Bench:
    folder: Path
    rounds: int
    wad: Path  # for the suites that build one WAD
    wads: Sequence[Path]  # for those that make a large input out of many maps
    inputs: Sequence[Path]
    toy: bool = False
    release: Path | None = None
    peers: bool = (
        True  # whether `reject` and `default` run the other builders, which can take minutes
    )
    base_game: Path | None = None  # where Quake 3 maps find what their own game folder lacks
    q3map2: Path | None = None  # for `quake3-whole` and `light`, if it is not on PATH

    def race(
        self, source: Path, commands: Sequence[str], on_terminal: bool = False
    ) -> list[Result]:
        """Race those of the commands whose programs are installed.

        Each nodeforge command is followed by the same command in the other release, if there is
        one. Both have one more run first, unmeasured, which fills their caches of compiled code.
        """
        results: list[Result] = []
        for command in commands:
            if not is_ours(command) and not program(words_of(command)[0]):
                continue

            releases: list[Path | None] = [None]
            if self.release and is_ours(command):
                releases.append(self.release)
            for release in releases:
                output = self.folder / f"out{len(results)}{source.suffix}"
                results.append(Result(command, output, release=release, on_terminal=on_terminal))

        race(results, source, self.rounds, warm_up=not self.toy)
        return results


def quality(output: Path, viewpoints: int = 0) -> dict[str, float]:
    """Judge a builder's output with `check`, and add up its figures over the maps."""
    maps = [
        each
        for file in nodeforge.check(output, rays=0, viewpoints=viewpoints).files
        for each in file.maps
    ]
    totals = {name: sum(each.figures.get(name, 0) for each in maps) for name in _SUMMED}
    depth = sum(m.figures.get("mean_depth", 0) * m.figures.get("subsectors", 0) for m in maps)
    faults = sum(finding.severity == "fault" for each in maps for finding in each.findings)
    for name in ("visplanes", "drawsegs") if viewpoints else ():
        totals[f"{name} mean"] = statistics.mean(m.figures.get(f"{name}_mean", 0) for m in maps)
        totals[f"{name} peak"] = max(m.figures.get(f"{name}_peak", 0) for m in maps)
    return totals | {"depth": depth / max(totals["subsectors"], 1), "faults": faults}


def print_table(title: str, rows: Sequence[Row]) -> None:
    print(f"\n{title}\n")
    print("\n".join(table_lines(rows)), flush=True)


def compare(
    title: str, results: Sequence[Result], judged: bool = True, viewpoints: int = 0
) -> None:
    """Print each result's speed as a multiple of the first one's."""
    rows: list[Row] = []
    for result in results:
        row: Row = {"command": result.label, "s": f"{result.seconds:.3f}"}
        row |= {"speed": f"{results[0].seconds / result.seconds:.2f}x"}
        row |= {"MB": round(result.megabytes)}
        row |= {"exit": result.status} if result.status else {}
        rows.append(row | quality(result.output, viewpoints) if judged else row)
    print_table(title, rows)
