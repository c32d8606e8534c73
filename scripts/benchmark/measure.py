"""Running commands in turn, and printing how they compare."""

import os
import shlex
import shutil
import statistics
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import nodeforge
from nodeforge.core.jit.store import cache_root

# A child's peak memory starts from its parent's, so a small process does the launching.
_LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in range(3)]
if os.environ["ON_TERMINAL"]:
    import termios, threading
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    quiet = [(os.POSIX_SPAWN_DUP2, terminal, fd) for fd in range(3)]
    def drain():
        while os.read(screen, 4096): pass
    threading.Thread(target=drain, daemon=True).start()
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""  # noqa: E501
OURS = "nodeforge build {in} -o {out}"
ZDBSP = "zdbsp -R {in} -o {out}"

Row = dict[str, str | float]
_SUMMED = ("segs", "subsectors", "off_line", "misplaced", "visible_pairs")


@dataclass
class Result:
    command: str
    output: Path
    times: list[float] = field(default_factory=list)
    megabytes: float = 0.0
    status: int = 0
    release: Path | None = None  # the checkout to run, if it is not this one
    on_terminal: bool = False  # its messages go to a pseudo-terminal, and not to nowhere

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)

    @property
    def label(self) -> str:
        hidden = ("{in}", "{out}", "-o")
        words = " ".join(word for word in self.command.split() if word not in hidden)
        return f"{words} (release {self.release.name})" if self.release else words


def program(name: str) -> str | None:
    beside_python = shutil.which(name, path=str(Path(sys.executable).parent))
    return beside_python or shutil.which(name)


@dataclass
class Bench:
    folder: Path
    rounds: int
    wad: Path  # for the suites that build one WAD
    wads: Sequence[Path]  # for those that make a large input out of many maps
    inputs: Sequence[Path]
    commands: Sequence[str] = ()
    plot: Path | None = None
    toy: bool = False
    release: Path | None = None
    peers: bool = True  # whether `reject` runs the other builders, which can take minutes

    def race(
        self, source: Path, commands: Sequence[str], on_terminal: bool = False
    ) -> list[Result]:
        """Run the commands in turn, round after round, so that a slow minute slows them all.

        Each nodeforge command is followed by the same command in the other release, if there is
        one. Both have one more run first, unmeasured, which fills their caches of compiled code.
        """
        results: list[Result] = []
        for command in commands:
            name = shlex.split(command)[0]
            if not program(name):
                continue

            releases: list[Path | None] = [None]
            if self.release and name.startswith("nodeforge"):
                releases.append(self.release)
            for release in releases:
                output = self.folder / f"out{len(results)}{source.suffix}"
                results.append(Result(command, output, release=release, on_terminal=on_terminal))

        for result in results:
            if result.command.startswith("nodeforge") and not self.toy:
                run_once(Result(result.command, result.output, release=result.release), source)

        for _ in range(self.rounds):
            for result in results:
                run_once(result, source)
        return results


def _environment(release: Path | None) -> dict[str, str]:
    """Return the variables under which the `nodeforge` command runs a release's own code."""
    variables = dict(os.environ)
    if release:
        variables["PYTHONPATH"] = str(release)
        variables["NODEFORGE_CACHE"] = str(cache_root().resolve() / "releases" / release.name)
    return variables


def run_once(result: Result, source: Path, fresh: bool = True) -> None:
    if fresh and result.output.is_dir():
        shutil.rmtree(result.output)
    elif fresh:
        result.output.unlink(missing_ok=True)
    name, *words = shlex.split(result.command)
    words = [w.replace("{in}", str(source)).replace("{out}", str(result.output)) for w in words]
    launch = [sys.executable, "-S", "-c", _LAUNCHER, program(name) or name, *words]
    variables = _environment(result.release)
    variables["ON_TERMINAL"] = "yes" if result.on_terminal else ""
    printed = subprocess.check_output(launch, cwd=result.output.parent, env=variables)
    seconds, megabytes, status = printed.split()
    result.times.append(float(seconds))
    result.megabytes = max(result.megabytes, float(megabytes))
    result.status = result.status or int(status)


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
    def cell(value: str | float) -> str:
        if isinstance(value, str):
            return value
        return f"{value:,.0f}" if value == int(value) or value >= 1000 else f"{value:.2f}"

    names = list(dict.fromkeys(name for row in rows for name in row))
    lines = [names, ["---"] * len(names), *[[cell(row.get(n, "")) for n in names] for row in rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"\n{title}\n")
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |", flush=True)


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
