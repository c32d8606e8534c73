"""The full search for a node's partition: the candidate of least cost.

It takes the nodes that the quicker searches of sample.py and masks.py cannot.

score.py counts the segs on each side of each candidate, and efforts.py says what those counts
cost. The counts are in float32, so they only rank. Whether a line really divides the pieces is
always decided exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.carriers import Carriers
from nodeforge.doom.bsp.efforts import MEDIUM_NODE, SMALL_NODE, Tuning, Weights
from nodeforge.doom.bsp.pieces import BOTH, Pieces, Span, count_halves, divides, piece_ends, size_of
from nodeforge.doom.bsp.score import (
    PLAIN_SPLIT,
    Candidates,
    Lanes,
    clear_counts,
    count_sides,
    gather_candidates,
    load_lane,
)
from nodeforge.doom.bsp.steering import Steering
from nodeforge.doom.bsp.tiles import count_by_tiles
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import Lines, ray_of
from nodeforge.doom.model.units import UNIT

NO_PARTITION = Ray(0, 0, 0, 0)

GUARD_COST = 1e9
"""Per cut guard: above any other cost, so that a guard is cut only where nothing else divides."""

# With fewer candidates or pieces than these, tiles cost more time than they save.
_TILED_LANES = 192
_TILED_PIECES = 1024

MAX_SUBSECTOR = 256
"""A convex span of more pieces than this is cut in two, since the work on one is quadratic.

