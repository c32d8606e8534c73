"""Full sight between regions.

Choose a point in each region. Take any clear line between two regions, and slide its ends
toward their chosen points. Either it stays clear all the way, or it first touches a corner.

    +--------+
    |    A   |                     The chosen points A and B do not see each other.
    |  a     |  solid              But the line from a to b, which grazes the corner *,
    |     .  |                     meets one region on each side of it.
    |        *-------------+
    |           .       B  |
    |              b       |
    +----------------------+

So two connected regions see each other exactly when their chosen points do (direct.py), or a
clear line that grazes a jutting corner meets one on each side of it (grazing.py).

Both searches cross cells that are made from the walls alone, so floor detail splits no beam.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices
from nodeforge.core.bits import BitTable
from nodeforge.core.threads import Threads
from nodeforge.doom.reject.cells import WallCells
from nodeforge.doom.reject.corners import find_corners
from nodeforge.doom.reject.direct import mark_direct
from nodeforge.doom.reject.fans import Layout
from nodeforge.doom.reject.grazing import mark_grazing
from nodeforge.doom.reject.mesh import GAP, Mesh
from nodeforge.doom.reject.patches import find_patches
from nodeforge.doom.reject.regions import spots_of

_FEW_REGIONS = 64
"""Up to this many, we test whether the chosen points have already shown every pair.

That saves visiting the corners, however many jut. With more regions it is rarely so, and the
test takes a byte for each pair.
"""


def find_visibility(
    mesh: Mesh, regions: Indices, walls: WallCells | None, in_doubt: Flags, threads: Threads
) -> BitTable:
    """Return a symmetric table of which regions see which. `regions` is by cell.

    The regions flagged in `in_doubt` see everything. Any whose sight cannot be followed to the
    end are flagged there too.
    """
    table = BitTable(len(in_doubt))

    if walls is None:
        # Nothing blocks sight, and there are no wall cells to search.
        in_doubt[:] = True
    else:
        mark_direct(walls, spots_of(mesh, regions), table, in_doubt, threads)
        if not _is_settled(table):
            patches = find_patches(mesh, regions, walls)
            corners, wedges = find_corners(walls, patches)
            layout = Layout(walls.mesh, walls.exits, corners, patches)
            mark_grazing(layout, wedges, table, in_doubt, threads)

    # A region sees itself, even if it has no cell for the search to start from.
    table.fill_diagonal()
    table.fill_rows(in_doubt)

    # So far a pair may have only one of its two bits.
    table.make_symmetric(threads)

    # Sight that leaves the mesh by a gap was not followed, and may come back by any other.
    see_through(table, _regions_with_gaps(mesh, regions, table.size))
    return table


def see_through(table: BitTable, openings: Flags) -> None:
    """Let sight go into any flagged region and come out of any other.

    All the regions that see one of them then see each other.
    """
    if openings.any():
        table.join(table.union_of(openings))


def _is_settled(table: BitTable) -> bool:
    """Tell whether the table is small, and already has a bit for every pair."""
    if table.size > _FEW_REGIONS:
        return False

    seen = table.flags_of(table.rows)
    itself = np.eye(table.size, dtype=np.bool_)
    return bool((seen | seen.T | itself).all())


def _regions_with_gaps(mesh: Mesh, regions: Indices, count: int) -> Flags:
    """Flag the regions that have an edge with neither a wall nor a cell beyond it."""
    at_gap = regions[mesh.cell[mesh.beyond == GAP]]
    return np.isin(np.arange(count), at_gap[at_gap != NONE])
