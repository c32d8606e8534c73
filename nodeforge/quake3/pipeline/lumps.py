"""Putting the lumps of a .bsp together."""

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, starts_of, take
from nodeforge.quake3.bsp.bevels import bevelled
from nodeforge.quake3.bsp.descend import Pairs, node_boxes, spread
from nodeforge.quake3.bsp.solids import boxes
from nodeforge.quake3.formats.ibsp import Ibsp, Lump, entities_lump, lump
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.polygons import Polygons
from nodeforge.quake3.model.source import Entity
from nodeforge.quake3.pipeline.fog import fog_lump, fogged
from nodeforge.quake3.pipeline.layout import Layout
from nodeforge.quake3.pipeline.scene import Scene
from nodeforge.quake3.pipeline.surfaces import Surfaces, spans


def make_lumps(scene: Scene, layout: Layout, surfaces: Surfaces) -> Ibsp:
    """The visibility lump is left empty."""
    hulls, shaders = bevelled(scene.planes, scene.solids), scene.shaders
    names = np.array([name.encode("latin-1") for name in scene.source.shaders], "S64")
    brush_shader, brush_boxes = _brush_shaders(scene), boxes(scene.solids.corners())
    fogs, planes = fog_lump(scene, layout.world, hulls, brush_shader, names), scene.planes.planes
    return Ibsp(
        entities_lump(_kept_entities(scene)),
        lump("shaders", len(names), name=names, surface=shaders.surface, contents=shaders.contents),
        lump("planes", len(planes.distance), **planes._asdict()),
        *_tree_lumps(scene, layout, surfaces),
        _models(scene, brush_boxes, surfaces),
        lump("brushes", len(brush_shader), sides=spans(hulls.starts), shader=brush_shader),
        lump("sides", len(hulls.plane), plane=hulls.plane, shader=scene.face_shaders[hulls.face]),
        surfaces.vertices,
        surfaces.indices,
        fogs,
        fogged(surfaces, brush_boxes[fogs["brush"]]),
        lump("lightmaps", 0),
        lump("light_grid", 0),
        lump("visibility", 0),
    )


def _tree_lumps(scene: Scene, layout: Layout, surfaces: Surfaces) -> tuple[Lump, Lump, Lump, Lump]:
    """Return the nodes, the leaves, and the leaves' lists of surfaces and of brushes."""
    cells, corners, count = layout.world.cells, scene.solids.corners(), len(layout.cluster)
    fixed = Polygons(corners.points, corners.starts[: (scene.solid_models == 0).sum() + 1])
    brush_starts, brushes = _by_leaf(spread(cells.space, fixed, _unbounded(cells.boxes)), count)
    seen = take(surfaces.leaves, layout.world.open[surfaces.leaves.leaf])
    surface_starts, drawn = _by_leaf(seen, count)
    leaves = lump(
        "leaves",
        count,
        cluster=layout.cluster,
        area=layout.area,
        box=_whole(cells.boxes[:-1]),
        surfaces=spans(surface_starts),
        brushes=spans(brush_starts),
    )
    box = _whole(node_boxes(cells.space.nodes, cells.boxes))
    return lump("nodes", count - 1, **cells.space.nodes._asdict(), box=box), leaves, drawn, brushes


def _kept_entities(scene: Scene) -> list[Entity]:
    """The lights stay, and q3map2 is told so, since the .map may not be beside the .bsp."""
    others = (scene.entities[index] for index in np.flatnonzero(scene.model_of != 0))
    return [scene.entities[0] | {"_keepLights": "1"}, *others]


def _by_leaf(pairs: Pairs, leaves: int) -> tuple[Indices, Indices]:
    keys = np.sort(pairs.leaf.astype(np.int64) << 32 | pairs.item)
    keys = keys[np.diff(keys, prepend=NONE) != 0]
    return starts_of(np.bincount(keys >> 32, minlength=leaves)), keys.astype(np.int32)


def _unbounded(leaf_boxes: Floats) -> Floats:
    """The leaves at the edge of the tree go on for ever, and a sliver may be anywhere."""
    ways = np.array([[-1.0], [1.0]])
    endless = (leaf_boxes * ways >= leaf_boxes[-1] * ways - 1) | np.isinf(leaf_boxes)
    return np.where(endless, ways * np.inf, leaf_boxes)


def _whole(extents: Floats) -> Floats:
    finite = np.where(np.isfinite(extents), extents, 0).round(3)
    return np.stack([np.floor(finite[:, 0]), np.ceil(finite[:, 1])], axis=1)


def _brush_shaders(scene: Scene) -> Indices:
    """A brush has one shader's contents: a liquid's, else fog's, a clip's, or one not solid."""
    contents, starts = scene.shaders.contents, scene.solids.starts
    kinds = [contents & kind != 0 for kind in (flags.LIQUID, flags.FOG, flags.PLAYER_CLIP)]
    rank = np.select([*kinds, contents & flags.SOLID == 0], [0, 1, 2, 3], 4)[scene.face_shaders]
    best = np.minimum.reduceat(rank << 32 | np.arange(len(rank)), starts[:-1])
    return scene.face_shaders[best.astype(np.int32)]  # the low half is the face


def _models(scene: Scene, brush_boxes: Floats, surfaces: Surfaces) -> Lump:
    count = int(scene.model_of.max()) + 1
    brushes, drawn = (
        starts_of(np.bincount(m, minlength=count)) for m in (scene.solid_models, surfaces.model)
    )
    extents = [
        boxes(Polygons(each.reshape(-1, 3), 2 * starts))
        for each, starts in ((brush_boxes, brushes), (surfaces.box, drawn))
    ]
    box = np.stack([np.minimum(*extents)[:, 0], np.maximum(*extents)[:, 1]], axis=1)
    box[np.isinf(box)] = 0
    return lump("models", count, box=box, surfaces=spans(drawn), brushes=spans(brushes))
