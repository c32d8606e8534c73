"""From a level to its tree, at full precision and without minisegs.

This module sets up the tables that grow.py works on. A large map is grown in rounds: first the
root, then the next few levels under each of its sides, and last a subtree under each leaf of that
top. The parts of a round are grown in parallel.
"""

import itertools
import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, take
from nodeforge.core.jit import kernel
from nodeforge.core.retry import FULL, capacities
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.carriers import Carriers, find_carriers
from nodeforge.doom.bsp.choose import Work
from nodeforge.doom.bsp.efforts import EFFORTS, Tuning
from nodeforge.doom.bsp.grow import Counts, GrownTree, Stack, grow
from nodeforge.doom.bsp.join import graft, join_parts
from nodeforge.doom.bsp.look_ahead import empty_trials
from nodeforge.doom.bsp.masks import empty_masks
from nodeforge.doom.bsp.pieces import BACK, FRONT, NEITHER, Pieces, empty_pieces, put_piece
from nodeforge.doom.bsp.sample import empty_sample
from nodeforge.doom.bsp.score import empty_candidates, empty_lanes
from nodeforge.doom.bsp.steering import NO_GUIDE, NO_STEERING, Steering
from nodeforge.doom.bsp.tiles import in_tile_order
from nodeforge.doom.model.effects import NO_BACK, NO_FRONT
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.tree import Tree, empty_nodes
from nodeforge.doom.model.units import Fixed
from nodeforge.errors import LimitError, MapError

_MAX_GROWTH = 32
_MAX_EXTRA = 4_000_000
"""Only lines that cross each other wholesale make more segs than 32 a piece plus 4 million."""

_ROWS_PER_PIECE = 3
"""The first guess at the tables' size. More wastes memory; less makes more maps start again."""

_SPARE_ROWS = 64
"""Added to that guess, since a few cuts can multiply the pieces of a tiny map."""

_PIECES_PER_CALL = 400_000
"""A few hundredths of a second of the kernel. More makes Ctrl-C wait, and less costs calls."""

_TRIAL_SLOWNESS = 20  # about how many times as long a piece takes with look-ahead

_SORT_FROM = 2048
"""From this many pieces, sorting them into tiles saves more time than it takes."""

_LARGE_MAP = 30_000
"""From this many lines, growing subtrees in parallel repays the threads."""

_PARTS = 24
"""About how many subtrees a large map gets. More share out better, but each is copied once more.

It does not depend on the number of jobs, so that the bytes do not either.
"""


class _Inputs(NamedTuple):
    """What a tree is grown from."""

    lines: Lines
    carriers: Carriers
    pieces: Pieces
    guards: Pieces
    steering: Steering


def build_tree(
    level: Level,
    guards: Pieces | None = None,
    tuning: Tuning = EFFORTS["normal"],
    threads: Threads | None = None,
    steering: Steering = NO_STEERING,
) -> Tree:
    """Partition the level, cutting `guards` only where there is no other way."""
    if guards is None:
        guards = empty_pieces(0)

    if level.line_count < _LARGE_MAP:
        pieces = _starting_pieces(level)
        inputs = _Inputs(level.lines, find_carriers(level.lines), pieces, guards, steering)
        return join_parts([_grow(inputs, tuning)], None, Threads())

    # Neither of these needs the other, so a large map does both at once.
    threads = threads or Threads()
    tasks: list[Any] = [partial(find_carriers, level.lines), partial(_starting_pieces, level)]
    carriers, pieces = threads.each("", operator.call, tasks)
    inputs = _Inputs(level.lines, carriers, pieces, guards, steering)
    return _grow_in_parts(inputs, tuning, threads)


def pieces_of(level: Level) -> Pieces:
    """Return a whole piece for each linedef that gets segs."""
    effects = level.effects.certain if level.effects else np.zeros(level.line_count, np.int32)
    pieces = empty_pieces(level.line_count)
    count = _fill_pieces(level.lines, effects, pieces)
    return pieces if count == level.line_count else take(pieces, slice(count))


@kernel
def _fill_pieces(lines: Lines, effects: Indices, out: Pieces) -> int:
    """Write the pieces, and return how many there are."""
    count = 0
    for line in range(len(effects)):
        has_front = (lines.front[line] != NONE) & (effects[line] & NO_FRONT == 0)
        has_back = (lines.back[line] != NONE) & (effects[line] & NO_BACK == 0)
        faces = FRONT * has_front + BACK * has_back

        x, y, dx, dy = ray_of(lines, line)
        if faces != NEITHER and (dx | dy) != 0:
            put_piece(out, count, (x, y, x + dx, y + dy), line, faces)
            count += 1
    return count


def _starting_pieces(level: Level) -> Pieces:
    """Return the pieces of the root, in the order that is quickest to score."""
    pieces = pieces_of(level)
    if len(pieces.line) == 0:
        raise MapError(
            "no linedef has both a length and a side. Draw a sector in your editor.", "no-segs"
        )

    if len(pieces.line) >= _SORT_FROM:
        return in_tile_order(pieces)
    return pieces


