"""Random changes to a tree, as a guide for growing it again.

A move gives one node another partition. Many are made at once, in subtrees that lie apart, so that
one search yields many alternatives, each of which can be taken or left by itself.
"""

from random import Random

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, concatenate, take, wide
from nodeforge.core.jit import kernel
from nodeforge.doom.bsp.steering import NO_GUIDE, Guide
from nodeforge.doom.model.geometry import cross
from nodeforge.doom.model.level import Lines, ray_of
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import Nodes, Segs, Tree, ends_of, partition_of
from nodeforge.doom.model.units import UNIT

_LARGEST = 400  # subsectors under a moved node; more makes fewer and wilder moves
_LINES_DRAWN = 10  # the one that cuts least is taken; more gives tamer moves
_GROWN_ANEW = 0.5  # the share of moves that forget the old partitions below them


def tops_of(tree: Tree, is_top: Flags) -> Indices:
    """Return, by child, the highest flagged node at or above it, or NONE.

    A subsector's child number is negative, so subsectors take the rows from the end.
    """
    tops = np.full(len(tree.nodes.x) + tree.subsector_count, NONE, np.int32)
    _fill_tops(tree.nodes, tree.top_down, is_top, tops)
    return tops


def moved(lines: Lines, tree: Tree, is_seen: Flags, dice: Random) -> Guide:
    """Return a guide that repeats a tree, but for moves above the subsectors that are seen.

    Only `Random.random` is used, since its sequence is the same in every Python.
    """
    nodes = tree.nodes
    count = len(nodes.x)
    sizes = np.ones(count + tree.subsector_count, np.int32)
    _fill_sizes(nodes, tree.top_down, sizes)

    # Small subtrees are many and cheap, so every scale is as likely.
    most = 3 << int(dice.random() * (_LARGEST // 3).bit_length())
    is_small = sizes[:count] <= most
    is_small[-1] = False
    top_of_leaf = tops_of(tree, is_small)[~np.arange(tree.subsector_count)]
    tops = np.setdiff1d(top_of_leaf[is_seen], NONE)

    top_of_seg = top_of_leaf[tree.owners]
    order = np.argsort(top_of_seg, kind="stable")
    firsts, ends = np.searchsorted(top_of_seg[order], [tops, tops + 1])

    draws = 1 + int(dice.random() * _LINES_DRAWN)
    rolls = np.array([dice.random() for _ in range(len(tops) * draws)]).reshape(-1, draws)
    chosen = np.empty(len(tops), np.int32)
    _choose_lines(lines, take(tree.segs, order), take(nodes, tops), firsts, ends, rolls, chosen)

    tops = tops[chosen != NONE]
    line = take(lines, chosen[chosen != NONE])
    x = line.x1.astype(np.int64)
    y = line.y1.astype(np.int64)

    # Both sides of a new node may go on with the old one, passing over what divides nothing.
    below = tops if dice.random() >= _GROWN_ANEW else np.full_like(tops, NONE)
    added = Nodes(x, y, line.x2 - x, line.y2 - y, below, below)

    numbers = np.append(np.arange(count), NONE).astype(np.int32)
    numbers[tops] = count + np.arange(len(tops))
    front, back = numbers[np.maximum(tree.children(), NONE).T]
    old = nodes._replace(front=front, back=back)

    # The root has to be last, so it is repeated there.
    guide = concatenate([old, added, take(old, slice(-1, None))])
    return NO_GUIDE._replace(nodes=guide, shoved_side=np.full(len(guide.x), NONE, np.int32))


@kernel
def _fill_sizes(nodes: Nodes, top_down: Indices, sizes: Indices) -> None:
    for node in top_down[::-1]:
        sizes[node] = sizes[nodes.front[node]] + sizes[nodes.back[node]]


@kernel
def _fill_tops(nodes: Nodes, top_down: Indices, is_top: Flags, tops: Indices) -> None:
    for node in top_down:
        if tops[node] == NONE and is_top[node]:
            tops[node] = node
        tops[nodes.front[node]] = tops[node]
        tops[nodes.back[node]] = tops[node]


@kernel
def _choose_lines(
    lines: Lines,
    segs: Segs,
    tops: Nodes,
    firsts: Indices,
    ends: Indices,
    rolls: Floats,
    chosen: Indices,
) -> None:
    """Draw lines from each subtree's segs, and choose the one that cuts fewest, or else NONE."""
    for top in range(len(chosen)):
        own = partition_of(tops, top)
        size = ends[top] - firsts[top]
        chosen[top] = NONE
        fewest = size + 1

        for roll in rolls[top]:
            line = line_of(wide(segs.side[firsts[top] + int(roll * size)]))
            ray = ray_of(lines, line)
            slack = UNIT * (abs(ray.dx) + abs(ray.dy)) / 256
            if cross(own, ray.x, ray.y) == 0 and cross(own, ray.x + ray.dx, ray.y + ray.dy) == 0:
                continue

            cuts = in_front = behind = 0
            for seg in range(firsts[top], ends[top]):
                x1, y1, x2, y2 = ends_of(segs, seg)
                start = cross(ray, x1, y1)
                end = cross(ray, x2, y2)
                is_in_front = max(start, end) > slack
                is_behind = min(start, end) < -slack
                cuts += is_in_front and is_behind
                in_front += is_in_front
                behind += is_behind

            if in_front > 0 and behind > 0 and cuts < fewest:
                fewest = cuts
                chosen[top] = line
