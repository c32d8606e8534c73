"""Spreading a fan of sight from a point through the cells, one narrowing beam at a time.

A beam is a range of directions from the fan's apex. In each cell it splits into one beam for
each edge that it meets. Those that meet a wall end, and the rest go on into the next cells.

                    . +
          left  .     |  clear edge: this part goes on
            .         |
    apex *  - - - - - +
            .         #
          right .     #  wall: this part ends
                    . #

Directions are vectors of any length, and points are measured from the apex.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.reject.exits import END_COLUMNS, X1, X2, Y1, Y2, Exits
from nodeforge.doom.reject.mesh import GAP, WALL, Mesh, next_edge

STEPS_PER_EDGE = 4096
"""A fan that takes more steps than this for each edge of the mesh gives up, and sees all."""

Apex = tuple[float, float]

# Where each of a beam's numbers is among the four that it takes on the stack.
_RIGHT_X, _RIGHT_Y, _LEFT_X, _LEFT_Y = range(4)
_BEAM_SIZE = 4

_FEW_EXITS = 4
"""With no more exits than this left, testing them all costs less than a branch to stop early."""


class Beam(NamedTuple):
    """The directions from the right one anticlockwise to the left one: under a half turn."""

    right_x: float
    right_y: float
    left_x: float
    left_y: float


class BeamStack(NamedTuple):
    """The beams that are about to enter a cell, and the path of cells to the latest."""

    sides: Floats  # four numbers to a beam
    edge: Indices  # through which it enters, or GAP; at depth 0, any edge of the apex's cell
    depth: Indices  # how many edges it has crossed
    path: Indices  # by depth: the cell
    depth_of: Indices  # by cell; never cleared, so trusted only if the path agrees
    max_steps: int  # for one fan


def empty_stack(mesh: Mesh) -> BeamStack:
    """Make a stack that is large enough for any fan through this mesh."""
    # A path holds each cell once, so each edge is waiting at most twice. Two rows are spare.
    capacity = 2 * len(mesh.x) + 4
    longest_path = len(mesh.area) + 1

    return BeamStack(
        sides=np.empty(_BEAM_SIZE * capacity),
        edge=np.empty(capacity, np.int32),
        depth=np.empty(capacity, np.int32),
        path=np.zeros(longest_path, np.int32),
        depth_of=np.zeros(longest_path, np.int32),
        max_steps=STEPS_PER_EDGE * len(mesh.x),
    )


@step
def push(stack: BeamStack, top: int, edge: int, depth: int, beam: Beam) -> int:
    """Write a beam at `top`, and return the new top."""
    stack.edge[unsigned(top)] = edge
    stack.depth[unsigned(top)] = depth
    for part in range(_BEAM_SIZE):
        stack.sides[unsigned(_BEAM_SIZE * top + part)] = beam[part]
    return top + 1


@step
def beam_at(stack: BeamStack, top: int) -> Beam:
    first = _BEAM_SIZE * top
    return Beam(
        stack.sides[unsigned(first + _RIGHT_X)],
        stack.sides[unsigned(first + _RIGHT_Y)],
        stack.sides[unsigned(first + _LEFT_X)],
        stack.sides[unsigned(first + _LEFT_Y)],
    )


@step
def enter(mesh: Mesh, stack: BeamStack, top: int) -> int:
    """Return the cell that a beam enters, or GAP if it leaves the mesh.

    Return NONE if slivers have led it round in a circle.
    """
    depth = stack.depth[unsigned(top)]
    edge = stack.edge[unsigned(top)]
    if edge == GAP:
        return GAP

    cell = mesh.cell[unsigned(edge)]

    earlier = stack.depth_of[unsigned(cell)]
    if earlier < depth and stack.path[unsigned(earlier)] == cell:
        return NONE

    stack.depth_of[unsigned(cell)] = depth
    stack.path[unsigned(depth)] = cell
    return wide(cell)


@step
def inside_right(beam: Beam, x: float, y: float) -> float:
    """Return a number that is positive if a point is on the inner side of the beam's right."""
    return beam.right_x * y - beam.right_y * x


@step
def inside_left(beam: Beam, x: float, y: float) -> float:
    """Return a number that is positive if a point is on the inner side of the beam's left."""
    return x * beam.left_y - y * beam.left_x


