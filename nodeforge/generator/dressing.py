"""Dressing a draft: vertices, sectors with heights and textures, an exit and a player."""

import numpy as np

from nodeforge.core.arrays import NONE, Wide
from nodeforge.core.lookup import point_key
from nodeforge.doom.formats.source_maps import THOUSANDTHS, NewMap
from nodeforge.generator.dice import Dice, scramble
from nodeforge.generator.draft import Draft, Linedefs, Thing

_PLAYER = 1  # the type of thing
_FLAT_SIZE = 64  # units
_NORTH_OF_CLOSETS = -50  # the polyobjects' closets all lie south of this y

# Wall, floor and ceiling, from Freedoom's phase 2.
_LOOKS = np.array(
    [
        (b"STARTAN2", b"FLOOR4_8", b"CEIL3_5"),
        (b"BRICK7", b"FLAT5_4", b"FLAT1"),
        (b"STONE2", b"FLOOR0_3", b"CEIL5_1"),
        (b"BROWN1", b"FLOOR7_1", b"FLAT10"),
        (b"ROCK3", b"RROCK11", b"F_SKY1"),
    ]
)


def dressed(draft: Draft, dice: Dice, fractions: bool) -> NewMap:
    """Make a playable map of a draft, centred on the origin."""
    x, y, v1, v2 = _number_vertices(draft.lines)
    front, back, sector_count = _number_sectors(draft.lines)

    middle_x = _middle(x)
    middle_y = _middle(y)
    x = THOUSANDTHS * (x - middle_x)
    y = THOUSANDTHS * (y - middle_y)
    if fractions:  # by coordinate, so that axial lines stay axial
        x += scramble(x, dice.salt()) % THOUSANDTHS
        y += scramble(y, dice.salt()) % THOUSANDTHS

    start_x, start_y = draft.start
    player = Thing(start_x, start_y, angle=45, type=_PLAYER)
    things = np.array([player, *draft.things]) - [middle_x, middle_y, 0, 0]

    # Floors differ by at most 24 units, so the player can step anywhere.
    floor = 8 * dice.between(0, 3, sector_count)
    ceiling = 16 * dice.between(8, 14, sector_count)
    look = dice.between(0, len(_LOOKS) - 1, sector_count)
    light = 16 * dice.between(8, 13, sector_count)
    wall, floor_flat, ceiling_flat = _LOOKS[look].T

    return NewMap(
        x=x,
        y=y,
        v1=v1,
        v2=v2,
        front=front,
        back=back,
        polyobject=draft.lines.polyobject,
        exit_line=_exit_line(draft),
        floor=floor,
        ceiling=ceiling,
        light=light,
        floor_flat=floor_flat,
        ceiling_flat=ceiling_flat,
        wall=wall,
        things=things,
    )


def _number_vertices(lines: Linedefs) -> tuple[Wide, Wide, Wide, Wide]:
    """Return x and y of the distinct ends, and each line's first and second vertex."""
    x = np.append(lines.x1, lines.x2)
    y = np.append(lines.y1, lines.y2)
    _, first_use, vertex = np.unique(point_key(y, x), return_index=True, return_inverse=True)
    v1, v2 = vertex.reshape(2, -1)
    return x[first_use], y[first_use], v1, v2


def _number_sectors(lines: Linedefs) -> tuple[Wide, Wide, int]:
    """Number the sectors from 0 without gaps. Return each line's front and back, and the count."""
    # NONE is put in to be sure that it has rank 0. Taking 1 from every rank then restores it.
    labels = np.concatenate([[NONE], lines.front, lines.back])
    distinct, rank = np.unique(labels, return_inverse=True)
    front, back = rank[1:].reshape(2, -1) - 1
    return front, back, len(distinct) - 1


def _middle(coordinates: Wide) -> int:
    """Return the middle of their range, rounded down so that flats stay aligned with tiles."""
    middle = int(coordinates.min() + coordinates.max()) // 2
    return middle // _FLAT_SIZE * _FLAT_SIZE


def _exit_line(draft: Draft) -> int:
    """Choose the one-sided line that is furthest from the start."""
    lines = draft.lines
    usable = lines.back == NONE
    if draft.things:  # it has polyobjects, whose closets the player cannot reach
        usable &= lines.y1 > _NORTH_OF_CLOSETS

    start_x, start_y = draft.start
    distance = np.abs(lines.x1 - start_x) + np.abs(lines.y1 - start_y)
    return int(np.argmax(np.where(usable, distance, 0)))
