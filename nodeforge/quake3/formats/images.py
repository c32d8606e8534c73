"""A game's images: their sizes and their pixels, as Pillow reads them."""

import io
import warnings as python_warnings
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from PIL import Image

from nodeforge.core.arrays import Bytes
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.model.messages import message
from nodeforge.reports import Message

SUFFIXES = (".tga", ".jpg", ".jpeg", ".png", ".webp", ".dds")
MAX_SIDE = 8192  # pixels. An image of this size takes 256 MiB.

_FORMATS = ("PNG", "JPEG", "WEBP", "DDS", "TGA")  # a Targa has no magic, so it is tried last
_HEADER_BYTES = 1 << 18  # a JPEG may put a thumbnail and a colour profile before its size
_FILE_BYTES = 5 * MAX_SIDE**2

Result = TypeVar("Result")


def stem(name: str) -> str:
    """Return a lower-case name without an image's suffix."""
    return name.rpartition(".")[0] if name.endswith(SUFFIXES) else name


def image_size(game: Game, name: str, warnings: list[Message]) -> tuple[int, int] | None:
    """Return an image's width and height, or None if the game has no sound one of that name."""
    return _read(game, name, warnings, _HEADER_BYTES, lambda image: image.size)


def image_pixels(game: Game, name: str, warnings: list[Message]) -> Bytes | None:
    """Return an image's RGBA by row from the top, or None if the game has no sound one."""
    return _read(game, name, warnings, _FILE_BYTES, _rgba)


def _rgba(image: Image.Image) -> Bytes:
    if image.mode == "I;16":  # Pillow would clip these greys, and not scale them
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.array(image.convert("RGBA"))


def _read(
    game: Game,
    name: str,
    warnings: list[Message],
    most: int,
    use: Callable[[Image.Image], Result],
) -> Result | None:
    """Use the first sound image of a lower-case name, and warn of any others before it."""
    # As in the engine, a name that ends in .tga may mean a .jpg.
    for suffix in SUFFIXES:
        path = stem(name) + suffix
        data = game.read(path, _FILE_BYTES if suffix == ".webp" else most)  # a WebP must be whole
        if data is None:
            continue

        try:
            with python_warnings.catch_warnings(action="ignore"):  # our own limit is the lower
                image = Image.open(io.BytesIO(data), formats=_FORMATS)
                if max(image.size) <= MAX_SIDE:
                    return use(image)
            problem = message("image-too-large", path=path, most=MAX_SIDE)
        except Image.DecompressionBombError:
            problem = message("image-too-large", path=path, most=MAX_SIDE)
        except Exception:  # each of Pillow's decoders fails in a way of its own
            problem = message("image-damaged", path=path)

        if problem not in warnings:
            warnings.append(problem)

    return None
