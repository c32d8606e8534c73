"""The pairs of regions that a line grazing a wall corner joins.

For each wedge of each jutting corner, one fan spreads forward and one backward. They note over
which angles each region is in view, and sweep.py pairs the regions on the two sides.

A line can also slip between two corners with no width to spare, though no beam can:

                 #####
    apex * . . . . + . . . . + . . . . .
                           #####

So a corner that stops a beam right at its side is a pinch, and a further fan, as thin as a
line, carries on from it.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, wide
from nodeforge.core.bits import BitTable
from nodeforge.core.jit import kernel, step
from nodeforge.core.retry import FULL, fill_growing
from nodeforge.core.threads import Threads
from nodeforge.doom.model.geometry import length
from nodeforge.doom.reject.beams import (
    STEPS_PER_EDGE,
    Apex,
    Beam,
    BeamStack,
    beam_at,
    empty_stack,
    enter,
    inside_left,
    inside_right,
    push,
    spread,
)
from nodeforge.doom.reject.corners import JuttingCorners, Wedges
from nodeforge.doom.reject.mesh import Mesh
from nodeforge.doom.reject.sweep import (
    ANGLE_STEPS,
    Runs,
    Sweep,
    add_run,
    empty_runs,
    empty_sweep,
    mark_overlaps,
    target_of,
)

_TOUCH = 1 / 256  # units: a corner this near a beam's side is on it
_FARTHER = 1 + 1e-9  # keeps rounding from putting a corner beyond itself
_THIN = 1e-6  # radians: half the width of a beam that stands for a single line
_WEDGES_PER_BLOCK = 128  # more allocate less often; fewer share out better among threads
_MAX_RUNS = 2**31 - 1  # a run's number has 32 bits

_GAVE_UP = -2
"""In place of a count of runs, like FULL: a fan took too many steps."""


class _Layout(NamedTuple):
    """What the fans spread through."""

    mesh: Mesh
    regions: Indices
    corners: JuttingCorners


class _Pinches(NamedTuple):
    """The corners to spread from, on one side of a wedge. Row 0 is the wedge's own corner."""

    corner: Indices
    dx: Floats  # the direction of the line that reached it
    dy: Floats
    used: Indices  # one number: the rows in use
    search: Indices  # one number, which is new for each side of each wedge
    last_search: Indices  # by corner: the last search that listed it


class _Scratch(NamedTuple):
    """One thread's tables."""

    stack: BeamStack
    pinches: _Pinches
    runs: Runs
    sweep: Sweep


def mark_grazing(
    mesh: Mesh,
    regions: Indices,
    corners: JuttingCorners,
    wedges: Wedges,
    table: BitTable,
    in_doubt: Flags,
    threads: Threads,
) -> None:
    """Set one of the two bits of each pair. Flag in `in_doubt` the regions that must see all."""
    layout = _Layout(mesh, regions, corners)

    def mark(rows: range) -> None:
        stack = empty_stack(mesh)
        pinches = _empty_pinches(len(corners.starts))
        first = rows.start

        def make(capacity: int) -> _Scratch:
            runs = empty_runs(capacity, table.size)
            return _Scratch(stack, pinches, runs, empty_sweep(capacity, table.size, table.stride))

        def fill(scratch: _Scratch) -> int:
            # Each attempt starts at the wedge that the last had no room for.
            nonlocal first
            first = _mark_wedges(layout, wedges, first, rows.stop, scratch, table.words, in_doubt)
            return FULL if first < rows.stop else len(rows)

        fill_growing(
            make,
            fill,
            capacity=4 * table.size + 1024,  # a region is seldom in view more than twice a side
            limit=_MAX_RUNS,
            too_large="Too much is in view from one corner. Build with --reject zero.",
        )

    threads.run("sight, 2 of 2", mark, threads.blocks(len(wedges.corner), _WEDGES_PER_BLOCK))


def _empty_pinches(capacity: int) -> _Pinches:
    return _Pinches(
        corner=np.empty(capacity, np.int32),
        dx=np.empty(capacity),
        dy=np.empty(capacity),
        used=np.zeros(1, np.int32),
        search=np.zeros(1, np.int32),
        last_search=np.zeros(capacity, np.int32),
    )


@step
def _add_pinch(pinches: _Pinches, corner: int, dx: float, dy: float) -> None:
    row = pinches.used[0]
    pinches.corner[row] = corner
    pinches.dx[row] = dx
    pinches.dy[row] = dy
    pinches.used[0] = row + 1
    pinches.last_search[corner] = pinches.search[0]


@step
def _note_pinches(layout: _Layout, cell: int, apex: Apex, beam: Beam, pinches: _Pinches) -> None:
    """List a cell's corners that lie on a side of the beam, beyond the point that cast it."""
    mesh = layout.mesh
    apex_x, apex_y = apex

    for edge in range(mesh.starts[cell], mesh.starts[cell + 1]):
        corner = wide(layout.corners.of_edge[edge])
        if corner == NONE or pinches.last_search[corner] == pinches.search[0]:
            continue

        x = mesh.x[edge] - apex_x
        y = mesh.y[edge] - apex_y
        for side_x, side_y in ((beam.right_x, beam.right_y), (beam.left_x, beam.left_y)):
            square = side_x * side_x + side_y * side_y
            across = side_x * y - side_y * x
            along = side_x * x + side_y * y
            if across * across < _TOUCH**2 * square and along > square * _FARTHER:
                _add_pinch(pinches, corner, x, y)
                break


