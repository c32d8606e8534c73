"""Putting the lumps of a .bsp together."""

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, starts_of, take
from nodeforge.core.threads import Threads
from nodeforge.errors import LimitError
from nodeforge.quake3.bsp.bevels import BrushSides
from nodeforge.quake3.bsp.boxes import HIGH, LOW, bounds_of, boxes, node_boxes
from nodeforge.quake3.bsp.filtering import LeafItems, filter_bodies
from nodeforge.quake3.bsp.portals import PortalTree, unbounded_boxes
from nodeforge.quake3.formats.ibsp import Ibsp, Lump, entities_lump, lump, visibility_lump
from nodeforge.quake3.model.flags import LIGHT_GRID
from nodeforge.quake3.model.polygons import Polygons
from nodeforge.quake3.model.source import Shaders
from nodeforge.quake3.model.space import Nodes
from nodeforge.quake3.model.vectors import Planes
from nodeforge.quake3.pipeline.entities import WORLD, game_entities
from nodeforge.quake3.pipeline.far_plane import hide_far_clusters
from nodeforge.quake3.pipeline.fog import fog_lump
from nodeforge.quake3.pipeline.geometry import Geometry, brush_shaders
from nodeforge.quake3.pipeline.leaves import Clusters
from nodeforge.quake3.pipeline.structure import World, has_trait
from nodeforge.quake3.pipeline.surface_table import Surfaces, spans
from nodeforge.quake3.vis.visibility import cluster_visibility

_MAX_PORTALS = 1 << 16  # visibility keeps a bit for each pair of their faces: 2 GiB a thread

# Two int32 columns are sorted as one int64 key, with the first in the high half.
_HALF = 32


def make_lumps(
    geometry: Geometry,
    world: World,
    clusters: Clusters,
    area: Indices,
    surfaces: Surfaces,
    sides: BrushSides,
) -> Ibsp:
    """Return every lump of the file. Those of lighting and visibility are left empty."""
    shaders = geometry.shaders
    names = _shader_names(shaders)
    planes = geometry.planes.planes

    brush_shader = brush_shaders(geometry)
    brush_boxes = boxes(geometry.brushes.corners())
    fogs = fog_lump(geometry, world, sides, brush_shader, names)

    leaf_count = len(clusters.of_leaf)
    leaf_boxes = _leaf_boxes(world.tree, surfaces)
    in_open_leaves = take(surfaces.leaves, world.open[surfaces.leaves.leaf])
    surface_starts, leaf_surfaces = _by_leaf(in_open_leaves, leaf_count)
    brush_starts, leaf_brushes = _by_leaf(_world_brushes(geometry, world.tree), leaf_count)
    leaves = lump(
        "leaves",
        leaf_count,
        cluster=clusters.of_leaf,
        area=area,
        box=_rounded_out(leaf_boxes[:leaf_count]),
        surfaces=spans(surface_starts),
        brushes=spans(brush_starts),
    )

    return Ibsp(
        entities_lump(game_entities(geometry.entities, geometry.model_of)),
        lump("shaders", len(names), name=names, surface=shaders.surface, contents=shaders.contents),
        lump("planes", len(planes.distance), normal=planes.normal, distance=planes.distance),
        _nodes_lump(world.tree.space.nodes, leaf_boxes),
        leaves,
        leaf_surfaces,
        leaf_brushes,
        _models_lump(geometry, brush_boxes, surfaces),
        lump("brushes", len(brush_shader), sides=spans(sides.starts), shader=brush_shader),
        lump(
            "sides", len(sides.plane), plane=sides.plane, shader=geometry.face_shaders[sides.face]
        ),
        surfaces.vertices,
        surfaces.indices,
        fogs,
        surfaces.records,
        lump("lightmaps", 0),
        lump("light_grid", 0),
        lump("visibility", 0),
    )


def with_visibility(
    bsp: Ibsp, planes: Planes, clusters: Clusters, full: bool, threads: Threads
) -> Ibsp:
    """Work out which clusters may see which, and return the file with that lump filled."""
    portals = len(clusters.portals.plane)
    if portals > _MAX_PORTALS:
        raise LimitError(
            f"it has {portals:,} portals, and visibility allows {_MAX_PORTALS:,}. "
            "Make more brushes detail, or use --vis none.",
            "too-many-portals",
            count=portals,
            most=_MAX_PORTALS,
        )

    rows, _ = cluster_visibility(planes, clusters.portals, clusters.total, full, threads)
    hide_far_clusters(bsp, rows)

    # The portals stop at a box round the map, and say nothing of the view from beyond it.
    if clusters.unbounded.any():
        unbounded = np.packbits(clusters.unbounded, bitorder="little")
        rows[:, : len(unbounded)] |= unbounded
        everything = np.packbits(np.ones_like(clusters.unbounded), bitorder="little")
        rows[clusters.unbounded, : len(everything)] = everything

    return bsp._replace(visibility=visibility_lump(rows))


