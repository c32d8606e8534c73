"""Gathering triangles into surfaces, in which they share their vertices.

A surface starts from one triangle, its seed, and spreads to the triangles of the same group that
touch it. Those that touch it at the most corners go first, since they add the fewest vertices and
keep it round. It stops when nothing that touches it fits. Seeds are taken in a sweep across the
map, so that what is left stays in one piece.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, starts_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.bsp.boxes import HIGH, LOW, boxes
from nodeforge.quake3.model.flags import MAX_SURFACE_INDICES
from nodeforge.quake3.model.polygons import Polygons
from nodeforge.quake3.model.vectors import dots
from nodeforge.quake3.surfaces.searches import first_alike

_MAX_TRIANGLES = MAX_SURFACE_INDICES // 3
_SWEEP = np.array([0.83, 0.47, 0.29])  # few corners of a map line up across this


class Rules(NamedTuple):
    """By triangle: which others it may share a surface with, and what that surface may be."""

    group: Indices  # the other columns are the same throughout a group
    most_vertices: Indices
    most_width: Floats  # on any axis, unless one triangle is wider by itself
    loose: Flags  # the surface's triangles need not touch


class _Mesh(NamedTuple):
    corners: Indices  # by triangle: three vertices
    box: Floats  # by triangle
    place: Indices  # by vertex: the same for all that are at one point
    starts: Indices  # by place: its run of `touching`
    touching: Indices  # triangles


class _Growth(NamedTuple):
    """The surface that is growing. A mark is the last surface that a row was used by."""

    vertex_mark: Indices
    place_mark: Indices
    triangle_mark: Indices
    contacts: Indices  # by marked triangle: how many of its corners touch the surface
    queues: Indices  # a row of triangles for each of one, two and three contacts
    heads: Indices
    tails: Indices
    box: Floats


def merge_triangles(points: Floats, corners: Indices, rules: Rules) -> Indices:
    """Return each triangle's surface. They are numbered group after group, from 0."""
    count = len(corners)
    place = first_alike(points)
    corner_places = place[corners.ravel()]
    mesh = _Mesh(
        corners=corners,
        box=boxes(triangle_windings(points, corners)),
        place=place,
        starts=starts_of(np.bincount(corner_places, minlength=len(points))),
        touching=np.empty(3 * count, np.int32),
    )
    _list_touching(corner_places, mesh.starts[:-1].copy(), mesh.touching)

    growth = _Growth(
        vertex_mark=np.full(len(points), NONE, np.int32),
        place_mark=np.full(len(points), NONE, np.int32),
        triangle_mark=np.full(count, NONE, np.int32),
        contacts=np.empty(count, np.int32),
        queues=np.empty((3, count), np.int32),
        heads=np.empty(3, np.int32),
        tails=np.empty(3, np.int32),
        box=np.empty((2, 3)),
    )

    seeds = np.lexsort((dots(mesh.box[:, LOW], _SWEEP), rules.group))
    surface_of = np.full(count, NONE, np.int32)
    _merge(mesh, rules, seeds, growth, surface_of)
    return surface_of


def triangle_windings(points: Floats, corners: Indices) -> Polygons:
    """Return triangles as windings."""
    starts = 3 * np.arange(len(corners) + 1, dtype=np.int32)
    return Polygons(points.take(corners.ravel(), axis=0), starts)


@kernel
def _list_touching(corner_places: Indices, next_row: Indices, touching: Indices) -> None:
    for corner in range(len(corner_places)):
        place = corner_places[corner]
        touching[next_row[place]] = corner // 3
        next_row[place] += 1


@step
def _count_new_vertices(mesh: _Mesh, growth: _Growth, triangle: int, surface: int) -> int:
    count = 0
    for corner in range(3):
        count += growth.vertex_mark[mesh.corners[triangle, corner]] != surface
    return count


@step
def _is_too_wide(box: Floats, added: Floats, most_width: float) -> bool:
    """Say whether one box would stretch another beyond the width allowed."""
    for axis in range(3):
        width = max(box[HIGH, axis], added[HIGH, axis]) - min(box[LOW, axis], added[LOW, axis])
        if width > max(most_width, box[HIGH, axis] - box[LOW, axis]):
            return True
    return False


@step
def _add(
    mesh: _Mesh, group: Indices, growth: _Growth, triangle: int, surface: int, surface_of: Indices
) -> None:
    """Put a triangle in the surface, and queue those that it brings into contact."""
    surface_of[triangle] = surface
    for axis in range(3):
        growth.box[LOW, axis] = min(growth.box[LOW, axis], mesh.box[triangle, LOW, axis])
        growth.box[HIGH, axis] = max(growth.box[HIGH, axis], mesh.box[triangle, HIGH, axis])

    for corner in range(3):
        vertex = mesh.corners[triangle, corner]
        growth.vertex_mark[vertex] = surface
        place = mesh.place[vertex]
        if growth.place_mark[place] == surface:
            continue

        growth.place_mark[place] = surface
        for other in mesh.touching[mesh.starts[place] : mesh.starts[place + 1]]:
            if surface_of[other] != NONE or group[other] != group[triangle]:
                continue
            if growth.triangle_mark[other] != surface:
                growth.triangle_mark[other] = surface
                growth.contacts[other] = 0

            queue = growth.contacts[other]
            growth.contacts[other] += 1
            growth.queues[queue, growth.tails[queue]] = other
            growth.tails[queue] += 1


@step
def _next_in_contact(growth: _Growth) -> int:
    """Take the triangle with the most contacts off its queue, or return NONE."""
    for queue in (2, 1, 0):
        if growth.heads[queue] < growth.tails[queue]:
            growth.heads[queue] += 1
            return wide(growth.queues[queue, growth.heads[queue] - 1])
    return NONE


@step
def _grow(
    mesh: _Mesh, rules: Rules, seeds: Wide, growth: _Growth, surface: int, surface_of: Indices
) -> None:
    """Grow one surface from the first of the seeds."""
    seed = seeds[0]
    for axis in range(3):
        growth.heads[axis] = 0
        growth.tails[axis] = 0
        growth.box[LOW, axis] = mesh.box[seed, LOW, axis]
        growth.box[HIGH, axis] = mesh.box[seed, HIGH, axis]

    vertices = 0
    triangles = 0
    next_seed = 0
    may_jump = True  # to a triangle that does not touch the surface
    while triangles < _MAX_TRIANGLES:  # each pass uses up a seed or a queued triangle
        triangle = _next_in_contact(growth)
        if triangle == NONE:
            if not may_jump or next_seed == len(seeds):
                return
            triangle = seeds[next_seed]
            next_seed += 1
            may_jump = rules.loose[seed]
            if rules.group[triangle] != rules.group[seed]:
                return
        if surface_of[triangle] != NONE:
            continue

        added = _count_new_vertices(mesh, growth, triangle, surface)
        too_many = vertices + added > rules.most_vertices[seed]
        if too_many or _is_too_wide(growth.box, mesh.box[triangle], rules.most_width[seed]):
            may_jump = False
            continue

        _add(mesh, rules.group, growth, triangle, surface, surface_of)
        vertices += added
        triangles += 1


@kernel
def _merge(mesh: _Mesh, rules: Rules, seeds: Wide, growth: _Growth, surface_of: Indices) -> None:
    surface = 0
    for row in range(len(seeds)):
        if surface_of[seeds[row]] == NONE:
            _grow(mesh, rules, seeds[row:], growth, surface, surface_of)
            surface += 1
