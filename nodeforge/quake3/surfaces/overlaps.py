"""Finding the pairs of boxes that overlap.

Things that are next to each other in a map's tables mostly lie close together. So the boxes of the
longer table are taken in blocks, and a whole block is passed over if the box round it is missed.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, take
from nodeforge.core.jit import kernel
from nodeforge.core.retry import FULL
from nodeforge.quake3.bsp.boxes import boxes, boxes_overlap
from nodeforge.quake3.bsp.pieces import fill_tables
from nodeforge.quake3.model.polygons import Polygons

_BLOCK = 32  # boxes: more make fewer blocks to try, but each is missed less often


class Pairs(NamedTuple):
    few: Indices  # in rising order
    many: Indices


def overlapping(few: Floats, many: Floats) -> Pairs:
    """Return the rows of each two boxes that overlap, or come within a unit of it."""
    starts = np.append(np.arange(0, len(many), _BLOCK), len(many)).astype(np.int32)
    blocks = boxes(Polygons(many.reshape(-1, 3), 2 * starts))

    def make(capacity: int) -> Pairs:
        return Pairs(*np.empty((2, capacity), np.int32))

    def fill(out: Pairs) -> int:
        return _find_pairs(few, many, blocks, starts, out)

    pairs, count = fill_tables(make, fill, guess=_BLOCK * len(few))
    return take(pairs, slice(count))


@kernel
def _find_pairs(few: Floats, many: Floats, blocks: Floats, starts: Indices, out: Pairs) -> int:
    count = 0
    for one in range(len(few)):
        for block in range(len(blocks)):
            if not boxes_overlap(few[one], blocks[block]):
                continue

            for other in range(starts[block], starts[block + 1]):
                if count == len(out.few):
                    return FULL
                out.few[count] = one
                out.many[count] = other
                count += boxes_overlap(few[one], many[other])

    return count
