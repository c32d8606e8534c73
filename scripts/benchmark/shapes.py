"""Shapes that tempt a builder into quadratic work, at one size and at ten times that."""

import functools
import statistics
import timeit

import numpy as np

import nodeforge
from benchmark.measure import Bench, print_table
from nodeforge.bench.table import Row

_RADIUS = 16_000
_RING_WIDTH = 3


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
    """The closed tree of each shape, on one core."""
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
