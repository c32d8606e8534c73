"""The pairs of regions that a line grazing a wall corner joins.

From each wedge of each jutting corner, one fan looks forward and one backward. A region in view
forward and a region in view backward, at the same angle, are on one clear line.

                               .  A
       backward        .    .        forward
                    .  *#########
              B  .     #  solid

Floor detail never blocks sight, so the fans cross the wall cells, which are few and large. Only
then are the regions in those cells looked at. These are the steps:

    fragments.py, patches.py   Once for the map: lay the regions over the wall cells.
    corners.py                 Once for the map: find the corners and their wedges.
    exits.py                   Once for the map: list the ways out of each wall cell.
    fans.py                    Find the wall cells that are in view from a corner.
    views.py                   Find over which angles each region in those cells is in view.
    sweep.py                   Pair the regions on the two sides.
"""

import threading
from typing import NamedTuple

from nodeforge.core.arrays import Flags, Wide, wide
from nodeforge.core.bits import BitTable
from nodeforge.core.jit import kernel, step
from nodeforge.core.retry import FULL, fill_growing
from nodeforge.core.threads import Threads
from nodeforge.doom.reject.beams import Beam, empty_stack
from nodeforge.doom.reject.corners import Wedges
from nodeforge.doom.reject.fans import GAVE_UP, Fans, Layout, empty_pinches, look_one_way
from nodeforge.doom.reject.sweep import Runs, Sweep, empty_runs, empty_sweep, mark_overlaps
from nodeforge.doom.reject.views import empty_views

_WEDGES_PER_BLOCK = 256
"""More cost fewer calls. Fewer share out better among threads, and notice Ctrl-C sooner."""

_MAX_RUNS = 2**31 - 1  # a run's number has 32 bits


class _Scratch(NamedTuple):
    """One thread's tables."""

    fans: Fans
    runs: Runs
    sweep: Sweep


def mark_grazing(
    layout: Layout, wedges: Wedges, table: BitTable, in_doubt: Flags, threads: Threads
) -> None:
    """Set one of the two bits of each pair. Flag in `in_doubt` the regions that must see all."""
    # A thread keeps its tables from block to block, since making them holds the GIL.
    kept: dict[int, _Scratch] = {}

    def make(capacity: int) -> _Scratch:
        thread = threading.get_ident()
        if thread not in kept or len(kept[thread].runs.target) < capacity:
            kept[thread] = _empty_scratch(layout, table, capacity, is_alone=threads.jobs == 1)
        return kept[thread]

    def mark(rows: range) -> None:
        first = rows.start

        def fill(scratch: _Scratch) -> int:
            # Each attempt starts at the wedge that the last had no room for.
            nonlocal first
            first = _mark_wedges(layout, wedges, first, rows.stop, scratch, table.words, in_doubt)
            return FULL if first < rows.stop else len(rows)

        fill_growing(
            make,
            fill,
            capacity=16 * table.size + 1024,  # a region is seldom in view so often
            limit=_MAX_RUNS,
            too_large="Too much is in view from one corner. Build with --reject zero.",
            code="too-much-in-view",
        )

    threads.run("sight, 2 of 2", mark, threads.blocks(len(wedges.corner), _WEDGES_PER_BLOCK))


def _empty_scratch(layout: Layout, table: BitTable, capacity: int, is_alone: bool) -> _Scratch:
    """Make tables with room for `capacity` views and as many runs."""
    views = empty_views(capacity, layout.patches)
    return _Scratch(
        fans=Fans(empty_stack(layout.mesh), empty_pinches(layout.corners), views),
        runs=empty_runs(capacity, table.size),
        sweep=empty_sweep(capacity, table.size, table.stride, is_alone),
    )


@step
def _look_both_ways(layout: Layout, wedges: Wedges, row: int, scratch: _Scratch) -> int:
    """Find the runs on both sides of a wedge. Return their count, or FULL, or GAVE_UP."""
    corner = wide(wedges.corner[row])
    count = 0
    for backward in range(2):
        sign = -1.0 if backward else 1.0
        wedge = Beam(
            sign * wedges.right_x[row],
            sign * wedges.right_y[row],
            sign * wedges.left_x[row],
            sign * wedges.left_y[row],
        )
        count = look_one_way(layout, corner, wedge, backward, scratch.fans, scratch.runs, count)

        # With nothing in view forward, there is nothing to pair.
        if count <= 0:
            break

    return count


@kernel
def _mark_wedges(
    layout: Layout,
    wedges: Wedges,
    first: int,
    last: int,
    scratch: _Scratch,
    words: Wide,
    in_doubt: Flags,
) -> int:
    """Mark the pairs that these wedges join. Return the first that had no room, or `last`."""
    for row in range(first, last):
        count = _look_both_ways(layout, wedges, row, scratch)
        if count == FULL:
            return row

        if count == GAVE_UP:
            # There is no telling which pairs this corner joins, so the other wedges do not matter.
            for region in range(len(in_doubt)):
                in_doubt[region] = True
            break

        mark_overlaps(scratch.runs, count, scratch.sweep, words)

    return last
