"""The wall corners that jut out, and the directions in which a line can graze each.

A corner juts where two walls that meet leave a gap of over a half turn between them, whichever
way they face. The free end of a wall is a gap of a whole turn. A line grazes the corner if it
has both walls on one side.

                  :  wedge
                  :              The wedge runs from one wall's own direction to the
    . . . . . . . +########      opposite of the other's. A grazing line lies in it
                  #              on one side of the corner, and in the opposite wedge
       opposite   #  solid       on the other.

Where two rooms touch at one vertex, a line slips through it between two corners. Such a vertex
is a junction. It counts as a corner, whose wedges cover every direction.

              #####|  room
              #####|
              -----+-----
             room  |#####
                   |#####
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, take, wide
from nodeforge.core.components import point_at_roots, unite
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, find, intern
from nodeforge.doom.model.geometry import length
from nodeforge.doom.model.level import Lines
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.reject.beams import Beam
from nodeforge.doom.reject.cells import WallCells
from nodeforge.doom.reject.mesh import Mesh
from nodeforge.doom.reject.patches import Patches, is_empty

_JUNCTION_WAYS = 4
"""Walls leave a junction in at least this many directions: two for each room."""

_SKEW = 1 / math.pi
"""The slope at which a junction's wedges start. No wall has it, so none lies on their border."""


class Wedges(NamedTuple):
    """A quarter turn or less of directions, between two of unit length.

    The lines run that way and the opposite way too.
    """

    corner: Indices
    right_x: Floats
    right_y: Floats
    left_x: Floats
    left_y: Floats


class JuttingCorners(NamedTuple):
    """Where the corners are in the wall cells. A place is one corner in one cell."""

    first_place: Indices  # by corner: starts a list, which NONE ends, of where its fans start
    starts: Indices  # by cell: its first place
    next_place: Indices  # this and the rest by place
    corner: Indices
    edge: Indices  # the cell's edge that starts at the corner
    is_junction: Flags
    x: Floats
    y: Floats


class _Ends(NamedTuple):
    """The points where walls end. At one that juts, all the walls lie within a half turn."""

    numbers: Lookup  # from a point to its row
    juts: Flags
    first_x: Floats  # the direction in which the most clockwise wall leaves
    first_y: Floats
    last_x: Floats  # and the most anticlockwise
    last_y: Floats
    way_count: Indices  # in how many directions one-sided walls leave, up to _JUNCTION_WAYS
    way_x: Floats  # by point, and then by each of those directions
    way_y: Floats


class _Areas(NamedTuple):
    """The sets of wall cells that clear edges connect. Each goes by its lowest cell."""

    of_cell: Indices
    has_patch: Flags  # by area; it is sealed void if not


def find_corners(walls: WallCells, patches: Patches) -> tuple[JuttingCorners, Wedges]:
    """Find the corners that jut, where they are in the wall cells, and their wedges."""
    capacity = 2 * len(walls.lines.x1)
    edge_count = len(walls.mesh.x)
    cell_count = len(walls.mesh.area)

    ends = _Ends(
        numbers=empty_lookup(capacity),
        juts=np.empty(capacity, np.bool_),
        first_x=np.empty(capacity),
        first_y=np.empty(capacity),
        last_x=np.empty(capacity),
        last_y=np.empty(capacity),
        way_count=np.zeros(capacity, np.int32),
        way_x=np.empty((capacity, _JUNCTION_WAYS)),
        way_y=np.empty((capacity, _JUNCTION_WAYS)),
    )
    areas = _Areas(np.arange(cell_count, dtype=np.int32), np.zeros(cell_count, np.bool_))
    corners = JuttingCorners(
        first_place=np.full(capacity, NONE, np.int32),
        starts=np.zeros(cell_count + 1, np.int32),
        next_place=np.empty(edge_count, np.int32),
        corner=np.empty(edge_count, np.int32),
        edge=np.empty(edge_count, np.int32),
        is_junction=np.empty(edge_count, np.bool_),
        x=np.empty(edge_count),
        y=np.empty(edge_count),
    )
    wedges = Wedges(np.empty(2 * capacity, np.int32), *np.empty((4, 2 * capacity)))

    count = _fill_corners(walls.lines, walls.mesh, patches, ends, areas, corners, wedges)
    return corners, take(wedges, slice(count))


@step
def _add_wall(ends: _Ends, x: int, y: int, dx: float, dy: float) -> int:
    """Note that a wall leaves a point in a direction. Return the point's row."""
    fresh = wide(ends.numbers.used[0])
    end = intern(ends.numbers, x, y, fresh)
    if end == fresh:
        ends.juts[end] = True
        ends.first_x[end] = ends.last_x[end] = dx
        ends.first_y[end] = ends.last_y[end] = dy
        return end

    # These are positive if the new wall is anticlockwise from the old one.
    past_first = ends.first_x[end] * dy - ends.first_y[end] * dx
    past_last = ends.last_x[end] * dy - ends.last_y[end] * dx

    if past_first > 0 and past_last > 0:
        ends.last_x[end] = dx
        ends.last_y[end] = dy
    elif past_first < 0 and past_last < 0:
        ends.first_x[end] = dx
        ends.first_y[end] = dy
    elif past_first == 0 and past_last == 0:
        # All the walls are on one line. They leave a whole turn free only if they run one way.
        ends.juts[end] &= ends.first_x[end] * dx + ends.first_y[end] * dy > 0
    else:
        ends.juts[end] &= past_first >= 0 and past_last <= 0

    return end


