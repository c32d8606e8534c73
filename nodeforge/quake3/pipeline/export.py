"""What a finished .bsp draws, as a mesh file for other programs."""

from pathlib import Path

import numpy as np

from nodeforge.core.arrays import Floats, Indices, owners_of, starts_of, take
from nodeforge.quake3.formats.ibsp import Ibsp, read_entities
from nodeforge.quake3.formats.mesh_files import write_mesh
from nodeforge.quake3.light.triangles import triangles_of
from nodeforge.quake3.model.flags import NO_DRAW
from nodeforge.quake3.model.meshes import Meshes, Triangles
from nodeforge.quake3.model.polygons import means
from nodeforge.quake3.model.source import value_of
from nodeforge.quake3.model.vectors import lengths, units
from nodeforge.quake3.pipeline.entities import WORLDSPAWN, origin_of

_NO_AREA = 1e-6  # twice a triangle's, in square units
_UP = (0.0, 0.0, 1.0)


def mesh_files(bsp: Ibsp, target: Path) -> dict[str, bytes]:
    """Return the mesh file called `target`, and any that goes beside it, as bytes by file name.

    The format is chosen by the suffix. `bsp` must be sound, since its indices are not checked.
    """
    names = [name.decode(errors="backslashreplace") for name in bsp.shaders["name"].tolist()]

    # A shader may have several rows, which differ only in their flags.
    distinct, material = np.unique(names, return_inverse=True)
    vertices, triangles = drawn_meshes(bsp)
    triangles = triangles._replace(shader=material[triangles.shader].astype(np.int32))
    return write_mesh(Meshes(vertices, triangles), distinct.tolist(), target)


def drawn_meshes(bsp: Ibsp) -> Meshes:
    """Return every triangle that is drawn, with each submodel moved to its entity's origin."""
    surfaces = bsp.surfaces
    is_drawn = (bsp.shaders["surface"][surfaces["shader"]] & NO_DRAW) == 0
    vertices, corners, surface = triangles_of(surfaces, bsp.vertices, bsp.indices, is_drawn)

    _, surface_counts = bsp.models["surfaces"].T
    model = owners_of(starts_of(surface_counts))[surface]
    entity, origin = _placements(bsp)

    shifts = np.zeros_like(vertices.point)
    shifts[corners] = origin[model, None]
    moved = vertices._replace(point=vertices.point + shifts)

    triangles = Triangles(corners, surfaces["shader"][surface], entity[model], model)
    return _tidied(Meshes(moved, triangles))


def _placements(bsp: Ibsp) -> tuple[Indices, Floats]:
    """Return each model's entity, and its origin."""
    entity = np.full(len(bsp.models), WORLDSPAWN, np.int32)
    origin = np.zeros((len(bsp.models), 3))
    submodels = {f"*{model}": model for model in range(1, len(bsp.models))}

    for index, keys in enumerate(read_entities(bsp)):
        model = submodels.get(value_of(keys, "model"))
        if model is not None:
            entity[model] = index
            origin[model] = origin_of(keys)

    return entity, origin


def _tidied(meshes: Meshes) -> Meshes:
    """Drop the triangles without area, and give every vertex a unit normal, as glTF demands."""
    vertices, triangles = meshes
    first, second, third = vertices.point[triangles.corners.T]
    facing = np.cross(third - first, second - first)

    # A vertex with no normal takes the mean of its triangles'. If those cancel, any will do.
    of_triangles = means(triangles.corners.ravel(), facing.repeat(3, axis=0), len(vertices.point))
    normal = units(vertices.normal)
    for fallback in (units(of_triangles), _UP):
        normal = np.where(normal.any(axis=1, keepdims=True), normal, fallback)

    return Meshes(vertices._replace(normal=normal), take(triangles, lengths(facing) > _NO_AREA))