@step
def _how_met(beam: Beam, x1: float, y1: float, x2: float, y2: float) -> tuple[bool, bool, bool]:
    """Tell whether a beam leaves by an edge, and whether that starts and ends inside the beam.

    The tests use & and |, since `and` and `or` would be branches that are hard to predict.
    """
    start_right = inside_right(beam, x1, y1)
    start_left = inside_left(beam, x1, y1)
    end_right = inside_right(beam, x2, y2)
    end_left = inside_left(beam, x2, y2)

    starts_inside = (start_right > 0) & (start_left >= 0)
    ends_inside = (end_right >= 0) & (end_left > 0)
    crosses_right_side = (end_right < 0) & (start_right > 0)

    # Seen from the apex, a way out of a clockwise cell runs from left to right.
    is_way_out = x2 * y1 > y2 * x1
    meets = is_way_out & (ends_inside | crosses_right_side)
    return meets, starts_inside, ends_inside


@step
def _narrowed(beam: Beam, x1: float, y1: float, x2: float, y2: float) -> tuple[bool, Beam]:
    """Clip a beam to an edge of its cell. Return whether it leaves by that edge, and the part."""
    meets, starts_inside, ends_inside = _how_met(beam, x1, y1, x2, y2)
    return meets, Beam(
        x2 if ends_inside else beam.right_x,
        y2 if ends_inside else beam.right_y,
        x1 if starts_inside else beam.left_x,
        y1 if starts_inside else beam.left_y,
    )


@step
def part_through(mesh: Mesh, cell: int, apex: Apex, beam: Beam) -> tuple[bool, Beam]:
    """Return whether a beam passes through a cell at its apex, and a part that does."""
    apex_x, apex_y = apex
    first = wide(mesh.starts[unsigned(cell)])
    last = wide(mesh.starts[unsigned(cell + 1)])

    for edge in range(first, last):
        after = edge + 1 if edge + 1 < last else first
        x1 = mesh.x[unsigned(edge)] - apex_x
        y1 = mesh.y[unsigned(edge)] - apex_y
        x2 = mesh.x[unsigned(after)] - apex_x
        y2 = mesh.y[unsigned(after)] - apex_y
        meets, part = _narrowed(beam, x1, y1, x2, y2)
        if meets:
            return True, part

    return False, beam


@step
def meets_wall(mesh: Mesh, cell: int, apex: Apex, beam: Beam) -> bool:
    """Tell whether a wall of a cell stops any part of a beam."""
    apex_x, apex_y = apex
    for edge in range(wide(mesh.starts[cell]), wide(mesh.starts[cell + 1])):
        if mesh.beyond[unsigned(edge)] != WALL:
            continue

        after = unsigned(next_edge(mesh, edge))
        x1 = mesh.x[unsigned(edge)] - apex_x
        y1 = mesh.y[unsigned(edge)] - apex_y
        meets, _ = _narrowed(beam, x1, y1, mesh.x[after] - apex_x, mesh.y[after] - apex_y)
        if meets:
            return True

    return False


@step
def _move_side(stack: BeamStack, top: int, side: int, x: float, y: float, wanted: bool) -> None:
    """Move a side of the beam at `top`, if wanted. If not, write to the free row above it.

    Choosing between two floats would be compiled to a branch, but choosing a row is not.
    """
    place = _BEAM_SIZE * (top + 1 - wanted) + side
    stack.sides[unsigned(place)] = x
    stack.sides[unsigned(place + 1)] = y


@step
def spread(exits: Exits, cell: int, apex: Apex, stack: BeamStack, top: int) -> int:
    """Replace the beam at `top` by those that leave its cell, the rightmost on top.

    Return the new top.
    """
    apex_x, apex_y = apex
    beam = beam_at(stack, top)
    edge = unsigned(stack.edge[unsigned(top)])
    depth = wide(stack.depth[unsigned(top)])

    # In the apex's own cell, every exit may be in view.
    first = wide(exits.first[edge])
    last = wide(exits.last[edge]) if depth else first + exits.count_of[unsigned(cell)]

    for row in range(first, last):
        x1 = exits.ends[unsigned(END_COLUMNS * row + X1)] - apex_x
        y1 = exits.ends[unsigned(END_COLUMNS * row + Y1)] - apex_y
        x2 = exits.ends[unsigned(END_COLUMNS * row + X2)] - apex_x
        y2 = exits.ends[unsigned(END_COLUMNS * row + Y2)] - apex_y
        meets, starts_inside, ends_inside = _how_met(beam, x1, y1, x2, y2)

        # Always write the part, and keep it only if it goes on: that saves a branch.
        push(stack, top, wide(exits.beyond[unsigned(row)]), depth + 1, beam)
        _move_side(stack, top, _RIGHT_X, x2, y2, ends_inside)
        _move_side(stack, top, _LEFT_X, x1, y1, starts_inside)
        top += meets

        # Once the beam's right side has left by an exit, no later one is in view.
        if last - row > _FEW_EXITS and meets & (depth > 0) & (inside_right(beam, x2, y2) <= 0):
            break

    return top