Higher saves a node in a large round room, and costs time there.
"""

_MAX_MIDDLE_CUTS = 8  # a convex outline is cut twice; the rest is for doubled walls

_EXACT_TRIES = 32  # candidates that are tried exactly on a span so large that it is cut anyway

_LOG2_TABLE_SIZE = 4096
"""Larger counts are halved until they fit. A larger table is more exact, but crowds the cache."""

_LN_2 = 0.6931471805599453


class Work(NamedTuple):
    """Everything that the search reads, and its scratch tables."""

    lines: Lines
    carriers: Carriers
    tuning: Tuning
    steering: Steering
    pieces: Pieces  # a stack: each subtree yet to be built owns a span
    guards: Pieces  # the same for what should not be cut
    spare: Pieces  # holds the front's pieces while a span is divided
    candidates: Candidates
    lanes: Lanes
    tile_lanes: Lanes  # the lanes that pass through one tile
    costs: Floats  # one per lane


def _log2_table(size: int) -> Floats:
    """Return log2 of each number below `size`, with that of 1 standing in for 0.

    It uses only the four basic operations, whose results no processor or libm can change.
    """
    numbers = np.maximum(np.arange(size, dtype=np.float64), 1.0)
    mantissa, exponent = np.frexp(numbers)

    # ln m = 2 (r + r^3 / 3 + r^5 / 5 + ...), where r = (m - 1) / (m + 1).
    ratio = (mantissa - 1) / (mantissa + 1)
    series = np.zeros(size)
    for odd in range(25, 0, -2):
        series = 1.0 / odd + ratio * ratio * series

    table: Floats = exponent + ratio * series * (2 / _LN_2)
    return table


LOG2 = _log2_table(_LOG2_TABLE_SIZE)


@step
def choose_line(work: Work, span: Span, guards: Span, max_lanes: int) -> int:
    """Return the linedef to partition along, or NONE if the span needs none.

    That is so if it is convex, or if it is nearly so and `middle_cut` is going to divide it.
    """
    candidate_count = gather_candidates(work.carriers, work.pieces, span, work.candidates)
    fallback = _any_divider(work, span, 0, min(candidate_count, _EXACT_TRIES))

    # Proving that no candidate divides a span takes time as the square of its size.
    if fallback == NONE and not is_partition(middle_cut(work.pieces, span)):
        fallback = _any_divider(work, span, _EXACT_TRIES, candidate_count)
        if fallback == NONE:
            return NONE

    lane_count = score_lanes(work, span, guards, candidate_count, max_lanes)
    lane = cheapest_lane(work.costs, lane_count)
    if lane == NONE:
        return fallback

    # float32 may be wrong about the winner, and one that divides nothing would loop for ever.
    line = line_in_lane(work, lane)
    if divides(work.pieces, span, ray_of(work.lines, line)):
        return line
    return fallback


@step
def is_partition(ray: Ray) -> bool:
    """Tell whether a ray has a direction, as NO_PARTITION has not."""
    return ray.dx != 0 or ray.dy != 0


@step
def middle_cut(pieces: Pieces, span: Span) -> Ray:
    """Return an axial line across a span that is too large for a subsector, or NO_PARTITION."""
    if size_of(span) <= MAX_SUBSECTOR:
        return NO_PARTITION

    west = east = wide(pieces.x1[span.first])
    south = north = wide(pieces.y1[span.first])
    for row in range(span.first, span.end):
        x, y, _, _ = piece_ends(pieces, row)
        west = min(west, x)
        east = max(east, x)
        south = min(south, y)
        north = max(north, y)

    # Whole units, so that every node format can hold it.
    middle_x = (west + east) // (2 * UNIT) * UNIT
    middle_y = (south + north) // (2 * UNIT) * UNIT
    is_wide = east - west >= north - south
    cut = Ray(middle_x, middle_y, 0, UNIT) if is_wide else Ray(middle_x, middle_y, UNIT, 0)

    # Segs that lie on top of each other would all be cut, and each half be as large as the whole.
    front, back = count_halves(pieces, span, cut)
    cut_count = front + back - size_of(span)
    if min(front, back) == 0 or cut_count > _MAX_MIDDLE_CUTS:
        return NO_PARTITION
    return cut


@step
def _any_divider(work: Work, span: Span, first_candidate: int, end_candidate: int) -> int:
    """Return a linedef that divides the span, or NONE if none of these does. This is exact."""
    # A two-sided piece has a seg on each side of its own line.
    for row in range(span.first, span.end):
        if work.pieces.faces[row] == BOTH:
            return wide(work.pieces.line[row])

    for candidate in range(first_candidate, end_candidate):
        line = wide(work.candidates.line[candidate])
        if divides(work.pieces, span, ray_of(work.lines, line)):
            return line
    return NONE


@step
def score_lanes(work: Work, span: Span, guards: Span, candidate_count: int, max_lanes: int) -> int:
    """Fill `work.costs` for all candidates, or an even sample of them. Return how many."""
    lanes = work.lanes
    count = min(candidate_count, max_lanes)

    # Measuring from a point of the node keeps the numbers small enough for float32.
    origin = wide(work.pieces.x1[span.first]), wide(work.pieces.y1[span.first])
    for lane in range(count):
        candidate = lane if count == candidate_count else lane * candidate_count // count
        lanes.candidate[lane] = candidate
        load_lane(work.lines, work.carriers, work.candidates.line[candidate], origin, lanes, lane)

    clear_counts(lanes, count)
    if count >= _TILED_LANES and size_of(span) >= _TILED_PIECES:
        count_by_tiles(work.carriers, work.pieces, span, origin, lanes, count, work.tile_lanes)
    else:
        count_sides(work.carriers, work.pieces, span, origin, lanes, count)

    weights = weights_for(work.tuning, size_of(span))
    for lane in range(count):
        work.costs[lane] = _lane_cost(lanes, work.candidates, lane, weights)

    # Guards are counted in the same way, but only their cuts matter.
    if size_of(guards) > 0:
        clear_counts(lanes, count)
        count_sides(work.carriers, work.guards, guards, origin, lanes, count)
        for lane in range(count):
            work.costs[lane] += GUARD_COST * lanes.split[lane]

    return count


@step
def weights_for(tuning: Tuning, piece_count: int) -> Weights:
    if piece_count <= SMALL_NODE:
        return tuning.small
    if piece_count <= MEDIUM_NODE:
        return tuning.medium
    return tuning.large


@step
def _lane_cost(lanes: Lanes, candidates: Candidates, lane: int, weights: Weights) -> float:
    """Return a candidate's cost, which is infinite if it leaves one side empty."""
    front = lanes.front[lane]
    back = lanes.back[lane]
    candidate = unsigned(lanes.candidate[lane])
    on_front = candidates.on_front[candidate]
    on_back = candidates.on_back[candidate]
    all_front = front + on_front
    all_back = back + on_back

    split_cost = weights.split / PLAIN_SPLIT * lanes.split[lane]
    on_line_cost = weights.on_line * (on_front + on_back)

    cost = subtree_cost(wide(front)) + subtree_cost(wide(back))
    cost += split_cost + on_line_cost
    cost += weights.imbalance * abs(all_front - all_back)
    return cost if min(all_front, all_back) else math.inf


@step
def subtree_cost(segs: int) -> float:
    """Return n log2 n: about the total depth of a subtree over n segs."""
    index = segs
    halvings = 0
    while index >= _LOG2_TABLE_SIZE:
        index >>= 1
        halvings += 1
    return float(segs * (LOG2[unsigned(index)] + halvings))


@step
def cheapest_lane(costs: Floats, count: int) -> int:
    """Return the first lane of least finite cost, or NONE."""
    best = NONE
    least = math.inf
    for lane in range(count):
        if costs[lane] < least:
            best = lane
            least = costs[lane]
    return best


@step
def line_in_lane(work: Work, lane: int) -> int:
    """Return the linedef that a lane was scored for."""
    candidate = work.lanes.candidate[lane]
    return wide(work.candidates.line[candidate])
