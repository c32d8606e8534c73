"""Flares: the glare that the engine draws over a lamp, if the player has `r_flares` on.

A flare is a surface with no triangles. The engine reads only its origin, normal and colour. It has
one vertex all the same, since `q3map2 -light` never finishes on a surface that has none.
"""

import numpy as np

from nodeforge.core.arrays import NONE, starts_of, take
from nodeforge.quake3.bsp.filtering import filter_bodies
from nodeforge.quake3.bsp.portals import unbounded_boxes
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.formats.ibsp import lump
from nodeforge.quake3.model.polygons import Polygons, means
from nodeforge.quake3.model.vectors import units
from nodeforge.quake3.pipeline.colours import WHITE
from nodeforge.quake3.pipeline.entities import WORLD
from nodeforge.quake3.pipeline.geometry import Geometry
from nodeforge.quake3.pipeline.structure import World
from nodeforge.quake3.pipeline.surface_table import Surfaces, join_surfaces, pick_surfaces, spans

_LIFT = 2.0  # map units off its lamp, which would otherwise hide it
_COLOUR = 0  # the row of a record's `box` in which a flare keeps its colour


def with_flares(geometry: Geometry, world: World, surfaces: Surfaces) -> Surfaces:
    """Return the surfaces, with a flare over the middle of each whose shader asks for one."""
    shaders = geometry.shaders
    is_lamp = shaders.flare[surfaces.records["shader"]] != NONE
    is_lamp &= surfaces.parent == NONE
    if not is_lamp.any():
        return surfaces

    lamps = surfaces.records[is_lamp]
    count = len(lamps)
    owner = surfaces.vertex_owners()
    middle = means(owner, surfaces.vertices["point"], len(is_lamp))[is_lamp]
    normal = units(means(owner, surfaces.vertices["normal"], len(is_lamp))[is_lamp])
    origin = middle + _LIFT * normal

    points = Polygons(origin, starts_of(np.ones(count, np.int32)))
    records = lump(
        "surfaces",
        count,
        shader=shaders.flare[lamps["shader"]],
        fog=lamps["fog"],
        type=ibsp.FLARE,
        vertices=spans(points.starts),
        lightmap=ibsp.VERTEX_LIT,
        origin=origin,
        normal=normal,
    )
    records["box"][:, _COLOUR] = shaders.flare_colour[lamps["shader"]]

    reached = filter_bodies(world.tree.space, points, unbounded_boxes(world.tree))
    model = surfaces.model[is_lamp]
    is_listed = (model[reached.item] == WORLD) & world.open[reached.leaf]

    flares = Surfaces(
        records=records,
        vertices=lump("vertices", count, point=origin, normal=normal, colour=WHITE),
        indices=surfaces.indices[:0],
        model=model,
        entity=surfaces.entity[is_lamp],
        box=np.stack([middle, middle], axis=1),  # not lifted: a door moves as far as it is large
        curve=np.zeros(count),
        facing=normal,
        parent=np.full(count, NONE, np.int32),
        leaves=take(reached, is_listed),
    )

    # A flare that is inside a wall would never be drawn.
    is_found = model != WORLD
    is_found[flares.leaves.item] = True
    return join_surfaces([surfaces, pick_surfaces(flares, is_found)])
