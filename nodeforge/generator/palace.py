"""The family that imitates a large modern level: ornate halls and courts that see each other.

The plan is drawn in bays, so that the arches, columns and floor patterns of all halls line up.
From its wall inward, a hall has a trim, an aisle with columns, steps, and a terrace. The terrace is
either ribbed or set with ornaments.
"""

import numpy as np

from nodeforge.core.arrays import Wide, concatenate, runs, take
from nodeforge.generator.arcades import BAY, WALL, in_tiles, pierce_walls
from nodeforge.generator.canvas import Boxes, Canvas
from nodeforge.generator.dice import Dice
from nodeforge.generator.draft import Draft, Linedefs
from nodeforge.generator.ornaments import (
    CIRCLE,
    CROSS,
    DIAMOND,
    FINE_CIRCLE,
    OCTAGON,
    SQUARE,
    STAR,
    Motif,
    Sites,
    ornaments,
)
from nodeforge.generator.plots import cut_plots
from nodeforge.generator.tracing import trace

_TILE = 16  # units

# Sizes that give the same number of bays. Each is another layout, so the search for a number of
# lines has more to choose from.
_SIZES_PER_BAY = 10

_COLONNADE = 7  # tiles from a plot's border to the middles of its columns
_COLUMN_RADIUS = 32  # units, with the plinth
_STEPS = ((BAY - 2, 50), (BAY - 1, 75))  # tiles from a plot's border, and in how many halls of 100

_RIB = 2  # tiles from one rib to the next
_LARGEST_SPAN = 3  # bays across a centrepiece

_COLUMNS = (
    Motif(SQUARE, rings=(100, 75, 50), parts=(1, 1), solid=True),
    Motif(OCTAGON, rings=(100, 75, 50), parts=(1, 4), solid=True),
    Motif(SQUARE, rings=(75, 50), parts=(4,), solid=True),
    Motif(CROSS, rings=(75, 50), parts=(1,), solid=True),
)

# Each is set in the floor between two columns.
_INLAYS = (
    Motif(CIRCLE, rings=(75,), parts=()),
    Motif(SQUARE, rings=(50, 25), parts=(4,)),
    Motif(OCTAGON, rings=(50, 25), parts=(4,)),
)

# Each fills one bay.
_PATTERNS = (
    Motif(SQUARE, rings=(100, 90, 60, 50, 20, 10), parts=(1, 4, 1, 4, 1)),
    Motif(CIRCLE, rings=(70, 60), parts=(8,)),
    Motif(OCTAGON, rings=(60, 50, 20), parts=(1, 8)),
    Motif(CROSS, rings=(60, 40, 20), parts=(4, 1)),
    Motif(DIAMOND, rings=(100, 80, 30), parts=(4, 1)),
)

# Each fills several bays: a round flight of steps, a pavilion, a compass rose and a rockery.
_CENTREPIECES = (
    Motif(FINE_CIRCLE, rings=(100, 94, 88, 82, 50, 44), parts=(8, 8, 8, 16, 1)),
    Motif(OCTAGON, rings=(100, 95, 90, 70, 65, 60, 30, 25), parts=(8, 8, 1, 8, 8, 8, 1)),
    Motif(STAR, rings=(100, 88, 45, 30), parts=(1, 16, 4)),
    Motif(CIRCLE, rings=(100, 80, 55, 30), parts=(4, 2, 1), ragged=30),
)

# The ways to furnish a terrace, which the halls take in turn.
_RIBBED, _PATTERNED, _CENTRED = range(3)
_STYLES = np.array([_CENTRED, _PATTERNED, _RIBBED, _CENTRED, _PATTERNED])


