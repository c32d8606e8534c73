"""The pairs of regions that a line grazing a wall corner joins."""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, wide
from nodeforge.core.bits import BitTable
from nodeforge.core.jit import kernel, step
from nodeforge.core.threads import Threads
from nodeforge.doom.model.geometry import length
from nodeforge.doom.reject.beams import (
    STEPS_PER_EDGE,
    Beam,
    Beams,
    beam_at,
    empty_beams,
    enter,
    inside_left,
    inside_right,
    push,
    spread,
)
from nodeforge.doom.reject.corners import Corners, Wedges
from nodeforge.doom.reject.mesh import Mesh
from nodeforge.doom.reject.sweep import (
    STEPS,
    Runs,
    Sweep,
    add_run,
    empty_runs,
    empty_sweep,
    mark_overlaps,
)

_TOUCH = 1 / 256  # units: a corner this near a beam's side is on it
_THREAD = 1e-6  # radians: half the width of a beam that stands for a single line
_OUT_OF_ROOM, _LOST = -1, -2


class _Scene(NamedTuple):
    mesh: Mesh
    regions: Indices
    corners: Corners


class _Relays(NamedTuple):
    """Corners that stop a beam right at its side.

    A line can slip between such a corner and the one that cast that side, though no beam can.
    A thread of a fan from the second corner carries it on.
    """

    corner: Indices  # the first is the fan's own
    dx: Floats
    dy: Floats
    stamp: Indices  # by corner: the last fan that it served
    state: Indices  # the number of relays, and of fans so far


def mark_grazing(
    mesh: Mesh,
    regions: Indices,
    corners: Corners,
    wedges: Wedges,
    table: BitTable,
    doubts: Flags,
    threads: Threads,
) -> None:
    """Set one of the two bits of each pair. Flag in `doubts` the regions that must see all."""
    scene, count = _Scene(mesh, regions, corners), len(corners.starts)

    def mark(rows: range) -> None:
        first, room, beams = rows.start, 4 * table.size + 1024, empty_beams(mesh)
        stamp, state = np.zeros(count, np.int32), np.zeros(2, np.int32)
        relays = _Relays(np.empty(count, np.int32), np.empty(count), np.empty(count), stamp, state)
        while first < rows.stop:  # each pass has more room, and a fan's steps are bounded
            runs, sweep = empty_runs(room, table.size), empty_sweep(room, table.size, table.stride)
            tools = _Tools(beams, relays, runs, sweep)
            first = _mark_wedges(scene, wedges, first, rows.stop, tools, table.words, doubts)
            room *= 4

    threads.run("sight, 2 of 2", mark, threads.blocks(len(wedges.corner), 128))


class _Tools(NamedTuple):
    beams: Beams
    relays: _Relays
    runs: Runs
    sweep: Sweep


@step
def _angle(wedge: Beam, x: float, y: float) -> float:
    """Measure a direction across the wedge, whose sides are of unit length, from 0 to STEPS."""
    right, left = inside_right(wedge, x, y), inside_left(wedge, x, y)
    return STEPS * right / (right + left) if right > 0 and left > 0 else STEPS * (right > left)


@step
def _note_relays(
    scene: _Scene, cell: int, apex: tuple[float, float], beam: Beam, relays: _Relays
) -> None:
    mesh = scene.mesh
    for edge in range(mesh.starts[cell], mesh.starts[cell + 1]):
        corner = scene.corners.of_edge[edge]
        if corner == NONE or relays.stamp[corner] == relays.state[1]:
            continue
        x, y = mesh.x[edge] - apex[0], mesh.y[edge] - apex[1]
        for side_x, side_y in ((beam.right_x, beam.right_y), (beam.left_x, beam.left_y)):
            off, square = side_x * y - side_y * x, side_x * side_x + side_y * side_y
            if off * off < _TOUCH**2 * square and side_x * x + side_y * y > square * (1 + 1e-9):
                relay = relays.state[0]
                relays.corner[relay], relays.dx[relay], relays.dy[relay] = corner, x, y
                relays.stamp[corner], relays.state[0] = relays.state[1], relay + 1
                break


@step
def _fan(scene: _Scene, relay: int, wedge: Beam, backward: int, tools: _Tools, count: int) -> int:
    """Add the runs seen from the fan's own corner or a relay, and return their new count.

    It starts at the exact vertex, in every cell that has it.
    """
    mesh, corners, beams, relays = scene.mesh, scene.corners, tools.beams, tools.relays
    corner, dx, dy = relays.corner[relay], relays.dx[relay], relays.dy[relay]
    thread = Beam(dx + _THREAD * dy, dy - _THREAD * dx, dx - _THREAD * dy, dy + _THREAD * dx)
    apex, top = (0.0, 0.0), 0
    for row in range(corners.starts[corner], corners.starts[corner + 1]):
        edge = wide(corners.edges[row])
        apex = mesh.x[edge], mesh.y[edge]
        top = push(beams, top, edge, 0, thread if relay else wedge)
    for _ in range(STEPS_PER_EDGE * len(mesh.x)):
        if not top or count == len(tools.runs.target):
            return _OUT_OF_ROOM if top else count
        top -= 1
        cell = enter(mesh, beams, top)
        if cell == NONE:
            continue
        beam, depth, below = beam_at(beams, top), beams.depth[top], top
        top, lowest = spread(mesh, apex, beams, top)
        if lowest < 0 and corners.in_cell[cell]:
            _note_relays(scene, cell, apex, beam, relays)
        region = wide(scene.regions[cell])
        # A cell at the apex counts as soon as the beam is inside it at all.
        if region != scene.regions[beams.path[depth - 1]] if depth else top > below or lowest < 0:
            low = math.floor(_angle(wedge, beam.right_x, beam.right_y))
            high = math.ceil(_angle(wedge, beam.left_x, beam.left_y))
            if region != NONE:
                count = add_run(
                    tools.runs, count, 2 * region + backward, min(low, high), max(low, high)
                )
    return _LOST


@step
def _look(scene: _Scene, wedges: Wedges, row: int, backward: int, tools: _Tools, count: int) -> int:
    way = -1.0 if backward else 1.0
    right = way / length(wedges.right_x[row], wedges.right_y[row])
    left = way / length(wedges.left_x[row], wedges.left_y[row])
    wedge = Beam(
        right * wedges.right_x[row],
        right * wedges.right_y[row],
        left * wedges.left_x[row],
        left * wedges.left_y[row],
    )
    relays, relay = tools.relays, 0
    relays.state[0], relays.state[1] = 1, relays.state[1] + 1
    relays.corner[0], relays.stamp[wedges.corner[row]] = wedges.corner[row], relays.state[1]
    while relay < relays.state[0] and count >= 0:  # a corner is a relay only once
        count, relay = _fan(scene, relay, wedge, backward, tools, count), relay + 1
    return count


@kernel
def _mark_wedges(
    scene: _Scene, wedges: Wedges, first: int, last: int, tools: _Tools, words: Wide, doubts: Flags
) -> int:
    """Return the first wedge that there was no room for, or `last`."""
    for row in range(first, last):
        count = 0
        for backward in range(2):
            count = _look(scene, wedges, row, backward, tools, count)
            if count <= 0:
                break
        if count == _OUT_OF_ROOM:
            return row
        if count == _LOST:
            for region in range(len(doubts)):
                doubts[region] = True
        elif count:
            mark_overlaps(tools.runs, count, tools.sweep, words)
    return last
