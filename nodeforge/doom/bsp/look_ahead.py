"""Choosing among the best few candidates by finishing the subtree greedily under each."""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.choose import Work, cheapest_lane, choose_line, score_lanes
from nodeforge.doom.bsp.pieces import Span, copy_pieces, divide, divides
from nodeforge.doom.bsp.score import gather_candidates
from nodeforge.doom.model.level import ray_of

_TRIAL_LANES = 256
_MAX_TRIAL_DEPTH = 256


class Trials(NamedTuple):
    shortlist: Indices
    ends: Indices  # the stack of a trial's spans
    depths: Indices


def empty_trials(count: int) -> Trials:
    ends, depths = np.empty((2, _MAX_TRIAL_DEPTH + 2), np.int32)
    return Trials(np.empty(count, np.int32), ends, depths)


@step
def _trial(work: Work, span: Span, first_line: int, trials: Trials, to_beat: float) -> float:
    """Return the cost of a subtree, grown on a copy above the span, or infinity if it loses."""
    tuning, top, cost = work.tuning, 1, 0.0
    trials.ends[0], trials.depths[1] = span.last, 0
    trials.ends[1] = copy_pieces(work.pieces, span, work.pieces, span.last)
    while top:  # each pass ends a leaf or goes deeper, and the depth is bounded
        part, depth = Span(wide(trials.ends[top - 1]), wide(trials.ends[top])), trials.depths[top]
        waiting = part.last - span.last  # each of these is at least one more seg
        if (
            cost + waiting >= to_beat
            or depth == _MAX_TRIAL_DEPTH
            or 2 * part.last - part.first > len(work.spare.line)
        ):
            return math.inf
        line = choose_line(work, part, Span(0, 0), _TRIAL_LANES) if depth else first_line
        if line == NONE:
            cost += part.last - part.first + tuning.subsector_cost + tuning.depth_cost * depth
            top -= 1
            continue
        partition = ray_of(work.lines, line)
        trials.ends[top], trials.ends[top + 1] = divide(
            work.lines, work.pieces, part, partition, work.spare
        )
        trials.depths[top] = trials.depths[top + 1] = depth + 1
        top += 1
    return cost


@step
def best_line(
    work: Work, span: Span, guards: Span, greedy: int, trials: Trials, most_cost: float
) -> int:
    """Improve on the greedy choice, among candidates that cost under `most_cost` more."""
    if 2 * span.last - span.first > len(work.spare.line):
        return greedy
    candidates = gather_candidates(work.carriers, work.pieces, span, work.candidates)
    lanes = score_lanes(work, span, guards, candidates, work.tuning.max_lanes)
    count, limit = 0, math.inf
    for _ in range(len(trials.shortlist)):
        lane = cheapest_lane(work.costs, lanes)
        if lane == NONE or work.costs[lane] > limit:
            break
        limit, work.costs[lane] = min(limit, work.costs[lane] + most_cost), math.inf
        line = wide(work.candidates.line[work.lanes.candidate[lane]])
        if divides(work.pieces, span, ray_of(work.lines, line)):
            trials.shortlist[count], count = line, count + 1
    best, least = greedy, math.inf
    for index in range(count if count > 1 else 0):
        cost = _trial(work, span, wide(trials.shortlist[index]), trials, least)
        if cost < least:
            best, least = wide(trials.shortlist[index]), cost
    return best
