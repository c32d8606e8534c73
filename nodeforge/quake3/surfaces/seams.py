"""Closing the cracks between polygons: near corners become one, and edges take in T-junctions."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, Wide, following, owners_of, starts_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.sorting import sort_pairs
from nodeforge.quake3.bsp.room import FULL, filled
from nodeforge.quake3.model.polygons import Polygons
from nodeforge.quake3.model.vectors import dot, dots, minus, moved, point_at, units

NEAR = 0.1
_SNAP, _GRID = 0.002, 8
_APART = 2.0**20  # each model is moved this far from the last, so that none touches another
_ASKEW = units(np.array([[0.83, 0.47, 0.29]]))[0]  # few corners of a map line up across this


class _Corners(NamedTuple):
    points: Floats
    by_axis: Indices  # three rows: the points in order of x, of y and of z
    levels: Floats  # their coordinates in that order


class _Rims(NamedTuple):
    corner: Indices
    along: Floats
    starts: Indices  # by edge


def mend_seams(polygons: Polygons, models: Indices) -> tuple[Polygons, Indices]:
    """Also return how many corners each gained. A polygon may be left with fewer than three."""
    count, apart = len(models), _APART * models[owners_of(polygons.starts), None]
    points, corner = _welded(polygons.points + apart)
    kept = corner != corner[following(polygons.starts)]
    starts = starts_of(np.bincount(owners_of(polygons.starts)[kept], minlength=count))
    corner = corner[kept]
    order = np.ascontiguousarray(np.argsort(points.T, axis=1, kind="stable"), np.int32)
    table = _Corners(
        points, order, np.ascontiguousarray(np.take_along_axis(points.T, order, axis=1))
    )
    rims, total = filled(
        2 * len(corner),
        lambda room: _Rims(
            np.empty(room, np.int32), np.empty(room), np.zeros(len(corner) + 1, np.int32)
        ),
        lambda out: _follow_edges(table, corner, corner[following(starts)], out),
    )
    ends = rims.starts[starts]
    mended = points.take(rims.corner[:total], axis=0) - _APART * models[owners_of(ends), None]
    return Polygons(mended, ends), np.diff(ends) - np.diff(starts)


def _welded(points: Floats) -> tuple[Floats, Indices]:
    """Return the distinct points, and which of them each one is."""
    snapped = np.rint(points * _GRID) / _GRID
    points = np.where(np.abs(points - snapped) < _SNAP, snapped, points)
    keys = dots(points, _ASKEW)
    order = np.argsort(keys, kind="stable")
    which, leaders = np.empty((2, len(points)), np.int32)
    return points.take(leaders[: _weld(points, keys, order, leaders, which)], axis=0), which


@kernel
def _weld(points: Floats, keys: Floats, order: Wide, leaders: Indices, which: Indices) -> int:
    count = 0
    for row in order:
        which[row] = count
        for earlier in range(count - 1, -1, -1):
            if keys[leaders[earlier]] < keys[row] - NEAR:
                break
            gap = minus(point_at(points, row), point_at(points, leaders[earlier]))
            if dot(gap, gap) < NEAR**2:
                which[row] = earlier
                break
        if which[row] == count:
            leaders[count], count = row, count + 1
    return count


@step
def _first_above(levels: Floats, level: float) -> int:
    first, size = 0, len(levels)
    while size > 1:
        half = size >> 1
        first, size = first + half * (levels[first + half - 1] <= level), size - half
    return first + wide(levels[first] <= level)


@step
def _nearby(table: _Corners, start: int, end: int) -> tuple[int, int, int]:
    """Return the axis on which the fewest corners are in the edge's range, and their rows."""
    fewest = 0, 0, len(table.points)
    for axis in range(3):
        one, other, levels = table.points[start, axis], table.points[end, axis], table.levels[axis]
        first = _first_above(levels, min(one, other) - NEAR)
        last = _first_above(levels, max(one, other) + NEAR)
        if last - first < fewest[2] - fewest[1]:
            fewest = axis, first, last
    return fewest


@kernel
def _follow_edges(table: _Corners, starts: Indices, ends: Indices, out: _Rims) -> int:
    """List each edge's first corner, and then those that lie along it."""
    count = 0
    for edge in range(len(starts)):
        start = point_at(table.points, starts[edge])
        way = minus(point_at(table.points, ends[edge]), start)
        axis, first, last = _nearby(table, wide(starts[edge]), wide(ends[edge]))
        nearby = table.by_axis[axis, first:last]
        if count + len(nearby) >= len(out.corner):
            return FULL
        out.corner[count], count, squared = starts[edge], count + 1, dot(way, way)
        for corner in nearby:
            offset = minus(point_at(table.points, corner), start)
            along = dot(offset, way)
            if (along > 0) & (along < squared):
                aside = moved(offset, way, -along / squared)
                if dot(aside, aside) < NEAR**2:
                    out.corner[count], out.along[count], count = corner, along, count + 1
        sort_pairs(out.along, out.corner, out.starts[edge] + 1, count)
        out.starts[edge + 1] = count
    return count
