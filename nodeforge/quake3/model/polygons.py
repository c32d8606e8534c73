"""Convex polygons in space. Their corners run clockwise as seen from the front."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Flags, Floats, Indices, owners_of, runs, starts_of
from nodeforge.core.jit import step
from nodeforge.quake3.model.vectors import (
    Plane,
    Vector,
    cross,
    dot,
    height,
    minus,
    moved,
    point_at,
    put_point,
)


class Polygons(NamedTuple):
    points: Floats
    starts: Indices


def pick(polygons: Polygons, rows: NDArray[Any]) -> Polygons:
    counts = np.diff(polygons.starts)[rows]
    corners = runs(polygons.starts[:-1][rows], counts)
    return Polygons(polygons.points.take(corners, axis=0), starts_of(counts))


def join(one: Polygons, other: Polygons) -> Polygons:
    starts = np.append(one.starts, other.starts[1:] + one.starts[-1])
    return Polygons(np.concatenate([one.points, other.points]), starts)


def reversed_where(polygons: Polygons, which: Flags) -> Polygons:
    """Turn some of the polygons to face the other way."""
    (points, starts), owner = polygons, owners_of(polygons.starts)
    rows = np.arange(len(owner))
    rows = np.where(which[owner], starts[owner] + starts[owner + 1] - 1 - rows, rows)
    return Polygons(points.take(rows, axis=0), starts)


def means(groups: NDArray[Any], points: Floats, count: int) -> Floats:
    """Return the mean point of each group, or zero for an empty one."""
    sums = np.column_stack([np.bincount(groups, column, count) for column in points.T])
    return sums / np.maximum(np.bincount(groups, minlength=count), 1)[:, None]


def centres(polygons: Polygons) -> Floats:
    return means(owners_of(polygons.starts), polygons.points, len(polygons.starts) - 1)


@step
def span(polygons: Polygons, row: int) -> slice:
    """Return the rows of a polygon's corners. A step cannot return an array."""
    return slice(polygons.starts[row], polygons.starts[row + 1])


@step
def copy_points(source: Floats, target: Floats) -> int:
    for row in range(len(source)):
        put_point(target, row, point_at(source, row))
    return len(source)


@step
def reach(points: Floats, plane: Plane) -> tuple[float, float]:
    """Return the least and the greatest height above the plane."""
    low, high = np.inf, -np.inf
    for row in range(len(points)):
        above = height(plane, point_at(points, row))
        low = above if above < low else low
        high = above if above > high else high
    return low, high


@step
def front_part(polygon: Floats, plane: Plane, slack: float, out: Floats) -> int:
    """Write what is in front of the plane, and return its count. Within `slack` is on it."""
    count, last = 0, point_at(polygon, len(polygon) - 1)
    before = height(plane, last)
    for row in range(len(polygon)):
        point = point_at(polygon, row)
        above = height(plane, point)
        if min(before, above) < -slack and max(before, above) > slack and count < len(out):
            put_point(out, count, moved(last, minus(point, last), before / (before - above)))
            count += 1
        if above >= -slack and count < len(out):
            put_point(out, count, point)
            count += 1
        last, before = point, above
    return count


@step
def trim(work: Floats, count: int, plane: Plane, slack: float) -> int:
    """Cut the polygon at the start of `work` down to its front part. The rest is scratch."""
    low, high = reach(work[:count], plane)
    if high <= slack:
        return 0
    if low >= -slack:
        return count
    kept = front_part(work[:count], plane, slack, work[count:])
    return copy_points(work[count : count + kept], work)


@step
def _outside(start: Vector, end: Vector, normal: Vector, point: Vector, slack: float) -> bool:
    edge = minus(end, start)
    area = dot(cross(normal, edge), minus(point, start))
    return area * abs(area) > slack * abs(slack) * dot(edge, edge)


@step
def stretch(hull: Floats, count: int, normal: Vector, point: Vector, slack: float) -> int:
    """Stretch a polygon to hold a point, and return its count, or 0 if it held it already.

    `hull` must have room for twice its corners, and one more.
    """
    after, last = 0, point_at(hull, count - 1)
    while after < count and not _outside(last, point_at(hull, after), normal, point, slack):
        after, last = after + 1, point_at(hull, after)
    if after == count:
        return 0
    # Go round from the edge that the point is beyond, then drop the corners that it hides.
    for row in range(after):
        put_point(hull, count + row, point_at(hull, row))
    first, end = after, after + count - 1
    while end - first > 1 and _outside(
        point_at(hull, first), point_at(hull, first + 1), normal, point, -1e-6
    ):
        first += 1
    while end - first > 1 and _outside(
        point_at(hull, end - 1), point_at(hull, end), normal, point, -1e-6
    ):
        end -= 1
    kept = copy_points(hull[first : end + 1], hull)
    put_point(hull, kept, point)
    return kept + 1
