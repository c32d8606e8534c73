"""Which cells make up each region, and one point in each connected piece of it."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices
from nodeforge.core.components import components
from nodeforge.doom.reject.mesh import Mesh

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
    cell_item = mesh.cell + sector_count

    # A cell goes with every sector that its edges claim. The void is no sector, and a cell
    # without area has no inside for two sectors to share.
    has_area = ~mesh.flat[mesh.cell]
    claiming = has_area & (claims != NONE) & (claims < sector_count)

    # It also goes with the cell beyond each miniseg, since no line runs there.
    unparted = (claims == NONE) & (mesh.beyond >= 0)
    neighbours = cell_item[mesh.beyond[unparted]]

    one = np.append(claims[claiming], neighbours)
    other = np.append(cell_item[claiming], cell_item[unparted])
    lowest = components(sector_count + len(mesh.area), one, other)

    # The lowest item of a component is a sector, if it has any.
    groups = lowest[:sector_count]
    of_cell = lowest[sector_count:]
    regions = np.where(of_cell < sector_count, of_cell, NONE).astype(np.int32)
    return groups, regions


def spots_of(mesh: Mesh, regions: Indices) -> Spots:
    """Choose a point inside the largest cell of each connected piece of each region.

    One point for a whole region would not do: a separate piece may be in plain view of
    something, with no corner between them to graze.
    """
    chosen = _largest_cells(mesh, regions)

    # Any weighted mean of a convex cell's vertices is inside it. Uneven weights, from 1 to 2,
    # keep the point off the lines that a tidy map's middles all lie on.
    edges = np.arange(len(mesh.x))
    weights = 1 + (np.sqrt(edges % _WEIGHT_PERIOD + 0.5) * 1000) % 1

    total = np.bincount(mesh.cell, weights)[chosen]
    x = np.bincount(mesh.cell, weights * mesh.x)[chosen]
    y = np.bincount(mesh.cell, weights * mesh.y)[chosen]
    return Spots(x / total, y / total, regions[chosen])


def _largest_cells(mesh: Mesh, regions: Indices) -> Indices:
    """Return the largest cell of each piece: each set of a region's cells that edges connect."""
    # Take each shared edge once, from its lower-numbered side.
    edges = np.flatnonzero(mesh.beyond > np.arange(len(mesh.beyond)))
    one = mesh.cell[edges]
    other = mesh.cell[mesh.beyond[edges]]
    same = regions[one] == regions[other]
    pieces = components(len(regions), one[same], other[same])

    largest_area = np.zeros(len(regions))
    np.maximum.at(largest_area, pieces, mesh.area)

    # A cell without area has no inside to put a point in.
    usable = (regions != NONE) & ~mesh.flat
    cells = np.flatnonzero(usable & (mesh.area == largest_area[pieces]))

    _, first_of_equals = np.unique(pieces[cells], return_index=True)
    return cells[first_of_equals].astype(np.int32)
