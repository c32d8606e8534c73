"""Searching a subtree of at most 64 pieces with bit masks, which have one bit for each piece.

Each piece's side of each candidate is found once, at the subtree's root. Every node below then
needs only AND and a count of bits:

    the node's pieces           0 1 1 1 0 1
    in front of a candidate     1 1 0 1 0 0
    behind it                   0 0 1 1 1 0
                                  | | |   on the candidate
                              front | cut
                                  back

A cut piece keeps its bit in both children, so the bits never run out, and only the candidates that
crossed it need look at its half. A candidate that does not divide a node divides nothing below it,
so it is dropped for good. A node with no candidate left is convex.

Only the path from the subtree's root to the node in hand is kept, with a row for each depth.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, Wide, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.bsp.choose import LOG2, Work, weights_for
from nodeforge.doom.bsp.pieces import (
    BACK,
    FRONT,
    ON_LINE,
    Ends,
    Pieces,
    Span,
    cut_piece,
    piece_ends,
    put_piece,
    size_of,
)
from nodeforge.doom.bsp.score import OBLIQUE_EXTRA, PLAIN_SPLIT, gather_candidates
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.level import ray_of

MAX_MASKED = 64
"""The most pieces in a subtree that is searched here: the bits of a word."""

COST_SCALE = 64
"""Costs here are integers. This many make the unit of efforts.py."""

_DEPTHS = MAX_MASKED + 1  # each node on a path uses up a candidate, and then comes a leaf
_LANE_GROUP = 4  # float64 values in a vector

_SEG_COUNTS = np.arange(2 * MAX_MASKED + 1)
_SUBTREE_COST = np.rint(COST_SCALE * _SEG_COUNTS * LOG2[_SEG_COUNTS]).astype(np.int32)

# The columns of `Masks.candidates`. A piece on the candidate is in neither of the first two, and
# the third then tells whether it runs the same way.
_IN_FRONT, _BEHIND, _SAME_WAY, _LINE = range(4)

# The columns of `Masks.path`.
_FRONTS, _BACKS = 0, 1  # the node's pieces that have a seg on their front, and on their back
_OBLIQUE = 2  # the pieces that are oblique
_JUST_CUT, _EVER_CUT = 3, 4  # those that its parent cut, and those that any node above it cut
_FIRST, _END = 5, 6  # the rows of the candidates that divide it
CHOSEN = 7  # which of those is its partition, counted from the first
SIDES_DONE = 8  # how many of its children have been begun; the front comes first
NODE = 9  # its number in the tree
_PATH_COLUMNS = 10

# The rows of `Masks.rays`. A point is in front if a x + b y is above one edge, and so on.
_A, _B, _FRONT_EDGE, _BACK_EDGE = range(4)

Faces = tuple[int, int]
"""A set of segs: the pieces that have one on their front, and those that have one on their back."""


class Masks(NamedTuple):
    """Scratch space, of which one subtree touches a small part."""

    path: Wide  # a row for each depth
    candidates: Wide  # a row for each candidate of each node of the path, end to end
    costs: Wide  # of the candidates of the node that was last scored
    lines: Indices  # by bit: the piece's linedef
    ends: Indices  # by depth and bit: all pieces at depth 0, and below it only those just cut
    rays: Floats  # a column for each candidate of the root, as the vector loop wants them
    sides: Wide  # likewise their _IN_FRONT and _BEHIND


def empty_masks() -> Masks:
    return Masks(
        path=np.empty((_DEPTHS, _PATH_COLUMNS), np.int64),
        candidates=np.empty((_DEPTHS * MAX_MASKED, 4), np.int64),
        costs=np.empty(MAX_MASKED, np.int64),
        lines=np.empty(MAX_MASKED, np.int32),
        ends=np.empty((_DEPTHS * MAX_MASKED, 4), np.int32),
        rays=np.zeros((4, MAX_MASKED)),
        sides=np.empty((2, MAX_MASKED), np.int64),
    )


@step
def count_bits(word: int) -> int:
    """Add up the bits in pairs, fours and bytes. LLVM knows this idiom as one instruction."""
    pairs = unsigned(0x3333333333333333)
    bits = unsigned(word)
    bits -= (bits >> unsigned(1)) & unsigned(0x5555555555555555)
    bits = (bits & pairs) + ((bits >> unsigned(2)) & pairs)
    bits = (bits + (bits >> unsigned(4))) & unsigned(0x0F0F0F0F0F0F0F0F)
    return wide((bits * unsigned(0x0101010101010101)) >> unsigned(56))


@step
def _lowest_bit(word: int) -> int:
    return count_bits(~word & (word - 1))


@step
def count_segs(faces: Faces, among: int) -> int:
    """Count the segs of the pieces in the mask `among`."""
    fronts, backs = faces
    return count_bits(fronts & among) + count_bits(backs & among)


# The root


@step
def enter_root(work: Work, span: Span, masks: Masks) -> int:
    """Make the span the node at depth 0. Return how many candidates divide it."""
    fronts = backs = oblique = 0
    for bit in range(size_of(span)):
        row = unsigned(span.first + bit)
        line = work.pieces.line[row]
        masks.lines[bit] = line
        _put_ends(masks, 0, bit, piece_ends(work.pieces, row))

        faces = work.pieces.faces[row]
        fronts |= wide(faces & FRONT != 0) << bit
        backs |= wide(faces & BACK != 0) << bit
        oblique |= wide(work.carriers.oblique[unsigned(line)]) << bit

    count = gather_candidates(work.carriers, work.pieces, span, work.candidates)
    _find_sides(work, masks, size_of(span), count)
    _list_candidates(work, masks, fronts | backs, count)

    root = masks.path[0]
    root[_FRONTS] = fronts
    root[_BACKS] = backs
    root[_OBLIQUE] = oblique
    root[_JUST_CUT] = 0
    root[_EVER_CUT] = 0
    root[_FIRST] = 0
    root[_END] = _keep_dividers(masks.candidates, Span(0, count), NONE, 0, (fronts, backs))
    return wide(root[_END])


@step
def _slack_of(ray: Ray) -> float:
    return ON_LINE * math.sqrt(float(ray.dx) * ray.dx + float(ray.dy) * ray.dy)


@step
def _find_sides(work: Work, masks: Masks, piece_count: int, count: int) -> None:
    """Fill `masks.sides`. float64 errs by less than a millionth of what counts as on a line."""
    rays, sides = masks.rays, masks.sides
    origin_x, origin_y, _, _ = _stored_ends(masks, 0, 0)
    for lane in range(count):
        ray = ray_of(work.lines, unsigned(work.candidates.line[lane]))
        place = float(ray.dy) * (ray.x - origin_x) - float(ray.dx) * (ray.y - origin_y)
        slack = _slack_of(ray)
        rays[_A, lane] = ray.dy
        rays[_B, lane] = -ray.dx
        rays[_FRONT_EDGE, lane] = place + slack
        rays[_BACK_EDGE, lane] = place - slack

    padded = (count + _LANE_GROUP - 1) & -_LANE_GROUP
    for lane in range(padded):
        sides[_IN_FRONT, lane] = 0
        sides[_BEHIND, lane] = 0

    for bit in range(piece_count):
        start_x, start_y, end_x, end_y = _stored_ends(masks, 0, bit)
        x1, y1 = float(start_x - origin_x), float(start_y - origin_y)
        x2, y2 = float(end_x - origin_x), float(end_y - origin_y)
        flag = 1 << bit

        # This is a vector loop, with a candidate in each lane.
        for lane in range(padded):
            start = rays[_A, lane] * x1 + rays[_B, lane] * y1
            end = rays[_A, lane] * x2 + rays[_B, lane] * y2
            foremost = start if start > end else end
            rearmost = start if start < end else end
            sides[_IN_FRONT, lane] |= flag if foremost > rays[_FRONT_EDGE, lane] else 0
            sides[_BEHIND, lane] |= flag if rearmost < rays[_BACK_EDGE, lane] else 0


@step
def _list_candidates(work: Work, masks: Masks, pieces: int, count: int) -> None:
    """Turn each column of `masks.sides` into a row of `masks.candidates`."""
    for lane in range(count):
        in_front = masks.sides[_IN_FRONT, lane]
        behind = masks.sides[_BEHIND, lane]

        same_way = 0
        on_line = pieces & ~(in_front | behind)
        while on_line:
            bit = _lowest_bit(on_line)
            on_line &= on_line - 1
            x1, y1, x2, y2 = _stored_ends(masks, 0, bit)
            along = masks.rays[_A, lane] * (y2 - y1) - masks.rays[_B, lane] * (x2 - x1)
            same_way |= wide(along > 0) << bit

        masks.candidates[lane, _IN_FRONT] = in_front
        masks.candidates[lane, _BEHIND] = behind
        masks.candidates[lane, _SAME_WAY] = same_way
        masks.candidates[lane, _LINE] = work.candidates.line[lane]


# Going down to a child


@step
def _faces_on_side(faces: Faces, reaching: int, on_line: int, facing: int) -> Faces:
    """Return the segs that one side gets. A piece on the line gives it the face that looks in."""
    fronts, backs = faces
    return fronts & (reaching | (on_line & facing)), backs & (reaching | (on_line & ~facing))


@step
def _has_segs(faces: Faces) -> bool:
    fronts, backs = faces
    return (fronts | backs) != 0


@step
def _keep_dividers(candidates: Wide, rows: Span, used: int, first: int, faces: Faces) -> int:
    """Copy the rows that carry one of these segs and divide them. Return where the copies end.

    The row `used` is the parent's partition. Leaving it out is what bounds the depth.
    """
    fronts, backs = faces
    end = first
    for row in range(unsigned(rows.first), unsigned(rows.end)):
        in_front = candidates[row, _IN_FRONT]
        behind = candidates[row, _BEHIND]
        same_way = candidates[row, _SAME_WAY]
        line = candidates[row, _LINE]

        on_line = (fronts | backs) & ~(in_front | behind)
        to_front = _faces_on_side(faces, in_front, on_line, same_way)
        to_back = _faces_on_side(faces, behind, on_line, ~same_way)
        is_divider = _has_segs(to_front) & _has_segs(to_back)

        # The processor cannot predict whether a row is kept, so write it either way.
        target = unsigned(end)
        candidates[target, _IN_FRONT] = in_front
        candidates[target, _BEHIND] = behind
        candidates[target, _SAME_WAY] = same_way
        candidates[target, _LINE] = line
        end += wide(is_divider & (on_line != 0) & (wide(row) != used))
    return end


@step
def _chosen_row(masks: Masks, depth: int) -> int:
    node = masks.path[unsigned(depth)]
    return wide(node[_FIRST] + node[CHOSEN])


@step
def chosen_partition(work: Work, masks: Masks, depth: int) -> Ray:
    line = masks.candidates[unsigned(_chosen_row(masks, depth)), _LINE]
    return ray_of(work.lines, unsigned(line))


@step
def faces_of_child(masks: Masks, parent: int, is_back: bool) -> Faces:
    """Return the segs on one side of the partition that is chosen at depth `parent`."""
    node = masks.path[unsigned(parent)]
    chosen = masks.candidates[unsigned(_chosen_row(masks, parent))]
    on_line = ~(chosen[_IN_FRONT] | chosen[_BEHIND])
    reaching = chosen[_BEHIND] if is_back else chosen[_IN_FRONT]
    facing = ~chosen[_SAME_WAY] if is_back else chosen[_SAME_WAY]
    return _faces_on_side((node[_FRONTS], node[_BACKS]), reaching, on_line, facing)


@step
def enter_child(work: Work, masks: Masks, parent: int, is_back: bool, faces: Faces) -> int:
    """Make a child the node at the next depth. Return how many candidates divide it."""
    candidates = masks.candidates
    above = masks.path[unsigned(parent)]
    used = _chosen_row(masks, parent)
    fronts, backs = faces

    first = wide(above[_END])
    end = _keep_dividers(candidates, Span(above[_FIRST], first), used, first, faces)

    chosen = candidates[unsigned(used)]
    cut = chosen[_IN_FRONT] & chosen[_BEHIND] & (fronts | backs)
    if cut:
        _cut_pieces(work, masks, parent, is_back, cut, Span(first, end))
        end = _keep_dividers(candidates, Span(first, end), NONE, first, faces)

    node = masks.path[unsigned(parent + 1)]
    node[_FRONTS] = fronts
    node[_BACKS] = backs
    node[_OBLIQUE] = above[_OBLIQUE]
    node[_JUST_CUT] = cut
    node[_EVER_CUT] = above[_EVER_CUT] | cut
    node[_FIRST] = first
    node[_END] = end
    return end - first


@step
def _cut_pieces(work: Work, masks: Masks, parent: int, is_back: bool, cut: int, rows: Span) -> None:
    """Store a child's half of each piece in `cut`, and mend the child's candidates to match."""
    partition = chosen_partition(work, masks, parent)
    while cut:
        bit = _lowest_bit(cut)
        cut &= cut - 1

        line = wide(masks.lines[unsigned(bit)])
        back, front = cut_piece(work.lines, line, _ends_at(masks, parent, bit), partition)
        half = back if is_back else front
        _put_ends(masks, parent + 1, bit, half)
        _place_half(work, masks.candidates, rows, 1 << bit, half)


@step
def _place_half(work: Work, candidates: Wide, rows: Span, flag: int, half: Ends) -> None:
    """Find the sides of a half, for the candidates that crossed the piece that it is cut from."""
    x1, y1, x2, y2 = half
    for row in range(unsigned(rows.first), unsigned(rows.end)):
        if not candidates[row, _IN_FRONT] & candidates[row, _BEHIND] & flag:
            continue

        ray = ray_of(work.lines, unsigned(candidates[row, _LINE]))
        slack = _slack_of(ray)
        start = float(ray.dy) * (x1 - ray.x) - float(ray.dx) * (y1 - ray.y)
        end = float(ray.dy) * (x2 - ray.x) - float(ray.dx) * (y2 - ray.y)
        along = float(ray.dx) * (x2 - x1) + float(ray.dy) * (y2 - y1)

        candidates[row, _IN_FRONT] ^= 0 if max(start, end) > slack else flag
        candidates[row, _BEHIND] ^= 0 if min(start, end) < -slack else flag
        candidates[row, _SAME_WAY] |= flag if along > 0 else 0


@step
def _put_ends(masks: Masks, depth: int, bit: int, ends: Ends) -> None:
    row = masks.ends[unsigned(depth * MAX_MASKED + bit)]
    row[0], row[1], row[2], row[3] = ends


@step
def _stored_ends(masks: Masks, depth: int, bit: int) -> Ends:
    row = masks.ends[unsigned(depth * MAX_MASKED + bit)]
    return wide(row[0]), wide(row[1]), wide(row[2]), wide(row[3])


@step
def _ends_at(masks: Masks, depth: int, bit: int) -> Ends:
    """Return the ends of a piece, as the cuts down to a depth have left it."""
    flag = 1 << bit
    if not masks.path[unsigned(depth), _EVER_CUT] & flag:
        return _stored_ends(masks, 0, bit)

    while not masks.path[unsigned(depth), _JUST_CUT] & flag:
        depth -= 1
    return _stored_ends(masks, depth, bit)


# A node and a leaf


@step
def cheapest_candidate(work: Work, masks: Masks, depth: int) -> int:
    """Return the first of a node's cheapest candidates. If it has several, fill `masks.costs`."""
    node = masks.path[unsigned(depth)]
    first = node[_FIRST]
    count = node[_END] - first
    if count == 1:
        return 0

    faces = node[_FRONTS], node[_BACKS]
    pieces = node[_FRONTS] | node[_BACKS]
    oblique = node[_OBLIQUE]
    total = count_segs(faces, pieces)

    weights = weights_for(work.tuning, count_bits(pieces))
    per_split = int(COST_SCALE * weights.split)
    per_uneven = int(COST_SCALE * weights.imbalance)
    per_on_line = int(COST_SCALE * weights.on_line)

    # With the index below the cost in one word, the search for the least needs no branch.
    least = 1 << 62
    for index in range(count):
        in_front = masks.candidates[unsigned(first + index), _IN_FRONT]
        behind = masks.candidates[unsigned(first + index), _BEHIND]
        front = count_segs(faces, in_front)
        back = count_segs(faces, behind)
        cut = count_segs(faces, in_front & behind)
        oblique_cut = count_segs(faces, in_front & behind & oblique)

        cost = wide(_SUBTREE_COST[unsigned(front)]) + wide(_SUBTREE_COST[unsigned(back)])
        cost += per_uneven * abs(front - back)
        cost += per_split * (PLAIN_SPLIT * cut + OBLIQUE_EXTRA * oblique_cut) // PLAIN_SPLIT
        cost += per_on_line * (total - front - back + cut)
        masks.costs[index] = cost
        least = min(least, cost * MAX_MASKED + index)
    return least & (MAX_MASKED - 1)


