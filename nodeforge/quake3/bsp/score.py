"""Choosing a node's plane: every candidate is scored against every face, a lane to each."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Floats, Indices, aligned_rows, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.quake3.model.polygons import Polygons, span
from nodeforge.quake3.model.vectors import Planes, point_at

ON_PLANE = 0.1
"""A face that lies along a plane, and no farther than this from it, is on it."""

_GAIN = 5  # for each face on the plane, against each that it splits, and for being axial
_LANES = 16
_ABOVE, _BELOW = 1, 2
Singles = NDArray[np.float32]


class Faces(NamedTuple):
    """The faces that may split space, and then the pieces that they are cut into."""

    polygons: Polygons
    plane: Indices  # the even one of its pair
    priority: Indices


class Lanes(NamedTuple):
    x: Singles
    y: Singles
    z: Singles
    distance: Singles
    reached: Indices  # the sides of it that the face in hand has corners on
    splits: Indices
    on: Indices
    priority: Indices
    plane: Indices
    lane_of: Indices  # by plane, and NONE between nodes


def empty_lanes(planes: int) -> Lanes:
    rows = aligned_rows(9, planes // 2 + _LANES)
    return Lanes(*rows[:4].view(np.float32), *rows[4:], np.full(planes, NONE, np.int32))  # type: ignore[call-arg]


@step
def _list_candidates(planes: Planes, faces: Faces, rows: Indices, lanes: Lanes) -> int:
    count = 0
    for face in rows:
        plane = faces.plane[face]
        if lanes.lane_of[plane] == NONE:
            lanes.lane_of[plane], lanes.plane[count] = count, plane
            lanes.x[count], lanes.y[count], lanes.z[count] = point_at(planes.normal, plane)
            lanes.distance[count] = planes.distance[plane]
            lanes.priority[count] = faces.priority[face]
            lanes.on[count] = lanes.splits[count] = lanes.reached[count] = 0
            count += 1
        lane = lanes.lane_of[plane]
        lanes.on[lane] += 1
        lanes.priority[lane] = max(lanes.priority[lane], faces.priority[face])
    return count


@step
def _single(polygon: Floats, corner: int) -> tuple[np.float32, np.float32, np.float32]:
    x, y, z = point_at(polygon, min(corner, len(polygon) - 1))
    return np.float32(x), np.float32(y), np.float32(z)


@step
def _count_splits(polygon: Floats, lanes: Lanes, width: int) -> None:
    """Take the corners four at a time, since most faces have no more."""
    slack = np.float32(ON_PLANE)
    for first in range(0, len(polygon), 4):
        a, b = _single(polygon, first), _single(polygon, first + 1)
        c, d = _single(polygon, first + 2), _single(polygon, first + 3)
        last = np.int32(-(first + 4 >= len(polygon)))
        for index in range(width):
            lane = unsigned(index)
            x, y, z, level = lanes.x[lane], lanes.y[lane], lanes.z[lane], lanes.distance[lane]
            at_a, at_b = x * a[0] + y * a[1] + z * a[2], x * b[0] + y * b[1] + z * b[2]
            at_c, at_d = x * c[0] + y * c[1] + z * c[2], x * d[0] + y * d[1] + z * d[2]
            top, bottom = level + slack, level - slack
            above = (at_a > top) | (at_b > top) | (at_c > top) | (at_d > top)
            below = (at_a < bottom) | (at_b < bottom) | (at_c < bottom) | (at_d < bottom)
            reached = np.int32(lanes.reached[lane] | above * _ABOVE | below * _BELOW)
            lanes.splits[lane] += np.int32(reached == _ABOVE | _BELOW) & last
            lanes.reached[lane] = reached & ~last


@step
def best_plane(planes: Planes, faces: Faces, rows: Indices, lanes: Lanes) -> int:
    """Prefer planes that use up many faces and split few. Nothing is given for balance."""
    count = _list_candidates(planes, faces, rows, lanes)
    for face in rows:
        _count_splits(
            faces.polygons.points[span(faces.polygons, face)], lanes, count + _LANES - 1 & -_LANES
        )
    best, best_score = 0, -np.inf
    for lane in range(count):
        axial = max(lanes.x[lane], lanes.y[lane], lanes.z[lane]) == 1
        score = _GAIN * (lanes.on[lane] - lanes.splits[lane] + axial) + lanes.priority[lane]
        if score > best_score:
            best, best_score = lane, score
        lanes.lane_of[lanes.plane[lane]] = NONE
    return wide(lanes.plane[best])
