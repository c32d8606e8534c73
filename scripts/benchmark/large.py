"""Comparisons on generated maps."""

import functools
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import nodeforge
from benchmark.inputs import TOY_LINES
from benchmark.measure import (
    OURS,
    ZDBSP,
    Bench,
    Row,
    compare,
    print_table,
    quality,
)
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.pipeline.wad import maps_in


def bare_map(bench: Bench, family: str, lines: int) -> tuple[Path, nodeforge.Level]:
    """Generate an unbuilt UDMF map. At toy size it is small, whatever `lines` says."""
    if bench.toy:
        lines = TOY_LINES
    folder = bench.folder / f"{family}-{lines}"
    manifest = nodeforge.generate(folder, family=family, lines=lines, format="udmf", build=False)
    path = folder / manifest["files"][0]["file"]
    return path, nodeforge.read_maps(path)[0].level


def _least_times(steps: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    times = []
    for step in [*steps] * rounds:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return [min(times[index :: len(steps)]) for index in range(len(steps))]


def scale(bench: Bench) -> None:
    """The whole command on very large maps."""
    sizes = [TOY_LINES] if bench.toy else [100_000, 1_000_000]
    for family in ("rooms", "caves"):
        for lines in sizes:
            path, _ = bare_map(bench, family, lines)
            compare(path.name, bench.race(path, [f"{ZDBSP} -X", OURS]))


def cores(bench: Bench) -> None:
    """The tree of one huge map, and the sight of one open map, on one core and on two."""
    rows: list[Row] = []
    stages: list[tuple[Callable[..., object], str, int]] = [
        (nodeforge.build_tree, "rooms", 1_000_000),
        (nodeforge.build_reject, "arena", 16_000),
    ]
    for stage, family, lines in stages:
        path, level = bare_map(bench, family, lines)
        steps = [functools.partial(stage, level, jobs=jobs) for jobs in (1, 2)]
        one, two = _least_times(steps, bench.rounds)
        row: Row = {"stage": stage.__name__, "map": path.name}
        rows.append(row | {"1 job, s": one, "2 jobs, s": two, "speed": one / two})
    print_table("One map on two cores", rows)


def corpus(bench: Bench) -> None:
    """Any builders over any folders of WADs, judged by `check`."""
    paths = sorted(wad for folder in bench.inputs for wad in folder.resolve().rglob("*.wad"))
    if bench.toy and not bench.inputs:
        paths = [bench.wad]
    if not paths:
        sys.exit("This suite needs some folders of WADs as inputs.")

    rows: list[Row] = []
    for path in paths:
        lines = sum(
            level.line_count for m in maps_in(path.read_bytes()) if (level := read_level(m))
        )
        for result in bench.race(path, bench.commands or [ZDBSP, f"{OURS} --reject zero"]):
            row: Row = {
                "file": path.name,
                "command": result.label,
                "lines": lines,
                "s": result.seconds,
            }
            rows.append(
                row | {"MB": result.megabytes, "exit": result.status} | quality(result.output)
            )
    print_table("Corpus", rows)
    if bench.plot:
        _plot(rows, bench.plot)


def _plot(rows: Sequence[Row], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(13, 4), layout="constrained")
    measures = {"s": "seconds", "segs": "segs per linedef", "depth": "mean depth"}
    for axes, (key, title) in zip(figure.subplots(1, 3), measures.items(), strict=True):
        for command in dict.fromkeys(row["command"] for row in rows):
            own = [
                (float(r["lines"]), float(r[key]))
                for r in rows
                if r["command"] == command and r["lines"]
            ]
            values = [value / lines if key == "segs" else value for lines, value in own]
            axes.plot([lines for lines, _ in own], values, "o", alpha=0.7, label=command)
        axes.set(
            xscale="log", yscale="log" if key == "s" else "linear", xlabel="linedefs", title=title
        )
    figure.axes[0].legend()
    figure.savefig(path)
