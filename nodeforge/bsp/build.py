"""From a level to its tree, at full precision and without minisegs."""

import numpy as np

from nodeforge.bsp.carriers import Carriers, find_carriers
from nodeforge.bsp.choose import Tuning, Work
from nodeforge.bsp.grow import OUT_OF_ROOM, Growth, Pending, grow
from nodeforge.bsp.pieces import BACK, FRONT, Pieces, empty_pieces, seg_ends, side_number
from nodeforge.bsp.score import empty_candidates, empty_lanes
from nodeforge.errors import LimitError, MapError
from nodeforge.jit import kernel
from nodeforge.model.arrays import NONE, take
from nodeforge.model.level import Level, Lines
from nodeforge.model.tree import Nodes, Segs, Tree, empty_nodes, empty_segs, put_seg

NORMAL = Tuning(max_lanes=1024, split_cost=12 / 16)
QUICK = NORMAL._replace(max_lanes=32)

_MAX_GROWTH, _MAX_EXTRA = 32, 4_000_000
"""Only lines that cross each other wholesale make more segs than 32 a side plus 4 million."""


def build_tree(level: Level, guards: Pieces | None = None, tuning: Tuning = NORMAL) -> Tree:
    """Partition the level, cutting `guards` only where there is no other way."""
    pieces = pieces_of(level)
    if not len(pieces.line):
        raise MapError("no linedef has both a length and a side. Draw a sector in your editor.")
    carriers = find_carriers(level.lines)
    growth = _grow(level.lines, carriers, pieces, guards or empty_pieces(0), tuning)
    segs, nodes = empty_segs(len(growth.pieces.line)), empty_nodes(len(growth.nodes.x))
    _finish(growth, segs, nodes)
    return Tree(segs, growth.starts, nodes)


def pieces_of(level: Level) -> Pieces:
    """Return a whole piece for each linedef that gets segs."""
    lines = level.lines
    faces = FRONT * (lines.front != NONE) + BACK * (lines.back != NONE)
    columns = (*lines[:4], np.arange(level.line_count), faces)
    pieces = Pieces(*[column.astype(np.int32) for column in columns])
    wanted = (faces != 0) & level.has_length
    return pieces if wanted.all() else take(pieces, wanted)


def _grow(
    lines: Lines, carriers: Carriers, pieces: Pieces, guards: Pieces, tuning: Tuning
) -> Growth:
    """Run the kernel, with more room each time that it runs out."""
    count, guard_count = len(pieces.line), len(guards.line)
    room = 3 * (count + guard_count) + 64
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
            np.empty(len(lanes.a)),
        )
        out = Growth(empty_nodes(room), np.empty(room + 1, np.int32), empty_pieces(room))
        leaves = grow(work, count, guard_count, Pending(*np.empty((3, room + 2), np.int32)), out)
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


@kernel
def _finish(growth: Growth, segs: Segs, nodes: Nodes) -> None:
    """Turn pieces into segs, and reverse the nodes, since engines want the root last."""
    for row in range(len(segs.side)):
        put_seg(segs, row, seg_ends(growth.pieces, row), side_number(growth.pieces, row))
    found, last = growth.nodes, len(nodes.x) - 1
    for node in range(len(nodes.x)):
        source = last - node
        nodes.x[node], nodes.y[node] = found.x[source], found.y[source]
        nodes.dx[node], nodes.dy[node] = found.dx[source], found.dy[source]
        front, back = found.front[source], found.back[source]
        nodes.front[node] = front if front < 0 else last - front
        nodes.back[node] = back if back < 0 else last - back
