"""What lies in each wall cell: the patches of the regions, each as its convex hull.

A patch is a connected part of a region, within one wall cell. Nothing in that cell blocks sight,
so a line through it meets a patch exactly when it meets the patch's hull. From any point, then,
a patch covers the angles between its hull's rightmost and leftmost points.

    +-------------------------+
    |   1-----2               |      The hull of this L is 1 2 3 4 5.
    |   |     | .             |
    |   |     +---3           |      It is stored as the chains 1 2 3 4 and 4 5 5 5,
    |   5---------4           |      which together cover the same angles.
    +-------------------------+

All chains have four points, so that one vector loop can measure all those of a cell.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, Wide, wide
from nodeforge.core.components import point_at_roots, unite
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import point_key, sort_pairs
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.reject.cells import WallCells
from nodeforge.doom.reject.fragments import Fragments, cut_into_fragments
from nodeforge.doom.reject.mesh import Mesh

CHAIN_POINTS = 4

LANES = 4
"""A vector loop may measure up to this many chains past a cell's last, to have no odd ones left."""


class Patches(NamedTuple):
    """The patches of each wall cell. One that has its cell to itself needs no hull."""

    sole_region: Indices  # by wall cell: the region of its only patch, or NONE
    starts: Indices  # by wall cell: its first chain
    region: Indices  # by chain
    x: Floats  # by place in the chain, and then by chain; in map units
    y: Floats


class _Links(NamedTuple):
    """Linked lists of each wall cell's patches and each patch's fragments. NONE ends a list.

    A patch goes by its lowest fragment.
    """

    patch: Indices  # by fragment
    region: Indices  # by fragment
    next_fragment: Indices  # by fragment
    next_patch: Indices  # by patch
    first_patch: Indices  # by wall cell
    latest: Indices  # by wall cell: the last fragment that was met in it


class _Hull(NamedTuple):
    """Scratch tables for one patch. They hold the numbers of the fragments' points."""

    keys: Wide
    points: Indices  # all of them, from west to east
    outline: Indices  # those on the hull, in order round it


def find_patches(mesh: Mesh, regions: Indices, walls: WallCells) -> Patches:
    """Lay the regions over the wall cells. `regions` is by cell of `mesh`."""
    fragments = cut_into_fragments(mesh, regions, walls.nodes)
    fragment_count = int(fragments.starts[-1])
    point_count = len(fragments.x)
    cell_count = len(walls.mesh.area)

    links = _Links(
        patch=np.arange(fragment_count, dtype=np.int32),
        region=np.empty(fragment_count, np.int32),
        next_fragment=np.full(fragment_count, NONE, np.int32),
        next_patch=np.empty(fragment_count, np.int32),
        first_patch=np.full(cell_count, NONE, np.int32),
        latest=np.full(cell_count, NONE, np.int32),
    )
    hull = _Hull(
        keys=np.empty(point_count, np.int64),
        points=np.empty(point_count, np.int32),
        outline=np.empty(2 * point_count, np.int32),
    )

    capacity = point_count // (CHAIN_POINTS - 1) + fragment_count + LANES
    patches = Patches(
        sole_region=np.full(cell_count, NONE, np.int32),
        starts=np.zeros(cell_count + 1, np.int32),
        region=np.empty(capacity, np.int32),
        x=np.zeros((CHAIN_POINTS, capacity)),
        y=np.zeros((CHAIN_POINTS, capacity)),
    )
    _fill_patches(mesh, regions, fragments, links, hull, patches)
    return patches


@step
def is_empty(patches: Patches, cell: int) -> bool:
    """Tell whether a wall cell has no patch, as in sealed void."""
    return bool(
        patches.sole_region[cell] == NONE and patches.starts[cell] == patches.starts[cell + 1]
    )


@step
def _join_neighbours(mesh: Mesh, regions: Indices, fragments: Fragments, links: _Links) -> None:
    """Join the fragments that share a wall cell and a region, and whose cells are neighbours."""
    for cell in range(len(regions)):
        first = fragments.starts[cell]
        for fragment in range(first, fragments.starts[cell + 1]):
            links.region[fragment] = regions[cell]
            links.latest[fragments.wall_cell[fragment]] = fragment

        for edge in range(mesh.starts[cell], mesh.starts[cell + 1]):
            if mesh.beyond[edge] < 0:
                continue

            neighbour = mesh.cell[mesh.beyond[edge]]
            if neighbour > cell or regions[neighbour] != regions[cell]:
                continue

            for other in range(fragments.starts[neighbour], fragments.starts[neighbour + 1]):
                own = links.latest[fragments.wall_cell[other]]

                # A sliver could stretch a hull out of its wall cell and round a fan's apex.
                if own >= first and not (fragments.is_sliver[own] or fragments.is_sliver[other]):
                    unite(links.patch, wide(own), wide(other))

    point_at_roots(links.patch)