@step
def _angle(wedge: Beam, x: float, y: float) -> float:
    """Measure a direction across a wedge with sides of unit length, from 0 to ANGLE_STEPS."""
    right = inside_right(wedge, x, y)
    left = inside_left(wedge, x, y)
    if right > 0 and left > 0:
        return ANGLE_STEPS * right / (right + left)

    # It is on a side, or rounding has put it just outside.
    return ANGLE_STEPS if right > left else 0


@step
def _note_run(runs: Runs, count: int, target: int, wedge: Beam, beam: Beam) -> int:
    """Add a beam's angles, rounded outward, as a run. Return the new count of runs."""
    low = math.floor(_angle(wedge, beam.right_x, beam.right_y))
    high = math.ceil(_angle(wedge, beam.left_x, beam.left_y))
    return add_run(runs, count, target, min(low, high), max(low, high))


@step
def _fan(
    layout: _Layout, pinch: int, wedge: Beam, backward: int, scratch: _Scratch, count: int
) -> int:
    """Add the runs seen from one pinch. Return their new count, or FULL, or _GAVE_UP."""
    mesh = layout.mesh
    corners = layout.corners
    stack = scratch.stack
    pinches = scratch.pinches

    first_beam = wedge
    if pinch:
        dx = pinches.dx[pinch]
        dy = pinches.dy[pinch]
        first_beam = Beam(dx + _THIN * dy, dy - _THIN * dx, dx - _THIN * dy, dy + _THIN * dx)

    # Start at the exact vertex, in every cell that has it.
    corner = pinches.corner[pinch]
    apex = (0.0, 0.0)
    top = 0
    for row in range(corners.starts[corner], corners.starts[corner + 1]):
        edge = wide(corners.edges[row])
        apex = (mesh.x[edge], mesh.y[edge])
        top = push(stack, top, edge, 0, first_beam)

    for _ in range(STEPS_PER_EDGE * len(mesh.x)):
        if top == 0:
            return count
        if count == len(scratch.runs.target):
            return FULL

        top -= 1
        cell = enter(mesh, stack, top)
        if cell == NONE:
            continue

        beam = beam_at(stack, top)
        depth = stack.depth[top]
        old_top = top
        top, stopped_by = spread(mesh, apex, stack, top)
        if stopped_by and corners.in_cell[cell]:
            _note_pinches(layout, cell, apex, beam, pinches)

        region = wide(layout.regions[cell])
        if depth:
            # Within one region, the wider beam in the cell before has covered these angles.
            comes_into_view = region != layout.regions[stack.path[depth - 1]]
        else:
            # A cell at the apex counts if the beam is inside it at all, and so meets an edge.
            comes_into_view = top > old_top or stopped_by != 0

        if comes_into_view and region != NONE:
            count = _note_run(scratch.runs, count, target_of(region, backward), wedge, beam)

    return _GAVE_UP


@step
def _look_one_way(
    layout: _Layout, wedges: Wedges, row: int, backward: int, scratch: _Scratch, count: int
) -> int:
    """Add the runs on one side of a corner. Return their new count, or FULL, or _GAVE_UP."""
    sign = -1.0 if backward else 1.0
    right_scale = sign / length(wedges.right_x[row], wedges.right_y[row])
    left_scale = sign / length(wedges.left_x[row], wedges.left_y[row])
    wedge = Beam(
        right_scale * wedges.right_x[row],
        right_scale * wedges.right_y[row],
        left_scale * wedges.left_x[row],
        left_scale * wedges.left_y[row],
    )

    pinches = scratch.pinches
    pinches.search[0] += 1
    pinches.used[0] = 0
    _add_pinch(pinches, wide(wedges.corner[row]), 0.0, 0.0)

    # Each fan may list more pinches, but a corner is listed only once.
    pinch = 0
    while pinch < pinches.used[0] and count >= 0:
        count = _fan(layout, pinch, wedge, backward, scratch, count)
        pinch += 1

    return count


@kernel
def _mark_wedges(
    layout: _Layout,
    wedges: Wedges,
    first: int,
    last: int,
    scratch: _Scratch,
    words: Wide,
    in_doubt: Flags,
) -> int:
    """Mark the pairs that these wedges join. Return the first that had no room, or `last`."""
    for row in range(first, last):
        count = 0
        for backward in range(2):
            count = _look_one_way(layout, wedges, row, backward, scratch, count)
            if count <= 0:
                break

        if count == FULL:
            return row

        if count == _GAVE_UP:
            # There is no telling which pairs this corner joins.
            for region in range(len(in_doubt)):
                in_doubt[region] = True
        elif count:
            mark_overlaps(scratch.runs, count, scratch.sweep, words)

    return last
