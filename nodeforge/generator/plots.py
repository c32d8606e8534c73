"""Cutting a square into plots of many sizes, with doors that join them all."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Wide, concatenate, take
from nodeforge.generator.canvas import Boxes, Canvas
from nodeforge.generator.dice import Dice


class Doors(NamedTuple):
    """One row for each side of a door: the tile beside it, and that tile's plot."""

    x: Wide
    y: Wide
    upright: Wide  # in a border that runs north
    plot: Wide


def cut_plots(canvas: Canvas, dice: Dice, least: int, most: int) -> tuple[Boxes, Doors]:
    """Halve every box again and again, with a door through each cut, and more in long ones."""
    boxes = Boxes(*np.array([[1], [1], [canvas.size - 1], [canvas.size - 1]]))
    plots, doors = [], []
    while count := len(boxes.west):
        upright = boxes.east - boxes.west > boxes.north - boxes.south
        low, start, high, end = np.where(upright, boxes, np.array(boxes)[[1, 0, 3, 2]])
        done = high - low < dice.between(2 * least, max(most, 2 * least), count)
        margin = np.maximum(least, (high - low) // 4)
        at = dice.between(low + margin, high - margin, count)
        cut = np.repeat(np.flatnonzero(~done), 1 + (end - start)[~done] // (2 * most))
        along = dice.between(start[cut] + 3, end[cut] - 4, len(cut))
        for across in (at[cut] - 1, at[cut]):
            x, y = np.where(upright[cut], [across, along], [along, across])
            doors.append(Doors(x, y, upright[cut].astype(np.int64), x))
        plots.append(take(boxes, done))
        first = boxes._replace(
            east=np.where(upright, at, boxes.east), north=np.where(upright, boxes.north, at)
        )
        second = boxes._replace(
            west=np.where(upright, at, boxes.west), south=np.where(upright, boxes.south, at)
        )
        boxes = concatenate([take(first, ~done), take(second, ~done)])
    found, sides = concatenate(plots), concatenate(doors)
    found = take(found, np.argsort(found.south // most * canvas.size + found.west, kind="stable"))
    owner = np.zeros((canvas.size, canvas.size), np.int32)
    y, x, owner_of_tile = canvas.tiles(found)
    owner[y, x] = owner_of_tile
    return found, sides._replace(plot=owner[sides.y, sides.x].astype(np.int64))
