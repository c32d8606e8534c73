"""Which triangles may share a surface, and which of their corners may share a vertex.

A surface has one shader, one fog, and one entity, whose keys say how it is lit. Beyond that:

    Triangles                   Must touch, and share     Vertices   Width
    faces, with a lightmap      a plane                   64         a lightmap's
    faces, with none            a plane                   996        any
    q3map_nonplanar faces,
    meshes with a lightmap      the axis that they face   64         a lightmap's
    meshes with none            need not touch            996        any

Nothing has a lightmap yet, but a light compiler can add one only to a surface that keeps to this.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.meshes import Triangles, Vertices
from nodeforge.quake3.pipeline.entities import class_of
from nodeforge.quake3.pipeline.geometry import Geometry
from nodeforge.quake3.pipeline.lighting import sample_sizes
from nodeforge.quake3.pipeline.models import MISC_MODEL, spawnflags_of
from nodeforge.quake3.pipeline.structure import has_trait
from nodeforge.quake3.surfaces.merging import Rules
from nodeforge.quake3.surfaces.searches import first_alike

_WANTS_LIGHTMAP = 4  # a spawnflag of misc_model

_LIGHTMAP_STEPS = 127  # between the samples across a lightmap
_MOST_VERTICES = flags.MAX_SURFACE_VERTICES // 4 * 4  # so that a model's sprites stay whole
_TEXTURE_STEPS = 1 << 13  # in a repeat: coordinates nearer than this are as good as the same


def shared_corners(vertices: Vertices, corners: Indices) -> Indices:
    """Return the corners, with each vertex replaced by the first that is like it."""
    texture = np.rint(vertices.texture * _TEXTURE_STEPS)
    colour = np.ascontiguousarray(vertices.colour).view("<u4")
    return first_alike(vertices.point, vertices.normal, texture, colour)[corners]


def rules_for_faces(
    geometry: Geometry, triangles: Triangles, face: Indices, plane: Indices, keys: list[Indices]
) -> Rules:
    """Group the triangles of faces. Those of one group are also alike in each of the `keys`."""
    traits = geometry.shaders.traits[triangles.shader]
    normals = geometry.planes.planes.normal.take(plane, axis=0)
    may_bend = has_trait(traits, flags.NON_PLANAR)
    sheet = np.where(may_bend, ~_facing_axes(normals), plane)

    sprite = np.where(has_trait(traits, flags.AUTOSPRITE), face, NONE)
    group = first_alike(triangles.shader, triangles.entity, sheet, sprite, *keys)
    lightmapped = takes_lightmap(geometry, triangles.shader)
    return _rules(geometry, triangles, group, lightmapped, loose=np.zeros_like(may_bend))


def rules_for_meshes(
    geometry: Geometry, triangles: Triangles, normals: Floats, turned: Flags
) -> Rules:
    """Group the triangles of meshes, each of which has its own normal in `normals`."""
    traits = geometry.shaders.traits[triangles.shader]
    is_plain_model = np.zeros(len(geometry.entities), np.bool_)
    for index in np.flatnonzero(np.bincount(triangles.entity)).tolist():
        entity = geometry.entities[index]
        wants_lightmap = spawnflags_of(entity) & _WANTS_LIGHTMAP
        is_plain_model[index] = class_of(entity) == MISC_MODEL and not wants_lightmap

    lightmapped = ~is_plain_model[triangles.entity] | has_trait(traits, flags.FORCE_META)
    lightmapped &= takes_lightmap(geometry, triangles.shader)
    lightmapped &= ~has_trait(traits, flags.AUTOSPRITE)

    sheet = np.where(lightmapped, _facing_axes(normals), NONE)
    group = first_alike(triangles.shader, triangles.entity, triangles.model, sheet, turned)
    return _rules(geometry, triangles, group, lightmapped, loose=~lightmapped)


def takes_lightmap(geometry: Geometry, shader: Indices) -> Flags:
    """Tell which of some shaders allow a lightmap."""
    allows: Flags = (geometry.shaders.surface & flags.NO_LIGHTMAP) == 0
    return allows[shader]


def _rules(
    geometry: Geometry, triangles: Triangles, group: Indices, lightmapped: Flags, loose: Flags
) -> Rules:
    most_vertices = np.where(lightmapped, flags.MAX_FACE_VERTICES, _MOST_VERTICES)
    sample_size = sample_sizes(geometry, triangles.shader, triangles.entity)
    most_width = np.where(lightmapped, _LIGHTMAP_STEPS * sample_size, np.inf)
    return Rules(group, most_vertices.astype(np.int32), most_width, loose)


def _facing_axes(normals: Floats) -> Indices:
    """Number the one of the six axial directions that is nearest each normal."""
    nearest: Indices = np.hstack([normals, -normals]).argmax(axis=1).astype(np.int32)
    return nearest
