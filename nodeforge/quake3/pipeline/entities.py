"""What the compiler reads from a map's entities, and what it writes to them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices
from nodeforge.core.messages import some
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.messages import message
from nodeforge.quake3.model.source import BrushMap, Entity, value_of
from nodeforge.reports import Message

WORLD = 0
"""The number of the world's model."""

WORLDSPAWN = 0
"""The number of the entity that holds the world's brushes and settings."""

_WORLD_CLASSES = ("worldspawn", "func_group")
_FAR = 2 * flags.MAX_COORDINATE  # an origin beyond this is as good as here: outside any map

# The game has no use for these once the map is compiled, and would complain of some.
_COMPILER_CLASSES = ("misc_model", "_decal", "_skybox", "group_info")


class Faults:
    """What is wrong with which entities of one class. A fault that many share makes one warning."""

    def __init__(self, classname: str) -> None:
        self._classname = classname
        # By each fault's code and figures: those two, and the entities that have it.
        self._faults: dict[str, tuple[str, dict[str, Any], dict[int, None]]] = {}

    def add(self, entity: int, code: str, **figures: Any) -> None:
        _, _, entities = self._faults.setdefault(repr((code, figures)), (code, figures, {}))
        entities[entity] = None

    def warnings(self) -> list[Message]:
        warnings = []
        for code, figures, entities in self._faults.values():
            which = some("entity", np.array(list(entities)))
            warnings.append(message(code, which=which, classname=self._classname, **figures))
        return warnings


def class_of(entity: Entity) -> str:
    return value_of(entity, "classname").lower()


def has_class(entities: list[Entity], *names: str) -> Flags:
    """Tell which entities are of one of these classes."""
    return np.array([class_of(entity) in names for entity in entities], np.bool_)


def number_models(source: BrushMap) -> Indices:
    """Return each entity's model: WORLD for a part of the world, and NONE for a point entity."""
    has_shape = np.zeros(len(source.entities), np.bool_)
    has_shape[source.brushes.entity] = True
    has_shape[source.patches.owners.entity] = True

    in_world = has_class(source.entities, *_WORLD_CLASSES)

    numbers = np.cumsum(has_shape & ~in_world, dtype=np.int32)
    numbers[~has_shape] = NONE
    numbers[in_world] = WORLD
    return numbers


def with_model_keys(
    entities: list[Entity], model_of: Indices, origins: dict[int, Floats]
) -> list[Entity]:
    """Return the entities, with keys that tell the engine each submodel's number and origin.

    The middle of an origin brush, in `origins`, adds to any origin that the entity has.
    """
    changed = list(entities)
    for index in np.flatnonzero(model_of > WORLD).tolist():
        added = {"model": f"*{model_of[index]}"}
        if index in origins:
            origin = origins[index] + origin_of(entities[index])
            added["origin"] = " ".join(f"{value:.9g}" for value in origin)

        changed[index] = _with_keys(entities[index], added)

    return changed


def _with_keys(entity: Entity, added: Entity) -> Entity:
    """Add keys to an entity. Keys match in any case, so its own go however they are spelled."""
    replaced = {key.lower() for key in added}
    return {key: value for key, value in entity.items() if key.lower() not in replaced} | added


def game_entities(entities: list[Entity], model_of: Indices) -> list[Entity]:
    """Return worldspawn, and the others that were neither merged into it nor used up."""
    # The lights stay, and q3map2 is told so, since the .map may not be beside the .bsp.
    worldspawn = _with_keys(entities[WORLDSPAWN], {"_keepLights": "1"})

    used_up = has_class(entities, *_COMPILER_CLASSES)
    if number_of(worldspawn, ["_keepmodels"], default=0):
        used_up &= ~has_class(entities, "misc_model")

    others = np.flatnonzero((model_of != WORLD) & ~used_up)
    return [worldspawn, *(entities[index] for index in others)]


def point_entities(entities: list[Entity], model_of: Indices) -> tuple[Indices, Floats]:
    """Return the point entities that have an origin, and those origins.

    An entity with brushes is not among them, since it may be parked outside the map.
    """
    indices = []
    origins = []
    for index in np.flatnonzero(model_of == NONE).tolist():
        origin = numbers_of(entities[index], "origin")
        if len(origin) == 3 and class_of(entities[index]) != "_decal":
            indices.append(index)
            origins.append(origin)

    points = np.array(origins).reshape(-1, 3)
    return np.array(indices, np.int32), points.clip(-_FAR, _FAR)


def numbers_of(entity: Entity, key: str) -> list[float]:
    """Return the numbers in a key's value, or none unless every word is a finite number."""
    try:
        numbers = [float(word) for word in value_of(entity, key).split()]
    except ValueError:
        return []

    return numbers if all(map(math.isfinite, numbers)) else []


def number_of(entity: Entity, keys: Sequence[str], default: float) -> float:
    """Return the number under the first of these keys that has one."""
    for key in keys:
        if numbers := numbers_of(entity, key):
            return numbers[0]
    return default


def origin_of(entity: Entity) -> Floats:
    """Return an entity's origin, which is zero unless it has one."""
    numbers = numbers_of(entity, "origin")
    origin: Floats = np.clip(numbers, -_FAR, _FAR) if len(numbers) == 3 else np.zeros(3)
    return origin


def ignores_leaks(entities: list[Entity]) -> bool:
    """Tell whether the map asks to be compiled even if it leaks."""
    return bool(number_of(entities[WORLDSPAWN], ["_ignoreleaks", "ignoreleaks"], default=0))


def describe_leak(entities: list[Entity], index: int) -> Message:
    """Say which entity can reach the outside."""
    name = value_of(entities[index], "classname") or "no classname"
    origin = value_of(entities[index], "origin")
    return message("leak", entity=index, classname=name, origin=origin)
