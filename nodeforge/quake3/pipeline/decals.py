"""The _decal entities, whose patches are not drawn but projected onto what lies behind them."""

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, owners_of
from nodeforge.quake3.bsp.boxes import bounds_of
from nodeforge.quake3.light.triangles import triangles_of
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.meshes import Meshes, Triangles, Vertices, no_meshes
from nodeforge.quake3.model.polygons import Polygons, facing
from nodeforge.quake3.model.source import BrushMap, Entity, Patches, value_of
from nodeforge.quake3.model.vectors import dots
from nodeforge.quake3.pipeline.entities import Faults, class_of, has_class, origin_of
from nodeforge.quake3.pipeline.geometry import Geometry
from nodeforge.quake3.pipeline.structure import has_trait
from nodeforge.quake3.pipeline.surface_table import Surfaces
from nodeforge.quake3.surfaces.patches import pick_patches
from nodeforge.quake3.surfaces.projection import project
from nodeforge.quake3.surfaces.tessellation import Grids, Tessellation, tessellate
from nodeforge.quake3.surfaces.triangulation import triangulate
from nodeforge.reports import Message

_DECAL = "_decal"
_ALPHA = 3


def set_decals_aside(source: BrushMap) -> tuple[BrushMap, Patches]:
    """Return the map without its decals' patches, and those."""
    is_decal = has_class(source.entities, _DECAL)[source.patches.owners.entity]
    decals = pick_patches(source.patches, np.flatnonzero(is_decal))
    others = pick_patches(source.patches, np.flatnonzero(~is_decal))
    return source._replace(patches=others), decals


def project_decals(
    decals: Patches, geometry: Geometry, surfaces: Surfaces, warnings: list[Message]
) -> Meshes:
    """Return the triangles that the decals make on the surfaces."""
    if not has_class(geometry.entities, _DECAL).any():
        return no_meshes()

    faults = Faults(_DECAL)
    shifts, ways = _aims(decals, geometry.entities, faults)
    slides = _slides(decals)
    entity = decals.owners.entity[slides.source]
    projectors = slides.vertices.point[slides.corners] + shifts[entity, None]

    # A submodel gets its decals where it starts out.
    wanted = _takes_decals(geometry)[surfaces.records["shader"]]
    screens = triangles_of(surfaces.records, surfaces.vertices, surfaces.indices, wanted)
    origins = geometry.model_origins[surfaces.model[screens.source]]
    triangles = screens.vertices.point[screens.corners] + origins[:, None]

    pieces, weights, depth = project(projectors, ways[entity], triangles)
    for index in np.setdiff1d(np.flatnonzero(ways.any(axis=1)), entity[pieces.owner]).tolist():
        faults.add(index, "decal-misses")
    warnings += faults.warnings()

    # A decal fades out towards its target.
    piece = owners_of(pieces.polygons.starts)
    colour = np.full((len(piece), 4), 255, np.uint8)
    colour[:, _ALPHA] = np.rint(255 * (1 - depth))

    normals = facing(triangles[pieces.source])
    points = pieces.polygons.points - origins[pieces.source[piece]]
    textures = slides.vertices.texture[slides.corners[pieces.owner[piece]]]
    vertices = Vertices(
        point=points.astype(np.float32).astype(np.float64),  # so that neighbours share theirs
        normal=normals[piece],
        texture=dots(textures.swapaxes(1, 2), weights[:, None]),
        colour=colour,
    )

    corners, piece = triangulate(Polygons(vertices.point, pieces.polygons.starts), normals)
    surface = screens.source[pieces.source[piece]]
    shader = decals.shader[slides.source[pieces.owner[piece]]]
    return Meshes(
        vertices, Triangles(corners, shader, surfaces.entity[surface], surfaces.model[surface])
    )


def _aims(decals: Patches, entities: list[Entity], faults: Faults) -> tuple[Floats, Floats]:
    """Return, by entity, how far its patches are moved, and the way from it to its target."""
    shifts, ways = np.zeros((2, len(entities), 3))
    entity_of_point: Indices = decals.owners.entity[owners_of(decals.starts)]

    # Of entities that share a name, the first counts.
    named = {value_of(entity, "targetname"): entity for entity in reversed(entities)}
    named.pop("", None)

    for index, entity in enumerate(entities):
        if class_of(entity) != _DECAL:
            continue

        points = decals.points[entity_of_point == index]
        target = named.get(value_of(entity, "target"))
        if not len(points):
            faults.add(index, "decal-no-patch")
        elif target is None:
            faults.add(index, "decal-no-target")
        else:
            shifts[index] = origin_of(entity)
            start = shifts[index] if shifts[index].any() else bounds_of(points).mean(axis=0)
            ways[index] = origin_of(target) - start
            if not ways[index].any():
                faults.add(index, "decal-at-target")

    return shifts, ways


def _slides(decals: Patches) -> Tessellation:
    """Return the decals' own triangles."""
    count = len(decals.points)
    controls = Vertices(
        point=decals.points,
        normal=np.zeros((count, 3)),
        texture=decals.texture,
        colour=np.zeros((count, 4), np.uint8),
    )
    return tessellate(Grids(decals.starts[:-1], decals.width, decals.height), controls)


def _takes_decals(geometry: Geometry) -> Flags:
    """Tell which shaders a decal may land on."""
    shaders = geometry.shaders
    refuses = (shaders.surface & (flags.NO_DRAW | flags.NO_MARKS)) != 0
    takes: Flags = ~refuses & ~has_trait(shaders.traits, flags.AUTOSPRITE)
    return takes
