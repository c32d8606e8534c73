"""`palace` has the shape of two large modern maps, at their size."""

import numpy as np
import pytest

from nodeforge import generate, read_maps

LINES = 18_000
SEEDS = 3

# Each figure for crymap02.wad and phase2_entry042.wad, as `shape_of` measures it, and the share
# by which the mean of our maps may lie outside the two.
REAL_MAPS = {
    "lines per sector": (3.97, 6.96, 0),
    "two-sided": (0.80, 0.72, 0),
    "axial": (0.64, 0.60, 0),
    "at 45 degrees": (0.31, 0.06, 0),
    "short length": (4, 8, 0.2),
    "median length": (23, 24, 0.05),
    "long length": (64, 116, 0),
    "splits": (0.115, 0.114, 0.15),
    "subsectors per line": (0.61, 0.57, 0.25),
    "mean depth": (15.1, 14.5, 0.05),
    "visible": (0.264, 0.193, 0.1),
}


def shape_of(level, entry):
    """Measure a level, given the figures of its build."""
    starts, ends = level.vertices()[level.lines().T]
    dx, dy = np.abs(ends - starts).T
    short, median, long = np.percentile(np.hypot(dx, dy), [10, 50, 90])
    has_side = level.sectors() != -1

    return {
        "lines per sector": level.line_count / level.sector_count,
        "two-sided": has_side.all(axis=1).mean(),
        "axial": np.mean((dx == 0) | (dy == 0)),
        "at 45 degrees": np.mean(dx == dy),
        "short length": short,
        "median length": median,
        "long length": long,
        "splits": entry["segs"] / has_side.sum() - 1,
        "subsectors per line": entry["subsectors"] / level.line_count,
        "mean depth": entry["mean_depth"],
        "visible": entry["visible_pairs"] / level.sector_count**2,
    }


@pytest.fixture(scope="module")
def palaces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("palaces")
    manifest = generate(folder, family="palace", lines=LINES, count=SEEDS, nodes="xnod", jobs=1)
    return [(read_maps(folder / entry["file"])[0].level, entry) for entry in manifest["files"]]


@pytest.mark.parametrize("figure", REAL_MAPS)
def test_its_figures_are_those_of_real_maps(palaces, figure):
    *real, slack = REAL_MAPS[figure]

    mean = np.mean([shape_of(level, entry)[figure] for level, entry in palaces])

    assert min(real) * (1 - slack) <= mean <= max(real) * (1 + slack)


def count_crossings(starts, ends):
    """Count the ordered pairs of lines that pass through each other."""
    low = np.minimum(starts, ends)
    high = np.maximum(starts, ends)

    def straddles(line, other):
        dx, dy = (ends[line] - starts[line]).T
        x1, y1 = (starts[other] - starts[line]).T
        x2, y2 = (ends[other] - starts[line]).T
        return (dx * y1 - dy * x1) * (dx * y2 - dy * x2) < 0

    crossings = 0
    for rows in np.array_split(np.argsort(low[:, 0]), 100):
        near = np.flatnonzero((low[:, 0] <= high[rows, 0].max()) & (high[:, 0] >= low[rows[0], 0]))
        overlap = (low[rows, 1:] <= high[near, 1]) & (high[rows, 1:] >= low[near, 1])
        row, column = np.nonzero(overlap)
        crossings += np.sum(straddles(rows[row], near[column]) & straddles(near[column], rows[row]))
    return crossings


def test_no_lines_cross(palaces):
    for level, _ in palaces:
        starts, ends = level.vertices()[level.lines().T].astype(np.float64)
        assert count_crossings(starts, ends) == 0

    # One line that is drawn right across the map is noticed.
    starts[0] = starts.min(axis=0)
    ends[0] = ends.max(axis=0)
    assert count_crossings(starts, ends) > 0
