"""Each portal as two one-way windows, and sets of windows as rows of bits."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Indices, Wide, starts_of, unsigned
from nodeforge.core.jit import step
from nodeforge.quake3.model.polygons import Polygons, join, pick, reversed_where
from nodeforge.quake3.model.space import Portals
from nodeforge.quake3.model.vectors import Planes

GRAZING = 0.002
"""A view that is no wider than this, in map units, is no view."""


class Windows(NamedTuple):
    """In order of the cluster that they look out of. Each faces the way that it looks."""

    starts: Indices  # by cluster
    polygons: Polygons
    planes: Planes  # only those that the windows use
    plane: Indices
    into: Indices
    reverse: Indices  # the same portal the other way


def windows_of(planes: Planes, portals: Portals, clusters: int) -> Windows:
    count = len(portals.plane)
    both = join(portals.polygons, reversed_where(portals.polygons, np.ones(count, np.bool_)))
    out_of, into = np.append(portals.back, portals.front), np.append(portals.front, portals.back)
    order = np.argsort(out_of, kind="stable")
    used, plane = np.unique(np.append(portals.plane, portals.plane ^ 1), return_inverse=True)
    reverse = np.roll(np.argsort(order), count)[order]
    return Windows(
        starts_of(np.bincount(out_of, minlength=clusters)),
        pick(both, order),
        Planes(planes.normal[used], planes.distance[used]),
        plane[order].astype(np.int32),
        into[order],
        reverse.astype(np.int32),
    )


def empty_sets(count: int, members: int) -> Wide:
    return np.zeros((count, -(-members // 64)), np.int64)


@step
def has(sets: Wide, row: int, member: int) -> bool:
    return bool(sets[unsigned(row), unsigned(member >> 6)] >> (member & 63) & 1)


@step
def include(sets: Wide, row: int, member: int) -> None:
    sets[unsigned(row), unsigned(member >> 6)] |= 1 << (member & 63)


@step
def exclude(sets: Wide, row: int, member: int) -> None:
    sets[unsigned(row), unsigned(member >> 6)] &= ~(1 << (member & 63))


@step
def exits(windows: Windows, window: int) -> range:
    """The windows out of the cluster that this one looks into."""
    cluster = windows.into[window]
    return range(windows.starts[cluster], windows.starts[cluster + 1])
