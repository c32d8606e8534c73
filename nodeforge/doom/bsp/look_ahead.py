"""Choosing among the best few candidates by trying each one out.

A candidate's cost only estimates the subtree under it. A trial grows that subtree, always taking
the cheapest partition, and counts its real segs, subsectors and depth. It works on a copy of the
pieces, in the free rows above them, and keeps nothing but totals. Those it remembers (memo.py),
so that no later trial has to grow the same subtree again.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, Wide, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.choose import (
    GUARD_COST,
    Work,
    cheapest_lane,
    choose_line,
    line_in_lane,
    score_lanes,
)
from nodeforge.doom.bsp.efforts import SEG_COST, Tuning
from nodeforge.doom.bsp.mask_trials import MaskTrials, empty_mask_trials, greedy_subtotal
from nodeforge.doom.bsp.masks import MAX_MASKED, Masks
from nodeforge.doom.bsp.memo import Subtotal, empty_memo, key_of, recall, remember
from nodeforge.doom.bsp.pieces import Span, copy_pieces, divide, divides, size_of, worst_end
from nodeforge.doom.bsp.sample import Sample, sampled_line
from nodeforge.doom.bsp.score import gather_candidates
from nodeforge.doom.model.level import ray_of

_MAX_TRIAL_DEPTH = 256
"""A trial that gets this deep loses. That bounds its stack, and only gives up on bad trees."""

_MAX_EXTRA_COST = GUARD_COST / 2
"""Trials ignore guards, so a candidate that cuts more of them than the cheapest gets no trial."""


_MAX_PIECES = 50_000
"""A larger node gets no trials: they would keep Ctrl-C waiting, and tell little apart."""

_LOST = 1 << 62
"""The cost of a trial that was given up."""


class _Path(NamedTuple):
    """The nodes from a trial's root down to where it is, by depth."""

    key: Wide  # of the node's pieces
    cost: Wide  # these two of its children that are finished
    leaves: Wide
    children_left: Wide


class Trials(NamedTuple):
    """Scratch space for the trials of one tree."""

    shortlist: Indices  # the linedefs to try
    ends: Indices  # a trial's stack: where each waiting span ends, and the next starts
    depths: Indices  # how far below the trial's root each of those spans is
    path: _Path
    memo: Wide
    small: MaskTrials
    masks: Masks  # these two are the search's own, which are idle during a trial
    sample: Sample


def empty_trials(tuning: Tuning, piece_count: int, masks: Masks, sample: Sample) -> Trials:
    """Make new tables. Sharing a memo between trees would let their order change the bytes."""
    shortlist = np.empty(max(tuning.look_ahead, tuning.look_ahead_when_large), np.int32)
    ends, depths = np.empty((2, _MAX_TRIAL_DEPTH + 2), np.int32)
    path = _Path(*np.empty((len(_Path._fields), _MAX_TRIAL_DEPTH + 1), np.int64))
    memo = empty_memo(piece_count)
    return Trials(shortlist, ends, depths, path, memo, empty_mask_trials(tuning), masks, sample)


@step
def best_line(work: Work, span: Span, guards: Span, greedy: int, trials: Trials) -> int:
    """Return the linedef whose trial comes out best, or `greedy` if there is nothing to compare."""
    if size_of(span) > _MAX_PIECES or worst_end(span) > len(work.spare.line):
        return greedy

    tuning = work.tuning
    is_large = size_of(span) > tuning.large_for_look_ahead
    wanted = tuning.look_ahead_when_large if is_large else tuning.look_ahead
    count = _fill_shortlist(work, span, guards, trials.shortlist[:wanted])
    if count < 2:
        return greedy

    best = greedy
    least = _LOST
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
def _trial(work: Work, span: Span, first_line: int, trials: Trials, to_beat: int) -> int:
    """Return the cost of the subtree under `first_line`, or _LOST once it is sure to lose."""
    tuning = work.tuning
    cost = 0

    top = 1
    trials.ends[0] = span.end
    trials.ends[top] = copy_pieces(work.pieces, span, work.pieces, span.end)
    trials.depths[top] = 0

    # Each pass ends a subtree or goes deeper, and the depth is bounded.
    while top > 0:
        part = Span(wide(trials.ends[top - 1]), wide(trials.ends[top]))
        depth = wide(trials.depths[top])

        # Each piece that is still on the stack will cost at least one seg.
        waiting = part.end - span.end
        if cost + SEG_COST * waiting >= to_beat:
            return _LOST
        if depth == _MAX_TRIAL_DEPTH or worst_end(part) > len(work.spare.line):
            return _LOST

        line = first_line
        if depth > 0:
            line, subtotal = _line_or_subtotal(work, part, trials, depth)
            if line == NONE:
                cost += subtotal.cost + tuning.depth_cost * depth * subtotal.leaves
                _finish(trials, depth, subtotal, tuning.depth_cost)
                top -= 1
                continue

        trials.path.cost[depth] = 0
        trials.path.leaves[depth] = 0
        trials.path.children_left[depth] = 2

        back, front = divide(work.lines, work.pieces, part, ray_of(work.lines, line), work.spare)
        trials.ends[top] = back.end
        trials.depths[top] = depth + 1

        top += 1
        trials.ends[top] = front.end
        trials.depths[top] = depth + 1

    return cost


@step
def _line_or_subtotal(work: Work, part: Span, trials: Trials, depth: int) -> tuple[int, Subtotal]:
    """Return the greedy partition of a part, or NONE and what it costs if that is known."""
    key = key_of(work.pieces, part)
    known = recall(trials.memo, key)
    if known.leaves:
        return NONE, known

    if size_of(part) <= MAX_MASKED:
        subtotal = greedy_subtotal(work, part, trials.masks, trials.small, key)
        remember(trials.memo, key, subtotal)
        return NONE, subtotal

    trials.path.key[depth] = key
    no_guards = Span(0, 0)
    line = sampled_line(work, part, no_guards, trials.sample)
    if line == NONE:
        line = choose_line(work, part, no_guards, work.tuning.trial_lanes)

    as_a_leaf = Subtotal(SEG_COST * size_of(part) + work.tuning.subsector_cost, 1)
    if line == NONE:
        remember(trials.memo, key, as_a_leaf)
    return line, as_a_leaf


@step
def _finish(trials: Trials, depth: int, subtotal: Subtotal, depth_cost: int) -> None:
    """Add a finished subtree to its parent, and remember each ancestor that this finishes.

    The root is left out, since its partition is the one on trial and not the greedy one.
    """
    path = trials.path
    for parent in range(depth - 1, 0, -1):
        path.cost[parent] += subtotal.cost + depth_cost * subtotal.leaves
        path.leaves[parent] += subtotal.leaves
        path.children_left[parent] -= 1
        if path.children_left[parent] > 0:
            return

        subtotal = Subtotal(path.cost[parent], path.leaves[parent])
        remember(trials.memo, path.key[parent], subtotal)
