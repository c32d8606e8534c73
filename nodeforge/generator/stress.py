"""The families that each lean on one part of a builder or an engine."""

import math

import numpy as np

from nodeforge.core.arrays import NONE, Wide, concatenate, take
from nodeforge.generator.canvas import Boxes, Canvas, around
from nodeforge.generator.dice import Dice
from nodeforge.generator.districts import cut_plots
from nodeforge.generator.draft import Draft, Strokes, strokes_of

_MAX_POLYOBJECTS = 32
_ANCHOR, _START_SPOT = 9300, 9301


def _lattice(size: int, pitch: int, first: int) -> tuple[Wide, Wide]:
    y, x = np.meshgrid(*[np.arange(first, max(size - first, first + 1), pitch)] * 2, indexing="ij")
    return x.ravel(), y.ravel()


def arena(size: int, dice: Dice) -> Draft:
    """Open ground with low platforms and a few pillars: most sectors see each other."""
    canvas = Canvas(size)
    canvas.paint(Boxes(*np.array([[1], [1], [size - 1], [size - 1]])))
    x, y = _lattice(size, 5, 6)
    pieces = around(
        x + dice.between(0, 1, len(x)), y + dice.between(0, 1, len(x)), dice.between(1, 2, len(x))
    )
    solid = dice.chance(12, len(x))
    canvas.paint(take(pieces, ~solid))
    canvas.wall_up(take(pieces, solid))
    canvas.mark(canvas.rough, take(pieces.inset(-1), dice.chance(20, len(x))))
    return canvas.draft(dice, 3, 3)


def city(size: int, dice: Dice) -> Draft:
    """Blocks with pavements between long streets. Some buildings have a way in."""
    canvas = Canvas(size)
    plots, _ = cut_plots(canvas, dice, 10, 24)
    count = len(plots.west)
    canvas.paint(plots)
    canvas.paint(plots.inset(2))
    canvas.wall_up(plots.inset(3), dice.between(0, 1, count))
    roomy = np.minimum(plots.east - plots.west, plots.north - plots.south) > 12
    open_plots = take(plots, roomy & dice.chance(60, count))
    middle = open_plots.middle[0]
    canvas.paint(Boxes(middle - 1, open_plots.south + 3, middle + 2, open_plots.south + 4))
    canvas.paint(open_plots.inset(4))
    return canvas.draft(dice, 2, 2)


def _labyrinth(size: int, dice: Dice, pitch: int, passage: int) -> tuple[Canvas, Boxes]:
    """Open each cell to the east or the north, which leaves one way between any two."""
    canvas = Canvas(size)
    x, y = _lattice(size - pitch + 2, pitch, 1)
    cells = Boxes(x, y, x + pitch - 1, y + pitch - 1)
    sectors = canvas.new_sectors(len(x))
    eastward = (dice.chance(50, len(x)) | (y == y.max())) & (x != x.max())
    ways = around(*cells.middle, passage)
    ways = ways._replace(
        east=ways.east + pitch * eastward, north=ways.north + pitch * (~eastward & (y != y.max()))
    )
    canvas.paint(ways, sectors=sectors)
    canvas.paint(cells, sectors=sectors)
    return canvas, cells


def maze(size: int, dice: Dice) -> Draft:
    """Narrow passages: short sight lines, and a great many collinear walls."""
    canvas, cells = _labyrinth(size, dice, 4, 3)
    return canvas.draft(dice, *(int(each[0]) for each in cells.middle))


def _squares(x: Wide, y: Wide, half: int, front: Wide | int, back: Wide | int) -> Strokes:
    """Return four clockwise lines round each point."""
    across, up = np.array([[-1, -1, 1, 1], [-1, 1, 1, -1]]) * half
    x, y = x[:, None], y[:, None]
    ends = x + across, y + up, x + np.roll(across, -1), y + np.roll(up, -1)
    return strokes_of(*ends, np.reshape(front, (-1, 1)), np.reshape(back, (-1, 1)))


def tricks(size: int, dice: Dice, polyobjects: bool = True) -> Draft:
    """Rooms that hold, in turn, a self-referencing sector, an unclosed one, overlapping lines,
    and a polyobject."""
    canvas, cells = _labyrinth(size, dice, 8, 3)
    x, y = (each * canvas.tile + canvas.tile // 2 for each in cells.middle)
    room, island, half = np.arange(len(x)), canvas.new_sectors(len(x)), canvas.tile // 2
    draft, kind = canvas.draft(dice, 2, 2), room % 4
    secret = _squares(x, y, half, island, island)
    plinths = _squares(x, y, half, island, room)
    kinds, edge = kind.repeat(4), np.tile(np.arange(4), len(x))
    parts = [take(secret, kinds == 0), take(plinths, (kinds == 2) | ((kinds == 1) & (edge > 0)))]
    parts.append(take(plinths, (kinds == 2) & (edge == 0)))
    spots = np.flatnonzero(kind == 3)[: _MAX_POLYOBJECTS * polyobjects]
    numbers = np.arange(1, len(spots) + 1)
    closets, closet_x, closet_y = canvas.new_sectors(len(spots)), 96 * numbers, 0 * numbers - 96
    outward = _squares(closet_x, closet_y, half, closets, NONE)
    first_lines = np.column_stack([numbers, *[0 * numbers] * 3]).ravel()
    parts += [_squares(closet_x, closet_y, 40, closets, NONE)]
    parts += [strokes_of(*outward[2:4], *outward[:2], *outward[4:6], first_lines)]
    things = [
        (closet_x, closet_y, numbers, 0 * numbers + _ANCHOR),
        (x[spots], y[spots], numbers, 0 * numbers + _START_SPOT),
    ]
    rows = tuple(map(tuple, np.concatenate(things, axis=1).T.tolist()))
    return Draft(concatenate([draft.strokes, *parts]), draft.start, rows)


def spiral(size: int, _: Dice) -> Draft:
    """One winding corridor. Any wall's line cuts every turn outside it: the worst for splits."""
    count = size * size // 8
    turns = min(max(2, math.isqrt(count) // 3), 400)
    per_quarter, pitch = max(count // (4 * turns), 2), min(128, 28800 // turns)
    step = np.arange(count + 1)
    quarter, part = np.divmod(step % (4 * per_quarter), per_quarter)
    # Directions come from a diamond and a square root, which every machine rounds alike.
    heading = np.array([per_quarter - part, part]) / np.sqrt((per_quarter - part) ** 2 + part**2)
    for turn in range(1, 4):
        heading = np.where(quarter >= turn, [-heading[1], heading[0]], heading)
    radius = 128 + 4 * per_quarter + step * pitch // (4 * per_quarter)
    inner, outer = (
        np.rint(heading * (radius + more)).astype(np.int64) for more in (0, pitch * 3 // 4)
    )
    sector, gate = step[:-1] // 8, step[8:-1:8]
    parts = [
        strokes_of(*inner[:, :-1], *inner[:, 1:], sector, NONE),
        strokes_of(*outer[:, 1:], *outer[:, :-1], sector, NONE),
        strokes_of(*inner[:, gate], *outer[:, gate], sector[gate - 1], sector[gate]),
        strokes_of(*outer[:, :1], *inner[:, :1], 0, NONE),
        strokes_of(*inner[:, -1:], *outer[:, -1:], sector[-1], NONE),
    ]
    along = min(count // 2, 8)
    return Draft(concatenate(parts), tuple(((inner + outer)[:, along] // 2).tolist()))
