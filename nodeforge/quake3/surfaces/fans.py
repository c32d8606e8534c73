"""Polygons as fans of triangles, none of them flat, in surfaces that the engine can hold."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, owners_of, starts_of
from nodeforge.quake3.model.flags import MAX_FACE_VERTICES
from nodeforge.quake3.model.polygons import Polygons, centres

_MAX_TRIANGLES = MAX_FACE_VERTICES - 2


class Fans(NamedTuple):
    """The first vertex of each is its hub."""

    polygon: Indices
    starts: Indices
    points: Floats
    indices: Indices  # three for each triangle, counted from the fan's first vertex


def make_fans(polygons: Polygons, centred: Flags) -> Fans:
    """A polygon with corners along a straight edge needs to be `centred`, on a new vertex."""
    corners = np.diff(polygons.starts)
    triangles = np.where(corners < 3, 0, np.where(centred, corners, corners - 2))
    firsts = starts_of(-(-triangles // _MAX_TRIANGLES))
    polygon = owners_of(firsts)
    done = (np.arange(len(polygon)) - firsts[polygon]) * _MAX_TRIANGLES
    sizes = np.minimum(triangles[polygon] - done, _MAX_TRIANGLES)
    starts = starts_of(sizes + 2)
    fan = owners_of(starts)
    place, owner = np.arange(len(fan)) - starts[fan], polygon[fan]
    rows = polygons.starts[owner] + (done[fan] + place) % corners[owner]
    points = polygons.points.take(rows, axis=0)
    hubs = centres(polygons)
    first_corners = polygons.points.take(polygons.starts[polygon], axis=0)
    points[starts[:-1]] = np.where(centred[polygon, None], hubs[polygon], first_corners)
    last = place[place >= 2]
    return Fans(
        polygon,
        starts,
        points,
        np.column_stack([0 * last, last - 1, last]).ravel().astype(np.int32),
    )
