"""The colours of vertices: a stand-in for light, and what shaders then do to it.

A shader's q3map_alphaMod and q3map_colorMod change its own vertices. If the first of them says
"volume", its brushes also change every vertex inside them, which is how terrain is blended.
"""

from collections.abc import Sequence

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Wide
from nodeforge.quake3.bsp.boxes import boxes
from nodeforge.quake3.bsp.brushes import contain
from nodeforge.quake3.formats.ibsp import Lump
from nodeforge.quake3.model.source import ColourMod
from nodeforge.quake3.model.vectors import dots
from nodeforge.quake3.pipeline.entities import WORLDSPAWN
from nodeforge.quake3.pipeline.geometry import Geometry, brush_shaders
from nodeforge.quake3.pipeline.surface_table import Surfaces
from nodeforge.quake3.surfaces.searches import overlapping

WHITE = 255
RGB = slice(3)
_ALPHA = slice(3, 4)

# The engine shows a vertex colour of 64 as full brightness. A slant tells walls apart.
_MEAN_SHADE = 50
_SLANT = np.array([5.0, 2.5, 12.0])

_IN_VOLUME = 1.0  # a vertex this near a volume is in it


def shade(vertices: Lump, which: Flags) -> None:
    """Give some vertices a grey that depends on the way that each faces."""
    grey = _MEAN_SHADE + dots(vertices["normal"][which], _SLANT)
    vertices["colour"][which, RGB] = grey.astype(np.uint8)[:, None]


def apply_colour_mods(geometry: Geometry, surfaces: Surfaces) -> None:
    """Change the vertices' colours as their own shaders ask, and then as the volumes do."""
    mods = geometry.shaders.colour_mods
    if not any(mods):
        return

    surface = surfaces.vertex_owners()
    shader = surfaces.records["shader"][surface]
    for row in np.flatnonzero(list(map(len, mods))).tolist():
        _modify(surfaces.vertices, np.flatnonzero(shader == row), mods[row])

    is_volume = np.array([bool(each) and each[0].method == "volume" for each in mods])
    brush_shader = brush_shaders(geometry)
    volumes = np.flatnonzero(is_volume[brush_shader]).astype(np.int32)

    points = surfaces.vertices["point"].astype(np.float64)
    volume_boxes = boxes(geometry.brushes.pick(volumes).corners())
    near = overlapping(volume_boxes, np.stack([points, points], axis=1))
    brush = volumes[near.few]
    vertex = near.many

    # A volume in worldspawn works on all the world. Any other works only on its own entity.
    entity = geometry.source.brushes.entity[geometry.source_brush[brush]]
    works = (entity == WORLDSPAWN) | (entity == surfaces.entity[surface[vertex]])
    works &= geometry.brush_models[brush] == surfaces.model[surface[vertex]]
    works &= contain(geometry.planes.planes, geometry.brushes, brush, points[vertex], _IN_VOLUME)

    # A vertex in several volumes of one shader is changed once for each.
    for row in np.unique(brush_shader[brush[works]]).tolist():
        counts = np.bincount(vertex[works & (brush_shader[brush] == row)])
        for done in range(counts.max()):
            _modify(surfaces.vertices, np.flatnonzero(counts > done), mods[row])


def _modify(vertices: Lump, rows: Wide, mods: Sequence[ColourMod]) -> None:
    normals = vertices["normal"][rows].astype(np.float64)
    for mod in mods:
        channels = _ALPHA if mod.is_alpha else RGB
        old = vertices["colour"][rows, channels].astype(np.float64)
        vertices["colour"][rows, channels] = _modified(old, normals, mod).clip(0, WHITE)


def _modified(old: Floats, normals: Floats, mod: ColourMod) -> Floats:
    """Return the new values of the one channel of alpha, or the three of colour."""
    by_channel = np.array(mod.numbers[: old.shape[1]])
    if mod.method in ("set", "const"):
        return np.broadcast_to(WHITE * by_channel, old.shape)
    if mod.method == "scale":
        scaled: Floats = old * by_channel
        return scaled
    if mod.method == "volume":
        return old

    # The rest are dotProduct and dotProduct2, each perhaps with "scale" and a range.
    x, y, z, low, high, *_ = mod.numbers
    share = dots(normals, np.array([x, y, z]))
    if mod.method.startswith("dotproduct2"):
        share = share * share
    if mod.method.endswith("scale") and high != low:
        share = (share - low) / (high - low)
    return old * share[:, None]
