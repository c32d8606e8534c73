"""Counting the segs on each side of every candidate partition. This is the builder's hot loop.

The outer loop takes one piece, and the inner loop tests it against all candidates. The inner loop
has no branches, so it compiles to vector instructions with one candidate in each lane. It is in
float32, which only ranks the candidates; the winner is applied exactly.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Indices, aligned_rows, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.carriers import Carriers
from nodeforge.doom.bsp.pieces import BACK, FRONT, Pieces, Point, Span, rows_of, segs_in
from nodeforge.doom.model.level import Lines
from nodeforge.doom.model.units import UNIT

LANE_GROUP = 16
"""Lanes are padded to a multiple of this, so that the vector loop has no scalar tail."""

NEAR = np.float32(UNIT / 64)
"""Ends this near a candidate rank as on it. float32 is good to about 1/200 of a unit."""

PLAIN_SPLIT = 16
"""What cutting one seg adds to `Lanes.split`. It is large so that the extra below is whole."""

OBLIQUE_EXTRA = 4
"""Added for cutting an oblique seg. Higher gives fewer slime trails, and more segs."""

MAX_TALLIED = 127
"""The most pieces in one tally: at two segs each, their counts still fit in a byte."""

_BACK_SHIFT = 8
_SPLIT_SHIFT = 16

Singles = NDArray[np.float32]


class Candidates(NamedTuple):
    """One row per distinct carrier among a node's pieces."""

    line: Indices  # the first linedef found on it
    on_front: Indices  # segs that lie on that line and face its front
    on_back: Indices
    row_of: Indices  # by carrier id; NONE except while the candidates are being gathered


class Lanes(NamedTuple):
    """The candidates being scored, and their counts. A point is a x + b y + c in front of one."""

    candidate: Indices
    a: Singles
    b: Singles
    c: Singles
    front: Indices  # segs reaching in front, split ones included
    back: Indices
    split: Indices  # PLAIN_SPLIT or more for each seg that is cut
    tally: Indices  # those three in one word, for a few pieces: the hot loop then stores once


def empty_candidates(line_count: int) -> Candidates:
    # `gather_candidates` writes one row ahead.
    found = Candidates(*np.empty((len(Candidates._fields), line_count + 1), np.int32))
    found.row_of.fill(NONE)
    return found


def empty_lanes(count: int) -> Lanes:
    """Return zeroed lanes, padded and aligned for the vector loop."""
    candidate, a, b, c, *counts = aligned_rows(len(Lanes._fields), count + LANE_GROUP)
    return Lanes(candidate, a.view(np.float32), b.view(np.float32), c.view(np.float32), *counts)


@step
def gather_candidates(carriers: Carriers, pieces: Pieces, span: Span, found: Candidates) -> int:
    """List the span's distinct carriers, and return how many there are."""
    count = 0
    for row in rows_of(span):
        line = unsigned(pieces.line[row])
        carrier = unsigned(carriers.id[line])

        # The processor cannot predict whether a carrier is new, so fill the next row either way.
        next_row = unsigned(count)
        found.line[next_row] = line
        found.on_front[next_row] = 0
        found.on_back[next_row] = 0

        known = wide(found.row_of[carrier])
        is_new = known == NONE
        candidate = unsigned(known + is_new * (count - NONE))
        found.row_of[carrier] = candidate
        count += is_new

        # If the piece runs against the candidate, shifting by one bit swaps its two faces.
        faces = wide(pieces.faces[row])
        turned = carriers.flipped[line] ^ carriers.flipped[unsigned(found.line[candidate])]
        found.on_front[candidate] += ((faces >> turned) & FRONT) != 0
        found.on_back[candidate] += ((faces << turned) & BACK) != 0

    for listed in range(count):
        carrier = unsigned(carriers.id[unsigned(found.line[listed])])
        found.row_of[carrier] = NONE
    return count


@step
def load_lane(
    lines: Lines, carriers: Carriers, line: int, origin: Point, lanes: Lanes, lane: int
) -> None:
    """Set a lane's line, measured from a point of the node so that float32 is enough."""
    origin_x, origin_y = origin
    a = carriers.normal_x[line]
    b = carriers.normal_y[line]

    lanes.a[lane] = a
    lanes.b[lane] = b
    lanes.c[lane] = float(origin_x - lines.x1[line]) * a + float(origin_y - lines.y1[line]) * b


@step
def _padded(count: int) -> int:
    """Round up to a multiple of LANE_GROUP."""
    return (count + LANE_GROUP - 1) & -LANE_GROUP


@step
def clear_counts(lanes: Lanes, count: int) -> None:
    for lane in range(_padded(count)):
        lanes.front[lane] = 0
        lanes.back[lane] = 0
        lanes.split[lane] = 0


@step
def _split_weight(carriers: Carriers, line: int, segs: int) -> int:
    """Weigh a cut. One through an oblique line can leave a slime trail, so it counts for more."""
    is_oblique = line != NONE and carriers.oblique[unsigned(line)]  # a guard has no line
    return segs * (PLAIN_SPLIT + OBLIQUE_EXTRA * wide(is_oblique))


@step
def count_sides(
    carriers: Carriers, pieces: Pieces, span: Span, origin: Point, lanes: Lanes, count: int
) -> None:
    """Add the span's segs to the counts of the first `count` lanes."""
    for first in range(span.first, span.end, MAX_TALLIED):
        batch = Span(first, min(first + MAX_TALLIED, span.end))
        tally_sides(carriers, pieces, batch, origin, lanes, count)

        # This leaves the tallies at zero, as `empty_lanes` made them.
        for lane in range(_padded(count)):
            add_tally(lanes, lane, lanes.tally[lane])
            lanes.tally[lane] = 0


@step
def clear_tallies(lanes: Lanes, count: int) -> None:
    for lane in range(_padded(count)):
        lanes.tally[lane] = 0


@step
def add_tally(lanes: Lanes, lane: int, tally: int) -> None:
    """Add the three parts of a tally to a lane's counts."""
    lanes.front[lane] += tally & 0xFF
    lanes.back[lane] += (tally >> _BACK_SHIFT) & 0xFF
    lanes.split[lane] += tally >> _SPLIT_SHIFT


@step
def tally_sides(
    carriers: Carriers, pieces: Pieces, span: Span, origin: Point, lanes: Lanes, count: int
) -> None:
    """Add the segs of up to MAX_TALLIED pieces to the tallies of the first `count` lanes."""
    origin_x, origin_y = origin
    for row in rows_of(span):
        x1 = np.float32(pieces.x1[row] - origin_x)
        y1 = np.float32(pieces.y1[row] - origin_y)
        x2 = np.float32(pieces.x2[row] - origin_x)
        y2 = np.float32(pieces.y2[row] - origin_y)

        # What the piece adds to each part of a tally.
        segs = segs_in(pieces, row)
        behind_segs = segs << _BACK_SHIFT
        cut = _split_weight(carriers, wide(pieces.line[row]), segs) << _SPLIT_SHIFT

        # This is the vector loop. Each `if` compiles to a choice between two vectors.
        for lane in range(_padded(count)):
            start = lanes.a[lane] * x1 + lanes.b[lane] * y1
            end = lanes.a[lane] * x2 + lanes.b[lane] * y2
            foremost = (start if start > end else end) + lanes.c[lane]
            rearmost = (start if start < end else end) + lanes.c[lane]
            in_front = foremost > NEAR
            behind = rearmost < -NEAR

            tally = segs if in_front else 0
            tally += behind_segs if behind else 0
            tally += cut if in_front & behind else 0
            lanes.tally[lane] += tally
