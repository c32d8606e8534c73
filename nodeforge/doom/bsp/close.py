"""Closing a tree's subsectors, so that neighbours share every vertex and pair every seg.

Each subsector first gets an outline of its own. The outlines on the two sides of a partition
have their corners in different places, so each edge is cut at every station inside it. A station
is a point on a partition where an edge ends, on either side:

        back    a-----------b-------c           a---d-------b-------c
                                          ->
        front   a---d---------------c           a---d-------b-------c

The two segs between neighbouring stations are then partners.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, Wide, runs, starts_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, find, intern, point_key, sort_pairs
from nodeforge.doom.bsp.cells import FEWEST_CORNERS, find_cells
from nodeforge.doom.bsp.outlines import Outlines, trace_outlines
from nodeforge.doom.bsp.pieces import Point, node_of
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import Nodes, Segs, Tree, empty_segs, ends_of, put_seg

# The range of a fixed-point coordinate.
_LOWEST = -(2**31)
_HIGHEST = 2**31 - 1


class _Stations(NamedTuple):
    """The ends of all edges on each partition, from both sides, in order along it.

    An end is numbered 2 x edge, plus 1 for the far one.
    """

    key: Wide  # sorts the ends along their partition
    end: Indices  # once they are merged, one end for each station
    station_of: Indices  # by end; NONE if its edge is on no partition


def close_tree(level: Level, tree: Tree, margin: int = 0) -> Tree:
    """Add minisegs and partners. Where the map leaks, subsectors stop `margin` past its box."""
    cells = find_cells(level.lines, tree, _widened(level.bounds, margin))
    outlines = trace_outlines(tree, cells)
    stations, seg_count = _find_stations(outlines, tree.nodes)

    segs = empty_segs(seg_count)
    starts = np.zeros_like(tree.starts)
    partners = np.empty(seg_count, np.int32)
    waiting = np.full(len(stations.end), NONE, np.int32)
    _cut_and_pair(outlines, stations, waiting, segs, starts, partners)

    # The edges of flat cells are on no partition, so they are still without partners.
    flat = np.flatnonzero(cells.count_of < FEWEST_CORNERS)
    if len(flat):
        rows = runs(starts[flat], starts[flat + 1] - starts[flat])
        # Pair the two sides of one linedef first, and then whatever is left.
        for by_line in (True, False):
            _pair_by_place(segs, rows, by_line, empty_lookup(len(rows)), partners)

    return Tree(segs, starts, tree.nodes, partners)


def _widened(box: tuple[int, int, int, int], margin: int) -> tuple[int, int, int, int]:
    """Grow a box on all sides, as far as coordinates reach."""
    west, south, east, north = box
    return (
        max(west - margin, _LOWEST),
        max(south - margin, _LOWEST),
        min(east + margin, _HIGHEST),
        min(north + margin, _HIGHEST),
    )


def _find_stations(outlines: Outlines, nodes: Nodes) -> tuple[_Stations, int]:
    """Return the stations, and how many segs there will be once the edges are cut at them."""
    # Counting from 1 puts the edges with no node in bin 0, which is dropped.
    edges_by_node = np.bincount(node_of(outlines.borders) + 1, minlength=1)[1:]
    cursors = starts_of(2 * edges_by_node)

    end_count = cursors[-1]
    stations = _Stations(
        key=np.empty(end_count, np.int64),
        end=np.empty(end_count, np.int32),
        station_of=np.empty(2 * len(outlines.borders), np.int32),
    )
    seg_count = _fill_stations(outlines, nodes, cursors, stations)
    return stations, seg_count


@step
def _edge_of(end: int) -> int:
    return end >> 1


@step
def _point_of(segs: Segs, end: int) -> Point:
    x1, y1, x2, y2 = ends_of(segs, _edge_of(end))
    is_far_end = end & 1
    return (x2, y2) if is_far_end else (x1, y1)


@step
def _stations_of(stations: _Stations, edge: int) -> tuple[int, int]:
    """Return the stations where an edge starts and ends."""
    near_end = 2 * edge
    far_end = near_end + 1
    return wide(stations.station_of[near_end]), wide(stations.station_of[far_end])


@step
def _group_ends(outlines: Outlines, nodes: Nodes, cursors: Indices, stations: _Stations) -> None:
    """List the ends node by node. Each node's cursor moves from its first row to past its last."""
    for end in range(len(stations.station_of)):
        node = node_of(wide(outlines.borders[_edge_of(end)]))
        if node == NONE:
            stations.station_of[end] = NONE
            continue

        # Sort by the coordinate that changes most along the partition.
        x, y = _point_of(outlines.segs, end)
        is_steep = abs(nodes.dy[node]) > abs(nodes.dx[node])
        row = cursors[node]
        stations.key[row] = point_key(y, x) if is_steep else point_key(x, y)
        stations.end[row] = end
        cursors[node] += 1


