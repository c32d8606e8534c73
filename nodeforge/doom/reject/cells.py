"""The convex cells that sight spreads through.

The cells of a sound map are the subsectors of its closed tree. They cover the rooms and nothing
else. Two other sets are made here, each from a quick tree of an altered copy of the level: cells
that also cover the void, and cells that ignore every line but the walls.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, take
from nodeforge.doom.bsp.build import build_tree
from nodeforge.doom.bsp.close import close_tree
from nodeforge.doom.bsp.efforts import EFFORTS, Tuning
from nodeforge.doom.model.level import Level, Lines
from nodeforge.doom.model.tree import Nodes, Tree
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.reject.exits import Exits, exits_of
from nodeforge.doom.reject.mesh import Mesh, has_gaps, mesh_of

_MARGIN = 8 * UNIT
"""How far the void's cells reach past the outermost line, so that they have area behind it."""

_WALL_TUNING = EFFORTS["normal"]
"""More candidates take longer to score, but cut the rooms into fewer cells for fans to cross."""

_ANY_SECTOR = 0
"""The sector of every side in cells of walls alone, where sectors do not matter."""


class SightCells(NamedTuple):
    """A closed tree, its subsectors as a mesh, and the sector that each edge says it is in."""

    tree: Tree
    mesh: Mesh
    claims: Indices  # by edge: its sector, NONE for a miniseg, or the sector count for the void


class WallCells(NamedTuple):
    """The opaque lines, and cells made from them alone."""

    lines: Lines
    mesh: Mesh
    exits: Exits
    nodes: Nodes


def cells_of(level: Level, closed: Tree, opaque: Flags, boxed: bool = False) -> SightCells:
    """Take a closed tree's subsectors as cells. With `boxed`, they fill a box with a solid rim."""
    mesh = mesh_of(closed, opaque, boxed)
    claims = level.side_sectors[closed.segs.side]
    return SightCells(closed, mesh, claims)


def cells_with_void(level: Level, opaque: Flags, void: int) -> SightCells:
    """Make cells that fill a box round the map, so that sight can be followed out of a leak.

    A tree has cells only where some line faces, so every line is given both its sides. The back
    of a wall gets the sector number `void`.
    """
    lines = level.lines

    # Sight passes through a clear line, so its missing side is in the sector of its other one.
    only_sector = np.maximum(lines.front, lines.back)
    missing = np.where(opaque, void, only_sector).astype(np.int32)
    front = np.where(lines.front == NONE, missing, lines.front)
    back = np.where(lines.back == NONE, missing, lines.back)

    two_sided = _with_lines(level, lines._replace(front=front, back=back))
    return cells_of(two_sided, _quick_tree(two_sided, EFFORTS["fast"], _MARGIN), opaque, boxed=True)


def wall_cells(level: Level, opaque: Flags, leaks: bool) -> WallCells | None:
    """Make cells from the opaque lines alone, or return None if there are none.

    They are far fewer than the subsectors, so sight crosses them faster. `leaks` says that
    there may be points to look from in the void.
    """
    if not opaque.any():
        return None

    lines = take(level.lines, opaque)
    front = np.full_like(lines.front, _ANY_SECTOR)
    back = np.minimum(lines.back, _ANY_SECTOR)  # NONE stays
    walls = _with_lines(level, lines._replace(front=front, back=back))
    cells = cells_of(walls, _quick_tree(walls, _WALL_TUNING), np.ones(len(front), np.bool_))

    # A point in no cell, or one whose view reaches a gap, would have to see everything.
    if leaks or has_gaps(cells.mesh):
        # The other lines stay in the level, without sides, so that the box holds them too.
        sides = np.where(opaque, _ANY_SECTOR, NONE).astype(np.int32)
        walls = _with_lines(level, level.lines._replace(front=sides, back=sides))
        cells = cells_with_void(walls, opaque, _ANY_SECTOR)

    return WallCells(lines, cells.mesh, exits_of(cells.mesh), cells.tree.nodes)


def _with_lines(level: Level, lines: Lines) -> Level:
    """Copy a level with other lines, and without build-time effects, so every side gets segs."""
    return replace(level, lines=lines, effects=None)


def _quick_tree(level: Level, tuning: Tuning, margin: int = 0) -> Tree:
    """Build a closed tree at little effort. No engine will walk it."""
    return close_tree(level, build_tree(level, None, tuning), margin)
