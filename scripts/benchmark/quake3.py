"""Quake 3 maps beside q3map2. The inputs are .map files, each in the maps folder of its game."""

import shlex
import shutil
import statistics
import sys
from pathlib import Path

import nodeforge
from benchmark.measure import Bench, Result, print_table
from nodeforge.bench.commands import program
from nodeforge.bench.table import Row

_SAMPLE = Path(__file__).parents[2] / "data/quake3/maps/arena.map"


def _prepare(bench: Bench, source: Path) -> tuple[Path, str]:
    """Return a copy of the map for q3map2 to write beside, and its command for that game."""
    game = source.resolve().parents[1]
    paths = {"-fs_basepath": game.parent, "-fs_homepath": bench.folder, "-fs_basegame": game.name}
    words = " ".join(f"{option} {shlex.quote(str(path))}" for option, path in paths.items())
    return Path(shutil.copy(source, bench.folder)), f"q3map2 -game quake3 {words}"


def _inputs(bench: Bench) -> list[Path]:
    return [source.resolve() for source in bench.inputs or [_SAMPLE]]


def _title(stage: str) -> str:
    return f"{stage}, beside q3map2" if program("q3map2") else f"{stage} (q3map2 is not on PATH)"


def _run(result: Result, source: Path, fresh: bool = True) -> None:
    result.run(source, fresh=fresh)
    if result.status:
        sys.exit(f"{result.command} failed on {source}.")


def bsp_stage(bench: Bench) -> None:
    """From .map to .bsp on one core, files included, but without either's start-up."""
    rows: list[Row] = []
    for source in _inputs(bench):
        copy, peer = _prepare(bench, source)
        theirs = Result(f"{peer} -threads 1 {{in}}", copy.with_suffix(".bsp"))
        idle, reports = Result("q3map2 -help", bench.folder / "none"), []
        for _ in range(bench.rounds + 1):
            shutil.rmtree(bench.folder / "ours", ignore_errors=True)
            output = bench.folder / "ours" / "map.bsp"
            reports.append(nodeforge.compile_quake3(source, output, vis="none", jobs=1))
            if program("q3map2"):
                _run(theirs, copy)
                idle.run(copy)
        ours, seconds = reports[0], statistics.median(each.seconds for each in reports[1:])
        if not program("q3map2"):
            row: Row = {"map": source.stem, "s": f"{seconds:.3f}" if ours.ok else "failed"}
            rows.append(row | {"clusters": ours.clusters, "portals": ours.portals})
            continue

        clusters, portals = map(int, copy.with_suffix(".prt").read_text().split()[1:3])
        rows.append(
            {
                "map": source.stem,
                "s": f"{seconds:.3f}",
                "q3map2 s": f"{theirs.seconds - idle.seconds:.3f}",
                "speed": f"{(theirs.seconds - idle.seconds) / seconds:.1f}x"
                if ours.ok
                else "failed",
                "clusters": f"{ours.clusters / clusters - 1:+.1%}",
                "portals": f"{ours.portals / portals - 1:+.1%}",
            }
        )
    print_table(_title("The BSP stage"), rows)


def _visible_share(bsp: Path) -> float:
    return nodeforge.check(bsp, rays=0).files[0].maps[0].figures["visible_share"]


def visibility(bench: Bench) -> None:
    """The whole of nodeforge's command against q3map2's -vis alone, on one core and on two."""
    rows: list[Row] = []
    for source in _inputs(bench):
        copy, peer = _prepare(bench, source)
        stored, output = copy.with_suffix(".bsp"), bench.folder / "ours.bsp"
        if program("q3map2"):
            _run(Result(f"{peer} {{in}}", stored), copy)
        _run(Result("nodeforge quake3 {in} -o {out}", output), source)
        row: Row = {"map": source.stem}
        for jobs in (1, 2):
            ours = Result(f"nodeforge quake3 {{in}} -o {{out}} --jobs {jobs}", output)
            theirs = Result(f"{peer} -threads {jobs} -vis -saveprt {{in}}", stored)
            for _ in range(bench.rounds):
                _run(ours, source)
                if program("q3map2"):
                    _run(theirs, stored, fresh=False)
            row[f"s on {jobs}"] = ours.seconds
            if program("q3map2"):
                row[f"q3map2 s on {jobs}"] = theirs.seconds
                row[f"speed on {jobs}"] = f"{theirs.seconds / ours.seconds:.1f}x"

        share = _visible_share(output)
        if program("q3map2"):
            row["visible share"] = f"{share / _visible_share(stored) - 1:+.1%}"
        else:
            row["visible share"] = f"{share:.1%}"
        rows.append(row)
    print_table(_title("Full visibility"), rows)
