"""From a level to its tree, at full precision and without minisegs."""

import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, take
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.carriers import Carriers, find_carriers
from nodeforge.doom.bsp.choose import Work
from nodeforge.doom.bsp.efforts import EFFORTS, Tuning
from nodeforge.doom.bsp.grow import OUT_OF_ROOM, Growth, Pending, grow
from nodeforge.doom.bsp.join import joined
from nodeforge.doom.bsp.look_ahead import empty_trials
from nodeforge.doom.bsp.pieces import BACK, FRONT, Pieces, empty_pieces
from nodeforge.doom.bsp.score import empty_candidates, empty_lanes
from nodeforge.doom.bsp.tiles import in_tile_order
from nodeforge.doom.model.effects import NO_BACK, NO_FRONT
from nodeforge.doom.model.level import Level, Lines
from nodeforge.doom.model.tree import Tree, empty_nodes
from nodeforge.errors import LimitError, MapError

_MAX_GROWTH, _MAX_EXTRA = 32, 4_000_000
"""Only lines that cross each other wholesale make more segs than 32 a side plus 4 million."""

_SORTED = 2048  # lines from which sorting them for the tiles pays
_LARGE, _PARTS = 30_000, 24
"""A map of this many lines is grown as about this many subtrees, whatever the number of jobs."""


class _Ground(NamedTuple):
    lines: Lines
    carriers: Carriers
    guards: Pieces


def build_tree(
    level: Level,
    guards: Pieces | None = None,
    tuning: Tuning = EFFORTS["normal"],
    threads: Threads | None = None,
) -> Tree:
    """Partition the level, cutting `guards` only where there is no other way."""
    threads, large = threads or Threads(), level.line_count >= _LARGE
    stages: list[Any] = [partial(find_carriers, level.lines), partial(_sorted_pieces, level)]
    carriers, pieces = (threads if large else Threads()).each("", operator.call, stages)
    ground = _Ground(level.lines, carriers, guards or empty_pieces(0))
    if not large:
        return joined([_grow(ground, pieces, tuning)], None, Threads())
    top = _grow(ground, pieces, tuning._replace(set_aside=len(pieces.line) * 3 // (2 * _PARTS)))

    def grow_part(leaf: int) -> Growth:
        part = take(top.pieces, slice(top.starts[leaf], top.starts[leaf + 1]))
        return _grow(ground._replace(guards=_near(ground.guards, part)), part, tuning)

    return joined(list(threads.each("tree", grow_part, range(len(top.starts) - 1))), top, threads)


def _sorted_pieces(level: Level) -> Pieces:
    pieces = pieces_of(level)
    if not len(pieces.line):
        raise MapError("no linedef has both a length and a side. Draw a sector in your editor.")
    return in_tile_order(pieces) if len(pieces.line) >= _SORTED else pieces


def _near(guards: Pieces, part: Pieces) -> Pieces:
    for axis in range(2) if len(guards.line) else ():
        own, other = np.stack(guards[axis:4:2]), np.stack(part[axis:4:2])
        guards = take(guards, (own.max(axis=0) >= other.min()) & (own.min(axis=0) <= other.max()))
    return guards


def pieces_of(level: Level) -> Pieces:
    """Return a whole piece for each linedef that gets segs."""
    lines = level.lines
    faces = FRONT * (lines.front != NONE) + BACK * (lines.back != NONE)
    if level.effects:
        faces &= ~(FRONT * level.lines_with(NO_FRONT) + BACK * level.lines_with(NO_BACK))
    columns = (*lines[:4], np.arange(level.line_count), faces)
    pieces = Pieces(*[column.astype(np.int32) for column in columns])
    wanted = (faces != 0) & level.has_length
    return pieces if wanted.all() else take(pieces, wanted)


def _grow(ground: _Ground, pieces: Pieces, tuning: Tuning) -> Growth:
    """Run the kernel, with more room each time that it runs out."""
    lines, carriers, guards = ground
    count, guard_count = len(pieces.line), len(guards.line)
    trials = empty_trials(tuning.look_ahead) if tuning.look_ahead else None
    room = (6 if trials else 3) * (count + guard_count) + 64
    while room <= 2 * (_MAX_GROWTH * count + _MAX_EXTRA):
        lanes = empty_lanes(min(count, tuning.max_lanes))
        work = Work(
            lines,
            carriers,
            tuning,
            _with_room(pieces, room),
            _with_room(guards, room if guard_count else 0),
            empty_pieces(room),
            empty_candidates(len(lines.x1)),
            lanes,
            empty_lanes(min(count, tuning.max_lanes)),
            np.empty(len(lanes.a)),
        )
        out = Growth(empty_nodes(room), np.empty(room + 1, np.int32), empty_pieces(room))
        leaves = grow(
            work, count, guard_count, Pending(*np.empty((3, room + 2), np.int32)), out, trials
        )
        if leaves != OUT_OF_ROOM:
            nodes, starts = take(out.nodes, slice(leaves - 1)), out.starts[: leaves + 1].copy()
            return Growth(nodes, starts, take(out.pieces, slice(starts[-1])))
        room *= 2
    raise LimitError(
        f"the lines cut each other into more than {room // 4} segs. "
        "Look for lines that cross without a vertex."
    )


def _with_room(pieces: Pieces, room: int) -> Pieces:
    larger = empty_pieces(room)
    for target, source in zip(larger, pieces, strict=True):
        target[: len(source)] = source
    return larger
