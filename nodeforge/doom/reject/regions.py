"""Which cells make up each region, and one point in each connected piece of it."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices
from nodeforge.core.components import components
from nodeforge.doom.reject.mesh import Mesh


class Spots(NamedTuple):
    x: Floats
    y: Floats
    region: Indices


def group_sectors(mesh: Mesh, claims: Indices, sector_count: int) -> tuple[Indices, Indices]:
    """Return the leading sector of each sector's group, and of each cell (NONE in the void).

    `claims` is each edge's sector: NONE for a miniseg, and `sector_count` for the void. Where
    no line parts two sectors, the tree decides which a thing is in, and trees differ. So
    such sectors are one region, which is right for any tree.
    """
    solid = ~mesh.flat[mesh.cell]
    claiming = solid & (claims != NONE) & (claims < sector_count)
    unparted = (claims == NONE) & (mesh.beyond >= 0)
    one = np.append(claims[claiming], mesh.cell[mesh.beyond[unparted]] + sector_count)
    other = np.append(mesh.cell[claiming], mesh.cell[unparted]) + sector_count
    leaders = components(sector_count + len(mesh.area), one, other)
    cells = leaders[sector_count:]
    return leaders[:sector_count], np.where(cells < sector_count, cells, NONE).astype(np.int32)


def spots_of(mesh: Mesh, regions: Indices) -> Spots:
    """Choose a point inside the largest cell of each edge-connected piece of each region."""
    edges = np.flatnonzero(mesh.beyond > np.arange(len(mesh.beyond)))
    one, other = mesh.cell[edges], mesh.cell[mesh.beyond[edges]]
    same = regions[one] == regions[other]
    pieces = components(len(regions), one[same], other[same])
    largest = np.zeros(len(regions))
    np.maximum.at(largest, pieces, mesh.area)
    chosen = np.flatnonzero((mesh.area == largest[pieces]) & (regions != NONE) & ~mesh.flat)
    chosen = chosen[np.unique(pieces[chosen], return_index=True)[1]]
    # Uneven weights keep the point off the lines that a tidy map's middles all lie on.
    weights = 1 + np.sqrt(np.arange(len(mesh.x)) % 9973 + 0.5) * 1000 % 1
    total, x, y = (np.bincount(mesh.cell, weights * each)[chosen] for each in (1, mesh.x, mesh.y))
    return Spots(x / total, y / total, regions[chosen])
