"""A map's brushes and patches, shaped and sorted into models."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, owners_of, starts_of
from nodeforge.errors import LimitError
from nodeforge.quake3.bsp.planes import PlaneSet
from nodeforge.quake3.bsp.solids import Solids, boxes, shape_brushes
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.source import BrushMap, Entity, Owners, Shaders, Sides, value_of
from nodeforge.quake3.model.vectors import dots

_NAMED = 20  # degenerate brushes that get a warning each


class Scene(NamedTuple):
    source: BrushMap  # with each model moved to its own origin
    shaders: Shaders
    planes: PlaneSet
    solids: Solids  # model after model
    brush: Indices  # by solid: its row in the source
    traits: Wide  # by solid: those of all its sides
    model_of: Indices  # by entity: NONE for a point entity, and 0 for a part of the world
    entities: list[Entity]  # with their models and origins

    @property
    def solid_models(self) -> Indices:
        return self.model_of[self.source.brushes.entity[self.brush]]

    @property
    def face_shaders(self) -> Indices:
        return self.source.sides.shader[self.solids.side]


def set_scene(source: BrushMap, shaders: Shaders, warnings: list[str]) -> Scene:
    model_of, traits = _models(source), np.zeros(len(source.brushes.entity), np.int64)
    sides = source.sides
    _limit_sides(source)
    np.bitwise_or.at(
        traits, sides.brush, shaders.traits[sides.shader] | sides.detail * flags.DETAIL
    )
    models, marker = model_of[source.brushes.entity], traits & flags.ORIGIN != 0
    warnings += about_brushes(
        source.brushes,
        marker & (models == 0),
        "an origin brush in the world has no use, and is left out.",
    )
    origins = _origins(source, marker & (models > 0))
    source, planes = _moved(source, origins), PlaneSet()
    solids = _shaped(planes, source.sides, len(traits))
    sound = _is_sound(solids)
    warnings += about_brushes(
        source.brushes, ~sound, "its sides enclose nothing, so it is left out."
    )
    kept = np.flatnonzero(sound & ~marker).astype(np.int32)
    kept = kept[np.argsort(models[kept], kind="stable")]
    flat = np.bincount(sides.brush, ~sides.normal.any(axis=1), len(traits)) > 0
    warnings += about_brushes(
        source.brushes, flat & sound, "a side whose points are in line is left out."
    )
    entities = _entities(source.entities, model_of, origins)
    return Scene(source, shaders, planes, solids.pick(kept), kept, traits[kept], model_of, entities)


def _models(source: BrushMap) -> Indices:
    shaped = np.zeros(len(source.entities), np.bool_)
    shaped[source.brushes.entity] = shaped[source.patches.owners.entity] = True
    world = [
        value_of(e, "classname").lower() in ("worldspawn", "func_group") for e in source.entities
    ]
    numbers = np.cumsum(shaped & ~np.array(world), dtype=np.int32)
    if numbers[-1] >= flags.MAX_MODELS:
        raise LimitError(
            f"{numbers[-1]} entities have brushes, and the engine allows {flags.MAX_MODELS - 1}. "
            "Merge some, or make them func_group."
        )
    return np.where(world, 0, np.where(shaped, numbers, NONE)).astype(np.int32)


def _limit_sides(source: BrushMap) -> None:
    for row in np.flatnonzero(np.bincount(source.sides.brush) > flags.MAX_SIDES)[:1].tolist():
        raise LimitError(
            f"{_named(source.brushes, row)} has over {flags.MAX_SIDES:,} sides. Split it."
        )


def _shaped(planes: PlaneSet, sides: Sides, brushes: int, wanted: Flags | None = None) -> Solids:
    usable = sides.normal.any(axis=1) & (np.abs(sides.distance) < 4 * flags.MAX_COORDINATE)
    rows = np.flatnonzero(usable if wanted is None else usable & wanted[sides.brush])
    plane = planes.add(sides.normal[rows], sides.distance[rows])
    starts = starts_of(np.bincount(sides.brush[rows], minlength=brushes))
    return shape_brushes(planes.planes, starts, plane, rows.astype(np.int32))


def _is_sound(solids: Solids) -> Flags:
    within = np.abs(boxes(solids.corners())).max(axis=(1, 2), initial=0) <= flags.MAX_COORDINATE
    sound: Flags = within & (np.diff(solids.starts) >= 4)
    return sound


def _origins(source: BrushMap, markers: Flags) -> dict[int, Floats]:
    """Return the middle of each entity's last origin brush."""
    if not markers.any():
        return {}
    solids = _shaped(PlaneSet(), source.sides, len(markers), markers)
    rows = np.flatnonzero(_is_sound(solids))
    middles = boxes(solids.corners())[rows].mean(axis=1).round(3) + 0.0
    return dict(zip(source.brushes.entity[rows].tolist(), middles, strict=True))


def _moved(source: BrushMap, origins: dict[int, Floats]) -> BrushMap:
    """Take each entity's origin from its geometry, and leave its textures where they were."""
    if not origins:
        return source
    shifts, sides, patches = np.zeros((len(source.entities), 3)), source.sides, source.patches
    shifts[list(origins)] = list(origins.values())
    shift, texture = shifts[source.brushes.entity[sides.brush]], sides.texture.copy()
    texture[..., 3] += dots(texture, shift[:, None])
    points = patches.points - shifts[patches.owners.entity[owners_of(patches.starts)]]
    return source._replace(
        sides=sides._replace(distance=sides.distance - dots(sides.normal, shift), texture=texture),
        patches=patches._replace(points=points),
    )


def _entities(
    entities: list[Entity], model_of: Indices, origins: dict[int, Floats]
) -> list[Entity]:
    changed = list(entities)
    for index in np.flatnonzero(model_of > 0).tolist():
        own = {"model": f"*{model_of[index]}"}
        if index in origins:
            own["origin"] = " ".join(f"{value:.9g}" for value in origins[index])
        changed[index] = {k: v for k, v in entities[index].items() if k.lower() not in own} | own
    return changed


def _named(brushes: Owners, row: int) -> str:
    return f"entity {brushes.entity[row]}, brush {brushes.number[row]}"


def about_brushes(brushes: Owners, which: Flags, fault: str) -> list[str]:
    rows = np.flatnonzero(which)
    named = [f"{_named(brushes, row)}: {fault}" for row in rows[:_NAMED].tolist()]
    return named + [f"{len(rows) - _NAMED:,} more brushes are like those."] * (len(rows) > _NAMED)
