"""The stage that lights a compiled map, and what it reads from the entities.

It needs nothing of the stages before it but their files: the .bsp, the table that the .srf holds,
and the game's shaders.
"""

import math

import numpy as np

from nodeforge.core.arrays import Floats, concatenate
from nodeforge.core.threads import Threads
from nodeforge.quake3.formats.ibsp import Ibsp, entities_lump, read_entities
from nodeforge.quake3.formats.side_files import Lighting
from nodeforge.quake3.light.bake import Baked, WorldLight, bake
from nodeforge.quake3.light.glow import shader_lights
from nodeforge.quake3.light.grid import fitted_cell
from nodeforge.quake3.light.materials import Material, brightest_one
from nodeforge.quake3.light.scene import Scene
from nodeforge.quake3.light.settings import QUAKE3, GameLight, LightOptions
from nodeforge.quake3.light.sources import ENDLESS, LINEAR, POINT, SPOT, SUN, Lights, make_lights
from nodeforge.quake3.model.messages import message
from nodeforge.quake3.model.source import Entity, value_of
from nodeforge.quake3.model.vectors import lengths
from nodeforge.quake3.pipeline.entities import (
    WORLDSPAWN,
    Faults,
    class_of,
    number_of,
    numbers_of,
    origin_of,
)
from nodeforge.reports import Message

# A light's spawnflags.
_LINEAR = 1
_NO_ANGLE = 2
_NO_GRID = 16
_RAW_COLOUR = 32

_INTENSITY = 300.0
_SPOT_RADIUS = 64.0
_SPOT_MARGIN = 16.0  # a spot's cone is this much wider than its radius
_LARGEST = 1e7  # a key's number is cut down to this
_SMALLEST_CELL = 8

_UNHEEDED_KEYS = {
    "style": "so it shines steadily.",
    "_style": "so it shines steadily.",
    "_deviance": "so it is one point. Raise --samples for softer shadows.",
    "_deviation": "so it is one point. Raise --samples for softer shadows.",
    "_jitter": "so it is one point. Raise --samples for softer shadows.",
    "_filterradius": "so its shadows are not blurred.",
    "_filteradius": "so its shadows are not blurred.",
    "_filter": "so its shadows are not blurred.",
    "_anglescale": "so its light follows the cosine.",
    "_extradist": "so its light follows the true distance.",
}
_UNHEEDED_WORLDSPAWN_KEYS = {
    "_floodlight": "so it adds no light. Use _ambient with --dirt.",
    "_maxlight": "so light is limited only by what can be stored.",
    "_lightmapbrightness": "so the lights keep their own strength.",
}


def light_map(
    bsp: Ibsp,
    lighting: Lighting,
    materials: dict[str, Material],
    options: LightOptions,
    warnings: list[Message],
    threads: Threads,
    entities: list[Entity] | None = None,
    game: GameLight = QUAKE3,
) -> Baked:
    """Light a sound file. One with no light at all comes back as it was.

    The lights are among the .map's `entities`, or else among the file's own.
    """
    stored = read_entities(bsp)
    entities = entities or stored
    placed = _entity_lights(entities, game, warnings)
    world = _world_light(entities[WORLDSPAWN], game)
    if game.srgb:
        brightness = np.maximum(lighting.ambient.max(axis=1, keepdims=True), 1)
        lighting = lighting._replace(
            ambient=game.linear(lighting.ambient / brightness) * brightness
        )

    used = [materials[name.decode("latin-1")] for name in np.unique(lighting.shader).tolist()]
    floors = (lighting.ambient, world.least_luxel, world.least_vertex, world.least_grid)
    has_glow = any(material.glow or material.suns for material in used)
    if not (len(placed.kind) or has_glow or any(floor.any() for floor in floors)):
        warnings.append(message("no-light"))
        return Baked(bsp, 0, 0)

    # The engine must be told of a cell that is not the one which it would read.
    cell = fitted_cell(bsp, world.grid_cell)
    asked = value_of(stored[WORLDSPAWN], "gridsize")
    if (numbers_of(stored[WORLDSPAWN], "gridsize") if asked else [*game.grid_cell]) != [*cell]:
        size = " ".join(f"{side:.9g}" for side in cell)
        warnings.append(message("grid-resized", size=size))
        kept = {key: text for key, text in stored[WORLDSPAWN].items() if key.lower() != "gridsize"}
        stored[WORLDSPAWN] = kept | {"gridsize": size}
        bsp = bsp._replace(entities=entities_lump(stored))

    scene = Scene(bsp, lighting, materials, _surface_origins(bsp, stored))
    lights = concatenate([placed, shader_lights(scene, game)])
    return bake(scene, lights, world._replace(grid_cell=cell), options, game, threads)


