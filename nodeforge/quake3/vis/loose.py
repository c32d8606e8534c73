"""Fast visibility: all that a window leads to through windows that face away from it."""

import numpy as np

from nodeforge.core.arrays import NONE, Indices, Wide, wide
from nodeforge.core.jit import kernel
from nodeforge.core.threads import Threads
from nodeforge.quake3.model.polygons import reach, span
from nodeforge.quake3.model.vectors import plane_at
from nodeforge.quake3.vis.graph import GRAZING, Windows, empty_sets, has, include

_BLOCK = 1024


def loose_sets(windows: Windows, threads: Threads) -> Wide:
    """Return the set of windows that each window might see."""
    count, planes = len(windows.into), len(windows.planes.distance)
    ahead, sets = empty_sets(planes, count), empty_sets(count, count)
    threads.run(
        "",
        lambda rows: _find_ahead(windows, rows.start, rows.stop, ahead),
        threads.blocks(planes // 2, _BLOCK),
    )

    def flood(rows: range) -> None:
        stamps, stack = np.full((2, len(windows.starts)), NONE, np.int32)
        _flood(windows, ahead, (rows.start, rows.stop), stamps, stack, sets)

    threads.run("fast visibility", flood, threads.blocks(count, _BLOCK))
    return sets


@kernel
def _find_ahead(windows: Windows, first: int, last: int, ahead: Wide) -> None:
    """For each plane of these pairs, mark the windows that have a corner in front of it."""
    for row in range(2 * first, 2 * last, 2):
        plane = plane_at(windows.planes, row)
        for window in range(len(windows.into)):
            low, high = reach(windows.polygons.points[span(windows.polygons, window)], plane)
            ahead[row, window >> 6] |= wide(high > GRAZING) << (window & 63)
            ahead[row + 1, window >> 6] |= wide(low < -GRAZING) << (window & 63)


@kernel
def _flood(
    windows: Windows,
    ahead: Wide,
    rows: tuple[int, int],
    stamps: Indices,
    stack: Indices,
    sets: Wide,
) -> None:
    for source in range(*rows):
        stack[0], top, plane = windows.into[source], 1, wide(windows.plane[source])
        stamps[stack[0]] = source
        while top:  # a cluster is stacked once
            cluster, top = stack[top - 1], top - 1
            for window in range(windows.starts[cluster], windows.starts[cluster + 1]):
                if has(ahead, plane, window) & has(ahead, windows.plane[window] ^ 1, source):
                    include(sets, source, window)
                    beyond = windows.into[window]
                    stack[top] = beyond
                    top += stamps[beyond] != source
                    stamps[beyond] = source
