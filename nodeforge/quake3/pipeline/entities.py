"""What the compiler reads from a map's entities, and what it writes to them."""

import math

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices
from nodeforge.errors import LimitError
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.source import BrushMap, Entity, value_of

WORLD = 0
"""The number of the world's model."""

WORLDSPAWN = 0
"""The number of the entity that holds the world's brushes and settings."""

_WORLD_CLASSES = ("worldspawn", "func_group")
_FAR = 2 * flags.MAX_COORDINATE  # an origin beyond this is as good as here: outside any map


def number_models(source: BrushMap) -> Indices:
    """Return each entity's model: WORLD for a part of the world, and NONE for a point entity."""
    has_shape = np.zeros(len(source.entities), np.bool_)
    has_shape[source.brushes.entity] = True
    has_shape[source.patches.owners.entity] = True

    classes = [value_of(entity, "classname").lower() for entity in source.entities]
    in_world = np.array([name in _WORLD_CLASSES for name in classes])

    numbers = np.cumsum(has_shape & ~in_world, dtype=np.int32)
    submodels = numbers[-1]
    if submodels >= flags.MAX_MODELS:
        raise LimitError(
            f"{submodels} entities have brushes, and the engine allows {flags.MAX_MODELS - 1}. "
            "Merge some, or make them func_group."
        )

    numbers[~has_shape] = NONE
    numbers[in_world] = WORLD
    return numbers


def with_model_keys(
    entities: list[Entity], model_of: Indices, origins: dict[int, Floats]
) -> list[Entity]:
    """Return the entities, with keys that tell the engine each submodel's number and origin."""
    changed = list(entities)
    for index in np.flatnonzero(model_of > WORLD).tolist():
        added = {"model": f"*{model_of[index]}"}
        if index in origins:
            added["origin"] = " ".join(f"{value:.9g}" for value in origins[index])

        # Keys match in any case, so the author's must go however they are spelled.
        kept = {key: value for key, value in entities[index].items() if key.lower() not in added}
        changed[index] = kept | added

    return changed


def point_entities(entities: list[Entity], model_of: Indices) -> tuple[Indices, Floats]:
    """Return the point entities that have an origin, and those origins.

    An entity with brushes is not among them, since it may be parked outside the map.
    """
    indices = []
    origins = []
    for index in np.flatnonzero(model_of == NONE).tolist():
        origin = numbers_of(entities[index], "origin")
        if len(origin) == 3:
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


def describe_leak(entities: list[Entity], index: int) -> str:
    """Say which entity can reach the outside."""
    name = value_of(entities[index], "classname") or "no classname"
    origin = value_of(entities[index], "origin")
    return f"it leaks: entity {index} ({name} at {origin}) can reach the outside"
