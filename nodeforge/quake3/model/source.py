"""A brush map as its author wrote it."""

from typing import NamedTuple

from nodeforge.core.arrays import Flags, Floats, Indices, Wide

Entity = dict[str, str]
"""Keys and values in Latin-1, which keeps every byte."""

Directive = tuple[str, ...]
"""One statement of a shader, as lower-case words. The first is its keyword."""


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


class ColourMod(NamedTuple):
    """A change to the colours of vertices: a q3map_alphaMod, a q3map_colorMod or the like."""

    is_alpha: bool
    method: str
    numbers: tuple[float, ...]  # padded with zeros


class Shaders(NamedTuple):
    """What the game says of each shader that a map names, and then of those that they name."""

    names: list[str]
    contents: Wide
    surface: Wide
    traits: Wide
    size: Floats  # of its image, in pixels
    projection: Floats  # 2 x 4, like a side's texture, which it replaces unless it is zero
    texture_mod: Floats  # 2 x 3: the final s and t from (s, t, 1)
    tess_size: Floats  # its faces are cut into pieces of this size, unless it is 0
    offset: Floats  # how far its surfaces are moved along their normals
    shade_angle: Floats  # in degrees: faces that meet at less are shaded as one curve
    sample_size: Floats  # map units to a lightmap's pixel, or 0 to leave that to the entity
    back: Indices  # the shader of a copy of each surface that faces the other way, or NONE
    clone: Indices  # the shader of a copy that faces the same way, or NONE
    remap: Indices  # the shader that its finished surfaces are given, or NONE
    flare: Indices  # the shader of a flare over each of its surfaces, or NONE
    flare_colour: Floats  # red, green and blue, the brightest of them 1
    colour_mods: list[tuple[ColourMod, ...]]
    unheeded: list[tuple[str, ...]]  # the directives for a compiler that this one does not follow
    directives: list[tuple[Directive, ...]]  # all of them, for lighting to read
    light_images: list[tuple[str, ...]]  # the first that the game has gives its colour


def value_of(entity: Entity, key: str) -> str:
    """Return the value of a lower-case key, or "". Keys match in any case, as in the engine."""
    if entity.get(key):
        return entity[key]

    for spelling, value in entity.items():
        if spelling.lower() == key:
            return value
    return ""
