"""Painting sectors on square tiles, and tracing their borders. Lines made so never cross."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Wide, concatenate, runs, take
from nodeforge.core.components import components
from nodeforge.generator.dice import Dice, scramble
from nodeforge.generator.draft import Draft, Strokes, strokes_of

_WORLD = 64000  # units
_WIDEST_TILE = 32


class Boxes(NamedTuple):
    """In tiles. The east and north edges are outside."""

    west: Wide
    south: Wide
    east: Wide
    north: Wide

    @property
    def middle(self) -> tuple[Wide, Wide]:
        return (self.west + self.east) // 2, (self.south + self.north) // 2

    def inset(self, by: Wide | int) -> "Boxes":
        return Boxes(self.west + by, self.south + by, self.east - by, self.north - by)


def around(x: Wide, y: Wide, size: Wide | int) -> Boxes:
    return Boxes(x - size // 2, y - size // 2, x - size // 2 + size, y - size // 2 + size)


class Canvas:
    """Tiles by [y, x], all solid at first. The outermost ones must stay so."""

    def __init__(self, size: int) -> None:
        self.size, self.tile = size, min(_WIDEST_TILE, _WORLD // size // 2 * 2)
        self.sector = np.full((size, size), NONE, np.int32)
        self.slanted = np.zeros((size, size), np.bool_)  # corners here are cut at 45 degrees
        self.rough = np.zeros((size, size), np.bool_)  # vertices here are shaken
        self.sector_count = 0

    def new_sectors(self, count: int) -> Wide:
        self.sector_count += count
        return np.arange(self.sector_count - count, self.sector_count)

    def tiles(self, boxes: Boxes, cut: Wide | int = 0) -> tuple[Wide, Wide, Wide]:
        """Return y, x and box of each tile, less `cut` tiles from each corner."""
        width, height = (np.maximum(boxes[axis + 2] - boxes[axis], 0) for axis in (0, 1))
        box = np.repeat(np.arange(len(width)), width * height)
        up, across = np.divmod(runs(0 * width, width * height), width[box])
        inward = np.minimum(across, width[box] - 1 - across) + np.minimum(up, height[box] - 1 - up)
        y, x = boxes.south[box] + up, boxes.west[box] + across
        kept = (
            (inward >= (cut + 0 * width)[box])
            & (np.minimum(x, y) > 0)
            & (np.maximum(x, y) < self.size - 1)
        )
        return y[kept], x[kept], box[kept]

    def paint(
        self,
        boxes: Boxes,
        cut: Wide | int = 0,
        sectors: Wide | None = None,
        over: bool | None = None,
    ) -> None:
        """Give each box a sector, on all tiles or just those that are (`over`) or are not open."""
        sectors = self.new_sectors(len(boxes.west)) if sectors is None else sectors
        y, x, box = self.tiles(boxes, cut)
        rows = slice(None) if over is None else (self.sector[y, x] != NONE) == over
        self.sector[y[rows], x[rows]] = NONE
        np.maximum.at(self.sector, (y[rows], x[rows]), sectors[box[rows]].astype(np.int32))

    def wall_up(self, boxes: Boxes, cut: Wide | int = 0) -> None:
        self.sector[self.tiles(boxes, cut)[:2]] = NONE

    def mark(self, flags: Flags, boxes: Boxes) -> None:
        flags[self.tiles(boxes)[:2]] = True

    def tidy(self, start_x: int, start_y: int) -> None:
        """Make each connected patch a sector of its own, and fill what the start cannot reach."""
        numbers, flat = np.arange(self.size**2), self.sector.ravel()
        one = np.tile(numbers[flat != NONE], 2)
        other = one + np.repeat([1, self.size], len(one) // 2)
        same, joined = flat[one] == flat[other], flat[other] != NONE
        areas = components(len(flat), one[joined], other[joined])
        patches = components(len(flat), one[same], other[same])
        flat[:] = np.where(areas == areas[start_y * self.size + start_x], patches, NONE)

    def draft(self, dice: Dice, start_x: int, start_y: int) -> Draft:
        """Trace the borders. The start is a tile's corner."""
        steps = _unit_steps(self)
        ends = np.append(steps.y1 * self.size + steps.x1, steps.y2 * self.size + steps.x2)
        stops = (np.bincount(ends, minlength=self.size**2) != 2) | self.rough.ravel()
        x1, y1, x2, y2, front, back, _ = _joined(steps, stops, self.size)
        salt, reach = dice.salt(), self.tile // 5  # too little to fold a half tile over

        def placed(x: Wide, y: Wide) -> tuple[Wide, Wide]:
            shake = np.divmod(
                scramble(y * self.size + x, salt) % (2 * reach + 1) ** 2, 2 * reach + 1
            )
            nudge_x, nudge_y = ((each - reach) * self.rough[y, x] for each in shake)
            return x * self.tile + nudge_x, y * self.tile + nudge_y

        ends_xy = np.array([*placed(x1, y1), *placed(x2, y2), front, back])
        facing = np.where(front == NONE, ends_xy[[2, 3, 0, 1, 5, 4]], ends_xy)
        return Draft(strokes_of(*facing), (start_x * self.tile, start_y * self.tile))


def _unit_steps(canvas: Canvas) -> Strokes:
    """Return the borders a tile at a time, each running east or north."""
    own = canvas.sector
    rims = {way: own.copy() for way in ((0, 1), (0, -1), (1, 0), (-1, 0))}
    parts, free = [], canvas.slanted.copy()
    free[[0, -1]] = free[:, [0, -1]] = False
    for up, right in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        # The higher number takes half of the tile, so open space never shrinks.
        other = np.roll(own, -up, 0)
        cut = free & (other > own) & (other == np.roll(own, -right, 1))
        cut &= (own == np.roll(own, up, 0)) & (own == np.roll(own, right, 1))
        y, x = np.nonzero(cut)
        rims[up, 0][cut] = rims[0, right][cut] = other[cut]
        below, above = (own[cut], other[cut])[::up]
        parts.append(strokes_of(x, y + (up == right), x + 1, y + (up != right), below, above))
        free &= ~cut
    below, above = rims[1, 0][:-1], rims[-1, 0][1:]
    y, x = np.nonzero(below != above)
    parts.append(strokes_of(x, y + 1, x + 1, y + 1, below[y, x], above[y, x]))
    west, east = rims[0, 1][:, :-1], rims[0, -1][:, 1:]
    y, x = np.nonzero(west != east)
    return concatenate([*parts, strokes_of(x + 1, y, x + 1, y + 1, east[y, x], west[y, x])])


def _joined(steps: Strokes, stops: Flags, size: int) -> Strokes:
    """Make one line of each straight run that nothing else meets."""
    dx, dy = steps.x2 - steps.x1, steps.y2 - steps.y1
    track = (3 * dx + dy) * 4 * size + dy * steps.x1 - dx * steps.y1
    steps = take(
        steps, np.argsort(track * 2 * size + np.where(dx, steps.x1, steps.y1), kind="stable")
    )
    before, after = take(steps, slice(-1)), take(steps, slice(1, None))
    straight = (before.x1 + after.x2 == 2 * after.x1) & (before.y1 + after.y2 == 2 * after.y1)
    straight &= (
        (before.x2 == after.x1) & (before.y2 == after.y1) & ~stops[after.y1 * size + after.x1]
    )
    firsts, lasts = np.append(True, ~straight), np.append(~straight, True)
    lines = take(steps, firsts)._replace(x2=steps.x2[lasts], y2=steps.y2[lasts])
    return take(lines, np.argsort(lines.y1 // 16 * size + lines.x1, kind="stable"))
