"""Fog volumes, and the surfaces in them."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices
from nodeforge.errors import LimitError
from nodeforge.quake3.bsp.bevels import BrushSides
from nodeforge.quake3.bsp.boxes import HIGH, LOW
from nodeforge.quake3.bsp.world import World
from nodeforge.quake3.formats.ibsp import Lump, lump
from nodeforge.quake3.model.flags import FOG_PARMS, MAX_FOGS
from nodeforge.quake3.pipeline.entities import WORLD
from nodeforge.quake3.pipeline.geometry import Geometry
from nodeforge.quake3.pipeline.structure import has_trait
from nodeforge.quake3.pipeline.surfaces import Surfaces

_TOUCHING = 0.1  # a surface this near a fog's box lies against it
_Z = 2


def fog_lump(
    geometry: Geometry, world: World, sides: BrushSides, shaders: Indices, names: Lump
) -> Lump:
    """Return a record for each of the world's fog brushes.

    `shaders` are by brush, and `names` by shader.
    """
    is_fog = has_trait(geometry.shaders.traits, FOG_PARMS)
    fog_brushes = np.flatnonzero(is_fog[shaders] & (geometry.brush_models == WORLD))
    count = len(fog_brushes)
    if count > MAX_FOGS:
        raise LimitError(
            f"it has {count} fog brushes, and the engine allows {MAX_FOGS}. Merge some."
        )

    visible = np.zeros(len(geometry.brushes.plane), np.bool_)
    visible[world.hulls.source] = True
    visible &= is_fog[geometry.face_shaders]

    tops = [_visible_side(geometry, sides, visible, brush) for brush in fog_brushes.tolist()]
    return lump("fogs", count, name=names[shaders[fog_brushes]], brush=fog_brushes, side=tops)


def _visible_side(geometry: Geometry, sides: BrushSides, visible: Flags, brush: int) -> int:
    """Return the side that a fog is seen through: the visible one that most faces up, or NONE."""
    rows = slice(sides.starts[brush], sides.starts[brush + 1])
    plane = sides.plane[rows]
    face = sides.face[rows]

    is_bevel = geometry.brushes.plane[face] != plane
    seen = visible[face] & ~is_bevel
    if not seen.any():
        return NONE

    upward = geometry.planes.planes.normal[plane, _Z]
    return int(np.where(seen, upward, -np.inf).argmax())


def fogged(surfaces: Surfaces, fog_boxes: Floats) -> Lump:
    """Return the surfaces' records, each with its fog.

    A surface of the world is in a fog whose box it reaches into, or lies against.
    """
    records = surfaces.records.copy()
    for fog, box in enumerate(fog_boxes):
        low = np.maximum(surfaces.box[:, LOW], box[LOW])
        high = np.minimum(surfaces.box[:, HIGH], box[HIGH])
        shared = high - low

        # To meet the fog along an edge is not enough.
        touches = (shared > -_TOUCHING).all(axis=1)
        shares_an_area = (shared > _TOUCHING).sum(axis=1) >= 2
        records["fog"][touches & shares_an_area & (surfaces.model == WORLD)] = fog

    return records