def palace(size: int, dice: Dice) -> Draft:
    """Draw halls with colonnades and patterned floors, joined by arcades and flights of steps."""
    dice = Dice(dice.salt() + size)
    bay_count = size // _SIZES_PER_BAY

    plan = Canvas(bay_count + 2)
    bays, doors = cut_plots(plan, dice, least=4, most=12)
    plan.paint(bays)
    plots = in_tiles(bays)
    count = len(plots.west)

    canvas = Canvas(bay_count * BAY + 2)
    canvas.tile = _TILE
    halls = plots.inset(WALL)
    pierce_walls(canvas, plan, halls, doors, dice)

    # Each floor is painted over the last, and leaves a ring of it.
    terraces = plots.inset(BAY)
    has_terrace = terraces.shorter_side > 0
    canvas.paint(halls)
    canvas.paint(halls.inset(1))
    for inset, percent in _STEPS:
        canvas.paint(take(plots.inset(inset), has_terrace & dice.chance(percent, count)))
    canvas.paint(terraces)

    style = _STYLES[_in_turn(len(_STYLES), count, dice)]
    is_ribbed = has_terrace & (style == _RIBBED)
    _lay_ribs(canvas, take(terraces, is_ribbed), dice)
    canvas.mark(canvas.slanted, take(plots, is_ribbed | dice.chance(40, count)))

    patterned = take(terraces, has_terrace & (style == _PATTERNED))
    centred = take(terraces, has_terrace & (style == _CENTRED))
    spans = np.minimum(centred.shorter_side // BAY, _LARGEST_SPAN)
    aisled = take(plots, has_terrace)
    details = [
        *_adorn(canvas, _COLUMNS, *_along_aisles(aisled, margin=BAY), dice),
        *_adorn(canvas, _INLAYS, *_along_aisles(aisled, margin=BAY + BAY // 2), dice),
        *_adorn(canvas, _PATTERNS, *_squares(patterned, np.ones_like(patterned.west)), dice),
        *_adorn(canvas, _CENTREPIECES, *_squares(centred, spans), dice),
    ]

    # The middle of a corner bay is always free.
    draft = trace(canvas, dice, start_x=1 + BAY // 2, start_y=1 + BAY // 2)
    return draft._replace(lines=concatenate([draft.lines, *details]))


def _in_turn(choices: int, count: int, dice: Dice) -> Wide:
    """Go round the choices from a random one. Unlike throws, this gives every map the same mix."""
    return (dice.between(0, choices - 1, 1) + np.arange(count)) % choices


def _lay_ribs(canvas: Canvas, terraces: Boxes, dice: Dice) -> None:
    """Lay ribs across each terrace, in three lanes. Those of the middle lane are chevrons."""
    lengths = np.maximum(terraces.width, terraces.height)
    half_lane = dice.between(3, 8, len(lengths))

    y, x, terrace = canvas.tiles(terraces)
    east = x - terraces.west[terrace]
    north = y - terraces.south[terrace]
    runs_east = (terraces.width > terraces.height)[terrace]
    along = np.where(runs_east, east, north)
    across = np.where(runs_east, north, east) - terraces.shorter_side[terrace] // 2

    off_middle = np.where(across < 0, -1 - across, across)
    in_middle_lane = off_middle < half_lane[terrace]
    lane = np.where(in_middle_lane, 1, np.where(across < 0, 0, 2))
    rib = (along + off_middle * in_middle_lane) // _RIB

    # The chevrons reach past the last straight rib, by less than a bay.
    per_terrace = 3 * (int(lengths.max(initial=0)) + BAY) // _RIB
    first = canvas.new_sectors(per_terrace * len(lengths))[::per_terrace]
    canvas.sector[y, x] = first[terrace] + 3 * rib + lane


def _along_aisles(plots: Boxes, margin: int) -> tuple[Sites, Wide]:
    """Return sites a bay apart by both longer walls, and the plot of each.

    The first and last are `margin` tiles from the plot's ends.
    """
    counts = (np.maximum(plots.width, plots.height) - 2 * margin) // BAY + 1
    plot = np.repeat(np.arange(len(counts)), counts)
    along = margin + BAY * runs(np.zeros_like(counts), counts)

    own = take(plots, plot)
    rows = own.inset(_COLONNADE)
    runs_east = own.width > own.height
    x = np.where(runs_east, own.west + along, [rows.west, rows.east]).ravel()
    y = np.where(runs_east, [rows.south, rows.north], own.south + along).ravel()
    return Sites(x, y, np.full_like(x, _COLUMN_RADIUS)), np.tile(plot, 2)


def _squares(terraces: Boxes, spans: Wide) -> tuple[Sites, Wide]:
    """Fit squares of `spans` bays in each terrace. Return their sites, and the terrace of each."""
    pitch = spans * BAY
    columns = terraces.width // pitch
    rows = terraces.height // pitch
    counts = columns * rows

    terrace = np.repeat(np.arange(len(counts)), counts)
    row, column = np.divmod(runs(np.zeros_like(counts), counts), columns[terrace])

    # The squares share out the room that is left over.
    own = take(terraces, terrace)
    x = own.west + (2 * column + 1) * own.width // (2 * columns[terrace])
    y = own.south + (2 * row + 1) * own.height // (2 * rows[terrace])
    radius = (pitch[terrace] // 2 - 1) * _TILE
    return Sites(x, y, radius), terrace


def _adorn(
    canvas: Canvas, motifs: tuple[Motif, ...], sites: Sites, hall: Wide, dice: Dice
) -> list[Linedefs]:
    """Draw an ornament at each site. Those of one hall have the same motif."""
    choice = _in_turn(len(motifs), int(hall.max(initial=0)) + 1, dice)[hall]
    return [
        ornaments(canvas, motif, take(sites, choice == number), dice)
        for number, motif in enumerate(motifs)
    ]
