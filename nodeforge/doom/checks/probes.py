"""Probe points: the sector that the tree gives them, against the one that ray casting does.

A ray is cast four ways from each point, and each sees the side of some line. If all four sides
name one sector, the point is in it, and the tree must say the same. Other points are dropped.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, concatenate, take
from nodeforge.core.findings import Description, finding, findings
from nodeforge.core.jit import kernel, step
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.grid import LineGrid, Trace, clearance, first_hit
from nodeforge.doom.checks.positions import position
from nodeforge.doom.checks.samples import probe_count
from nodeforge.doom.model.level import Level, Lines, Points, sector_of
from nodeforge.doom.model.locate import locate, subsector_sectors
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import UNIT, place
from nodeforge.reports import Finding

CLEAR = 2 * UNIT
"""Nearer a line than this, a point may be misplaced by rounding alone."""

# A tree that misplaces more than this share of the points is not this map's. Released maps stay
# far below it, and a lower value would call a map broken for one bad room.
_SCRAMBLED_SHARE = 0.25

_PLAYER_START = 1
_PLAYER_HEIGHT = 56

_BESIDE = CLEAR + 2  # a hair more, so that the point is still clear once it is rounded
_ON_A_LINE = UNIT / 256  # a point this near belongs to neither side

# Nearly axial, but skewed so as to miss the vertices that axial rays would run into.
RAYS = ((1.0, 0.0137), (-0.0171, 1.0), (-1.0, -0.0113), (0.0193, -1.0))


class Probes(NamedTuple):
    """One row per point whose sector all four rays agree on."""

    points: Points
    sector: Indices
    clearance: Floats  # the distance to the nearest line, up to CLEAR


def probes_of(level: Level, grid: LineGrid) -> Probes:
    """Find the true sector of every thing, of a point beside every side, and of random points."""
    things = Points(level.things.x, level.things.y)
    points = concatenate([things, _beside_lines(level), _random_points(level)])
    return probes_at(level, grid, points)


def probes_at(level: Level, grid: LineGrid, points: Points) -> Probes:
    """Find the true sector of each point. Those in the void, or in doubt, are left out."""
    sectors, clearances = sectors_at(level, grid, points)
    settled = (sectors != NONE) & (clearances > _ON_A_LINE)
    return Probes(take(points, settled), sectors[settled], clearances[settled])


def sectors_at(level: Level, grid: LineGrid, points: Points) -> tuple[Indices, Floats]:
    """Return the sector that four rays agree on for each point, or NONE, and its clearance."""
    sectors = np.empty(len(points.x), np.int32)
    clearances = np.empty(len(points.x))
    _cast(level.lines, grid, points, sectors, clearances)
    return sectors, clearances


def _random_points(level: Level) -> Points:
    """Scatter points over the map's bounds: the same ones on every run."""
    west, south, east, north = level.bounds
    random = np.random.Generator(np.random.PCG64(level.line_count))

    lows = [[west], [south]]
    highs = [[east + 1], [north + 1]]
    x, y = random.integers(lows, highs, (2, probe_count(level.line_count)))
    return Points(x, y)


def _beside_lines(level: Level) -> Points:
    """Return a point just off the middle of every side."""
    exists = level.side_sectors[:-1] != NONE  # the last entry stands for minisegs
    sides = np.flatnonzero(exists & level.has_length.repeat(2))

    lines = take(level.lines, line_of(sides))
    dx = (lines.x2 - lines.x1).astype(np.float64)
    dy = (lines.y2 - lines.y1).astype(np.float64)

    # (dy, -dx) points to a line's right, which is its front.
    scale = np.where(is_back(sides), -1, 1) * _BESIDE / np.hypot(dx, dy)
    x = lines.x1 + dx / 2 + dy * scale
    y = lines.y1 + dy / 2 - dx * scale
    return Points(np.rint(x).astype(np.int64), np.rint(y).astype(np.int64))


@step
def _agreed_sector(lines: Lines, grid: LineGrid, x: int, y: int) -> int:
    """Return the sector that all four rays from a point see, or NONE."""
    agreed = NONE
    for dx, dy in RAYS:
        _, side = first_hit(lines, grid, Trace(float(x), float(y), dx, dy), 0.0)
        seen = NONE if side == NONE else sector_of(lines, side)
        if seen == NONE:
            return NONE
        if agreed != NONE and seen != agreed:
            return NONE
        agreed = seen
    return agreed


@kernel
def _cast(
    lines: Lines, grid: LineGrid, points: Points, sectors: Indices, clearances: Floats
) -> None:
    """Fill in each point's sector and, if it has one, its clearance."""
    for point in range(len(points.x)):
        x = points.x[point]
        y = points.y[point]
        sector = _agreed_sector(lines, grid, x, y)

        sectors[point] = sector
        clearances[point] = 0.0 if sector == NONE else clearance(lines, grid, x, y, CLEAR)


def check_probes(
    level: Level, tree: Tree, arithmetic: int, probes: Probes, unsound: Flags
) -> tuple[list[Finding], int]:
    """Look the probes up in the tree. Return the findings, and how many are misplaced."""
    subsectors = locate(tree, probes.points, arithmetic)
    by_tree = subsector_sectors(level, tree)[subsectors]
    wrong = by_tree != probes.sector
    wrong_count = int(wrong.sum())

    # No builder can be blamed for rounding, or for a sector whose lines leave its extent open.
    excused = (probes.clearance < CLEAR) | unsound[by_tree] | unsound[probes.sector]

    def describe(probe: int) -> Description:
        x = probes.points.x[probe]
        y = probes.points.y[probe]
        truth = f"the point {place(x, y)} is in sector {probes.sector[probe]}"
        share = f"{wrong_count:,} of {len(wrong):,} points are misplaced"
        return f"{truth}, but the tree puts it in sector {by_tree[probe]} ({share})", position(x, y)

    found = _check_playable(level, probes, by_tree, ~excused)
    found += findings(kinds.WRONG_SECTOR, wrong & ~excused, describe)
    found += findings(kinds.DOUBTFUL_SECTOR, wrong & excused, describe)
    return found, wrong_count


def _check_playable(level: Level, probes: Probes, by_tree: Indices, judged: Flags) -> list[Finding]:
    """Find whether the tree misplaces so much, or so badly, that the map cannot be played."""
    floor = level.sectors.floor
    ceiling = level.sectors.ceiling
    differs = floor[by_tree] != floor[probes.sector]
    differs |= ceiling[by_tree] != ceiling[probes.sector]
    harmed = judged & differs & (by_tree != NONE)

    share = harmed.sum() / max(len(harmed), 1)
    if share > _SCRAMBLED_SHARE:
        message = f"the tree gives the wrong floor or ceiling to {share:.0%} of the points tried"
        return [finding(kinds.SCRAMBLED_TREE, message)]

    # The player takes the last start. Any earlier one is a voodoo doll.
    starts = np.flatnonzero(level.things.type == _PLAYER_START)
    if not len(starts):
        return []

    x = level.things.x[starts[-1]]
    y = level.things.y[starts[-1]]
    is_low = ceiling - floor < _PLAYER_HEIGHT
    at_start = (probes.points.x == x) & (probes.points.y == y)
    if not (at_start & harmed & is_low[by_tree] & ~is_low[probes.sector]).any():
        return []

    message = f"the tree puts the player's start, at {place(x, y)}, in a sector too low to move in"
    return [finding(kinds.SCRAMBLED_TREE, message, position(x, y))]
