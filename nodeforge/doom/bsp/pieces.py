"""The parts of linedefs that travel down the tree, and how a partition divides them."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.model.geometry import Ray, along, cross, length, nearest
from nodeforge.doom.model.level import Lines, ray_of
from nodeforge.doom.model.units import Fixed

FRONT, BACK, BOTH = 1, 2, 3

ON_LINE = 2.0
"""How near a point must be to count as on a line, in 65536ths of a unit.

Split vertices are stored to 1/65536, so they miss their own lines by up to 0.71 of that.
"""

Ends = tuple[int, int, int, int]


class Pieces(NamedTuple):
    """One row per part of a linedef, running the way that the linedef does.

    The two sides of a line stay in one row until a partition runs along it. That is a
    third less to score, and a cut gives both sides the same vertex.
    """

    x1: Fixed
    y1: Fixed
    x2: Fixed
    y2: Fixed
    line: Indices  # NONE for a guard that is no linedef
    faces: Indices  # FRONT, BACK or BOTH


class Span(NamedTuple):
    """The rows from `first` up to, but not including, `last`."""

    first: int
    last: int


def empty_pieces(count: int) -> Pieces:
    return Pieces(*np.empty((6, count), np.int32))


@step
def rows_of(span: Span) -> range:
    return range(unsigned(span.first), unsigned(span.last))


@step
def piece_ends(pieces: Pieces, row: int) -> Ends:
    return wide(pieces.x1[row]), wide(pieces.y1[row]), wide(pieces.x2[row]), wide(pieces.y2[row])


@step
def seg_ends(pieces: Pieces, row: int) -> Ends:
    """Return the ends of a one-faced piece, in the order that puts its face on the right."""
    x1, y1, x2, y2 = piece_ends(pieces, row)
    return (x2, y2, x1, y1) if pieces.faces[row] == BACK else (x1, y1, x2, y2)


@step
def side_number(pieces: Pieces, row: int) -> int:
    return 2 * wide(pieces.line[row]) + int(pieces.faces[row] == BACK)


@step
def put_piece(pieces: Pieces, row: int, ends: Ends, line: int, faces: int) -> None:
    pieces.x1[row], pieces.y1[row], pieces.x2[row], pieces.y2[row] = ends
    pieces.line[row], pieces.faces[row] = line, faces


@step
def copy_pieces(source: Pieces, span: Span, target: Pieces, first: int) -> int:
    """Copy rows to `first` and onward, and return where they end."""
    end = first
    for row in rows_of(span):
        ends, line, faces = piece_ends(source, row), source.line[row], source.faces[row]
        put_piece(target, unsigned(end), ends, wide(line), wide(faces))
        end += 1
    return end


@step
def slack_of(partition: Ray) -> float:
    return ON_LINE * length(partition.dx, partition.dy)


@step
def reach(partition: Ray, slack: float, ends: Ends) -> int:
    """Return which sides of the partition the ends are clear on: FRONT, BACK, BOTH or 0."""
    start, end = cross(partition, ends[0], ends[1]), cross(partition, ends[2], ends[3])
    return FRONT * ((start > slack) | (end > slack)) + BACK * ((start < -slack) | (end < -slack))


@step
def facing(partition: Ray, ends: Ends, faces: int) -> int:
    """Return which sides of the partition a piece that lies on it looks into."""
    if faces == BOTH or along(partition, ends[2] - ends[0], ends[3] - ends[1]) > 0:
        return faces
    return BOTH - faces


@step
def divides(pieces: Pieces, span: Span, partition: Ray) -> bool:
    """Tell exactly whether the partition would leave segs on both of its sides."""
    slack, seen = slack_of(partition), 0
    for row in rows_of(span):
        ends = piece_ends(pieces, row)
        seen |= reach(partition, slack, ends) or facing(partition, ends, wide(pieces.faces[row]))
        if seen == BOTH:
            return True
    return False


@step
def _crossing(lines: Lines, line: int, ends: Ends, partition: Ray) -> tuple[int, int]:
    """Cut the whole linedef, not the piece, so that rounding never adds up."""
    x1, y1, x2, y2 = ends
    whole = Ray(x1, y1, x2 - x1, y2 - y1) if line == NONE else ray_of(lines, line)
    start = cross(partition, whole.x, whole.y)
    end = cross(partition, whole.x + whole.dx, whole.y + whole.dy)
    share = start / (start - end)
    x, y = whole.x + nearest(share * whole.dx), whole.y + nearest(share * whole.dy)
    return min(max(x, min(x1, x2)), max(x1, x2)), min(max(y, min(y1, y2)), max(y1, y2))


@step
def divide(
    lines: Lines, pieces: Pieces, span: Span, partition: Ray, spare: Pieces
) -> tuple[int, int]:
    """Rewrite the span as the back's pieces and then the front's. Return where each ends.

    The span may grow to twice its size, so it must be the last in its table.
    """
    slack, back, front = slack_of(partition), span.first, 0
    for row in rows_of(span):
        ends, line, faces = piece_ends(pieces, row), wide(pieces.line[row]), wide(pieces.faces[row])
        front_ends, back_ends, front_faces, back_faces = ends, ends, faces, faces
        sides = reach(partition, slack, ends)
        if sides == BOTH:
            x, y = _crossing(lines, line, ends, partition)
            front_ends, back_ends = (ends[0], ends[1], x, y), (x, y, ends[2], ends[3])
            if cross(partition, ends[0], ends[1]) < 0:
                front_ends, back_ends = back_ends, front_ends
        elif sides == 0:
            sides = facing(partition, ends, faces)
            if faces == BOTH:
                front_faces = facing(partition, ends, FRONT)
                back_faces = BOTH - front_faces
        # The side cannot be predicted, so write to both and keep what belongs.
        put_piece(spare, unsigned(front), front_ends, line, front_faces)
        put_piece(pieces, unsigned(back), back_ends, line, back_faces)
        front, back = front + (sides & FRONT), back + (sides >> 1)
    return back, copy_pieces(spare, Span(0, front), pieces, back)
