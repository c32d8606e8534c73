"""How the time grows on inputs that could stall a long run. Everything runs in this process."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import nodeforge
from benchmark import stalling_maps
from benchmark.measure import Bench, print_table
from nodeforge.bench.table import Row
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.pipeline.wad import maps_in


class _Case(NamedTuple):
    draw: Callable[[int], bytes]
    small: int
    factor: int  # how many times as large the other map is


class _Run(NamedTuple):
    seconds: float
    is_refused: bool


_CASES = [
    _Case(stalling_maps.polyobjects, 40, 10),
    _Case(stalling_maps.stacked_sectors, 500, 10),
    _Case(stalling_maps.crossing_lines, 300, 10),
    _Case(stalling_maps.crossing_lines, 700, 10),
    _Case(stalling_maps.pillars, 400, 4),
]
_TOY_SIZE = 2
_PATH_OPTIONS = ["LEFT {0}", "LINE {0}", "BLOCK {0} {1}", "DOOR 1"]


def stalls(bench: Bench) -> None:
    """Growth from a small map to a large one, and what the RMB path options cost."""
    rows: list[Row] = []
    for draw, small, factor in _CASES:
        count = _TOY_SIZE if bench.toy else small
        _runs(bench, draw(_TOY_SIZE))  # loads the kernels
        before = _runs(bench, draw(count))
        after = _runs(bench, draw(count * factor))

        for work, run in after.items():
            row: Row = {"map": f"{draw.__name__}, {count:,} to {count * factor:,}", "stage": work}
            row |= {"s small": f"{before[work].seconds:.3f}", "s large": f"{run.seconds:.3f}"}
            row["growth"] = f"{run.seconds / before[work].seconds:.1f}x"
            rows.append(row | {"outcome": "refused" if run.is_refused else "done"})
    print_table("Growth", rows)

    source = (bench.inputs or [bench.wad])[0]
    print_table(f"RMB path options, on the largest map of {source.name}", _rmb_rows(bench, source))


def _runs(bench: Bench, wad: bytes) -> dict[str, _Run]:
    """Build a map, build the result, and check that. A refused map is tried again as it is."""
    source = bench.folder / "stall.wad"
    output = bench.folder / "stall-out.wad"
    source.write_bytes(wad)

    build = _build(source, output, nodeforge.Options())
    if not build.is_refused:
        output.replace(source)
    rebuild = _build(source, output, nodeforge.Options())

    start = time.perf_counter()
    (file,) = nodeforge.check(source, jobs=1).files
    is_refused = any(each.code == "past-limit" for each in file.maps[0].findings)
    check = _Run(time.perf_counter() - start, is_refused)
    return {"build": build, "rebuild": rebuild, "check": check}


def _build(source: Path, output: Path, options: nodeforge.Options) -> _Run:
    output.unlink(missing_ok=True)
    start = time.perf_counter()
    report = nodeforge.build(source, output, options=options, jobs=1)
    return _Run(time.perf_counter() - start, not report.ok)


def _rmb_rows(bench: Bench, source: Path) -> list[Row]:
    """Time each option on lines from the middle of the map, beside a plain build."""
    levels = {each.name: read_level(each) for each in maps_in(source.read_bytes())}
    _, name = max((level.line_count, name) for name, level in levels.items() if level)
    level = levels[name]
    assert level

    lines = level.lines
    clear = np.flatnonzero((lines.front >= 0) & (lines.back >= 0) & (lines.front != lines.back))
    middle = clear[len(clear) // 2 :].tolist()
    rules = bench.folder / "options.rej"

    def seconds_with(rmb: Path | None) -> float:
        options = nodeforge.Options(maps=name, reject="full", rmb=rmb)
        runs = [_build(source, bench.folder / "rmb.wad", options) for _ in range(2)]
        if runs[0].is_refused:
            raise SystemExit(f"{name} of {source} could not be built.")
        return min(run.seconds for run in runs)

    plain = seconds_with(None)
    rows: list[Row] = []
    for form in _PATH_OPTIONS:
        option = form.format(*middle)
        rules.write_text(f"{name}\n{option}\n")
        seconds = seconds_with(rules)
        row: Row = {"option": option, "s plain": f"{plain:.3f}", "s": f"{seconds:.3f}"}
        rows.append(row | {"against plain": f"{seconds / plain:.1f}x"})
    return rows
