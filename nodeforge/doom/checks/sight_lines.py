"""Testing a REJECT with rays.

A random ray is followed both ways until it meets a wall. All the sectors that it passes can see
each other, so REJECT must hide no pair of them. The ray is then the witness for each hidden pair.

    wall |   A   :   B   :   C   | wall
         |<----------o---------->|          A, B and C all see each other
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Bytes, Flags, Floats, Indices, Wide, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, intern
from nodeforge.doom.checks.grid import Hits, LineGrid, Trace, first_hit, hits_to_wall
from nodeforge.doom.model.effects import OPAQUE
from nodeforge.doom.model.geometry import length
from nodeforge.doom.model.level import Level, Lines, ray_of, sector_of
from nodeforge.doom.model.reject import hides
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.units import UNIT

_BATCH = 1 << 15  # rays for each call of the kernel: more take more memory, and fewer more calls
MAX_PAIRS = 1 << 16  # hidden pairs that are kept, which bounds the memory
_MAX_JOINED = 1 << 28  # flags for visible pairs; past this, pairs share them to save memory
_MAX_ALONG = 512  # sectors noted along one ray; the time goes as the square of this
_TOGETHER = 1.0  # 65536ths of a unit: two hits as near as this may be in either order

# The random numbers that each ray takes, as the columns of `dice`.
_DICE = 5
_LINE, _SHARE, _HEADING, _START_NUDGE, _END_NUDGE = range(_DICE)


class _Obstacles(NamedTuple):
    """The map as rays see it."""

    lines: Lines
    walls: Lines  # the same, but the lines that do not block have no sides
    is_wall: Flags  # by line: it blocks
    grid: LineGrid
    start_lines: Wide  # the lines that rays start from
    blind: Flags  # by sector


class Search(NamedTuple):
    """The table being tested, and what the rays have found so far."""

    table: Bytes
    joined: Flags  # by pair of sectors: some ray has passed both
    hits: Hits  # the lines that one half of the current ray meets
    along: Indices  # the sectors of the current ray, each once
    hidden: Lookup  # the wrongly hidden pairs, as looker and target
    witnesses: Floats  # by hidden pair: the `Trace` that joins it


def search_with_rays(level: Level, grid: LineGrid, table: Bytes, rays: int) -> Search:
    """Shoot so many rays through the map: the same ones on every run."""
    lines = level.lines
    blocks_sight = (lines.back == NONE) | level.lines_with(OPAQUE)
    walls = lines._replace(
        front=np.where(blocks_sight, lines.front, NONE),
        back=np.full_like(lines.back, NONE),
    )
    start_lines = np.flatnonzero(level.has_length)
    is_wall = walls.front != NONE
    obstacles = _Obstacles(lines, walls, is_wall, grid, start_lines, level.sectors.blind)

    size = level.sector_count
    search = Search(
        table=table,
        joined=np.zeros(min(size * size, _MAX_JOINED), np.bool_),
        hits=Hits(np.empty(_MAX_ALONG), np.empty(_MAX_ALONG, np.int32)),
        along=np.empty(_MAX_ALONG, np.int32),
        hidden=empty_lookup(MAX_PAIRS),
        witnesses=np.empty((MAX_PAIRS, len(Trace._fields))),
    )

    random = np.random.Generator(np.random.PCG64(size))
    for done in range(0, rays, _BATCH):
        dice = random.random((min(_BATCH, rays - done), _DICE))
        _shoot(obstacles, size, dice, search)
    return search


@step
def _nudge(die: float) -> float:
    """Turn a random number into a sideways step of up to an eighth of a unit."""
    return UNIT * (die - 0.5) / 4


@step
def _aim(obstacles: _Obstacles, dice: Floats, ray: int) -> Trace:
    """Choose a ray. Even ones go anywhere; odd ones graze two corners, as narrow views must."""
    grazes = ray % 2 == 1
    turn = 2 * math.pi * dice[ray, _HEADING]
    heading_x = math.cos(turn)
    heading_y = math.sin(turn)

    # Start beside a random line: anywhere along it, or at one of its ends.
    pick = math.floor(dice[ray, _LINE] * len(obstacles.start_lines))
    x, y, dx, dy = ray_of(obstacles.lines, obstacles.start_lines[pick])
    share = dice[ray, _SHARE]
    if grazes:
        share = 1.0 if share > 0.5 else 0.0

    nudge = _nudge(dice[ray, _START_NUDGE])
    start_x = x + share * dx + nudge * heading_y
    start_y = y + share * dy - nudge * heading_x
    trace = Trace(start_x, start_y, heading_x, heading_y)
    if not grazes:
        return trace

    _, wall_side = first_hit(obstacles.walls, obstacles.grid, trace, 0.0)
    if wall_side == NONE:
        return trace

    # Turn toward an end of the wall that was hit. Grazing rays take the two ends by turns.
    x, y, dx, dy = ray_of(obstacles.lines, line_of(wall_side))
    end = (ray // 2) % 2
    nudge = _nudge(dice[ray, _END_NUDGE])
    to_x = x + end * dx + nudge * heading_y - start_x
    to_y = y + end * dy - nudge * heading_x - start_y

    size = max(length(to_x, to_y), 1.0)
    return Trace(start_x, start_y, to_x / size, to_y / size)


@step
def _note_sector(along: Indices, count: int, sector: int) -> int:
    """Add a sector to the list unless it is there, and return the new count."""
    if sector == NONE or count == len(along):
        return count

    # It is most often the last one.
    for row in range(count - 1, -1, -1):
        if along[row] == sector:
            return count

    along[count] = sector
    return count + 1


@step
def _sectors_along(obstacles: _Obstacles, trace: Trace, search: Search, count: int) -> int:
    """Add the sector on each side of every line met before the first wall. Return the new count."""
    lines = obstacles.lines
    along = search.along
    hit_count, wall_at = hits_to_wall(lines, obstacles.grid, obstacles.is_wall, trace, search.hits)

    for hit in range(hit_count):
        t = search.hits.t[hit]
        side = wide(search.hits.side[hit])
        if t > wall_at:
            break

        # A line that the ray meets together with a wall may lie behind it.
        is_two_sided = lines.back[line_of(side)] != NONE
        if is_two_sided and t > wall_at - _TOGETHER:
            break

        count = _note_sector(along, count, sector_of(lines, side))
        if t < wall_at:
            other_side = side ^ 1
            count = _note_sector(along, count, sector_of(lines, other_side))
    return count


@step
def _note_hidden(search: Search, looker: int, target: int, trace: Trace) -> None:
    """Keep a wrongly hidden pair and its witness, if it is new and there is room."""
    row = wide(search.hidden.used[0])
    if row == MAX_PAIRS:
        return

    is_new = intern(search.hidden, looker, target, row) == row
    if is_new:
        for column in range(len(trace)):
            search.witnesses[row, column] = trace[column]


@kernel
def _shoot(obstacles: _Obstacles, size: int, dice: Floats, search: Search) -> None:
    """Follow a ray for each row of dice, and test every pair of sectors along it."""
    for ray in range(len(dice)):
        trace = _aim(obstacles, dice, ray)

        count = 0
        for way in (1.0, -1.0):
            half = Trace(trace.x, trace.y, way * trace.dx, way * trace.dy)
            count = _sectors_along(obstacles, half, search, count)

        for one in range(count):
            looker = wide(search.along[one])
            for other in range(count):
                target = wide(search.along[other])

                pair = looker * size + target
                if pair >= len(search.joined):
                    pair %= len(search.joined)
                search.joined[pair] = True

                if not obstacles.blind[looker] and hides(search.table, size, looker, target):
                    _note_hidden(search, looker, target, trace)
