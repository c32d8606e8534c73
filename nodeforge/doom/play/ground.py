"""Where a player can stand. In doubt, a player can.

A sector is reached from the starts and the teleport destinations, through two-sided lines that
leave room to pass. A running player jumps gaps, so the height of a ledge is carried along over
the lower floors beyond it, as far as their ceilings allow.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, take, unsigned, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.checks.renderer import Renderer, Scenery
from nodeforge.doom.formats.looks import CEILING, FLOOR
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.model.level import Level, Lines, Points
from nodeforge.doom.model.locate import VANILLA, goes_back, locate, subsector_sectors
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.tree import BOTTOM, LEFT, RIGHT, TOP, Boxes, Nodes, Segs, partition_of
from nodeforge.doom.model.units import FRACTION_BITS
from nodeforge.doom.play.changing import changing_sectors

_PLAYER_HEIGHT = 56
_STEP = 24  # the highest that a player walks up
_CLEARANCE = 15  # from a wall: the player's radius, less what rounding may move a seg

_ARRIVALS = (1, 2, 3, 4, 11, 14, 9100, 9101, 9102, 9103)  # starts, and teleport destinations
_ARCH_VILE = 64
_THROW = 64  # the height that its blast adds
_WINGS = 83  # in Heretic. Doom II has a megasphere there, and names its maps otherwise.

_BLOCKING = 1  # a linedef's flag
_SKY_HIGH = 1 << 20
_UNREACHED = -_SKY_HIGH
_MOST_PASSES = 256  # over the lines. A map that needs more is taken to be in reach everywhere.


class Ground(NamedTuple):
    """The floor that a player can reach, and a tree to look it up in."""

    bounds: tuple[int, int, int, int]  # west, south, east and north, in whole units
    lines: Lines
    blocks: Flags  # by line
    segs: Segs
    starts: Indices
    nodes: Nodes
    boxes: Boxes
    in_reach: Flags  # with the doors shut and open, by subsector


class _Passages(NamedTuple):
    """One row for each way from a sector into the next."""

    start: Indices
    end: Indices


class _Travel(NamedTuple):
    """One row per sector: how far play may move its floor and its ceiling."""

    lowest_floor: Indices
    highest_floor: Indices
    highest_ceiling: Indices


def ground_of(source: MapLumps, renderer: Renderer, reached: Flags | None = None) -> Ground:
    """Find the floor that a player can reach in a map, given a renderer of any of its trees.

    `reached` spares the call of `reached_sectors`, which one tree can make for all.
    """
    if reached is None:
        reached = reached_sectors(source, renderer)

    scenery = renderer.scenery
    tree = renderer.tree
    lines = scenery.level.lines
    blocks = _blocking_lines(scenery)

    heights = np.stack([looks.heights for looks in scenery.looks])
    has_room = heights[..., CEILING] - heights[..., FLOOR] >= _PLAYER_HEIGHT
    in_reach = (reached & has_room).take(subsector_sectors(scenery.level, tree), axis=1)

    west, south, east, north = (edge >> FRACTION_BITS for edge in scenery.level.bounds)
    bounds = (west, south, east, north)
    return Ground(
        bounds, lines, blocks, tree.segs, tree.starts, tree.nodes, renderer.boxes, in_reach
    )


def _blocking_lines(scenery: Scenery) -> Flags:
    lines = scenery.level.lines
    is_one_sided = (lines.front == NONE) | (lines.back == NONE)
    flags: Flags = is_one_sided | (scenery.looks[0].line_flags & _BLOCKING != 0)
    return flags


def _climb_in(source: MapLumps, level: Level) -> int:
    """Return the highest step that a player can get onto."""
    types = level.things.type
    if level.hexen_specials or (_WINGS in types and not source.name.startswith("MAP")):
        return _SKY_HIGH
    return _STEP + _THROW if _ARCH_VILE in types else _STEP


def reached_sectors(source: MapLumps, renderer: Renderer) -> Flags:
    """Flag the sectors that a player can get to. The renderer's tree places the starts."""
    scenery = renderer.scenery
    level = scenery.level
    lines = level.lines
    everywhere = np.ones(level.sector_count, np.bool_)

    spots = take(Points(level.things.x, level.things.y), np.isin(level.things.type, _ARRIVALS))
    arrivals = subsector_sectors(level, renderer.tree)[locate(renderer.tree, spots, VANILLA)]
    if not len(arrivals):
        return everywhere

    # A script can lift a line's blocking flag.
    is_two_sided = (lines.front != NONE) & (lines.back != NONE)
    is_open = is_two_sided if level.hexen_specials else ~_blocking_lines(scenery)
    passages = _passages_through(lines, is_open)
    travel = _travel_of(source, scenery, _passages_through(lines, is_two_sided))

    # No line says what a self-referencing sector borders on.
    self_referencing = lines.front[is_two_sided & (lines.front == lines.back)]
    seeds = np.append(arrivals, self_referencing)

    feet = np.full(level.sector_count, _UNREACHED, np.int32)
    feet[seeds] = travel.highest_floor[seeds]
    is_settled = _spread(passages, travel, _climb_in(source, level), feet)
    return feet != _UNREACHED if is_settled else everywhere


