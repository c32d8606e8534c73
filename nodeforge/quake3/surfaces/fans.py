"""Windings as fans of triangles, none of them flat, in surfaces that the engine can hold.

A fan's triangles all share one vertex, its hub. The hub is the winding's first corner, unless the
winding has corners along a straight edge. Those could make flat triangles, so then the hub is a new
vertex at the centre. A winding with too many triangles for one surface becomes several fans.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, owners_of, starts_of
from nodeforge.quake3.model.flags import MAX_FACE_VERTICES
from nodeforge.quake3.model.polygons import Polygons, centres

_MAX_TRIANGLES = MAX_FACE_VERTICES - 2


class Fans(NamedTuple):
    """The first vertex of each is its hub."""

    polygon: Indices  # by fan: the winding that it is part of
    starts: Indices
    points: Floats
    indices: Indices  # three for each triangle, counted from the fan's first vertex


def make_fans(windings: Polygons, centred: Flags) -> Fans:
    """Cut windings into fans. Those marked `centred` get a new vertex as their hub."""
    corners = np.diff(windings.starts)
    triangles = np.where(centred, corners, corners - 2)
    triangles[corners < 3] = 0

    # Share each winding's triangles among as few fans as can hold them.
    first_fan = starts_of((triangles + _MAX_TRIANGLES - 1) // _MAX_TRIANGLES)
    polygon = owners_of(first_fan)
    earlier_fans = np.arange(len(polygon)) - first_fan[polygon]
    earlier_triangles = earlier_fans * _MAX_TRIANGLES
    sizes = np.minimum(triangles[polygon] - earlier_triangles, _MAX_TRIANGLES)
    starts = starts_of(sizes + 2)

    # Each fan goes on round the winding from where the last one stopped.
    fan = owners_of(starts)
    place = np.arange(len(fan)) - starts[fan]
    owner = polygon[fan]
    corner = (earlier_triangles[fan] + place) % corners[owner]
    points = windings.points.take(windings.starts[owner] + corner, axis=0)

    first_corners = windings.points.take(windings.starts[polygon], axis=0)
    hubs = np.where(centred[polygon, None], centres(windings)[polygon], first_corners)
    points[starts[:-1]] = hubs

    # From the third on, each vertex ends a triangle with the hub and the vertex before it.
    last = place[place >= 2]
    indices = np.column_stack([np.zeros_like(last), last - 1, last])
    return Fans(polygon, starts, points, indices.ravel().astype(np.int32))
