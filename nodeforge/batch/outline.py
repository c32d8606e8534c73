"""A small picture of a Doom map's lines, on which the report's page marks places.

It is made where the map is built or checked, since the report never reads a file again. It is a
PNG and not a list of lines, so that a map of any size fits in a few kilobytes.
"""

import base64
import io
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from nodeforge.core.arrays import NONE, runs
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.model.level import Lines
from nodeforge.doom.model.units import UNIT
from nodeforge.errors import NodeforgeError
from nodeforge.reports import MapCheck, MapReport

MAX_BYTES = 6000
"""The most that one picture takes, in base64."""

# The sizes to try, in pixels. The last fits in MAX_BYTES even if it does not compress at all.
_SIZES = (360, 240, 120)

_MARGIN = 0.05  # of the map's extent, on each side, so that a mark on an outer wall is whole
_MOST_STROKES = 20_000  # bounds the memory; so many leave hardly a pixel blank

_BLANK, _TWO_SIDED, _WALL = range(3)
_GREY = (120, 128, 140)  # shows on a light page and on a dark one
_OPACITIES = bytes([0, 90, 255])


def add_outlines(results: Sequence[MapReport | MapCheck], sources: Sequence[MapLumps]) -> None:
    """Give an outline to each map that has a place to mark."""
    # A WAD may hold several maps of one name.
    by_name = defaultdict(list)
    for source in sources:
        by_name[source.name].append(source)

    for result in results:
        namesakes = by_name[result.name]
        if namesakes:
            source = namesakes.pop(0)
            result.outline = outline_of(source) if _has_place_to_look_at(result) else {}


def _has_place_to_look_at(result: MapReport | MapCheck) -> bool:
    if isinstance(result, MapReport):
        return any(each.at for each in result.messages if each.severity != "notice")

    places = [each.at for each in result.findings] + [each.at for each in result.changes]
    return not result.ok and any(places)


def outline_of(source: MapLumps) -> dict[str, Any]:
    """Return a map's picture, and the square that it covers in map units."""
    try:
        level = read_level(source)
    except NodeforgeError:
        return {}  # the map's own messages say why it cannot be read
    if level is None:
        return {}

    lines = level.lines
    x = np.concatenate([lines.x1, lines.x2]) / UNIT
    y = np.concatenate([lines.y1, lines.y2]) / UNIT
    side = max(np.ptp(x), np.ptp(y), 1) * (1 + 2 * _MARGIN)
    west = (x.min() + x.max() - side) / 2
    north = (y.min() + y.max() + side) / 2

    for size in _SIZES:
        png = _as_png(_draw(lines, west, north, side, size))
        if len(png) <= MAX_BYTES:
            break
    return {"west": float(west), "north": float(north), "side": float(side), "png": png}


def _draw(lines: Lines, west: float, north: float, side: float, size: int) -> NDArray[np.uint8]:
    """Return the pixels, with the walls drawn over the two-sided lines."""
    ends = np.column_stack([lines.x1, lines.y1, lines.x2, lines.y2]) / UNIT
    from_corner = np.abs(ends - [west, north, west, north])
    strokes = (from_corner * size / side).astype(np.int32)
    is_wall = (lines.front == NONE) | (lines.back == NONE)

    pixels = np.full((size, size), _BLANK, np.uint8)
    for shade, chosen in ((_TWO_SIDED, ~is_wall), (_WALL, is_wall)):
        column, row = _pixels_along(strokes[chosen])
        pixels[row, column] = shade
    return pixels


def _pixels_along(strokes: NDArray[np.int32]) -> NDArray[np.int32]:
    """Return the columns and rows of the pixels on some strokes, each of x1, y1, x2 and y2."""
    strokes = np.unique(strokes, axis=0)
    every_nth = len(strokes) // _MOST_STROKES + 1
    start, end = np.hsplit(strokes[::every_nth], 2)
    steps = np.abs(end - start).max(axis=1)

    # One row for each pixel.
    stroke = np.repeat(np.arange(len(steps)), steps + 1)
    step = runs(np.zeros_like(steps), steps + 1)
    share = step / np.maximum(steps, 1)[stroke]
    points = start[stroke] + (end - start)[stroke] * share[:, None]
    pixels: NDArray[np.int32] = np.rint(points).astype(np.int32).T
    return pixels


def _as_png(pixels: NDArray[np.uint8]) -> str:
    image = Image.fromarray(pixels)
    image.putpalette(_GREY * len(_OPACITIES))

    file = io.BytesIO()
    image.save(file, "PNG", bits=2, transparency=_OPACITIES)
    return base64.b64encode(file.getvalue()).decode()
