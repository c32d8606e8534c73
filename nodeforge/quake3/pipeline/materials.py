"""Looking up a map's shaders in the game."""

from collections.abc import Mapping, Sequence

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices
from nodeforge.core.messages import few
from nodeforge.errors import MapError, message_of
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.formats.images import image_pixels, image_size, stem
from nodeforge.quake3.formats.includes import with_includes
from nodeforge.quake3.formats.scripts import Script, listed_scripts, read_custom_parms
from nodeforge.quake3.formats.shaders import Shader, make_shader
from nodeforge.quake3.model.flags import MAX_NAME, PARMS, Parm
from nodeforge.quake3.model.messages import message
from nodeforge.quake3.model.source import Directive, Shaders
from nodeforge.reports import Message

_DEFAULT_SIZE = 64, 64
_CUSTOM_PARMS = "scripts/custinfoparms.txt"
_LONGEST_CHAIN = 16  # of shaders that are each based on the next, or replaced by it


class _Library:
    """All the shaders that the game's scripts define. The first definition of a name counts."""

    def __init__(self, game: Game, warnings: list[Message], parms: Mapping[str, Parm]) -> None:
        self._warnings = warnings
        self._parms = {**_custom_parms(game, warnings), **parms}

        self.scripts: dict[str, Script] = {}  # by the lower-case name of a shader
        for path in reversed(_script_names(game)):
            script = Script(with_includes(game.read(path) or b"", game, warnings))
            self.scripts |= dict.fromkeys(script.bodies, script)

    def find(self, name: str) -> tuple[str, Shader]:
        """Return a shader and its name, or those of the one that q3map_deprecateShader names."""
        current = name
        for _ in range(_LONGEST_CHAIN):
            shader = make_shader(self._with_bases(current), self._parms)
            if not shader.successor:
                return current, shader
            current = stem(shader.successor)

        self._warn_of_circle(name, "q3map_deprecateShader")
        return name, make_shader(self._with_bases(name), self._parms)

    def _with_bases(self, name: str) -> list[Directive]:
        """Return a shader's directives. A base shader's replace all that precede its mention."""
        key = stem(name.lower())
        gathered: list[Directive] = []
        for _ in range(_LONGEST_CHAIN):
            own = self.scripts[key].directives(key) if key in self.scripts else []
            bases = [row for row, said in enumerate(own) if said[0] == "q3map_baseshader"]
            if not bases:
                return own + gathered

            gathered = own[bases[-1] + 1 :] + gathered
            key = stem("".join(own[bases[-1]][1:2]))
            if key not in self.scripts:
                self._warnings.append(message("no-base-shader", shader=name, base=key))

        self._warn_of_circle(name, "q3map_baseShader")
        return gathered

    def _warn_of_circle(self, name: str, directive: str) -> None:
        self._warnings.append(
            message("shader-circle", shader=name, directive=directive, most=_LONGEST_CHAIN)
        )


def look_up_shaders(
    names: Sequence[str], game: Game, warnings: list[Message], parms: Mapping[str, Parm] = PARMS
) -> Shaders:
    """Return what the game says of each shader. One without a script is solid and drawn.

    The table starts with `names`, and goes on with the shaders that those name in turn.
    """
    library = _Library(game, warnings, parms)
    asked = list(names)
    row_of = {name.lower(): row for row, name in enumerate(asked)}

    found = []
    for name in asked:  # it grows, by each name in the scripts at most once
        final_name, shader = library.find(name)
        _limit_name(final_name)
        found.append((final_name, shader))
        for other in (shader.back, shader.clone, shader.remap, shader.flare):
            if other and other not in row_of:
                row_of[other] = len(asked)
                asked.append(other)

    unknown = []
    for name, shader in found:
        shader.size = shader.size or _size_of_shader(name, shader, game, warnings)
        if not shader.size and stem(name.lower()) not in library.scripts:
            unknown.append(name)
        if shader.flare:
            shader.flare_colour = _flare_colour(name, shader, game, warnings)

    if unknown:
        warnings.append(message("unknown-shaders", shaders=few(sorted(unknown))))
    return _as_table(found, row_of)


