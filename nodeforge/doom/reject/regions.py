"""Which cells make up each region, and one point in each connected piece of it."""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, take, wide
from nodeforge.core.components import point_at_roots, unite
from nodeforge.core.jit import kernel, step
from nodeforge.doom.reject.mesh import FLAT_AREA, Mesh

_WEIGHT_PERIOD = 9973
"""The weights repeat after this many edges. Any large number would do."""


class Spots(NamedTuple):
    """The chosen points, in map units: one in each connected piece of each region."""

    x: Floats
    y: Floats
    region: Indices


def group_sectors(mesh: Mesh, claims: Indices, sector_count: int) -> tuple[Indices, Indices]:
    """Group the sectors that no line parts. Return each sector's group, and each cell's.

    A group goes by its lowest sector. A cell in sealed void gets NONE. `claims` is each edge's
    sector: NONE for a miniseg, and `sector_count` for the void.

    Where no line parts two sectors, the tree decides which a thing is in, and trees differ. So
    such sectors are one region, which is right for any tree.
    """
    # Sectors and cells are the items of one graph. The sectors come first.
    lowest = np.arange(sector_count + len(mesh.area), dtype=np.int32)
    _join_unparted(mesh, claims, sector_count, lowest)

    # The lowest item of a component is a sector, if it has any.
    groups = lowest[:sector_count]
    of_cell = lowest[sector_count:]
    regions = np.where(of_cell < sector_count, of_cell, NONE).astype(np.int32)
    return groups, regions


@kernel
def _join_unparted(mesh: Mesh, claims: Indices, sector_count: int, parents: Indices) -> None:
    for edge in range(len(claims)):
        cell = wide(mesh.cell[edge])
        claim = wide(claims[edge])

        if claim == NONE:
            # No line runs along a miniseg, so a cell goes with the one beyond it.
            if mesh.beyond[edge] >= 0:
                neighbour = wide(mesh.cell[mesh.beyond[edge]])
                unite(parents, sector_count + cell, sector_count + neighbour)
        elif claim < sector_count and mesh.area[cell] >= FLAT_AREA:
            # It also goes with every sector that its edges claim. The void is no sector, and a
            # cell without area has no inside for two sectors to share.
            unite(parents, sector_count + cell, claim)

    point_at_roots(parents)


def spots_of(mesh: Mesh, regions: Indices) -> Spots:
    """Choose a point inside the largest cell of each connected piece of each region.

    One point for a whole region would not do: a separate piece may be in plain view of
    something, with no corner between them to graze.
    """
    cell_count = len(regions)
    pieces = np.arange(cell_count, dtype=np.int32)
    largest = np.full(cell_count, NONE, np.int32)
    spots = Spots(np.empty(cell_count), np.empty(cell_count), np.empty(cell_count, np.int32))

    count = _choose_spots(mesh, regions, pieces, largest, spots)
    return take(spots, slice(count))


@step
def _find_pieces(mesh: Mesh, regions: Indices, pieces: Indices) -> None:
    """Give each cell the lowest cell of its piece: the region's cells that edges connect to it."""
    for edge in range(len(mesh.beyond)):
        # Take each shared edge once, from its lower-numbered side.
        if mesh.beyond[edge] > edge:
            one = wide(mesh.cell[edge])
            other = wide(mesh.cell[mesh.beyond[edge]])
            if regions[one] == regions[other]:
                unite(pieces, one, other)

    point_at_roots(pieces)


@step
def _point_inside(mesh: Mesh, cell: int) -> tuple[float, float]:
    """Return a weighted mean of a convex cell's vertices, which is sure to be inside it."""
    x = 0.0
    y = 0.0
    total = 0.0
    for edge in range(mesh.starts[cell], mesh.starts[cell + 1]):
        # Uneven weights, from 1 to 2, keep it off the lines that a tidy map's middles all lie on.
        scattered = math.sqrt(edge % _WEIGHT_PERIOD + 0.5) * 1000
        weight = 1 + (scattered - math.floor(scattered))
        x += weight * mesh.x[edge]
        y += weight * mesh.y[edge]
        total += weight

    return x / total, y / total


@kernel
def _choose_spots(
    mesh: Mesh, regions: Indices, pieces: Indices, largest: Indices, spots: Spots
) -> int:
    """Fill the table of spots, and return their number. `largest` gets each piece's cell."""
    _find_pieces(mesh, regions, pieces)

    for cell in range(len(regions)):
        # A cell without area has no inside to put a point in.
        if regions[cell] == NONE or mesh.area[cell] < FLAT_AREA:
            continue

        best = largest[pieces[cell]]
        if best == NONE or mesh.area[cell] > mesh.area[best]:
            largest[pieces[cell]] = cell

    count = 0
    for cell in largest:
        if cell != NONE:
            spots.x[count], spots.y[count] = _point_inside(mesh, wide(cell))
            spots.region[count] = regions[cell]
            count += 1

    return count
