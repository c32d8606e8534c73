"""Making a blockmap small, with every line still listed in every block that it touches.

Two things save space. Moving the origin changes which lines cross the edges of blocks, so many
origins are tried. And where a neighbouring block's list has all of a block's lines and more, the
block can use that list in place of its own. Extra lines in a block change nothing but the order
of collisions. unions.py takes that one step further.

    +-------+-------+        +-------+-------+
    |  4 7  | 4 7 9 |   ->   | 4 7 9 | 4 7 9 |   one list in place of two
    +-------+-------+        +-------+-------+
"""

import numpy as np

from nodeforge.core.arrays import Indices, runs, starts_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.blockmap import BLOCK, Blockmap
from nodeforge.doom.model.units import UNIT

_SHIFT_STEP = 16
"""Units between the origins tried. Half the step may save more, but takes four times as long."""

_SHIFTS = range(0, BLOCK // UNIT, _SHIFT_STEP)  # a whole block further, the edges repeat
_ON_STEPS = [(x, y) for x in _SHIFTS for y in _SHIFTS]
_BETWEEN_STEPS = [(x + _SHIFT_STEP // 2, y + _SHIFT_STEP // 2) for x, y in _ON_STEPS]

ORIGIN_SHIFTS = _ON_STEPS + _BETWEEN_STEPS
"""How far west and south of the lines to try the origin, in units."""


def merge_subsets(blockmap: Blockmap) -> Blockmap:
    """Replace each list that is a subset of a neighbour's by that one, and put the longest last.

    Only where a list starts counts against vanilla's limit, so the last one is free.
    """
    sizes = np.diff(blockmap.starts)
    shortest_first = np.argsort(sizes, kind="stable").astype(np.int32)

    # A list that stays is its own replacement.
    replacement = np.arange(len(sizes), dtype=np.int32)
    _find_supersets(
        blockmap.columns,
        blockmap.lists,
        blockmap.starts,
        blockmap.lines,
        shortest_first,
        replacement,
    )
    stays = replacement[shortest_first] == shortest_first
    kept = shortest_first[stays]

    new_number = np.zeros(len(sizes), np.int32)
    new_number[kept] = np.arange(len(kept))
    lists = new_number[replacement[blockmap.lists]]

    kept_sizes = sizes[kept]
    starts = starts_of(kept_sizes)
    lines = blockmap.lines[runs(blockmap.starts[kept], kept_sizes)]
    return Blockmap(blockmap.origin, blockmap.columns, blockmap.rows, lists, starts, lines)


@step
def _is_subset(starts: Indices, lines: Indices, small: int, large: int) -> bool:
    """Say whether list `large` has every line of list `small`. Both lists must ascend."""
    wanted = wide(starts[small])
    end = starts[small + 1]
    for entry in range(starts[large], starts[large + 1]):
        if wanted < end and lines[entry] == lines[wanted]:
            wanted += 1
    return bool(wanted == end)


@kernel
def _find_supersets(
    columns: int,
    lists: Indices,
    starts: Indices,
    lines: Indices,
    shortest_first: Indices,
    replacement: Indices,
) -> None:
    """Set the `replacement` of each list that a neighbour's holds. The empty list stays."""
    for block in range(len(lists)):
        own = wide(lists[block])
        own_size = starts[own + 1] - starts[own]

        # At the end of a row, one "neighbour" is across the map. Any superset is safe to use.
        for neighbour in (block - 1, block + 1, block - columns, block + columns):
            if replacement[own] != own:
                break
            if not 0 <= neighbour < len(lists):
                continue

            other = wide(lists[neighbour])
            other_size = starts[other + 1] - starts[other]
            if 0 < own_size < other_size and _is_subset(starts, lines, own, other):
                replacement[own] = other

    # A replacement may itself be replaced. It is always longer, so going from the longest list
    # to the shortest takes each chain to its end in one pass.
    for rank in range(len(shortest_first) - 1, -1, -1):
        shorter = shortest_first[rank]
        longer = replacement[shorter]
        replacement[shorter] = replacement[longer]