def _grow_in_parts(inputs: _Inputs, tuning: Tuning, threads: Threads) -> Tree:
    """Grow the top of the tree in rounds, and then the subtrees under it, all in parallel."""
    # Parts come out smaller than the bound, so it is half as much again as their mean size.
    piece_count = len(inputs.pieces.line)
    largest_part = piece_count * 3 // (2 * _PARTS)

    # The first round seldom needs more than the root, which is all that one core does alone.
    bound = piece_count * 3 // 4
    first = _grow(inputs, tuning._replace(set_aside=bound))
    top = first.nodes
    parts = _leaves_of(first)

    # A subtree is set aside only where the guide has ended.
    steering = inputs.steering._replace(guide=NO_GUIDE)

    def grow_part(pieces: Pieces, set_aside: int) -> GrownTree:
        if len(pieces.line) <= set_aside:
            return GrownTree(empty_nodes(0), np.array([0, len(pieces.line)], np.int32), pieces)

        guards = _guards_near(inputs.guards, pieces)
        own_inputs = inputs._replace(pieces=pieces, guards=guards, steering=steering)
        return _grow(own_inputs, tuning._replace(set_aside=set_aside))

    # Each further round adds about two levels under every part.
    while bound > largest_part:
        bound = max(bound // 4, largest_part)
        grown = list(threads.each("", partial(grow_part, set_aside=bound), parts))
        top = graft(top, [part.nodes for part in grown])
        parts = [leaf for part in grown for leaf in _leaves_of(part)]

    subtrees = list(threads.each("tree", partial(grow_part, set_aside=0), parts))
    return join_parts(subtrees, top, threads)


def _leaves_of(top: GrownTree) -> list[Pieces]:
    """Return the pieces of each part that was set aside."""
    return [take(top.pieces, slice(first, end)) for first, end in itertools.pairwise(top.starts)]


def _guards_near(guards: Pieces, part: Pieces) -> Pieces:
    """Return the guards whose bounding boxes meet that of a part's pieces."""
    if len(guards.line) == 0:
        return guards

    meets_in_x = _meets_range(guards.x1, guards.x2, np.append(part.x1, part.x2))
    meets_in_y = _meets_range(guards.y1, guards.y2, np.append(part.y1, part.y2))
    return take(guards, meets_in_x & meets_in_y)


def _meets_range(starts: Fixed, ends: Fixed, values: Fixed) -> Flags:
    """Tell, for each stretch of one axis, whether it meets the range that `values` cover."""
    reaches_lowest = np.maximum(starts, ends) >= values.min()
    reaches_highest = np.minimum(starts, ends) <= values.max()
    meets: Flags = reaches_lowest & reaches_highest
    return meets


def _grow(inputs: _Inputs, tuning: Tuning) -> GrownTree:
    """Run the kernel, on larger tables each time that it fills them."""
    piece_count = len(inputs.pieces.line)
    guard_count = len(inputs.guards.line)

    masks = empty_masks()
    sample = empty_sample(tuning, piece_count)
    trials = None
    budget = _PIECES_PER_CALL
    rows_per_piece = _ROWS_PER_PIECE
    if tuning.look_ahead:
        trials = empty_trials(tuning, piece_count, masks, sample)
        budget //= _TRIAL_SLOWNESS
        rows_per_piece *= 2  # a trial is grown on a copy of the pieces

    # The kernel wants room to cut every piece once more, and so twice the rows that it fills.
    first_capacity = rows_per_piece * (piece_count + guard_count) + _SPARE_ROWS
    limit = 2 * (_MAX_GROWTH * piece_count + _MAX_EXTRA)
    root = (inputs.pieces, inputs.guards)

    for capacity in capacities(first_capacity, limit):
        starts = np.empty(capacity + 1, np.int32)
        out = GrownTree(empty_nodes(capacity), starts, empty_pieces(capacity))
        work = _make_work(inputs, tuning, capacity)
        stack = Stack(*np.empty((len(Stack._fields), capacity + 2), np.int32))

        counts = Counts(height=1, nodes=0, leaves=0)
        while counts.height > 0:
            counts = Counts(*grow(work, root, stack, out, masks, sample, trials, counts, budget))

        if counts.height != FULL:
            nodes = take(out.nodes, slice(counts.leaves - 1))
            starts = out.starts[: counts.leaves + 1].copy()
            return GrownTree(nodes, starts, take(out.pieces, slice(starts[-1])))

    # A table counts as full when as little as half of it is.
    raise LimitError(
        f"the lines cut each other into more than {capacity // 2} segs. "
        "Look for lines that cross without a vertex.",
        "too-many-segs",
        segs=capacity // 2,
    )


def _make_work(inputs: _Inputs, tuning: Tuning, capacity: int) -> Work:
    """Allocate the search's tables."""
    lane_count = min(len(inputs.pieces.line), tuning.max_lanes)
    lanes = empty_lanes(lane_count)
    guard_capacity = capacity if len(inputs.guards.line) else 0

    return Work(
        lines=inputs.lines,
        carriers=inputs.carriers,
        tuning=tuning,
        steering=inputs.steering,
        pieces=empty_pieces(capacity),
        guards=empty_pieces(guard_capacity),
        spare=empty_pieces(capacity),
        candidates=empty_candidates(len(inputs.lines.x1)),
        lanes=lanes,
        tile_lanes=empty_lanes(lane_count),
        costs=np.empty(len(lanes.a)),
    )
