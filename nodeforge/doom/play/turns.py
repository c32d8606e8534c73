"""Sides whose segs were turned on purpose, as for an endless horizon.

Vanilla draws a wall by its seg's stored angle. Some builders, and some authors by hand, give that
another direction than the line's. But the same happens by accident if a vertex is moved and the
nodes are not built again: the segs follow the vertex, and keep their old angles.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, runs, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.effects import TURNED
from nodeforge.doom.model.geometry import binary_angle, length
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.tree import Segs, ends_of
from nodeforge.doom.model.units import UNIT

_FULL_TURN = 1 << 16
_PER_RADIAN = _FULL_TURN / 6.283185307179586

_LEAST_TURN = _FULL_TURN // 180  # two degrees; less is within what a builder's tables can be off
_LEAST_SWING = 4.0 * UNIT  # of a seg's end; less is within what rounding a split can do
_SLIGHT = 0.72  # the cosine of just under 45 degrees; an edit that turns more shows in the boxes
_FARTHEST_MOVE = 4  # times the two lines' lengths; farther than that, any two lines meet
_MOST_NEIGHBOURS = 8  # at one vertex, which bounds the work
_UNSEEN = -2  # no seg of the side has been met yet


def stray_angles(level: Level, stored: StoredTree) -> Indices:
    """Return, by side, the angle that its segs agree on if that is not the line's, or else NONE."""
    angles = np.full(2 * level.line_count, NONE, np.int32)
    if stored.format.has_seg_angles:
        stored_angles = stored.seg_records["angle"].astype(np.int32)
        covered = np.zeros(len(angles))
        _find_stray_angles(level.lines, stored.tree.segs, stored_angles, covered, angles)

        # A special turns these, for as long as the line has it.
        if level.effects:
            angles[level.lines_with(TURNED).repeat(2)] = NONE
    return angles


def lines_at_moved_vertices(level: Level, angles: Indices) -> Flags:
    """Flag the lines whose stray angles are explained by a vertex that was moved.

    Both a stray line and a neighbour are followed from their far ends, at their stored angles. If
    the vertex between them was moved, they meet where it used to be:

        a . . . . . x      The wall a-b still has the angle that it had before its end
        | `  .      :      was dragged from x.
        |      `  . b
        +-----------c
    """
    lines = level.lines
    moved = np.zeros(level.line_count, np.bool_)
    stray_sides = np.flatnonzero(angles != NONE)
    if not len(stray_sides):
        return moved

    # The direction that each line had, as a unit vector. A back side runs against its line.
    dx = (lines.x2 - lines.x1).astype(np.float64)
    dy = (lines.y2 - lines.y1).astype(np.float64)
    lengths = np.maximum(np.sqrt(dx * dx + dy * dy), 1.0)
    directions = np.column_stack([dx, dy]) / lengths[:, np.newaxis]
    radians = angles[stray_sides] / _PER_RADIAN + is_back(stray_sides) * np.pi
    directions[line_of(stray_sides)] = np.column_stack([np.cos(radians), np.sin(radians)]).round(6)

    # One row for each end of each line: its vertex, its far end, and the way from there.
    vertex = np.append(lines.v2, lines.v1)
    far = np.column_stack([np.append(lines.x1, lines.x2), np.append(lines.y1, lines.y2)])
    way = np.concatenate([directions, -directions])
    line = np.tile(np.arange(level.line_count), 2)

    # Pair each end of a stray line with the other ends at its vertex.
    order = np.argsort(vertex, kind="stable")
    stray_ends = np.flatnonzero(np.isin(line, line_of(stray_sides)))
    firsts = np.searchsorted(vertex[order], vertex[stray_ends])
    counts = np.minimum(np.bincount(vertex)[vertex[stray_ends]], _MOST_NEIGHBOURS)
    own = stray_ends.repeat(counts)
    other = order[runs(firsts, counts)]

    # Solve far[own] + t way[own] = far[other] + u way[other].
    gap = (far[other] - far[own]).astype(np.float64)
    sine = _crossed(way[own], way[other])
    sine[np.abs(sine) < _LEAST_TURN / _PER_RADIAN] = np.nan
    t = _crossed(gap, way[other]) / sine
    u = _crossed(gap, way[own]) / sine

    reach = _FARTHEST_MOVE * (lengths[line[own]] + lengths[line[other]])
    meets = (np.minimum(t, u) > _LEAST_SWING) & (np.maximum(t, u) < reach)
    is_slight = (dx * directions[:, 0] + dy * directions[:, 1]) / lengths > _SLIGHT
    moved[line[own[meets & is_slight[line[own]]]]] = True
    return moved


def _crossed(one: Floats, other: Floats) -> Floats:
    products: Floats = one[:, 0] * other[:, 1] - one[:, 1] * other[:, 0]
    return products


@step
def _turn_between(one: int, other: int) -> int:
    """Return by how much two angles differ, the shorter way round."""
    return abs((one - other + _FULL_TURN // 2) % _FULL_TURN - _FULL_TURN // 2)


@kernel
def _find_stray_angles(
    lines: Lines, segs: Segs, stored: Indices, covered: Floats, angles: Indices
) -> None:
    for side in range(len(angles)):
        angles[side] = _UNSEEN

    for seg in range(len(segs.side)):
        side = wide(segs.side[seg])
        x1, y1, x2, y2 = ends_of(segs, seg)
        covered[side] += length(x2 - x1, y2 - y1)

        if angles[side] == _UNSEEN:
            angles[side] = stored[seg]
        elif angles[side] != NONE and _turn_between(angles[side], stored[seg]) >= _LEAST_TURN:
            angles[side] = NONE

    for side in range(len(angles)):
        _, _, dx, dy = ray_of(lines, line_of(side))
        own = binary_angle(-dx, -dy) if is_back(side) else binary_angle(dx, dy)
        turn = _turn_between(angles[side], own)
        swing = turn / _PER_RADIAN * covered[side]
        if angles[side] < 0 or turn < _LEAST_TURN or swing < _LEAST_SWING:
            angles[side] = NONE
