"""From portals to the table of which cluster may see which.

Base visibility gives each portal a generous set of the portals that it might see. For full
visibility, portal flow then narrows each set. A cluster sees whatever its portals do.

Flow costs as much as it sees, so it is dearest in open space, where it has least to hide. Rays
find such places beforehand, and the portals there keep their sets without a flow.
"""

import math
import queue
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Bytes, Indices, Wide, owners_of, wide
from nodeforge.core.bits import WORD_BITS, empty_sets, exclude, has, include, set_sizes
from nodeforge.core.jit import kernel, step
from nodeforge.core.threads import Threads
from nodeforge.quake3.model.space import Portals
from nodeforge.quake3.model.vectors import Planes
from nodeforge.quake3.vis.base import base_visibility
from nodeforge.quake3.vis.flow import FlowTables, empty_flow_tables, portal_flow
from nodeforge.quake3.vis.graph import PortalGraph, exits, portal_graph
from nodeforge.quake3.vis.rays import portals_into_sight

_WAVES = 24
"""More waves let more portals gain from the others' results, but threads wait after each."""

_BATCH = 16
"""Sources to a call. More cost fewer calls, and fewer share out better among threads."""

_DOUBT_ALLOWED = 1 / 16
"""A portal needs no flow if rays leave at most this share of its set unproved.

More would spare more flows, but let more be seen.
"""


class Effort(NamedTuple):
    """Counts of the work that full visibility took. Unlike times, they are the same on any run."""

    ray_steps: int = 0  # portals that rays passed
    flows: int = 0  # portals that sight flowed from
    listed: int = 0  # portals that those flows put in order
    clips: int = 0  # portals that they clipped


def cluster_visibility(
    planes: Planes, portals: Portals, clusters: int, full: bool, threads: Threads
) -> tuple[Bytes, Effort]:
    """Return a row of bits for each cluster. It never lacks a cluster that can be seen."""
    graph = portal_graph(planes, portals, clusters)
    portal_count = len(graph.into)

    might_see = base_visibility(graph, threads)
    effort = Effort()
    if full and portal_count:
        effort = _narrow(graph, might_see, threads)

    rows = empty_sets(clusters, clusters)
    _gather_clusters(graph, might_see, empty_sets(1, portal_count), rows)
    _keep_mutual(rows)
    return rows.astype("<i8").view(np.uint8), effort


def _narrow(graph: PortalGraph, might_see: Wide, threads: Threads) -> Effort:
    """Drop from each portal's set what it does not see.

    The work goes in waves, cheapest portals first. Each wave uses what the earlier waves found
    and nothing of its own, so the result does not depend on how many threads there are.
    """
    count = len(might_see)
    order = np.argsort(set_sizes(might_see), kind="stable").astype(np.int32)
    into_sight, ray_steps = portals_into_sight(graph, threads)
    out_of = owners_of(graph.starts)

    # The scratch tables are large, so the threads borrow them from a pool.
    pool: queue.SimpleQueue[FlowTables] = queue.SimpleQueue()
    for _ in range(min(threads.jobs, count // _BATCH + 1)):
        pool.put(empty_flow_tables(graph))

    def flow(batch: Indices) -> tuple[Indices, Wide, Effort]:
        # Flow could drop only the portals into clusters that no ray has reached.
        possible = might_see[batch]
        doubtful = possible & ~into_sight[out_of[batch]]
        sources = batch[set_sizes(doubtful) > _DOUBT_ALLOWED * set_sizes(possible)]

        seen = empty_sets(len(sources), count)
        tables = pool.get()
        try:
            listed, clips = portal_flow(graph, might_see, sources, tables, seen)
        finally:
            pool.put(tables)
        return sources, seen, Effort(0, len(sources), listed, clips)

    efforts = [Effort(ray_steps)]
    done = 0
    for wave in np.array_split(order, min(_WAVES, count)):
        _narrow_to_exits(graph, wave, empty_sets(1, count), might_see)

        # Within a wave the dearest go first, so that no thread is left with one at the end.
        dearest_first = wave[::-1].copy()
        batches = np.array_split(dearest_first, math.ceil(len(wave) / _BATCH))

        results = []
        for batch, result in zip(batches, threads.each("", flow, batches), strict=True):
            results.append(result)
            done += len(batch)
            if threads.progress:
                threads.progress("full visibility", done, count)

        for sources, seen, effort in results:
            _forget_unseen(graph.reverse, sources, seen, might_see)
            efforts.append(effort)

    return Effort(*map(sum, zip(*efforts, strict=True)))


@step
def _keep_only(reverse: Indices, source: int, kept: Wide, might_see: Wide) -> None:
    """Drop from a source's set what the one set `kept` lacks."""
    for word in range(might_see.shape[1]):
        unseen = might_see[source, word] & ~kept[word]
        if not unseen:
            continue
        might_see[source, word] ^= unseen

        # If no line passes one portal and then another, none passes them the other way.
        for bit in range(WORD_BITS):
            if (unseen >> bit) & 1:
                portal = WORD_BITS * word + bit
                exclude(might_see, wide(reverse[portal]), wide(reverse[source]))


@kernel
def _narrow_to_exits(graph: PortalGraph, sources: Indices, union: Wide, might_see: Wide) -> None:
    """Keep in each source's set only the exits beyond it, and what those might see.

    So a portal gains from the flows of those ahead of it. `union` is one set to work in.
    """
    for source in sources:
        union[:] = 0
        for portal in exits(graph, source):
            if has(might_see, source, portal):
                include(union, 0, portal)
                for word in range(might_see.shape[1]):
                    union[0, word] |= might_see[portal, word]

        _keep_only(graph.reverse, wide(source), union[0], might_see)


@kernel
def _forget_unseen(reverse: Indices, sources: Indices, seen: Wide, might_see: Wide) -> None:
    """Drop from each source's set what its row of `seen` lacks."""
    for row in range(len(sources)):
        _keep_only(reverse, wide(sources[row]), seen[row], might_see)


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
