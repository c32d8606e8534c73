"""Growing the BSP tree from the root down: pick a partition, split the pieces, push both halves.

Kernels do not recurse, so the subtrees that are yet to be built wait on a stack. Their pieces
(the parts of linedefs that become segs) lie end to end in one table, in the order of the stack:

    before a split:  | waiting | waiting | top subtree |  free rows       |
    after it:        | waiting | waiting | its back | its front |  free   |

Only the top subtree is ever split, so the extra pieces that cuts make spill into free rows. The
front is pushed last, and so is built first. Guards (stretches that a partition should not cut,
such as the outline of a polyobject) go down the tree in the same way, in a table of their own.
They steer the choice of partition, and never become segs.

Three searches pick the partitions. sample.py takes large nodes. masks.py takes a small subtree, and
that is grown to its leaves without the stack. choose.py, the slowest, takes what those two leave.

There are no minisegs here. close.py adds them afterward, for the formats that need them.
"""

from typing import NamedTuple

from nodeforge.core.arrays import NONE, Indices, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.retry import FULL
from nodeforge.doom.bsp.choose import NO_PARTITION, Work, choose_line, is_partition
from nodeforge.doom.bsp.deadlines import overdue_line, partition_for
from nodeforge.doom.bsp.halving import MAX_LOPSIDED, count_lopsided, halving_chord
from nodeforge.doom.bsp.leaves import is_good_subsector, partition_convex, shove
from nodeforge.doom.bsp.look_ahead import Trials, best_line
from nodeforge.doom.bsp.mask_trials import best_candidate
from nodeforge.doom.bsp.masks import (
    CHOSEN,
    MAX_MASKED,
    NODE,
    SIDES_DONE,
    Masks,
    cheapest_candidate,
    chosen_partition,
    enter_child,
    enter_root,
    faces_of_child,
    write_leaf,
)
from nodeforge.doom.bsp.memo import key_of
from nodeforge.doom.bsp.pieces import (
    Pieces,
    Span,
    back_of,
    copy_pieces,
    divide,
    front_of,
    is_behind,
    node_of,
    size_of,
    worst_end,
)
from nodeforge.doom.bsp.sample import Sample, sampled_line
from nodeforge.doom.bsp.steering import lent_piece, next_useful_node, row_to_shove
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import ray_of
from nodeforge.doom.model.tree import Nodes, partition_of


class Subtree(NamedTuple):
    """A subtree that is yet to be built."""

    pieces: Span  # its rows of `Work.pieces`
    guards: Span  # its rows of `Work.guards`
    parent_side: int  # the node that it hangs from, and which side: see `front_of`
    guide_node: int  # the node of the guide that it is to follow, unless negative: see steering.py
    lopsided: int  # how long the partitions above it have only been peeling: see halving.py
    is_unfit: bool  # masks.py found it convex, but it cannot be one subsector


class Stack(NamedTuple):
    """One row per waiting subtree, from row 1 up.

    A subtree's spans start where those of the row below end. Row 0 holds the zeros for row 1.
    """

    pieces_end: Indices
    guards_end: Indices
    parent_side: Indices
    guide_node: Indices
    lopsided: Indices
    is_unfit: Indices


class GrownTree(NamedTuple):
    """The tree in the order that it is found, the root first.

    Each leaf is a subsector, unless `tuning.set_aside` left it to be grown later.
    A node's child is the number of a node, or ~leaf, which is negative.
    """

    nodes: Nodes
    starts: Indices  # leaf i holds the pieces from starts[i] up to starts[i + 1]
    pieces: Pieces


class Counts(NamedTuple):
    """How far the growth has got. Between two calls, this and the tables are its whole state."""

    height: int  # of the stack; 0 once the tree is finished, and FULL if a table is too small
    nodes: int
    leaves: int


