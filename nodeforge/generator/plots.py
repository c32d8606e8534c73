"""Cutting a canvas into plots of many sizes, with doors that join them all.

A box is cut across its longer side, and so are its parts, until they are small. Every cut gets a
door, which is why every plot can be reached.

    +-------+-----+
    |       D     |
    +--D----+--D--+
    |       |     |
    +-------+-----+
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Wide, concatenate, take
from nodeforge.generator.canvas import Boxes, Canvas
from nodeforge.generator.dice import Dice

_DOOR_MARGIN = 3  # tiles between a door and either end of its cut


class Doors(NamedTuple):
    """One row for each side of a door: the tile beside it, and that tile's plot."""

    x: Wide
    y: Wide
    upright: Flags  # in a border that runs north
    plot: Wide


class _Cuts(NamedTuple):
    """One row per box. An upright cut runs north, so `at` is an x, and its ends are y."""

    upright: Flags
    at: Wide
    start: Wide
    end: Wide


def cut_plots(canvas: Canvas, dice: Dice, least: int, most: int) -> tuple[Boxes, Doors]:
    """Divide the canvas into plots whose sides are about `least` to `most` tiles."""
    boxes = canvas.interior
    plot_parts = []
    door_parts = []

    while len(boxes.west):
        cuts, is_small = _choose_cuts(boxes, dice, least, most)
        plot_parts.append(take(boxes, is_small))

        cuts = take(cuts, ~is_small)
        door_parts += _doors_through(cuts, dice, most)
        boxes = _halves(take(boxes, ~is_small), cuts)

    # Number the plots in bands from south to north, so that neighbours get near numbers.
    plots = concatenate(plot_parts)
    band = plots.south // most
    plots = take(plots, np.argsort(band * canvas.size + plots.west, kind="stable"))

    plot_at = np.zeros((canvas.size, canvas.size), np.int32)
    y, x, plot = canvas.tiles(plots)
    plot_at[y, x] = plot

    doors = concatenate(door_parts)
    return plots, doors._replace(plot=plot_at[doors.y, doors.x].astype(np.int64))


def _choose_cuts(boxes: Boxes, dice: Dice, least: int, most: int) -> tuple[_Cuts, Flags]:
    """Return a cut for each box, and which boxes are small enough to need none."""
    count = len(boxes.west)
    upright = boxes.width > boxes.height
    low = np.where(upright, boxes.west, boxes.south)
    high = np.where(upright, boxes.east, boxes.north)
    start = np.where(upright, boxes.south, boxes.west)
    end = np.where(upright, boxes.north, boxes.east)

    # Each box has a limit of its own, which gives plots of many sizes.
    limit = dice.between(2 * least, max(most, 2 * least), count)
    is_small = high - low < limit

    margin = np.maximum(least, (high - low) // 4)
    at = dice.between(low + margin, high - margin, count)
    return _Cuts(upright, at, start, end), is_small


def _doors_through(cuts: _Cuts, dice: Dice, most: int) -> list[Doors]:
    """Return both sides of a door through each cut, and of more in long ones."""
    door_counts = 1 + (cuts.end - cuts.start) // (2 * most)
    cuts = take(cuts, np.repeat(np.arange(len(door_counts)), door_counts))
    along = dice.between(cuts.start + _DOOR_MARGIN, cuts.end - 1 - _DOOR_MARGIN, len(cuts.at))

    sides = []
    for across in (cuts.at - 1, cuts.at):
        x = np.where(cuts.upright, across, along)
        y = np.where(cuts.upright, along, across)
        sides.append(Doors(x, y, cuts.upright, plot=np.zeros_like(x)))  # no plot is known yet
    return sides


def _halves(boxes: Boxes, cuts: _Cuts) -> Boxes:
    """Return the west or south part of every box, and then the other parts."""
    first = boxes._replace(
        east=np.where(cuts.upright, cuts.at, boxes.east),
        north=np.where(cuts.upright, boxes.north, cuts.at),
    )
    second = boxes._replace(
        west=np.where(cuts.upright, cuts.at, boxes.west),
        south=np.where(cuts.upright, boxes.south, cuts.at),
    )
    return concatenate([first, second])
