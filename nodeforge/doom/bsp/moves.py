"""Random changes to a tree, as a guide for growing it again.

A move gives one node another partition. Many are made at once, in subtrees that lie apart, so that
one search yields many alternatives, each of which can be taken or left by itself.

The new partition is a linedef, or a chord: the line through two vertices. A chord can often pass
between details that every linedef would cut.
"""

from random import Random

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, concatenate, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.bsp.steering import NO_GUIDE, Guide
from nodeforge.doom.model.geometry import Ray, cross
from nodeforge.doom.model.level import Lines, ray_of
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import Nodes, Segs, Tree, ends_of, partition_of
from nodeforge.doom.model.units import UNIT

_LINES_DRAWN = 10  # the one that cuts least is taken; more gives tamer moves
_GROWN_ANEW = 0.5  # the share of moves that forget the old partitions below them
_CHORDS = 0.5  # the share of moves that draw chords
_CHORDS_DRAWN = 40  # more than of linedefs, since most chords cut much


def tops_of(tree: Tree, is_top: Flags) -> Indices:
    """Return, by child, the highest flagged node at or above it, or NONE.

    A subsector's child number is negative, so subsectors take the rows from the end.
    """
    tops = np.full(len(tree.nodes.x) + tree.subsector_count, NONE, np.int32)
    _fill_tops(tree.nodes, tree.top_down, is_top, tops)
    return tops


def moved(lines: Lines, tree: Tree, is_seen: Flags, most: int, dice: Random) -> Guide:
    """Return a guide that repeats a tree, but for moves above the subsectors that are seen.

    A moved node has up to `most` subsectors. Only `Random.random` is used, since its sequence is
    the same in every Python.
    """
    top_of_leaf = _tops_of_small_subtrees(tree, most)
    tops = np.setdiff1d(top_of_leaf[is_seen], NONE)

    added = _drawn_partitions(lines, tree, tops, top_of_leaf[tree.owners], dice)
    is_found = (added.dx != 0) | (added.dy != 0)
    added = take(added, is_found)
    tops = tops[is_found]

    # Both sides of a new node may go on with the old one, passing over what divides nothing.
    below = tops if dice.random() >= _GROWN_ANEW else np.full_like(tops, NONE)
    return _guide_with(tree, tops, added._replace(front=below, back=below))


def _tops_of_small_subtrees(tree: Tree, most: int) -> Indices:
    """Return, by subsector, the highest node above it with up to `most` of them, or NONE."""
    count = len(tree.nodes.x)
    sizes = np.ones(count + tree.subsector_count, np.int32)
    _fill_sizes(tree.nodes, tree.top_down, sizes)

    is_small = sizes[:count] <= most
    is_small[-1] = False  # the root stays
    return tops_of(tree, is_small)[~np.arange(tree.subsector_count)]


def _drawn_partitions(
    lines: Lines, tree: Tree, tops: Wide, top_of_seg: Indices, dice: Random
) -> Nodes:
    """Return another partition for each of some nodes. It has no direction if none was found."""
    order = np.argsort(top_of_seg, kind="stable")
    firsts, ends = np.searchsorted(top_of_seg[order], [tops, tops + 1])

    # Each draw names the two segs whose lines give its start and its end.
    are_chords = dice.random() < _CHORDS
    draws = 1 + int(dice.random() * (_CHORDS_DRAWN if are_chords else _LINES_DRAWN))
    rolls = np.array([dice.random() for _ in range(2 * len(tops) * draws)]).reshape(-1, draws, 2)
    if not are_chords:
        rolls[..., 1] = rolls[..., 0]

    partitions = take(tree.nodes, tops)
    _choose_partitions(lines, take(tree.segs, order), firsts, ends, rolls, partitions)
    return partitions


def _guide_with(tree: Tree, tops: Wide, added: Nodes) -> Guide:
    """Return a tree as a guide, in which each added node stands in the place of a top."""
    count = len(tree.nodes.x)
    numbers = np.append(np.arange(count), NONE).astype(np.int32)
    numbers[tops] = count + np.arange(len(tops))
    front, back = numbers[np.maximum(tree.children(), NONE).T]
    old = tree.nodes._replace(front=front, back=back)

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
def _choose_partitions(
    lines: Lines, segs: Segs, firsts: Wide, ends: Wide, rolls: Floats, tops: Nodes
) -> None:
    """Replace each top's partition by the draw that cuts fewest of its subtree's segs."""
    for top in range(len(firsts)):
        own = partition_of(tops, top)
        size = ends[top] - firsts[top]
        chosen = Ray(0, 0, 0, 0)
        fewest = size + 1

        for roll in rolls[top]:
            start = ray_of(lines, line_of(wide(segs.side[firsts[top] + int(roll[0] * size)])))
            end = ray_of(lines, line_of(wide(segs.side[firsts[top] + int(roll[1] * size)])))
            ray = Ray(start.x, start.y, end.x + end.dx - start.x, end.y + end.dy - start.y)
            if cross(own, ray.x, ray.y) == 0 and cross(own, ray.x + ray.dx, ray.y + ray.dy) == 0:
                continue

            divides, cuts = _count_cuts(segs, firsts[top], ends[top], ray)
            if divides and cuts < fewest:
                fewest = cuts
                chosen = ray

        tops.x[top], tops.y[top], tops.dx[top], tops.dy[top] = chosen


@step
def _count_cuts(segs: Segs, first: int, stop: int, ray: Ray) -> tuple[bool, int]:
    """Tell whether a line has some of a run of segs on each side, and how many it cuts."""
    slack = UNIT * (abs(ray.dx) + abs(ray.dy)) / 256

    cuts = in_front = behind = 0
    for seg in range(first, stop):
        x1, y1, x2, y2 = ends_of(segs, seg)
        start = cross(ray, x1, y1)
        end = cross(ray, x2, y2)
        is_in_front = max(start, end) > slack
        is_behind = min(start, end) < -slack
        cuts += is_in_front and is_behind
        in_front += is_in_front
        behind += is_behind
    return in_front > 0 and behind > 0, cuts