def _shader_names(shaders: Shaders) -> Lump:
    """Return the name under which the engine is to draw each shader."""
    names = np.array([name.encode("latin-1") for name in shaders.names], "S64")
    return np.where(shaders.remap == NONE, names, names[shaders.remap])


def _leaf_boxes(tree: PortalTree, surfaces: Surfaces) -> Floats:
    """Return the leaves' boxes. The engine skips a leaf whose box is out of view.

    So a leaf that shows the sky room needs a box round all of that.
    """
    is_sky_room = surfaces.parent != NONE
    if not is_sky_room.any():
        return tree.boxes

    sky_room = bounds_of(surfaces.box[is_sky_room].reshape(-1, 3))
    leaves = np.unique(surfaces.leaves.leaf[is_sky_room[surfaces.leaves.item]])
    grown = tree.boxes.copy()
    grown[leaves, LOW] = np.minimum(grown[leaves, LOW], sky_room[LOW])
    grown[leaves, HIGH] = np.maximum(grown[leaves, HIGH], sky_room[HIGH])
    return grown


def _nodes_lump(nodes: Nodes, leaf_boxes: Floats) -> Lump:
    box = _rounded_out(node_boxes(nodes, leaf_boxes))
    return lump("nodes", len(box), plane=nodes.plane, front=nodes.front, back=nodes.back, box=box)


def _world_brushes(geometry: Geometry, tree: PortalTree) -> LeafItems:
    """List each brush of the world, detail too, in the leaves that it may reach."""
    points, starts = geometry.brushes.corners()
    bodies = Polygons(points, starts[: geometry.world_brush_count + 1])
    return filter_bodies(tree.space, bodies, unbounded_boxes(tree))


def _by_leaf(listed: LeafItems, leaves: int) -> tuple[Indices, Indices]:
    """Sort items into a run for each leaf, without repeats. Return the starts and the items."""
    keys = np.sort((listed.leaf.astype(np.int64) << _HALF) | listed.item)
    is_new = np.diff(keys, prepend=NONE) != 0
    keys = keys[is_new]

    leaf = keys >> _HALF
    item = keys.astype(np.int32)  # the low half
    return starts_of(np.bincount(leaf, minlength=leaves)), item


def _rounded_out(extents: Floats) -> Floats:
    """Round boxes outwards to whole units. An empty one becomes zero."""
    finite = np.where(np.isfinite(extents), extents, 0)
    finite = finite.round(3)  # so that a rounding error does not add a whole unit
    return np.stack([np.floor(finite[:, LOW]), np.ceil(finite[:, HIGH])], axis=1)


def _models_lump(geometry: Geometry, brush_boxes: Floats, surfaces: Surfaces) -> Lump:
    """Give each model its run of brushes, its run of surfaces, and the box round both."""
    count = int(geometry.model_of.max()) + 1
    brush_starts = starts_of(np.bincount(geometry.brush_models, minlength=count))
    surface_starts = starts_of(np.bincount(surfaces.model, minlength=count))

    of_brushes = _merged_boxes(brush_boxes, brush_starts)
    is_copy = surfaces.parent != NONE  # it counts as the small one in the sky room
    small_boxes = np.where(is_copy[:, None, None], surfaces.box[surfaces.parent], surfaces.box)
    of_surfaces = _merged_boxes(small_boxes, surface_starts)
    low = np.minimum(of_brushes[:, LOW], of_surfaces[:, LOW])
    high = np.maximum(of_brushes[:, HIGH], of_surfaces[:, HIGH])
    box = np.stack([low, high], axis=1)
    box[np.isinf(box)] = 0  # a model with nothing left in it

    # The light grid fills the world's box, so a lightgrid brush sets that.
    bounds_grid = has_trait(geometry.traits, LIGHT_GRID) & (geometry.brush_models == WORLD)
    if bounds_grid.any():
        box[WORLD] = bounds_of(brush_boxes[bounds_grid].reshape(-1, 3))

    return lump(
        "models", count, box=box, surfaces=spans(surface_starts), brushes=spans(brush_starts)
    )


def _merged_boxes(parts: Floats, starts: Indices) -> Floats:
    """Return the box round each run of boxes, by taking each as its two corners."""
    return boxes(Polygons(parts.reshape(-1, 3), 2 * starts))
