"""Automatic clipping: the brushes that make a misc_model solid.

They join the map only once its tree and surfaces are made. So, whatever their shader says, they
split nothing, seal nothing, hide no face and are not drawn.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Wide, concatenate, owners_of, take
from nodeforge.errors import LimitError
from nodeforge.quake3.bsp.brushes import Brushes
from nodeforge.quake3.bsp.slabs import make_slabs
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.meshes import Meshes, Triangles
from nodeforge.quake3.model.polygons import facing, join
from nodeforge.quake3.model.source import Entity, Owners, Sides
from nodeforge.quake3.model.vectors import dots
from nodeforge.quake3.pipeline.entities import Faults, numbers_of
from nodeforge.quake3.pipeline.geometry import Geometry
from nodeforge.quake3.pipeline.models import MISC_MODEL, spawnflags_of
from nodeforge.reports import Message

# Spawnflags. Any of them makes a model solid, and all but the first say how slabs are swept.
_SOLID = 2
_ALONG_NORMALS = 8
_AS_TERRAIN = 16
_DOWNWARDS = 512
_UPWARDS = 1024
_OTHER_SHAPES = 128 | 256 | 2048 | 4096  # pyramids and the like, which are not made
_ANY_CLIPPING = _SOLID | _ALONG_NORMALS | _AS_TERRAIN | _DOWNWARDS | _UPWARDS | _OTHER_SHAPES

_DEPTH = 2.0  # of a slab, unless its entity has _clipdepth
_THINNEST = 0.25  # a thinner slab might be lost when its planes are rounded
_LEAST_COSINE = 0.05  # a triangle that is more nearly edge on to a sweep would get no thickness
_MAX_TRIANGLES = 1 << 17  # each may bring 20 planes, and finding a plane slows as they grow


def add_clip_brushes(geometry: Geometry, meshes: Meshes, warnings: list[Message]) -> Geometry:
    """Return the geometry with brushes behind those of the models' triangles that are solid."""
    spawnflags = np.zeros(len(geometry.entities), np.int64)
    depth = np.zeros(len(geometry.entities))
    faults = Faults(MISC_MODEL)
    for index in np.unique(meshes.triangles.entity).tolist():
        spawnflags[index] = spawnflags_of(geometry.entities[index])
        depth[index] = _depth(geometry.entities[index])
        if spawnflags[index] & _OTHER_SHAPES:
            ignored = spawnflags[index] & _OTHER_SHAPES
            faults.add(index, "spawnflags-ignored", spawnflags=ignored)
    warnings += faults.warnings()

    triangles = take(meshes.triangles, _is_solid(geometry, meshes.triangles, spawnflags))
    if not len(triangles.shader):
        return geometry
    if len(triangles.shader) > _MAX_TRIANGLES:
        raise LimitError(
            f"its solid models have {len(triangles.shader):,} triangles, and the limit is "
            f"{_MAX_TRIANGLES:,}. Clip the largest with brushes instead.",
            "too-many-solid-triangles",
            count=len(triangles.shader),
            most=_MAX_TRIANGLES,
        )

    kinds = np.column_stack([triangles.entity, triangles.model, triangles.shader])
    group = np.unique(kinds, axis=0, return_inverse=True)[1].ravel()
    corners = meshes.vertices.point[triangles.corners]
    front = _fronts(facing(corners), spawnflags[triangles.entity], group)
    sweep = -front * depth[triangles.entity, None]

    slabs = make_slabs(geometry.planes, corners, sweep, group)
    return _with_slabs(geometry, slabs, triangles)


def _depth(entity: Entity) -> float:
    numbers = numbers_of(entity, "_clipdepth")
    if not numbers or numbers[0] <= 0:
        return _DEPTH
    return min(max(numbers[0], _THINNEST), flags.MAX_COORDINATE)


def _is_solid(geometry: Geometry, triangles: Triangles, spawnflags: Wide) -> Flags:
    """Tell which triangles are clipped: by their shader's wish, or by their entity's if solid."""
    contents = geometry.shaders.contents[triangles.shader]
    traits = geometry.shaders.traits[triangles.shader]

    by_shader = (traits & flags.CLIP_MODEL) != 0
    is_asked = (spawnflags[triangles.entity] & _ANY_CLIPPING) != 0
    by_entity = is_asked & ((contents & flags.SOLID) != 0)
    is_fog = (traits & flags.FOG_PARMS) != 0  # each slab would use up one of the engine's fogs
    solid: Flags = (by_shader | by_entity) & ~is_fog
    return solid


def _fronts(normal: Floats, spawnflags: Wide, group: Wide) -> Floats:
    """Return the way that is out of each triangle's slab. By default it is the nearest axis."""
    total = np.zeros((group.max() + 1, 3))
    np.add.at(total, group, normal)
    up = np.array([0.0, 0.0, 1.0])

    def has(bits: int) -> Flags:
        found: Flags = (spawnflags[:, None] & bits) == bits
        return found

    choices = [
        (has(_ALONG_NORMALS), normal),
        (has(_AS_TERRAIN), _nearest_axes(total)[group]),
        (has(_DOWNWARDS) & (normal[:, 2:] > 0), up),
        (has(_UPWARDS), -up),
    ]
    asked = np.select([when for when, _ in choices], [way for _, way in choices])

    is_usable = dots(asked, normal) >= _LEAST_COSINE
    return np.where(is_usable[:, None], asked, _nearest_axes(normal))


def _nearest_axes(vectors: Floats) -> Floats:
    axes: Floats = np.eye(3)[np.abs(vectors).argmax(axis=1)] * np.sign(vectors)
    return axes


def _with_slabs(geometry: Geometry, slabs: Brushes, triangles: Triangles) -> Geometry:
    """Add the slabs to the map, as if its author had drawn them last in their models."""
    source = geometry.source
    old = geometry.brushes
    count = len(slabs.starts) - 1
    faces = len(slabs.plane)

    model = triangles.model[slabs.side[slabs.starts[:-1]]]
    rows = len(source.brushes.entity) + np.arange(count, dtype=np.int32)
    owners = Owners(geometry.model_entities[model], np.full(count, NONE, np.int32))
    sides = Sides(
        brush=rows[owners_of(slabs.starts)],
        shader=triangles.shader[slabs.side],
        detail=np.ones(faces, np.bool_),
        normal=geometry.planes.planes.normal[slabs.plane],
        distance=geometry.planes.planes.distance[slabs.plane],
        texture=np.zeros((faces, 2, 4)),
        in_pixels=np.zeros(faces, np.bool_),
    )

    brushes = Brushes(
        starts=np.append(old.starts, old.starts[-1] + slabs.starts[1:]),
        faces=join(old.faces, slabs.faces),
        plane=np.append(old.plane, slabs.plane),
        side=np.append(old.side, len(source.sides.brush) + np.arange(faces, dtype=np.int32)),
    )

    # The file stores each model's brushes as one run. The world's keep their numbers.
    order = np.argsort(np.append(geometry.brush_models, model), kind="stable")
    return geometry._replace(
        source=source._replace(
            brushes=concatenate([source.brushes, owners]), sides=concatenate([source.sides, sides])
        ),
        brushes=brushes.pick(order),
        source_brush=np.append(geometry.source_brush, rows)[order],
        traits=np.append(geometry.traits, np.full(count, flags.DETAIL))[order],
    )
