"""Quake 3 maps beside q3map2. The inputs are .map files, each in the maps folder of its game."""

import itertools
import shlex
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import nodeforge
from benchmark.measure import Bench, Result, print_table
from nodeforge.bench.commands import program
from nodeforge.bench.table import Row
from nodeforge.core.arrays import runs
from nodeforge.quake3.formats.ibsp import Ibsp, read_ibsp
from nodeforge.quake3.light.materials import read_materials
from nodeforge.quake3.pipeline import stages
from nodeforge.quake3.pipeline.lights import light_map

_SAMPLE = Path(__file__).parents[2] / "data/quake3/maps/arena.map"
_OURS = "ours/map.bsp"
_AREA_SHARE = 0.02  # a shader whose area differs from q3map2's by more is listed


class Drawn(NamedTuple):
    """What a map draws."""

    surfaces: int
    vertices: int
    triangles: int
    areas: dict[str, float]  # of each shader's triangles; a patch has none

    def figures(self) -> dict[str, int]:
        counts = {"surfaces": self.surfaces, "vertices": self.vertices, "triangles": self.triangles}
        return counts | {"area": round(sum(self.areas.values()))}


def _measure_drawn(bsp: Ibsp) -> Drawn:
    first_vertex, vertex_counts = bsp.surfaces["vertices"].T
    first_index, index_counts = bsp.surfaces["indices"].T
    corners = bsp.indices[runs(first_index, index_counts)] + np.repeat(first_vertex, index_counts)

    first, second, third = bsp.vertices["point"][corners.reshape(-1, 3).T].astype(float)
    areas = np.linalg.norm(np.cross(second - first, third - first), axis=1) / 2

    # A file may list one name more than once.
    names, name_of = np.unique(np.char.lower(bsp.shaders["name"]), return_inverse=True)
    name = np.repeat(name_of[bsp.surfaces["shader"]], index_counts // 3)
    totals = np.bincount(name, areas, len(names))

    by_name = {names[row].decode("latin-1"): float(totals[row]) for row in np.flatnonzero(totals)}
    return Drawn(len(bsp.surfaces), int(vertex_counts.sum()), len(areas), by_name)


def _areas_that_differ(ours: Drawn, theirs: Drawn, share: float) -> dict[str, tuple[float, float]]:
    """Return both areas of each shader for which ours is off by more than a share of theirs."""
    names = sorted(ours.areas.keys() | theirs.areas.keys())
    pairs = {name: (ours.areas.get(name, 0.0), theirs.areas.get(name, 0.0)) for name in names}
    return {name: (a, b) for name, (a, b) in pairs.items() if abs(a - b) > share * b}


def _prepare(bench: Bench, source: Path, base_game: Path | None = None) -> tuple[Path, str]:
    """Return a copy of the map for q3map2 to write beside, and its command for that game."""
    game = source.resolve().parents[1]
    paths = ["-fs_basepath", game.parent, "-fs_homepath", bench.folder]
    if base_game:
        paths += ["-fs_basepath", base_game.parent, "-fs_basegame", base_game.name]
    paths += ["-fs_game" if base_game else "-fs_basegame", game.name]

    command = f"q3map2 -game quake3 {shlex.join(map(str, paths))}"
    return Path(shutil.copy(source, bench.folder)), command


def _inputs(bench: Bench) -> list[Path]:
    return [source.resolve() for source in bench.inputs or [_SAMPLE]]


def _title(stage: str) -> str:
    return f"{stage}, beside q3map2" if program("q3map2") else f"{stage} (q3map2 is not on PATH)"


def _run(result: Result, source: Path, fresh: bool = True) -> None:
    result.run(source, fresh=fresh)
    if result.status:
        sys.exit(f"{result.command} failed on {source}.")


def _time_stage(
    bench: Bench, source: Path, games: list[Path], peer: str, copy: Path
) -> tuple[nodeforge.Quake3Report, float, float]:
    """Return our report, our seconds, and q3map2's, which are 0 if it is not installed."""
    theirs = Result(f"{peer} -threads 1 {{in}}", copy.with_suffix(".bsp"))
    idle = Result("q3map2 -help", bench.folder / "none")
    output = bench.folder / _OURS

    reports = []
    for _ in range(bench.rounds + 1):
        shutil.rmtree(output.parent, ignore_errors=True)
        reports.append(
            nodeforge.compile_quake3(source, output, game=games, vis="none", light="none", jobs=1)
        )
        if program("q3map2"):
            _run(theirs, copy)
            idle.run(copy)

    seconds = statistics.median(each.seconds for each in reports[1:])
    return reports[0], seconds, theirs.seconds - idle.seconds if program("q3map2") else 0.0


def bsp_stage(bench: Bench) -> None:
    """From .map to .bsp on one core, files included, but without either's start-up."""
    rows: list[Row] = []
    for source in _inputs(bench):
        copy, peer = _prepare(bench, source)
        ours, seconds, their_seconds = _time_stage(bench, source, [source.parents[1]], peer, copy)
        if not program("q3map2"):
            row: Row = {"map": source.stem, "s": f"{seconds:.3f}" if ours.ok else "failed"}
            rows.append(row | {"clusters": ours.clusters, "portals": ours.portals})
            continue

        clusters, portals = map(int, copy.with_suffix(".prt").read_text().split()[1:3])
        rows.append(
            {
                "map": source.stem,
                "s": f"{seconds:.3f}",
                "q3map2 s": f"{their_seconds:.3f}",
                "speed": f"{their_seconds / seconds:.1f}x" if ours.ok else "failed",
                "clusters": f"{ours.clusters / clusters - 1:+.1%}",
                "portals": f"{ours.portals / portals - 1:+.1%}",
            }
        )
    print_table(_title("The BSP stage"), rows)


def meshes(bench: Bench) -> None:
    """What is drawn, and the time of the BSP stage, beside `q3map2 -bsp -meta`."""
    rows: list[Row] = []
    differences: list[Row] = []
    base_game = bench.base_game.resolve() if bench.base_game else None
    for source in _inputs(bench):
        copy, peer = _prepare(bench, source, base_game)
        games = [source.parents[1], base_game] if base_game else [source.parents[1]]
        report, seconds, their_seconds = _time_stage(bench, source, games, f"{peer} -meta", copy)
        if not report.ok:
            sys.exit(f"{source}: {report.cause}")

        ours = _measure_drawn(read_ibsp((bench.folder / _OURS).read_bytes()))
        row: Row = {"map": source.stem, "s": f"{seconds:.3f}", **ours.figures()}
        rows.append(row)
        if not program("q3map2"):
            continue

        theirs = _measure_drawn(read_ibsp(copy.with_suffix(".bsp").read_bytes()))
        row["q3map2 s"] = f"{their_seconds:.3f}"
        row["speed"] = f"{their_seconds / seconds:.1f}x"
        row |= {f"q3map2 {name}": figure for name, figure in theirs.figures().items()}
        differences += [
            {"map": source.stem, "shader": name, "area": round(area), "q3map2 area": round(other)}
            for name, (area, other) in _areas_that_differ(ours, theirs, _AREA_SHARE).items()
        ]

    print_table(_title("Surfaces"), rows)
    if differences:
        print_table(f"Shaders whose area differs by over {_AREA_SHARE:.0%}", differences)


def light(bench: Bench) -> None:
    """What lighting adds to a compile, beside `q3map2 -light -fast -patchshadows` on our file."""
    rows: list[Row] = []
    base_game = bench.base_game.resolve() if bench.base_game else None
    q3map2 = str(bench.q3map2 or program("q3map2") or "")
    for source, bounces in itertools.product(_inputs(bench), (0, 8)):
        copy, peer = _prepare(bench, source, base_game)
        peer = shlex.quote(q3map2) + peer.removeprefix("q3map2")
        games = [source.parents[1], base_game] if base_game else [source.parents[1]]
        unlit, lit = copy.with_suffix(".bsp"), bench.folder / "lit.bsp"

        flags = "-light -fast -patchshadows" + (f" -bounce {bounces}" if bounces else "")
        theirs = Result(f"{peer} -threads 1 {flags} {{in}}", unlit)
        idle = Result(f"{shlex.quote(q3map2)} -help", bench.folder / "none")

        # Visibility is left out of both sides' times, but both use it. Round 0 is a warm-up.
        added: dict[int, list[float]] = {1: [], 2: []}
        for _ in range(bench.rounds + 1):
            for jobs, times in added.items():
                times.append(_seconds_lighting(source, lit, games, bounces, jobs))
            if q3map2:
                nodeforge.compile_quake3(source, unlit, game=games, light="none")
                _run(theirs, unlit, fresh=False)
                idle.run(copy)

        one, two = (statistics.median(times[1:]) for times in added.values())
        row: Row = {"map": f"{source.stem}, {bounces} bounces", "s": f"{one:.3f}"}
        row |= {"two cores": f"{one / two:.2f}x", "pages": _pages(lit)}
        if q3map2:
            seconds = theirs.seconds - idle.seconds
            row |= {"q3map2 s": f"{seconds:.3f}", "speed": f"{seconds / one:.1f}x"}
            row["q3map2 pages"] = _pages(unlit)
        rows.append(row)
    print_table("Light, beside q3map2" if q3map2 else _title("Light"), rows)


def light_scale(bench: Bench) -> None:
    """How the light's time and memory grow, with about ten times the luxels."""
    rows: list[Row] = []
    for source in _inputs(bench):
        games = [source.parents[1], *([bench.base_game.resolve()] if bench.base_game else [])]

        # Of a repeated key the first counts, so this one overrules the map's own.
        maps = [bench.folder / f"{name}.map" for name in ("coarse", "fine")]
        for path, scale in zip(maps, (1, 10**-0.5), strict=True):
            key = f'"_lightmapscale" "{scale}"\n"classname"'.encode()
            path.write_bytes(source.read_bytes().replace(b'"classname"', key, 1))

        rounds = [
            [_seconds_lighting(path, path.with_suffix(".bsp"), games, 0, 1) for path in maps]
            for _ in range(bench.rounds)
        ]
        coarse, fine = map(statistics.median, zip(*rounds, strict=True))
        few, many = (_pages(path.with_suffix(".bsp")) for path in maps)

        alone = Result(_whole_command(games), bench.folder / "ours.bsp")
        _run(alone, maps[1])
        row: Row = {"map": source.stem, "s": coarse, "pages": few, "fine pages": many}
        rows.append(row | {"growth": f"{fine / coarse:.1f}x", "fine MB": round(alone.megabytes)})
    print_table("Ten times the luxels", rows)


def _whole_command(games: list[Path]) -> str:
    flags = shlex.join(f"--game={game}" for game in games)
    return f"nodeforge quake3 {{in}} -o {{out}} {flags}"


def _seconds_lighting(
    source: Path, output: Path, games: list[Path], bounces: int, jobs: int
) -> float:
    """Compile a map. Return the time of its light stage, and of reading its images for that."""
    spent = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments)
            spent.append(time.perf_counter() - start)
            return result

        return call

    with mock.patch.multiple(
        stages, light_map=timed(light_map), read_materials=timed(read_materials)
    ):
        report = nodeforge.compile_quake3(source, output, game=games, bounces=bounces, jobs=jobs)
    if not report.ok:
        sys.exit(f"{source}: {report.cause}")
    return sum(spent)


