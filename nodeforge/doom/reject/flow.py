"""Plain portal flow, for the options that depend on which lines a ray crosses, and which way.

It is far slower than the corner method, which knows only where a ray starts and ends.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.threads import Threads
from nodeforge.doom.model.geometry import length
from nodeforge.doom.reject.mesh import Mesh, next_edge

_SLACK = 1e-3  # units, in favour of seeing
_MAX_STEPS = 200_000_000  # from one edge; past this, its region sees all

Stretch = tuple[float, float, float, float]


class Gates(NamedTuple):
    """By edge, for a ray that leaves its cell there."""

    shut: Flags
    sets: Wide  # bits that the ray then carries
    stops: Wide  # bits that end it
    door: Flags  # it has just passed through a door
    max_doors: int


class _Stack(NamedTuple):
    stretches: Floats  # eight to a row: what is left of the source, and of the edge being crossed
    edge: Indices
    depth: Indices
    doors: Indices
    carried: Wide
    path: Indices
    depth_of: Indices


def directed_sight(
    mesh: Mesh, regions: Indices, gates: Gates, size: int, threads: Threads
) -> Flags:
    """Return which region sees which, looker first."""
    seen = np.eye(size, dtype=np.bool_)
    crossing = (mesh.beyond >= 0) & (regions[mesh.cell] != regions[mesh.cell[mesh.beyond]])
    sources = np.flatnonzero(crossing & (regions[mesh.cell] != NONE)).astype(np.int32)

    def flow(rows: range) -> None:
        room = len(mesh.x) + 1
        edge, depth, doors, path, depth_of = np.zeros((5, room), np.int32)
        stack = _Stack(
            np.empty((room, 8)), edge, depth, doors, np.empty(room, np.int64), path, depth_of
        )
        _flow(mesh, regions, gates, sources[rows.start : rows.stop], stack, seen)

    threads.run("sight through marked lines", flow, threads.blocks(len(sources), 8))
    return seen


@step
def _left_part(
    stretch: Stretch, x1: float, y1: float, x2: float, y2: float
) -> tuple[bool, Stretch]:
    """Keep the part of a stretch that is left of a line. A line of no length keeps all."""
    dx, dy = x2 - x1, y2 - y1
    if length(dx, dy) < _SLACK:
        return True, stretch
    ax, ay, bx, by = stretch
    a, b = dx * (ay - y1) - dy * (ax - x1), dx * (by - y1) - dy * (bx - x1)
    if a >= 0 and b >= 0:
        return max(a, b) > 0, stretch
    if a <= 0 and b <= 0:
        return False, stretch
    x, y = ax + a / (a - b) * (bx - ax), ay + a / (a - b) * (by - ay)
    return True, ((ax, ay, x, y) if a > 0 else (x, y, bx, by))


@step
def _seen_through(source: Stretch, gap: Stretch, target: Stretch) -> tuple[bool, Stretch]:
    """Clip the target to the rays from the source through the gap. All run left to right."""
    left, target = _left_part(target, gap[0], gap[1], source[2], source[3])
    right, target = _left_part(target, source[0], source[1], gap[2], gap[3])
    return left and right, target


@step
def _mirrored(stretch: Stretch) -> Stretch:
    return stretch[2], stretch[3], stretch[0], stretch[1]


@step
def _stretch_of(mesh: Mesh, edge: int) -> Stretch:
    after = next_edge(mesh, edge)
    return mesh.x[edge], mesh.y[edge], mesh.x[after], mesh.y[after]


@step
def _flow_from(
    mesh: Mesh, regions: Indices, gates: Gates, start: int, stack: _Stack, seen: Flags
) -> bool:
    origin, whole = regions[mesh.cell[start]], _stretch_of(mesh, start)
    for index in range(8):
        stack.stretches[0, index] = whole[index & 3]
    stack.edge[0], stack.depth[0], stack.doors[0], stack.carried[0] = start, 0, 0, 0
    top = 1
    for _ in range(_MAX_STEPS):
        if not top:
            return True
        top -= 1
        edge, depth, row = stack.edge[top], stack.depth[top], stack.stretches
        doors = stack.doors[top] + (gates.door[edge] and regions[mesh.cell[edge]] != origin)
        cell, carried = mesh.cell[mesh.beyond[edge]], stack.carried[top]
        circling = stack.depth_of[cell] < depth and stack.path[stack.depth_of[cell]] == cell
        if circling or gates.shut[edge] or carried & gates.stops[edge] or doors > gates.max_doors:
            continue
        stack.depth_of[cell], stack.path[depth] = depth, cell
        if regions[cell] != NONE:
            seen[origin, regions[cell]] = True
        source = row[top, 0], row[top, 1], row[top, 2], row[top, 3]
        gap = row[top, 4], row[top, 5], row[top, 6], row[top, 7]
        for way_out in range(mesh.starts[cell], mesh.starts[cell + 1]):
            if mesh.beyond[way_out] < 0 or way_out == mesh.beyond[edge]:
                continue
            ahead, target = _left_part(_stretch_of(mesh, wide(way_out)), *whole)
            faced, behind = _left_part(source, *_mirrored(_stretch_of(mesh, wide(way_out))))
            if depth and ahead and faced:
                ahead, target = _seen_through(behind, gap, target)
                faced, behind = _seen_through(_mirrored(target), _mirrored(gap), behind)
            if ahead and faced:
                for index in range(4):
                    row[top, index], row[top, index + 4] = behind[index], target[index]
                stack.edge[top], stack.depth[top], stack.doors[top] = way_out, depth + 1, doors
                stack.carried[top] = carried | gates.sets[edge]
                top += 1
    return False


@kernel
def _flow(
    mesh: Mesh, regions: Indices, gates: Gates, sources: Indices, stack: _Stack, seen: Flags
) -> None:
    for start in sources:
        if not _flow_from(mesh, regions, gates, wide(start), stack, seen):
            for region in range(len(seen)):
                seen[regions[mesh.cell[start]], region] = True
