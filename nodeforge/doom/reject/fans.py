"""The fans that look out from a jutting corner, through the wall cells.

A fan spreads over one wedge, and lists the cells that it reaches as views. But a line can also
slip between two corners with no width to spare, though no beam can:

                 #####
    apex * . . . . + . . . . + . . . . .
                           #####

So a corner that stops a beam right at its side is a pinch, and a further fan, as thin as a
line, carries on from it. A corner that lets the beam go by is only touched. A thin fan looks
into the cells at that corner and no farther, since the line meets a recess that opens there.

A line through one junction, where two rooms touch at a vertex, may pass through another. So in a
junction's fans the others are pinches, wherever in the beam they lie.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.core.retry import FULL
from nodeforge.doom.reject.beams import (
    Apex,
    Beam,
    BeamStack,
    beam_at,
    enter,
    inside_left,
    inside_right,
    meets_wall,
    part_through,
    push,
    spread,
)
from nodeforge.doom.reject.corners import JuttingCorners
from nodeforge.doom.reject.exits import Exits
from nodeforge.doom.reject.mesh import GAP, Mesh
from nodeforge.doom.reject.patches import Patches
from nodeforge.doom.reject.sweep import Runs
from nodeforge.doom.reject.views import Views, add_runs, add_view, angles_of

GAVE_UP = -2
"""In place of a count, like FULL: a fan met a gap, or took too many steps."""

_TOUCH = 1 / 256  # units: a corner this near a beam's side is on it
_FARTHER = 1 + 1e-9  # keeps rounding from putting a corner beyond itself
_THIN = 1e-6  # radians: half the width of a beam that stands for a single line

# What a beam's side has done at a corner, from the least to the most.
_UNMET, _TOUCHED, _PINCHED = range(3)


class Layout(NamedTuple):
    """The wall cells, and what is in them."""

    mesh: Mesh
    exits: Exits
    corners: JuttingCorners
    patches: Patches


class Pinches(NamedTuple):
    """The corners to spread from, on one side of a wedge. Row 0 is the wedge's own corner."""

    corner: Indices
    dx: Floats  # the direction of the line that reached it
    dy: Floats
    used: Indices  # one number: the rows in use
    state: Indices  # by corner: _UNMET, _TOUCHED or _PINCHED


class Fans(NamedTuple):
    """One thread's scratch tables."""

    stack: BeamStack
    pinches: Pinches
    views: Views


def empty_pinches(corners: JuttingCorners) -> Pinches:
    # A corner may be listed once as touched, and again as a pinch.
    capacity = 2 * len(corners.first_place)
    return Pinches(
        corner=np.empty(capacity, np.int32),
        dx=np.empty(capacity),
        dy=np.empty(capacity),
        used=np.zeros(1, np.int32),
        state=np.full(len(corners.first_place), _UNMET, np.int32),
    )


@step
def _add_pinch(pinches: Pinches, corner: int, state: int, dx: float, dy: float) -> None:
    row = pinches.used[0]
    pinches.corner[row] = corner
    pinches.dx[row] = dx
    pinches.dy[row] = dy
    pinches.used[0] = row + 1
    pinches.state[corner] = state


@step
def _clear_pinches(pinches: Pinches) -> None:
    for row in range(pinches.used[0]):
        pinches.state[pinches.corner[row]] = _UNMET
    pinches.used[0] = 0


@step
def _is_on_side(side_x: float, side_y: float, x: float, y: float) -> bool:
    """Tell whether a point is on a beam's side, and beyond the point that cast that side."""
    square = side_x * side_x + side_y * side_y
    across = side_x * y - side_y * x
    along = side_x * x + side_y * y
    return (across * across < _TOUCH**2 * square) & (along > square * _FARTHER)


@step
def _note_pinches(layout: Layout, cell: int, apex: Apex, beam: Beam, pinches: Pinches) -> None:
    """List a cell's corners that lie on a side of the beam."""
    corners = layout.corners
    apex_x, apex_y = apex

    for place in range(unsigned(corners.starts[cell]), unsigned(corners.starts[cell + 1])):
        x = corners.x[place] - apex_x
        y = corners.y[place] - apex_y
        on_right = _is_on_side(beam.right_x, beam.right_y, x, y)
        on_left = _is_on_side(beam.left_x, beam.left_y, x, y)
        if not on_right | on_left:
            continue

        corner = wide(corners.corner[place])
        if pinches.state[corner] == _PINCHED:
            continue

        if meets_wall(layout.mesh, cell, apex, beam):
            _add_pinch(pinches, corner, wide(_PINCHED), x, y)
        elif pinches.state[corner] == _UNMET:
            _add_pinch(pinches, corner, wide(_TOUCHED), x, y)


