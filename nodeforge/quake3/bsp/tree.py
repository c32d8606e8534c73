"""Growing the tree: first along the block grid, then along faces until no leaf holds one.

A task is a convex part of space that has yet to become a node or a leaf, with the faces and the
grid lines that are in it. With none of either it is a leaf. Otherwise a plane is picked, the faces
are split by it, and the two sides become tasks. Faces on the plane are used up, so the work ends.

Kernels cannot recurse, so tasks wait on a stack. Their faces are runs of one list, `pending`, in
the same order. The top task's run is the last, and is split in place:

    before   | older tasks' faces | the top task's faces |
    after    | older tasks' faces | behind     | in front      |
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.retry import FULL
from nodeforge.quake3.bsp.blocks import Grid, block_grid
from nodeforge.quake3.bsp.boxes import bounds_of
from nodeforge.quake3.bsp.pieces import POINTS_PER_ROW, fill_tables
from nodeforge.quake3.bsp.planes import PlaneSet, first_of_pair, opposite
from nodeforge.quake3.bsp.portals import PortalTree, make_portals
from nodeforge.quake3.bsp.score import ON_PLANE, Candidates, Faces, best_plane, empty_candidates
from nodeforge.quake3.model.polygons import Polygons, front_part, height_range, span
from nodeforge.quake3.model.space import Nodes
from nodeforge.quake3.model.vectors import Planes, dot, plane_at, point_at

_PARALLEL = 0.999  # the cosine within which a face lies along a plane: less would lose thin faces


class _Tasks(NamedTuple):
    """The stack, with one row for each task."""

    first_face: Indices  # its faces are pending[first_face:end_face]
    end_face: Indices
    parent: Indices  # the node whose child it becomes, or NONE for the root
    in_front: Flags  # it is that node's front child
    first_line: Indices  # for each axis, its grid lines are rows first_line:end_line of the grid
    end_line: Indices


class _Work(NamedTuple):
    faces: Faces  # those given, then the pieces that are cut from them
    face_count: Indices  # one cell, so that a step can change it
    pending: Indices
    fronts: Indices  # scratch: the faces in front, while a run of `pending` is split
    tasks: _Tasks
    nodes: Nodes
    slack: float


def build_tree(planes: PlaneSet, faces: Faces, block_size: Floats, slack: float) -> PortalTree:
    """Grow a tree from one or more faces, and find its portals.

    A face that crosses a plane by no more than `slack` is not split.
    """
    box = bounds_of(faces.polygons.points)
    grid = block_grid(planes, box, block_size)
    nodes = _grow_nodes(planes.planes, faces, grid, slack)
    return make_portals(planes, nodes, box)


def _grow_nodes(planes: Planes, faces: Faces, grid: Grid, slack: float) -> Nodes:
    def make(capacity: int) -> _Work:
        return _start_work(faces, grid, slack, capacity)

    def fill(work: _Work) -> int:
        return _grow(planes, grid, empty_candidates(len(planes.distance)), work)

    work, count = fill_tables(make, fill, guess=8 * len(faces.plane))
    return take(work.nodes, slice(count))


def _start_work(faces: Faces, grid: Grid, slack: float, capacity: int) -> _Work:
    """Allocate the tables, with one task that holds every face and every grid line."""
    count = len(faces.plane)
    pending, fronts = np.empty((2, capacity), np.int32)
    pending[:count] = np.arange(count)

    first_face, end_face, parent = np.empty((3, capacity), np.int32)
    first_line, end_line = np.empty((2, capacity, 3), np.int32)
    in_front = np.empty(capacity, np.bool_)
    first_face[0] = 0
    end_face[0] = count
    parent[0] = NONE
    first_line[0] = grid.starts[:-1]
    end_line[0] = grid.starts[1:]

    return _Work(
        faces=_with_spare_rows(faces, capacity),
        face_count=np.array([count], np.int32),
        pending=pending,
        fronts=fronts,
        tasks=_Tasks(first_face, end_face, parent, in_front, first_line, end_line),
        nodes=Nodes(*np.empty((3, capacity), np.int32)),
        slack=slack,
    )


def _with_spare_rows(faces: Faces, capacity: int) -> Faces:
    """Copy the faces to the start of a table that has rows for their pieces."""
    count = len(faces.plane)
    starts, plane, priority = np.empty((3, capacity), np.int32)
    starts[: count + 1] = faces.polygons.starts
    plane[:count] = first_of_pair(faces.plane)
    priority[:count] = faces.priority

    corners = len(faces.polygons.points)
    points = np.empty((corners + POINTS_PER_ROW * capacity, 3))
    points[:corners] = faces.polygons.points
    return Faces(Polygons(points, starts), plane, priority)


@kernel
def _grow(planes: Planes, grid: Grid, candidates: Candidates, work: _Work) -> int:
    """Turn tasks into nodes and leaves until none is left. Return the count of nodes, or FULL."""
    tasks = work.tasks
    node_count = 0
    leaf_count = 0
    task = 0  # the top of the stack

    while task >= 0:  # each pass adds a node, or ends a task
        first = wide(tasks.first_face[task])
        end = wide(tasks.end_face[task])
        axis = _widest_axis(tasks, task)

        # With nothing left to split by, the task is a leaf.
        if axis == NONE and first == end:
            _link_to_parent(work, task, ~leaf_count)
            leaf_count += 1
            task -= 1
            continue

        # Pick a plane: the middle grid line while there is one, and then the best face's.
        if axis != NONE:
            plane = wide(grid.planes[_middle_line(tasks, task, axis)])
        else:
            plane = best_plane(planes, work.faces, work.pending[first:end], candidates)

        middle, end = _split_faces(planes, work, first, end, plane)
        if end == FULL or node_count + 2 >= len(work.nodes.plane):
            return FULL

        # The task becomes a node, and its two sides take its place on the stack.
        work.nodes.plane[node_count] = plane
        _link_to_parent(work, task, node_count)
        _split_task(tasks, task, node_count, axis, middle, end)
        node_count += 1
        task += 1

    return node_count


@step
def _widest_axis(tasks: _Tasks, task: int) -> int:
    """Return the axis on which a task has the most grid lines, or NONE if it has none."""
    widest = NONE
    most = 0
    for axis in range(3):
        lines = tasks.end_line[task, axis] - tasks.first_line[task, axis]
        if lines > most:
            widest = axis
            most = lines
    return widest


@step
def _middle_line(tasks: _Tasks, task: int, axis: int) -> int:
    return wide(tasks.first_line[task, axis] + tasks.end_line[task, axis]) // 2


@step
def _link_to_parent(work: _Work, task: int, child: int) -> None:
    """Tell a task's parent which node or leaf the task became."""
    parent = work.tasks.parent[task]
    if parent == NONE:
        return

    if work.tasks.in_front[task]:
        work.nodes.front[parent] = child
    else:
        work.nodes.back[parent] = child


