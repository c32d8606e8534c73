"""The graph that sight flows through: clusters, joined by one-way portals."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Indices, starts_of
from nodeforge.core.jit import step
from nodeforge.quake3.model.polygons import Polygons, join, pick, reversed_where
from nodeforge.quake3.model.space import Portals
from nodeforge.quake3.model.vectors import Planes

GRAZING = 0.002
"""A view that is no wider than this, in map units, is no view."""


class PortalGraph(NamedTuple):
    """One-way portals, in order of the cluster that they look out of.

    Each faces the way that it looks.
    """

    starts: Indices  # by cluster: its first portal
    polygons: Polygons
    planes: Planes  # only those that the portals use, each beside its opposite
    plane: Indices
    into: Indices  # the cluster that it looks into
    reverse: Indices  # the portal through the same opening the other way


def portal_graph(planes: Planes, portals: Portals, clusters: int) -> PortalGraph:
    """Make two one-way portals of each of the tree's two-way ones."""
    count = len(portals.plane)

    # First all those that look from back to front, then all those that look the other way.
    turned = reversed_where(portals.polygons, np.ones(count, np.bool_))
    polygons = join(portals.polygons, turned)
    out_of = np.append(portals.back, portals.front)
    into = np.append(portals.front, portals.back)

    # Planes come in opposite pairs, which differ in the lowest bit. Renumbering keeps that so.
    old_plane = np.append(portals.plane, portals.plane ^ 1)
    used, plane = np.unique(old_plane, return_inverse=True)

    # Before sorting, a portal and its reverse are `count` rows apart.
    order = np.argsort(out_of, kind="stable")
    new_row = np.argsort(order)
    reverse = np.roll(new_row, count)

    return PortalGraph(
        starts=starts_of(np.bincount(out_of, minlength=clusters)),
        polygons=pick(polygons, order),
        planes=Planes(planes.normal[used], planes.distance[used]),
        plane=plane[order].astype(np.int32),
        into=into[order],
        reverse=reverse[order].astype(np.int32),
    )


@step
def exits(graph: PortalGraph, portal: int) -> range:
    """Return the portals out of the cluster that this one looks into."""
    cluster = graph.into[portal]
    return range(graph.starts[cluster], graph.starts[cluster + 1])
