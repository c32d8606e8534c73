"""The faces of the solid leaves that no drawn triangle covers. Caulk casts its shadow by these."""

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, owners_of, runs, starts_of, wide
from nodeforge.core.jit import kernel
from nodeforge.quake3.bsp.boxes import boxes
from nodeforge.quake3.bsp.filtering import filter_windings
from nodeforge.quake3.formats.ibsp import Ibsp
from nodeforge.quake3.light.walls import Walls
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.polygons import Polygons, clip_in_place, copy_points, pick
from nodeforge.quake3.model.space import Space
from nodeforge.quake3.model.vectors import flipped, plane_at, units
from nodeforge.quake3.surfaces.searches import overlapping

_SLACK = 0.01
_SUNK = 0.125  # map units into the solid, so that a ray meets a drawn face there first
_SEE_THROUGH = flags.PARMS["trans"].contents | flags.LIQUID | flags.FOG
_FILTERS = flags.PARMS["alphashadow"].surface | flags.PARMS["lightfilter"].surface


def bare_faces(bsp: Ibsp, walls: Walls) -> Floats:
    """Return triangles between solid and open leaves, where a brush has an undrawn side."""
    space = walls.space
    shaders = bsp.shaders
    is_bare = shaders["surface"] & (flags.NO_DRAW | _FILTERS) != 0
    is_bare |= shaders["contents"] & _SEE_THROUGH != 0

    # Opposite planes are rows 2n and 2n + 1.
    first_side, side_counts = bsp.brushes["sides"].T
    sides = runs(first_side, side_counts)
    is_bare = is_bare[bsp.sides["shader"][sides]]
    bare_planes = bsp.sides["plane"][sides[is_bare]]
    bare_brushes = owners_of(starts_of(side_counts))[is_bare]
    nodes = np.flatnonzero(np.isin(space.nodes.plane // 2, bare_planes // 2)).astype(np.int32)
    windings = _node_windings(space, nodes)
    has_area = np.diff(windings.starts) > 0
    nodes = nodes[has_area]

    # Cut each by the leaves in front of it, and those pieces by the leaves behind.
    plane, front, back = (column[nodes] for column in space.nodes)
    ahead = filter_windings(space, pick(windings, has_area), plane, _SLACK, front)
    both = filter_windings(space, ahead.polygons, plane[ahead.source], _SLACK, back[ahead.source])
    solid_ahead = walls.is_solid[ahead.owner[both.source]]
    is_face = solid_ahead != walls.is_solid[both.owner]

    points, starts = pick(both.polygons, is_face)
    outwards = (plane[ahead.source[both.source]] ^ solid_ahead)[is_face]
    faces = Polygons(points - _SUNK * space.planes.normal[outwards][owners_of(starts)], starts)

    # Keep those that reach into the box of a brush whose bare side is in their plane.
    # A brush's first six sides are its box: -x, +x, -y and so on.
    distances = space.planes.distance[bsp.sides["plane"][first_side[:, None] + np.arange(6)]]
    brush_boxes = np.stack([_SLACK - distances[:, 0::2], distances[:, 1::2] - _SLACK], axis=1)
    brushes, row = np.unique(bare_brushes, return_inverse=True)
    near = overlapping(brush_boxes[brushes], boxes(faces))
    plane_count = np.int64(len(space.planes.distance))
    is_kept = np.isin(near.few * plane_count + outwards[near.many], row * plane_count + bare_planes)
    points, starts = pick(faces, np.unique(near.many[is_kept]))

    counts = np.diff(starts) - 2
    second = runs(starts[:-1] + 1, counts)
    fans: Floats = points[np.column_stack([np.repeat(starts[:-1], counts), second, second + 1])]
    return fans


def _node_windings(space: Space, nodes: Indices) -> Polygons:
    """Return the part of each node's plane that is in the node's own space."""
    parent = np.full(len(space.nodes.plane), NONE, np.int32)
    for children in (space.nodes.front, space.nodes.back):
        parent[children[children >= 0]] = np.flatnonzero(children >= 0)

    # Each starts as a square that is wider than the world.
    normal = space.planes.normal[space.nodes.plane[nodes]]
    middle = normal * space.planes.distance[space.nodes.plane[nodes], None]
    across = units(np.cross(normal, np.eye(3)[np.abs(normal).argmin(axis=1)]))
    down = np.cross(normal, across)
    ways = np.stack([across + down, across - down, -across - down, down - across], axis=1)
    squares = middle[:, None] + 2 * flags.MAX_COORDINATE * ways

    work = np.empty((4 * (len(parent) + 4), 3))
    counts = np.empty(len(nodes), np.int32)
    total = _clip_to_nodes(space, parent, nodes, squares, work, counts, np.empty((0, 3)))
    points = np.empty((total, 3))
    _clip_to_nodes(space, parent, nodes, squares, work, counts, points)
    return Polygons(points, starts_of(counts))


@kernel
def _clip_to_nodes(
    space: Space,
    parent: Indices,
    nodes: Indices,
    squares: Floats,
    work: Floats,
    counts: Indices,
    points: Floats,
) -> int:
    """Fill `counts`, and `points` unless it is empty. Return the number of points."""
    total = 0
    for row in range(len(nodes)):
        count = copy_points(squares[row], work)
        node = wide(nodes[row])
        while count and parent[node] != NONE:  # a tree has no loop
            above = wide(parent[node])
            plane = plane_at(space.planes, wide(space.nodes.plane[above]))
            if space.nodes.back[above] == node:
                plane = flipped(plane)
            count = clip_in_place(work, count, plane, _SLACK)
            node = above

        counts[row] = count
        if len(points):
            copy_points(work[:count], points[total:])
        total += count
    return total
