"""What a finished .bsp draws, as a mesh file for other programs."""

import math
from pathlib import Path

import numpy as np

from nodeforge.core.arrays import Bytes, Floats, Indices, runs, take
from nodeforge.quake3.checks.light import shows_lightmap
from nodeforge.quake3.formats.ibsp import PAGE, Ibsp, read_entities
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
_OVERBRIGHT = 4  # the engine multiplies stored light by this
_WHITE = 255


def mesh_files(bsp: Ibsp, target: Path) -> dict[str, bytes]:
    """Return the mesh file called `target`, and any that goes beside it, as bytes by file name.

    The format is chosen by the suffix. `bsp` must be sound, since its indices are not checked.
    """
    names = [name.decode(errors="backslashreplace") for name in bsp.shaders["name"].tolist()]

    # A shader may have several rows, which differ only in their flags.
    distinct, material = np.unique(names, return_inverse=True)
    vertices, triangles = drawn_meshes(bsp)
    triangles = triangles._replace(shader=material[triangles.shader].astype(np.int32))
    vertices = vertices._replace(colour=shown_colours(vertices.colour))

    is_lit = len(bsp.lightmaps) or len(bsp.light_grid)
    light = light_image(bsp) if is_lit else None
    return write_mesh(Meshes(vertices, triangles), distinct.tolist(), target, light)


def shown_colours(stored: Bytes) -> Bytes:
    """Return RGB as the engine shows it: brighter, but scaled down whole if it overflows."""
    bright = stored[..., :3].astype(np.int32) * _OVERBRIGHT
    brightest = np.maximum(bright.max(axis=-1, keepdims=True), _WHITE)
    shown: Bytes = (bright * _WHITE // brightest).astype(np.uint8)
    return shown


def light_image(bsp: Ibsp) -> Bytes:
    """Return the lightmaps as they are shown, row after row in a square. The rest is white."""
    side = _pages_across(bsp)
    pages = np.full((side * side, PAGE, PAGE, 3), _WHITE, np.uint8)
    pages[: len(bsp.lightmaps)] = shown_colours(bsp.lightmaps["pixels"])

    by_row = pages.reshape(side, side, PAGE, PAGE, 3).swapaxes(1, 2)
    return by_row.reshape(side * PAGE, side * PAGE, 3)


def _pages_across(bsp: Ibsp) -> int:
    """Return the side of a square that holds the lightmaps, and at least one page more."""
    return math.isqrt(len(bsp.lightmaps)) + 1


def _light_of_vertices(bsp: Ibsp) -> tuple[Floats, Bytes]:
    """Return each vertex's place in `light_image`, and its colour. One of the two is white."""
    lightmapped = bsp.surfaces[shows_lightmap(bsp)]
    first, counts = lightmapped["vertices"].T
    rows = runs(first, counts)

    page = np.full(len(bsp.vertices), len(bsp.lightmaps))
    page[rows] = np.repeat(lightmapped["lightmap"], counts)
    in_page = np.full((len(page), 2), 0.5)
    in_page[rows] = bsp.vertices["lightmap"][rows]
    colour = bsp.vertices["colour"].copy()
    colour[rows] = _WHITE

    side = _pages_across(bsp)
    row, column = np.divmod(page, side)
    return (in_page + np.column_stack([column, row])) / side, colour


def drawn_meshes(bsp: Ibsp) -> Meshes:
    """Return every triangle that is drawn, with each submodel moved to its entity's origin.

    Its light is that of `light_image` at the vertices' LIGHT_COLUMNS, times their colours.
    """
    surfaces = bsp.surfaces
    is_drawn = (bsp.shaders["surface"][surfaces["shader"]] & NO_DRAW) == 0

    stored = bsp.vertices.copy()
    places, stored["colour"] = _light_of_vertices(bsp)
    texture = np.hstack([stored["texture"], places])
    vertices, corners, surface = triangles_of(surfaces, stored, bsp.indices, is_drawn, texture)

    model_of = np.zeros(len(surfaces), np.int32)
    for number, (first, count) in enumerate(bsp.models["surfaces"].tolist()):
        model_of[first : first + count] = number
    model = model_of[surface]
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
