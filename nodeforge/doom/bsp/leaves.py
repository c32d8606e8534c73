"""Convex sets of segs that are still unfit for one subsector.

That is so in three cases: two segs lie on top of each other, the segs face different sectors (the
leaf is "mixed"), or there are too many. The last two are cut along a chord, which is a partition
from one vertex of the leaf to another that follows no linedef:

    a-----b-----c     The walls e-f-a-b face sector 0, and b-c-d-e face sector 1.
    |  0  :  1  |     The map has no line from b to e, so a chord takes its place.
    f-----e-----d

Every piece here has one face, since a two-sided piece would not be convex.
"""

from nodeforge.core.arrays import NONE, Indices, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.choose import NO_PARTITION, Work, is_partition, middle_cut
from nodeforge.doom.bsp.pieces import (
    BACK,
    Pieces,
    Span,
    divides,
    piece_ends,
    put_piece,
    seg_ends,
    side_number,
    sides_taken,
    size_of,
    slack_of,
)
from nodeforge.doom.model.geometry import Ray, along, length
from nodeforge.doom.model.level import Lines, ray_of, sector_of

_MAX_MIXED = 64
"""The searches over a mixed leaf are cubic, so they look at no more segs than this."""


@step
def partition_convex(work: Work, span: Span) -> tuple[Ray, bool]:
    """Return the partition that a convex span needs, or NO_PARTITION if it is a good subsector.

    Also return whether it is for an overlap. If so, the seg that must go is in the first row.
    """
    lines = work.lines
    pieces = work.pieces

    cut = middle_cut(pieces, span)
    if is_partition(cut):
        return cut, False

    mixed = _is_mixed(lines, pieces, span)
    if mixed:
        _lead_with_main_sector(lines, pieces, span)

    row = _overlapping_row(lines, work.carriers.id, pieces, span)
    if row != NONE:
        return shove(lines, pieces, span, row), True

    if 0 < work.tuning.max_leaf < size_of(span):
        return _halving_chord(pieces, span), False

    if mixed:
        return _separating_chord(lines, pieces, span), False
    return NO_PARTITION, False


@step
def is_good_subsector(work: Work, pieces: Pieces, span: Span) -> bool:
    """Tell whether a convex span faces one sector, with no seg on top of another."""
    if _is_mixed(work.lines, pieces, span):
        return False
    return _overlapping_row(work.lines, work.carriers.id, pieces, span) == NONE


@step
def shove(lines: Lines, pieces: Pieces, span: Span, row: int) -> Ray:
    """Move a seg to the span's first row, and return the partition that it is to go behind."""
    _swap_pieces(pieces, span.first, row)
    return _facing_ray(lines, pieces, span.first)


@step
def _claimed_sector(lines: Lines, pieces: Pieces, row: int) -> int:
    """Return the seg's sector, or NONE if it has that sector on both sides.

    The outside of a self-referencing line says nothing about the room around it.
    """
    line = pieces.line[row]
    if lines.front[line] == lines.back[line]:
        return NONE
    return sector_of(lines, side_number(pieces, row))


@step
def _is_mixed(lines: Lines, pieces: Pieces, span: Span) -> bool:
    """Tell whether the segs face more than one sector."""
    first_sector = sector_of(lines, side_number(pieces, span.first))
    for row in range(span.first + 1, span.end):
        if sector_of(lines, side_number(pieces, row)) != first_sector:
            return True
    return False


@step
def _swap_pieces(pieces: Pieces, one: int, other: int) -> None:
    ends = piece_ends(pieces, one)
    line = wide(pieces.line[one])
    faces = wide(pieces.faces[one])

    other_ends = piece_ends(pieces, other)
    put_piece(pieces, one, other_ends, wide(pieces.line[other]), wide(pieces.faces[other]))
    put_piece(pieces, other, ends, line, faces)


@step
def _lead_with_main_sector(lines: Lines, pieces: Pieces, span: Span) -> None:
    """Put a seg of the sector with the most wall first: engines take the sector from it."""
    best = span.first
    most_wall = 0.0
    for row in range(span.first, min(span.end, span.first + _MAX_MIXED)):
        sector = _claimed_sector(lines, pieces, row)
        if sector == NONE:
            continue

        wall = 0.0
        for other in range(span.first, span.end):
            if _claimed_sector(lines, pieces, other) == sector:
                x1, y1, x2, y2 = piece_ends(pieces, other)
                wall += length(x2 - x1, y2 - y1)

        if wall > most_wall:
            best = row
            most_wall = wall

    _swap_pieces(pieces, span.first, best)


