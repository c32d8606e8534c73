"""Choosing a node's partition from the scores."""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.carriers import Carriers
from nodeforge.doom.bsp.efforts import MEDIUM, SMALL, Tuning
from nodeforge.doom.bsp.pieces import BOTH, Pieces, Span, divides
from nodeforge.doom.bsp.score import (
    Candidates,
    Lanes,
    clear_counts,
    count_sides,
    gather_candidates,
    load_lane,
)
from nodeforge.doom.bsp.tiles import count_by_tiles
from nodeforge.doom.model.level import Lines, ray_of

GUARD_COST = 1e9
"""Per cut guard: above any other cost, so that a guard is cut only where nothing else divides."""

_TILED_LANES, _TILED_ROWS = 192, 1024  # below these, tiles cost more than they save


class Work(NamedTuple):
    """Everything that the search reads and scribbles on."""

    lines: Lines
    carriers: Carriers
    tuning: Tuning
    pieces: Pieces  # a stack: each node yet to be built owns a span
    guards: Pieces  # the same for what should not be cut
    spare: Pieces
    candidates: Candidates
    lanes: Lanes
    near: Lanes  # those that pass through one tile
    costs: Floats  # one per lane


def _log2_table(size: int) -> Floats:
    """Use only the four basic operations, whose results no processor or libm can change."""
    mantissa, exponent = np.frexp(np.maximum(np.arange(size, dtype=np.float64), 1.0))
    ratio = (mantissa - 1) / (mantissa + 1)
    series = np.zeros(size)
    for odd in range(25, 0, -2):
        series = 1.0 / odd + ratio * ratio * series
    table: Floats = exponent + ratio * series * (2 / 0.6931471805599453)
    return table


_TABLE_SIZE = 4096
_LOG2 = _log2_table(_TABLE_SIZE)


@step
def _subtree_cost(segs: int) -> float:
    """Return n log2 n: about the total depth of a subtree over n segs."""
    index, shift = segs, 0
    while index >= _TABLE_SIZE:
        index, shift = index >> 1, shift + 1
    return float(segs * (_LOG2[index] + shift))


@step
def score_lanes(work: Work, span: Span, guards: Span, candidates: int, most: int) -> int:
    """Fill `work.costs` for all candidates, or an even sample of them. Return how many."""
    lanes, found = work.lanes, work.candidates
    count = min(candidates, most)
    tuning, size = work.tuning, span.last - span.first
    weights = tuning.small if size <= SMALL else tuning.medium if size <= MEDIUM else tuning.large
    origin = wide(work.pieces.x1[span.first]), wide(work.pieces.y1[span.first])
    for lane in range(count):
        candidate = lane if count == candidates else lane * candidates // count
        lanes.candidate[lane] = candidate
        load_lane(work.lines, work.carriers, found.line[candidate], origin, lanes, lane)
    clear_counts(lanes, count)
    if count >= _TILED_LANES and span.last - span.first >= _TILED_ROWS:
        count_by_tiles(work.carriers, work.pieces, span, origin, lanes, count, work.near)
    else:
        count_sides(work.carriers, work.pieces, span, origin, lanes, count)
    for lane in range(count):
        candidate, front, back = lanes.candidate[lane], lanes.front[lane], lanes.back[lane]
        on_front, on_back = found.on_front[candidate], found.on_back[candidate]
        cost = _subtree_cost(wide(front)) + _subtree_cost(wide(back))
        cost += weights.split / 16 * lanes.split[lane] + weights.on_line * (on_front + on_back)
        cost += weights.imbalance * abs(front + on_front - back - on_back)
        work.costs[lane] = cost if min(front + on_front, back + on_back) else math.inf
    if guards.last > guards.first:
        clear_counts(lanes, count)
        count_sides(work.carriers, work.guards, guards, origin, lanes, count)
        for lane in range(count):
            work.costs[lane] += GUARD_COST * lanes.split[lane]
    return count


@step
def cheapest_lane(costs: Floats, count: int) -> int:
    """Return the first lane of least finite cost, or NONE."""
    best, least = NONE, math.inf
    for lane in range(count):
        if costs[lane] < least:
            best, least = lane, costs[lane]
    return best


@step
def _any_divider(work: Work, span: Span, candidates: int) -> int:
    """Return a linedef that divides the span, or NONE if it is convex. This is exact."""
    for row in range(span.first, span.last):
        if work.pieces.faces[row] == BOTH:
            return wide(work.pieces.line[row])
    for candidate in range(candidates):
        line = wide(work.candidates.line[candidate])
        if divides(work.pieces, span, ray_of(work.lines, line)):
            return line
    return NONE


@step
def choose_line(work: Work, span: Span, guards: Span, max_lanes: int) -> int:
    """Return the linedef to partition along, or NONE if the span is convex."""
    candidates = gather_candidates(work.carriers, work.pieces, span, work.candidates)
    fallback = _any_divider(work, span, candidates)
    if fallback == NONE:
        return NONE
    lane = cheapest_lane(work.costs, score_lanes(work, span, guards, candidates, max_lanes))
    if lane == NONE:
        return fallback
    line = wide(work.candidates.line[work.lanes.candidate[lane]])
    return line if divides(work.pieces, span, ray_of(work.lines, line)) else fallback
