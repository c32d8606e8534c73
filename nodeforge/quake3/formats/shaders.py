"""What a shader's directives mean to the compiler."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from nodeforge.core.arrays import Floats
from nodeforge.quake3.formats.scripts import STAGE
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.flags import Parm
from nodeforge.quake3.model.source import ColourMod, Directive

_NEARLY_ZERO = 1e-9
_LARGEST = 1e15  # a number beyond this is read as 0, so that products of them stay finite
_MOST_NUMBERS = 6  # in q3map_tcGen vector ( x y z ) ( x y z )
_TERRAIN_SHADE_ANGLE = 179
_STOCK_FLARE = "flareshader"  # which the old directive `light` asks for

# Directives that only give traits.
_TRAITS = {
    "fogparms": flags.FOG_PARMS,
    "polygonoffset": flags.POLYGON_OFFSET,
    "q3map_clipmodel": flags.CLIP_MODEL,
    "q3map_forcemeta": flags.FORCE_META,
    "q3map_globaltexture": flags.GLOBAL_TEXTURE,
    "q3map_invert": flags.INVERT,
    "q3map_noclip": flags.NO_CLIP,
    "q3map_nofog": flags.NO_FOG,
    "q3map_nonplanar": flags.NON_PLANAR,
    "q3map_notjunc": flags.NO_TJUNC,
}

# Directives that imply a surfaceparm.
_IMPLIED_PARMS = {
    "skyparms": "sky",
    "sun": "sky",
    "q3map_sun": "sky",
    "q3map_sunext": "sky",
    "q3map_skylight": "sky",
    "q3map_onlyvertexlighting": "pointlight",
}

# Directives that set a field of `Shader` to a name, and to a number.
_NAMES = {
    "qer_editorimage": "editor_image",
    "q3map_lightimage": "light_image",
    "implicitmap": "implicit_image",
    "implicitmask": "implicit_image",
    "implicitblend": "implicit_image",
    "q3map_backshader": "back",
    "q3map_cloneshader": "clone",
    "q3map_flare": "flare",
    "q3map_flareshader": "flare",
    "q3map_remapshader": "remap",
    "q3map_deprecateshader": "successor",
}
_NUMBERS = {
    "tesssize": "tess_size",
    "q3map_tesssize": "tess_size",
    "q3map_offset": "offset",
    "q3map_shadeangle": "shade_angle",
    "q3map_lightmapsamplesize": "sample_size",
}

# Directives whose first word is one of some methods.
_COLOUR_MODS = [
    f"q3map_{what}{how}" for what in ("alpha", "color", "rgb") for how in ("gen", "mod")
]
_BY_NORMAL = ("dotproduct", "dotproductscale", "dotproduct2", "dotproduct2scale")
_COLOUR_METHODS = ("set", "const", "scale", "volume", *_BY_NORMAL)
_METHODS: dict[str, tuple[str, ...]] = dict.fromkeys(_COLOUR_MODS, _COLOUR_METHODS) | {
    "q3map_tcgen": ("vector", "ivector"),
    "q3map_tcmod": ("translate", "shift", "offset", "scale", "rotate"),
}

_FOLLOWED = {*_TRAITS, *_IMPLIED_PARMS, *_NAMES, *_NUMBERS, "q3map_terrain", "q3map_texturesize"}

# What follows "q3map_" in the directives that only a light compiler has a use for.
_ONLY_LIGHT = re.compile(
    "light.*|surfacelight|backsplash|bounce.*|floodlight|forcesunlight|nofast|nodirty|normalimage"
    "|(no)?vertex.*|patchshadows|splotchfix|stylemarker2?|tracelight"
)

# Those of them that lighting follows, or that ask for what it always does.
_HEEDED_LIGHT = re.compile(
    "light(image|rgb|subdivide|mapsamplesize|grid|filter)|surfacelight|backsplash|bounce(scale)?"
    "|forcesunlight|nofast|novertexlight|vertex(scale|shadows)|patchshadows|splotchfix|tracelight"
    "|flare.*"
)


@dataclass
class Shader:
    """What a script says of one shader. One that no script defines is solid, opaque and drawn.

    `model.source.Shaders` explains the fields that it shares.
    """

    contents: int = flags.SOLID
    surface: int = 0
    traits: int = 0

    editor_image: str = ""
    implicit_image: str = ""
    light_image: str = ""  # or else the first stage's
    size: tuple[int, int] | None = None  # in pixels, if the script states it
    projection: Floats = field(default_factory=lambda: np.zeros((2, 4)))
    texture_mod: Floats = field(default_factory=lambda: np.eye(2, 3))

    tess_size: float = 0
    offset: float = 0
    shade_angle: float = 0
    sample_size: float = 0

    back: str = ""
    clone: str = ""
    remap: str = ""
    flare: str = ""
    flare_colour: Floats = field(default_factory=lambda: np.zeros(3))  # zero: its image's
    successor: str = ""  # the shader that takes this one's place in every way

    colour_mods: list[ColourMod] = field(default_factory=list)
    unheeded: list[str] = field(default_factory=list)
    directives: list[Directive] = field(default_factory=list)

    def apply(self, parm: Parm) -> None:
        """Add the bits of a `surfaceparm`."""
        self.contents |= parm.contents
        self.surface |= parm.surface
        self.traits |= parm.traits
        if not parm.solid:
            self.contents &= ~flags.SOLID


def make_shader(directives: Iterable[Directive], parms: Mapping[str, Parm] = flags.PARMS) -> Shader:
    """Follow a shader's directives in order. `parms` are the surfaceparms that the game has."""
    shader = Shader()
    for directive in directives:
        keyword = directive[0]
        word = directive[1] if len(directive) > 1 else ""
        numbers = numbers_in(directive)

        _read_flags(shader, keyword, word, parms)
        _read_texturing(shader, keyword, word, numbers)
        if keyword in _NAMES:
            setattr(shader, _NAMES[keyword], word)
        if keyword in _NUMBERS:
            setattr(shader, _NUMBERS[keyword], numbers[0])
        if keyword == "light":
            shader.flare = _STOCK_FLARE
        if keyword == "q3map_lightrgb":
            shader.flare_colour = np.clip(numbers[:3], 0, None)
        if keyword in _COLOUR_MODS and word in _METHODS[keyword]:
            shader.colour_mods.append(ColourMod("alpha" in keyword, word, tuple(numbers)))
        shader.directives.append(directive)
        shader.unheeded += _unheeded(keyword, word, parms)

    return shader


