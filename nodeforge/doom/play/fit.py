"""Whether an old tree was built for the lines that a map has now, line by line.

Editing a map leaves its old lumps stale, and then they say nothing of how that place should play.
But old builders were sloppy too. They round split vertices by a unit or two, drop some segs, and
leave others far on the wrong side of a partition. Maps have been played so for decades. So only
positive evidence marks a line as edited.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.checks.clashes import find_clashes
from nodeforge.doom.checks.grid import grid_of
from nodeforge.doom.checks.segs import Fit, measure_fit, uncovered_sides
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.geometry import cross, length
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import (
    BOTTOM,
    LEFT,
    RIGHT,
    TOP,
    Boxes,
    Nodes,
    Segs,
    ends_of,
    partition_of,
)
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.play.turns import lines_at_moved_vertices, stray_angles

_SLOPPY = 6 * UNIT
"""How far off a builder may be. An editor's finest usual grid is 8 units."""

_MISPLACED = 8.0 * UNIT
"""A seg this far on the wrong side of a partition is more than any builder's rounding."""

_SCRAMBLED_SHARE = 0.1
"""Of the ordinary segs. Less would disown the trees of sloppy builders."""


class _Astray(NamedTuple):
    """One row per seg."""

    outside_box: Flags  # that of its subsector
    misplaced: Flags  # on the wrong side of a partition above it


class Edits(NamedTuple):
    """What an old tree shows of a map's history."""

    lines: Flags  # by linedef: it has been added or moved since
    is_scrambled: bool  # the partitions are not those of these segs, so the tree never worked
    turns: Indices  # by side: the angle that its segs were given on purpose, or NONE


def find_edits(level: Level, stored: StoredTree) -> Edits:
    """Compare a tree with the lines that it should have been built for."""
    tree = stored.tree
    sides = tree.segs.side
    is_wall = sides != NONE

    astray = _Astray(*np.zeros((2, tree.seg_count), np.bool_))
    path, taken = np.empty((2, len(tree.nodes.x) + 1), np.int32)
    _find_astray(tree.segs, tree.starts, tree.nodes, stored.boxes, path, taken, astray)

    fit = measure_fit(level, tree)
    is_off_line = np.maximum(fit.start_off, fit.end_off) > _SLOPPY
    edited = _added_lines(level, fit, int(line_of(sides.max())))
    edited[line_of(sides[is_wall & (is_off_line | astray.outside_box)])] = True

    turns = stray_angles(level, stored)
    edited |= lines_at_moved_vertices(level, turns)
    turns[edited.repeat(2)] = NONE

    # Builders took the most liberties with self-referencing lines.
    is_ordinary = is_wall & (level.lines.front != level.lines.back)[line_of(sides)]
    misplaced = np.count_nonzero(astray.misplaced & is_ordinary)
    is_scrambled = misplaced > _SCRAMBLED_SHARE * np.count_nonzero(is_ordinary)
    return Edits(edited, bool(is_scrambled), turns)


def is_built_for(level: Level, stored: StoredTree) -> bool:
    """Tell whether no line has been edited since the tree was built."""
    return not find_edits(level, stored).lines.any()


def _added_lines(level: Level, fit: Fit, last_with_segs: int) -> Flags:
    """Flag the lines that need segs, and that the tree has never heard of.

    An editor gives a new line the next number. A builder drops a side anywhere.
    """
    added = np.zeros(level.line_count, np.bool_)
    if last_with_segs == level.line_count - 1:
        return added

    lines = level.lines
    is_long = np.abs(lines.x2 - lines.x1) + np.abs(lines.y2 - lines.y1) > _SLOPPY
    added[:] = uncovered_sides(level, fit).reshape(-1, 2).any(axis=1) & is_long
    added[: last_with_segs + 1] = False

    # Of two lines that overlap, a builder may give segs to only one.
    clashes = find_clashes(level, grid_of(level))
    added[np.append(clashes.one, clashes.other)[np.tile(clashes.overlap != 0, 2)]] = False
    return added


@kernel
def _find_astray(
    segs: Segs,
    starts: Indices,
    nodes: Nodes,
    boxes: Boxes,
    path: Indices,
    taken: Indices,
    out: _Astray,
) -> None:
    """Walk the tree depth first. `taken` counts the children done, for each node of the path."""
    if len(nodes.x) == 0:
        return

    height = 1
    path[0] = len(nodes.x) - 1
    taken[0] = 0

    # Each node is seen three times: before each child, and after both.
    for _ in range(3 * len(nodes.x)):
        if height == 0:
            break
        top = height - 1
        if taken[top] == 2:
            height -= 1
            continue

        slot = wide(taken[top])
        child = wide(nodes.back[path[top]] if slot else nodes.front[path[top]])
        taken[top] += 1
        if child >= 0:
            path[height] = child
            taken[height] = 0
            height += 1
            continue

        for seg in range(starts[~child], starts[~child + 1]):
            out.outside_box[seg] = _is_outside(segs, seg, boxes[path[top], slot])
            out.misplaced[seg] = _is_misplaced(segs, seg, nodes, path[:height], taken)


@step
def _is_outside(segs: Segs, seg: int, box: Indices) -> bool:
    x1, y1, x2, y2 = ends_of(segs, seg)
    above = max(y1, y2) - wide(box[TOP]) * UNIT
    below = wide(box[BOTTOM]) * UNIT - min(y1, y2)
    left = wide(box[LEFT]) * UNIT - min(x1, x2)
    right = max(x1, x2) - wide(box[RIGHT]) * UNIT
    return max(above, below, left, right) > _SLOPPY


@step
def _is_misplaced(segs: Segs, seg: int, nodes: Nodes, path: Indices, taken: Indices) -> bool:
    x1, y1, x2, y2 = ends_of(segs, seg)
    for depth in range(len(path)):
        ray = partition_of(nodes, wide(path[depth]))
        in_front_by = cross(ray, (x1 + x2) // 2, (y1 + y2) // 2)
        wrong_by = -in_front_by if taken[depth] == 1 else in_front_by
        if wrong_by > 0 and wrong_by > _MISPLACED * length(ray.dx, ray.dy):
            return True
    return False
