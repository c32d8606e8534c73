"""The steps of lighting, in order. `bake` is the place to start reading."""

import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, runs, take
from nodeforge.core.threads import Threads
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.formats.ibsp import Ibsp, Lump
from nodeforge.quake3.light.bounce import LUXEL_RAYS, VERTEX_RAYS, Fans, Places, smoothed
from nodeforge.quake3.light.charts import can_be_lightmapped
from nodeforge.quake3.light.direct import Direct, neighbours_in
from nodeforge.quake3.light.grid import light_grid
from nodeforge.quake3.light.luxels import LIFT, lay_out
from nodeforge.quake3.light.pages import with_lightmaps
from nodeforge.quake3.light.scene import Scene
from nodeforge.quake3.light.settings import GameLight, LightOptions
from nodeforge.quake3.light.sources import Lights
from nodeforge.quake3.model.polygons import means
from nodeforge.quake3.model.vectors import lengths, units
from nodeforge.quake3.surfaces.searches import first_alike

_RGB = slice(3)
_UP = np.array([0.0, 0.0, 1.0])
_VERTEX_NUDGES = (2, 4, 8, 16)  # map units


class WorldLight(NamedTuple):
    """What worldspawn says of light. Each is RGB, but for the cell."""

    ambient: Floats
    least_luxel: Floats
    least_vertex: Floats
    least_grid: Floats
    grid_cell: Floats


class Baked(NamedTuple):
    bsp: Ibsp
    luxels: int
    shadow_rays: int


def bake(
    scene: Scene,
    lights: Lights,
    world: WorldLight,
    options: LightOptions,
    game: GameLight,
    threads: Threads,
) -> Baked:
    """Return the scene's file with lightmaps, lit vertices and a light grid."""
    bsp = scene.bsp
    lighting = scene.lighting
    is_original = lighting.parent == NONE

    # 1. Find the places to light: the luxels, and the vertices of surfaces that can have none.
    has_lightmap = can_be_lightmapped(bsp) & is_original
    spacing = lighting.sample_size.astype(np.float64)
    groups = _luxel_groups(scene)

    # The grid needs nothing of the luxels, so it is lit while they are laid out.
    direct = Direct(scene, lights, threads)
    unshown = direct.with_threads(Threads(threads.jobs))
    tasks: list[Any] = [
        partial(lay_out, bsp, has_lightmap, spacing, scene.origin, groups),
        partial(light_grid, scene, unshown, world.grid_cell, world.ambient, world.least_grid, game),
    ]
    (atlas, luxels), grid = threads.each("light grid", operator.call, tasks)
    neighbours = neighbours_in(atlas)

    takes_colours = scene.is_drawn & ~scene.is_sky & (scene.by_surface("keeps_vertex_colours") == 0)
    takes_colours &= is_original & (bsp.surfaces["type"] != ibsp.FLARE)
    vertex, corners, is_free = _vertex_places(scene, takes_colours & ~has_lightmap)
    free_corners = take(corners, is_free)

    # 2. Gather the light that comes straight from the lights.
    on_luxels, way, _, _ = direct.on_luxels(luxels, neighbours, options.samples)
    on_corners, _, _, _ = direct.on_surfaces(
        free_corners.point, free_corners.normal, free_corners.surface, "vertex light"
    )
    if options.blur:
        # This spreads light as far as q3map2's weights of 1, 2 and 1 do.
        on_luxels = smoothed(on_luxels, neighbours, rounds=2, own_weight=4)
    on_luxels += lighting.ambient[luxels.surface]
    on_corners += lighting.ambient[free_corners.surface]

    # 3. Add what bounces off other surfaces, and darken the corners.
    if options.bounces or options.dirt:
        fans = Fans(scene, threads)
        pattern = atlas.pixels.x[luxels.pixel] % 4 * 4 + atlas.pixels.y[luxels.pixel] % 4
        places = Places(luxels.position, luxels.normal, luxels.surface, pattern.astype(np.int32))
    if options.bounces:
        glow = fans.glowing_tiles(direct, options.bounces, game.bounce_scale)
        bounced = smoothed(fans.bounced(places, glow, LUXEL_RAYS), neighbours)
        on_luxels += bounced
        way += luxels.normal * lengths(bounced)[:, None]
        on_corners += fans.bounced(free_corners, glow, VERTEX_RAYS)
    if options.dirt:
        on_luxels *= fans.openness(places)[:, None]
        on_corners *= fans.openness(free_corners)[:, None]

    # 4. Paint the pages. Where no light has a direction, a deluxe page has the normal.
    way = np.where(way.any(axis=1, keepdims=True), way, luxels.normal) if options.deluxe else way
    colours = game.stored(np.maximum(on_luxels, world.least_luxel))
    bsp = with_lightmaps(bsp, atlas, lighting.parent, colours, way if options.deluxe else None)

    # 5. Colour the vertices. One that is stuck in a wall takes the mean of its surface's others.
    light = means(free_corners.surface, on_corners, len(is_original))[corners.surface]
    light[is_free] = on_corners
    light = np.maximum(light, lighting.ambient[corners.surface] * ~is_free[:, None])
    stored = np.zeros((len(bsp.vertices), 3))
    stored[vertex] = game.stored(np.maximum(light, world.least_vertex))
    least = game.stored(world.least_vertex[None])
    vertices = _coloured_vertices(scene, bsp, takes_colours, stored, least)

    bsp = bsp._replace(vertices=vertices, light_grid=grid)
    return Baked(bsp, len(luxels.surface), direct.rays + unshown.rays)


