"""The pairs of regions whose chosen points see each other.

A fan spreads from each point, and tests the points in each cell that it reaches. The fans cross
cells made from the walls alone, so floor detail costs nothing.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, Wide, starts_of, take, unsigned, wide
from nodeforge.core.bits import BitTable, or_into, place_of, word_of
from nodeforge.core.jit import kernel, step
from nodeforge.core.threads import Threads
from nodeforge.doom.reject.beams import (
    Beam,
    BeamStack,
    beam_at,
    empty_stack,
    enter,
    inside_left,
    inside_right,
    push,
    spread,
)
from nodeforge.doom.reject.cells import WallCells
from nodeforge.doom.reject.exits import Exits
from nodeforge.doom.reject.mesh import GAP, Mesh, cells_at
from nodeforge.doom.reject.regions import Spots

_NORTHERN_QUARTERS = (Beam(1.0, 0.0, 0.0, 1.0), Beam(0.0, 1.0, -1.0, 0.0))
"""Half a turn is enough: of any two points, one has the other to its north, or level with it."""

_SPOTS_PER_BLOCK = 256
"""Larger blocks allocate fewer stacks, and smaller ones share out better among threads."""


class _SpotsByCell(NamedTuple):
    """Spots sorted by the cell that they are in."""

    spots: Spots
    cell: Indices  # by spot
    starts: Indices  # by cell: its first spot


def mark_direct(
    walls: WallCells, spots: Spots, table: BitTable, in_doubt: Flags, threads: Threads
) -> None:
    """Set one of the two bits of each pair. Flag in `in_doubt` the regions that must see all."""
    mesh = walls.mesh
    cells = cells_at(mesh, walls.nodes, spots.x, spots.y)

    # No fan can start from a spot that is in no cell, or find it. Such spots sort first.
    astray = cells == NONE
    in_doubt[spots.region[astray]] = True
    order = np.argsort(cells, kind="stable")[np.count_nonzero(astray) :]

    starts = starts_of(np.bincount(cells[order], minlength=len(mesh.area)))
    placed = _SpotsByCell(take(spots, order), cells[order], starts)

    def mark(rows: range) -> None:
        stack = empty_stack(mesh)
        seen = np.zeros(table.stride, np.int64)
        _mark_spots(
            mesh, walls.exits, placed, rows.start, rows.stop, stack, seen, table.words, in_doubt
        )

    threads.run("sight, 1 of 2", mark, threads.blocks(len(order), _SPOTS_PER_BLOCK))


@step
def _look_from(
    walls: Mesh, exits: Exits, placed: _SpotsByCell, spot: int, stack: BeamStack, seen: Wide
) -> bool:
    """Add to the set `seen` the region of each spot in view.

    Return False if the fan could not be finished: it met a gap, or took too many steps.
    """
    spots = placed.spots
    apex_x = spots.x[spot]
    apex_y = spots.y[spot]

    any_edge = wide(walls.starts[placed.cell[spot]])
    top = 0
    for quarter in _NORTHERN_QUARTERS:
        top = push(stack, top, any_edge, 0, quarter)

    for _ in range(stack.max_steps):
        if top == 0:
            return True

        top -= 1
        cell = enter(walls, stack, top)
        if cell == GAP:
            return False
        if cell == NONE:
            continue

        # The cell is convex, so every spot in it that is between the beam's sides is in view.
        beam = beam_at(stack, top)
        for other in range(unsigned(placed.starts[cell]), unsigned(placed.starts[cell + 1])):
            x = spots.x[other] - apex_x
            y = spots.y[other] - apex_y
            in_view = (inside_right(beam, x, y) >= 0) & (inside_left(beam, x, y) >= 0)

            region = wide(spots.region[other])
            seen[unsigned(word_of(region))] |= wide(in_view) << place_of(region)

        top = spread(exits, cell, (apex_x, apex_y), stack, top)

    return False


@kernel
def _mark_spots(
    walls: Mesh,
    exits: Exits,
    placed: _SpotsByCell,
    first: int,
    last: int,
    stack: BeamStack,
    seen: Wide,
    words: Wide,
    in_doubt: Flags,
) -> None:
    """Add what each of these spots sees to its region's row. `seen` is an empty set to work in."""
    stride = len(seen)
    for spot in range(first, last):
        region = placed.spots.region[spot]
        finished = _look_from(walls, exits, placed, spot, stack, seen)
        if not finished:
            in_doubt[region] = True

        or_into(words, region * stride, seen, 0, stride)
        for word in range(stride):
            seen[word] = 0