def _as_table(found: list[tuple[str, Shader]], row_of: dict[str, int]) -> Shaders:
    """Turn named shaders into columns. `row_of` has the row of each lower-case name."""
    shaders = [shader for _, shader in found]
    pixels = np.array([shader.size or _DEFAULT_SIZE for shader in shaders], float).reshape(-1, 2)

    def rows(names: list[str]) -> Indices:
        return np.array([row_of[name] if name else NONE for name in names], np.int32)

    return Shaders(
        names=[name for name, _ in found],
        contents=np.array([shader.contents for shader in shaders], np.int64),
        surface=np.array([shader.surface for shader in shaders], np.int64),
        traits=np.array([shader.traits for shader in shaders], np.int64),
        size=np.maximum(pixels, 1),  # texture coordinates are divided by it
        projection=np.array([shader.projection for shader in shaders]).reshape(-1, 2, 4),
        texture_mod=np.array([shader.texture_mod for shader in shaders]).reshape(-1, 2, 3),
        tess_size=np.array([max(shader.tess_size, 0) for shader in shaders], float),
        offset=np.array([shader.offset for shader in shaders], float),
        shade_angle=np.array([shader.shade_angle for shader in shaders], float),
        sample_size=np.array([shader.sample_size for shader in shaders], float),
        back=rows([shader.back for shader in shaders]),
        clone=rows([shader.clone for shader in shaders]),
        remap=rows([shader.remap for shader in shaders]),
        flare=rows([shader.flare for shader in shaders]),
        flare_colour=np.array([shader.flare_colour for shader in shaders]).reshape(-1, 3),
        colour_mods=[tuple(shader.colour_mods) for shader in shaders],
        unheeded=[tuple(shader.unheeded) for shader in shaders],
        directives=[tuple(shader.directives) for shader in shaders],
        light_images=[
            (shader.light_image, shader.editor_image, name.lower(), shader.implicit_image)
            for name, shader in found
        ],
    )


def _limit_name(name: str) -> None:
    """Refuse a name that the file cannot hold. Cut short, it would be another shader's."""
    if len(name) > MAX_NAME:
        raise MapError(
            f"the shader {name} has a name of {len(name)} characters, "
            f"and the engine allows {MAX_NAME}. Rename it.",
            "long-shader-name",
            shader=name,
            length=len(name),
            most=MAX_NAME,
        )


def _custom_parms(game: Game, warnings: list[Message]) -> dict[str, Parm]:
    """Return the surfaceparms that the game adds to Quake 3's."""
    try:
        return read_custom_parms(game.read(_CUSTOM_PARMS) or b"")
    except MapError as error:
        warnings.append(message("parms-unused", path=_CUSTOM_PARMS, reason=message_of(error)))
        return {}


def _script_names(game: Game) -> list[str]:
    """Return the scripts that shaderlist.txt names, or else all, each once."""
    listed: list[str] = []
    for listing in game.read_all("scripts/shaderlist.txt"):
        listed.extend(listed_scripts(listing))

    names = dict.fromkeys(listed or game.names_in("scripts"))
    return [name for name in names if name.endswith(".shader")]


def _flare_colour(name: str, shader: Shader, game: Game, warnings: list[Message]) -> Floats:
    """Return the colour that a shader states, or else the mean of its image, or else white."""
    colour = shader.flare_colour
    for image in (shader.light_image, shader.editor_image, name.lower(), shader.implicit_image):
        pixels = image_pixels(game, image, warnings) if image and not colour.any() else None
        if pixels is not None:
            colour = pixels[..., :3].mean(axis=(0, 1))

    return colour / colour.max() if colour.any() else np.ones(3)


def _size_of_shader(
    name: str, shader: Shader, game: Game, warnings: list[Message]
) -> tuple[int, int] | None:
    """Return the size of the first of a shader's images that the game has."""
    for image in (shader.editor_image, name.lower(), shader.implicit_image, shader.light_image):
        size = image_size(game, image, warnings) if image else None
        if size:
            return size

    return None
