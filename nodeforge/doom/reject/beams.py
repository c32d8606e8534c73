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
from nodeforge.doom.reject.mesh import Mesh, next_edge

STEPS_PER_EDGE = 4096
"""A fan that takes more steps than this for each edge of the mesh gives up, and sees all."""

Apex = tuple[float, float]

# Where each of a beam's numbers is among the four that it takes on the stack.
_RIGHT_X, _RIGHT_Y, _LEFT_X, _LEFT_Y = range(4)
_BEAM_SIZE = 4


class Beam(NamedTuple):
    """The directions from the right one anticlockwise to the left one: under a half turn."""

    right_x: float
    right_y: float
    left_x: float
    left_y: float


class BeamStack(NamedTuple):
    """The beams that are about to enter a cell, and the path of cells to the latest."""

    sides: Floats  # four numbers to a beam
    edge: Indices  # through which it enters; at depth 0, any edge of the apex's cell
    depth: Indices  # how many edges it has crossed
    path: Indices  # by depth: the cell
    depth_of: Indices  # by cell; never cleared, so trusted only if the path agrees
    max_steps: int  # for one fan


def empty_stack(mesh: Mesh) -> BeamStack:
    """Make a stack that is large enough for any fan through this mesh."""
    # A path holds each cell once, so each edge is waiting at most twice.
    capacity = 2 * len(mesh.x) + 2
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
    """Return the cell that a beam enters, or NONE if slivers have led it round in a circle."""
    depth = stack.depth[unsigned(top)]
    edge = stack.edge[unsigned(top)]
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
def _narrowed(beam: Beam, x1: float, y1: float, x2: float, y2: float) -> tuple[bool, Beam]:
    """Clip a beam to an edge of its cell. Return whether it leaves by that edge, and the part.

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

    return meets, Beam(
        x2 if ends_inside else beam.right_x,
        y2 if ends_inside else beam.right_y,
        x1 if starts_inside else beam.left_x,
        y1 if starts_inside else beam.left_y,
    )


@step
def part_through(mesh: Mesh, cell: int, apex: Apex, beam: Beam) -> Beam:
    """Return a part of a beam that passes through a cell at its apex. There must be one."""
    apex_x, apex_y = apex
    for edge in range(wide(mesh.starts[cell]), wide(mesh.starts[cell + 1])):
        after = next_edge(mesh, edge)
        x1 = mesh.x[edge] - apex_x
        y1 = mesh.y[edge] - apex_y
        meets, part = _narrowed(beam, x1, y1, mesh.x[after] - apex_x, mesh.y[after] - apex_y)
        if meets:
            return part

    return beam


@step
def spread(mesh: Mesh, apex: Apex, stack: BeamStack, top: int) -> tuple[int, int]:
    """Replace the beam at `top` by those that leave its cell, the rightmost on top.

    Return the new top, and what stopped any part of the beam: GAP, or else WALL, or else 0.
    """
    apex_x, apex_y = apex
    beam = beam_at(stack, top)
    edge = wide(stack.edge[unsigned(top)])
    depth = wide(stack.depth[unsigned(top)])

    cell = wide(mesh.cell[unsigned(edge)])
    first = wide(mesh.starts[unsigned(cell)])
    last = wide(mesh.starts[unsigned(cell + 1)])

    # Go round the cell from left to right, leaving out the edge that the beam came in by.
    came_in = depth > 0
    if came_in:
        edge = edge + 1 if edge + 1 < last else first

    x1 = mesh.x[unsigned(edge)] - apex_x
    y1 = mesh.y[unsigned(edge)] - apex_y
    stopped_by = 0

    for _ in range(last - first - came_in):
        beyond = wide(mesh.beyond[unsigned(edge)])
        edge = edge + 1 if edge + 1 < last else first
        x2 = mesh.x[unsigned(edge)] - apex_x
        y2 = mesh.y[unsigned(edge)] - apex_y
        meets, part = _narrowed(beam, x1, y1, x2, y2)

        # Always write the part, and keep it only if it goes on: that saves a branch.
        push(stack, top, beyond, depth + 1, part)
        top += meets & (beyond >= 0)
        stopped_by = min(stopped_by, beyond * meets)

        # Once the beam's right side has left by an edge, no later edge is in view.
        if meets & came_in & (inside_right(beam, x2, y2) <= 0):
            break

        x1 = x2
        y1 = y2

    return top, stopped_by
