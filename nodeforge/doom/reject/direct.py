"""The pairs of regions whose chosen points see each other.

The fans cross cells made from the walls alone, so floor detail costs nothing.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, Wide, starts_of, take, unsigned, wide
from nodeforge.core.bits import BitTable, or_into
from nodeforge.core.jit import kernel, step
from nodeforge.core.threads import Threads
from nodeforge.doom.model.tree import Nodes
from nodeforge.doom.reject.beams import (
    STEPS_PER_EDGE,
    Beam,
    Beams,
    beam_at,
    empty_beams,
    enter,
    inside_left,
    inside_right,
    push,
    spread,
)
from nodeforge.doom.reject.mesh import GAP, Mesh, cells_at
from nodeforge.doom.reject.regions import Spots

# The northern half turn: of any two points, one has the other there.
_QUARTERS = (Beam(1.0, 0.0, 0.0, 1.0), Beam(0.0, 1.0, -1.0, 0.0))


class _Placed(NamedTuple):
    """Spots sorted by the cell that they are in."""

    spots: Spots
    cell: Indices
    starts: Indices


def mark_direct(
    walls: Mesh, nodes: Nodes, spots: Spots, table: BitTable, doubts: Flags, threads: Threads
) -> None:
    """Set one of the two bits of each pair. Flag in `doubts` the regions that must see all."""
    cells = cells_at(walls, nodes, spots.x, spots.y)
    doubts[spots.region[cells == NONE]] = True
    order = np.argsort(cells, kind="stable")[np.count_nonzero(cells == NONE) :]
    starts = starts_of(np.bincount(cells[order], minlength=len(walls.area)))
    placed = _Placed(take(spots, order), cells[order], starts)

    def mark(rows: range) -> None:
        seen = np.zeros(table.stride, np.int64)
        _mark_spots(
            walls, placed, rows.start, rows.stop, empty_beams(walls), seen, table.words, doubts
        )

    threads.run("sight, 1 of 2", mark, threads.blocks(len(order), 128))


@step
def _look(walls: Mesh, placed: _Placed, spot: int, beams: Beams, seen: Wide) -> bool:
    """Set a bit for each spot in view. Return False if the fan was lost."""
    spots, top = placed.spots, 0
    apex = spots.x[spot], spots.y[spot]
    for quarter in _QUARTERS:
        top = push(beams, top, wide(walls.starts[placed.cell[spot]]), 0, quarter)
    for _ in range(STEPS_PER_EDGE * len(walls.x)):
        if not top:
            return True
        top -= 1
        cell = enter(walls, beams, top)
        if cell == NONE:
            continue
        beam = beam_at(beams, top)
        for other in range(unsigned(placed.starts[cell]), unsigned(placed.starts[cell + 1])):
            x, y, region = spots.x[other] - apex[0], spots.y[other] - apex[1], spots.region[other]
            in_view = (inside_right(beam, x, y) >= 0) & (inside_left(beam, x, y) >= 0)
            seen[unsigned(region >> 6)] |= wide(in_view) << (region & 63)
        top, lowest = spread(walls, apex, beams, top)
        if lowest == GAP:
            break
    return False


@kernel
def _mark_spots(
    walls: Mesh,
    placed: _Placed,
    first: int,
    last: int,
    beams: Beams,
    seen: Wide,
    words: Wide,
    doubts: Flags,
) -> None:
    for spot in range(first, last):
        region = placed.spots.region[spot]
        if not _look(walls, placed, spot, beams, seen):
            doubts[region] = True
        or_into(words, region * len(seen), seen, 0, len(seen))
        for word in range(len(seen)):
            seen[word] = 0
