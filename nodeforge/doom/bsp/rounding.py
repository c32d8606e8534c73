"""Moving split vertices to whole units, for the formats that store no fractions."""

import math

import numpy as np

from nodeforge.core.arrays import Indices, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.geometry import Ray, nearest
from nodeforge.doom.model.level import Lines, ray_of, sector_of
from nodeforge.doom.model.tree import Segs, Tree, empty_segs, ends_of, put_seg
from nodeforge.doom.model.units import UNIT

_HIGHEST = 32767 * UNIT


def round_along_lines(lines: Lines, tree: Tree) -> Tree:
    """Round an open tree, dropping the segs that shrink to nothing."""
    segs, starts = empty_segs(tree.seg_count), np.zeros_like(tree.starts)
    _round_segs(lines, tree.segs, tree.starts, segs, starts)
    return Tree(take(segs, slice(starts[-1])), starts, tree.nodes)


def round_outlines(tree: Tree) -> Tree:
    """Round a closed tree. A corner belongs to many lines, so it goes to the nearest point."""
    ends = (np.stack(tree.segs[:4]).astype(np.int64) + UNIT // 2) & -UNIT
    x1, y1, x2, y2 = np.minimum(ends, _HIGHEST).astype(np.int32)
    return Tree(Segs(x1, y1, x2, y2, tree.segs.side), tree.starts, tree.nodes, tree.partners)


@step
def _lattice_step(major: int, start: int, start_minor: int, slope: float) -> tuple[int, int]:
    """Of the whole columns on either side of `major`, take the one where the line is nearest a
    lattice point. All points between two columns agree, so segs never change order."""
    low = major & -UNIT
    best, least = (low, 0), math.inf
    for column in range(low, major + UNIT, UNIT):
        exact = (start_minor + (column - start) * slope) / UNIT
        miss = abs(exact - nearest(exact)) + 1e-12 * abs(column - major)
        if miss < least:
            best, least = (column, nearest(exact) * UNIT), miss
    return best


@step
def _on_lattice(line: Ray, x: int, y: int) -> tuple[int, int]:
    if (x | y) & (UNIT - 1) == 0:
        return x, y
    if abs(line.dx) >= abs(line.dy):
        return _lattice_step(x, line.x, line.y, line.dy / line.dx)
    y, x = _lattice_step(y, line.y, line.x, line.dx / line.dy)
    return x, y


@kernel
def _round_segs(lines: Lines, segs: Segs, starts: Indices, out: Segs, out_starts: Indices) -> None:
    count = 0
    for subsector in range(len(starts) - 1):
        first = count
        for seg in range(starts[subsector], starts[subsector + 1]):
            side = wide(segs.side[seg])
            x1, y1, x2, y2 = ends_of(segs, seg)
            x1, y1 = _on_lattice(ray_of(lines, side >> 1), x1, y1)
            x2, y2 = _on_lattice(ray_of(lines, side >> 1), x2, y2)
            if count > first and x1 == x2 and y1 == y2:
                continue
            # The first seg names the sector, so even an empty one gives way only to its like.
            if (
                count > first
                and out.x1[first] == out.x2[first]
                and out.y1[first] == out.y2[first]
                and sector_of(lines, wide(out.side[first])) == sector_of(lines, side)
            ):
                put_seg(out, first, (x1, y1, x2, y2), side)
            else:
                put_seg(out, count, (x1, y1, x2, y2), side)
                count += 1
        out_starts[subsector + 1] = count
