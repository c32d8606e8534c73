"""A map's brushes and patches, shaped and sorted into models.

An entity that turns, such as a door, has an origin brush to mark its pivot. That brush is not
compiled. The entity's geometry is stored relative to its middle, which adds to the "origin" key.
A func_group is not placed by the game, so its "origin" key moves its geometry here.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, Wide, owners_of, starts_of
from nodeforge.errors import LimitError
from nodeforge.quake3.bsp.boxes import boxes
from nodeforge.quake3.bsp.brushes import Brushes, shape_brushes
from nodeforge.quake3.bsp.planes import PlaneSet
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.messages import message
from nodeforge.quake3.model.source import BrushMap, Entity, Owners, Shaders, Sides
from nodeforge.quake3.model.vectors import dots
from nodeforge.quake3.pipeline.entities import (
    WORLD,
    WORLDSPAWN,
    number_models,
    origin_of,
    with_model_keys,
)
from nodeforge.quake3.surfaces.patches import are_lines, pick_patches
from nodeforge.reports import Message

TEXTURE_OFFSET = 3
"""The column of a side's texture matrix that is added to s or t, after those for x, y and z."""

_MOST_NAMED = 20  # brushes that get a warning each for one fault: more would bury other warnings
_FEWEST_FACES = 4  # a tetrahedron's

_HALF = 32  # two int32 columns are compared as one int64 key, with the first in the high half

SAMPLE_SIZE = 16
"""Map units to a lightmap's pixel, by default."""


class Geometry(NamedTuple):
    """The map with its brushes shaped. Origin brushes, and those that enclose nothing, are gone."""

    source: BrushMap  # with each model moved to its own origin
    shaders: Shaders
    planes: PlaneSet
    brushes: Brushes  # model after model, the world first
    source_brush: Indices  # by brush: its row in the source
    traits: Wide  # by brush: those of all its sides
    model_of: Indices  # by entity: NONE for a point entity, and WORLD for a part of the world
    entities: list[Entity]  # with their models and origins
    sample_size: int = SAMPLE_SIZE  # unless a shader or an entity says otherwise

    @property
    def brush_models(self) -> Indices:
        return self.model_of[self.source.brushes.entity[self.source_brush]]

    @property
    def world_brush_count(self) -> int:
        return int((self.brush_models == WORLD).sum())

    @property
    def face_shaders(self) -> Indices:
        return self.source.sides.shader[self.brushes.side]

    @property
    def model_entities(self) -> Indices:
        """By model: its entity, which for the world is worldspawn."""
        return np.append(WORLDSPAWN, np.flatnonzero(self.model_of > WORLD)).astype(np.int32)

    @property
    def model_origins(self) -> Floats:
        """By model: where it starts out in the world."""
        origins = np.array([origin_of(self.entities[index]) for index in self.model_entities])
        origins[WORLD] = 0
        return origins


def without_empty_patches(source: BrushMap, warnings: list[Message]) -> BrushMap:
    """Drop the patches that are only a point or a line."""
    patches = source.patches
    is_line = are_lines(patches)
    warnings += about_brushes(patches.owners, is_line, "patch-empty")
    return source._replace(patches=pick_patches(patches, np.flatnonzero(~is_line)))


def shape_geometry(source: BrushMap, shaders: Shaders, warnings: list[Message]) -> Geometry:
    """Give every brush its faces, and sort the brushes by model."""
    model_of = number_models(source)
    _limit_sides(source)
    owners = source.brushes
    models = model_of[owners.entity]
    traits = _brush_traits(source, shaders)

    # Move each model to its origin brush, if it has one.
    is_origin = (traits & flags.ORIGIN) != 0
    warnings += about_brushes(owners, is_origin & (models == WORLD), "origin-in-world")
    origins = _model_origins(source, is_origin & (models > WORLD))
    source = _moved_to_origins(source, origins, model_of)

    planes = PlaneSet()
    brushes = _shaped(planes, source.sides, len(traits))
    sound = _is_sound(brushes)
    too_far = ~sound & _is_too_far(brushes, source.sides)
    warnings += about_brushes(owners, too_far, "brush-too-far", most=flags.MAX_COORDINATE)
    warnings += about_brushes(owners, ~sound & ~too_far, "brush-empty")

    no_normal = ~source.sides.normal.any(axis=1)
    lost_a_side = np.bincount(source.sides.brush, no_normal, len(traits)) > 0
    warnings += about_brushes(owners, lost_a_side & sound, "side-in-line")

    # The file stores each model's brushes as one run.
    kept = np.flatnonzero(sound & ~is_origin).astype(np.int32)
    kept = kept[np.argsort(models[kept], kind="stable")]

    return Geometry(
        source=source,
        shaders=shaders,
        planes=planes,
        brushes=brushes.pick(kept),
        source_brush=kept,
        traits=traits[kept],
        model_of=model_of,
        entities=with_model_keys(source.entities, model_of, origins),
    )


def about_brushes(owners: Owners, which: Flags, code: str, **figures: int) -> list[Message]:
    """Return a warning for each of the first few brushes marked, and one for all the rest."""
    rows = np.flatnonzero(which)
    warnings = [
        message(code, entity=owners.entity[row], brush=owners.number[row], **figures)
        for row in rows[:_MOST_NAMED].tolist()
    ]
    if len(rows) > _MOST_NAMED:
        warnings.append(message("more-brushes", count=len(rows) - _MOST_NAMED, like=code))
    return warnings


