"""What the map says of how each surface is to be lit, by us or by another light compiler."""

import numpy as np

from nodeforge.core.arrays import Floats, Indices, Wide
from nodeforge.quake3.formats.side_files import Lighting
from nodeforge.quake3.model.source import Entity
from nodeforge.quake3.pipeline.entities import WORLD, WORLDSPAWN, number_of, numbers_of
from nodeforge.quake3.pipeline.geometry import Geometry
from nodeforge.quake3.pipeline.surface_table import Surfaces

_MAX_SAMPLE_SIZE = 16384
_LARGEST = 1e6  # a key's number is cut down to this

# Of the spellings of a key, the first that is set counts.
_SIZE_KEYS = ("_lightmapsamplesize", "_samplesize", "_ss")
_SCALE_KEYS = ("lightmapscale", "_lightmapscale", "_ls")
_CAST_KEYS = ("_castshadows", "_cs")
_RECEIVE_KEYS = ("_receiveshadows", "_rs")
_AMBIENT_KEYS = ("_ambient", "ambient")


def sample_sizes(geometry: Geometry, shader: Indices, entity: Indices) -> Wide:
    """Return the map units to a lightmap's pixel, for things with these shaders and entities."""
    size = geometry.shaders.sample_size[shader]
    size = np.where(size >= 1, size, _by_entity(geometry, entity, _SIZE_KEYS))
    size = np.where(size >= 1, np.floor(size), geometry.sample_size)

    scale = _by_entity(geometry, entity, _SCALE_KEYS)
    size = size * np.where(scale > 0, scale, 1)
    return size.clip(1, _MAX_SAMPLE_SIZE).astype(np.int64)


def lighting_of(geometry: Geometry, surfaces: Surfaces) -> Lighting:
    """Return the settings of each surface."""
    shader = surfaces.records["shader"]
    names = np.array([name.encode("latin-1") for name in geometry.shaders.names], "S")

    def shadow_group(keys: tuple[str, ...], default: Wide) -> Wide:
        # A misc_model follows the entity whose model it joins, unless it has its own key.
        host = _by_entity(geometry, geometry.model_entities[surfaces.model], keys)
        is_guest = geometry.model_of[surfaces.entity] < WORLD
        group = _by_entity(geometry, surfaces.entity, keys)
        group = np.where(np.isnan(group) & is_guest, host, group)
        return np.where(np.isnan(group), default, group).astype(np.int64)

    used, row = np.unique(np.append(WORLDSPAWN, surfaces.entity), return_inverse=True)
    ambients = np.array([ambient_of(geometry.entities[index]) for index in used.tolist()])
    ambients[~ambients.any(axis=1)] = ambients[0]

    return Lighting(
        shader=names[shader],
        entity=surfaces.entity,
        parent=surfaces.parent,
        casts=shadow_group(_CAST_KEYS, (surfaces.model == WORLD).astype(np.int64)),
        receives=shadow_group(_RECEIVE_KEYS, np.ones(len(shader), np.int64)),
        sample_size=sample_sizes(geometry, shader, surfaces.entity),
        ambient=ambients[row[1:]],
        curve=surfaces.curve,
        facing=surfaces.facing,
    )


def _by_entity(geometry: Geometry, entity: Indices, keys: tuple[str, ...]) -> Floats:
    """Return the number that each of some entities has under one of the keys, or else NaN."""
    numbers = np.zeros(len(geometry.entities))
    for index in np.flatnonzero(np.bincount(entity)).tolist():
        numbers[index] = number_of(geometry.entities[index], keys, default=np.nan)
    return numbers.clip(-_LARGEST, _LARGEST)[entity]


def ambient_of(entity: Entity) -> Floats:
    """Return the red, green and blue of the light that an entity's surfaces get from nowhere."""
    colour = numbers_of(entity, "_color")
    if len(colour) != 3 or not any(colour):
        colour = [1.0, 1.0, 1.0]

    brightness = min(abs(number_of(entity, _AMBIENT_KEYS, default=0.0)), _LARGEST)
    ambient: Floats = np.clip(colour, 0, _LARGEST) * brightness
    return ambient
