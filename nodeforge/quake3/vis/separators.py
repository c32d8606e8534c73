"""Separating planes, which bound every straight line through one polygon and then another.

A separator passes through an edge of one polygon and a corner of the other, and has the two
polygons on opposite sides. Seen edge on:

    |  .               .
    |      .   |   .          Past the second polygon, all the lines through both
    |         .|.             lie between the two dotted planes.
    |      .   |   .
    |  .               .
"""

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

_ON_PLANE = 1e-5
"""In map units. A corner this near a polygon's plane gives no trustworthy slope."""

_SHORTEST_EDGE = 1e-3
"""In map units. A shorter edge gets no separator, which can only let more be seen."""


@step
def _steepest(other: Floats, start: Vector, outward: Vector, toward: Vector) -> tuple[float, float]:
    """Find the corner of `other` that leans farthest in over an edge through `start`.

    Return how far it is `outward` of the edge, and how far `toward` from the edge's polygon.
    The second is 0 if the edge has no separator.
    """
    offset = 1.0
    rise = 0.0
    for row in range(len(other)):
        corner = minus(point_at(other, row), start)
        across = dot(corner, outward)
        up = dot(corner, toward)

        # With a corner in the polygon's plane and inside the edge, no plane can part the two.
        if up < _ON_PLANE and across < -_ON_PLANE:
            return -1.0, 0.0

        # This compares across / up with offset / rise, without dividing.
        if up >= _ON_PLANE and across * rise < offset * up:
            offset = across
            rise = up

    return offset, rise


@step
def add_separators(
    polygon: Floats, normal: Vector, other: Floats, way: float, out: Planes, count: int
) -> int:
    """Add to `out` the separator through each edge of `polygon`, and return the new count.

    `other` is wholly in front of `polygon` if `way` is 1, and wholly behind it if -1. The lines
    are in front of the planes once they have passed both.
    """
    toward = scaled(normal, way)
    start = point_at(polygon, len(polygon) - 1)

    for row in range(len(polygon)):
        end = point_at(polygon, row)
        outward = cross(normal, minus(end, start))

        if dot(outward, outward) > _SHORTEST_EDGE**2:
            outward = unit(outward)
            offset, rise = _steepest(other, start, outward, toward)

            if rise > 0:
                # The normal is square to the edge, and to the way from it to that corner.
                inward = scaled(outward, way * rise)
                inward = unit(moved(inward, toward, -way * offset))
                put_point(out.normal, count, inward)
                out.distance[count] = dot(inward, start)
                count += 1

        start = end

    return count
