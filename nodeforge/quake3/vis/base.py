"""Base visibility: a quick, generous set of the portals that each portal might see.

A line through one portal can pass through another only if the second is partly in front of the
first, and the first partly behind the second. Flood out from each portal through all that pass
this test. Fast visibility stops there, and full visibility starts from it.

Portals are numbered by cluster, so the 64 that share a word of a set lie near one another. They
are tested against a plane by their box, and they flood together, each as one bit of a word.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, Wide, wide
from nodeforge.core.bits import WORD_BITS, empty_sets, include_if, transpose
from nodeforge.core.jit import kernel, step
from nodeforge.core.threads import Threads
from nodeforge.quake3.model.polygons import height_range, span
from nodeforge.quake3.model.vectors import dot, height, plane_at, point_at
from nodeforge.quake3.vis.graph import GRAZING, PortalGraph

_BLOCK = 1024
"""Rows to a call. More cost fewer calls, and fewer share out better among threads."""

_CLEAR = 1.0
"""In map units. A box this far from a plane is on one side of it, whatever the rounding."""


class _Boxes(NamedTuple):
    """The box round the portals of each word."""

    middle: Floats
    half_size: Floats


class _FloodTables(NamedTuple):
    """Scratch tables for the sources of one word. Each word here is a set of those sources."""

    passing: Wide  # by portal, padded to whole words: those that may pass it
    reaching: Wide  # by cluster: those that have reached it
    is_queued: Flags  # by cluster
    queue: Indices  # a ring of clusters


def base_visibility(graph: PortalGraph, threads: Threads) -> Wide:
    """Return the set of portals that each portal might see."""
    portal_count = len(graph.into)
    plane_count = len(graph.planes.distance)
    clusters = len(graph.starts) - 1

    might_see = empty_sets(portal_count, portal_count)
    words = might_see.shape[1]
    if not portal_count:
        return might_see

    # Many portals share a plane, so test each plane against each portal just once.
    in_front = empty_sets(plane_count, portal_count)
    boxes = _boxes_of_words(graph)

    def find_in_front(pairs: range) -> None:
        _find_in_front(graph, boxes, pairs.start, pairs.stop, in_front)

    threads.run("", find_in_front, threads.blocks(plane_count // 2, _BLOCK))

    def flood(block: range) -> None:
        tables = _FloodTables(
            passing=np.empty(WORD_BITS * words, np.int64),
            reaching=np.empty(clusters, np.int64),
            is_queued=np.zeros(clusters, np.bool_),
            queue=np.empty(clusters, np.int32),
        )
        _flood(graph, in_front, block.start, block.stop, tables, might_see)

    threads.run("fast visibility", flood, threads.blocks(words, _BLOCK // WORD_BITS))
    return might_see


def _boxes_of_words(graph: PortalGraph) -> _Boxes:
    first_corners = graph.polygons.starts[:-1:WORD_BITS]
    low = np.minimum.reduceat(graph.polygons.points, first_corners)
    high = np.maximum.reduceat(graph.polygons.points, first_corners)
    return _Boxes((low + high) / 2, (high - low) / 2)


@step
def _portals_of_word(graph: PortalGraph, word: int) -> range:
    return range(WORD_BITS * word, min(WORD_BITS * (word + 1), len(graph.into)))


@kernel
def _find_in_front(
    graph: PortalGraph, boxes: _Boxes, first_pair: int, last_pair: int, in_front: Wide
) -> None:
    """For both planes of these opposite pairs, list the portals with a corner in front."""
    for row in range(2 * first_pair, 2 * last_pair, 2):
        plane = plane_at(graph.planes, row)
        x, y, z = plane.normal

        for word in range(in_front.shape[1]):
            portals = _portals_of_word(graph, word)
            above = height(plane, point_at(boxes.middle, word))
            reach = dot((abs(x), abs(y), abs(z)), point_at(boxes.half_size, word))

            if len(portals) == WORD_BITS and abs(above) > reach + _CLEAR:
                side = row if above > 0 else row + 1
                in_front[side, word] = -1  # every bit
                continue

            for portal in portals:
                corners = graph.polygons.points[span(graph.polygons, portal)]
                low, high = height_range(corners, plane)
                include_if(in_front, row, portal, high > GRAZING)
                include_if(in_front, row + 1, portal, low < -GRAZING)


@step
def _find_passing(graph: PortalGraph, in_front: Wide, source_word: int, passing: Wide) -> None:
    """Give each portal the sources that it is partly in front of, and that are partly behind it."""
    sources = _portals_of_word(graph, source_word)

    # `in_front` has the first of those by source. Transposing it gives it by portal.
    for word in range(in_front.shape[1]):
        square = passing[WORD_BITS * word : WORD_BITS * (word + 1)]
        square[:] = 0
        for source in sources:
            square[source - sources.start] = in_front[graph.plane[source], word]
        transpose(square)

    for portal in range(len(graph.into)):
        opposite_plane = graph.plane[portal] ^ 1
        passing[portal] &= in_front[opposite_plane, source_word]


@step
def _arrive(tables: _FloodTables, cluster: int, sources: int, tail: int) -> int:
    """Let sources into a cluster, and queue it if any is new. Return the queue's new tail."""
    if not sources & ~tables.reaching[cluster]:
        return tail

    tables.reaching[cluster] |= sources
    if tables.is_queued[cluster]:
        return tail

    tables.is_queued[cluster] = True
    tables.queue[tail % len(tables.queue)] = cluster
    return tail + 1


@step
def _spread(graph: PortalGraph, source_word: int, tables: _FloodTables) -> None:
    """Find which sources reach each cluster."""
    tables.reaching[:] = 0
    head = 0
    tail = 0

    sources = _portals_of_word(graph, source_word)
    for source in sources:
        tail = _arrive(tables, wide(graph.into[source]), 1 << (source - sources.start), tail)

    while head < tail:  # a cluster is queued at most once for each source
        cluster = tables.queue[head % len(tables.queue)]
        tables.is_queued[cluster] = False
        head += 1

        for portal in range(graph.starts[cluster], graph.starts[cluster + 1]):
            passed = tables.reaching[cluster] & tables.passing[portal]
            tail = _arrive(tables, wide(graph.into[portal]), passed, tail)


@kernel
def _flood(
    graph: PortalGraph, in_front: Wide, first: int, last: int, tables: _FloodTables, might_see: Wide
) -> None:
    """Fill the rows of `might_see` for the sources of these words."""
    for source_word in range(first, last):
        _find_passing(graph, in_front, source_word, tables.passing)
        _spread(graph, source_word, tables)

        # A source passes only the portals that it got to.
        for cluster in range(len(tables.reaching)):
            for portal in range(graph.starts[cluster], graph.starts[cluster + 1]):
                tables.passing[portal] &= tables.reaching[cluster]

        # Transpose back, to a row for each source.
        sources = _portals_of_word(graph, source_word)
        for word in range(might_see.shape[1]):
            square = tables.passing[WORD_BITS * word : WORD_BITS * (word + 1)]
            transpose(square)
            for source in sources:
                might_see[source, word] = square[source - sources.start]
