"""The scoring kernel: every candidate partition against every seg.

The candidates are the vector lanes. float32 only ranks them; the winner is applied exactly.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Indices, aligned_rows, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.carriers import Carriers
from nodeforge.doom.bsp.pieces import BOTH, Pieces, Span, rows_of
from nodeforge.doom.model.level import Lines
from nodeforge.doom.model.units import UNIT

LANE_GROUP = 16
"""Lanes are padded to a multiple of this, so that the vector loop has no scalar tail."""

NEAR = np.float32(UNIT / 64)
"""Ends this near a candidate rank as on it. float32 is good to about 1/200 of a unit."""

Singles = NDArray[np.float32]


class Candidates(NamedTuple):
    """One row per distinct infinite line among a node's pieces."""

    line: Indices
    on_front: Indices  # segs that lie on the line and face its front
    on_back: Indices
    row_of: Indices  # by carrier id; trusted only if that row points back


class Lanes(NamedTuple):
    """The candidates being scored, as a x + b y + c, and their counts."""

    candidate: Indices
    a: Singles
    b: Singles
    c: Singles
    front: Indices  # segs reaching in front, split ones included
    back: Indices
    split: Indices  # in sixteenths of a seg


def empty_candidates(line_count: int) -> Candidates:
    return Candidates(*np.zeros((4, line_count + 1), np.int32))


def empty_lanes(count: int) -> Lanes:
    rows = aligned_rows(7, count + LANE_GROUP)
    a, b, c = rows[:3].view(np.float32)
    candidate, front, back, split = rows[3:]
    return Lanes(candidate, a, b, c, front, back, split)


@step
def gather_candidates(carriers: Carriers, pieces: Pieces, span: Span, found: Candidates) -> int:
    """List the span's distinct lines, and return how many there are."""
    count = 0
    for row in rows_of(span):
        line, faces = unsigned(pieces.line[row]), wide(pieces.faces[row])
        carrier = unsigned(carriers.id[line])
        # Whether a line is new cannot be predicted, so fill the next row either way.
        found.line[unsigned(count)] = line
        found.on_front[unsigned(count)] = found.on_back[unsigned(count)] = 0
        known = min(wide(found.row_of[carrier]), count)
        index = unsigned(
            known if carriers.id[unsigned(found.line[unsigned(known)])] == carrier else count
        )
        found.row_of[carrier] = index
        count += wide(index) == count
        turned = carriers.flipped[line] ^ carriers.flipped[unsigned(found.line[index])]
        found.on_front[index] += faces >> turned & 1
        found.on_back[index] += faces << turned >> 1 & 1
    return count


@step
def load_lane(
    lines: Lines, carriers: Carriers, line: int, origin: tuple[int, int], lanes: Lanes, lane: int
) -> None:
    """Set a lane's line, measured from a point of the node so that float32 is enough."""
    a, b = carriers.normal_x[line], carriers.normal_y[line]
    lanes.a[lane], lanes.b[lane] = a, b
    lanes.c[lane] = float(origin[0] - lines.x1[line]) * a + float(origin[1] - lines.y1[line]) * b


@step
def padded(count: int) -> int:
    return (count + LANE_GROUP - 1) & -LANE_GROUP


@step
def clear_counts(lanes: Lanes, count: int) -> None:
    for lane in range(padded(count)):
        lanes.front[lane] = lanes.back[lane] = lanes.split[lane] = 0


@step
def split_weight(carriers: Carriers, line: int, segs: int) -> int:
    """Weigh a cut. One through an oblique line can leave a slime trail, so it counts for more."""
    return segs * (16 + 4 * wide(carriers.oblique[line]))


@step
def count_sides(
    carriers: Carriers,
    pieces: Pieces,
    span: Span,
    origin: tuple[int, int],
    lanes: Lanes,
    count: int,
) -> None:
    """Add the span's segs to the counts of the first `count` lanes."""
    for row in rows_of(span):
        x1, y1 = np.float32(pieces.x1[row] - origin[0]), np.float32(pieces.y1[row] - origin[1])
        x2, y2 = np.float32(pieces.x2[row] - origin[0]), np.float32(pieces.y2[row] - origin[1])
        segs = 1 + (pieces.faces[row] == BOTH)
        cut = split_weight(carriers, pieces.line[row], segs)
        for lane in range(padded(count)):
            start = lanes.a[lane] * x1 + lanes.b[lane] * y1 + lanes.c[lane]
            end = lanes.a[lane] * x2 + lanes.b[lane] * y2 + lanes.c[lane]
            in_front = (start > NEAR) | (end > NEAR)
            behind = (start < -NEAR) | (end < -NEAR)
            lanes.front[lane] += segs if in_front else 0
            lanes.back[lane] += segs if behind else 0
            lanes.split[lane] += cut if in_front & behind else 0
