"""The columns of a seg record that the tree does not hold: vertex numbers, angle and offset."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, intern, point_key
from nodeforge.doom.model.geometry import binary_angle, length, nearest
from nodeforge.doom.model.level import Lines, Points, ray_of
from nodeforge.doom.model.tree import Segs, Tree, ends_of
from nodeforge.doom.model.units import UNIT


class Numbering(NamedTuple):
    """Each seg's two vertices. Numbers from `base` up are rows of `added`."""

    v1: Indices
    v2: Indices
    base: int
    added: Points


def number_vertices(lines: Lines, tree: Tree, base: int) -> Numbering:
    """Give every seg end a vertex: the linedef's own where it can, else a new one."""
    count, closed = tree.seg_count, tree.partners is not None
    room = count if closed else 2 * count
    v1, v2 = np.empty((2, count), np.int32)
    numbering = Numbering(v1, v2, base, Points(*np.empty((2, room), np.int64)))
    if closed:
        known = empty_lookup(room + min(base, 2 * len(lines.x1)))
        added = _number_outlines(lines, tree.segs, tree.starts, known, numbering)
    else:
        added = _number_walls(lines, tree.segs, empty_lookup(room), numbering)
    return numbering._replace(added=take(numbering.added, slice(added)))


@step
def _vertex_at(
    lines: Lines,
    line: int,
    point: tuple[int, int],
    owner: int,
    known: Lookup,
    out: Numbering,
    added: int,
) -> tuple[int, int]:
    """Return the point's vertex, and the new count of added ones."""
    x, y = point
    if line != NONE and x == lines.x1[line] and y == lines.y1[line]:
        return wide(lines.v1[line]), added
    if line != NONE and x == lines.x2[line] and y == lines.y2[line]:
        return wide(lines.v2[line]), added
    vertex = intern(known, point_key(x, y), owner, out.base + added)
    if vertex < out.base + added:
        return vertex, added
    out.added.x[added], out.added.y[added] = x, y
    return vertex, added + 1


@kernel
def _number_walls(lines: Lines, segs: Segs, known: Lookup, out: Numbering) -> int:
    """Share a split vertex between the sides of its line and with nothing else.

    Ports move a split vertex back onto its line, and polyobjects carry theirs away.
    """
    added = 0
    for seg in range(len(segs.side)):
        x1, y1, x2, y2 = ends_of(segs, seg)
        line = segs.side[seg] >> 1
        out.v1[seg], added = _vertex_at(lines, line, (x1, y1), line, known, out, added)
        out.v2[seg], added = _vertex_at(lines, line, (x2, y2), line, known, out, added)
    return added


@kernel
def _number_outlines(
    lines: Lines, segs: Segs, starts: Indices, known: Lookup, out: Numbering
) -> int:
    """Share vertices by position, and end each seg on the vertex that starts the next."""
    for line in range(len(lines.x1)):
        intern(known, point_key(lines.x1[line], lines.y1[line]), NONE, wide(lines.v1[line]))
        intern(known, point_key(lines.x2[line], lines.y2[line]), NONE, wide(lines.v2[line]))
    added = 0
    for subsector in range(len(starts) - 1):
        first, last = starts[subsector], starts[subsector + 1]
        for seg in range(first, last):
            start = wide(segs.x1[seg]), wide(segs.y1[seg])
            vertex, added = _vertex_at(lines, segs.side[seg] >> 1, start, NONE, known, out, added)
            out.v1[seg] = out.v2[seg - 1 if seg > first else last - 1] = vertex
    return added


def angles_and_offsets(lines: Lines, segs: Segs) -> tuple[Indices, Indices]:
    angles, offsets = np.empty((2, len(segs.side)), np.int32)
    _fill_angles_and_offsets(lines, segs, angles, offsets)
    return angles, offsets


@kernel
def _fill_angles_and_offsets(lines: Lines, segs: Segs, angles: Indices, offsets: Indices) -> None:
    """Take the angle from the linedef: a short seg with rounded ends would skew the texture."""
    for seg in range(len(segs.side)):
        x, y, dx, dy = ray_of(lines, segs.side[seg] >> 1)
        if segs.side[seg] & 1:
            x, y, dx, dy = x + dx, y + dy, -dx, -dy
        angles[seg] = binary_angle(dx, dy)
        offsets[seg] = nearest(length(segs.x1[seg] - x, segs.y1[seg] - y) / UNIT)
