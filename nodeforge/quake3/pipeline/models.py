"""The misc_model entities: which file each places, with which shaders, and where.

This takes two steps. `read_misc_models` runs before the shaders are looked up, since it adds to
their names. `place_models` runs once the origins of the submodels are known.
"""

import importlib.util
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, take
from nodeforge.errors import FileError, LimitError, message_of
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.formats.model_files import game_path
from nodeforge.quake3.formats.models import Part, read_models, read_skin, shader_name
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.meshes import Meshes, Triangles, Vertices, join_meshes
from nodeforge.quake3.model.messages import message
from nodeforge.quake3.model.polygons import facing
from nodeforge.quake3.model.source import BrushMap, Entity, value_of
from nodeforge.quake3.model.vectors import dots, units
from nodeforge.quake3.pipeline.entities import WORLD, Faults, class_of, number_of, origin_of
from nodeforge.quake3.pipeline.geometry import TEXTURE_OFFSET, Geometry
from nodeforge.quake3.pipeline.poses import Pose, pose_of, posed
from nodeforge.reports import Message

MISC_MODEL = "misc_model"

_MAX_TRIANGLES = 4_000_000  # of all the placed models together
_TINY_SCALE = 0.001  # below this, a sound triangle may be left with no area
_COLOUR_TO_ALPHA = 32  # a spawnflag
_BRIGHTNESS = np.array([0.2989, 0.5870, 0.1140])  # of red, green and blue


class MiscModel(NamedTuple):
    """One entity, and the model that it places."""

    entity: int
    parts: list[tuple[Part, int]]  # each with its shader's row, after skin and remapping


def spawnflags_of(entity: Entity) -> int:
    return int(number_of(entity, ["spawnflags"], default=0)) & 0xFFFF


def read_misc_models(
    source: BrushMap, game: Game, warnings: list[Message]
) -> tuple[BrushMap, list[MiscModel]]:
    """Read the models that a map places. Return the map with their shaders' names, and them."""
    files = {
        index: value_of(entity, "model")
        for index, entity in enumerate(source.entities)
        if class_of(entity) == MISC_MODEL
    }
    if not files:
        return source, []

    if importlib.util.find_spec("assimp_py") is None:
        warnings.append(message("models-need-extra", count=len(files)))
        return source, []

    models = read_models([game_path(file) for file in files.values() if file], game)
    for name, parts in models.items():
        if not isinstance(parts, FileError):
            models[name] = [
                Part(part.shader, *_mended(part.vertices, part.corners)) for part in parts
            ]

    names = list(source.shaders)
    rows = {name.lower(): row for row, name in enumerate(names)}
    faults = Faults(MISC_MODEL)

    found = []
    for index, file in files.items():
        try:
            if not file:
                raise FileError("it has no model key. Add one.", "no-model-key")
            model = models[game_path(file)]
            if isinstance(model, FileError):
                raise model
            shaded = _with_shaders(model, source.entities[index], index, game, faults)
        except FileError as error:
            faults.add(index, "model-left-out", model=file or "the model", reason=message_of(error))
            continue

        for part in shaded:
            if rows.setdefault(part.shader.lower(), len(names)) == len(names):
                names.append(part.shader)
        found.append(MiscModel(index, [(part, rows[part.shader.lower()]) for part in shaded]))

    warnings += faults.warnings()
    return source._replace(shaders=names), found


def place_models(models: list[MiscModel], geometry: Geometry, warnings: list[Message]) -> Meshes:
    """Scale, turn and move each model to its place, in the world or in the submodel it targets."""
    faults = Faults(MISC_MODEL)
    submodels = _submodels_by_name(geometry)
    meshes = []
    triangles = 0

    for model in models:
        entity = geometry.entities[model.entity]
        target = _either(entity, "target")
        homes = submodels.get(target, []) if target else [(WORLD, np.zeros(3))]
        if not homes:
            faults.add(model.entity, "model-no-target", target=target)

        triangles += len(homes) * sum(len(part.corners) for part, _ in model.parts)
        if triangles > _MAX_TRIANGLES:
            raise LimitError(
                f"its models have over {_MAX_TRIANGLES:,} triangles, which is the limit. "
                "Place fewer, or simpler ones.",
                "too-many-triangles",
                most=_MAX_TRIANGLES,
            )

        pose = pose_of(entity, model.entity, faults)
        for home, origin in homes:
            mesh = _placed(model, pose._replace(origin=pose.origin - origin), home, geometry)
            if np.abs(mesh.vertices.point).max(initial=0) > flags.MAX_COORDINATE:
                faults.add(model.entity, "model-too-far", most=flags.MAX_COORDINATE)
            elif model.parts and not len(mesh.triangles.corners):
                faults.add(model.entity, "model-empty")
            else:
                meshes.append(mesh)

    warnings += faults.warnings()
    return join_meshes(meshes)


def _either(entity: Entity, key: str) -> str:
    """Return the value of a key that may also be written with an underscore first."""
    return value_of(entity, f"_{key}") or value_of(entity, key)


