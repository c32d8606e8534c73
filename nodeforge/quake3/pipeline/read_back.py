"""Fitting a .prt and a .srf to the .bsp beside them, for a step that starts from the disk.

A .prt gives a portal's corners in a few decimals, which would tilt the plane of a thin one. So each
portal takes its plane from the tree: that of the node where the ways to its two leaves part. A .prt
whose corners are not on those planes belongs to another compile.
"""

import itertools

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, following, owners_of, starts_of
from nodeforge.errors import FileError
from nodeforge.quake3.bsp.portals import pick_portals
from nodeforge.quake3.checks.structure import space_of
from nodeforge.quake3.formats.ibsp import Ibsp, read_entities
from nodeforge.quake3.formats.side_files import Lighting, PortalFile
from nodeforge.quake3.model.flags import MAX_COORDINATE
from nodeforge.quake3.model.polygons import Polygons, reversed_where
from nodeforge.quake3.model.space import ROOT, Nodes, Portals, Space, locate
from nodeforge.quake3.model.vectors import Planes, dots
from nodeforge.quake3.pipeline.entities import WORLDSPAWN
from nodeforge.quake3.pipeline.leaves import Clusters
from nodeforge.quake3.pipeline.lighting import ambient_of

_OFF_PLANE = 0.5  # map units: well beyond any rounding


def fitted_lighting(bsp: Ibsp, lighting: Lighting) -> Lighting:
    """Return a .srf's settings, complete, if they are those of a safe .bsp's surfaces."""
    count = len(bsp.surfaces)
    first, counts = bsp.models["surfaces"].T
    is_in_order = (first == starts_of(counts)[:-1]) | (counts == 0)
    if not len(lighting.shader) == counts.sum() == count or not is_in_order.all():
        raise _mismatch()

    # A copy takes its light from its parent, vertex by vertex.
    copies = np.flatnonzero(lighting.parent != NONE)
    parents = lighting.parent[copies]
    _, sizes = bsp.surfaces["vertices"].T
    if (parents >= count).any() or (sizes[copies] != sizes[parents]).any():
        raise _mismatch()

    # q3map2 leaves out the ambient light that is worldspawn's.
    has_own = lighting.ambient.any(axis=1, keepdims=True)
    of_world = ambient_of(read_entities(bsp)[WORLDSPAWN])
    return lighting._replace(ambient=np.where(has_own, lighting.ambient, of_world))


def stored_clusters(bsp: Ibsp, prt: PortalFile) -> tuple[Planes, Clusters]:
    """Return the portals' planes and the clusters of a safe .bsp, as visibility needs them."""
    space = space_of(bsp)
    cluster = bsp.leaves["cluster"]

    # q3map2 stores leaves that are not in the tree, and gives them cluster 0.
    children = np.append(space.nodes.front, space.nodes.back)
    leaves = ~children[children < 0]
    leaves = leaves[cluster[leaves] >= 0]
    leaves = leaves[np.argsort(cluster[leaves])].astype(np.int32)
    if not 0 < len(leaves) == prt.clusters or (cluster[leaves] != np.arange(prt.clusters)).any():
        raise _mismatch()

    node, first_in_front = _partings(
        space.nodes, len(cluster), leaves[prt.first], leaves[prt.second]
    )

    # Visibility wants each plane beside its opposite.
    used, row = np.unique(space.nodes.plane[node], return_inverse=True)
    sign = np.tile([1.0, -1.0], len(used))
    both_ways = np.repeat(used, 2)
    planes = Planes(
        space.planes.normal[both_ways] * sign[:, None], space.planes.distance[both_ways] * sign
    )
    plane = (2 * row).astype(np.int32)

    portals = Portals(
        _facing(prt.polygons, planes, plane),
        plane,
        front=np.where(first_in_front, prt.first, prt.second),
        back=np.where(first_in_front, prt.second, prt.first),
    )

    # Visibility has no use for hints or walls.
    none = np.zeros(len(plane), np.bool_)
    unbounded = _unbounded_clusters(bsp, space, prt.clusters)
    return planes, Clusters(cluster, portals, none, pick_portals(portals, none), unbounded)


def _unbounded_clusters(bsp: Ibsp, space: Space, clusters: int) -> Flags:
    """Flag the clusters that go on beyond their portals, as only in a map that leaks."""
    unbounded = np.zeros(clusters, np.bool_)
    cluster = bsp.leaves["cluster"]
    if _outside_is_open(space, cluster):
        at_edge = (bsp.leaves["box"] == bsp.nodes["box"][ROOT]).any(axis=(1, 2))
        unbounded[cluster[at_edge & (cluster >= 0)]] = True
    return unbounded


def _outside_is_open(space: Space, cluster: Indices) -> bool:
    far = 2.0 * MAX_COORDINATE
    corners = np.array(list(itertools.product((-far, far), repeat=3)))
    return bool((cluster[locate(space, corners)] >= 0).any())


def _partings(nodes: Nodes, leaves: int, one: Indices, other: Indices) -> tuple[Indices, Flags]:
    """Return the node that parts each pair of leaves, and whether `one` is in front of it."""
    # Here the leaves are numbered after the nodes.
    count = len(nodes.plane)
    front = np.where(nodes.front < 0, count + ~nodes.front, nodes.front)
    back = np.where(nodes.back < 0, count + ~nodes.back, nodes.back)

    parent = np.full(count + leaves, NONE, np.int32)
    depth = np.zeros(count + leaves, np.int32)
    level = np.array([ROOT])
    while len(level):  # a tree has no loop
        for child in (front[level], back[level]):
            parent[child] = level
            depth[child] = depth[level] + 1
        level = np.append(front[level], back[level])
        level = level[level < count]

    one = one + count
    other = other + count

    # The deeper of each pair climbs until the two are children of one node.
    while (apart := parent[one] != parent[other]).any():
        is_deeper = depth[one] >= depth[other]
        one = np.where(apart & is_deeper, parent[one], one)
        other = np.where(apart & ~is_deeper, parent[other], other)

    return parent[one], front[parent[one]] == one


def _facing(polygons: Polygons, planes: Planes, plane: Indices) -> Polygons:
    """Lay each polygon exactly on its plane, and turn it to face the same way."""
    points, starts = polygons
    owner = owners_of(starts)
    normal = planes.normal[plane[owner]]

    height = dots(points, normal) - planes.distance[plane[owner]]
    if (np.abs(height) > _OFF_PLANE).any():
        raise _mismatch()
    points = points - height[:, None] * normal

    spokes = points - points[starts[owner]]
    turns = dots(np.cross(spokes, spokes[following(starts)]), normal)
    is_anticlockwise = np.bincount(owner, turns, len(plane)) > 0
    return reversed_where(Polygons(points, starts), is_anticlockwise)


def _mismatch() -> FileError:
    return FileError(
        "it is not from the same compile as the .bsp. Run -bsp again.", "side-file-stale"
    )
