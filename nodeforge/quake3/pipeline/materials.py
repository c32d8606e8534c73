"""Looking up a map's shaders in the game."""

from collections.abc import Sequence

import numpy as np

from nodeforge.core.wording import counted, folded
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.formats.images import SUFFIXES, image_size
from nodeforge.quake3.formats.shaders import Shader, listed_scripts, read_script
from nodeforge.quake3.model.source import Shaders

_DEFAULT_SIZE = 64, 64
_HEADER_BYTES = 1 << 18  # a JPEG may put a thumbnail and a colour profile before its size


def look_up_shaders(names: Sequence[str], game: Game, warnings: list[str]) -> Shaders:
    """Return what the game says of each shader. One without a script is solid and drawn."""
    scripted = _read_scripts({name.lower() for name in names}, game)

    shaders = []
    sizes = []
    unknown = []
    for name in names:
        key = name.lower()
        shader = scripted.get(key, Shader())
        size = shader.size or _size_of(shader.image, game) or _size_of(key, game)
        shaders.append(shader)
        sizes.append(size or _DEFAULT_SIZE)
        if not size and key not in scripted:
            unknown.append(name)

    if unknown:
        warnings.append(
            f"the game has no script or image for {counted(len(unknown), 'shader')}, taken as "
            f"solid and 64 x 64: {folded(sorted(unknown))}. Check --game."
        )

    pixels = np.array(sizes, float).reshape(-1, 2)
    return Shaders(
        contents=np.array([shader.contents for shader in shaders], np.int64),
        surface=np.array([shader.surface for shader in shaders], np.int64),
        traits=np.array([shader.traits for shader in shaders], np.int64),
        size=np.maximum(pixels, 1),  # texture coordinates are divided by it
        projection=np.array([shader.projection for shader in shaders]).reshape(-1, 2, 4),
    )


def _read_scripts(wanted: set[str], game: Game) -> dict[str, Shader]:
    """Return the wanted shaders that a script defines. The first definition of a name counts."""
    found: dict[str, Shader] = {}
    for script in _script_names(game):
        data = game.read(script)
        if data:
            for name, shader in read_script(data, wanted):
                found.setdefault(name, shader)
    return found


def _script_names(game: Game) -> list[str]:
    """Return the scripts that shaderlist.txt names, or else all, each once."""
    listed: list[str] = []
    for listing in game.read_all("scripts/shaderlist.txt"):
        listed.extend(listed_scripts(listing))

    names = dict.fromkeys(listed or game.names_in("scripts"))
    return [name for name in names if name.endswith(".shader")]


def _size_of(image: str, game: Game) -> tuple[int, int] | None:
    """Return an image's width and height, or None if the game has no such image."""
    # As in the engine, a name that ends in .tga may mean a .jpg.
    stem = image.rpartition(".")[0] if image.endswith(SUFFIXES) else image
    if not stem:
        return None

    for suffix in SUFFIXES:
        header = game.read(stem + suffix, _HEADER_BYTES)
        size = image_size(header) if header else None
        if size:
            return size

    return None