def _with_shaders(
    parts: list[Part], entity: Entity, index: int, game: Game, faults: Faults
) -> list[Part]:
    """Give a model's parts the shaders that an entity asks for, by its skin and then its remaps."""
    if _either(entity, "frame") not in ("", "0"):
        faults.add(index, "frame-ignored")

    skin = _skin(entity, index, game, faults)
    if skin:
        # A skin hides the parts that it does not name.
        named = [part for part in parts if part.shader.lower() in skin]
        parts = [part._replace(shader=skin[part.shader.lower()]) for part in named]
        if not parts:
            raise FileError("its skin names none of its shaders. Check the skin.", "skin-misfit")

    remaps = _remaps(entity, index, faults)
    parts = [part._replace(shader=shader_name(_remapped(part.shader, remaps))) for part in parts]

    for part in parts:
        if len(part.shader) > flags.MAX_NAME:
            raise FileError(
                f"the name of its shader {part.shader[: flags.MAX_NAME]}... has over "
                f"{flags.MAX_NAME} characters, the engine's limit. Rename or remap it.",
                "long-shader-name",
                shader=part.shader,
                length=len(part.shader),
                most=flags.MAX_NAME,
            )
        if max(part.shader, default="") > "\xff":
            raise FileError(
                "the name of a shader is not ASCII. Rename or remap it.", "shader-not-ascii"
            )
    return parts


def _skin(entity: Entity, index: int, game: Game, faults: Faults) -> dict[str, str]:
    """Read the skin that an entity names: NAME_red.skin for "red", and NAME.md3_2.skin for "2"."""
    skin = _either(entity, "skin")
    if not skin:
        return {}

    model = game_path(value_of(entity, "model"))
    stem = model if skin.isdigit() else shader_name(model)
    file = game_path(f"{stem}_{skin}.skin")

    data = game.read(file)
    if data is None and skin != "0":
        faults.add(index, "no-such-skin", skin=file)
    return read_skin(data or b"")


def _remaps(entity: Entity, index: int, faults: Faults) -> dict[str, str]:
    """Return the new shader for each ending of an old one's name. "*" ends any, and becomes ""."""
    remaps: dict[str, str] = {}
    for key, value in entity.items():
        if key.lower().startswith("_remap"):
            old, _, new = value.partition(";")
            if not old or not new:
                faults.add(index, "remap-ignored", key=key)
            elif old == "*":
                remaps[""] = new
            else:
                remaps.setdefault(old.lower().replace("\\", "/"), new)
    return remaps


def _remapped(shader: str, remaps: dict[str, str]) -> str:
    """Apply the remap that matches the most of the end of a shader's name."""
    endings = [ending for ending in remaps if shader.lower().endswith(ending)]
    return remaps[max(endings, key=len)] if endings else shader


def _submodels_by_name(geometry: Geometry) -> dict[str, list[tuple[int, Floats]]]:
    """Return the number and origin of the submodels that have each targetname."""
    submodels = defaultdict(list)
    for index in np.flatnonzero(geometry.model_of > WORLD).tolist():
        entity = geometry.entities[index]
        model = int(geometry.model_of[index])
        submodels[_either(entity, "targetname")].append((model, origin_of(entity)))
    return submodels


def _placed(model: MiscModel, pose: Pose, home: int, geometry: Geometry) -> Meshes:
    """Return all the parts of a model in their place, as triangles of the submodel `home`."""
    is_mirrored = pose.scale.prod() < 0
    is_squashed = np.abs(pose.scale).min() < _TINY_SCALE
    wants_alpha = spawnflags_of(geometry.entities[model.entity]) & _COLOUR_TO_ALPHA

    meshes = []
    for part, shader in model.parts:
        vertices = posed(part.vertices, pose)
        vertices = _projected(vertices, geometry.shaders.projection[shader])
        if wants_alpha:
            vertices = _brightness_as_alpha(vertices)

        # In a mirror, clockwise is anticlockwise.
        corners = part.corners[:, [0, 2, 1]] if is_mirrored else part.corners
        if is_squashed:
            vertices, corners = _mended(vertices, corners)

        columns = (np.full(len(corners), each, np.int32) for each in (shader, model.entity, home))
        meshes.append(Meshes(vertices, Triangles(corners, *columns)))

    return join_meshes(meshes)


def _projected(vertices: Vertices, projection: Floats) -> Vertices:
    """Replace the texture coordinates by a shader's projection, if it has one."""
    if not projection.any():
        return vertices

    texture = dots(vertices.point[:, None], projection) + projection[:, TEXTURE_OFFSET]
    return vertices._replace(texture=texture)


def _brightness_as_alpha(vertices: Vertices) -> Vertices:
    """Make the vertices white, and as opaque as they were bright, for blending terrain."""
    colour = np.full_like(vertices.colour, 255)
    colour[:, 3] = np.rint(dots(vertices.colour.astype(float), _BRIGHTNESS))
    return vertices._replace(colour=colour)


def _mended(vertices: Vertices, corners: Indices) -> tuple[Vertices, Indices]:
    """Drop the triangles that have no area, and give a vertex with no normal its triangles'."""
    normals = facing(vertices.point[corners])
    has_area = normals.any(axis=1)

    around = np.zeros_like(vertices.normal)
    np.add.at(around, corners, normals[:, None])
    has_normal = vertices.normal.any(axis=1, keepdims=True)
    vertices = vertices._replace(normal=np.where(has_normal, vertices.normal, units(around)))

    used, renumbered = np.unique(corners[has_area], return_inverse=True)
    return take(vertices, used), renumbered.astype(np.int32).reshape(-1, 3)
