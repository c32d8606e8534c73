"""Probe points: the sector that the tree gives them, against the one that ray casting does."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, concatenate, take
from nodeforge.core.findings import findings
from nodeforge.core.jit import kernel
from nodeforge.doom.checks.grid import LineGrid, Trace, clearance, first_hit
from nodeforge.doom.model.level import Level, Lines, Points, sector_of
from nodeforge.doom.model.locate import locate, subsector_sectors
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import UNIT, place
from nodeforge.reports import Finding

RANDOM_PROBES = 20_000
CLEAR = 2 * UNIT
_ON_A_LINE = UNIT / 256

# Nearly axial, but skewed so as to miss the vertices that axial rays would run into.
_RAYS = ((1.0, 0.0137), (-0.0171, 1.0), (-1.0, -0.0113), (0.0193, -1.0))


class Probes(NamedTuple):
    """Points whose sector all four rays agree on."""

    points: Points
    sector: Indices
    clearance: Floats


def probes_of(level: Level, grid: LineGrid) -> Probes:
    west, south, east, north = level.bounds
    random = np.random.Generator(np.random.PCG64(level.line_count))
    x, y = random.integers([[west], [south]], [[east + 1], [north + 1]], (2, RANDOM_PROBES))
    things = Points(level.things.x, level.things.y)
    points = concatenate([things, _beside_lines(level), Points(x, y)])
    sectors, clearances = np.empty(len(points.x), np.int32), np.empty(len(points.x))
    _cast(level.lines, grid, points, sectors, clearances)
    settled = (sectors != NONE) & (clearances > _ON_A_LINE)
    return Probes(take(points, settled), sectors[settled], clearances[settled])


def _beside_lines(level: Level) -> Points:
    sides = np.flatnonzero((level.side_sectors[:-1] != NONE) & level.has_length.repeat(2))
    x1, y1, x2, y2 = take(level.lines, sides >> 1)[:4]
    dx, dy = (x2 - x1).astype(np.float64), (y2 - y1).astype(np.float64)
    scale = np.where(sides & 1, -1, 1) * (CLEAR + 2) / np.hypot(dx, dy)
    x, y = np.rint([x1 + dx / 2 + dy * scale, y1 + dy / 2 - dx * scale]).astype(np.int64)
    return Points(x, y)


@kernel
def _cast(lines: Lines, grid: LineGrid, points: Points, sectors: Indices, clear: Floats) -> None:
    for point in range(len(points.x)):
        x, y, sector = points.x[point], points.y[point], NONE
        for turn, (dx, dy) in enumerate(_RAYS):
            _, side = first_hit(lines, grid, Trace(float(x), float(y), dx, dy), 0.0)
            seen = NONE if side == NONE else sector_of(lines, side)
            sector = seen if turn == 0 or seen == sector else NONE
            if sector == NONE:
                break
        sectors[point] = sector
        clear[point] = 0.0 if sector == NONE else clearance(lines, grid, x, y, CLEAR)


def check_probes(
    level: Level, tree: Tree, arithmetic: int, probes: Probes, unsound: Flags
) -> tuple[list[Finding], int]:
    """Return the findings, and how many probes are misplaced."""
    found = subsector_sectors(level, tree)[locate(tree, probes.points, arithmetic)]
    wrong = found != probes.sector
    excused = (probes.clearance < CLEAR) | unsound[found] | unsound[probes.sector]

    def describe(probe: int) -> tuple[str, tuple[float, float]]:
        at = probes.points.x[probe], probes.points.y[probe]
        return (
            f"the point {place(*at)} is in sector {probes.sector[probe]}, "
            f"but the tree puts it in sector {found[probe]}"
        ), at

    return [
        *findings("fault", "wrong-sector", wrong & ~excused, describe),
        *findings("warning", "doubtful-sector", wrong & excused, describe),
    ], int(wrong.sum())