@kernel
def grow(
    work: Work,
    root: tuple[Pieces, Pieces],
    stack: Stack,
    out: GrownTree,
    masks: Masks,
    sample: Sample,
    trials: Trials | None,
    counts: Counts,
    budget: int,
) -> tuple[int, int, int]:
    """Build on the tree in `out`, and return the new `Counts`.

    `work` holds the search's settings and tables, and `root` the pieces and guards to start from.
    `masks`, `sample` and `trials` are scratch space, and the last is None at the efforts that do
    not look ahead. The kernel returns once it has handled `budget` pieces, since only Python
    notices Ctrl-C. If a table is too small, the caller starts again with larger ones.
    """
    height, node_count, leaf_count = counts
    if node_count == 0:
        _plant(work, root, stack, out)

    # Each pass adds a node or a leaf, or marks a subtree as unfit, and `out` holds only so many.
    # A pause before the first node would plant the root again.
    while height > 0 and (budget > 0 or node_count == 0):
        subtree = _top_of(stack, height)
        height -= 1
        budget -= size_of(subtree.pieces)
        if not _has_room(work, subtree, out, node_count, leaf_count):
            return FULL, node_count, leaf_count

        subtree = _at_next_guide_node(work, subtree)
        if _suits_masks(work, subtree):
            so_far = Counts(height, node_count, leaf_count)
            grown = _grow_masked(work, subtree, stack, out, masks, trials, so_far)
            height, node_count, leaf_count = grown
            continue

        # Pick. Where nothing needs dividing, the pieces are a subsector.
        partition, shoves = _pick(work, subtree, sample, trials)
        if not is_partition(partition):
            _add_leaf(out, leaf_count, work, subtree)
            leaf_count += 1
            continue

        # Split.
        node = node_count
        node_count += 1
        _add_node(out.nodes, node, partition, subtree.parent_side)
        back, front = _split(work, subtree, node, partition, shoves)

        # Push, in the order that the halves lie in the tables.
        height = _push(stack, height, back)
        height = _push(stack, height, front)

    return height, node_count, leaf_count


@step
def _plant(work: Work, root: tuple[Pieces, Pieces], stack: Stack, out: GrownTree) -> None:
    """Copy the root's pieces and guards into the search's tables, and put it on the stack."""
    pieces, guards = root
    piece_span = Span(0, len(pieces.line))
    guard_span = Span(0, len(guards.line))
    copy_pieces(pieces, piece_span, work.pieces, 0)
    copy_pieces(guards, guard_span, work.guards, 0)

    out.starts[0] = 0
    stack.pieces_end[0] = 0
    stack.guards_end[0] = 0
    guide_root = len(work.steering.guide.nodes.x) - 1  # which is NONE if there is no guide
    _push(stack, 0, Subtree(piece_span, guard_span, NONE, guide_root, 0, False))


@step
def _at_next_guide_node(work: Work, subtree: Subtree) -> Subtree:
    """Move a guided subtree on to the first node of the guide that divides its pieces."""
    node = next_useful_node(work.steering.guide, subtree.guide_node, work.pieces, subtree.pieces)
    pieces, guards, parent_side, _, lopsided, is_unfit = subtree
    return Subtree(pieces, guards, parent_side, node, lopsided, is_unfit)


@step
def _pick(work: Work, subtree: Subtree, sample: Sample, trials: Trials | None) -> tuple[Ray, bool]:
    """Return the subtree's partition, or NO_PARTITION if the subtree is a leaf.

    Also return whether the partition is there to shove one seg aside, as when two lie on top of
    each other. If so, that seg has been moved to the subtree's first row.
    """
    # A guide or a deadline overrules the search.
    if subtree.guide_node >= 0:
        return _pick_as_guided(work, subtree)

    # Only a guide leaves a cell without segs, and it lends that cell one.
    if size_of(subtree.pieces) == 0:
        return NO_PARTITION, False

    deadlines = work.steering.deadlines
    line = overdue_line(deadlines, work.pieces, subtree.pieces)
    if line != NONE:
        return partition_for(work.lines, deadlines, work.pieces, subtree.pieces, line), False

    # A large map is grown in rounds. All but the last set aside every subtree of up to this many
    # pieces as a leaf, for the caller to grow in parallel. Otherwise the number is 0.
    if size_of(subtree.pieces) <= work.tuning.set_aside:
        return NO_PARTITION, False

    if subtree.lopsided >= MAX_LOPSIDED and work.tuning.halves_rings:
        chord = halving_chord(work, subtree.pieces, subtree.guards)
        if is_partition(chord):
            return chord, False

    # Where the search has been peeling, the lines near the centre have already been found wanting.
    is_peeling = subtree.lopsided >= MAX_LOPSIDED // 2
    line = NONE
    if size_of(subtree.pieces) > MAX_MASKED and not is_peeling:
        line = sampled_line(work, subtree.pieces, subtree.guards, sample)
    if line == NONE:
        line = choose_line(work, subtree.pieces, subtree.guards, work.tuning.max_lanes)
    if line == NONE:
        # No linedef divides the pieces, so they are convex. They may still be unfit for one
        # subsector: they may overlap, face different sectors, or be too many for a console.
        return partition_convex(work, subtree.pieces)

    # Trials cannot tell apart subtrees that are mostly lopsided: all are too deep to finish.
    if is_peeling:
        return ray_of(work.lines, line), False

    # numba makes a version of the kernel without this branch for `trials=None`, so the
    # look-ahead is compiled only for those who use it.
    if trials is not None:
        line = best_line(work, subtree.pieces, subtree.guards, line, trials)

    return ray_of(work.lines, line), False


