"""The wall corners that jut out, and the directions in which a line can graze each."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, Wide, concatenate, starts_of, take
from nodeforge.core.lookup import point_key
from nodeforge.doom.model.level import Lines
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.reject.mesh import Mesh


class Wedges(NamedTuple):
    """A quarter turn or less of directions. The lines run that way and the opposite way too."""

    corner: Indices
    right_x: Floats
    right_y: Floats
    left_x: Floats
    left_y: Floats


class Corners(NamedTuple):
    """The edges of a mesh that start at each corner, in the cells that have a region."""

    starts: Indices
    edges: Indices
    of_edge: Indices  # the corner that each edge of the mesh starts at, or NONE
    in_cell: Indices  # by cell: how many corners it has


def find_corners(walls: Lines, mesh: Mesh, regions: Indices) -> tuple[Corners, Wedges]:
    """Look for gaps of over a half turn between the walls round each point, whichever way
    those walls face. A free end is a gap of a whole turn."""
    keys = np.append(point_key(walls.x1, walls.y1), point_key(walls.x2, walls.y2))
    dx, dy = (np.append(run, -run) / UNIT for run in (walls.x2 - walls.x1, walls.y2 - walls.y1))
    share = dy / (np.abs(dx) + np.abs(dy))
    order = np.lexsort((np.where(dx < 0, 2 - share, share), keys))
    keys, dx, dy = keys[order], dx[order], dy[order]
    after = np.arange(1, len(keys) + 1)
    firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    lasts = np.append(firsts[1:], len(keys)) - 1
    after[lasts] = firsts
    turn, onward = dx * dy[after] - dy * dx[after], dx * dx[after] + dy * dy[after]
    juts = turn < 0
    juts[lasts] |= (turn[lasts] == 0) & (onward[lasts] > 0)
    corner = np.arange(np.count_nonzero(juts), dtype=np.int32)  # a point has one such gap at most
    wedges = Wedges(corner, dx[juts], dy[juts], -dx[after[juts]], -dy[after[juts]])
    return _corners_in(mesh, regions, keys[juts], wedges), _at_most_quarters(wedges)


def _at_most_quarters(wedges: Wedges) -> Wedges:
    corner, right_x, right_y, left_x, left_y = wedges
    wide = right_x * left_x + right_y * left_y < 0
    ends = np.where(wide, -right_y, left_x), np.where(wide, right_x, left_y)
    rest = take(Wedges(corner, -right_y, right_x, left_x, left_y), wide)
    both = concatenate([Wedges(corner, right_x, right_y, *ends), rest])
    return take(both, np.argsort(both.corner, kind="stable"))


def _corners_in(mesh: Mesh, regions: Indices, points: Wide, wedges: Wedges) -> Corners:
    keys = point_key((mesh.x * UNIT).astype(np.int64), (mesh.y * UNIT).astype(np.int64))
    corner = np.searchsorted(points, keys)
    found = (np.append(points, 0)[corner] == keys) & (corner < len(points))
    edges = np.flatnonzero(found & (regions[mesh.cell] != NONE))
    # A cell between the walls, as a room is at its own corner, is out of a grazing line's reach.
    cell, (_, right_x, right_y, left_x, left_y) = mesh.cell[edges], take(wedges, corner[edges])
    sizes = np.diff(mesh.starts)[cell]
    x, y = (
        np.add.reduceat(each, mesh.starts[:-1])[cell] / sizes - each[edges] for each in mesh[:2]
    )
    edges = edges[(x * right_y <= y * right_x) | (x * left_y <= y * left_x)]
    edges = edges[np.argsort(corner[edges], kind="stable")]
    starts = starts_of(np.bincount(corner[edges], minlength=len(points)))
    in_cell = np.bincount(mesh.cell[edges], minlength=len(regions)).astype(np.int32)
    return Corners(
        starts, edges.astype(np.int32), np.where(found, corner, NONE).astype(np.int32), in_cell
    )
