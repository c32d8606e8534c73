"""Numbering the vertices of segs, since the tree holds only their coordinates."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, intern, point_key
from nodeforge.doom.model.level import Lines, Points
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import Segs, Tree, ends_of


class Numbering(NamedTuple):
    """Each seg's two vertices. Numbers from `base` up are rows of `added`."""

    v1: Indices
    v2: Indices
    base: int
    added: Points


def number_vertices(lines: Lines, tree: Tree, base: int) -> Numbering:
    """Give every seg end a vertex: the linedef's own where it can, else a new one."""
    closed = tree.partners is not None

    # In a closed outline each seg ends on the next one's start, so it adds one vertex at most.
    most_added = tree.seg_count if closed else 2 * tree.seg_count
    v1, v2 = np.empty((2, tree.seg_count), np.int32)
    added_x, added_y = np.empty((2, most_added), np.int64)
    numbering = Numbering(v1, v2, base, Points(added_x, added_y))

    if closed:
        most_on_lines = min(base, 2 * len(lines.x1))
        known = empty_lookup(most_added + most_on_lines)
        added = _number_outlines(lines, tree.segs, tree.starts, known, numbering)
    else:
        added = _number_walls(lines, tree.segs, empty_lookup(most_added), numbering)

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
    """Return the vertex at a point of a line, and the new count of added vertices.

    Points share a vertex only if they have the same `owner`.
    """
    x, y = point
    if line != NONE:
        # Either end is as likely as the other, so one branch serves for both.
        is_start = (x == lines.x1[line]) & (y == lines.y1[line])
        is_end = (x == lines.x2[line]) & (y == lines.y2[line])
        own = is_start * wide(lines.v1[line]) + (not is_start) * wide(lines.v2[line])
        if is_start | is_end:
            return own, added

    next_free = out.base + added
    vertex = intern(known, point_key(x, y), owner, next_free)
    if vertex < next_free:  # the point had a vertex already
        return vertex, added

    out.added.x[added] = x
    out.added.y[added] = y
    return vertex, added + 1


@kernel
def _number_walls(lines: Lines, segs: Segs, known: Lookup, out: Numbering) -> int:
    """Number the segs of a tree without minisegs, and return how many vertices were added.

    A split vertex is shared between the sides of its line and with nothing else, because
    ports move a split vertex back onto its line, and polyobjects carry theirs away.
    """
    added = 0
    for seg in range(len(segs.side)):
        x1, y1, x2, y2 = ends_of(segs, seg)
        line = line_of(wide(segs.side[seg]))
        out.v1[seg], added = _vertex_at(lines, line, (x1, y1), line, known, out, added)
        out.v2[seg], added = _vertex_at(lines, line, (x2, y2), line, known, out, added)
    return added


@kernel
def _number_outlines(
    lines: Lines, segs: Segs, starts: Indices, known: Lookup, out: Numbering
) -> int:
    """Number the segs of a closed tree, and return how many vertices were added.

    Vertices are shared by position, and each seg ends on the vertex that starts the next.
    """
    # Enter the linedefs' own vertices first, so that minisegs use them too.
    for line in range(len(lines.x1)):
        intern(known, point_key(lines.x1[line], lines.y1[line]), NONE, wide(lines.v1[line]))
        intern(known, point_key(lines.x2[line], lines.y2[line]), NONE, wide(lines.v2[line]))

    added = 0
    for subsector in range(len(starts) - 1):
        first = starts[subsector]
        end = starts[subsector + 1]
        for seg in range(first, end):
            line = line_of(wide(segs.side[seg]))
            start = wide(segs.x1[seg]), wide(segs.y1[seg])
            vertex, added = _vertex_at(lines, line, start, NONE, known, out, added)

            previous = seg - 1 if seg > first else end - 1
            out.v1[seg] = vertex
            out.v2[previous] = vertex
    return added
