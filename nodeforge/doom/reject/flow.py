"""Plain portal flow, for the options that depend on which lines a ray crosses, and which way.

From each edge that leads out of a region, the source, follow every chain of cells. At each step
keep only the part of the next edge, the target, that a line from the source can reach through
the edge last crossed, the opening. Then cut the source down to what can see that part.

    source    opening     target
      |  .                 . |
      |      .   |     .     |     The two lines that cross between source
      |         .|.          |     and opening bound all that can be seen.
      |      .   |     .     |
      |  .                 . |

It is far slower than the corner method, which knows only where a ray starts and ends.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.threads import Threads
from nodeforge.doom.model.geometry import length
from nodeforge.doom.reject.mesh import Mesh, next_edge

_SHORTEST_LINE = 1e-3
"""In map units. A shorter line has no trustworthy direction, so it clips nothing."""

_MAX_STEPS = 200_000_000
"""From one edge. Past this its region sees all, which bounds the time and hides nothing."""

_SOURCES_PER_BLOCK = 8
"""Few, since one source can take long, and Ctrl-C is noticed only between blocks."""


class Gates(NamedTuple):
    """What happens to a ray that leaves its cell by each edge."""

    shut: Flags  # it ends
    sets: Wide  # bits that it then carries
    stops: Wide  # it ends if it carries any of these bits
    door: Flags  # it has just passed through a door
    max_doors: int


class _Segment(NamedTuple):
    """Part of an edge. To a ray that leaves by it, it runs from left to right."""

    x1: float
    y1: float
    x2: float
    y2: float


class _Stack(NamedTuple):
    """The edges that are waiting to be crossed, and the path of cells to the latest."""

    source: Floats  # a segment: what is left of the first edge
    opening: Floats  # a segment: what can be seen of the edge to be crossed
    edge: Indices
    depth: Indices
    doors: Indices  # how many the ray has passed
    carried: Wide  # the bits that gates have set on it
    path: Indices  # by depth: the cell
    depth_of: Indices  # by cell; never cleared, so trusted only if the path agrees


def directed_sight(
    mesh: Mesh, regions: Indices, gates: Gates, size: int, threads: Threads
) -> Flags:
    """Return which of `size` regions sees which, looker first."""
    seen = np.eye(size, dtype=np.bool_)

    own = regions[mesh.cell]
    leads_out = (mesh.beyond >= 0) & (own != own[mesh.beyond])
    sources = np.flatnonzero(leads_out & (own != NONE)).astype(np.int32)

    def flow(rows: range) -> None:
        stack = _empty_stack(len(mesh.x) + 1)
        _flow(mesh, regions, gates, sources[rows.start : rows.stop], stack, seen)

    blocks = threads.blocks(len(sources), _SOURCES_PER_BLOCK)
    threads.run("sight through marked lines", flow, blocks)
    return seen


def _empty_stack(capacity: int) -> _Stack:
    return _Stack(
        source=np.empty((capacity, len(_Segment._fields))),
        opening=np.empty((capacity, len(_Segment._fields))),
        edge=np.zeros(capacity, np.int32),
        depth=np.zeros(capacity, np.int32),
        doors=np.zeros(capacity, np.int32),
        carried=np.empty(capacity, np.int64),
        path=np.zeros(capacity, np.int32),
        depth_of=np.zeros(capacity, np.int32),
    )


@step
def _segment_at(table: Floats, row: int) -> _Segment:
    return _Segment(table[row, 0], table[row, 1], table[row, 2], table[row, 3])


@step
def _put_segment(table: Floats, row: int, segment: _Segment) -> None:
    for column in range(len(segment)):
        table[row, column] = segment[column]


@step
def _reversed(segment: _Segment) -> _Segment:
    return _Segment(segment.x2, segment.y2, segment.x1, segment.y1)


@step
def _whole_edge(mesh: Mesh, edge: int) -> _Segment:
    after = next_edge(mesh, edge)
    return _Segment(mesh.x[edge], mesh.y[edge], mesh.x[after], mesh.y[after])


@step
def _left_part(segment: _Segment, line: _Segment) -> tuple[bool, _Segment]:
    """Return whether any of a segment is left of a line, and that part."""
    dx = line.x2 - line.x1
    dy = line.y2 - line.y1
    if length(dx, dy) < _SHORTEST_LINE:
        return True, segment

    # How far to the left each end is, times the line's length.
    start = dx * (segment.y1 - line.y1) - dy * (segment.x1 - line.x1)
    end = dx * (segment.y2 - line.y1) - dy * (segment.x2 - line.x1)
    if start >= 0 and end >= 0:
        return max(start, end) > 0, segment
    if start <= 0 and end <= 0:
        return False, segment

    share = start / (start - end)
    x = segment.x1 + share * (segment.x2 - segment.x1)
    y = segment.y1 + share * (segment.y2 - segment.y1)
    if start > 0:
        return True, _Segment(segment.x1, segment.y1, x, y)
    return True, _Segment(x, y, segment.x2, segment.y2)


@step
def _seen_through(source: _Segment, opening: _Segment, target: _Segment) -> tuple[bool, _Segment]:
    """Clip the target to the rays from the source through the opening."""
    left_bound = _Segment(opening.x1, opening.y1, source.x2, source.y2)
    right_bound = _Segment(source.x1, source.y1, opening.x2, opening.y2)

    within_left, target = _left_part(target, left_bound)
    within_right, target = _left_part(target, right_bound)
    return within_left and within_right, target


@step
def _clip_both(
    first_edge: _Segment, source: _Segment, opening: _Segment, edge: _Segment, depth: int
) -> tuple[bool, _Segment, _Segment]:
    """Return whether the source sees the next edge, and the parts of each that see the other."""
    is_ahead, target = _left_part(edge, first_edge)
    is_behind, source = _left_part(source, _reversed(edge))

    # In the first cell the opening is the source itself, and hides nothing.
    if depth and is_ahead and is_behind:
        is_ahead, target = _seen_through(source, opening, target)
        is_behind, source = _seen_through(_reversed(target), _reversed(opening), source)

    return is_ahead and is_behind, source, target


@step
def _flow_from(
    mesh: Mesh, regions: Indices, gates: Gates, start: int, stack: _Stack, seen: Flags
) -> bool:
    """Flag the regions in view through one edge. Return False if that takes too many steps."""
    looker = regions[mesh.cell[start]]
    first_edge = _whole_edge(mesh, start)

    _put_segment(stack.source, 0, first_edge)
    _put_segment(stack.opening, 0, first_edge)
    stack.edge[0] = start
    stack.depth[0] = 0
    stack.doors[0] = 0
    stack.carried[0] = 0
    top = 1

    for _ in range(_MAX_STEPS):
        if top == 0:
            return True

        top -= 1
        edge = stack.edge[top]
        depth = wide(stack.depth[top])
        carried = stack.carried[top]
        source = _segment_at(stack.source, top)
        opening = _segment_at(stack.opening, top)

        # A door that the looker stands in does not count.
        passes_door = gates.door[edge] and regions[mesh.cell[edge]] != looker
        doors = stack.doors[top] + passes_door
        if gates.shut[edge] or carried & gates.stops[edge] or doors > gates.max_doors:
            continue

        # Slivers can lead a ray round in a circle.
        cell = mesh.cell[mesh.beyond[edge]]
        if stack.depth_of[cell] < depth and stack.path[stack.depth_of[cell]] == cell:
            continue

        stack.depth_of[cell] = depth
        stack.path[depth] = cell
        if regions[cell] != NONE:
            seen[looker, regions[cell]] = True

        for way_out in range(mesh.starts[cell], mesh.starts[cell + 1]):
            if mesh.beyond[way_out] < 0 or way_out == mesh.beyond[edge]:
                continue

            whole = _whole_edge(mesh, wide(way_out))
            in_view, narrowed, target = _clip_both(first_edge, source, opening, whole, depth)
            if in_view:
                _put_segment(stack.source, top, narrowed)
                _put_segment(stack.opening, top, target)
                stack.edge[top] = way_out
                stack.depth[top] = depth + 1
                stack.doors[top] = doors
                stack.carried[top] = carried | gates.sets[edge]
                top += 1

    return False


@kernel
def _flow(
    mesh: Mesh, regions: Indices, gates: Gates, sources: Indices, stack: _Stack, seen: Flags
) -> None:
    """Add what is in view through each source to the row of the region that it leads out of."""
    for start in sources:
        finished = _flow_from(mesh, regions, gates, wide(start), stack, seen)
        if not finished:
            looker = regions[mesh.cell[start]]
            for region in range(len(seen)):
                seen[looker, region] = True
