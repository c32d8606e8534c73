"""A Quake 3 map's light from above: all that faces up, as bright as the engine shows it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nodeforge.batch.kinds import claims_bsp
from nodeforge.containers.disk import read_file
from nodeforge.core.arrays import NONE, Floats, Indices
from nodeforge.core.threads import threads_for
from nodeforge.core.wording import counted
from nodeforge.draw.raster import rasterise
from nodeforge.draw.sheet import WHOLE_MAP, Window, Zoom, new_axes, save
from nodeforge.errors import FileError, MapError
from nodeforge.quake3.checks.light import check_lightmaps
from nodeforge.quake3.checks.playable import check_surfaces
from nodeforge.quake3.checks.structure import space_of, unsafe
from nodeforge.quake3.formats.ibsp import Ibsp, read_ibsp
from nodeforge.quake3.light.settings import LightOptions
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.games import GAMES
from nodeforge.quake3.model.meshes import LIGHT_COLUMNS, Vertices
from nodeforge.quake3.model.space import locate
from nodeforge.quake3.pipeline.export import drawn_meshes, light_image, shown_colours
from nodeforge.quake3.pipeline.stages import compile_map

_PIXELS = 1200  # along the longer side
_HEADROOM = 0.5  # map units of open space that a floor needs over it

# These would hide what is under them.
_ANY_GAME = GAMES["xonotic"]._replace(has_foliage=True)  # a picture has no limits of its own
_SEE_THROUGH = flags.LIQUID | flags.FOG | flags.PARMS["trans"].contents
_SKY = flags.PARMS["sky"].surface


def draw_light(path: Path, folders: Sequence[Path], output: Path, zoom: Zoom = WHOLE_MAP) -> None:
    """Draw the light that a .bsp stores, or that a .map would get."""
    try:
        data = read_file(path)
        bsp = _stored(data) if claims_bsp(data, path.name) else _compiled(data, folders)
    except (FileError, MapError) as error:
        raise error.within(path) from None

    corners = bsp.models["box"][0, :, :2].astype(np.float64)
    corners = np.nan_to_num(corners).clip(-flags.MAX_COORDINATE, flags.MAX_COORDINATE)
    window = zoom.window_on(*np.sort(corners, axis=0).ravel())

    axes = new_axes(window)
    extent = window.west, window.east, window.south, window.north
    axes.imshow(light_from_above(bsp, window), origin="lower", extent=extent)

    caption = counted(len(bsp.lightmaps), "lightmap")
    save(axes.figure, path.stem, caption, busy=False, output=output)


def _stored(data: bytes) -> Ibsp:
    bsp = read_ibsp(data)
    for found in unsafe(bsp) or [*check_surfaces(bsp, _ANY_GAME), *check_lightmaps(bsp)]:
        if found.severity == "fault":
            raise MapError(f"{found.message}. Compile it again.", "damaged-bsp")
    return bsp


def _compiled(data: bytes, folders: Sequence[Path]) -> Ibsp:
    threads = threads_for(None)
    compiled = compile_map(
        data, folders, [], threads, vis="fast", light=LightOptions(), allow_leak=True
    )
    bsp = compiled.bsp
    assert bsp is not None  # since a leak is allowed
    return bsp


def light_from_above(bsp: Ibsp, window: Window) -> Floats:
    """Return a picture of a window, in rows from the south, as RGBA from 0 to 1."""
    vertices, triangles = drawn_meshes(bsp)
    is_hidden = bsp.shaders["contents"] & _SEE_THROUGH != 0
    is_hidden |= bsp.shaders["surface"] & _SKY != 0
    corners = triangles.corners[~is_hidden[triangles.shader]]

    # Points are put in pixels, whose centres are at whole numbers.
    size = np.array([window.east - window.west, window.north - window.south])
    width, height = np.ceil(size * _PIXELS / size.max()).astype(int)
    points = vertices.point.copy()
    points[:, :2] = (points[:, :2] - (window.west, window.south)) * (width, height) / size - 0.5

    seen = np.full((height, width), NONE, np.int32)
    weights = np.zeros((height, width, 3))
    heights = np.full((height, width), -np.inf)
    rasterise(points[corners], heights, seen, weights)

    # A floor may run on under a wall, where nobody sees it.
    is_covered = seen != NONE
    row, column = np.nonzero(is_covered)
    places = (np.column_stack([column, row]) + 0.5) * size / (width, height) + window[:2]
    above = np.column_stack([places, heights[is_covered] + _HEADROOM])
    is_covered[row, column] = bsp.leaves["cluster"][locate(space_of(bsp), above)] >= 0

    picture = np.zeros((height, width, 4))
    picture[is_covered, :3] = _light(bsp, vertices, corners[seen[is_covered]], weights[is_covered])
    picture[is_covered, 3] = 1
    return picture


def _light(bsp: Ibsp, vertices: Vertices, corners: Indices, weights: Floats) -> Floats:
    """Return the light at points that are given by their triangles' corners and weights."""
    image = light_image(bsp) / 255
    place = np.einsum("pc,pcv->pv", weights, vertices.texture[:, LIGHT_COLUMNS][corners])
    x, y = (place * len(image) - 0.5).clip(0, len(image) - 1.001).T
    left = x.astype(int)
    top = y.astype(int)

    # The engine blends four pixels.
    light = np.zeros((len(corners), 3))
    for row in (top, top + 1):
        for column in (left, left + 1):
            share = (1 - np.abs(x - column)) * (1 - np.abs(y - row))
            light += share[:, None] * image[row, column]

    tint = np.einsum("pc,pcv->pv", weights, shown_colours(vertices.colour)[corners] / 255)
    shown: Floats = (light * tint).clip(0, 1)
    return shown
