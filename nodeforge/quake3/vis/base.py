"""Base visibility: a quick, generous set of the portals that each portal might see.

A line through one portal can pass through another only if the second is partly in front of the
first, and the first partly behind the second. Flood out from each portal through all that pass
this test. Fast visibility stops there, and full visibility starts from it.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Indices, Wide, wide
from nodeforge.core.bits import empty_sets, has, include, include_if
from nodeforge.core.jit import kernel
from nodeforge.core.threads import Threads
from nodeforge.quake3.model.polygons import height_range, span
from nodeforge.quake3.model.vectors import plane_at
from nodeforge.quake3.vis.graph import GRAZING, PortalGraph

_BLOCK = 1024
"""Rows to a call. More cost fewer calls, and fewer share out better among threads."""


def base_visibility(graph: PortalGraph, threads: Threads) -> Wide:
    """Return the set of portals that each portal might see."""
    portal_count = len(graph.into)
    plane_count = len(graph.planes.distance)

    # Many portals share a plane, so test each plane against each portal just once.
    in_front = empty_sets(plane_count, portal_count)

    def find_in_front(pairs: range) -> None:
        _find_in_front(graph, pairs.start, pairs.stop, in_front)

    threads.run("", find_in_front, threads.blocks(plane_count // 2, _BLOCK))

    might_see = empty_sets(portal_count, portal_count)

    def flood(rows: range) -> None:
        reached_from = np.full(len(graph.starts), NONE, np.int32)
        stack = np.empty(len(graph.starts), np.int32)
        _flood(graph, in_front, rows.start, rows.stop, reached_from, stack, might_see)

    threads.run("fast visibility", flood, threads.blocks(portal_count, _BLOCK))
    return might_see


@kernel
def _find_in_front(graph: PortalGraph, first_pair: int, last_pair: int, in_front: Wide) -> None:
    """For both planes of these opposite pairs, list the portals with a corner in front."""
    for row in range(2 * first_pair, 2 * last_pair, 2):
        plane = plane_at(graph.planes, row)
        for portal in range(len(graph.into)):
            low, high = height_range(graph.polygons.points[span(graph.polygons, portal)], plane)
            include_if(in_front, row, portal, high > GRAZING)
            include_if(in_front, row + 1, portal, low < -GRAZING)


@kernel
def _flood(
    graph: PortalGraph,
    in_front: Wide,
    first: int,
    last: int,
    reached_from: Indices,
    stack: Indices,
    might_see: Wide,
) -> None:
    """Fill these rows of `might_see`. `reached_from` holds each cluster's latest source."""
    for source in range(first, last):
        plane = wide(graph.plane[source])
        start = graph.into[source]
        reached_from[start] = source
        stack[0] = start
        top = 1

        while top:  # a cluster is stacked once
            top -= 1
            cluster = stack[top]

            for portal in range(graph.starts[cluster], graph.starts[cluster + 1]):
                opposite_plane = graph.plane[portal] ^ 1
                portal_is_ahead = has(in_front, plane, portal)
                source_is_behind = has(in_front, opposite_plane, source)

                if portal_is_ahead & source_is_behind:
                    include(might_see, source, portal)

                    # Always write the cluster, and keep it only if it is new: that saves a branch.
                    beyond = graph.into[portal]
                    stack[top] = beyond
                    top += reached_from[beyond] != source
                    reached_from[beyond] = source
