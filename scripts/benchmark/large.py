"""How time grows with a map: very large generated ones, and awkward shapes."""

import functools
import statistics
import time
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import nodeforge
from benchmark.inputs import TOY_LINES
from benchmark.measure import ZDBSP, Bench, compare, print_table
from nodeforge.bench.commands import OURS
from nodeforge.bench.table import Row
from nodeforge.options import Family

_RADIUS = 16_000
_RING_WIDTH = 3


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


def round_room(walls: int) -> nodeforge.Level:
    """Return one convex room."""
    angles = -2 * np.pi * np.arange(walls) / walls
    vertices = _RADIUS * np.column_stack([np.cos(angles), np.sin(angles)])

    starts = np.arange(walls)
    lines = np.column_stack([starts, np.roll(starts, -1)])
    return nodeforge.Level.from_arrays(vertices, lines, np.tile([0, -1], (walls, 1)))


def nested_squares(count: int) -> nodeforge.Level:
    """Return squares within squares, each a sector of its own."""
    starts = np.arange(4 * count)
    square, corner = np.divmod(starts, 4)

    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])
    vertices = corners[corner] * _RING_WIDTH * (count - square)[:, np.newaxis]

    lines = np.column_stack([starts, 4 * square + (corner + 1) % 4])
    return nodeforge.Level.from_arrays(vertices, lines, np.column_stack([square, square - 1]))


def shapes(bench: Bench) -> None:
    """The closed tree of shapes that tempt a builder into quadratic work, on one core."""
    rows: list[Row] = []
    for shape, size in ((round_room, 2000), (nested_squares, 200), (nested_squares, 500)):
        size = 10 if bench.toy else size
        builds = [
            functools.partial(nodeforge.build_tree, shape(each), closed=True, jobs=1)
            for each in (size, 10 * size)
        ]

        # The first round loads the kernels.
        rounds = [[timeit.timeit(b, number=1) for b in builds] for _ in range(bench.rounds + 1)]
        small, large = map(statistics.median, zip(*rounds[1:], strict=True))

        row: Row = {"map": shape.__name__, "size": size, "ms": 1000 * small}
        rows.append(row | {"ms at ten times the size": 1000 * large, "growth": large / small})
    print_table("Awkward shapes", rows)
