"""Halving a node that the search would only peel.

Among rings within rings, every linedef near the middle cuts all the rings outside it. So the
cheapest partition is always the outermost line. That makes the tree as deep as the map is large,
and the search quadratic. A chord from one ring's corner to another's halves them, with few cuts:

    +-----------/
    |  +-----/  |
    |  |  /  |  |
    |  /-----+  |
    /-----------+

Such a chord is looked for among a few pairs of vertices, once peeling has gone on for long.
"""

from nodeforge.core.arrays import wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.choose import NO_PARTITION, Work, is_partition
from nodeforge.doom.bsp.pieces import Span, count_halves, cuts_any, size_of
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import ray_of
from nodeforge.doom.model.units import UNIT

MAX_LOPSIDED = 24
"""A node is halved after this many more lopsided partitions than even ones.

A lower number would reach ordinary maps, where the search's own choice makes fewer segs.
"""

_LOPSIDED_SHARE = 16  # a partition is lopsided if it takes off less than one piece in this many
_LOPSIDED_FROM = 256  # pieces: a smaller node is quick to grow, however it is divided

_CHORDS = 32  # more find a better one among rings of many corners, and each costs a pass
_LONGEST_CHORD = 32767 * UNIT  # on either axis, as a node stores it
_STRIDE = 40503  # picks a chord's second row, scattered so as to fall in with no pattern of rows


@step
def count_lopsided(above: int, whole: Span, half: Span) -> int:
    """Return a half's count of lopsided partitions, given the count above the whole."""
    if size_of(half) < _LOPSIDED_FROM:
        return 0

    taken_off = size_of(whole) - size_of(half)
    if taken_off * _LOPSIDED_SHARE < size_of(whole):
        return above + 1
    return max(above - 1, 0)


@step
def halving_chord(work: Work, span: Span, guards: Span) -> Ray:
    """Return the chord that leaves the fewest pieces on its larger side, or NO_PARTITION."""
    size = size_of(span)
    best = NO_PARTITION
    fewest = size - size // 4  # a chord that does no better is not worth its cuts

    for index in range(_CHORDS):
        one = span.first + index * size // _CHORDS
        other = span.first + (index + 1) * _STRIDE % size
        chord = _chord_between(work, one, other)
        if not is_partition(chord):
            continue

        front, back = count_halves(work.pieces, span, chord)
        if max(front, back) < fewest and not cuts_any(work.guards, guards, chord):
            best = chord
            fewest = max(front, back)

    return best


@step
def _chord_between(work: Work, one: int, other: int) -> Ray:
    """Join the starts of two pieces' linedefs, which every format holds as well as the linedefs."""
    start = ray_of(work.lines, wide(work.pieces.line[one]))
    end = ray_of(work.lines, wide(work.pieces.line[other]))

    chord = Ray(start.x, start.y, end.x - start.x, end.y - start.y)
    if max(abs(chord.dx), abs(chord.dy)) > _LONGEST_CHORD:
        return NO_PARTITION
    return chord
