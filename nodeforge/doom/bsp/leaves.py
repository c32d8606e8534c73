"""Convex leaves that need more: overlapping segs, mixed sectors, or too many edges."""

from nodeforge.core.arrays import NONE, Indices, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.pieces import (
    BACK,
    Pieces,
    Span,
    divides,
    facing,
    piece_ends,
    put_piece,
    reach,
    seg_ends,
    side_number,
    slack_of,
)
from nodeforge.doom.model.geometry import Ray, along, length
from nodeforge.doom.model.level import Lines, ray_of, sector_of

MAX_MIXED = 64
"""The searches over a mixed leaf are cubic, so they look at no more segs than this."""


@step
def claimed_sector(lines: Lines, pieces: Pieces, row: int) -> int:
    """Return the seg's sector, or NONE if it has that sector on both sides.

    The outside of a self-referencing line says nothing about the room around it.
    """
    line = pieces.line[row]
    if lines.front[line] == lines.back[line]:
        return NONE
    return sector_of(lines, side_number(pieces, row))


@step
def is_mixed(lines: Lines, pieces: Pieces, span: Span) -> bool:
    first = sector_of(lines, side_number(pieces, span.first))
    for row in range(span.first + 1, span.last):
        if sector_of(lines, side_number(pieces, row)) != first:
            return True
    return False


@step
def swap_pieces(pieces: Pieces, one: int, other: int) -> None:
    ends, line, faces = piece_ends(pieces, one), wide(pieces.line[one]), wide(pieces.faces[one])
    put_piece(
        pieces, one, piece_ends(pieces, other), wide(pieces.line[other]), wide(pieces.faces[other])
    )
    put_piece(pieces, other, ends, line, faces)


@step
def lead_with_main_sector(lines: Lines, pieces: Pieces, span: Span) -> None:
    """Put a seg of the sector with the most wall first: engines take the sector from it."""
    best, most = span.first, 0.0
    for row in range(span.first, min(span.last, span.first + MAX_MIXED)):
        sector, wall = claimed_sector(lines, pieces, row), 0.0
        for other in range(span.first, span.last):
            if sector != NONE and claimed_sector(lines, pieces, other) == sector:
                x1, y1, x2, y2 = piece_ends(pieces, other)
                wall += length(x2 - x1, y2 - y1)
        if wall > most:
            best, most = row, wall
    swap_pieces(pieces, span.first, best)


@step
def facing_ray(lines: Lines, pieces: Pieces, row: int) -> Ray:
    """Return the linedef's ray, turned so that this seg faces its front."""
    x, y, dx, dy = ray_of(lines, pieces.line[row])
    return Ray(x + dx, y + dy, -dx, -dy) if pieces.faces[row] == BACK else Ray(x, y, dx, dy)


@step
def _overlap(lines: Lines, pieces: Pieces, one: int, other: int) -> bool:
    ray = facing_ray(lines, pieces, one)
    mine, theirs = seg_ends(pieces, one), seg_ends(pieces, other)
    slack = slack_of(ray)
    return (
        along(ray, mine[2] - theirs[0], mine[3] - theirs[1]) > slack
        and along(ray, theirs[2] - mine[0], theirs[3] - mine[1]) > slack
    )


@step
def overlapping_row(lines: Lines, carrier_ids: Indices, pieces: Pieces, span: Span) -> int:
    """Return a seg that lies on top of another, or NONE. Of the two, the stranger is chosen."""
    for row in range(span.first + 1, span.last):
        carrier = carrier_ids[pieces.line[row]]
        for other in range(span.first, row):
            if carrier_ids[pieces.line[other]] == carrier and _overlap(lines, pieces, row, other):
                main = claimed_sector(lines, pieces, span.first)
                return row if claimed_sector(lines, pieces, other) == main else other
    return NONE


@step
def _cut_off(lines: Lines, pieces: Pieces, span: Span, chord: Ray, sector: int) -> int:
    """Count the segs behind a chord, if they are all of one sector and others remain."""
    slack, count = slack_of(chord), 0
    for row in range(span.first, span.last):
        ends = piece_ends(pieces, row)
        sides = reach(chord, slack, ends) or facing(chord, ends, wide(pieces.faces[row]))
        if sides & BACK:
            if sides != BACK or claimed_sector(lines, pieces, row) != sector:
                return 0
            count += 1
    return count if count < span.last - span.first else 0


@step
def separating_chord(lines: Lines, pieces: Pieces, span: Span) -> Ray:
    """Return the line that is missing between two sectors, or one with no direction.

    A single stray wall encloses nothing, so it stays with the room that it faces.
    """
    best, most = Ray(0, 0, 0, 0), 0
    main = claimed_sector(lines, pieces, span.first)
    if span.last - span.first > MAX_MIXED:
        return best
    for opener in range(span.first, span.last):
        sector = claimed_sector(lines, pieces, opener)
        x, y, _, _ = seg_ends(pieces, opener)
        for closer in range(span.first, span.last):
            _, _, end_x, end_y = seg_ends(pieces, closer)
            if sector == NONE or claimed_sector(lines, pieces, closer) != sector:
                continue
            chord = Ray(x, y, end_x - x, end_y - y)
            if sector != main and (chord.dx or chord.dy):
                count = _cut_off(lines, pieces, span, chord, sector)
                if count > most:
                    best, most = chord, count
    return best


@step
def halving_chord(pieces: Pieces, span: Span) -> Ray:
    """Return a line across a convex leaf, from one seg's start to the start farthest from it."""
    x, y, _, _ = seg_ends(pieces, span.first)
    best = Ray(0, 0, 0, 0)
    for row in range(span.first, span.last):
        to_x, to_y, _, _ = seg_ends(pieces, row)
        chord = Ray(x, y, to_x - x, to_y - y)
        if length(chord.dx, chord.dy) > length(best.dx, best.dy) and divides(pieces, span, chord):
            best = chord
    return best
