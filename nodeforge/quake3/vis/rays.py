"""Rays: cheap proofs that one cluster sees another.

A ray starts inside a cluster and is followed, portal by portal, until it meets a wall. Each
cluster that it enters is visible. The next ray is aimed at a portal on the rim of what has been
reached, so the work goes with how much is in sight, and not with the size of the map.

The proofs only say where portal flow could hide little. A wrong one cannot hide anything.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, Wide, owners_of, wide
from nodeforge.core.bits import BitTable, empty_sets, has, include, include_if
from nodeforge.core.jit import kernel, step
from nodeforge.core.threads import Threads
from nodeforge.quake3.model.polygons import centres, means, span
from nodeforge.quake3.model.vectors import Vector, cross, dot, minus, moved, point_at
from nodeforge.quake3.vis.graph import PortalGraph

_BLOCK = 256
"""Clusters to a call. More cost fewer calls, and fewer share out better among threads."""

_OFF_CENTRE = (0.0137, 0.0291, 0.0173)
"""In map units. On a grid, rays from centre to centre would run along the portals' edges."""


class _Aims(NamedTuple):
    eye: Floats  # by cluster: where its rays start
    target: Floats  # by portal


def portals_into_sight(graph: PortalGraph, threads: Threads) -> tuple[Wide, int]:
    """Return, for each cluster, the set of portals into clusters that it is proved to see.

    The second result is how many portals the rays passed.
    """
    clusters = len(graph.starts) - 1
    targets = centres(graph.polygons)
    aims = _Aims(means(owners_of(graph.starts), targets, clusters), targets)
    blocks = threads.blocks(clusters, _BLOCK)

    proved = BitTable(clusters)

    def cast(rows: range) -> int:
        reached = np.empty(clusters, np.int32)
        return _cast_rays(graph, aims, rows.start, rows.stop, reached, proved.rows)

    steps = sum(threads.each("", cast, blocks))
    proved.make_symmetric(threads)

    portals = empty_sets(clusters, len(graph.into))

    def list_portals(rows: range) -> None:
        _list_portals(graph.into, proved.rows, rows.start, rows.stop, portals)

    threads.run("", list_portals, blocks)
    return portals, steps


@step
def _pierces(polygon: Floats, eye: Vector, way: Vector) -> bool:
    """Tell whether a line passes through a portal's inside, in the way that the portal looks."""
    start = minus(point_at(polygon, len(polygon) - 1), eye)
    for row in range(len(polygon)):
        end = minus(point_at(polygon, row), eye)

        # The corners run clockwise as seen from the front, where the line comes out.
        if dot(cross(start, end), way) >= 0:
            return False
        start = end
    return True


@step
def _next_cluster(graph: PortalGraph, cluster: int, eye: Vector, way: Vector) -> int:
    """Return the cluster that a ray goes on to, or NONE if it meets a wall.

    A cluster is convex, so a line leaves it only once.
    """
    for portal in range(graph.starts[cluster], graph.starts[cluster + 1]):
        leads_out = dot(point_at(graph.planes.normal, graph.plane[portal]), way) > 0
        if leads_out and _pierces(graph.polygons.points[span(graph.polygons, portal)], eye, way):
            return wide(graph.into[portal])
    return NONE


@kernel
def _cast_rays(
    graph: PortalGraph, aims: _Aims, first: int, last: int, reached: Indices, proved: Wide
) -> int:
    """Fill these rows of `proved`, and count the portals passed. `reached` is a list to work in."""
    steps = 0
    for home in range(first, last):
        eye = point_at(aims.eye, home)
        include(proved, home, home)
        reached[0] = home
        count = 1

        place = 0
        while place < count:  # a cluster is listed once
            rim = reached[place]
            place += 1

            for portal in range(graph.starts[rim], graph.starts[rim + 1]):
                if has(proved, home, graph.into[portal]):
                    continue

                way = moved(minus(point_at(aims.target, portal), eye), _OFF_CENTRE, 1.0)
                if dot(point_at(graph.planes.normal, graph.plane[portal]), way) <= 0:
                    continue

                cluster = home
                for _ in range(len(reached)):  # only rounding could take it round in a circle
                    cluster = _next_cluster(graph, cluster, eye, way)
                    if cluster == NONE:
                        break

                    steps += 1
                    if not has(proved, home, cluster):
                        include(proved, home, cluster)
                        reached[count] = cluster
                        count += 1
    return steps


@kernel
def _list_portals(into: Indices, proved: Wide, first: int, last: int, portals: Wide) -> None:
    """Fill these rows of `portals` with those that lead into a cluster of `proved`'s row."""
    for cluster in range(first, last):
        for portal in range(len(into)):
            include_if(portals, cluster, portal, has(proved, cluster, into[portal]))