def _passages_through(lines: Lines, which: Flags) -> _Passages:
    """Return both ways through some lines: first along the list, and then back."""
    front = lines.front[which]
    back = lines.back[which]
    return _Passages(np.append(front, back[::-1]), np.append(back, front[::-1]))


def _travel_of(source: MapLumps, scenery: Scenery, neighbours: _Passages) -> _Travel:
    """Let a sector that can change move its floor to any neighbour's, and its ceiling away."""
    looks = scenery.looks[0]
    floors = looks.heights[:, FLOOR]
    changes = changing_sectors(source, scenery.level, looks.floor_flats)

    highest = floors.copy()
    moving = take(neighbours, changes[neighbours.start])
    np.maximum.at(highest, moving.start, floors[moving.end])

    lowest = np.where(changes, -_SKY_HIGH, floors)
    return _Travel(lowest, highest, np.where(changes, _SKY_HIGH, looks.heights[:, CEILING]))


@kernel
def _spread(passages: _Passages, travel: _Travel, climb: int, feet: Indices) -> bool:
    """Raise each sector's `feet` to the highest that a player's can be. Tell whether that ended."""
    for _ in range(_MOST_PASSES):
        has_risen = False
        for passage in range(len(passages.start)):
            start = passages.start[passage]
            end = passages.end[passage]

            sill = max(travel.lowest_floor[start], travel.lowest_floor[end])
            lintel = min(travel.highest_ceiling[start], travel.highest_ceiling[end])
            if feet[start] == _UNREACHED or sill > min(
                feet[start] + climb, lintel - _PLAYER_HEIGHT
            ):
                continue

            carried = min(feet[start], lintel - _PLAYER_HEIGHT)
            height = max(carried, travel.highest_floor[end])
            if height > feet[end]:
                feet[end] = height
                has_risen = True

        if not has_risen:
            return True
    return False


@step
def can_stand(ground: Ground, x: int, y: int, doors_open: bool, stack: Indices) -> bool:
    """Tell whether a player can stand at a point, in whole units. `stack` is scratch space."""
    nodes = ground.nodes
    child = len(nodes.x) - 1
    while child >= 0:  # a stored tree has no loops
        partition = partition_of(nodes, unsigned(child))
        back = goes_back(partition, x << FRACTION_BITS, y << FRACTION_BITS, VANILLA)
        child = wide(nodes.back[unsigned(child)] if back else nodes.front[unsigned(child)])

    if not ground.in_reach[wide(doors_open), ~child] or _is_in_void(ground, ~child, x, y):
        return False
    return not _is_near_wall(ground, x, y, stack)


@step
def _is_in_void(ground: Ground, subsector: int, x: int, y: int) -> bool:
    """Tell whether a point is behind a wall of its subsector."""
    lines = ground.lines
    for seg in range(ground.starts[subsector], ground.starts[subsector + 1]):
        side = ground.segs.side[seg]
        line = line_of(side)
        dx = (lines.x2[line] - lines.x1[line]) >> FRACTION_BITS
        dy = (lines.y2[line] - lines.y1[line]) >> FRACTION_BITS
        east = x - (lines.x1[line] >> FRACTION_BITS)
        north = y - (lines.y1[line] >> FRACTION_BITS)

        to_the_right = east * dy - north * dx
        if to_the_right > 0 if is_back(side) else to_the_right < 0:
            return True
    return False


@step
def _is_near_wall(ground: Ground, x: int, y: int, stack: Indices) -> bool:
    """Tell whether a blocking seg is too near a point. Only the boxes near it are opened."""
    nodes = ground.nodes
    stack[0] = len(nodes.x) - 1
    waiting = 1

    while waiting:  # each node is passed once at most
        waiting -= 1
        child = wide(stack[waiting])
        if child < 0:
            for seg in range(ground.starts[~child], ground.starts[~child + 1]):
                if ground.blocks[line_of(ground.segs.side[seg])] and _is_near(
                    ground.segs, seg, x, y
                ):
                    return True
            continue

        for which, below in enumerate((nodes.front[child], nodes.back[child])):
            box = ground.boxes[child, which]
            apart = max(box[LEFT] - x, x - box[RIGHT], box[BOTTOM] - y, y - box[TOP])
            stack[waiting] = below
            waiting += apart < _CLEARANCE
    return False


@step
def _is_near(segs: Segs, seg: int, x: int, y: int) -> bool:
    """Tell whether a seg crosses the square that a player takes up."""
    x1 = (segs.x1[seg] >> FRACTION_BITS) - x
    y1 = (segs.y1[seg] >> FRACTION_BITS) - y
    x2 = (segs.x2[seg] >> FRACTION_BITS) - x
    y2 = (segs.y2[seg] >> FRACTION_BITS) - y

    apart = max(min(x1, x2), -max(x1, x2), min(y1, y2), -max(y1, y2))
    is_crossed = abs(x1 * y2 - x2 * y1) < _CLEARANCE * (abs(x2 - x1) + abs(y2 - y1))
    return bool((apart < _CLEARANCE) & is_crossed)
