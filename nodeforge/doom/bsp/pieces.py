"""Pieces: the parts of linedefs that travel down the tree, and how a partition divides them.

The front of a partition is on its right. A piece goes to the side that it lies on, and is cut if
it lies on both. A piece on the partition itself goes to the side that it faces, so a two-sided
one parts there into its two segs:

            back    ^    front
        a-----------|-----------b     cut in two
                  <-|->               on the partition: one face to each side
                    |   c-------d     whole, to the front
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.model.geometry import Ray, along, cross, length, nearest
from nodeforge.doom.model.level import Lines, ray_of
from nodeforge.doom.model.sides import Number, side_of
from nodeforge.doom.model.units import Fixed

# Sets of sides, as bits: the faces of a piece, or the sides of a partition.
NEITHER = 0
FRONT = 1
BACK = 2
BOTH = FRONT | BACK

ON_LINE = 2.0
"""How near a point must be to count as on a line, in 65536ths of a unit.

Split vertices are stored to 1/65536, so they miss their own lines by up to 0.71 of that.
"""

Point = tuple[int, int]
Ends = tuple[int, int, int, int]  # x1, y1, x2, y2


class Pieces(NamedTuple):
    """One row per part of a linedef, running the way that the linedef does.

    The two sides of a line stay in one row until a partition runs along it. That is a
    third less to score, and a cut gives both sides the same vertex.
    """

    x1: Fixed
    y1: Fixed
    x2: Fixed
    y2: Fixed
    line: Indices  # NONE for a guard
    faces: Indices  # the sides of the linedef that get a seg: FRONT, BACK or BOTH


class Span(NamedTuple):
    """The rows from `first` up to, but not including, `end`."""

    first: int
    end: int


def empty_pieces(count: int) -> Pieces:
    return Pieces(*np.empty((len(Pieces._fields), count), np.int32))


@step
def size_of(span: Span) -> int:
    return span.end - span.first


@step
def worst_end(span: Span) -> int:
    """Return where the span would end if a partition cut every piece of it in two."""
    return span.end + size_of(span)


@step
def rows_of(span: Span) -> range:
    """Return the span's rows, unsigned for the sake of hot loops."""
    return range(unsigned(span.first), unsigned(span.end))


@step
def piece_ends(pieces: Pieces, row: int) -> Ends:
    return wide(pieces.x1[row]), wide(pieces.y1[row]), wide(pieces.x2[row]), wide(pieces.y2[row])


@step
def seg_ends(pieces: Pieces, row: int) -> Ends:
    """Return the ends of a one-faced piece, in the order that puts its face on the right."""
    x1, y1, x2, y2 = piece_ends(pieces, row)
    if pieces.faces[row] == BACK:
        return x2, y2, x1, y1
    return x1, y1, x2, y2


@step
def side_number(pieces: Pieces, row: int) -> int:
    """Return the side of its linedef that a one-faced piece is."""
    return side_of(wide(pieces.line[row]), pieces.faces[row] == BACK)


@step
def segs_in(pieces: Pieces, row: int) -> int:
    """Return how many segs a piece stands for: one for each face."""
    return 2 if pieces.faces[row] == BOTH else 1


@step
def put_piece(pieces: Pieces, row: int, ends: Ends, line: int, faces: int) -> None:
    pieces.x1[row], pieces.y1[row], pieces.x2[row], pieces.y2[row] = ends
    pieces.line[row] = line
    pieces.faces[row] = faces


@step
def copy_pieces(source: Pieces, span: Span, target: Pieces, first: int) -> int:
    """Copy rows to `first` and onward, and return where they end."""
    end = first
    for row in rows_of(span):
        ends = piece_ends(source, row)
        put_piece(target, unsigned(end), ends, wide(source.line[row]), wide(source.faces[row]))
        end += 1
    return end


@step
def slack_of(partition: Ray) -> float:
    """Return the largest cross product with the partition that still counts as on it."""
    return ON_LINE * length(partition.dx, partition.dy)


@step
def _sides_reached(partition: Ray, slack: float, ends: Ends) -> int:
    """Return the sides of the partition that an end is clearly on: NEITHER if both are on it."""
    x1, y1, x2, y2 = ends
    start = cross(partition, x1, y1)
    end = cross(partition, x2, y2)

    in_front = (start > slack) | (end > slack)
    behind = (start < -slack) | (end < -slack)
    return FRONT * in_front + BACK * behind


@step
def _opposite(side: int) -> int:
    """Return BACK for FRONT, and FRONT for BACK."""
    return BOTH - side


@step
def _sides_faced(partition: Ray, ends: Ends, faces: int) -> int:
    """Return the sides of the partition that a piece which lies on it looks into."""
    if faces == BOTH:
        return faces

    x1, y1, x2, y2 = ends
    runs_same_way = along(partition, x2 - x1, y2 - y1) > 0
    return faces if runs_same_way else _opposite(faces)