def _unheeded(keyword: str, word: str, parms: Mapping[str, Parm]) -> list[str]:
    """Name a directive if it is meant for a compiler, may change geometry, and is not followed."""
    if keyword == "surfaceparm":
        return [f"{keyword} {word}"] if word and word not in parms else []
    if keyword in _METHODS:
        return [] if word in _METHODS[keyword] else [f"{keyword} {word}".strip()]

    name = keyword.removeprefix("q3map_")
    if name == keyword or keyword in _FOLLOWED or name in parms or _ONLY_LIGHT.fullmatch(name):
        return []
    return [keyword]


def is_unheeded_light(keyword: str) -> bool:
    """Tell whether a directive bears only on light, and lighting does not follow it."""
    name = keyword.removeprefix("q3map_")
    return bool(
        name != keyword and _ONLY_LIGHT.fullmatch(name) and not _HEEDED_LIGHT.fullmatch(name)
    )


def numbers_in(directive: Directive, count: int = _MOST_NUMBERS) -> list[float]:
    """Return a directive's numbers, with zeros for any that it lacks."""
    numbers = []
    for word in directive[1:]:
        try:
            number = float(word)
        except ValueError:
            continue
        numbers.append(number if abs(number) < _LARGEST else 0.0)

    return (numbers + [0.0] * count)[:count]


def _read_flags(shader: Shader, keyword: str, word: str, parms: Mapping[str, Parm]) -> None:
    """Follow a directive, if it sets contents, surface flags or traits."""
    if keyword in _TRAITS:
        shader.traits |= _TRAITS[keyword]
    elif keyword in _IMPLIED_PARMS:
        shader.apply(parms[_IMPLIED_PARMS[keyword]])
    elif keyword == "surfaceparm":
        shader.apply(parms.get(word, Parm()))
    elif keyword == "deformvertexes" and word.startswith("autosprite"):
        # The engine takes a sprite's vertices in fours, so it must keep just its own.
        shader.apply(parms["detail"])
        shader.traits |= flags.AUTOSPRITE | flags.NO_CLIP | flags.NO_TJUNC
    elif keyword == "q3map_terrain":
        shader.traits |= flags.NO_CLIP | flags.NO_TJUNC | flags.NON_PLANAR | flags.FORCE_META
        shader.shade_angle = _TERRAIN_SHADE_ANGLE
    elif keyword.startswith("q3map_"):
        shader.apply(parms.get(keyword.removeprefix("q3map_"), Parm()))


def _read_texturing(shader: Shader, keyword: str, word: str, numbers: list[float]) -> None:
    """Follow a directive, if it bears on the image's size or on texture coordinates."""
    if keyword == STAGE:
        has_image = shader.editor_image or shader.implicit_image or shader.light_image
        if not has_image and not word.startswith(("$", "*")):  # those are made by the engine
            shader.light_image = word
    elif keyword == "skyparms" and word not in ("-", "full"):
        shader.light_image = shader.light_image or f"{word}_up"
    elif keyword == "q3map_texturesize":
        shader.size = (int(numbers[0]), int(numbers[1]))
    elif keyword == "q3map_tcgen" and word in _METHODS[keyword]:
        shader.projection[:, :3] = _projection_axes(numbers, inverted=word == "ivector")
    elif keyword == "q3map_tcmod":
        _modify(shader.texture_mod, word, numbers)


def _projection_axes(numbers: list[float], inverted: bool) -> Floats:
    """Return the axes of s and t from ( x y z ) ( x y z )."""
    axes = np.reshape(numbers, (2, 3))
    if not inverted:
        return axes

    # An ivector gives the units in one repeat of the texture. A zero stays zero.
    return 1 / np.where(np.abs(axes) > _NEARLY_ZERO, axes, np.inf)


def _modify(matrix: Floats, method: str, numbers: list[float]) -> None:
    """Add a q3map_tcMod to a 2 x 3 matrix. As in q3map2, only a shift changes the last column."""
    if method in ("translate", "shift", "offset"):
        matrix[:, 2] += numbers[:2]
    elif method == "scale":
        matrix[0, 0] *= numbers[0]
        matrix[1, 1] *= numbers[1]
    elif method == "rotate":
        sine = math.sin(math.radians(numbers[0]))
        cosine = math.cos(math.radians(numbers[0]))
        matrix[:, :2] = matrix[:, :2] @ [[cosine, -sine], [sine, cosine]]

    matrix.clip(-_LARGEST, _LARGEST, out=matrix)
