"""Choosing a large node's partition from a few promising candidates.

Most candidates of a large node lie far from its centre, divide it unevenly, and cannot win. So only
a few that pass near the centre are scored, and a node's work is in proportion to its size. They are
drawn from the pieces, which favours a carrier with many segs.

Here the pieces lie in the vector lanes, and not the candidates as in score.py, so that the counts
stay in registers. As there, float32 only ranks the candidates.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, aligned_rows, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.choose import Work, subtree_cost, weights_for
from nodeforge.doom.bsp.efforts import Tuning
from nodeforge.doom.bsp.pieces import Point, Span, cuts_any, divides, segs_in, size_of
from nodeforge.doom.bsp.score import NEAR, OBLIQUE_EXTRA, PLAIN_SPLIT, Singles
from nodeforge.doom.model.level import ray_of
from nodeforge.doom.model.units import Fixed

_GROUP = 32
"""Rows are padded to a multiple of this, so that the vector loops have no scalar tail."""

_SPREAD_POINTS = 32
"""A node's centre and shape are judged from this many of its pieces."""

_MAX_CUT_SHARE = 0.08
"""If the winner cuts a larger share of the segs, the node is left to the full search.

Among rings within rings, every line near the centre is a bad one.
"""

_GOLDEN_STEP = 0x9E3779B9  # 2^32 divided by the golden ratio

# The rows of `Sample.ends` and of `Sample.segs`. The row for y always follows that for x.
_X1, _Y1, _X2, _Y2, _WEST, _SOUTH, _EAST, _NORTH = range(8)
_ALL, _OBLIQUE = range(2)


class Sample(NamedTuple):
    """Scratch space. The first two have a column for each piece of the node."""

    ends: Singles  # its ends and its bounding box, measured from a point of the node
    segs: Indices  # how many segs it stands for, and how many of those are oblique
    lines: Indices  # the candidates that were drawn


class _Counts(NamedTuple):
    """The segs on each side of a candidate. One that is cut counts on both."""

    front: int
    back: int
    cut: int
    oblique_cut: int


class _Spread(NamedTuple):
    """The mean and the covariance of a node's vertices."""

    x: float
    y: float
    xx: float
    xy: float
    yy: float


def empty_sample(tuning: Tuning, piece_count: int) -> Sample:
    """Make room for the root. No node has more pieces than its parent."""
    end_rows = _NORTH + 1
    rows = aligned_rows(end_rows + 2, piece_count + _GROUP)
    lines = np.empty(tuning.sampled, np.int32)
    return Sample(rows[:end_rows].view(np.float32), rows[end_rows:], lines)


@step
def sampled_line(work: Work, span: Span, guards: Span, sample: Sample) -> int:
    """Return the best of a few candidates, or NONE if the full search must decide."""
    if work.tuning.sampled == 0:
        return NONE

    origin = wide(work.pieces.x1[span.first]), wide(work.pieces.y1[span.first])
    total = _load(work, span, origin, sample)
    weights = weights_for(work.tuning, size_of(span))

    best = NONE
    least = math.inf
    cut_by_best = 0
    for index in range(_draw(work, span, sample)):
        line = wide(sample.lines[index])
        front, back, cut, oblique_cut = _count(work, line, origin, sample, size_of(span))

        cost = subtree_cost(front) + subtree_cost(back)
        cost += weights.imbalance * abs(front - back)
        cost += weights.split * (cut + oblique_cut * OBLIQUE_EXTRA / PLAIN_SPLIT)
        cost += weights.on_line * (total - front - back + cut)
        if min(front, back) == 0 or cost >= least:
            continue

        if not cuts_any(work.guards, guards, ray_of(work.lines, line)):
            best = line
            least = cost
            cut_by_best = cut

    if best == NONE or cut_by_best > _MAX_CUT_SHARE * total:
        return NONE

    # float32 may be wrong about the winner, and one that divides nothing would loop for ever.
    return best if divides(work.pieces, span, ray_of(work.lines, best)) else NONE


@step
def _load(work: Work, span: Span, origin: Point, sample: Sample) -> int:
    """Fill the sample's columns, and return the number of segs."""
    pieces = work.pieces
    _load_axis(pieces.x1, pieces.x2, span, origin[0], sample.ends, 0)
    _load_axis(pieces.y1, pieces.y2, span, origin[1], sample.ends, 1)

    total = 0
    for column in range(size_of(span)):
        row = unsigned(span.first + column)
        segs = segs_in(pieces, row)
        is_oblique = work.carriers.oblique[unsigned(pieces.line[row])]
        sample.segs[_ALL, column] = segs
        sample.segs[_OBLIQUE, column] = segs * wide(is_oblique)
        total += segs

    # The padding still holds the ends of earlier pieces, and must count for nothing.
    for column in range(unsigned(size_of(span)), unsigned(size_of(span) + _GROUP)):
        sample.segs[_ALL, column] = 0
        sample.segs[_OBLIQUE, column] = 0
    return total


@step
def _load_axis(
    all_starts: Fixed, all_stops: Fixed, span: Span, origin: int, ends: Singles, axis: int
) -> None:
    """Fill the four rows of `ends` for x, which is axis 0, or for y."""
    starts = all_starts[span.first : span.end]
    stops = all_stops[span.first : span.end]
    start_row, stop_row = ends[_X1 + axis], ends[_X2 + axis]
    low_row, high_row = ends[_WEST + axis], ends[_EAST + axis]

    for column in range(len(starts)):
        start = np.float32(np.float64(starts[column]) - origin)
        stop = np.float32(np.float64(stops[column]) - origin)
        start_row[column] = start
        stop_row[column] = stop
        low_row[column] = start if start < stop else stop
        high_row[column] = start if start > stop else stop


