"""Spreading a fan of sight from a point through the cells, one narrowing beam at a time."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.reject.mesh import Mesh

STEPS_PER_EDGE = 4096
"""A fan that takes more steps than this for each edge of the mesh gives up, and sees all."""


class Beam(NamedTuple):
    """The directions from the right one anticlockwise to the left one: under a half turn."""

    right_x: float
    right_y: float
    left_x: float
    left_y: float


class Beams(NamedTuple):
    """A stack of beams about to enter a cell, and the path of cells to the latest."""

    sides: Floats  # four to a beam
    edge: Indices  # through which it enters; at depth 0, any edge of the cell
    depth: Indices
    path: Indices  # by depth
    depth_of: Indices  # by cell; trusted only if the path agrees


def empty_beams(mesh: Mesh) -> Beams:
    """A path holds each cell once, so each edge is waiting at most twice."""
    room, cells = 2 * len(mesh.x) + 2, len(mesh.area)
    edge, depth = np.empty((2, room), np.int32)
    return Beams(np.empty(4 * room), edge, depth, *np.zeros((2, cells + 1), np.int32))


@step
def push(beams: Beams, top: int, edge: int, depth: int, beam: Beam) -> int:
    beams.edge[unsigned(top)], beams.depth[unsigned(top)] = edge, depth
    for side in range(4):
        beams.sides[unsigned(4 * top + side)] = beam[side]
    return top + 1


@step
def beam_at(beams: Beams, top: int) -> Beam:
    sides, at = beams.sides, 4 * top
    right_x, right_y = sides[unsigned(at)], sides[unsigned(at + 1)]
    return Beam(right_x, right_y, sides[unsigned(at + 2)], sides[unsigned(at + 3)])


@step
def enter(mesh: Mesh, beams: Beams, top: int) -> int:
    """Return the cell that a beam enters, or NONE if slivers have led it round in a circle."""
    depth, cell = beams.depth[unsigned(top)], mesh.cell[unsigned(beams.edge[unsigned(top)])]
    earlier = beams.depth_of[unsigned(cell)]
    if earlier < depth and beams.path[unsigned(earlier)] == cell:
        return NONE
    beams.depth_of[unsigned(cell)], beams.path[unsigned(depth)] = depth, cell
    return wide(cell)


@step
def inside_right(beam: Beam, x: float, y: float) -> float:
    return beam.right_x * y - beam.right_y * x


@step
def inside_left(beam: Beam, x: float, y: float) -> float:
    return x * beam.left_y - y * beam.left_x


@step
def narrowed(beam: Beam, x1: float, y1: float, x2: float, y2: float) -> tuple[bool, Beam]:
    """Clip a beam to an edge that it may leave by, which it sees running from left to right."""
    right1, right2 = inside_right(beam, x1, y1), inside_right(beam, x2, y2)
    left1, left2 = inside_left(beam, x1, y1), inside_left(beam, x2, y2)
    starts_inside, ends_inside = (right1 > 0) & (left1 >= 0), (right2 >= 0) & (left2 > 0)
    meets = (x2 * y1 > y2 * x1) & (ends_inside | ((right2 < 0) & (right1 > 0)))
    return meets, Beam(
        x2 if ends_inside else beam.right_x,
        y2 if ends_inside else beam.right_y,
        x1 if starts_inside else beam.left_x,
        y1 if starts_inside else beam.left_y,
    )


@step
def spread(mesh: Mesh, apex: tuple[float, float], beams: Beams, top: int) -> tuple[int, int]:
    """Replace the beam at `top` by those that leave its cell, the rightmost on top.

    Return the new top, and the lowest `beyond` that the beam met: WALL or GAP if below 0.
    """
    beam, edge = beam_at(beams, top), wide(beams.edge[unsigned(top)])
    depth, cell = wide(beams.depth[unsigned(top)]), wide(mesh.cell[unsigned(edge)])
    first, last = wide(mesh.starts[unsigned(cell)]), wide(mesh.starts[unsigned(cell + 1)])
    if depth:
        edge = edge + 1 if edge + 1 < last else first
    x1, y1, lowest = mesh.x[unsigned(edge)] - apex[0], mesh.y[unsigned(edge)] - apex[1], 0
    for _ in range(last - first - (depth > 0)):
        beyond = wide(mesh.beyond[unsigned(edge)])
        edge = edge + 1 if edge + 1 < last else first
        x2, y2 = mesh.x[unsigned(edge)] - apex[0], mesh.y[unsigned(edge)] - apex[1]
        meets, part = narrowed(beam, x1, y1, x2, y2)
        push(beams, top, beyond, depth + 1, part)  # kept only if it counts: that saves a branch
        top += meets & (beyond >= 0)
        lowest = min(lowest, beyond * meets)
        if meets & (depth > 0) & (inside_right(beam, x2, y2) <= 0):
            break  # the beam's right side left by this edge, so no later one is in view
        x1, y1 = x2, y2
    return top, lowest
