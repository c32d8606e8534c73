"""Faces that other brushes hide.

The tree knows only the world's structural brushes, so it leaves two kinds of hidden face:

    +-----------+           +-----+-----+
    |   +---+   |           |     |     |
    |   +---+   |           |     |     |
    +-----------+           +-----+-----+
    inside a brush          the twin of another face

A face is dropped whole or not at all, since cutting it would add triangles. Of two faces that hide
each other, the later brush's stays.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, Wide, owners_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.bsp.boxes import HIGH, LOW, boxes
from nodeforge.quake3.bsp.brushes import Brushes
from nodeforge.quake3.bsp.score import ON_PLANE
from nodeforge.quake3.model.polygons import centres, height_range, span
from nodeforge.quake3.model.vectors import Planes, dot, minus, plane_at, point_at
from nodeforge.quake3.surfaces.searches import SortedPoints, nearby, sorted_by_axis
from nodeforge.quake3.surfaces.tjunc import weld


class Cover(NamedTuple):
    """What may hide, and what may be hidden."""

    model: Indices  # by brush: it hides only faces of the same model
    hides_inside: Flags  # by brush: all its faces are drawn, and none can be seen through
    hides_twin: Flags  # by face
    may_be_hidden: Flags  # by face


def buried_faces(planes: Planes, brushes: Brushes, cover: Cover) -> Flags:
    """Tell which faces are hidden by another brush."""
    buried = np.zeros(len(brushes.plane), np.bool_)
    middles = centres(brushes.faces)
    brush = owners_of(brushes.starts)

    # A face that is inside a brush has its middle in that brush's box.
    table = sorted_by_axis(middles)
    _bury_inside(planes, brushes, cover, brush, boxes(brushes.corners()), table, buried)

    # Twins have the same middle, and the same plane or opposite ones.
    _, middle = weld(middles, cover.model[brush])
    keys = middle.astype(np.int64) * len(planes.distance) + brushes.plane // 2
    _bury_twins(brushes, cover, keys, np.argsort(keys, kind="stable"), buried)
    return buried


@step
def _is_in_box(box: Floats, points: Floats, row: int) -> bool:
    inside = True
    for axis in range(3):
        inside &= points[row, axis] >= box[LOW, axis] - ON_PLANE
        inside &= points[row, axis] <= box[HIGH, axis] + ON_PLANE
    return inside


@step
def _is_hidden_in(planes: Planes, brushes: Brushes, face: int, brush: int, buried: Flags) -> bool:
    """Say whether a face is inside a brush, or lies on a face of it that is still drawn."""
    winding = brushes.faces.points[span(brushes.faces, face)]
    normal = point_at(planes.normal, brushes.plane[face])

    for wall in range(brushes.starts[brush], brushes.starts[brush + 1]):
        plane = plane_at(planes, brushes.plane[wall])
        low, high = height_range(winding, plane)
        if high > ON_PLANE:
            return False
        if low >= -ON_PLANE and buried[wall] and dot(normal, plane.normal) > 0:
            return False

    return True


@kernel
def _bury_inside(
    planes: Planes,
    brushes: Brushes,
    cover: Cover,
    brush_of: Indices,
    brush_boxes: Floats,
    middles: SortedPoints,
    buried: Flags,
) -> None:
    for brush in range(len(brush_boxes) - 1, -1, -1):
        if not cover.hides_inside[brush]:
            continue

        box = brush_boxes[brush]
        axis, first, end = nearby(middles, point_at(box, LOW), point_at(box, HIGH), ON_PLANE)
        for row in range(first, end):
            face = wide(middles.by_axis[axis, row])
            if not _is_in_box(box, middles.points, face):
                continue

            owner = brush_of[face]
            is_neighbour = owner != brush and cover.model[owner] == cover.model[brush]
            if is_neighbour and cover.may_be_hidden[face] and not buried[face]:
                buried[face] = _is_hidden_in(planes, brushes, face, brush, buried)


@step
def _has_corners_of(winding: Floats, other: Floats) -> bool:
    """Say whether two windings have the same corners, in whatever order."""
    if len(winding) != len(other):
        return False

    for corner in range(len(winding)):
        nearest = np.inf
        for candidate in range(len(other)):
            gap = minus(point_at(winding, corner), point_at(other, candidate))
            nearest = min(nearest, dot(gap, gap))
        if nearest > ON_PLANE**2:
            return False

    return True


@kernel
def _bury_twins(brushes: Brushes, cover: Cover, keys: Wide, order: Wide, buried: Flags) -> None:
    """Compare the faces in each run of equal keys."""
    faces = brushes.faces
    first = 0
    for row in range(len(order)):
        face = order[row]
        if keys[face] != keys[order[first]]:
            first = row
        if buried[face] or not cover.may_be_hidden[face]:
            continue

        for twin in order[first:]:
            if keys[twin] != keys[face]:
                break
            if twin == face or buried[twin] or not cover.hides_twin[twin]:
                continue
            if _has_corners_of(faces.points[span(faces, face)], faces.points[span(faces, twin)]):
                buried[face] = True
                break
