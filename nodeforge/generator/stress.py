"""The families that each lean on one part of a builder or an engine."""

import math

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Wide, concatenate, take
from nodeforge.generator.canvas import Boxes, Canvas, around, lattice
from nodeforge.generator.dice import Dice
from nodeforge.generator.draft import Draft, linedefs
from nodeforge.generator.plots import cut_plots
from nodeforge.generator.tracing import trace

_STEPS_IN_SECTOR = 8  # of the spiral's corridor
_MOST_TURNS = 400
_WIDEST_PITCH = 128  # units from one turn to the next
_ALL_PITCHES = 28800  # units for all turns together, so that the spiral fits 16-bit coordinates


def arena(size: int, dice: Dice) -> Draft:
    """Draw open ground with low platforms and a few pillars: most sectors see each other."""
    canvas = Canvas(size)
    canvas.paint(canvas.interior)

    x, y = lattice(size, pitch=5, margin=6)
    count = len(x)
    x = x + dice.between(0, 1, count)
    y = y + dice.between(0, 1, count)
    pieces = around(x, y, size=dice.between(1, 2, count))

    is_pillar = dice.chance(12, count)
    canvas.paint(take(pieces, ~is_pillar))
    canvas.wall_up(take(pieces, is_pillar))

    is_rough = dice.chance(20, count)
    canvas.mark(canvas.rough, take(pieces.inset(-1), is_rough))
    return trace(canvas, dice, start_x=3, start_y=3)


def city(size: int, dice: Dice) -> Draft:
    """Draw blocks with pavements between long streets. Some buildings have a way in."""
    canvas = Canvas(size)
    plots, _ = cut_plots(canvas, dice, least=10, most=24)
    count = len(plots.west)

    pavements = plots.inset(2)
    buildings = plots.inset(3)
    canvas.paint(plots)  # what stays of these is the streets
    canvas.paint(pavements)
    canvas.wall_up(buildings, bevel=dice.between(0, 1, count))

    is_hollow = (plots.shorter_side > 12) & dice.chance(60, count)
    hollow = take(buildings, is_hollow)
    middle_x, _ = hollow.middle
    doorways = Boxes(middle_x - 1, hollow.south, middle_x + 2, hollow.south + 1)
    canvas.paint(doorways)
    canvas.paint(hollow.inset(1))

    return trace(canvas, dice, start_x=2, start_y=2)


def labyrinth(size: int, dice: Dice, pitch: int, passage: int) -> tuple[Canvas, Boxes]:
    """Paint square rooms `pitch` apart, joined by passages `passage` wide. Room n is sector n.

    Each room opens to the east or the north, which leaves one way between any two.
    """
    canvas = Canvas(size)
    x, y = lattice(size - pitch + 2, pitch, margin=1)
    rooms = Boxes(x, y, x + pitch - 1, y + pitch - 1)
    sectors = canvas.new_sectors(len(x))

    # The top row can only open east, and the last column only north.
    in_top_row = y == y.max()
    in_last_column = x == x.max()
    eastward = (dice.chance(50, len(x)) | in_top_row) & ~in_last_column
    northward = ~eastward & ~in_top_row

    # A passage runs from a room's middle to the next one's. The rooms then cover its ends.
    middles = around(*rooms.middle, passage)
    passages = middles._replace(
        east=middles.east + pitch * eastward,
        north=middles.north + pitch * northward,
    )
    canvas.paint(passages, sectors=sectors)
    canvas.paint(rooms, sectors=sectors)
    return canvas, rooms


def maze(size: int, dice: Dice) -> Draft:
    """Draw narrow passages: short sight lines, and a great many collinear walls."""
    canvas, rooms = labyrinth(size, dice, pitch=4, passage=3)
    return trace(canvas, dice, *rooms.first_middle)


def spiral(size: int, _: Dice) -> Draft:
    """Draw one winding corridor. A wall's line cuts every turn outside it: the worst for splits."""
    step_count = size * size // 8
    turns = min(max(2, math.isqrt(step_count) // 3), _MOST_TURNS)
    per_quarter = max(step_count // (4 * turns), 2)
    per_turn = 4 * per_quarter
    pitch = min(_WIDEST_PITCH, _ALL_PITCHES // turns)
    width = pitch * 3 // 4

    # The corners of both walls, as a row of x and a row of y. A spiral with many steps in a turn
    # starts further out, so that its first walls have some length.
    step = np.arange(step_count + 1)
    heading = _headings(step % per_turn, per_quarter)
    radius = 128 + per_turn + step * pitch // per_turn
    inner = np.rint(heading * radius).astype(np.int64)
    outer = np.rint(heading * (radius + width)).astype(np.int64)
    inner_x, inner_y = inner
    outer_x, outer_y = outer

    sector = step[:-1] // _STEPS_IN_SECTOR
    inner_wall = linedefs(inner_x[:-1], inner_y[:-1], inner_x[1:], inner_y[1:], sector, NONE)
    outer_wall = linedefs(outer_x[1:], outer_y[1:], outer_x[:-1], outer_y[:-1], sector, NONE)

    # Lines across the corridor part its sectors, and close its ends.
    at = np.arange(_STEPS_IN_SECTOR, step_count, _STEPS_IN_SECTOR)
    across = linedefs(
        inner_x[at], inner_y[at], outer_x[at], outer_y[at], sector[at - 1], sector[at]
    )
    first_end = linedefs(outer_x[0], outer_y[0], inner_x[0], inner_y[0], sector[0], NONE)
    last_end = linedefs(inner_x[-1], inner_y[-1], outer_x[-1], outer_y[-1], sector[-1], NONE)
    lines = concatenate([inner_wall, outer_wall, across, first_end, last_end])

    start_step = min(step_count // 2, _STEPS_IN_SECTOR)
    start_x, start_y = ((inner[:, start_step] + outer[:, start_step]) // 2).tolist()
    return Draft(lines, (start_x, start_y))


def _headings(step: Wide, per_quarter: int) -> Floats:
    """Return a row of x and a row of y of unit vectors that turn anticlockwise from the east.

    They come from a diamond and a square root, which every machine rounds alike, unlike a sine.
    """
    quarter, y = np.divmod(step, per_quarter)
    x = per_quarter - y
    heading: Floats = np.array([x, y]) / np.sqrt(x**2 + y**2)

    for right_angles in (1, 2, 3):
        heading_x, heading_y = heading
        heading = np.where(quarter >= right_angles, [-heading_y, heading_x], heading)
    return heading