@step
def sides_taken(pieces: Pieces, row: int, partition: Ray, slack: float) -> int:
    """Return the sides of the partition that would get a seg of this piece."""
    ends = piece_ends(pieces, row)
    sides = _sides_reached(partition, slack, ends)
    if sides == NEITHER:
        return _sides_faced(partition, ends, wide(pieces.faces[row]))
    return sides


@step
def sides_of_span(pieces: Pieces, span: Span, partition: Ray) -> int:
    """Return exactly the sides of the partition that would get segs of the span."""
    slack = slack_of(partition)
    seen = NEITHER
    for row in rows_of(span):
        seen |= sides_taken(pieces, row, partition, slack)
        if seen == BOTH:
            break
    return seen


@step
def divides(pieces: Pieces, span: Span, partition: Ray) -> bool:
    """Tell whether the partition would leave segs on both of its sides."""
    return sides_of_span(pieces, span, partition) == BOTH


@step
def cuts_any(pieces: Pieces, span: Span, partition: Ray) -> bool:
    """Tell whether any one piece would go to both sides of the partition."""
    slack = slack_of(partition)
    for row in rows_of(span):
        if sides_taken(pieces, row, partition, slack) == BOTH:
            return True
    return False


@step
def count_halves(pieces: Pieces, span: Span, partition: Ray) -> tuple[int, int]:
    """Count the pieces that would go in front and behind. A cut one counts for both."""
    slack = slack_of(partition)
    front = 0
    back = 0
    for row in rows_of(span):
        sides = sides_taken(pieces, row, partition, slack)
        front += (sides & FRONT) != 0
        back += (sides & BACK) != 0
    return front, back


@step
def _clamp_between(value: int, one: int, other: int) -> int:
    low = min(one, other)
    high = max(one, other)
    return min(max(value, low), high)


@step
def cut_piece(lines: Lines, line: int, ends: Ends, partition: Ray) -> tuple[Ends, Ends]:
    """Cut a piece where it crosses the partition. Return the back half and the front half."""
    x1, y1, x2, y2 = ends

    # Measure along the whole linedef, not the piece, so that rounding never adds up.
    whole = Ray(x1, y1, x2 - x1, y2 - y1) if line == NONE else ray_of(lines, line)
    start = cross(partition, whole.x, whole.y)
    end = cross(partition, whole.x + whole.dx, whole.y + whole.dy)
    share = start / (start - end)

    # The piece's own ends were rounded, so the linedef may cross just outside them.
    x = _clamp_between(whole.x + nearest(share * whole.dx), x1, x2)
    y = _clamp_between(whole.y + nearest(share * whole.dy), y1, y2)

    first_half = (x1, y1, x, y)
    second_half = (x, y, x2, y2)
    if cross(partition, x1, y1) < 0:
        return first_half, second_half
    return second_half, first_half


@step
def divide(
    lines: Lines, pieces: Pieces, span: Span, partition: Ray, spare: Pieces
) -> tuple[Span, Span]:
    """Rewrite the span as the back's pieces and then the front's. Return those two spans.

    The span may grow to twice its size, so it must be the last in its table.
    """
    slack = slack_of(partition)

    # The back's pieces overwrite rows that have been read. The front's wait in `spare`.
    back_end = span.first
    front_count = 0

    for row in rows_of(span):
        ends = piece_ends(pieces, row)
        line = wide(pieces.line[row])
        faces = wide(pieces.faces[row])
        back_ends = front_ends = ends
        back_faces = front_faces = faces

        sides = _sides_reached(partition, slack, ends)
        if sides == BOTH:
            back_ends, front_ends = cut_piece(lines, line, ends, partition)
        elif sides == NEITHER:
            sides = _sides_faced(partition, ends, faces)
            if faces == BOTH:
                front_faces = _sides_faced(partition, ends, FRONT)
                back_faces = _opposite(front_faces)

        # The processor cannot predict the side, so write to both and keep what belongs.
        put_piece(spare, unsigned(front_count), front_ends, line, front_faces)
        put_piece(pieces, unsigned(back_end), back_ends, line, back_faces)
        front_count += (sides & FRONT) != 0
        back_end += (sides & BACK) != 0

    front_end = copy_pieces(spare, Span(0, front_count), pieces, back_end)
    return Span(span.first, back_end), Span(back_end, front_end)


@step
def front_of(node: int) -> int:
    """Number a side of a node as a linedef's is: twice the node, plus 1 for its back."""
    return 2 * node


@step
def back_of(node: int) -> int:
    return 2 * node + 1


@step
def node_of(node_side: Number) -> Number:
    """Return the node that a side belongs to. NONE stays NONE."""
    node: Number = node_side >> 1
    return node


@step
def is_behind(node_side: int) -> bool:
    """Tell whether this is the back of its node."""
    return node_side & 1 == 1
