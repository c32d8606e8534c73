"""Choosing a node's partition: the candidate of least cost.

score.py counts the segs on each side of each candidate, and efforts.py says what those counts
cost. The counts are in float32, so they only rank. Whether a line really divides the pieces is
always decided exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.carriers import Carriers
from nodeforge.doom.bsp.efforts import MEDIUM_NODE, SMALL_NODE, Tuning, Weights
from nodeforge.doom.bsp.pieces import BOTH, Pieces, Span, divides, size_of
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
from nodeforge.doom.model.level import Lines, ray_of

GUARD_COST = 1e9
"""Per cut guard: above any other cost, so that a guard is cut only where nothing else divides."""

# With fewer candidates or pieces than these, tiles cost more time than they save.
_TILED_LANES = 192
_TILED_PIECES = 1024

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


_LOG2 = _log2_table(_LOG2_TABLE_SIZE)


@step
def choose_line(work: Work, span: Span, guards: Span, max_lanes: int) -> int:
    """Return the linedef to partition along, or NONE if the span is convex."""
    candidate_count = gather_candidates(work.carriers, work.pieces, span, work.candidates)
    fallback = _any_divider(work, span, candidate_count)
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
def _any_divider(work: Work, span: Span, candidate_count: int) -> int:
    """Return a linedef that divides the span, or NONE if it is convex. This is exact."""
    # A two-sided piece has a seg on each side of its own line.
    for row in range(span.first, span.end):
        if work.pieces.faces[row] == BOTH:
            return wide(work.pieces.line[row])

    for candidate in range(candidate_count):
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

    weights = _weights_for(work.tuning, size_of(span))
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
def _weights_for(tuning: Tuning, piece_count: int) -> Weights:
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
    candidate = lanes.candidate[lane]
    on_front = candidates.on_front[candidate]
    on_back = candidates.on_back[candidate]
    all_front = front + on_front
    all_back = back + on_back

    split_cost = weights.split / PLAIN_SPLIT * lanes.split[lane]
    on_line_cost = weights.on_line * (on_front + on_back)

    cost = _subtree_cost(wide(front)) + _subtree_cost(wide(back))
    cost += split_cost + on_line_cost
    cost += weights.imbalance * abs(all_front - all_back)
    return cost if min(all_front, all_back) else math.inf


@step
def _subtree_cost(segs: int) -> float:
    """Return n log2 n: about the total depth of a subtree over n segs."""
    index = segs
    halvings = 0
    while index >= _LOG2_TABLE_SIZE:
        index >>= 1
        halvings += 1
    return float(segs * (_LOG2[index] + halvings))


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
