"""Full sight between regions.

Two connected regions see each other exactly when a chosen point of one sees that of the
other, or a clear line that grazes a jutting corner meets one on each side of it: slide the
ends of any sight line toward the chosen points, and it stays clear or first touches a corner.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices
from nodeforge.core.bits import BitTable
from nodeforge.core.threads import Threads
from nodeforge.doom.model.level import Lines
from nodeforge.doom.model.tree import Nodes
from nodeforge.doom.reject.corners import find_corners
from nodeforge.doom.reject.direct import mark_direct
from nodeforge.doom.reject.grazing import mark_grazing
from nodeforge.doom.reject.mesh import GAP, Mesh
from nodeforge.doom.reject.regions import spots_of

_FEW = 64


class Walls(NamedTuple):
    """The opaque lines, and cells made from them alone."""

    lines: Lines
    mesh: Mesh
    nodes: Nodes


def find_visibility(
    mesh: Mesh, regions: Indices, walls: Walls | None, doubts: Flags, threads: Threads
) -> BitTable:
    """Return a symmetric table. `regions` is by cell; those flagged in `doubts` see all."""
    table = BitTable(len(doubts))
    if walls is None:
        doubts[:] = True
    else:
        mark_direct(walls.mesh, walls.nodes, spots_of(mesh, regions), table, doubts, threads)
        # With few regions the chosen points may settle everything, however many corners jut.
        if table.size > _FEW or not _all_set(table):
            corners, wedges = find_corners(walls.lines, mesh, regions)
            mark_grazing(mesh, regions, corners, wedges, table, doubts, threads)
    each = np.arange(table.size)
    table.rows[each, each >> 6] |= 1 << (each & 63)
    table.rows[doubts] = table.row_of(np.ones(table.size, np.bool_))
    table.make_symmetric(threads)
    leaking = regions[mesh.cell[mesh.beyond == GAP]]
    link(table, np.isin(each, leaking[leaking != NONE]))
    return table


def _all_set(table: BitTable) -> bool:
    seen = table.flags_of(table.rows)
    return bool((seen | seen.T | np.eye(table.size, dtype=np.bool_)).all())


def link(table: BitTable, gates: Flags) -> None:
    """Sight may enter any of these regions and come out of any other."""
    if gates.any():
        table.join(table.seen_from(gates))


def share_rows(table: BitTable, leaders: Indices, threads: Threads) -> None:
    """Give each region the row and the column of its group's leader."""
    followers = np.flatnonzero(leaders != np.arange(table.size))
    if len(followers):
        table.rows[followers] = table.rows[leaders[followers]]
        table.make_symmetric(threads)
        table.rows[followers] = table.rows[leaders[followers]]