def _luxel_groups(scene: Scene) -> Indices:
    """Give the same number to the surfaces of one model that are lit alike."""
    _, counts = scene.bsp.models["surfaces"].T
    model = np.repeat(np.arange(len(counts)), counts)
    lighting = scene.lighting
    return first_alike(model, lighting.receives, lighting.ambient, scene.by_surface("is_two_sided"))


def _vertices_of(bsp: Ibsp, wanted: Flags) -> tuple[Wide, Indices]:
    """Return the vertices of some surfaces, and the surface of each."""
    first, counts = bsp.surfaces["vertices"][wanted].T
    return runs(first, counts), np.repeat(np.flatnonzero(wanted).astype(np.int32), counts)


def _vertex_places(scene: Scene, wanted: Flags) -> tuple[Wide, Places, Flags]:
    """Return some surfaces' vertices, where each is lit, and which of those are out of walls."""
    vertex, surface = _vertices_of(scene.bsp, wanted)
    records = scene.bsp.vertices[vertex]
    normal = units(records["normal"].astype(np.float64))
    normal[~normal.any(axis=1)] = _UP
    points = records["point"] + scene.origin[surface] + LIFT * normal

    # A face's corner touches the walls beside it, and a model's feet are often in the floor.
    inwards = units(means(surface, points, len(wanted))[surface] - points)
    moves = [size * way for size in _VERTEX_NUDGES for way in (inwards, _UP, normal)]
    points, is_free = scene.freed(points, moves)
    return vertex, Places(points, normal, surface, np.zeros_like(surface)), is_free


def _coloured_vertices(
    scene: Scene, bsp: Ibsp, wanted: Flags, stored: Floats, least: Floats
) -> Lump:
    """Return the vertices, with `stored` light, or their lightmap's, on the wanted surfaces."""
    vertices = bsp.vertices.copy()
    vertex, surface = _vertices_of(bsp, wanted)
    light = stored[vertex]

    page = bsp.surfaces["lightmap"][surface]
    is_mapped = page >= 0
    pixels = bsp.lightmaps["pixels"]
    x, y = (vertices["lightmap"][vertex[is_mapped]] * pixels.shape[1]).astype(np.int64).T
    light[is_mapped] = np.maximum(pixels[page[is_mapped], y, x], least)

    light *= scene.by_surface("vertex_scale")[surface, None]
    vertices["colour"][vertex, _RGB] = light.clip(0, 255)

    # A copy of the sky room looks like the room itself.
    parent = scene.lighting.parent
    copies, _ = _vertices_of(bsp, parent != NONE)
    originals = runs(*bsp.surfaces["vertices"][parent[parent != NONE]].T)
    vertices["colour"][copies] = vertices["colour"][originals]
    return vertices
