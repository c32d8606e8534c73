"""From portals to the table of which cluster may see which."""

import queue

import numpy as np

from nodeforge.core.arrays import Bytes, Indices, Wide, wide
from nodeforge.core.jit import kernel
from nodeforge.core.threads import Threads
from nodeforge.quake3.model.space import Portals
from nodeforge.quake3.model.vectors import Planes
from nodeforge.quake3.vis.flow import Light, empty_light, shine
from nodeforge.quake3.vis.graph import Windows, empty_sets, exclude, has, include, windows_of
from nodeforge.quake3.vis.loose import loose_sets

_WAVES = 12
_BATCH = 16


def cluster_visibility(
    planes: Planes, portals: Portals, clusters: int, full: bool, threads: Threads
) -> Bytes:
    """Return a row of bits for each cluster. It never lacks a cluster that can be seen."""
    windows = windows_of(planes, portals, clusters)
    sets, rows = loose_sets(windows, threads), empty_sets(clusters, clusters)
    if full and len(sets):
        _tighten(windows, sets, threads)
    _gather(windows, sets, empty_sets(1, len(sets)), rows)
    return rows.astype("<i8").view(np.uint8)


def _tighten(windows: Windows, sets: Wide, threads: Threads) -> None:
    """Work in waves, cheapest first. Each uses what the earlier waves found and nothing of its
    own, so the result does not depend on how many threads there are.
    """
    order = np.argsort(np.bitwise_count(sets.view(np.uint64)).sum(axis=1), kind="stable")
    spare: queue.SimpleQueue[Light] = queue.SimpleQueue()
    for _ in range(min(threads.jobs, len(order) // _BATCH + 1)):
        spare.put(empty_light(windows, sets))

    def run(sources: Indices) -> Wide:
        light, seen = spare.get(), empty_sets(len(sources), len(sets))
        try:
            shine(windows, sets, sources, light, seen)
        finally:
            spare.put(light)
        return seen

    done = 0
    for wave in np.array_split(order.astype(np.int32), min(_WAVES, len(order))):
        batches, found = np.array_split(wave[::-1].copy(), -(-len(wave) // _BATCH)), []
        for seen in threads.each("", run, batches):
            found.append(seen)
            done += len(seen)
            if threads.progress:
                threads.progress("full visibility", done, len(order))
        for sources, seen in zip(batches, found, strict=True):
            _forget_unseen(windows.reverse, sources, seen, sets)


@kernel
def _forget_unseen(reverse: Indices, sources: Indices, seen: Wide, sets: Wide) -> None:
    """What cannot be seen through one window and then another cannot be seen back, either."""
    for row in range(len(sources)):
        source = wide(sources[row])
        for word in range(sets.shape[1]):
            lost = sets[source, word] & ~seen[row, word]
            sets[source, word] ^= lost
            for bit in range(64 if lost else 0):
                if lost >> bit & 1:
                    exclude(sets, wide(reverse[64 * word + bit]), wide(reverse[source]))


@kernel
def _gather(windows: Windows, sets: Wide, union: Wide, rows: Wide) -> None:
    for cluster in range(len(rows)):
        union[:] = 0
        for window in range(windows.starts[cluster], windows.starts[cluster + 1]):
            include(union, 0, window)
            for word in range(sets.shape[1]):
                union[0, word] |= sets[window, word]
        include(rows, cluster, cluster)
        for window in range(len(sets)):
            if has(union, 0, window):
                include(rows, cluster, wide(windows.into[window]))
    for one in range(len(rows)):  # sight is mutual, so either's proof of its lack will do
        for other in range(len(rows)):
            if not has(rows, other, one):
                exclude(rows, one, other)