@step
def write_leaf(work: Work, masks: Masks, depth: int, out: Pieces, first: int) -> tuple[int, bool]:
    """Write a convex node's pieces from row `first`, and return where they end.

    Also return whether they are surely a good subsector: one sector, and no two on one carrier.
    """
    fronts = masks.path[unsigned(depth), _FRONTS]
    backs = masks.path[unsigned(depth), _BACKS]

    end = first
    in_any_sector, in_every_sector = 0, -1  # bits of their numbers, which agree if all are equal
    carriers = repeated = 0
    left = fronts | backs
    while left:
        bit = _lowest_bit(left)
        left &= left - 1

        line = unsigned(masks.lines[unsigned(bit)])
        has_front = (fronts >> bit) & 1
        faces = FRONT * has_front + BACK * ((backs >> bit) & 1)
        put_piece(out, unsigned(end), _ends_at(masks, depth, bit), wide(line), faces)
        end += 1

        front, back = wide(work.lines.front[line]), wide(work.lines.back[line])
        sector = front if has_front else back
        in_any_sector |= sector
        in_every_sector &= sector

        # Different carriers may share a flag, which costs only a closer look.
        flag = 1 << (work.carriers.id[line] & (MAX_MASKED - 1))
        repeated |= carriers & flag
        carriers |= flag

    return end, in_any_sector == in_every_sector and repeated == 0
