"""From portals to the table of which cluster may see which.

Base visibility gives each portal a generous set of the portals that it might see. For full
visibility, portal flow then narrows each set. A cluster sees whatever its portals do.
"""

import math
import queue

import numpy as np

from nodeforge.core.arrays import Bytes, Indices, Wide, wide
from nodeforge.core.bits import WORD_BITS, empty_sets, exclude, has, include, set_sizes
from nodeforge.core.jit import kernel
from nodeforge.core.threads import Threads
from nodeforge.quake3.model.space import Portals
from nodeforge.quake3.model.vectors import Planes
from nodeforge.quake3.vis.base import base_visibility
from nodeforge.quake3.vis.flow import FlowTables, empty_flow_tables, portal_flow
from nodeforge.quake3.vis.graph import PortalGraph, portal_graph

_WAVES = 12
"""More waves let more portals gain from the others' results, but threads wait after each."""

_BATCH = 16
"""Sources to a call. More cost fewer calls, and fewer share out better among threads."""


def cluster_visibility(
    planes: Planes, portals: Portals, clusters: int, full: bool, threads: Threads
) -> Bytes:
    """Return a row of bits for each cluster. It never lacks a cluster that can be seen."""
    graph = portal_graph(planes, portals, clusters)
    portal_count = len(graph.into)

    might_see = base_visibility(graph, threads)
    if full and portal_count:
        _narrow_by_flow(graph, might_see, threads)

    rows = empty_sets(clusters, clusters)
    _gather_clusters(graph, might_see, empty_sets(1, portal_count), rows)
    _keep_mutual(rows)
    return rows.astype("<i8").view(np.uint8)


def _narrow_by_flow(graph: PortalGraph, might_see: Wide, threads: Threads) -> None:
    """Run portal flow from every portal, and drop from its set what it does not see.

    The work goes in waves, cheapest portals first. Each wave uses what the earlier waves found
    and nothing of its own, so the result does not depend on how many threads there are.
    """
    count = len(might_see)
    order = np.argsort(set_sizes(might_see), kind="stable").astype(np.int32)

    # The scratch tables are large, so the threads borrow them from a pool.
    pool: queue.SimpleQueue[FlowTables] = queue.SimpleQueue()
    for _ in range(min(threads.jobs, count // _BATCH + 1)):
        pool.put(empty_flow_tables(graph, might_see))

    def flow(sources: Indices) -> Wide:
        seen = empty_sets(len(sources), count)
        tables = pool.get()
        try:
            portal_flow(graph, might_see, sources, tables, seen)
        finally:
            pool.put(tables)
        return seen

    done = 0
    for wave in np.array_split(order, min(_WAVES, count)):
        # Within a wave the dearest go first, so that no thread is left with one at the end.
        dearest_first = wave[::-1].copy()
        batches = np.array_split(dearest_first, math.ceil(len(wave) / _BATCH))

        results = []
        for seen in threads.each("", flow, batches):
            results.append(seen)
            done += len(seen)
            if threads.progress:
                threads.progress("full visibility", done, count)

        for sources, seen in zip(batches, results, strict=True):
            _forget_unseen(graph.reverse, sources, seen, might_see)


@kernel
def _forget_unseen(reverse: Indices, sources: Indices, seen: Wide, might_see: Wide) -> None:
    """Drop from each source's set what its row of `seen` lacks."""
    for row in range(len(sources)):
        source = wide(sources[row])
        for word in range(might_see.shape[1]):
            unseen = might_see[source, word] & ~seen[row, word]
            if not unseen:
                continue
            might_see[source, word] ^= unseen

            # If no line passes one portal and then another, none passes them the other way.
            for bit in range(WORD_BITS):
                if (unseen >> bit) & 1:
                    portal = WORD_BITS * word + bit
                    exclude(might_see, wide(reverse[portal]), wide(reverse[source]))


@kernel
def _gather_clusters(graph: PortalGraph, might_see: Wide, union: Wide, rows: Wide) -> None:
    """Fill each cluster's row with the clusters that it may see. `union` is one set to work in."""
    for cluster in range(len(rows)):
        # It sees its own portals, and all that they see.
        union[:] = 0
        for portal in range(graph.starts[cluster], graph.starts[cluster + 1]):
            include(union, 0, portal)
            for word in range(might_see.shape[1]):
                union[0, word] |= might_see[portal, word]

        include(rows, cluster, cluster)
        for portal in range(len(might_see)):
            if has(union, 0, portal):
                include(rows, cluster, wide(graph.into[portal]))


@kernel
def _keep_mutual(rows: Wide) -> None:
    """Hide each pair that either of its rows hides. Sight is mutual, so one proof will do."""
    for one in range(len(rows)):
        for other in range(len(rows)):
            if not has(rows, other, one):
                exclude(rows, one, other)
