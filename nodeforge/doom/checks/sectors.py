"""Unsound sectors: those whose extent the lines do not settle. No builder can cure these."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, Wide
from nodeforge.core.findings import Description, findings
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, intern, point_key
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.clashes import Clashes
from nodeforge.doom.checks.grid import LineGrid, Trace, first_hit
from nodeforge.doom.checks.positions import position
from nodeforge.doom.model.effects import NO_SEGS
from nodeforge.doom.model.geometry import length
from nodeforge.doom.model.level import Level, Lines, ray_of, sector_of
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.units import place
from nodeforge.reports import Finding

_SHOWN = 3  # in the warning of a build
_SCRAMBLER = 0x2545F4914F6CDD1D  # any large odd number will do
_START, _END = range(2)  # of a linedef
_OFF_MIDDLE = 0.4871  # a share of a line; from its very middle, rays would run into vertices
_PAST_OWN_LINE = 0.25  # 65536ths of a unit: enough that a ray misses the line it starts on


def open_ends(level: Level) -> Indices:
    """Return, for each sector, a vertex where its outline breaks off, or NONE."""
    most_corners = 4 * level.line_count  # two ends of two sides
    corners = empty_lookup(most_corners)
    balance = np.zeros(most_corners, np.int32)

    vertices = np.full(level.sector_count, NONE, np.int32)
    _find_open_ends(level.lines, corners, balance, vertices)
    return vertices


@step
def _corner_at(lines: Lines, corners: Lookup, side: int, end: int) -> int:
    """Return a number that all sides of this side's sector share at this end's point."""
    line = line_of(side)
    x = lines.x2[line] if end == _END else lines.x1[line]
    y = lines.y2[line] if end == _END else lines.y1[line]

    unused_number = 2 * side + end
    return intern(corners, point_key(x, y), sector_of(lines, side), unused_number)


@kernel
def _find_open_ends(lines: Lines, corners: Lookup, balance: Indices, vertices: Indices) -> None:
    """Note the first vertex of each sector that its sides leave and reach unequally often."""
    side_count = 2 * len(lines.x1)

    for side in range(side_count):
        if sector_of(lines, side) == NONE:
            continue

        # A back side runs from its linedef's end to its start.
        leaving = -1 if is_back(side) else 1
        balance[_corner_at(lines, corners, side, _START)] += leaving
        balance[_corner_at(lines, corners, side, _END)] -= leaving

    for side in range(side_count):
        sector = sector_of(lines, side)
        if sector == NONE or vertices[sector] != NONE:
            continue

        if balance[_corner_at(lines, corners, side, _START)]:
            vertices[sector] = lines.v1[line_of(side)]
        elif balance[_corner_at(lines, corners, side, _END)]:
            vertices[sector] = lines.v2[line_of(side)]


def unclosed_findings(level: Level, ends: Indices) -> list[Finding]:
    """Describe the sectors that have an open end."""

    def describe(sector: int) -> Description:
        vertex = ends[sector]
        x = level.vertices.x[vertex]
        y = level.vertices.y[vertex]
        return f"sector {sector} is not closed at vertex {vertex} {place(x, y)}", position(x, y)

    return findings(kinds.UNCLOSED_SECTOR, ends != NONE, describe)


def unclosed_warnings(level: Level) -> list[str]:
    """Return one warning that sums up the map's unclosed sectors for a build, or none."""
    if _all_outlines_balance(level.lines, np.zeros(level.sector_count + 1, np.int64)):
        return []

    ends = open_ends(level)
    shown = [each.message for each in unclosed_findings(level, ends)[:_SHOWN]]
    more = np.count_nonzero(ends != NONE) - len(shown)
    if more:
        shown.append(f"`nodeforge check` finds {more} more")
    return ["; ".join(shown) + "."]


@step
def _scrambled(x: int, y: int) -> int:
    """Return a hash of a point, such that a sum of them is 0 only by rare chance."""
    key = point_key(x, y) * _SCRAMBLER
    return (key ^ (key >> 32)) * _SCRAMBLER


@kernel
def _all_outlines_balance(lines: Lines, sums: Wide) -> bool:
    """Tell, far sooner than `open_ends`, whether every sector is closed.

    Each side adds its start's hash to its sector's sum, and takes away its end's. A closed outline
    leaves nothing. The last of the `sums` takes the missing sides.
    """
    for line in range(len(lines.x1)):
        start = _scrambled(lines.x1[line], lines.y1[line])
        end = _scrambled(lines.x2[line], lines.y2[line])
        sums[lines.front[line]] += start - end
        sums[lines.back[line]] += end - start

    for sector in range(len(sums) - 1):
        if sums[sector] != 0:
            return False
    return True


def unsound_sectors(level: Level, grid: LineGrid, clashes: Clashes, ends: Indices) -> Flags:
    """Flag the sectors whose extent the lines do not settle, so that it depends on the tree."""
    # One more flag at the end takes what is written for a sector of NONE.
    unsound = np.append(ends != NONE, False)

    without_segs = np.flatnonzero(level.lines_with(NO_SEGS))
    doubtful_lines = np.concatenate([clashes.one, clashes.other, without_segs])
    unsound[level.lines.front[doubtful_lines]] = True
    unsound[level.lines.back[doubtful_lines]] = True

    _flag_disagreements(level.lines, grid, unsound)
    return unsound[:-1]


@kernel
def _flag_disagreements(lines: Lines, grid: LineGrid, unsound: Flags) -> None:
    """Look straight out from every side, and flag both sectors if the side seen names another."""
    for side in range(2 * len(lines.x1)):
        sector = sector_of(lines, side)
        x, y, dx, dy = ray_of(lines, line_of(side))
        if sector == NONE or (dx == 0 and dy == 0):
            continue

        # (dy, -dx) points to a line's right, which is its front.
        direction = -1.0 if is_back(side) else 1.0
        scale = direction / length(dx, dy)
        trace = Trace(x + _OFF_MIDDLE * dx, y + _OFF_MIDDLE * dy, scale * dy, -scale * dx)

        _, seen = first_hit(lines, grid, trace, _PAST_OWN_LINE)
        opposite = NONE if seen == NONE else sector_of(lines, seen)
        if opposite != sector:
            unsound[sector] = True
            unsound[opposite] = True
