"""The family that imitates a built level: a room on each plot, and corridors between them."""

import numpy as np

from nodeforge.core.arrays import take
from nodeforge.generator.canvas import Boxes, Canvas, around
from nodeforge.generator.dice import Dice
from nodeforge.generator.draft import Draft
from nodeforge.generator.plots import Doors, cut_plots
from nodeforge.generator.tracing import trace

# Sectors nested in a room's floor: how many tiles in from the wall, and in how many rooms of 100.
_FLOOR_RINGS = ((1, 30), (2, 45), (4, 60), (5, 50))

_AISLE = 3  # tiles from a room's walls, and from its middle, to the nearest furniture


def rooms(size: int, dice: Dice) -> Draft:
    """Draw rooms of many sizes and shapes, with floor detail, joined by corridors with steps."""
    canvas = Canvas(size)
    plots, doors = cut_plots(canvas, dice, least=9, most=38)
    count = len(plots.west)

    # Each room stands a tile or two inside its plot, and about half have bevelled corners.
    halls = Boxes(
        west=plots.west + dice.between(1, 2, count),
        south=plots.south + dice.between(1, 2, count),
        east=plots.east - dice.between(1, 2, count),
        north=plots.north - dice.between(1, 2, count),
    )
    bevel = dice.between(1, halls.shorter_side // 3, count)
    bevel *= dice.chance(55, count)

    # Corridors run to the middle of each room, which is then painted over them.
    _dig_corridors(canvas, halls, doors)
    _add_steps(canvas, doors, dice)
    canvas.paint(halls, bevel)

    is_rough = (bevel > 1) & dice.chance(35, count)
    canvas.mark(canvas.slanted, take(plots, bevel > 0))
    canvas.mark(canvas.rough, take(plots, is_rough))

    for inset, percent in _FLOOR_RINGS:
        fits = halls.shorter_side > 2 * inset + 1
        chosen = fits & dice.chance(percent, count)
        canvas.paint(take(halls.inset(inset), chosen), bevel[chosen])

    _furnish(canvas, halls, dice)
    return trace(canvas, dice, *halls.first_middle)


def _dig_corridors(canvas: Canvas, halls: Boxes, doors: Doors) -> None:
    """From each side of a door, go straight in to the room's middle line, and then along it."""
    middle_x, middle_y = take(halls, doors.plot).middle
    turn_x = np.where(doors.upright, middle_x, doors.x)
    turn_y = np.where(doors.upright, doors.y, middle_y)

    for x, y in ((middle_x, middle_y), (doors.x, doors.y)):
        centre_line = Boxes(
            west=np.minimum(x, turn_x),
            south=np.minimum(y, turn_y),
            east=np.maximum(x, turn_x) + 1,
            north=np.maximum(y, turn_y) + 1,
        )
        canvas.paint(centre_line.inset(-1))


def _add_steps(canvas: Canvas, doors: Doors, dice: Dice) -> None:
    """Lay a sector one tile deep across the corridor, beside some of the doors."""
    x, y, upright, _ = take(doors, dice.chance(30, len(doors.x)))
    reach_x = np.where(upright, 0, 1)
    reach_y = np.where(upright, 1, 0)

    steps = Boxes(x - reach_x, y - reach_y, x + reach_x + 1, y + reach_y + 1)
    canvas.paint(steps, where_open=True)


def _furnish(canvas: Canvas, halls: Boxes, dice: Dice) -> None:
    """Put pillars and plinths on a lattice that leaves room to walk, and the middle free."""
    is_furnished = (halls.shorter_side > 10) & dice.chance(75, len(halls.west))
    floors = take(halls.inset(_AISLE), is_furnished)

    # The pieces in one room are all alike.
    count = len(floors.west)
    pitch = dice.between(5, 7, count)
    has_pillars = dice.chance(45, count)
    piece_size = dice.between(1, 2, count)

    y, x, room = canvas.tiles(floors, bevel=_AISLE)
    middle_x, middle_y = floors.middle
    in_column = np.abs(x - middle_x[room]) % pitch[room] == _AISLE
    in_row = np.abs(y - middle_y[room]) % pitch[room] == _AISLE
    on_lattice = in_column & in_row

    room = room[on_lattice]
    pieces = around(x[on_lattice], y[on_lattice], piece_size[room])
    canvas.wall_up(take(pieces, has_pillars[room]))
    canvas.paint(take(pieces, ~has_pillars[room]))
