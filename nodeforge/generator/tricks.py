"""The family of mappers' tricks: a labyrinth with an odd little square in each room."""

import numpy as np

from nodeforge.core.arrays import NONE, Wide, concatenate, take
from nodeforge.generator.canvas import Canvas
from nodeforge.generator.dice import Dice
from nodeforge.generator.draft import Draft, Linedefs, Thing, linedefs
from nodeforge.generator.stress import labyrinth
from nodeforge.generator.tracing import trace

# The tricks, which the rooms take in turn.
_SELF_REFERENCING = 0
_UNCLOSED = 1
_OVERLAPPING = 2
_POLYOBJECT = 3
_TRICK_COUNT = 4

_MAX_POLYOBJECTS = 32
_ANCHOR = 9300  # ZDoom's types of thing
_START_SPOT = 9301

# A polyobject is drawn in a closet of its own. The closets are in a row south of the labyrinth.
_CLOSET_PITCH = 96
_CLOSET_Y = -96
_CLOSET_HALF = 40


def tricks(size: int, dice: Dice, polyobjects: bool = True) -> Draft:
    """Draw rooms that each hold one trick.

    In turn: a self-referencing sector, an unclosed one, overlapping lines, and a polyobject.
    """
    canvas, rooms = labyrinth(size, dice, pitch=8, passage=3)
    draft = trace(canvas, dice, start_x=2, start_y=2)

    # Each trick's square is the room's middle tile. These are the centres, in units.
    half = canvas.tile // 2
    tile_x, tile_y = rooms.middle
    x = tile_x * canvas.tile + half
    y = tile_y * canvas.tile + half

    trick = np.arange(len(x)) % _TRICK_COUNT
    odd_lines = _odd_squares(canvas, x, y, trick)

    most = _MAX_POLYOBJECTS if polyobjects else 0
    spots = np.flatnonzero(trick == _POLYOBJECT)[:most]
    closet_lines, things = _polyobjects(canvas, x[spots], y[spots])

    return Draft(concatenate([draft.lines, odd_lines, closet_lines]), draft.start, things)


def _odd_squares(canvas: Canvas, x: Wide, y: Wide, trick: Wide) -> Linedefs:
    """Return the lines of the rooms' self-referencing, unclosed and overlapping squares."""
    half = canvas.tile // 2
    room = np.arange(len(x))
    inside = canvas.new_sectors(len(x))
    self_referencing = _squares(x, y, half, front=inside, back=inside)
    plinths = _squares(x, y, half, front=inside, back=room)

    # An unclosed plinth lacks its first line, and an overlapping one has it twice.
    trick_of_line = trick.repeat(4)
    is_first = np.arange(len(trick_of_line)) % 4 == 0
    unclosed = trick_of_line == _UNCLOSED
    overlapping = trick_of_line == _OVERLAPPING

    return concatenate(
        [
            take(self_referencing, trick_of_line == _SELF_REFERENCING),
            take(plinths, overlapping | (unclosed & ~is_first)),
            take(plinths, overlapping & is_first),
        ]
    )


def _polyobjects(canvas: Canvas, x: Wide, y: Wide) -> tuple[Linedefs, tuple[Thing, ...]]:
    """Return a square polyobject in a closet for each point, and things that move it there."""
    numbers = np.arange(1, len(x) + 1)
    closets = canvas.new_sectors(len(x))
    closet_x = _CLOSET_PITCH * numbers
    closet_y = np.full(len(x), _CLOSET_Y)
    walls = _squares(closet_x, closet_y, _CLOSET_HALF, front=closets, back=NONE)

    # A polyobject faces outward, so its lines are turned round. The first carries its number.
    inward = _squares(closet_x, closet_y, canvas.tile // 2, front=closets, back=NONE)
    outward = inward._replace(x1=inward.x2, y1=inward.y2, x2=inward.x1, y2=inward.y1)
    outward.polyobject[::4] = numbers

    anchors = _numbered_things(closet_x, closet_y, _ANCHOR)
    start_spots = _numbered_things(x, y, _START_SPOT)
    return concatenate([walls, outward]), (*anchors, *start_spots)


def _numbered_things(x: Wide, y: Wide, kind: int) -> list[Thing]:
    """Return a thing at each point. Its angle is the number of its polyobject, from 1."""
    points = zip(x.tolist(), y.tolist(), strict=True)
    return [Thing(x, y, angle=number, type=kind) for number, (x, y) in enumerate(points, 1)]


def _squares(x: Wide, y: Wide, half: int, front: Wide | int, back: Wide | int) -> Linedefs:
    """Return four clockwise lines round each point, so with their fronts inside."""
    # A row for each square, and a column for each corner from the south-west.
    x1 = x[:, None] + half * np.array([-1, -1, 1, 1])
    y1 = y[:, None] + half * np.array([-1, 1, 1, -1])
    x2 = np.roll(x1, -1, axis=1)
    y2 = np.roll(y1, -1, axis=1)
    return linedefs(x1, y1, x2, y2, np.reshape(front, (-1, 1)), np.reshape(back, (-1, 1)))