@step
def _add_way(ends: _Ends, end: int, dx: float, dy: float) -> None:
    """Count a wall's direction, unless it is known: walls back to back leave no gap."""
    count = ends.way_count[end]
    if count == _JUNCTION_WAYS:
        return

    for way in range(count):
        x = ends.way_x[end, way]
        y = ends.way_y[end, way]
        if x * dy == y * dx and x * dx + y * dy > 0:
            return

    ends.way_x[end, count] = dx
    ends.way_y[end, count] = dy
    ends.way_count[end] += 1


@step
def _find_ends(walls: Lines, ends: _Ends) -> None:
    for wall in range(len(walls.x1)):
        x1 = wide(walls.x1[wall])
        y1 = wide(walls.y1[wall])
        x2 = wide(walls.x2[wall])
        y2 = wide(walls.y2[wall])
        dx = float(x2 - x1)
        dy = float(y2 - y1)
        start = _add_wall(ends, x1, y1, dx, dy)
        end = _add_wall(ends, x2, y2, -dx, -dy)

        # A two-sided line that was marked opaque is meant to seal its ends.
        if walls.back[wall] == NONE:
            _add_way(ends, start, dx, dy)
            _add_way(ends, end, -dx, -dy)


@step
def _find_areas(mesh: Mesh, patches: Patches, areas: _Areas) -> None:
    for edge in range(len(mesh.x)):
        if mesh.beyond[edge] > edge:
            unite(areas.of_cell, wide(mesh.cell[edge]), wide(mesh.cell[mesh.beyond[edge]]))
    point_at_roots(areas.of_cell)

    for cell in range(len(areas.of_cell)):
        areas.has_patch[areas.of_cell[cell]] |= not is_empty(patches, cell)


@step
def _middle_of(mesh: Mesh, cell: int) -> tuple[float, float]:
    x = 0.0
    y = 0.0
    for edge in range(mesh.starts[cell], mesh.starts[cell + 1]):
        x += mesh.x[edge]
        y += mesh.y[edge]

    size = mesh.starts[cell + 1] - mesh.starts[cell]
    return x / size, y / size


@step
def _is_between_walls(ends: _Ends, end: int, dx: float, dy: float) -> bool:
    """Tell whether a direction from a corner leads into the narrow side of its walls."""
    past_first = ends.first_x[end] * dy > ends.first_y[end] * dx
    before_last = ends.last_x[end] * dy < ends.last_y[end] * dx
    return bool(past_first and before_last)


@step
def _put_wedge(wedges: Wedges, row: int, corner: int, sides: Beam) -> None:
    right_length = length(sides.right_x, sides.right_y)
    left_length = length(sides.left_x, sides.left_y)
    wedges.corner[row] = corner
    wedges.right_x[row] = sides.right_x / right_length
    wedges.right_y[row] = sides.right_y / right_length
    wedges.left_x[row] = sides.left_x / left_length
    wedges.left_y[row] = sides.left_y / left_length


@step
def _add_wedges(ends: _Ends, corner: int, wedges: Wedges, count: int) -> int:
    """Add a corner's wedge, in two parts if it is over a quarter turn. Return the new count."""
    if ends.way_count[corner] == _JUNCTION_WAYS:
        _put_wedge(wedges, count, corner, Beam(1.0, _SKEW, -_SKEW, 1.0))
        _put_wedge(wedges, count + 1, corner, Beam(-_SKEW, 1.0, -1.0, -_SKEW))
        return count + 2

    right_x = ends.last_x[corner]
    right_y = ends.last_y[corner]
    left_x = -ends.first_x[corner]
    left_y = -ends.first_y[corner]

    if right_x * left_x + right_y * left_y >= 0:
        _put_wedge(wedges, count, corner, Beam(right_x, right_y, left_x, left_y))
        return count + 1

    # Cut it square to its right side.
    _put_wedge(wedges, count, corner, Beam(right_x, right_y, -right_y, right_x))
    _put_wedge(wedges, count + 1, corner, Beam(-right_y, right_x, left_x, left_y))
    return count + 2


@kernel
def _fill_corners(
    walls: Lines,
    mesh: Mesh,
    patches: Patches,
    ends: _Ends,
    areas: _Areas,
    corners: JuttingCorners,
    wedges: Wedges,
) -> int:
    """Fill the corners and wedges, and return the number of wedges. A corner is a row of `ends`."""
    _find_ends(walls, ends)
    _find_areas(mesh, patches, areas)

    count = 0
    place = 0
    for cell in range(len(mesh.area)):
        corners.starts[cell + 1] = place

        # The cell's own patches do not tell: one that is thinner than the slack may have none.
        if not areas.has_patch[areas.of_cell[cell]]:
            continue

        middle_x, middle_y = _middle_of(mesh, cell)
        for edge in range(mesh.starts[cell], mesh.starts[cell + 1]):
            x = mesh.x[edge]
            y = mesh.y[edge]
            corner = find(ends.numbers, wide(x * UNIT), wide(y * UNIT))
            if corner == NONE:
                continue

            is_junction = ends.way_count[corner] == _JUNCTION_WAYS
            if not (is_junction or ends.juts[corner]):
                continue

            corners.is_junction[place] = is_junction
            corners.corner[place] = corner
            corners.edge[place] = edge
            corners.x[place] = x
            corners.y[place] = y

            # No grazing line starts between the walls, as a room is at its own corner.
            if is_junction or not _is_between_walls(ends, corner, middle_x - x, middle_y - y):
                if corners.first_place[corner] == NONE:
                    count = _add_wedges(ends, corner, wedges, count)
                corners.next_place[place] = corners.first_place[corner]
                corners.first_place[corner] = place

            place += 1
            corners.starts[cell + 1] = place

    return count
