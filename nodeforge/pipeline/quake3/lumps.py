"""Putting the lumps of a .bsp together."""

import numpy as np

from nodeforge.brushes.bevels import Hulls, bevelled
from nodeforge.brushes.descend import Pairs, node_boxes, spread
from nodeforge.brushes.solids import boxes
from nodeforge.errors import LimitError
from nodeforge.formats.quake3.ibsp import Ibsp, Lump, entities_lump, lump, visibility_lump
from nodeforge.model.arrays import NONE, Flags, Floats, Indices, Wide, starts_of, take
from nodeforge.model.quake3 import flags
from nodeforge.model.quake3.polygons import Polygons
from nodeforge.model.quake3.source import Entity
from nodeforge.pipeline.quake3.layout import Layout
from nodeforge.pipeline.quake3.scene import Scene
from nodeforge.pipeline.quake3.surfaces import Surfaces, spans


def make_lumps(scene: Scene, layout: Layout, surfaces: Surfaces) -> Ibsp:
    """The visibility lump is left empty."""
    hulls, cells, shaders = bevelled(scene.planes, scene.solids), layout.world.cells, scene.shaders
    names = np.array([name.encode("latin-1") for name in scene.source.shaders], "S64")
    corners, models, count = scene.solids.corners(), scene.solid_models, len(layout.cluster)
    fixed = Polygons(corners.points, corners.starts[: (models == 0).sum() + 1])
    brush_starts, leaf_brushes = _by_leaf(
        spread(cells.space, fixed, _unbounded(cells.boxes)), count
    )
    surface_starts, leaf_surfaces = _by_leaf(
        take(surfaces.leaves, layout.world.open[surfaces.leaves.leaf]), count
    )
    brush_shader, brush_boxes, nodes = _brush_shaders(scene), boxes(corners), cells.space.nodes
    foggy = np.flatnonzero((shaders.traits[brush_shader] & flags.MISTY != 0) & (models == 0))
    fogs = lump(
        "fogs",
        len(foggy),
        name=names[brush_shader[foggy]],
        brush=foggy,
        side=_fog_sides(scene, layout, hulls, foggy),
    )
    planes = scene.planes.planes
    return Ibsp(
        entities_lump(_kept_entities(scene)),
        lump("shaders", len(names), name=names, surface=shaders.surface, contents=shaders.contents),
        lump("planes", len(planes.distance), **planes._asdict()),
        lump("nodes", count - 1, **nodes._asdict(), box=_whole(node_boxes(nodes, cells.boxes))),
        lump(
            "leaves",
            count,
            cluster=layout.cluster,
            area=layout.area,
            box=_whole(cells.boxes[:-1]),
            surfaces=spans(surface_starts),
            brushes=spans(brush_starts),
        ),
        leaf_surfaces,
        leaf_brushes,
        _models(scene, brush_boxes, surfaces),
        lump("brushes", len(models), sides=spans(hulls.starts), shader=brush_shader),
        lump("sides", len(hulls.plane), plane=hulls.plane, shader=scene.face_shaders[hulls.face]),
        surfaces.vertices,
        surfaces.indices,
        fogs,
        _fogged(surfaces, brush_boxes[foggy]),
        lump("lightmaps", 0),
        lump("light_grid", 0),
        visibility_lump(None),
    )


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


def _fog_sides(scene: Scene, layout: Layout, hulls: Hulls, foggy: Wide) -> list[int]:
    """Return the side that each fog is seen through: the exposed one that most faces up."""
    if len(foggy) > flags.MAX_FOGS:
        raise LimitError(
            f"it has {len(foggy)} fog brushes, and the engine allows {flags.MAX_FOGS}. Merge some."
        )
    surface: Flags = np.zeros(len(scene.solids.plane), np.bool_)
    surface[layout.world.exposed.source] = True
    surface &= scene.shaders.traits[scene.face_shaders] & flags.MISTY != 0
    sides = []
    for brush in foggy.tolist():
        _, plane, face = (each[hulls.starts[brush] : hulls.starts[brush + 1]] for each in hulls)
        own = surface[face] & (scene.solids.plane[face] == plane)
        upward = np.where(own, scene.planes.planes.normal[plane, 2], -2)
        sides.append(int(upward.argmax()) if own.any() else NONE)
    return sides


def _fogged(surfaces: Surfaces, fog_boxes: Floats) -> Lump:
    """A surface is in a fog that it reaches into, or that it lies against."""
    records, low, high = surfaces.records.copy(), surfaces.box[:, 0], surfaces.box[:, 1]
    for fog, (least, most) in enumerate(fog_boxes):
        shared = np.minimum(high, most) - np.maximum(low, least)
        within = (shared > -0.1).all(axis=1) & ((shared > 0.1).sum(axis=1) >= 2)
        records["fog"][within & (surfaces.model == 0)] = fog
    return records