@step
def _pick_as_guided(work: Work, subtree: Subtree) -> tuple[Ray, bool]:
    """Return what `_pick` does, for a subtree that follows the guide."""
    guide = work.steering.guide
    row = row_to_shove(guide, subtree.guide_node, work.pieces, subtree.pieces)
    if row != NONE:
        return shove(work.lines, work.pieces, subtree.pieces, row), True
    return partition_of(guide.nodes, subtree.guide_node), False


@step
def _split(
    work: Work, subtree: Subtree, node: int, partition: Ray, shoves: bool
) -> tuple[Subtree, Subtree]:
    """Sort the subtree's pieces and guards to the sides of a node. Return the back and the front.

    Whatever crosses the partition is cut in two.
    """
    if shoves:
        # Two segs on top of each other cannot share a closed outline, and no line passes between
        # them. So the first row is simply declared to be behind their line. It faces out of that
        # half, so its subsector has no area.
        second_row = subtree.pieces.first + 1
        back_pieces = Span(subtree.pieces.first, second_row)
        front_pieces = Span(second_row, subtree.pieces.end)
    else:
        back_pieces, front_pieces = divide(
            work.lines, work.pieces, subtree.pieces, partition, work.spare
        )

    if size_of(subtree.guards) > 0:
        back_guards, front_guards = divide(
            work.lines, work.guards, subtree.guards, partition, work.spare
        )
    else:
        back_guards = front_guards = subtree.guards

    back_guide = front_guide = NONE
    if subtree.guide_node >= 0:
        back_guide = wide(work.steering.guide.nodes.back[subtree.guide_node])
        front_guide = wide(work.steering.guide.nodes.front[subtree.guide_node])

    back_lopsided = count_lopsided(subtree.lopsided, subtree.pieces, back_pieces)
    front_lopsided = count_lopsided(subtree.lopsided, subtree.pieces, front_pieces)

    back = Subtree(back_pieces, back_guards, back_of(node), back_guide, back_lopsided, False)
    front = Subtree(front_pieces, front_guards, front_of(node), front_guide, front_lopsided, False)
    return back, front


# Small subtrees


@step
def _suits_masks(work: Work, subtree: Subtree) -> bool:
    """Tell whether a subtree is small, with no guard, guide or deadline left in it."""
    if not work.tuning.set_aside < size_of(subtree.pieces) <= MAX_MASKED:
        return False
    if subtree.is_unfit or subtree.guide_node >= 0 or size_of(subtree.guards) > 0:
        return False

    # A deadline that will ever fall due is past for a subtree of one piece.
    for row in range(subtree.pieces.first, subtree.pieces.end):
        if overdue_line(work.steering.deadlines, work.pieces, Span(row, row + 1)) != NONE:
            return False
    return True


@step
def _grow_masked(
    work: Work,
    subtree: Subtree,
    stack: Stack,
    out: GrownTree,
    masks: Masks,
    trials: Trials | None,
    counts: Counts,
) -> Counts:
    """Grow a small subtree to its leaves, depth first. An unfit leaf goes back on the stack."""
    height, node_count, leaf_count = counts
    path = masks.path
    parent_side = subtree.parent_side
    root_key = 0
    if trials is not None:
        root_key = key_of(work.pieces, subtree.pieces)

    depth = 0
    dividers = enter_root(work, subtree.pieces, masks)

    # Each pass adds a node or ends a leaf, and `out` holds only so many nodes.
    while True:
        first = wide(out.starts[leaf_count])
        waiting_end = wide(stack.pieces_end[height])
        worst_rows = first + waiting_end + size_of(subtree.pieces)
        if max(worst_rows, node_count) >= len(out.pieces.line):
            return Counts(FULL, node_count, leaf_count)

        if dividers > 0:
            path[depth, CHOSEN] = cheapest_candidate(work, masks, depth)
            if trials is not None:  # noqa: SIM102 (numba drops only a branch that stands alone)
                if dividers > 1:
                    best = best_candidate(work, masks, depth, dividers, trials.small, root_key)
                    path[depth, CHOSEN] = best

            _add_node(out.nodes, node_count, chosen_partition(work, masks, depth), parent_side)
            path[depth, NODE] = node_count
            path[depth, SIDES_DONE] = 0
            node_count += 1
        else:
            end, is_plain = write_leaf(work, masks, depth, out.pieces, first)
            leaf = Span(first, end)
            is_too_large = 0 < work.tuning.max_leaf < size_of(leaf)
            if not is_too_large and (is_plain or is_good_subsector(work, out.pieces, leaf)):
                out.starts[leaf_count + 1] = end
                _attach(out.nodes, parent_side, ~leaf_count)
                leaf_count += 1
            else:
                rows = Span(waiting_end, copy_pieces(out.pieces, leaf, work.pieces, waiting_end))
                unfit = Subtree(rows, subtree.guards, parent_side, NONE, 0, True)
                height = _push(stack, height, unfit)

            # Climb to the nearest node that still lacks its back.
            depth -= 1
            while depth >= 0 and path[depth, SIDES_DONE] == 2:
                depth -= 1
            if depth < 0:
                return Counts(height, node_count, leaf_count)

        is_back = path[depth, SIDES_DONE] == 1
        path[depth, SIDES_DONE] += 1
        parent_side = back_of(path[depth, NODE]) if is_back else front_of(path[depth, NODE])
        dividers = enter_child(work, masks, depth, is_back, faces_of_child(masks, depth, is_back))
        depth += 1


