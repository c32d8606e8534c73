"""Moving split vertices to whole units, for the formats that store no fractions.

A vertex that is off its linedef bends the wall, and shows as a slime trail. So in an open tree a
vertex does not simply go to the nearest lattice point (one in whole units). It slides along its
linedef to the whole column on its left or on its right, whichever has a lattice point nearer the
line. For a steep linedef, rows take the place of columns.
"""

import math

import numpy as np

from nodeforge.core.arrays import Indices, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.bsp.partitions import has_fraction
from nodeforge.doom.bsp.pieces import Point
from nodeforge.doom.model.geometry import Ray, nearest
from nodeforge.doom.model.level import Lines, ray_of, sector_of
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import Segs, Tree, empty_segs, ends_of, put_seg
from nodeforge.doom.model.units import UNIT

_HIGHEST = 32767 * UNIT  # the largest coordinate that 16 bits hold
_WHOLE_PART = -UNIT  # the mask that rounds a coordinate down

# What it costs to slide by 1/65536 of a unit: so little that it only breaks ties.
_SLIDE_COST = 1e-12


def round_along_lines(lines: Lines, tree: Tree) -> Tree:
    """Round an open tree, dropping the segs that shrink to nothing."""
    segs = empty_segs(tree.seg_count)
    starts = np.zeros(len(tree.starts), np.int32)
    _round_segs(lines, tree.segs, tree.starts, segs, starts)
    return Tree(take(segs, slice(starts[-1])), starts, tree.nodes)


def round_outlines(tree: Tree) -> Tree:
    """Round a closed tree. A corner belongs to many lines, so it goes to the nearest point."""
    segs = tree.segs

    # Work in 64 bits, since the highest coordinates round up past 32.
    ends = np.stack([segs.x1, segs.y1, segs.x2, segs.y2]).astype(np.int64)
    ends = (ends + UNIT // 2) & _WHOLE_PART
    x1, y1, x2, y2 = np.minimum(ends, _HIGHEST).astype(np.int32)

    return Tree(Segs(x1, y1, x2, y2, segs.side), tree.starts, tree.nodes, tree.partners)


@step
def _slide_to_column(x: int, line_x: int, line_y: int, slope: float) -> Point:
    """Return the lattice point nearest a line, in the whole columns on either side of `x`.

    All points between two columns agree, or else go to the nearer one, so segs never change order.
    """
    left = x & _WHOLE_PART
    best = (left, 0)
    least = math.inf

    # If `x` is itself whole, its own column is the only one.
    for column in range(left, x + UNIT, UNIT):
        exact_y = (line_y + (column - line_x) * slope) / UNIT
        whole_y = nearest(exact_y)
        miss = abs(exact_y - whole_y) + _SLIDE_COST * abs(column - x)
        if miss < least:
            best = (column, whole_y * UNIT)
            least = miss
    return best


@step
def _round_vertex(line: Ray, x: int, y: int) -> Point:
    """Return the lattice point for a vertex that lies on a linedef."""
    if not has_fraction(x, y):
        return x, y

    if abs(line.dx) >= abs(line.dy):
        return _slide_to_column(x, line.x, line.y, line.dy / line.dx)

    # A steep line is a shallow one with x and y swapped.
    y, x = _slide_to_column(y, line.y, line.x, line.dx / line.dy)
    return x, y


@step
def _gives_way(lines: Lines, segs: Segs, first: int, side: int) -> bool:
    """Tell whether a subsector's first seg has no length, and a seg of `side` may replace it.

    The first seg names the subsector's sector, so only a seg of the same sector may.
    """
    x1, y1, x2, y2 = ends_of(segs, first)
    if x1 != x2 or y1 != y2:
        return False
    return sector_of(lines, wide(segs.side[first])) == sector_of(lines, side)


@kernel
def _round_segs(lines: Lines, segs: Segs, starts: Indices, out: Segs, out_starts: Indices) -> None:
    """Write the rounded segs of each subsector, which always keeps at least one."""
    count = 0
    for subsector in range(len(starts) - 1):
        first = count
        for seg in range(starts[subsector], starts[subsector + 1]):
            side = wide(segs.side[seg])
            line = ray_of(lines, line_of(side))
            x1, y1, x2, y2 = ends_of(segs, seg)
            x1, y1 = _round_vertex(line, x1, y1)
            x2, y2 = _round_vertex(line, x2, y2)

            is_first = count == first
            has_length = x1 != x2 or y1 != y2
            if not is_first and not has_length:
                continue

            if not is_first and _gives_way(lines, out, first, side):
                put_seg(out, first, (x1, y1, x2, y2), side)
            else:
                put_seg(out, count, (x1, y1, x2, y2), side)
                count += 1

        out_starts[subsector + 1] = count