@step
def _split_task(tasks: _Tasks, task: int, node: int, axis: int, middle: int, end: int) -> None:
    """Replace the top task by the node's back side, and put its front side above that.

    The faces in front are pending[middle:end]. `axis` is NONE unless the node is a grid line.
    """
    back = task
    tasks.parent[back] = node
    tasks.in_front[back] = False
    tasks.end_face[back] = middle

    front = task + 1
    tasks.parent[front] = node
    tasks.in_front[front] = True
    tasks.first_face[front] = middle
    tasks.end_face[front] = end

    # Both sides keep the grid lines, except on the axis that was cut, where they share them out.
    for each in range(3):
        tasks.first_line[front, each] = tasks.first_line[back, each]
        tasks.end_line[front, each] = tasks.end_line[back, each]
    if axis != NONE:
        line = _middle_line(tasks, back, axis)
        tasks.end_line[back, axis] = line
        tasks.first_line[front, axis] = line + 1


@step
def _split_faces(planes: Planes, work: _Work, first: int, end: int, plane: int) -> tuple[int, int]:
    """Rewrite pending[first:end] as the faces behind the plane, then those in front.

    Return where each of the two runs ends, or FULL for both.
    """
    splitter = plane_at(planes, plane)
    back_end = first
    front_count = 0

    for index in range(first, end):
        face = wide(work.pending[index])
        winding = work.faces.polygons.points[span(work.faces.polygons, face)]
        if not _can_cut(work, len(winding)):
            return FULL, FULL

        # A face on the plane is used up, and so is one that all but lies on it.
        if work.faces.plane[face] == plane:
            continue
        low, high = height_range(winding, splitter)
        cosine = dot(splitter.normal, point_at(planes.normal, work.faces.plane[face]))
        if max(-low, high) <= ON_PLANE and abs(cosine) > _PARALLEL:
            continue

        behind = low < -work.slack
        in_front = high > work.slack
        back_face = face
        front_face = face
        if behind and in_front:
            front_face = _cut_face(planes, work, face, plane)
            back_face = _cut_face(planes, work, face, opposite(plane))

        # Writing to both lists, and counting only where it belongs, spares two branches.
        work.pending[back_end] = back_face
        work.fronts[front_count] = front_face
        back_end += behind
        front_count += in_front

    for index in range(front_count):  # no face is in two tasks, so they fit
        work.pending[back_end + index] = work.fronts[index]

    return back_end, back_end + front_count


@step
def _can_cut(work: _Work, corners: int) -> bool:
    """Tell whether the table of faces can take both parts of one with so many corners."""
    points, starts = work.faces.polygons
    count = wide(work.face_count[0])
    return count + 3 < len(starts) and wide(starts[count]) + 4 * corners <= len(points)


@step
def _cut_face(planes: Planes, work: _Work, face: int, plane: int) -> int:
    """Add the part of a face that is in front of the plane, and return its row."""
    points, starts = work.faces.polygons
    row = wide(work.face_count[0])
    work.face_count[0] += 1

    winding = points[span(work.faces.polygons, face)]
    corners = front_part(winding, plane_at(planes, plane), work.slack, points[starts[row] :])
    starts[row + 1] = starts[row] + corners
    work.faces.plane[row] = work.faces.plane[face]
    work.faces.priority[row] = work.faces.priority[face]
    return row