# Writing the tree


@step
def _add_node(nodes: Nodes, node: int, partition: Ray, parent_side: int) -> None:
    """Write a node. Its children are filled in later, as each is built."""
    nodes.x[node] = partition.x
    nodes.y[node] = partition.y
    nodes.dx[node] = partition.dx
    nodes.dy[node] = partition.dy
    _attach(nodes, parent_side, node)


@step
def _add_leaf(out: GrownTree, leaf: int, work: Work, subtree: Subtree) -> None:
    """Write a leaf. Its pieces are copied out, since their rows are about to be used again."""
    first = wide(out.starts[leaf])
    if size_of(subtree.pieces) > 0:
        end = copy_pieces(work.pieces, subtree.pieces, out.pieces, first)
    else:
        lent = work.steering.guide.lent
        end = copy_pieces(lent, lent_piece(subtree.guide_node), out.pieces, first)

    out.starts[leaf + 1] = end
    _attach(out.nodes, subtree.parent_side, ~leaf)


@step
def _attach(nodes: Nodes, parent_side: int, child: int) -> None:
    """Tell a parent which node or leaf is on one of its sides. The root has no parent."""
    if parent_side == NONE:
        return

    parent = node_of(parent_side)
    if is_behind(parent_side):
        nodes.back[parent] = child
    else:
        nodes.front[parent] = child


# The stack and its capacity


@step
def _push(stack: Stack, height: int, subtree: Subtree) -> int:
    """Put a subtree on the stack, and return the new height."""
    top = height + 1
    stack.pieces_end[top] = subtree.pieces.end
    stack.guards_end[top] = subtree.guards.end
    stack.parent_side[top] = subtree.parent_side
    stack.guide_node[top] = subtree.guide_node
    stack.lopsided[top] = subtree.lopsided
    stack.is_unfit[top] = subtree.is_unfit
    return top


@step
def _top_of(stack: Stack, height: int) -> Subtree:
    pieces = Span(wide(stack.pieces_end[height - 1]), wide(stack.pieces_end[height]))
    guards = Span(wide(stack.guards_end[height - 1]), wide(stack.guards_end[height]))
    parent_side = wide(stack.parent_side[height])
    guide_node = wide(stack.guide_node[height])
    lopsided = wide(stack.lopsided[height])
    return Subtree(pieces, guards, parent_side, guide_node, lopsided, stack.is_unfit[height] != 0)


@step
def _has_room(
    work: Work, subtree: Subtree, out: GrownTree, node_count: int, leaf_count: int
) -> bool:
    """Tell whether the tables can take one more pass, even if it cuts every piece and guard.

    The tables of pieces, nodes and leaves share one capacity. The stack needs no test of its
    own, as it grows by only one row for each node.
    """
    capacity = len(out.pieces.line)

    # `worst_end` is a row of `work.pieces`, so it counts the waiting subtrees too. All of those
    # end up in `out`, so one sum covers both tables. Every leaf has a piece, so leaves fit too.
    pieces_in_leaves = wide(out.starts[leaf_count])
    pieces_fit = pieces_in_leaves + worst_end(subtree.pieces) < capacity
    guards_fit = worst_end(subtree.guards) <= len(work.guards.line)
    return node_count < capacity and pieces_fit and guards_fit
