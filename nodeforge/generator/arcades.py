"""The walls between a palace's halls, which are built a bay at a time.

Two halls meet in one of three ways, seen here from above:

    ####   ####   ####      ####   ####   ####      ------------------
    ##################       ##-----##-----##       ------------------
    ####   ####   ####      ####   ####   ####      ------------------
          niches                an arcade             a flight of steps
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Wide, concatenate, take
from nodeforge.generator.canvas import Boxes, Canvas
from nodeforge.generator.dice import Dice, scramble
from nodeforge.generator.plots import Doors

BAY = 12  # tiles from one pier to the next
WALL = 3  # tiles of wall on each side of a border between plots

# Of 100 pairs of neighbouring halls; the rest have niches. More of either lets sectors see more.
_FLIGHTS = 25
_ARCADES = 35


class _Sides(NamedTuple):
    """One row for each side of a bay that is on the border of its plot."""

    x: Wide  # the bay
    y: Wide
    out_x: Wide  # the step from it to the bay beyond the border
    out_y: Wide
    plot: Wide
    neighbour: Wide  # the plot beyond the border, or NONE
    is_door: Flags


def in_tiles(bays: Boxes) -> Boxes:
    """Return the tiles of boxes of bays. Both grids keep their first row and column solid."""
    return Boxes(*[(edge - 1) * BAY + 1 for edge in bays])


def pierce_walls(canvas: Canvas, plan: Canvas, halls: Boxes, doors: Doors, dice: Dice) -> None:
    """Cut niches, arches and steps into the walls. Each bay of `plan` holds its hall's row."""
    sides = _border_sides(plan, doors)

    # The throw depends on the pair of halls alone, so both sides of a wall agree.
    hall_count = len(halls.west)
    lower = np.minimum(sides.plot, sides.neighbour)
    higher = np.maximum(sides.plot, sides.neighbour)
    throw = scramble((lower + 1) * hall_count + higher, dice.salt()) % 100

    is_inner = sides.neighbour != NONE
    is_flight = is_inner & (throw < _FLIGHTS)
    is_arch = is_inner & ~is_flight & (sides.is_door | (throw < _FLIGHTS + _ARCADES))

    niches = take(sides, ~is_flight & ~is_arch)
    sectors = canvas.new_sectors(len(niches.x))
    canvas.paint(_course(niches, halls, depth=2, width=6), sectors=sectors)
    canvas.paint(_course(niches, halls, depth=1, width=4), sectors=sectors)

    arches = take(sides, is_arch)
    for depth, width in enumerate((6, 6, 8)):
        canvas.paint(_course(arches, halls, depth, width))

    # A step is one sector for as far as its two halls meet.
    flights = take(sides, is_flight)
    pairs, pair = np.unique(flights.plot * hall_count + flights.neighbour, return_inverse=True)
    for depth in range(WALL):
        steps = canvas.new_sectors(len(pairs))
        canvas.paint(_course(flights, halls, depth, BAY), sectors=steps[pair])


def _border_sides(plan: Canvas, doors: Doors) -> _Sides:
    """Find the sides of bays that face another plot, or the outside."""
    plot_at = plan.sector.astype(np.int64)

    # By whether the door is upright, then y and x. A door marks the bay at each of its ends.
    has_door = np.zeros((2, plan.size, plan.size), np.bool_)
    has_door[doors.upright.astype(np.int64), doors.y, doors.x] = True

    parts = []
    for out_x, out_y in ((1, 0), (0, 1), (-1, 0), (0, -1)):
        beyond = np.roll(plot_at, (-out_y, -out_x), axis=(0, 1))
        y, x = np.nonzero((plot_at != NONE) & (plot_at != beyond))

        door_at = has_door[abs(out_x)]
        is_door = door_at[y, x] & door_at[y + out_y, x + out_x]
        steps = (np.full_like(x, out_x), np.full_like(x, out_y))
        parts.append(_Sides(x, y, *steps, plot_at[y, x], beyond[y, x], is_door))
    return concatenate(parts)


def _course(sides: _Sides, halls: Boxes, depth: int, width: int) -> Boxes:
    """Return a strip of `width` tiles along each side, `depth` tiles in from the border."""
    bays = in_tiles(Boxes(sides.x, sides.y, sides.x + 1, sides.y + 1))
    hall = take(halls, sides.plot)
    upright = sides.out_x != 0

    # Across the wall, the strip is one tile thick.
    x = np.where(sides.out_x > 0, bays.east - 1 - depth, bays.west + depth)
    y = np.where(sides.out_y > 0, bays.north - 1 - depth, bays.south + depth)

    # Along the wall, it stops at the hall's corners.
    span = bays.inset((BAY - width) // 2)
    return Boxes(
        west=np.where(upright, x, np.maximum(span.west, hall.west)),
        south=np.where(upright, np.maximum(span.south, hall.south), y),
        east=np.where(upright, x + 1, np.minimum(span.east, hall.east)),
        north=np.where(upright, np.minimum(span.north, hall.north), y + 1),
    )
