"""The family that imitates a natural level: a chamber on each plot, and tunnels between them."""

import numpy as np

from nodeforge.core.arrays import NONE, Wide, runs, take
from nodeforge.generator.canvas import Boxes, Canvas, around
from nodeforge.generator.dice import Dice
from nodeforge.generator.draft import Draft
from nodeforge.generator.plots import Doors, cut_plots
from nodeforge.generator.tracing import trace

_TERRACES = 3  # levels of floor, so sector numbers, in each chamber
_TERRACE_STEP = 86  # of noise from 0 to 255, for each terrace
_ROUGH_ABOVE = 115  # of noise from 0 to 255: a little over half of the walls are shaken

# A chamber's squared radius, where 100 is the edge of its plot: the least, and what each step of
# noise adds. More noise makes more ragged walls.
_CORE = 1500
_RAGGEDNESS = 36

_TUNNEL_WIDTH = 3  # tiles
_MOST_BEND = 8  # four times the tiles by which a tunnel's middle may stray


def caves(size: int, dice: Dice) -> Draft:
    """Draw chambers and winding tunnels with terraced floors, and hardly a straight wall."""
    canvas = Canvas(size)
    plots, doors = cut_plots(canvas, dice, least=9, most=36)
    lowest_terrace = canvas.new_sectors(_TERRACES * len(plots.west))[::_TERRACES]

    _hollow_chambers(canvas, plots, lowest_terrace, dice)
    _dig_tunnels(canvas, take(plots, doors.plot), doors, lowest_terrace[doors.plot], dice)
    _fill_pockets(canvas)
    _fill_pockets(canvas)  # and those that the first pass left

    terrace = (dice.hills(size, width=4) // _TERRACE_STEP).astype(np.int32)
    is_open = canvas.sector != NONE
    canvas.sector[is_open] += terrace[is_open]

    canvas.slanted[:] = True
    canvas.rough[:] = dice.hills(size, width=7) > _ROUGH_ABOVE

    start = plots.first_middle
    canvas.tidy(*start)
    return trace(canvas, dice, *start)


def _hollow_chambers(canvas: Canvas, plots: Boxes, sectors: Wide, dice: Dice) -> None:
    """Open an ellipse in each plot, with a radius that varies from place to place."""
    y, x, plot = canvas.tiles(plots.inset(1), bevel=plots.shorter_side // 4)

    # In hundredths of the way from the plot's middle to its edge.
    middle_x, middle_y = plots.middle
    across = 200 * (x - middle_x[plot]) // plots.width[plot]
    up = 200 * (y - middle_y[plot]) // plots.height[plot]

    noise = dice.hills(canvas.size, width=6)[y, x]
    hollow = across**2 + up**2 < _CORE + _RAGGEDNESS * noise
    canvas.sector[y[hollow], x[hollow]] = sectors[plot[hollow]]


def _dig_tunnels(canvas: Canvas, plots: Boxes, doors: Doors, sectors: Wide, dice: Dice) -> None:
    """Dig from each side of a door to its plot's middle. All three tables are by side of door."""
    middle_x, middle_y = plots.middle
    dx = middle_x - doors.x
    dy = middle_y - doors.y
    lengths = np.abs(dx) + np.abs(dy) + 1
    bends = dice.between(-_MOST_BEND, _MOST_BEND, len(lengths))

    # From here on there is a row for each step of each tunnel.
    door = np.repeat(np.arange(len(lengths)), lengths + 1)
    step = runs(np.zeros_like(lengths), lengths + 1)
    length = lengths[door]
    x = doors.x[door] + dx[door] * step // length
    y = doors.y[door] + dy[door] * step // length

    # A parabola that is zero at both ends bends the tunnel, along the door's border.
    stray = bends[door] * step * (length - step) // length**2
    upright = doors.upright[door]
    x += np.where(upright, 0, stray)
    y += np.where(upright, stray, 0)

    canvas.paint(around(x, y, _TUNNEL_WIDTH), sectors=sectors[door], where_open=False)


def _fill_pockets(canvas: Canvas) -> None:
    """Fill the tiles with fewer than two open neighbours: the pockets and spurs of noise."""
    is_open = canvas.sector != NONE
    open_neighbours = np.zeros_like(canvas.sector)
    for axis in (0, 1):
        open_neighbours += np.roll(is_open, 1, axis)
        open_neighbours += np.roll(is_open, -1, axis)

    canvas.sector[open_neighbours < 2] = NONE