def _limit_sides(source: BrushMap) -> None:
    """Refuse a brush with so many sides that clipping each by all the others would take long."""
    too_many = np.flatnonzero(np.bincount(source.sides.brush) > flags.MAX_SIDES)
    if len(too_many):
        entity = source.brushes.entity[too_many[0]]
        brush = source.brushes.number[too_many[0]]
        raise LimitError(
            f"entity {entity}, brush {brush} has over {flags.MAX_SIDES:,} sides. Split it.",
            "too-many-sides",
            entity=entity,
            brush=brush,
            most=flags.MAX_SIDES,
        )


def _brush_traits(source: BrushMap, shaders: Shaders) -> Wide:
    """Return the traits of all of each brush's sides together."""
    sides = source.sides
    side_traits = shaders.traits[sides.shader] | (sides.detail * flags.DETAIL)

    traits = np.zeros(len(source.brushes.entity), np.int64)
    np.bitwise_or.at(traits, sides.brush, side_traits)
    return traits


def _shaped(planes: PlaneSet, sides: Sides, count: int, wanted: Flags | None = None) -> Brushes:
    """Make the faces of all `count` brushes, or of those `wanted`. The others get none."""
    has_normal = sides.normal.any(axis=1)
    near_the_world = np.abs(sides.distance) < 4 * flags.MAX_COORDINATE
    usable = has_normal & near_the_world
    if wanted is not None:
        usable &= wanted[sides.brush]

    rows = np.flatnonzero(usable)
    plane = planes.add(sides.normal[rows], sides.distance[rows])
    starts = starts_of(np.bincount(sides.brush[rows], minlength=count))
    return shape_brushes(planes.planes, starts, plane, rows.astype(np.int32))


def _is_sound(brushes: Brushes) -> Flags:
    """Tell which brushes enclose something. One that is open reaches beyond the world."""
    farthest = np.abs(boxes(brushes.corners())).max(axis=(1, 2), initial=0)
    enough_faces = np.diff(brushes.starts) >= _FEWEST_FACES
    sound: Flags = (farthest <= flags.MAX_COORDINATE) & enough_faces
    return sound


def _is_too_far(brushes: Brushes, sides: Sides) -> Flags:
    """Tell which brushes lie past the limit on coordinates, rather than being open."""
    # An open brush reaches as far as the windings that its faces were cut from.
    farthest = np.abs(boxes(brushes.corners())).max(axis=(1, 2), initial=0)
    is_closed = (np.diff(brushes.starts) >= _FEWEST_FACES) & (farthest < 2 * flags.MAX_COORDINATE)

    far_sides = np.abs(sides.distance) > flags.MAX_COORDINATE
    too_far: Flags = is_closed | (np.bincount(sides.brush, far_sides, len(farthest)) > 0)
    return too_far


def _model_origins(source: BrushMap, is_origin: Flags) -> dict[int, Floats]:
    """Return the middle of each entity's last origin brush."""
    if not is_origin.any():
        return {}

    # A plane set of their own keeps these brushes' planes out of the file.
    brushes = _shaped(PlaneSet(), source.sides, len(is_origin), is_origin)
    rows = np.flatnonzero(_is_sound(brushes))

    middles = boxes(brushes.corners())[rows].mean(axis=1)
    middles = middles.round(3) + 0.0  # adding zero turns -0.0 into 0.0
    return dict(zip(source.brushes.entity[rows].tolist(), middles, strict=True))


def _moved_to_origins(source: BrushMap, origins: dict[int, Floats], model_of: Indices) -> BrushMap:
    """Take each submodel's origin from its geometry, and add each func_group's to its own."""
    shifts = np.zeros((len(source.entities), 3))
    for index, origin in origins.items():
        shifts[index] = origin
    for index in np.flatnonzero(model_of == WORLD)[1:].tolist():
        shifts[index] = -origin_of(source.entities[index])

    if not shifts.any():
        return source

    sides = source.sides
    entity = source.brushes.entity[sides.brush]
    distance = sides.distance - dots(sides.normal, shifts[entity])

    # A submodel's textures move with it. A group slides under its own, as in q3map2.
    texture = sides.texture.copy()
    offsets = dots(texture, shifts[entity, None])
    texture[..., TEXTURE_OFFSET] += offsets * (model_of[entity, None] != WORLD)

    patches = source.patches
    entity_of_point = patches.owners.entity[owners_of(patches.starts)]
    points = patches.points - shifts[entity_of_point]

    return source._replace(
        sides=sides._replace(distance=distance, texture=texture),
        patches=patches._replace(points=points),
    )


def brush_shaders(geometry: Geometry) -> Indices:
    """Return the one shader that gives each brush its contents.

    It is a liquid's, else fog's, a player clip's, one that is not solid, or the first.
    """
    contents = geometry.shaders.contents
    preferred = [
        (contents & flags.LIQUID) != 0,
        (contents & flags.FOG) != 0,
        (contents & flags.PLAYER_CLIP) != 0,
        (contents & flags.SOLID) == 0,
    ]
    shader_rank = np.select(preferred, list(range(len(preferred))), default=len(preferred))

    face_shaders = geometry.face_shaders
    keys = (shader_rank[face_shaders] << _HALF) | np.arange(len(face_shaders))
    best = np.minimum.reduceat(keys, geometry.brushes.starts[:-1])
    face = best.astype(np.int32)  # the low half
    return face_shaders[face]
