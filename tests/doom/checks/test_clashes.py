"""The search for lines that cross or overlap finds what trying every pair finds."""

import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nodeforge.doom.checks.clashes import find_clashes
from nodeforge.doom.checks.grid import cell_at, grid_of
from nodeforge.doom.model.level import Level

# So coarse a lattice makes many lines join, touch and lie on each other.
points = st.tuples(st.integers(0, 5), st.integers(0, 5))


def level_of(lines, scale):
    ends = np.arange(2 * len(lines)).reshape(-1, 2)
    return Level.from_arrays(scale * np.reshape(lines, (-1, 2)), ends, [(0, 1)] * len(lines))


def turn(a, b, c):
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def clash(one, other):
    (a, b), (c, d) = sorted(one), sorted(other)
    if turn(a, b, c) == turn(a, b, d) == 0:
        return max(a, c) < min(b, d)
    return turn(a, b, c) * turn(a, b, d) < 0 and turn(c, d, a) * turn(c, d, b) < 0


@given(st.lists(st.tuples(points, points), min_size=1, max_size=12), st.sampled_from([1, 100]))
def test_each_clashing_pair_is_found_once(lines, scale):
    level = level_of(lines, scale)
    found = find_clashes(level, grid_of(level))

    pairs = itertools.combinations(range(len(lines)), 2)
    expected = [(one, other) for one, other in pairs if clash(lines[one], lines[other])]
    assert sorted(zip(found.one.tolist(), found.other.tolist(), strict=True)) == expected


def test_a_grid_that_outgrows_its_first_table_still_lists_every_line(monkeypatch):
    monkeypatch.setattr("nodeforge.doom.checks.grid._ENTRIES_PER_LINE", 0)
    level = level_of([((16 * row, 0), (16 * row + 15, 48)) for row in range(8)], 1)
    grid = grid_of(level)

    lines = level.lines
    for line in range(level.line_count):
        cell = cell_at(grid, lines.x2[line], lines.y2[line])
        assert line in grid.lines[grid.starts[cell] : grid.starts[cell + 1]]
