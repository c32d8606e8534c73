"""A brush map as its author wrote it."""

from typing import NamedTuple

from nodeforge.core.arrays import Flags, Floats, Indices, Wide

Entity = dict[str, str]
"""Keys and values in Latin-1, which keeps every byte."""


class Sides(NamedTuple):
    """One row per brush side, brush after brush."""

    brush: Indices
    shader: Indices
    detail: Flags
    normal: Floats  # outward; zero if the side's three points are in line
    distance: Floats
    texture: Floats  # 2 x 4: s and t from (x, y, z, 1)
    in_pixels: Flags  # s and t have yet to be divided by the image's size


class Owners(NamedTuple):
    """Where each brush or patch is in the file, counted as editors count."""

    entity: Indices
    number: Indices


class Patches(NamedTuple):
    """Curved surfaces, each a grid of control points. The last two columns are by point."""

    owners: Owners
    shader: Indices
    width: Indices
    height: Indices
    starts: Indices  # each patch's first point, and then the total
    points: Floats  # row after row of each grid
    texture: Floats  # s and t


class BrushMap(NamedTuple):
    """A whole .map. Entity 0 is the world, and a `shader` column indexes `shaders`."""

    entities: list[Entity]
    shaders: list[str]
    brushes: Owners
    sides: Sides
    patches: Patches


class Shaders(NamedTuple):
    """What the game says of each shader that a map names."""

    contents: Wide
    surface: Wide
    traits: Wide
    size: Floats  # of its image, in pixels
    projection: Floats  # 2 x 4, like a side's texture, which it replaces unless it is zero


def value_of(entity: Entity, key: str) -> str:
    """Return the value of a lower-case key, or "". Keys match in any case, as in the engine."""
    if entity.get(key):
        return entity[key]

    for spelling, value in entity.items():
        if spelling.lower() == key:
            return value
    return ""
