"""Ornaments finer than a tile: columns, floor patterns and round flights of steps.

An ornament is one outline, drawn at several sizes about one middle. The band between two of these
rings is a sector, or is cut into several by spokes. Every outline is in full view of its middle,
so the rings cannot cross.

    +-----------+
    | \\   1   / |
    |  +-----+  |      two rings, with four spokes in the band between them
    |2 |  5  | 4|
    |  +-----+  |
    | /   3   \\ |
    +-----------+
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Wide, concatenate
from nodeforge.generator.canvas import Canvas
from nodeforge.generator.dice import Dice
from nodeforge.generator.draft import Linedefs, linedefs


class Motif(NamedTuple):
    """The design of an ornament, at any size."""

    outline: Floats  # rows of x and y from -1 to 1, anticlockwise
    rings: tuple[int, ...]  # in percent of the ornament's radius, from the outermost
    parts: tuple[int, ...]  # sectors in each band; each number divides the outline's corners
    solid: bool = False  # whether the innermost ring is a wall
    ragged: int = 0  # the percentage by which a corner may be drawn in


class Sites(NamedTuple):
    """One row per ornament. All within its radius, along both axes, must be one sector."""

    x: Wide  # a corner of tiles
    y: Wide
    radius: Wide  # in units


def _fourfold(*quarter: tuple[float, float]) -> Floats:
    """Return the outline that has these corners, and the same again after each right angle."""
    x, y = np.array(quarter, np.float64).T
    return np.column_stack([np.concatenate([x, -y, -x, y]), np.concatenate([y, x, -y, -x])])


def _rounder(circle: Floats) -> Floats:
    """Double a circle's corners. Every machine rounds a square root alike, unlike a sine."""
    x, y = (circle + np.roll(circle, -1, axis=0)).T
    length = np.sqrt(x * x + y * y)
    return np.column_stack([circle, x / length, y / length]).reshape(-1, 2)


SQUARE = _fourfold((1, 1))
DIAMOND = _fourfold((1, 0))
OCTAGON = _fourfold((1, 0.5), (0.5, 1))
CROSS = _fourfold((1, 0.5), (0.5, 0.5), (0.5, 1))
STAR = _fourfold((1, 0), (0.5, 0.25), (0.75, 0.75), (0.25, 0.5))
CIRCLE = _rounder(_rounder(DIAMOND))
FINE_CIRCLE = _rounder(CIRCLE)


def ornaments(canvas: Canvas, motif: Motif, sites: Sites, dice: Dice) -> Linedefs:
    """Return the lines of a motif at each site. Their sectors are new ones of the canvas."""
    # All of these are by site, ring and corner. A line runs from its corner to the next.
    x, y = _corners(canvas, motif, sites, dice)
    next_x = np.roll(x, -1, axis=2)
    next_y = np.roll(y, -1, axis=2)
    sectors = _sectors(canvas, motif, sites)
    outside = sectors[:, :-1]
    inside = sectors[:, 1:]

    # The rings run anticlockwise, so their fronts face out.
    rings = linedefs(x, y, next_x, next_y, front=outside, back=inside)

    # A spoke runs inward wherever a band changes its sector.
    ahead = inside[:, :-1]
    behind = np.roll(ahead, 1, axis=2)
    spokes = np.stack([x[:, :-1], y[:, :-1], x[:, 1:], y[:, 1:], ahead, behind])
    return concatenate([rings, linedefs(*spokes[:, ahead != behind])])


def _corners(canvas: Canvas, motif: Motif, sites: Sites, dice: Dice) -> tuple[Wide, Wide]:
    """Return x and y in units, by site, ring and corner."""
    shape = (len(sites.x), 1, len(motif.outline))
    percent = 100 - dice.between(0, motif.ragged, shape[0] * shape[2]).reshape(shape)

    ring_radius = np.outer(sites.radius, motif.rings) // 100
    reach = ring_radius[:, :, np.newaxis] * percent // 100

    across, up = motif.outline.T
    x = canvas.tile * sites.x.reshape(-1, 1, 1) + np.rint(reach * across).astype(np.int64)
    y = canvas.tile * sites.y.reshape(-1, 1, 1) + np.rint(reach * up).astype(np.int64)
    return x, y


def _sectors(canvas: Canvas, motif: Motif, sites: Sites) -> Wide:
    """Return sectors by site, band and corner. The ground comes first, and the middle last."""
    corner_count = len(motif.outline)
    parts = np.array([1, *motif.parts, 1])
    first_in_band = np.cumsum(parts) - parts
    part = np.outer(parts, np.arange(corner_count)) // corner_count

    per_site = int(parts.sum())
    first = canvas.new_sectors(per_site * len(sites.x))[::per_site]
    sectors: Wide = first.reshape(-1, 1, 1) + first_in_band[:, np.newaxis] + part

    sectors[:, 0] = canvas.sector[sites.y, sites.x][:, np.newaxis]
    if motif.solid:
        sectors[:, -1] = NONE
    return sectors
