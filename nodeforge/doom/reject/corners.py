"""The wall corners that jut out, and the directions in which a line can graze each.

A corner juts where two walls that meet leave a gap of over a half turn between them, whichever
way they face. The free end of a wall is a gap of a whole turn. A line grazes the corner if it
has both walls on one side.

                  :  wedge
                  :              The wedge runs from one wall's own direction to the
    . . . . . . . +########      opposite of the other's. A grazing line lies in it
                  #              on one side of the corner, and in the opposite wedge
       opposite   #  solid       on the other.
"""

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


class JuttingCorners(NamedTuple):
    """The edges of a mesh that start at each corner, in the cells that have a region."""

    starts: Indices  # by corner: its first row of `edges`
    edges: Indices
    of_edge: Indices  # the corner that each edge of the mesh starts at, or NONE
    in_cell: Indices  # by cell: how many corners it has


class _Spokes(NamedTuple):
    """Each wall twice: as it leaves each of its ends."""

    point: Wide  # the key of that end
    dx: Floats
    dy: Floats


def find_corners(walls: Lines, mesh: Mesh, regions: Indices) -> tuple[JuttingCorners, Wedges]:
    """Find the corners that jut, where they are in the mesh, and their wedges."""
    point, dx, dy = _sorted_spokes(walls)

    # Pair each spoke with the next one anticlockwise. A point's last is followed by its first.
    firsts = np.flatnonzero(np.append(True, point[1:] != point[:-1]))
    lasts = np.append(firsts[1:], len(point)) - 1
    after = np.arange(1, len(point) + 1)
    after[lasts] = firsts

    cross = dx * dy[after] - dy * dx[after]
    dot = dx * dx[after] + dy * dy[after]
    juts = cross < 0

    # If the last spoke runs the same way as the first, the gap between them is a whole turn.
    juts[lasts] |= (cross[lasts] == 0) & (dot[lasts] > 0)

    # A point has at most one gap of over a half turn, so each gap is a corner.
    corner = np.arange(np.count_nonzero(juts), dtype=np.int32)
    wedges = Wedges(corner, dx[juts], dy[juts], -dx[after[juts]], -dy[after[juts]])
    return _corners_in(mesh, regions, point[juts], wedges), _at_most_quarters(wedges)


def _sorted_spokes(walls: Lines) -> _Spokes:
    """Return the spokes in order of point, and anticlockwise round each from due south."""
    point = np.append(point_key(walls.x1, walls.y1), point_key(walls.x2, walls.y2))
    run_x = walls.x2 - walls.x1
    run_y = walls.y2 - walls.y1
    dx = np.append(run_x, -run_x) / UNIT
    dy = np.append(run_y, -run_y) / UNIT

    # This grows with the angle, from -1 to 3, and unlike arctan2 is the same on every machine.
    northward = dy / (np.abs(dx) + np.abs(dy))
    pseudo_angle = np.where(dx < 0, 2 - northward, northward)

    return take(_Spokes(point, dx, dy), np.lexsort((pseudo_angle, point)))


def _at_most_quarters(wedges: Wedges) -> Wedges:
    """Cut each wedge of over a quarter turn in two, square to its right side."""
    corner, right_x, right_y, left_x, left_y = wedges
    too_wide = right_x * left_x + right_y * left_y < 0
    square_x = -right_y
    square_y = right_x

    first_parts = wedges._replace(
        left_x=np.where(too_wide, square_x, left_x),
        left_y=np.where(too_wide, square_y, left_y),
    )
    second_parts = take(Wedges(corner, square_x, square_y, left_x, left_y), too_wide)

    both = concatenate([first_parts, second_parts])
    return take(both, np.argsort(both.corner, kind="stable"))


def _corners_in(mesh: Mesh, regions: Indices, points: Wide, wedges: Wedges) -> JuttingCorners:
    """Find the edges that start at each corner. `points` holds the corners' keys, sorted."""
    keys = point_key((mesh.x * UNIT).astype(np.int64), (mesh.y * UNIT).astype(np.int64))
    corner = np.searchsorted(points, keys)

    # A key past the last corner indexes the added entry.
    at_corner = (np.append(points, 0)[corner] == keys) & (corner < len(points))
    of_edge = np.where(at_corner, corner, NONE).astype(np.int32)
    edges = np.flatnonzero(at_corner & (regions[mesh.cell] != NONE))

    # Find the way from the corner to the middle of each edge's cell.
    cell = mesh.cell[edges]
    sizes = np.diff(mesh.starts)[cell]
    x = np.add.reduceat(mesh.x, mesh.starts[:-1])[cell] / sizes - mesh.x[edges]
    y = np.add.reduceat(mesh.y, mesh.starts[:-1])[cell] / sizes - mesh.y[edges]

    # A cell between the walls, as a room is at its own corner, is out of a grazing line's reach.
    wedge = take(wedges, corner[edges])
    past_first_wall = x * wedge.right_y <= y * wedge.right_x
    past_second_wall = x * wedge.left_y <= y * wedge.left_x
    edges = edges[past_first_wall | past_second_wall]

    edges = edges[np.argsort(corner[edges], kind="stable")]
    starts = starts_of(np.bincount(corner[edges], minlength=len(points)))
    in_cell = np.bincount(mesh.cell[edges], minlength=len(regions)).astype(np.int32)
    return JuttingCorners(starts, edges.astype(np.int32), of_edge, in_cell)
