"""The _skybox entity, whose small room is drawn, enlarged, wherever there is sky.

The room's surfaces are copied and scaled up about the entity, which lands on the map's origin.
Every leaf that has a sky surface then lists all the copies.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, starts_of
from nodeforge.errors import LimitError
from nodeforge.quake3.bsp.boxes import boxes
from nodeforge.quake3.bsp.filtering import LeafItems
from nodeforge.quake3.bsp.outside import flood_entities
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.polygons import Polygons
from nodeforge.quake3.model.source import Entity
from nodeforge.quake3.pipeline.entities import Faults, has_class, numbers_of, origin_of
from nodeforge.quake3.pipeline.geometry import Geometry
from nodeforge.quake3.pipeline.poses import turn_of, turned
from nodeforge.quake3.pipeline.structure import World, has_trait
from nodeforge.quake3.pipeline.surface_table import Surfaces, join_surfaces, pick_surfaces
from nodeforge.reports import Message

_SKYBOX = "_skybox"
_SCALE = 64.0  # unless the entity has _scale
_MAX_SCALE = 1024  # more could take a leaf's box past what the file can store
_MAX_LISTINGS = 1 << 24  # of a copy in a leaf


def with_skybox(
    geometry: Geometry, world: World, surfaces: Surfaces, warnings: list[Message]
) -> Surfaces:
    """Return the surfaces, with the enlarged copies of any sky room's."""
    skyboxes = np.flatnonzero(has_class(geometry.entities, _SKYBOX)).tolist()
    if not skyboxes:
        return surfaces

    faults = Faults(_SKYBOX)
    for index in skyboxes[:-1]:
        faults.add(index, "skybox-repeated")
    index = skyboxes[-1]
    entity = geometry.entities[index]

    in_room, _ = flood_entities(world.tree, world.open, origin_of(entity)[None])
    is_sky = has_trait(geometry.shaders.traits, flags.SKY)[surfaces.records["shader"]]
    has_sky = np.zeros_like(in_room)
    has_sky[surfaces.leaves.leaf[is_sky[surfaces.leaves.item]]] = True
    has_sky &= world.open & ~in_room

    if in_room.any() and has_sky.any():
        copies = _copies(surfaces, in_room, has_sky)
        surfaces = join_surfaces([surfaces, _enlarged(copies, entity, index, faults)])
    else:
        faults.add(index, "skybox-unused")

    warnings += faults.warnings()
    return surfaces


def _copies(surfaces: Surfaces, in_room: Flags, has_sky: Flags) -> Surfaces:
    """Copy the surfaces of the leaves `in_room`, and list them in the leaves that have sky."""
    wanted = np.zeros(len(surfaces.model), np.bool_)
    wanted[surfaces.leaves.item[in_room[surfaces.leaves.leaf]]] = True
    parent = np.flatnonzero(wanted).astype(np.int32)
    leaves = np.flatnonzero(has_sky).astype(np.int32)

    if len(parent) * len(leaves) > _MAX_LISTINGS:
        raise LimitError(
            f"its sky room has {len(parent):,} surfaces, which is too many to list in each of "
            f"{len(leaves):,} leaves with sky. Make the room simpler.",
            "sky-room-too-large",
            surfaces=len(parent),
            leaves=len(leaves),
        )

    rows = np.arange(len(parent), dtype=np.int32)
    listed = LeafItems(np.tile(rows, len(leaves)), np.repeat(leaves, len(rows)))
    return pick_surfaces(surfaces, wanted)._replace(parent=parent, leaves=listed)


def _enlarged(copies: Surfaces, entity: Entity, index: int, faults: Faults) -> Surfaces:
    """Scale and turn the copies about the entity."""
    scale = _scale_of(entity)
    turn = turn_of(entity, index, faults)

    vertices = copies.vertices
    points = turned((vertices["point"] - origin_of(entity)) * scale, turn)
    vertices["point"] = points
    vertices["normal"] = turned(vertices["normal"].astype(np.float64), turn)

    # A surface with no normal is never skipped for facing away.
    records = copies.records
    records["normal"] = 0
    records["fog"] = NONE

    _, vertex_counts = records["vertices"].T
    box = boxes(Polygons(points, starts_of(vertex_counts)))
    is_patch = records["type"] == ibsp.PATCH
    records["box"][is_patch] = box[is_patch]
    return copies._replace(box=box)


def _scale_of(entity: Entity) -> Floats:
    """Read the scale, which is one number for all the axes or one for each."""
    numbers = numbers_of(entity, "_scale") or [_SCALE]
    by_axis = numbers[:3] if len(numbers) >= 3 else 3 * numbers[:1]
    scale: Floats = np.clip(by_axis, -_MAX_SCALE, _MAX_SCALE)
    return scale
