"""The planes that fence in every straight line through one polygon and then another."""

from nodeforge.core.arrays import Floats
from nodeforge.core.jit import step
from nodeforge.quake3.model.vectors import (
    Planes,
    Vector,
    cross,
    dot,
    minus,
    moved,
    point_at,
    put_point,
    scaled,
    unit,
)

_LEVEL = 1e-5
_SHORTEST_EDGE = 1e-3


@step
def _steepest(other: Floats, start: Vector, outward: Vector, toward: Vector) -> tuple[float, float]:
    """Return the offset and the height of the corner that leans farthest in over an edge."""
    offset, rise = 1.0, 0.0
    for row in range(len(other)):
        corner = minus(point_at(other, row), start)
        across, up = dot(corner, outward), dot(corner, toward)
        if up < _LEVEL and across < -_LEVEL:
            return -1.0, 0.0
        if up >= _LEVEL and across * rise < offset * up:
            offset, rise = across, up
    return offset, rise


@step
def add_fences(
    polygon: Floats, normal: Vector, other: Floats, way: float, out: Planes, count: int
) -> int:
    """Add a plane through each edge that has the two polygons on opposite sides.

    `other` is wholly in front of `polygon` if `way` is 1, and wholly behind it if -1. The lines
    are in front of the planes once they have passed both.
    """
    start, toward = point_at(polygon, len(polygon) - 1), scaled(normal, way)
    for row in range(len(polygon)):
        end = point_at(polygon, row)
        outward = cross(normal, minus(end, start))
        if dot(outward, outward) > _SHORTEST_EDGE**2:
            outward = unit(outward)
            offset, rise = _steepest(other, start, outward, toward)
            if rise > 0:
                inward = unit(moved(scaled(outward, way * rise), toward, -way * offset))
                put_point(out.normal, count, inward)
                out.distance[count], count = dot(inward, start), count + 1
        start = end
    return count