@step
def _link(fragments: Fragments, links: _Links) -> None:
    """Put each patch in its wall cell's list, and each other fragment in its patch's."""
    for fragment in range(len(links.patch)):
        patch = links.patch[fragment]
        if patch == fragment:
            cell = fragments.wall_cell[patch]
            links.next_patch[patch] = links.first_patch[cell]
            links.first_patch[cell] = patch
        else:
            links.next_fragment[fragment] = links.next_fragment[patch]
            links.next_fragment[patch] = fragment


@step
def _sort_points(fragments: Fragments, links: _Links, patch: int, hull: _Hull) -> int:
    """List a patch's points from west to east, and return how many there are."""
    count = 0
    fragment = patch
    while fragment != NONE:
        for point in range(fragments.first[fragment], fragments.last[fragment]):
            hull.keys[count] = point_key(fragments.x[point], fragments.y[point])
            hull.points[count] = point
            count += 1
        fragment = wide(links.next_fragment[fragment])

    sort_pairs(hull.keys, hull.points, 0, count)
    return count


@step
def _turns_left(fragments: Fragments, start: int, middle: int, end: int) -> bool:
    x = fragments.x
    y = fragments.y
    one = float(x[middle] - x[start]) * float(y[end] - y[start])
    other = float(y[middle] - y[start]) * float(x[end] - x[start])
    return one > other


@step
def _trace_hull(fragments: Fragments, hull: _Hull, count: int) -> int:
    """Outline the sorted points by Andrew's monotone chain. Return the outline's length."""
    outline = hull.outline
    size = 0

    # Go east along the south side, and then back along the north.
    for westward in range(2):
        fixed = size + 1
        for place in range(count):
            point = wide(hull.points[count - 1 - place if westward else place])
            while size > fixed:
                if _turns_left(fragments, wide(outline[size - 2]), wide(outline[size - 1]), point):
                    break
                size -= 1

            outline[size] = point
            size += 1

        # Each side's last point is the other's first.
        size -= 1

    return size


@step
def _find_outline(fragments: Fragments, links: _Links, patch: int, hull: _Hull) -> int:
    """List the points round a patch's hull, and return how many there are."""
    if links.next_fragment[patch] != NONE:
        return _trace_hull(fragments, hull, _sort_points(fragments, links, patch, hull))

    # A single fragment is convex already.
    size = wide(fragments.last[patch]) - fragments.first[patch]
    for place in range(size):
        hull.outline[place] = fragments.first[patch] + place
    return wide(size)


@step
def _add_chains(
    fragments: Fragments, hull: _Hull, size: int, region: int, patches: Patches, chain: int
) -> int:
    """Store an outline as chains, each starting where the last ended. Return the next free row."""
    for start in range(0, size - 1, CHAIN_POINTS - 1):
        patches.region[chain] = region
        for place in range(CHAIN_POINTS):
            point = hull.outline[min(start + place, size - 1)]
            patches.x[place, chain] = fragments.x[point] / UNIT
            patches.y[place, chain] = fragments.y[point] / UNIT
        chain += 1

    return chain


@kernel
def _fill_patches(
    mesh: Mesh, regions: Indices, fragments: Fragments, links: _Links, hull: _Hull, out: Patches
) -> None:
    _join_neighbours(mesh, regions, fragments, links)
    _link(fragments, links)

    chain = 0
    for cell in range(len(out.sole_region)):
        patch = wide(links.first_patch[cell])
        if patch != NONE and links.next_patch[patch] == NONE:
            out.sole_region[cell] = links.region[patch]
            patch = NONE

        while patch != NONE:
            size = _find_outline(fragments, links, patch, hull)
            chain = _add_chains(fragments, hull, size, wide(links.region[patch]), out, chain)
            patch = wide(links.next_patch[patch])

        out.starts[cell + 1] = chain
