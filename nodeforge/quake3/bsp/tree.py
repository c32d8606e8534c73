"""Growing the tree: first along the block grid, then along faces until no leaf holds one."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, runs, starts_of, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.bsp.planes import PlaneSet
from nodeforge.quake3.bsp.room import FULL, filled
from nodeforge.quake3.bsp.score import ON_PLANE, Faces, Lanes, best_plane, empty_lanes
from nodeforge.quake3.model.polygons import Polygons, front_part, reach, span
from nodeforge.quake3.model.space import Nodes
from nodeforge.quake3.model.vectors import Planes, dot, plane_at, point_at

MAX_BLOCKS = 1 << 14

_PARALLEL = 0.999  # the cosine within which a face lies along a plane

# A task's columns. Its grid lines are a first and a last row for each axis.
_FIRST, _LAST, _PARENT, _IN_FRONT, _GRID, _COLUMNS = 0, 1, 2, 3, 4, 10


class Grid(NamedTuple):
    planes: Indices
    starts: Indices  # by axis


class _Work(NamedTuple):
    faces: Faces
    used: Indices  # one cell: how many faces there are
    pending: Indices  # the faces of each task, with the next task's last
    fronts: Indices
    tasks: Indices
    nodes: Nodes
    sliver: float


def block_lines(box: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Return the first multiple of the size inside the box on each axis, and how many there are."""
    safe = np.where(sizes > 0, sizes, np.inf)
    first = np.floor((box[0] + 1) / safe) + 1
    return first, np.maximum(np.ceil((box[1] - 1) / safe) - first, 0)


def block_grid(planes: PlaneSet, box: Floats, sizes: Floats) -> Grid:
    first, counts = (each.astype(np.int64) for each in block_lines(box, sizes))
    axes = np.repeat(np.arange(3), counts)
    return Grid(planes.add(np.eye(3)[axes], runs(first, counts) * sizes[axes]), starts_of(counts))


def grow_tree(planes: Planes, faces: Faces, grid: Grid, sliver: float) -> Nodes:
    """There must be a face. One that crosses a plane by no more than `sliver` is not split."""
    count, (points, starts) = len(faces.plane), faces.polygons

    def make(room: int) -> _Work:
        ends, plane, priority, pending, fronts = np.empty((5, room), np.int32)
        pool = Faces(Polygons(np.empty((len(points) + 5 * room, 3)), ends), plane, priority)
        pool.polygons.points[: len(points)], ends[: count + 1] = points, starts
        plane[:count] = faces.plane & ~1
        priority[:count] = faces.priority
        pending[:count] = np.arange(count)
        tasks, nodes = np.empty((room, _COLUMNS), np.int32), Nodes(*np.empty((3, room), np.int32))
        tasks[0] = 0, count, NONE, 0, *np.repeat(grid.starts, 2)[1:-1]
        return _Work(pool, np.array([count], np.int32), pending, fronts, tasks, nodes, sliver)

    work, nodes = filled(
        8 * count, make, lambda out: _grow(planes, grid, empty_lanes(len(planes.distance)), out)
    )
    return take(work.nodes, slice(nodes))


@step
def _cut_face(planes: Planes, work: _Work, face: int, plane: int) -> int:
    """Add the part of a face that is in front of the plane, and return its row."""
    (points, starts), row = work.faces.polygons, wide(work.used[0])
    polygon, free = points[span(work.faces.polygons, face)], points[starts[row] :]
    starts[row + 1] = starts[row] + front_part(polygon, plane_at(planes, plane), work.sliver, free)
    work.faces.plane[row] = work.faces.plane[face]
    work.faces.priority[row] = work.faces.priority[face]
    work.used[0] += 1
    return row


@step
def _divide(planes: Planes, work: _Work, first: int, last: int, plane: int) -> tuple[int, int]:
    """Rewrite a task's faces as those behind the plane, then those in front. Return both ends."""
    backs, fronts, (points, starts) = first, 0, work.faces.polygons
    for index in range(first, last):
        face = back = front = wide(work.pending[index])
        polygon = points[span(work.faces.polygons, face)]
        if work.used[0] + 3 >= len(starts) or starts[work.used[0]] + 4 * len(polygon) > len(points):
            return FULL, FULL
        if work.faces.plane[face] == plane:
            continue
        low, high = reach(polygon, plane_at(planes, plane))
        facing = dot(
            point_at(planes.normal, plane), point_at(planes.normal, work.faces.plane[face])
        )
        if max(-low, high) <= ON_PLANE and abs(facing) > _PARALLEL:
            continue
        if low < -work.sliver and high > work.sliver:
            front = _cut_face(planes, work, face, plane)
            back = _cut_face(planes, work, face, plane ^ 1)
        work.pending[backs], work.fronts[fronts] = back, front
        backs, fronts = backs + (low < -work.sliver), fronts + (high > work.sliver)
    for index in range(fronts):  # no face is in two tasks, so they fit
        work.pending[backs + index] = work.fronts[index]
    return backs, backs + fronts


@step
def _widest_axis(task: Indices) -> int:
    """Return the column of the axis that has the most grid lines left, or NONE."""
    widest, most = NONE, 0
    for column in range(_GRID, _COLUMNS, 2):
        if task[column + 1] - task[column] > most:
            widest, most = column, task[column + 1] - task[column]
    return widest


@kernel
def _grow(planes: Planes, grid: Grid, lanes: Lanes, work: _Work) -> int:
    nodes, leaves, top = 0, 0, 0
    while top >= 0:  # each pass adds a node, or ends a task
        task, axis = work.tasks[top], _widest_axis(work.tasks[top])
        first, last = wide(task[_FIRST]), wide(task[_LAST])
        is_leaf = axis == NONE and first == last
        if task[_PARENT] != NONE:
            children = work.nodes.front if task[_IN_FRONT] else work.nodes.back
            children[task[_PARENT]] = ~leaves if is_leaf else nodes
        if is_leaf:
            leaves, top = leaves + 1, top - 1
            continue
        if axis == NONE:
            line, plane = 0, best_plane(planes, work.faces, work.pending[first:last], lanes)
        else:
            line = (task[axis] + task[axis + 1]) // 2
            plane = wide(grid.planes[line])
        middle, last = _divide(planes, work, first, last, plane)
        if last == FULL or nodes + 2 >= len(work.tasks):
            return FULL
        task[_PARENT], ahead = nodes, work.tasks[top + 1]
        for column in range(_COLUMNS):
            ahead[column] = task[column]
        task[_LAST], task[_IN_FRONT] = middle, 0
        ahead[_FIRST], ahead[_LAST], ahead[_IN_FRONT] = middle, last, 1
        if axis != NONE:
            task[axis + 1], ahead[axis] = line, line + 1
        work.nodes.plane[nodes] = plane
        nodes, top = nodes + 1, top + 1
    return nodes
