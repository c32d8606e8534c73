"""What shaders say of light: how they glow, what they reflect, and what they let through."""

import math
from dataclasses import dataclass, field

import numpy as np

from nodeforge.core.arrays import Bytes, Floats
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.formats.images import image_pixels
from nodeforge.quake3.formats.shaders import numbers_in
from nodeforge.quake3.light.settings import QUAKE3, GameLight
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.source import Directive, Shaders
from nodeforge.reports import Message

_ALPHA_SHADOW = flags.PARMS["alphashadow"].surface
_LIGHT_FILTER = flags.PARMS["lightfilter"].surface

_MOST_RINGS = 16  # of a sky's suns, which makes 901 of them
_MOST_SUNS = 256  # that share one q3map_sunExt
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_MOST_FILTER_SIDE = 1024  # a larger image is thinned out, since no shadow is that sharp


@dataclass
class Material:
    """One shader's part in lighting."""

    traits: int
    is_drawn: bool

    glow: float = 0  # its q3map_surfaceLight
    piece_size: float = 999  # it glows in pieces no larger than this
    backsplash: float = 0.05
    backsplash_distance: float = 23
    is_two_sided: bool = False
    bounce_scale: float = 1
    vertex_scale: float = 1
    keeps_vertex_colours: bool = False

    colour: Floats = field(default_factory=lambda: np.ones(3))  # of its glow
    reflectance: Floats = field(default_factory=lambda: np.ones(3))  # from 0 to 1
    passes: Bytes | None = None  # a filter's image: how much RGB gets through each pixel
    suns: list[tuple[Floats, Floats, float]] = field(default_factory=list)  # way, colour, strength


def read_materials(
    shaders: Shaders,
    game: Game,
    reflects: bool,
    warnings: list[Message],
    scales: GameLight = QUAKE3,
) -> dict[str, Material]:
    """Return each shader's material by its name. Only if light `reflects` is every image read."""
    return {
        name: _material(shaders, row, game, reflects, warnings, scales)
        for row, name in enumerate(shaders.names)
    }


def brightest_one(colour: Floats) -> Floats:
    """Scale a colour so that its largest channel is 1. Black is taken for white."""
    colour = np.maximum(colour, 0)
    return colour / colour.max() if colour.max() > 0 else np.ones(3)


def _material(
    shaders: Shaders,
    row: int,
    game: Game,
    reflects: bool,
    warnings: list[Message],
    scales: GameLight,
) -> Material:
    surface = int(shaders.surface[row])
    material = Material(int(shaders.traits[row]), is_drawn=not surface & flags.NO_DRAW)
    material.is_two_sided = bool(shaders.contents[row] & flags.FOG)

    directives = shaders.directives[row]
    for directive in directives:
        _follow(material, directive)
    said = {directive[0]: numbers_in(directive) for directive in directives}

    is_filter = surface & (_ALPHA_SHADOW | _LIGHT_FILTER)
    if material.glow or is_filter or "q3map_skylight" in said or (reflects and material.is_drawn):
        images = (image_pixels(game, name, warnings) for name in shaders.light_images[row] if name)
        pixels = next((image for image in images if image is not None), None)
        if pixels is None:
            pixels = np.full((1, 1, 4), 255, np.uint8)

        # Rows are added first, which numpy does many times faster.
        totals = pixels.sum(axis=0, dtype=np.uint32).sum(axis=0)
        material.reflectance = scales.linear(totals[:3] / (255 * pixels[..., 0].size))
        material.colour = brightest_one(material.reflectance)
        if is_filter:
            material.passes = _passing(pixels, surface)

    if "q3map_lightrgb" in said:
        material.colour = brightest_one(scales.linear(np.array(said["q3map_lightrgb"][:3])))
    for directive in directives:
        material.suns += _suns(directive, material.colour, scales)
    return material


def _follow(material: Material, directive: Directive) -> None:
    first, second, *_ = numbers_in(directive)
    match directive:
        case ("q3map_surfacelight", *_):
            material.glow = max(first, 0)
        case ("q3map_lightsubdivide", *_) if first > 0:
            material.piece_size = first
        case ("q3map_backsplash", *_):
            material.backsplash = max(first, 0) / 100
            material.backsplash_distance = min(max(second, 0), flags.MAX_COORDINATE)
        case ("q3map_bounce" | "q3map_bouncescale", *_):
            material.bounce_scale = max(first, 0)
        case ("q3map_vertexscale", *_):
            material.vertex_scale = max(first, 0)
        case ("q3map_novertexlight", *_):
            material.keeps_vertex_colours = True
        case ("cull", "none" | "disable" | "twosided", *_):
            material.is_two_sided = True


def _passing(pixels: Bytes, surface: int) -> Bytes:
    stride = -(-max(pixels.shape) // _MOST_FILTER_SIDE)
    pixels = pixels[::stride, ::stride].astype(np.uint16)

    passes = pixels[..., :3] if surface & _LIGHT_FILTER else np.full(3, 255, np.uint16)
    if surface & _ALPHA_SHADOW:
        passes = passes * (255 - pixels[..., 3:]) // 255
    return passes.astype(np.uint8)


def _suns(
    directive: Directive, sky_colour: Floats, scales: GameLight
) -> list[tuple[Floats, Floats, float]]:
    """Return the suns that a directive makes, if any."""
    numbers = numbers_in(directive, 8)

    if directive[0] == "q3map_skylight" and numbers[0] > 0:
        rings = min(max(int(numbers[1]), 2), _MOST_RINGS)
        per_ring = 4 * (rings - 1)
        ways = [_way(0, 90)]
        for ring, place in np.ndindex(rings - 1, per_ring):
            azimuth = (place + ring / (rings - 1)) * 360 / per_ring
            ways.append(_way(azimuth, (ring + 0.5) * 90 / rings))
        return [(way, sky_colour, numbers[0] / len(ways)) for way in ways]

    if directive[0] not in ("sun", "q3map_sun", "q3map_sunext"):
        return []

    strength, azimuth, elevation, spread, count = numbers[3:]
    count = min(max(int(count), 1), _MOST_SUNS) if directive[0] == "q3map_sunext" else 1
    colour = brightest_one(scales.linear(np.array(numbers[:3])))

    # The suns lie on a spiral, which covers their disc evenly.
    suns = []
    for sun in range(count):
        radius = spread * math.sqrt(sun / count)
        turn = sun * _GOLDEN_ANGLE
        way = _way(azimuth + radius * math.cos(turn), elevation + radius * math.sin(turn))
        suns.append((way, colour, strength / count))
    return suns


def _way(azimuth: float, elevation: float) -> Floats:
    """Return a unit vector from degrees, rounded so that every machine's sine gives the same."""
    azimuth = math.radians(azimuth)
    elevation = math.radians(elevation)
    level = math.cos(elevation)
    return np.round([level * math.cos(azimuth), level * math.sin(azimuth), math.sin(elevation)], 7)
