"""Cutting windings: at the sides of a fog, and along a grid.

Both take a winding and cut a piece off it at one plane after another. What is left is the last
piece. The pieces of a winding stay together, and the windings stay in order.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices
from nodeforge.core.jit import kernel, step
from nodeforge.core.retry import FULL
from nodeforge.quake3.bsp.brushes import winding_buffer
from nodeforge.quake3.bsp.pieces import Pieces, add_piece, collect_pieces
from nodeforge.quake3.bsp.score import ON_PLANE
from nodeforge.quake3.model.polygons import (
    Polygons,
    clip_in_place,
    copy_points,
    front_part,
    height_range,
    span,
)
from nodeforge.quake3.model.vectors import Plane, Planes, Vector, dot, flipped, plane_at, point_at

INSIDE = 0
"""The owner of a piece that `cut_at_brush` finds in the brush. That of any other is NONE."""

_AXES = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


def cut_at_brush(
    planes: Planes, sides: Indices, windings: Polygons, facing: Indices, wanted: Flags
) -> Pieces:
    """Cut the `wanted` windings into a piece inside a brush, and pieces outside it.

    `sides` are the brush's planes, and `facing` each winding's. One that lies on a side is inside
    if it faces into the brush. One that has no part inside stays whole.
    """
    work = _buffer_for(windings, len(sides))
    return collect_pieces(
        lambda out: _cut_at_brush(planes, sides, windings, facing, wanted, work, out),
        guess=2 * len(facing),
    )


def subdivide(windings: Polygons, sizes: Floats) -> tuple[Polygons, Indices]:
    """Cut each winding at every multiple of its size on each axis, unless that size is 0.

    Return the pieces, and the winding that each is from.
    """
    source = np.arange(len(sizes), dtype=np.int32)
    for axis in _AXES:
        pieces = _sliced(windings, sizes[source], axis)
        windings = pieces.polygons
        source = source[pieces.source]
    return windings, source


def _sliced(windings: Polygons, sizes: Floats, axis: Vector) -> Pieces:
    work = _buffer_for(windings, 2)  # a slice lies between two planes
    return collect_pieces(
        lambda out: _slice(windings, sizes, axis, work, out), guess=2 * len(sizes)
    )


def _buffer_for(windings: Polygons, cuts: int) -> Floats:
    most_corners = int(np.diff(windings.starts).max(initial=0))
    return winding_buffer(most_corners + cuts)


@step
def _cut_off(
    work: Floats, corners: int, plane: Plane, source: int, out: Pieces, count: int
) -> tuple[int, int]:
    """If the winding in `work` crosses a plane, add its front as a piece and keep its back.

    Return how many corners are left in `work`, and how many pieces there are.
    """
    low, high = height_range(work[:corners], plane)
    if low >= -ON_PLANE or high <= ON_PLANE:
        return corners, count

    in_front = front_part(work[:corners], plane, ON_PLANE, work[corners:])
    count = add_piece(out, count, work[corners : corners + in_front], source, NONE)
    return clip_in_place(work, corners, flipped(plane), ON_PLANE), count


@step
def _reaches_in(
    planes: Planes, sides: Indices, winding: Floats, normal: Vector, work: Floats
) -> bool:
    """Say whether any of a winding is in a brush."""
    corners = copy_points(winding, work)
    for side in sides:
        inward = flipped(plane_at(planes, side))
        low, high = height_range(work[:corners], inward)
        on_side = low >= -ON_PLANE and high <= ON_PLANE
        if on_side and dot(normal, inward.normal) > 0.5:
            continue

        corners = clip_in_place(work, corners, inward, ON_PLANE)
        if corners == 0:
            return False

    return True


@kernel
def _cut_at_brush(
    planes: Planes,
    sides: Indices,
    windings: Polygons,
    facing: Indices,
    wanted: Flags,
    work: Floats,
    out: Pieces,
) -> int:
    count = 0
    for source in range(len(facing)):
        winding = windings.points[span(windings, source)]
        normal = point_at(planes.normal, facing[source])
        if not (wanted[source] and _reaches_in(planes, sides, winding, normal, work)):
            count = add_piece(out, count, winding, source, NONE)
            continue

        corners = copy_points(winding, work)
        for side in sides:
            corners, count = _cut_off(work, corners, plane_at(planes, side), source, out, count)
        count = add_piece(out, count, work[:corners], source, INSIDE)

    return count


@kernel
def _slice(windings: Polygons, sizes: Floats, axis: Vector, work: Floats, out: Pieces) -> int:
    count = 0
    for source in range(len(sizes)):
        corners = copy_points(windings.points[span(windings, source)], work)

        size = sizes[source]
        if size > 0:
            low, high = height_range(work[:corners], Plane(axis, 0.0))
            for line in range(int(np.floor(high / size)), int(np.floor(low / size)), -1):
                plane = Plane(axis, line * size)
                corners, count = _cut_off(work, corners, plane, source, out, count)

        count = add_piece(out, count, work[:corners], source, NONE)
        if count == FULL:
            break

    return count
