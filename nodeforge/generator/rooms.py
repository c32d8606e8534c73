"""The families that imitate real levels."""

import numpy as np

from nodeforge.core.arrays import NONE, Wide, runs, take
from nodeforge.generator.canvas import Boxes, Canvas, around
from nodeforge.generator.dice import Dice
from nodeforge.generator.districts import Doors, cut_plots
from nodeforge.generator.draft import Draft


def rooms(size: int, dice: Dice) -> Draft:
    """Rooms of many sizes and shapes, with floor detail, joined by corridors with steps."""
    canvas = Canvas(size)
    plots, doors = cut_plots(canvas, dice, 9, 38)
    count = len(plots.west)
    halls = Boxes(
        *[
            edge + way * dice.between(1, 2, count)
            for edge, way in zip(plots, (1, 1, -1, -1), strict=True)
        ]
    )
    span = np.minimum(halls.east - halls.west, halls.north - halls.south)
    cut = dice.between(1, span // 3, count) * dice.chance(55, count)
    _dig_corridors(canvas, halls, doors, dice)
    canvas.paint(halls, cut)
    canvas.mark(canvas.slanted, take(plots, cut > 0))
    canvas.mark(canvas.rough, take(plots, (cut > 1) & dice.chance(35, count)))
    for inset, percent in ((1, 30), (2, 45), (4, 60), (5, 50)):
        chosen = dice.chance(percent, count) & (span > 2 * inset + 1)
        canvas.paint(take(halls.inset(inset), chosen), cut[chosen])
    _furnish(canvas, halls, span, dice)
    return canvas.draft(dice, *(int(each[0]) for each in halls.middle))


def _dig_corridors(canvas: Canvas, halls: Boxes, doors: Doors, dice: Dice) -> None:
    """From each side of a door, go straight in to the room's middle line, and then along it."""
    middle_x, middle_y = take(halls, doors.plot).middle
    turn_x, turn_y = np.where(doors.upright, [middle_x, doors.y], [doors.x, middle_y])
    for x, y in ((middle_x, middle_y), (doors.x, doors.y)):
        low_x, low_y = np.minimum(x, turn_x), np.minimum(y, turn_y)
        canvas.paint(
            Boxes(low_x - 1, low_y - 1, np.maximum(x, turn_x) + 2, np.maximum(y, turn_y) + 2)
        )
    steps = dice.chance(30, len(doors.x))
    width = np.where(doors.upright, 0, 1)[steps]
    x, y = doors.x[steps], doors.y[steps]
    canvas.paint(Boxes(x - width, y - 1 + width, x + width + 1, y + 2 - width), over=True)


def _furnish(canvas: Canvas, halls: Boxes, span: Wide, dice: Dice) -> None:
    """Put pillars and plinths on a lattice that leaves room to walk, and the middle free."""
    inner = take(halls.inset(3), (span > 10) & dice.chance(75, len(span)))
    pitch, solid = dice.between(5, 7, len(inner.west)), dice.chance(45, len(inner.west))
    y, x, room = canvas.tiles(inner, 3)
    across, up = (
        np.abs(tile - middle[room]) for tile, middle in zip((x, y), inner.middle, strict=True)
    )
    on = (across % pitch[room] == 3) & (up % pitch[room] == 3)
    pieces = around(x[on], y[on], dice.between(1, 2, len(pitch))[room[on]])
    canvas.wall_up(take(pieces, solid[room[on]]))
    canvas.paint(take(pieces, ~solid[room[on]]))


def caves(size: int, dice: Dice) -> Draft:
    """Chambers and winding tunnels with terraced floors, and hardly a straight wall."""
    canvas = Canvas(size)
    plots, doors = cut_plots(canvas, dice, 9, 36)
    floors = canvas.new_sectors(3 * len(plots.west))[::3]
    span = np.minimum(plots.east - plots.west, plots.north - plots.south)
    y, x, plot = canvas.tiles(plots.inset(1), span // 4)
    middle_x, middle_y = (each[plot] for each in plots.middle)
    reach_x, reach_y = (plots.east - plots.west)[plot], (plots.north - plots.south)[plot]
    outward = (200 * (x - middle_x) // reach_x) ** 2 + (200 * (y - middle_y) // reach_y) ** 2
    hollow = outward < 1500 + 36 * dice.hills(size, 6)[y, x]
    canvas.sector[y[hollow], x[hollow]] = floors[plot[hollow]]
    _dig_tunnels(canvas, take(plots, doors.plot), doors, floors[doors.plot], dice)
    for _ in range(2):  # wear away the pockets and spurs that noise leaves
        crowd = sum(
            np.roll(canvas.sector != NONE, way, axis) * 1 for way in (1, -1) for axis in (0, 1)
        )
        canvas.sector[crowd < 2] = NONE
    canvas.sector += (canvas.sector != NONE) * (dice.hills(size, 4) // 86).astype(np.int32)
    canvas.slanted[:] = True
    canvas.rough[:] = dice.hills(size, 7) > 115
    x, y = (each[:1] for each in plots.middle)
    canvas.tidy(int(x[0]), int(y[0]))
    return canvas.draft(dice, int(x[0]), int(y[0]))


def _dig_tunnels(canvas: Canvas, plots: Boxes, doors: Doors, sectors: Wide, dice: Dice) -> None:
    middle_x, middle_y = plots.middle
    length = np.abs(middle_x - doors.x) + np.abs(middle_y - doors.y) + 1
    door, step = np.repeat(np.arange(len(length)), length + 1), runs(0 * length, length + 1)
    whole = length[door]
    bend = dice.between(-8, 8, len(length))[door] * step * (whole - step) // whole**2
    x = (
        doors.x[door]
        + (middle_x - doors.x)[door] * step // whole
        + bend * (1 - doors.upright[door])
    )
    y = doors.y[door] + (middle_y - doors.y)[door] * step // whole + bend * doors.upright[door]
    canvas.paint(around(x, y, 3), sectors=sectors[door], over=False)
