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
    scripted = _scripted({name.lower() for name in names}, game)
    shaders = [scripted.get(name.lower(), Shader()) for name in names]
    sizes = [
        shader.size or _size_of(shader.image, game) or _size_of(name.lower(), game)
        for name, shader in zip(names, shaders, strict=True)
    ]
    unknown = sorted(
        name
        for name, size in zip(names, sizes, strict=True)
        if not size and name.lower() not in scripted
    )
    if unknown:
        warnings.append(
            f"the game has no script or image for {counted(len(unknown), 'shader')}, taken as "
            f"solid and 64 x 64: {folded(unknown)}. Check --game."
        )
    flags = np.array([(s.contents, s.surface, s.traits) for s in shaders], np.int64).reshape(-1, 3)
    pixels = np.array([size or _DEFAULT_SIZE for size in sizes], float).reshape(-1, 2)
    projections = np.array([shader.projection for shader in shaders]).reshape(-1, 2, 4)
    return Shaders(flags[:, 0], flags[:, 1], flags[:, 2], np.maximum(pixels, 1), projections)


def _scripted(wanted: set[str], game: Game) -> dict[str, Shader]:
    """The first definition of a name is the one that counts."""
    scripts = [
        name
        for listing in game.read_all("scripts/shaderlist.txt")
        for name in listed_scripts(listing)
    ]
    found: dict[str, Shader] = {}
    for script in dict.fromkeys(scripts or game.names_in("scripts")):
        if script.endswith(".shader") and (data := game.read(script)):
            for name, shader in read_script(data, wanted):
                found.setdefault(name, shader)
    return found


def _size_of(image: str, game: Game) -> tuple[int, int] | None:
    """As in the engine, a name that ends in .tga may mean a .jpg."""
    stem = image.rpartition(".")[0] if image.endswith(SUFFIXES) else image
    for suffix in SUFFIXES if stem else ():
        if (data := game.read(stem + suffix, _HEADER_BYTES)) and (size := image_size(data)):
            return size
    return None