def _pages(bsp: Path) -> int:
    return len(read_ibsp(bsp.read_bytes()).lightmaps)


def whole(bench: Bench) -> None:
    """Tree, full visibility and light as whole processes, on all cores."""
    base_game = bench.base_game.resolve() if bench.base_game else None
    peer_path = str(bench.q3map2 or program("q3map2") or "")
    programs = ["nodeforge-q3map2", *([shlex.quote(peer_path)] if peer_path else [])]

    seconds: dict[str, list[float]] = {}
    for source in _inputs(bench):
        copy, peer = _prepare(bench, source, base_game)
        games = [source.parents[1], *([base_game] if base_game else [])]
        at_once = Result(_whole_command(games), bench.folder / "ours.bsp")
        steps = [
            Result(f"{name}{peer.removeprefix('q3map2')} {step} {{in}}", copy.with_suffix(".bsp"))
            for name in programs
            for step in ("-meta", "-vis", "-light -fast -patchshadows")
        ]

        # Ours have a warm-up first, which compiles their kernels.
        for result in (at_once, *steps[:3]):
            _run(result, copy, fresh=False)
            result.runs.clear()
        for result in bench.rounds * [at_once, *steps]:
            _run(result, copy, fresh=False)
        seconds[source.stem] = [result.seconds for result in (at_once, *steps)]

    seconds["all"] = [sum(column) for column in zip(*seconds.values(), strict=True)]
    print_table("Whole compiles", [_whole_row(name, each) for name, each in seconds.items()])


def _whole_row(name: str, seconds: list[float]) -> Row:
    """The times are of `nodeforge quake3`, of our three steps, and of q3map2's if it has run."""
    at_once, ours, theirs = seconds[0], seconds[1:4], seconds[4:]
    row: Row = {"map": name, "s": at_once, "s in steps": sum(ours), "s of -vis": ours[1]}
    if theirs:
        row |= {"q3map2 s": sum(theirs), "speed": f"{sum(theirs) / at_once:.1f}x"}
        row |= {"in steps": f"{sum(theirs) / sum(ours):.1f}x"}
        row |= {"of -vis": f"{theirs[1] / ours[1]:.1f}x"}
    return row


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
        _run(Result("nodeforge quake3 {in} -o {out} --light none", output), source)
        row: Row = {"map": source.stem}
        for jobs in (1, 2):
            ours = Result(f"nodeforge quake3 {{in}} -o {{out}} --light none --jobs {jobs}", output)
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
