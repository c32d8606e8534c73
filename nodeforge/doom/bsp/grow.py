"""Growing the tree from the top, with an explicit stack."""

from typing import NamedTuple

from nodeforge.core.arrays import NONE, Indices, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.bsp.choose import GUARD_COST, Work, choose_line
from nodeforge.doom.bsp.leaves import (
    facing_ray,
    halving_chord,
    is_mixed,
    lead_with_main_sector,
    overlapping_row,
    separating_chord,
    swap_pieces,
)
from nodeforge.doom.bsp.look_ahead import Trials, best_line
from nodeforge.doom.bsp.pieces import Pieces, Span, copy_pieces, divide
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import ray_of
from nodeforge.doom.model.tree import Nodes

OUT_OF_ROOM = -1


class Pending(NamedTuple):
    """Subtrees yet to be built. Each one's spans start where those of the one below end."""

    pieces_end: Indices
    guards_end: Indices
    slot: Indices  # 2 x parent, plus 1 for its back; NONE for the root


class Growth(NamedTuple):
    """The tree as it is found: the root first, and each leaf a run of pieces."""

    nodes: Nodes
    starts: Indices
    pieces: Pieces


@step
def _push(pending: Pending, depth: int, pieces_end: int, guards_end: int, slot: int) -> None:
    pending.pieces_end[depth], pending.guards_end[depth] = pieces_end, guards_end
    pending.slot[depth] = slot


@step
def _attach(nodes: Nodes, slot: int, child: int) -> None:
    if slot != NONE and slot & 1:
        nodes.back[slot >> 1] = child
    elif slot != NONE:
        nodes.front[slot >> 1] = child


@step
def _plan(work: Work, span: Span, guards: Span, trials: Trials | None) -> tuple[Ray, bool]:
    """Return the partition, which has no direction for a leaf, and whether it hides a seg.

    Two segs on top of each other cannot share a closed outline, so one of them is moved to
    the span's first row, to become a subsector of no area behind their line.
    """
    lines, pieces = work.lines, work.pieces
    if span.last - span.first <= work.tuning.set_aside:
        return Ray(0, 0, 0, 0), False
    line = choose_line(work, span, guards, work.tuning.max_lanes)
    if line != NONE:
        if trials is not None:  # settled when compiling, so the other efforts do not wait for it
            line = best_line(work, span, guards, line, trials, GUARD_COST / 2)
        return ray_of(lines, line), False
    mixed = is_mixed(lines, pieces, span)
    if mixed:
        lead_with_main_sector(lines, pieces, span)
    row = overlapping_row(lines, work.carriers.id, pieces, span)
    if row != NONE:
        swap_pieces(pieces, span.first, row)
        return facing_ray(lines, pieces, span.first), True
    if 0 < work.tuning.max_leaf < span.last - span.first:
        return halving_chord(pieces, span), False
    return (separating_chord(lines, pieces, span) if mixed else Ray(0, 0, 0, 0)), False


@kernel
def grow(
    work: Work,
    piece_count: int,
    guard_count: int,
    pending: Pending,
    out: Growth,
    trials: Trials | None,
) -> int:
    """Build the tree over the first pieces. Return the number of leaves, or OUT_OF_ROOM."""
    nodes = leaves = 0
    depth = 1
    pending.pieces_end[0] = pending.guards_end[0] = out.starts[0] = 0
    _push(pending, depth, piece_count, guard_count, NONE)
    while depth:  # each pass uses up a node or a leaf, and `out` holds only so many
        span = Span(wide(pending.pieces_end[depth - 1]), wide(pending.pieces_end[depth]))
        guards = Span(wide(pending.guards_end[depth - 1]), wide(pending.guards_end[depth]))
        slot, placed = wide(pending.slot[depth]), wide(out.starts[leaves])
        full = max(nodes, placed + 2 * span.last - span.first) >= len(out.pieces.line)
        if full or 2 * guards.last - guards.first > len(work.guards.line):
            return OUT_OF_ROOM
        partition, hides_first = _plan(work, span, guards, trials)
        if partition.dx == 0 and partition.dy == 0:
            out.starts[leaves + 1] = copy_pieces(work.pieces, span, out.pieces, placed)
            _attach(out.nodes, slot, ~leaves)
            leaves, depth = leaves + 1, depth - 1
            continue
        back_end, front_end = span.first + 1, span.last
        if not hides_first:
            back_end, front_end = divide(work.lines, work.pieces, span, partition, work.spare)
        back_guards, front_guards = guards.first, guards.last
        if guards.last > guards.first:
            back_guards, front_guards = divide(
                work.lines, work.guards, guards, partition, work.spare
            )
        out.nodes.x[nodes], out.nodes.y[nodes], out.nodes.dx[nodes], out.nodes.dy[nodes] = partition
        _attach(out.nodes, slot, nodes)
        _push(pending, depth, back_end, back_guards, 2 * nodes + 1)
        _push(pending, depth + 1, front_end, front_guards, 2 * nodes)
        nodes, depth = nodes + 1, depth + 1
    return leaves