@step
def _spread_of(sample: Sample, size: int) -> _Spread:
    sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    for point in range(_SPREAD_POINTS):
        column = unsigned((2 * point + 1) * size // (2 * _SPREAD_POINTS))
        x = float(np.float64(sample.ends[_X1, column]))
        y = float(np.float64(sample.ends[_Y1, column]))
        sum_x += x
        sum_y += y
        sum_xx += x * x
        sum_xy += x * y
        sum_yy += y * y

    x = sum_x / _SPREAD_POINTS
    y = sum_y / _SPREAD_POINTS
    xx = sum_xx / _SPREAD_POINTS - x * x
    xy = sum_xy / _SPREAD_POINTS - x * y
    yy = sum_yy / _SPREAD_POINTS - y * y
    return _Spread(x, y, xx, xy, yy)


@step
def _draw(work: Work, span: Span, sample: Sample) -> int:
    """List distinct carriers that pass near the node's centre, and return how many there are."""
    tuning = work.tuning
    size = size_of(span)
    spread = _spread_of(sample, size)
    listed = work.candidates.row_of

    count = 0
    for draw in range(min(tuning.draws, 2 * size)):
        # Steps of the golden ratio cover the pieces evenly, wherever the drawing stops.
        fraction = (draw * _GOLDEN_STEP) & 0xFFFFFFFF
        column = (fraction * size) >> 32
        line = unsigned(work.pieces.line[unsigned(span.first + column)])

        # Compare the line's distance from the centre with the node's width across that line.
        a = np.float64(work.carriers.normal_x[line])
        b = np.float64(work.carriers.normal_y[line])
        distance = a * (sample.ends[_X1, unsigned(column)] - spread.x)
        distance += b * (sample.ends[_Y1, unsigned(column)] - spread.y)
        variance = a * a * spread.xx + 2 * a * b * spread.xy + b * b * spread.yy
        is_central = distance * distance <= tuning.reach * tuning.reach * variance

        # The processor cannot predict whether a line is taken, so write it either way.
        carrier = unsigned(work.carriers.id[line])
        is_taken = wide(is_central & (listed[carrier] == NONE))
        listed[carrier] += is_taken
        sample.lines[unsigned(count)] = line
        count += is_taken
        if count == tuning.sampled:
            break

    for index in range(count):
        listed[unsigned(work.carriers.id[unsigned(sample.lines[index])])] = NONE
    return count


@step
def _count(work: Work, line: int, origin: Point, sample: Sample, size: int) -> _Counts:
    """Count the segs about a linedef. Its cost does not depend on which side is the front."""
    padded = (size + _GROUP - 1) & -_GROUP
    a = work.carriers.normal_x[line]
    b = work.carriers.normal_y[line]
    x = work.lines.x1[line] - origin[0]
    y = work.lines.y1[line] - origin[1]

    if a == 0 or b == 0:
        axis = wide(a == 0)
        return _count_axial(sample, padded, axis, np.float32(y if axis else x))
    return _count_slanted(sample, padded, a, b, np.float32(x * np.float64(a) + y * np.float64(b)))


@step
def _count_axial(sample: Sample, padded: int, axis: int, place: np.float32) -> _Counts:
    """Count about the line where one coordinate is `place`. That needs no multiplication."""
    lows, highs = sample.ends[_WEST + axis], sample.ends[_EAST + axis]
    all_segs, oblique_segs = sample.segs[_ALL], sample.segs[_OBLIQUE]

    # This is a vector loop. The sums are kept to 32 bits, so that more of them fit in a vector.
    front = back = cut = oblique_cut = np.int32(0)
    for column in range(padded):
        segs, oblique = all_segs[column], oblique_segs[column]
        in_front = highs[column] > place + NEAR
        behind = lows[column] < place - NEAR

        front = np.int32(front + (segs if in_front else 0))
        back = np.int32(back + (segs if behind else 0))
        cut = np.int32(cut + (segs if in_front & behind else 0))
        oblique_cut = np.int32(oblique_cut + (oblique if in_front & behind else 0))
    return _Counts(wide(front), wide(back), wide(cut), wide(oblique_cut))


@step
def _count_slanted(sample: Sample, padded: int, a: float, b: float, place: np.float32) -> _Counts:
    """Count about the line where a x + b y is `place`, in a loop like that of `_count_axial`."""
    x1, y1, x2, y2 = sample.ends[_X1], sample.ends[_Y1], sample.ends[_X2], sample.ends[_Y2]
    all_segs, oblique_segs = sample.segs[_ALL], sample.segs[_OBLIQUE]

    front = back = cut = oblique_cut = np.int32(0)
    for column in range(padded):
        segs, oblique = all_segs[column], oblique_segs[column]
        start = a * x1[column] + b * y1[column]
        end = a * x2[column] + b * y2[column]
        in_front = (start if start > end else end) > place + NEAR
        behind = (start if start < end else end) < place - NEAR

        front = np.int32(front + (segs if in_front else 0))
        back = np.int32(back + (segs if behind else 0))
        cut = np.int32(cut + (segs if in_front & behind else 0))
        oblique_cut = np.int32(oblique_cut + (oblique if in_front & behind else 0))
    return _Counts(wide(front), wide(back), wide(cut), wide(oblique_cut))
