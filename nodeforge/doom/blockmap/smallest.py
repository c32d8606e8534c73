"""Making a blockmap small, with every line still listed in every block that it touches."""

import numpy as np

from nodeforge.core.arrays import Indices, runs, starts_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.blockmap import Blockmap

ORIGIN_SHIFTS = [(x, y) for x in range(0, 128, 16) for y in range(0, 128, 16)]
ORIGIN_SHIFTS += [(x + 8, y + 8) for x, y in ORIGIN_SHIFTS]
"""How far south-west of the lines to try the origin, in units."""


def squeezed(blockmap: Blockmap) -> Blockmap:
    """Let a list give way to a neighbour's that holds it, and put the longest last.

    Extra lines in a block change nothing but the order of collisions. Only where a list starts
    counts against vanilla's limit, so the last one is free.
    """
    sizes = np.diff(blockmap.starts)
    order = np.argsort(sizes, kind="stable").astype(np.int32)
    stand_in = np.arange(len(sizes), dtype=np.int32)
    _find_supersets(
        blockmap.columns, blockmap.lists, blockmap.starts, blockmap.lines, order, stand_in
    )
    kept = order[stand_in[order] == order]
    number = np.zeros(len(sizes), np.int32)
    number[kept] = np.arange(len(kept))
    lines = blockmap.lines[runs(blockmap.starts[kept], sizes[kept])]
    tables = number[stand_in[blockmap.lists]], starts_of(sizes[kept]), lines
    return Blockmap(blockmap.origin, blockmap.columns, blockmap.rows, *tables)


@step
def _is_inside(starts: Indices, lines: Indices, small: int, large: int) -> bool:
    """Both lists ascend."""
    wanted = starts[small]
    for entry in range(starts[large], starts[large + 1]):
        wanted += wanted < starts[small + 1] and lines[entry] == lines[wanted]
    return bool(wanted == starts[small + 1])


@kernel
def _find_supersets(
    columns: int, lists: Indices, starts: Indices, lines: Indices, order: Indices, stand_in: Indices
) -> None:
    for block in range(len(lists)):
        own = wide(lists[block])
        for other in (block - 1, block + 1, block - columns, block + columns):
            if stand_in[own] == own and 0 <= other < len(lists):
                larger = wide(lists[other])
                fuller = 0 < starts[own + 1] - starts[own] < starts[larger + 1] - starts[larger]
                if fuller and _is_inside(starts, lines, own, larger):
                    stand_in[own] = larger
    for index in range(len(order) - 1, -1, -1):
        stand_in[order[index]] = stand_in[stand_in[order[index]]]
