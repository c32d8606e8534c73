"""The block grid: axial planes at even steps, which cut space before any face does.

It keeps a face's plane from slicing through far parts of the map, and leaves from growing vast.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, runs, starts_of
from nodeforge.quake3.bsp.boxes import HIGH, LOW
from nodeforge.quake3.bsp.planes import PlaneSet

MAX_BLOCKS = 1 << 14
"""Each block is at least one leaf, so more would allow a finer grid but a far larger tree."""

_INSET = 1  # a line this near the edge of the map would cut off only a sliver


class Grid(NamedTuple):
    """One row for each line of the grid: those across x in order, then y, then z."""

    planes: Indices
    starts: Indices  # by axis


def block_lines(box: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Return, by axis, the first multiple of the size inside the box, and how many there are.

    An axis whose size is 0 has none.
    """
    steps = np.where(sizes > 0, sizes, np.inf)
    first = np.floor((box[LOW] + _INSET) / steps) + 1
    end = np.ceil((box[HIGH] - _INSET) / steps)
    return first, np.maximum(end - first, 0)


def block_grid(planes: PlaneSet, box: Floats, sizes: Floats) -> Grid:
    """Add a plane for each line of the grid that is inside the box."""
    first, lines = block_lines(box, sizes)
    counts = lines.astype(np.int64)

    axes = np.repeat(np.arange(3), counts)
    normals = np.eye(3)[axes]
    distances = runs(first.astype(np.int64), counts) * sizes[axes]
    return Grid(planes.add(normals, distances), starts_of(counts))
