"""Unsound sectors: those whose extent the lines do not settle. No builder can cure these."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, wide
from nodeforge.core.findings import Description, findings
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, intern, point_key
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.clashes import Clashes
from nodeforge.doom.checks.grid import LineGrid, Trace, first_hit
from nodeforge.doom.checks.positions import position, summed_up
from nodeforge.doom.model.effects import NO_SEGS
from nodeforge.doom.model.geometry import length
from nodeforge.doom.model.level import Level, Lines, ray_of, sector_of
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.units import place
from nodeforge.reports import Finding, Message

_LONGEST_CHAIN = 32  # of corners at a vertex; a map with more is left to `open_ends`
_START, _END = range(2)  # of a linedef
_OFF_MIDDLE = 0.4871  # a share of a line; from its very middle, rays would run into vertices
_PAST_OWN_LINE = 0.25  # 65536ths of a unit: enough that a ray misses the line it starts on


class _Corners(NamedTuple):
    """A row for each sector at each vertex. Those of one vertex form a chain."""

    first: Indices  # by vertex: a row, or NONE
    following: Indices  # this and the rest are by row
    sector: Indices
    balance: Indices  # how many more of the sector's sides leave the vertex than reach it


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


def unclosed_warnings(level: Level) -> list[Message]:
    """Return one warning that sums up the map's unclosed sectors for a build, or none."""
    first = np.full(len(level.vertices.x), NONE, np.int32)
    following, sector, balance = np.empty((3, 4 * level.line_count), np.int32)
    if _all_outlines_balance(level.lines, _Corners(first, following, sector, balance)):
        return []

    ends = open_ends(level)
    if (ends == NONE).all():
        return []

    return [summed_up("unclosed-sector", unclosed_findings(level, ends))]


@step
def _tally(corners: _Corners, used: int, vertex: int, sector: int, change: int) -> int:
    """Add to a corner's balance. Return how many rows are used, or NONE if its chain is long."""
    row = wide(corners.first[vertex])
    for _ in range(_LONGEST_CHAIN):
        if row == NONE:
            corners.following[used] = corners.first[vertex]
            corners.sector[used] = sector
            corners.balance[used] = change
            corners.first[vertex] = used
            return used + 1

        if corners.sector[row] == sector:
            corners.balance[row] += change
            return used
        row = wide(corners.following[row])
    return NONE


@kernel
def _all_outlines_balance(lines: Lines, corners: _Corners) -> bool:
    """Try to prove every sector closed, by vertex numbers and so without a hash table.

    False proves nothing, since an outline may pass between two vertices at one point.
    """
    used = 0
    for side in range(2 * len(lines.x1)):
        sector = sector_of(lines, side)
        if sector == NONE:
            continue

        line = line_of(side)
        leaving = -1 if is_back(side) else 1
        used = _tally(corners, used, lines.v1[line], sector, leaving)
        if used != NONE:
            used = _tally(corners, used, lines.v2[line], sector, -leaving)
        if used == NONE:
            return False

    for row in range(used):
        if corners.balance[row] != 0:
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
