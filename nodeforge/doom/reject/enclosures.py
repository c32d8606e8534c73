"""Which sectors lie wholly inside another, as a dais does in its room.

RMB takes a room and all that it encloses for one sector. Think of the void as one more sector,
which borders every sector that has a one-sided line. A sector is then enclosed by another if every
way to it from the void leads through that other.

    void --- room --- dais --- pedestal        The room encloses the dais and the pedestal.
      |       |
      +---- ledge                              The ledge has a wall, so nothing encloses it.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.level import Level
from nodeforge.doom.reject.distances import Neighbours, neighbours_of


class _Search(NamedTuple):
    """A depth-first search from the void. Each column has a row for each sector."""

    visits: Indices  # the sectors, in the order in which they were reached
    rank: Indices  # the sector's place in that order, or NONE
    lowest: Indices  # the least rank that borders it or any sector reached through it
    parent: Indices  # the sector that it was reached from
    next_row: Indices  # the next of its neighbours to try


def enclosing_sectors(level: Level, groups: Indices) -> Indices:
    """Return the innermost sector that encloses each one, or itself if none does.

    A group counts as its lowest sector, which in this sense encloses the other members.
    """
    void = len(groups)
    with_void = np.append(groups, np.int32(void))  # a missing side's NONE indexes the void
    neighbours = neighbours_of(with_void[level.lines.front], with_void[level.lines.back], void + 1)

    search = _Search(*np.full((len(_Search._fields), void + 1), NONE, np.int32))
    enclosing = with_void.copy()
    _find_enclosing(neighbours, search, enclosing)
    return np.where(enclosing == void, with_void, enclosing)[:void]


def with_enclosed(flags: Flags, enclosing: Indices) -> Flags:
    """Flag these sectors, and all that they enclose at any depth."""
    # Each pass looks twice as far out as the one before.
    for _ in range(len(flags).bit_length()):
        flags = flags | flags[enclosing]
        enclosing = enclosing[enclosing]
    return flags


@kernel
def _find_enclosing(neighbours: Neighbours, search: _Search, enclosing: Indices) -> None:
    reached = _search_from_void(neighbours, search)

    # A parent comes before its children in this order.
    for rank in range(1, reached):
        sector = search.visits[rank]
        parent = search.parent[sector]

        has_way_round_parent = search.lowest[sector] < search.rank[parent]
        enclosing[sector] = enclosing[parent] if has_way_round_parent else parent


@step
def _search_from_void(neighbours: Neighbours, search: _Search) -> int:
    """Fill the search's columns. Return how many sectors it reached."""
    sector = len(search.rank) - 1
    _enter(neighbours, search, sector, 0)
    reached = 1

    while sector != NONE:  # each pass uses up a neighbour, or leaves a sector for good
        row = search.next_row[sector]
        if row == neighbours.starts[sector + 1]:
            parent = wide(search.parent[sector])
            if parent != NONE:
                search.lowest[parent] = min(search.lowest[parent], search.lowest[sector])
            sector = parent
            continue

        search.next_row[sector] += 1
        neighbour = wide(neighbours.sectors[row])
        if search.rank[neighbour] == NONE:
            _enter(neighbours, search, neighbour, reached)
            search.parent[neighbour] = sector
            reached += 1
            sector = neighbour
        else:
            search.lowest[sector] = min(search.lowest[sector], search.rank[neighbour])
    return reached


@step
def _enter(neighbours: Neighbours, search: _Search, sector: int, rank: int) -> None:
    search.visits[rank] = sector
    search.rank[sector] = rank
    search.lowest[sector] = rank
    search.next_row[sector] = neighbours.starts[sector]
