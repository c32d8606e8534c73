"""Remembering what the greedy subtree over a set of pieces costs.

Different orders of the same few partitions lead to the same set of pieces, and the trials at a
node meet again most of what the trials at its parent met. A set is known by a sum of its pieces'
hashes, which does not depend on their order. Each key has one slot, and the latest set takes it.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Wide
from nodeforge.core.jit import step
from nodeforge.core.lookup import point_key
from nodeforge.doom.bsp.pieces import Pieces, Span, piece_ends, rows_of

_MAX_SLOTS = 1 << 16  # more forget less, but no longer stay in the processor's cache
_SLOTS_PER_PIECE = 16
_KEY, _COST, _LEAVES = range(3)


class Subtotal(NamedTuple):
    """What a subtree comes to, with depths counted from its own root."""

    cost: int
    leaves: int  # 0 stands for a subtree that is not known


def empty_memo(piece_count: int) -> Wide:
    """Return a row for each slot. Their number is a power of two."""
    slots = min(1 << (_SLOTS_PER_PIECE * piece_count).bit_length(), _MAX_SLOTS)
    return np.zeros((slots, 3), np.int64)


@step
def key_of(pieces: Pieces, span: Span) -> int:
    key = 0
    for row in rows_of(span):
        x1, y1, x2, y2 = piece_ends(pieces, row)
        which = 4 * pieces.line[row] + pieces.faces[row]

        # The products wrap. The shift keeps the sum from being linear in the coordinates.
        mixed = point_key(x1, y1) * 0x2545F4914F6CDD1D + point_key(x2, y2) + which
        mixed = (mixed ^ (mixed >> 29)) * 0x5851F42D4C957F2D
        key += mixed ^ (mixed >> 32)
    return key


@step
def recall(memo: Wide, key: int) -> Subtotal:
    slot = key & (len(memo) - 1)
    if memo[slot, _KEY] != key:
        return Subtotal(0, 0)
    return Subtotal(memo[slot, _COST], memo[slot, _LEAVES])


@step
def remember(memo: Wide, key: int, subtotal: Subtotal) -> None:
    slot = key & (len(memo) - 1)
    memo[slot, _KEY] = key
    memo[slot, _COST] = subtotal.cost
    memo[slot, _LEAVES] = subtotal.leaves