@step
def _note_junctions(
    corners: JuttingCorners, cell: int, apex: Apex, beam: Beam, pinches: Pinches
) -> None:
    """List a cell's junctions that lie in the beam."""
    apex_x, apex_y = apex
    for place in range(unsigned(corners.starts[cell]), unsigned(corners.starts[cell + 1])):
        corner = wide(corners.corner[place])
        if not corners.is_junction[place] or pinches.state[corner] == _PINCHED:
            continue

        x = corners.x[place] - apex_x
        y = corners.y[place] - apex_y
        if inside_right(beam, x, y) >= 0 and inside_left(beam, x, y) >= 0:
            _add_pinch(pinches, corner, wide(_PINCHED), x, y)


@step
def _thin_beam(dx: float, dy: float) -> Beam:
    return Beam(dx + _THIN * dy, dy - _THIN * dx, dx - _THIN * dy, dy + _THIN * dx)


@step
def _apex_of(corners: JuttingCorners, corner: int) -> Apex:
    place = corners.first_place[corner]
    return corners.x[place], corners.y[place]


@step
def _find_views(layout: Layout, corner: int, first_beam: Beam, wedge: Beam, fans: Fans) -> int:
    """Spread a fan from a corner. Return the number of views, or FULL, or GAVE_UP."""
    mesh = layout.mesh
    sole_region = layout.patches.sole_region
    stack = fans.stack
    apex = _apex_of(layout.corners, corner)
    goes_on = fans.pinches.state[corner] == _PINCHED

    wedge_corner = fans.pinches.corner[0]
    from_junction = layout.corners.is_junction[layout.corners.first_place[wedge_corner]]

    # Start at the exact vertex, in every cell that has it.
    top = 0
    place = layout.corners.first_place[corner]
    while place != NONE:
        top = push(stack, top, wide(layout.corners.edge[place]), 0, first_beam)
        place = layout.corners.next_place[place]

    count = 0
    for _ in range(stack.max_steps):
        if top == 0:
            return count
        if count == len(fans.views.cell):
            return FULL

        top -= 1
        cell = enter(mesh, stack, top)
        if cell == GAP:
            return GAVE_UP
        if cell == NONE:
            continue

        beam = beam_at(stack, top)
        depth = stack.depth[unsigned(top)]

        # A cell at the apex may lie wholly to one side of the beam.
        inside = beam
        if depth == 0:
            goes_through, inside = part_through(mesh, cell, apex, beam)
            if not goes_through:
                continue

        if goes_on:
            top = spread(layout.exits, cell, apex, stack, top)
            if from_junction:
                _note_junctions(layout.corners, cell, apex, beam, fans.pinches)
            _note_pinches(layout, cell, apex, beam, fans.pinches)

        # Within one region, the wider beam in the cell before has covered these angles.
        region = sole_region[unsigned(cell)]
        if depth and region != NONE:
            before = stack.path[unsigned(depth - 1)]
            if region == sole_region[unsigned(before)]:
                continue

        low, high = angles_of(wedge, beam)
        inside_low, inside_high = angles_of(wedge, inside) if depth == 0 else (low, high)
        count = add_view(fans.views, count, cell, low, high, (inside_low + inside_high) / 2)

    return GAVE_UP


@step
def look_one_way(
    layout: Layout, corner: int, wedge: Beam, backward: int, fans: Fans, runs: Runs, count: int
) -> int:
    """Add the runs on one side of a corner. Return their new count, or FULL, or GAVE_UP."""
    pinches = fans.pinches
    _clear_pinches(pinches)
    _add_pinch(pinches, corner, wide(_PINCHED), 0.0, 0.0)

    # Each fan may list more pinches, until the table holds every corner.
    for pinch in range(len(pinches.corner)):
        if pinch == pinches.used[0] or count == FULL:
            break

        # A corner that juts only into sealed void has no cell to go on in.
        start = wide(pinches.corner[pinch])
        if layout.corners.first_place[start] == NONE:
            continue

        beam = _thin_beam(pinches.dx[pinch], pinches.dy[pinch]) if pinch else wedge
        view_count = _find_views(layout, start, beam, wedge, fans)
        if view_count < 0:
            return view_count

        apex = _apex_of(layout.corners, start)
        count = add_runs(layout.patches, fans.views, view_count, apex, wedge, backward, runs, count)

    return count