def _surface_origins(bsp: Ibsp, entities: list[Entity]) -> Floats:
    """Return where each surface's model stands."""
    owners = {value_of(entity, "model"): entity for entity in entities}
    origins = [origin_of(owners.get(f"*{model}", {})) for model in range(1, len(bsp.models))]
    _, counts = bsp.models["surfaces"].T
    return np.repeat(np.array([np.zeros(3), *origins]), counts, axis=0)


def _number(entity: Entity, *keys: str, default: float) -> float:
    """Return the number under the first of these keys that has one. As in q3map2, 0 is none."""
    for key in keys:
        if number := number_of(entity, [key], default=0.0):
            return min(max(number, -_LARGEST), _LARGEST)
    return default


def _colour(entity: Entity) -> Floats:
    numbers = numbers_of(entity, "_color")[:3]
    colour: Floats = np.clip(numbers, 0, _LARGEST) if len(numbers) == 3 else np.zeros(3)
    return colour if colour.any() else np.ones(3)


def _world_light(worldspawn: Entity, game: GameLight) -> WorldLight:
    colour = game.linear(_colour(worldspawn))
    least = _number(worldspawn, "_minlight", default=0.0)

    def floor(key: str) -> Floats:
        return colour * min(max(number_of(worldspawn, [key], default=least), 0), _LARGEST)

    cell = numbers_of(worldspawn, "gridsize")
    return WorldLight(
        ambient=colour * abs(_number(worldspawn, "_ambient", "ambient", default=0.0)),
        least_luxel=floor("_minlight"),
        least_vertex=floor("_minvertexlight"),
        least_grid=floor("_mingridlight"),
        grid_cell=np.clip(cell if len(cell) == 3 else game.grid_cell, _SMALLEST_CELL, _LARGEST),
    )


def _entity_lights(entities: list[Entity], game: GameLight, warnings: list[Message]) -> Lights:
    """Return the lights of the entities whose class starts with "light"."""
    named = {value_of(entity, "targetname"): entity for entity in reversed(entities)}
    faults = Faults("light")
    lights = [make_lights(POINT, [])]

    for index, entity in enumerate(entities):
        if class_of(entity).startswith("light"):
            _note_unheeded(entity, index, _UNHEEDED_KEYS, faults)
            name = value_of(entity, "target")
            target = named.get(name) if name else None
            if name and (target is None or (origin_of(target) == origin_of(entity)).all()):
                faults.add(index, "light-no-target", target=name)
                target = None
            lights.append(_entity_light(entity, target, game))

    of_world = Faults("worldspawn")
    _note_unheeded(entities[WORLDSPAWN], WORLDSPAWN, _UNHEEDED_WORLDSPAWN_KEYS, of_world)
    warnings += of_world.warnings() + faults.warnings()
    return concatenate(lights)


def _note_unheeded(entity: Entity, index: int, outcomes: dict[str, str], faults: Faults) -> None:
    for key, value in entity.items():
        if key.lower() in outcomes and value not in ("", "0"):
            faults.add(index, "key-ignored", key=key, outcome=outcomes[key.lower()])


def _entity_light(entity: Entity, target: Entity | None, game: GameLight) -> Lights:
    origin = origin_of(entity)
    spawnflags = int(_number(entity, "spawnflags", default=0))
    intensity = _number(entity, "_light", "light", default=_INTENSITY)
    intensity *= _number(entity, "scale", default=1)

    colour = game.linear(_colour(entity))
    shared = {
        "colour": colour if spawnflags & _RAW_COLOUR else brightest_one(colour),
        "on_grid": not spawnflags & _NO_GRID,
        "on_surfaces": class_of(entity) != "lightjunior",
    }

    # A point light reaches as far as it gives 1.
    strength = intensity * game.point_scale
    reach = math.sqrt(abs(strength))

    if target is not None:
        way = origin_of(target) - origin
        distance = float(lengths(way))
        if _number(entity, "_sun", default=0):
            return make_lights(SUN, origin, normal=-way / distance, strength=intensity, **shared)

        slope = (_number(entity, "radius", default=_SPOT_RADIUS) + _SPOT_MARGIN) / distance
        return make_lights(
            SPOT,
            origin,
            normal=way / distance,
            slope=slope,
            strength=strength,
            reach=reach,
            **shared,
        )

    # Where lights are linear unless they say otherwise, both flags mean the opposite.
    is_linear = bool(spawnflags & _LINEAR) != game.linear_lights
    if game.linear_lights:
        has_angle = not is_linear or bool(spawnflags & _NO_ANGLE)
    else:
        has_angle = not is_linear and not spawnflags & _NO_ANGLE

    if is_linear:
        strength = intensity * game.linear_scale
        fade = abs(_number(entity, "fade", default=1))
        reach = min(abs(strength) / fade, ENDLESS)
        return make_lights(
            LINEAR,
            origin,
            strength=strength,
            slope=fade,
            reach=reach,
            has_angle=has_angle,
            **shared,
        )

    return make_lights(POINT, origin, strength=strength, reach=reach, has_angle=has_angle, **shared)
