"""Sectors whose extent the lines do not settle. No builder can cure these."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices
from nodeforge.core.findings import findings
from nodeforge.core.jit import kernel
from nodeforge.core.lookup import Lookup, empty_lookup, intern, point_key
from nodeforge.doom.checks.clashes import Clashes
from nodeforge.doom.checks.grid import LineGrid, Trace, first_hit
from nodeforge.doom.model.effects import NO_SEGS
from nodeforge.doom.model.geometry import length
from nodeforge.doom.model.level import Level, Lines, ray_of, sector_of
from nodeforge.doom.model.units import place
from nodeforge.reports import Finding


def open_ends(level: Level) -> Indices:
    """Return, for each sector, a vertex where its outline breaks off, or NONE."""
    known, balance = empty_lookup(4 * level.line_count), np.zeros(4 * level.line_count, np.int32)
    vertices = np.full(level.sector_count, NONE, np.int32)
    _find_open_ends(level.lines, known, balance, vertices)
    return vertices


@kernel
def _find_open_ends(lines: Lines, known: Lookup, balance: Indices, vertices: Indices) -> None:
    """In a closed sector, as many of its sides leave each point as arrive there."""
    for counting in (True, False):
        for corner in range(4 * len(lines.x1)):
            line, sector, second = corner >> 2, sector_of(lines, corner >> 1), corner & 1
            if sector == NONE:
                continue
            x, y = (lines.x2[line], lines.y2[line]) if second else (lines.x1[line], lines.y1[line])
            entry = intern(known, point_key(x, y), sector, corner)
            if counting:
                balance[entry] += 1 if second == (corner >> 1) & 1 else -1
            elif balance[entry] and vertices[sector] == NONE:
                vertices[sector] = lines.v2[line] if second else lines.v1[line]


def unclosed_findings(level: Level, ends: Indices) -> list[Finding]:
    def describe(sector: int) -> tuple[str, tuple[float, float]]:
        at = level.vertices.x[ends[sector]], level.vertices.y[ends[sector]]
        return f"sector {sector} is not closed at vertex {ends[sector]} {place(*at)}", at

    return findings("warning", "unclosed-sector", ends != NONE, describe)


def unsound_sectors(level: Level, grid: LineGrid, clashes: Clashes, ends: Indices) -> Flags:
    """Flag the sectors whose extent the lines do not settle, so that it depends on the tree."""
    unsound = np.append(ends != NONE, False)
    involved = np.concatenate(
        [clashes.one, clashes.other, np.flatnonzero(level.lines_with(NO_SEGS))]
    )
    unsound[level.lines.front[involved]] = unsound[level.lines.back[involved]] = True
    _flag_disagreements(level.lines, grid, unsound)
    return unsound[:-1]


@kernel
def _flag_disagreements(lines: Lines, grid: LineGrid, unsound: Flags) -> None:
    """Look straight out from every side: the side seen should name the same sector."""
    for each in range(2 * len(lines.x1)):
        x, y, dx, dy = ray_of(lines, each >> 1)
        if sector_of(lines, each) == NONE or (dx == 0 and dy == 0):
            continue
        scale = (-1.0 if each & 1 else 1.0) / length(dx, dy)
        trace = Trace(x + 0.4871 * dx, y + 0.4871 * dy, scale * dy, -scale * dx)
        _, seen = first_hit(lines, grid, trace, 0.25)
        opposite = NONE if seen == NONE else sector_of(lines, seen)
        if opposite != sector_of(lines, each):
            unsound[opposite] = unsound[sector_of(lines, each)] = True
