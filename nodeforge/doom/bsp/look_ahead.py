"""Choosing among the best few candidates by trying each one out.

A candidate's cost only estimates the subtree under it. A trial grows that subtree, always taking
the cheapest partition, and counts its real segs, subsectors and depth. It works on a copy of the
pieces, in the free rows above them, and keeps nothing but the total.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.choose import (
    GUARD_COST,
    Work,
    cheapest_lane,
    choose_line,
    line_in_lane,
    score_lanes,
)
from nodeforge.doom.bsp.pieces import Span, copy_pieces, divide, divides, size_of, worst_end
from nodeforge.doom.bsp.score import gather_candidates
from nodeforge.doom.model.level import ray_of

_TRIAL_LANES = 256
"""Candidates scored at each node of a trial. More predict the real subtree better, but slower."""

_MAX_TRIAL_DEPTH = 256
"""A trial that gets this deep loses. That bounds its stack, and only gives up on bad trees."""

_MAX_EXTRA_COST = GUARD_COST / 2
"""Trials ignore guards, so a candidate that cuts more of them than the cheapest gets no trial."""


class Trials(NamedTuple):
    """Scratch space for the trials at one node."""

    shortlist: Indices  # the linedefs to try
    ends: Indices  # a trial's stack: where each waiting span ends, and the next starts
    depths: Indices  # how far below the trial's root each of those spans is


def empty_trials(count: int) -> Trials:
    ends, depths = np.empty((2, _MAX_TRIAL_DEPTH + 2), np.int32)
    return Trials(np.empty(count, np.int32), ends, depths)


@step
def best_line(work: Work, span: Span, guards: Span, greedy: int, trials: Trials) -> int:
    """Return the linedef whose trial comes out best, or `greedy` if there is nothing to compare."""
    if worst_end(span) > len(work.spare.line):
        return greedy

    count = _fill_shortlist(work, span, guards, trials.shortlist)
    if count < 2:
        return greedy

    best = greedy
    least = math.inf
    for index in range(count):
        line = wide(trials.shortlist[index])
        cost = _trial(work, span, line, trials, least)
        if cost < least:
            best = line
            least = cost
    return best


@step
def _fill_shortlist(work: Work, span: Span, guards: Span, shortlist: Indices) -> int:
    """List the cheapest linedefs that divide the span, and return how many there are."""
    candidate_count = gather_candidates(work.carriers, work.pieces, span, work.candidates)
    lane_count = score_lanes(work, span, guards, candidate_count, work.tuning.max_lanes)

    count = 0
    cost_limit = math.inf
    for _ in range(len(shortlist)):
        lane = cheapest_lane(work.costs, lane_count)
        if lane == NONE or work.costs[lane] > cost_limit:
            break
        cost_limit = min(cost_limit, work.costs[lane] + _MAX_EXTRA_COST)

        # Strike the lane out, so that the next pass finds the next cheapest.
        work.costs[lane] = math.inf

        line = line_in_lane(work, lane)
        if divides(work.pieces, span, ray_of(work.lines, line)):
            shortlist[count] = line
            count += 1

    return count


@step
def _trial(work: Work, span: Span, first_line: int, trials: Trials, to_beat: float) -> float:
    """Return the cost of the subtree under `first_line`, or infinity once it is sure to lose."""
    tuning = work.tuning
    no_guards = Span(0, 0)
    cost = 0.0

    top = 1
    trials.ends[0] = span.end
    trials.ends[top] = copy_pieces(work.pieces, span, work.pieces, span.end)
    trials.depths[top] = 0

    # Each pass ends a leaf or goes deeper, and the depth is bounded.
    while top > 0:
        part = Span(wide(trials.ends[top - 1]), wide(trials.ends[top]))
        depth = trials.depths[top]

        # Each piece that is still on the stack will cost at least one seg.
        waiting = part.end - span.end
        if cost + waiting >= to_beat:
            return math.inf
        if depth == _MAX_TRIAL_DEPTH or worst_end(part) > len(work.spare.line):
            return math.inf

        line = first_line if depth == 0 else choose_line(work, part, no_guards, _TRIAL_LANES)
        if line == NONE:
            cost += size_of(part) + tuning.subsector_cost + tuning.depth_cost * depth
            top -= 1
            continue

        back, front = divide(work.lines, work.pieces, part, ray_of(work.lines, line), work.spare)
        trials.ends[top] = back.end
        trials.depths[top] = depth + 1

        top += 1
        trials.ends[top] = front.end
        trials.depths[top] = depth + 1

    return cost
