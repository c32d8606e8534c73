"""Fog volumes, and the surfaces in them."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices
from nodeforge.errors import LimitError
from nodeforge.quake3.bsp.bevels import Hulls
from nodeforge.quake3.bsp.world import World
from nodeforge.quake3.formats.ibsp import Lump, lump
from nodeforge.quake3.model.flags import MAX_FOGS, MISTY
from nodeforge.quake3.pipeline.scene import Scene
from nodeforge.quake3.pipeline.surfaces import Surfaces

_TOUCHING = 0.1


def fog_lump(scene: Scene, world: World, hulls: Hulls, shaders: Indices, names: Lump) -> Lump:
    """`shaders` are by brush, and `names` by shader."""
    misty = scene.shaders.traits & MISTY != 0
    foggy = np.flatnonzero(misty[shaders] & (scene.solid_models == 0))
    if len(foggy) > MAX_FOGS:
        raise LimitError(
            f"it has {len(foggy)} fog brushes, and the engine allows {MAX_FOGS}. Merge some."
        )
    exposed = np.zeros(len(scene.solids.plane), np.bool_)
    exposed[world.exposed.source] = True
    exposed &= misty[scene.face_shaders]
    sides = [_open_side(scene, hulls, exposed, brush) for brush in foggy.tolist()]
    return lump("fogs", len(foggy), name=names[shaders[foggy]], brush=foggy, side=sides)


def _open_side(scene: Scene, hulls: Hulls, exposed: Flags, brush: int) -> int:
    """Return the side that a fog is seen through: the exposed one that most faces up."""
    rows = slice(hulls.starts[brush], hulls.starts[brush + 1])
    plane, face = hulls.plane[rows], hulls.face[rows]
    own = exposed[face] & (scene.solids.plane[face] == plane)
    upward = np.where(own, scene.planes.planes.normal[plane, 2], -np.inf)
    return int(upward.argmax()) if own.any() else NONE


def fogged(surfaces: Surfaces, fog_boxes: Floats) -> Lump:
    """A surface of the world is in a fog whose box it reaches into, or lies against."""
    records, low, high = surfaces.records.copy(), surfaces.box[:, 0], surfaces.box[:, 1]
    for fog, (least, most) in enumerate(fog_boxes):
        shared = np.minimum(high, most) - np.maximum(low, least)
        within = (shared > -_TOUCHING).all(axis=1) & ((shared > _TOUCHING).sum(axis=1) >= 2)
        records["fog"][within & (surfaces.model == 0)] = fog
    return records