@step
def _merge_ends(cursors: Indices, stations: _Stations) -> None:
    """Sort each node's ends along its partition, and make one station of those at one point."""
    first = 0
    station = -1
    for node in range(len(cursors) - 1):
        last = wide(cursors[node])
        sort_pairs(stations.key, stations.end, first, last)

        for row in range(first, last):
            if row == first or stations.key[row] != stations.key[row - 1]:
                station += 1

            end = stations.end[row]
            stations.station_of[end] = station
            stations.end[station] = end  # never ahead of `row`, so nothing unread is lost
        first = last


@kernel
def _fill_stations(outlines: Outlines, nodes: Nodes, cursors: Indices, stations: _Stations) -> int:
    """Fill the table of stations, and return how many segs they cut the edges into."""
    _group_ends(outlines, nodes, cursors, stations)
    _merge_ends(cursors, stations)

    seg_count = 0
    for edge in range(len(outlines.borders)):
        first, last = _stations_of(stations, edge)
        seg_count += max(1, abs(last - first))
    return seg_count


@step
def _pair(partners: Indices, one: int, other: int) -> None:
    partners[one] = other
    partners[other] = one


@kernel
def _cut_and_pair(
    outlines: Outlines,
    stations: _Stations,
    waiting: Indices,
    segs: Segs,
    starts: Indices,
    partners: Indices,
) -> None:
    """Cut every edge into segs at its stations, and pair the segs that face each other.

    `waiting` holds, for the stretch after each station, a seg that has no partner yet.
    """
    seg = 0
    for subsector in range(len(starts) - 1):
        for edge in range(outlines.starts[subsector], outlines.starts[subsector + 1]):
            first, last = _stations_of(stations, edge)
            side = wide(outlines.segs.side[edge])

            # An edge that is on no partition, or has no length, stays as it is.
            if first == last:
                put_seg(segs, seg, ends_of(outlines.segs, edge), side)
                partners[seg] = NONE
                seg += 1
                continue

            way = 1 if last > first else -1
            for station in range(first, last, way):
                x1, y1 = _point_of(outlines.segs, wide(stations.end[station]))
                x2, y2 = _point_of(outlines.segs, wide(stations.end[station + way]))
                put_seg(segs, seg, (x1, y1, x2, y2), side)

                # A partner runs the other way over the same stretch.
                stretch = min(station, station + way)
                other = wide(waiting[stretch])
                if other != NONE and segs.x1[other] == x2 and segs.y1[other] == y2:
                    _pair(partners, seg, other)
                    waiting[stretch] = NONE
                else:
                    partners[seg] = NONE
                    waiting[stretch] = seg
                seg += 1

        starts[subsector + 1] = seg


@kernel
def _pair_by_place(segs: Segs, rows: Wide, by_line: bool, known: Lookup, partners: Indices) -> None:
    """Pair those of the given segs that join the same two points in opposite directions.

    With `by_line`, they must also be on the same linedef.
    """
    for seg in rows:
        if partners[seg] != NONE:
            continue

        x1, y1, x2, y2 = ends_of(segs, seg)
        start = point_key(x1, y1)
        end = point_key(x2, y2)
        line = line_of(wide(segs.side[seg])) if by_line else 0

        # The line is added into the key, so a match may end elsewhere and has to be checked.
        other = find(known, end, start + line)
        is_free = other != NONE and partners[other] == NONE
        if is_free and segs.x2[other] == x1 and segs.y2[other] == y1:
            _pair(partners, seg, other)
        else:
            intern(known, start, end + line, seg)
