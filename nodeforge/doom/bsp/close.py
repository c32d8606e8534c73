"""Closing a tree's subsectors, so that neighbours share every vertex and pair every seg."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, Wide, runs, starts_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, find, intern, point_key
from nodeforge.core.sorting import sort_pairs
from nodeforge.doom.bsp.cells import find_cells
from nodeforge.doom.bsp.outlines import Outlines, trace_outlines
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.tree import Nodes, Segs, Tree, empty_segs, ends_of, put_seg


class _Stations(NamedTuple):
    """The ends of all edges on each partition, from both sides, in order along it.

    An end is numbered 2 x edge, plus 1 for the far one.
    """

    key: Wide
    end: Indices  # once sorted, one end for each distinct point
    station_of: Indices  # by end


def close_tree(level: Level, tree: Tree, margin: int = 0) -> Tree:
    """Add minisegs and partners. Where the map leaks, subsectors stop `margin` past its box."""
    west, south, east, north = level.bounds
    west, south = max(west - margin, -(2**31)), max(south - margin, -(2**31))
    box = west, south, min(east + margin, 2**31 - 1), min(north + margin, 2**31 - 1)
    cells = find_cells(level.lines, tree, box)
    outlines = trace_outlines(tree, cells)
    cursors = starts_of(2 * np.bincount((outlines.borders >> 1) + 1, minlength=1)[1:])
    ends = np.empty(2 * len(outlines.borders), np.int32)
    stations = _Stations(np.empty(cursors[-1], np.int64), np.empty(cursors[-1], np.int32), ends)
    count = _find_stations(outlines, tree.nodes, cursors, stations)
    segs, starts, partners = (
        empty_segs(count),
        np.zeros_like(tree.starts),
        np.empty(count, np.int32),
    )
    _cut_and_pair(outlines, stations, np.full(cursors[-1], NONE, np.int32), segs, starts, partners)
    hidden = np.flatnonzero(cells.count_of < 3)
    if len(hidden):
        rows = runs(starts[hidden], starts[hidden + 1] - starts[hidden])
        for by_line in (True, False):
            _pair_by_place(segs, rows, by_line, empty_lookup(len(rows)), partners)
    return Tree(segs, starts, tree.nodes, partners)


@kernel
def _pair_by_place(segs: Segs, rows: Wide, by_line: bool, known: Lookup, partners: Indices) -> None:
    """Pair up the segs of subsectors that have no area, and so lie on no partition."""
    for seg in rows:
        x1, y1, x2, y2 = ends_of(segs, seg)
        line = segs.side[seg] >> 1 if by_line else 0
        if partners[seg] == NONE:
            other = find(known, point_key(x2, y2), point_key(x1, y1) + line)
            if other != NONE and partners[other] == NONE and ends_of(segs, other)[2:] == (x1, y1):
                partners[seg], partners[other] = other, seg
            else:
                intern(known, point_key(x1, y1), point_key(x2, y2) + line, seg)


@step
def _point_of(segs: Segs, end: int) -> tuple[int, int]:
    x1, y1, x2, y2 = ends_of(segs, end >> 1)
    return (x2, y2) if end & 1 else (x1, y1)


@kernel
def _find_stations(outlines: Outlines, nodes: Nodes, cursors: Indices, stations: _Stations) -> int:
    """Return how many segs there will be once every edge is cut at the stations inside it."""
    for end in range(len(stations.station_of)):
        node = outlines.borders[end >> 1] >> 1
        if node != NONE:
            x, y = _point_of(outlines.segs, end)
            steep = abs(nodes.dy[node]) > abs(nodes.dx[node])
            stations.key[cursors[node]] = point_key(y, x) if steep else point_key(x, y)
            stations.end[cursors[node]] = end
            cursors[node] += 1
    first = count = 0
    for node in range(len(cursors) - 1):
        last = wide(cursors[node])
        sort_pairs(stations.key, stations.end, first, last)
        for row in range(first, last):
            count += row == first or stations.key[row] != stations.key[row - 1]
            stations.station_of[stations.end[row]] = count - 1
            stations.end[count - 1] = stations.end[row]
        first = last
    total = 0
    for edge in range(len(outlines.borders)):
        if outlines.borders[edge] == NONE:
            stations.station_of[2 * edge] = stations.station_of[2 * edge + 1] = NONE
        total += max(1, abs(stations.station_of[2 * edge + 1] - stations.station_of[2 * edge]))
    return total


@kernel
def _cut_and_pair(
    outlines: Outlines,
    stations: _Stations,
    waiting: Indices,
    segs: Segs,
    starts: Indices,
    partners: Indices,
) -> None:
    """`waiting` holds, for the stretch after each station, a seg that has no partner yet."""
    seg = 0
    for cell in range(len(starts) - 1):
        for edge in range(outlines.starts[cell], outlines.starts[cell + 1]):
            first, last = stations.station_of[2 * edge], stations.station_of[2 * edge + 1]
            side, way = wide(outlines.segs.side[edge]), 1 if last > first else -1
            if first == last:
                put_seg(segs, seg, ends_of(outlines.segs, edge), side)
                partners[seg], seg = NONE, seg + 1
            for station in range(first, last, way):
                x1, y1 = _point_of(outlines.segs, wide(stations.end[station]))
                x2, y2 = _point_of(outlines.segs, wide(stations.end[station + way]))
                put_seg(segs, seg, (x1, y1, x2, y2), side)
                stretch = min(station, station + way)
                other = waiting[stretch]
                if other != NONE and segs.x1[other] == x2 and segs.y1[other] == y2:
                    partners[seg], partners[other], waiting[stretch] = other, seg, NONE
                else:
                    partners[seg], waiting[stretch] = NONE, seg
                seg += 1
        starts[cell + 1] = seg