@step
def _facing_ray(lines: Lines, pieces: Pieces, row: int) -> Ray:
    """Return the linedef's ray, turned so that this seg faces its front."""
    x, y, dx, dy = ray_of(lines, pieces.line[row])
    if pieces.faces[row] == BACK:
        return Ray(x + dx, y + dy, -dx, -dy)
    return Ray(x, y, dx, dy)


@step
def _overlap(lines: Lines, pieces: Pieces, one: int, other: int) -> bool:
    """Tell whether two collinear segs share a stretch: each ends after the other starts."""
    ray = _facing_ray(lines, pieces, one)
    slack = slack_of(ray)
    x1, y1, x2, y2 = seg_ends(pieces, one)
    other_x1, other_y1, other_x2, other_y2 = seg_ends(pieces, other)

    return (
        along(ray, x2 - other_x1, y2 - other_y1) > slack
        and along(ray, other_x2 - x1, other_y2 - y1) > slack
    )


@step
def _overlapping_row(lines: Lines, carrier_ids: Indices, pieces: Pieces, span: Span) -> int:
    """Return a seg that lies on top of another, or NONE. A seg of the main sector is spared."""
    for row in range(span.first + 1, span.end):
        carrier = carrier_ids[pieces.line[row]]
        for other in range(span.first, row):
            is_collinear = carrier_ids[pieces.line[other]] == carrier
            if is_collinear and _overlap(lines, pieces, row, other):
                main_sector = _claimed_sector(lines, pieces, span.first)
                if _claimed_sector(lines, pieces, other) == main_sector:
                    return row
                return other
    return NONE


@step
def _count_cut_off(lines: Lines, pieces: Pieces, span: Span, chord: Ray, sector: int) -> int:
    """Count the segs behind a chord. Return 0 unless all are whole, of `sector`, and leave some."""
    slack = slack_of(chord)
    count = 0
    for row in range(span.first, span.end):
        sides = sides_taken(pieces, row, chord, slack)
        if sides & BACK:
            if sides != BACK or _claimed_sector(lines, pieces, row) != sector:
                return 0
            count += 1

    return count if count < size_of(span) else 0


@step
def _separating_chord(lines: Lines, pieces: Pieces, span: Span) -> Ray:
    """Return the line that is missing between two sectors, or NO_PARTITION.

    A single stray wall encloses nothing, so it stays with the room that it faces.
    """
    if size_of(span) > _MAX_MIXED:
        return NO_PARTITION

    main_sector = _claimed_sector(lines, pieces, span.first)
    best = NO_PARTITION
    most_cut_off = 0

    # Try each chord from the start of one seg to the end of another of the same sector.
    for opener in range(span.first, span.end):
        sector = _claimed_sector(lines, pieces, opener)
        if sector in (NONE, main_sector):
            continue

        x, y, _, _ = seg_ends(pieces, opener)
        for closer in range(span.first, span.end):
            _, _, end_x, end_y = seg_ends(pieces, closer)
            chord = Ray(x, y, end_x - x, end_y - y)
            if _claimed_sector(lines, pieces, closer) != sector or not is_partition(chord):
                continue

            cut_off = _count_cut_off(lines, pieces, span, chord, sector)
            if cut_off > most_cut_off:
                best = chord
                most_cut_off = cut_off

    return best


@step
def _halving_chord(pieces: Pieces, span: Span) -> Ray:
    """Return a line across a convex leaf, from one seg's start to the start farthest from it."""
    x, y, _, _ = seg_ends(pieces, span.first)
    best = NO_PARTITION
    for row in range(span.first, span.end):
        to_x, to_y, _, _ = seg_ends(pieces, row)
        chord = Ray(x, y, to_x - x, to_y - y)
        is_longer = length(chord.dx, chord.dy) > length(best.dx, best.dy)
        if is_longer and divides(pieces, span, chord):
            best = chord
    return best
