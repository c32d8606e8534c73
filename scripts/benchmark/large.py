"""Comparisons on generated maps."""

import functools
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import nodeforge
from benchmark.inputs import TOY_LINES
from benchmark.measure import ZDBSP, Bench, compare, print_table
from nodeforge.bench.commands import OURS
from nodeforge.bench.table import Row
from nodeforge.options import Family


def bare_map(bench: Bench, family: Family, lines: int) -> tuple[Path, nodeforge.Level]:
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
    stages: list[tuple[Callable[..., object], Family, int]] = [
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
