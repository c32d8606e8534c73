"""The convex cells that sight spreads through."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, take
from nodeforge.doom.bsp.build import build_tree
from nodeforge.doom.bsp.close import close_tree
from nodeforge.doom.bsp.efforts import EFFORTS
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.reject.mesh import Mesh, has_gaps, mesh_of
from nodeforge.doom.reject.visibility import Walls

_MARGIN = 8 * UNIT


class Cells(NamedTuple):
    tree: Tree
    mesh: Mesh
    claims: Indices  # by edge: its sector, NONE for a miniseg, or the sector count for the void


def cells_of(level: Level, closed: Tree, opaque: Flags, boxed: bool) -> Cells:
    return Cells(closed, mesh_of(closed, opaque, boxed), level.side_sectors[closed.segs.side])


def _quick_tree(level: Level, margin: int = 0) -> Tree:
    return close_tree(level, build_tree(level, None, EFFORTS["fast"]), margin)


def two_faced(level: Level, opaque: Flags, void: int) -> Cells:
    """Give every line both faces, so that cells fill the void that a broken map leaks into."""
    front, back = level.lines.front, level.lines.back
    missing = np.where(opaque, void, np.maximum(front, back)).astype(np.int32)
    front, back = (np.where(each == NONE, missing, each) for each in (front, back))
    faced = replace(level, lines=level.lines._replace(front=front, back=back), effects=None)
    return cells_of(faced, _quick_tree(faced, _MARGIN), opaque, True)


def wall_cells(level: Level, opaque: Flags, leaks: bool) -> Walls | None:
    """Make cells from the opaque lines alone."""
    if not opaque.any():
        return None
    lines = take(level.lines, opaque)
    one_sector = lines._replace(front=lines.front * 0, back=np.minimum(lines.back, 0))
    walls = replace(level, lines=one_sector, effects=None)
    cells = cells_of(walls, _quick_tree(walls), np.ones(len(lines.v1), np.bool_), False)
    if leaks or has_gaps(cells.mesh):
        # The other lines stay in the level, without sides, so that the box holds them too.
        sides = np.where(opaque, 0, NONE).astype(np.int32)
        cells = two_faced(
            replace(level, lines=level.lines._replace(front=sides, back=sides)), opaque, 0
        )
    return Walls(lines, cells.mesh, cells.tree.nodes)
