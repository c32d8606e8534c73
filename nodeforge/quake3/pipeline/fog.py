"""Fog volumes, and the surfaces in them."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices
from nodeforge.errors import LimitError
from nodeforge.quake3.bsp.bevels import BrushSides
from nodeforge.quake3.bsp.boxes import HIGH, LOW, boxes
from nodeforge.quake3.formats.ibsp import Lump, lump
from nodeforge.quake3.model.flags import FOG_PARMS, MAX_FOGS
from nodeforge.quake3.pipeline.entities import WORLD
from nodeforge.quake3.pipeline.geometry import Geometry, brush_shaders
from nodeforge.quake3.pipeline.structure import World, has_trait

_TOUCHING = 0.1  # a surface this near a fog's box lies against it
_Z = 2


def fog_brushes(geometry: Geometry) -> Indices:
    """Return the world's fog brushes. A fog's number is its place among them."""
    is_fog = has_trait(geometry.shaders.traits, FOG_PARMS)[brush_shaders(geometry)]
    brushes = np.flatnonzero(is_fog & (geometry.brush_models == WORLD))
    if len(brushes) > MAX_FOGS:
        raise LimitError(
            f"it has {len(brushes)} fog brushes, and the engine allows {MAX_FOGS}. Merge some.",
            "too-many-fogs",
            count=len(brushes),
            most=MAX_FOGS,
        )
    return brushes.astype(np.int32)


def fog_lump(
    geometry: Geometry, world: World, sides: BrushSides, shaders: Indices, names: Lump
) -> Lump:
    """Return a record for each of the world's fog brushes.

    `shaders` are by brush, and `names` by shader.
    """
    visible = np.zeros(len(geometry.brushes.plane), np.bool_)
    visible[world.hulls.source] = True
    visible &= has_trait(geometry.shaders.traits, FOG_PARMS)[geometry.face_shaders]

    brushes = fog_brushes(geometry)
    tops = [_visible_side(geometry, sides, visible, brush) for brush in brushes.tolist()]
    return lump("fogs", len(brushes), name=names[shaders[brushes]], brush=brushes, side=tops)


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


def fogs_of_boxes(geometry: Geometry, surface_boxes: Floats, models: Indices) -> Indices:
    """Return the fog, or NONE, of surfaces that cannot be cut at a fog's sides.

    It is the fog whose box has the most of the surface's. A submodel counts where it starts out.
    """
    fogs = np.full(len(models), NONE, np.int32)
    brushes = fog_brushes(geometry)
    if not len(brushes):
        return fogs

    placed = surface_boxes + geometry.model_origins[models, None]
    most = np.zeros(len(models))
    for fog, box in enumerate(boxes(geometry.brushes.pick(brushes).corners())):
        shared = np.minimum(placed[:, HIGH], box[HIGH]) - np.maximum(placed[:, LOW], box[LOW])

        # To lie against the fog is enough, but to meet it along an edge is not.
        touches = (shared > -_TOUCHING).all(axis=1)
        shares_an_area = (shared > _TOUCHING).sum(axis=1) >= 2
        volume = shared.clip(min=_TOUCHING).prod(axis=1) * (touches & shares_an_area)

        fogs[volume > most] = fog
        most = np.maximum(most, volume)

    return fogs
