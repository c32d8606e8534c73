"""Looking ahead in a subtree of at most 64 pieces: the trials of look_ahead.py, on bit masks.

A trial walks the rows of `Masks.path` below its node, which the real tree has yet to reach.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Indices, Wide, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.choose import Work
from nodeforge.doom.bsp.efforts import SEG_COST, Tuning
from nodeforge.doom.bsp.masks import (
    CHOSEN,
    COST_SCALE,
    MAX_MASKED,
    SIDES_DONE,
    Faces,
    Masks,
    cheapest_candidate,
    count_segs,
    enter_child,
    enter_root,
    faces_of_child,
)
from nodeforge.doom.bsp.memo import Subtotal, empty_memo, recall, remember
from nodeforge.doom.bsp.pieces import Span, size_of

_MAX_EXTRA_COST = 40 * COST_SCALE
"""A candidate that costs this much more than the cheapest seldom wins, and gets no trial."""

_STRUCK_OUT = 1 << 62
_EVERY_PIECE = -1

# The columns of `MaskTrials.totals`: a node's key, and the sums over its finished children.
_KEY, _COST, _LEAVES = range(3)


class MaskTrials(NamedTuple):
    """Scratch space for the trials of one tree."""

    shortlist: Indices  # the candidates to try
    totals: Wide  # a row for each depth
    memo: Wide


def empty_mask_trials(tuning: Tuning) -> MaskTrials:
    shortlist = np.empty(tuning.look_ahead, np.int32)
    totals = np.empty((MAX_MASKED + 1, 3), np.int64)
    return MaskTrials(shortlist, totals, empty_memo(2 * MAX_MASKED))


@step
def best_candidate(
    work: Work, masks: Masks, depth: int, count: int, trials: MaskTrials, root_key: int
) -> int:
    """Return the one of a node's `count` candidates whose trial comes out best.

    `masks.costs` must hold their costs. `root_key` is the memo's key for the subtree's pieces.
    """
    listed = _fill_shortlist(masks.costs[:count], trials.shortlist)
    best = wide(trials.shortlist[0])
    if listed == 1:
        return best

    least = _STRUCK_OUT
    for place in range(listed):
        candidate = wide(trials.shortlist[place])
        cost = _trial(work, masks, depth, candidate, trials, root_key).cost
        if cost < least:
            best = candidate
            least = cost
    return best


@step
def greedy_subtotal(
    work: Work, span: Span, masks: Masks, trials: MaskTrials, root_key: int
) -> Subtotal:
    """Return what a span's subtree comes to, if it always takes the cheapest partition."""
    if enter_root(work, span, masks) == 0:
        return Subtotal(SEG_COST * size_of(span) + work.tuning.subsector_cost, 1)
    return _trial(work, masks, 0, cheapest_candidate(work, masks, 0), trials, root_key)


@step
def _fill_shortlist(costs: Wide, shortlist: Indices) -> int:
    """List the cheapest candidates, and return how many there are."""
    limit = _STRUCK_OUT
    for place in range(len(shortlist)):
        cheapest = 0
        for candidate in range(len(costs)):
            if costs[candidate] < costs[cheapest]:
                cheapest = candidate

        if costs[cheapest] > limit:
            return place
        limit = min(limit, costs[cheapest] + _MAX_EXTRA_COST)
        shortlist[place] = cheapest
        costs[cheapest] = _STRUCK_OUT
    return len(shortlist)


@step
def _trial(
    work: Work, masks: Masks, top: int, candidate: int, trials: MaskTrials, root_key: int
) -> Subtotal:
    """Return what the greedy subtree comes to under one candidate of the node at depth `top`."""
    depth = top
    _begin_node(masks, trials, depth, candidate, 0)

    # Each pass begins one of a node's two children or ends the node, and the depth is bounded.
    while True:
        sides_done = masks.path[unsigned(depth), SIDES_DONE]
        if sides_done == 2:
            totals = trials.totals[unsigned(depth)]
            subtotal = Subtotal(totals[_COST], totals[_LEAVES])
            if depth == top:
                return subtotal

            remember(trials.memo, totals[_KEY], subtotal)
            depth -= 1
        else:
            masks.path[unsigned(depth), SIDES_DONE] = sides_done + 1
            faces = faces_of_child(masks, depth, sides_done == 1)
            key = _key_of(faces, root_key)
            subtotal = recall(trials.memo, key)

            if subtotal.leaves == 0:
                if enter_child(work, masks, depth, sides_done == 1, faces):
                    depth += 1
                    _begin_node(masks, trials, depth, cheapest_candidate(work, masks, depth), key)
                    continue

                segs = count_segs(faces, _EVERY_PIECE)
                subtotal = Subtotal(SEG_COST * segs + work.tuning.subsector_cost, 1)
                remember(trials.memo, key, subtotal)

        # A child is finished. Its leaves lie one deeper below its parent.
        totals = trials.totals[unsigned(depth)]
        totals[_COST] += subtotal.cost + work.tuning.depth_cost * subtotal.leaves
        totals[_LEAVES] += subtotal.leaves


@step
def _begin_node(masks: Masks, trials: MaskTrials, depth: int, candidate: int, key: int) -> None:
    masks.path[unsigned(depth), CHOSEN] = candidate
    masks.path[unsigned(depth), SIDES_DONE] = 0

    totals = trials.totals[unsigned(depth)]
    totals[_KEY] = key
    totals[_COST] = 0
    totals[_LEAVES] = 0


@step
def _key_of(faces: Faces, root_key: int) -> int:
    """Hash a node's segs. The key does not say where they were cut, which can only misrank."""
    fronts, backs = faces

    # The products wrap, and the shifts bring their high bits down to those that pick a slot.
    key = (fronts ^ _high_half(fronts)) * 0x5851F42D4C957F2D + root_key
    key = (key ^ _high_half(key)) * 0x2545F4914F6CDD1D + backs
    key = (key ^ _high_half(key)) * 0x5851F42D4C957F2D
    return key ^ _high_half(key)


@step
def _high_half(word: int) -> int:
    return (word >> 32) & 0xFFFFFFFF
