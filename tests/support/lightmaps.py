"""Painting a Quake 3 map's lightmaps, and reading them back as the engine does."""

import numpy as np

from nodeforge.core.arrays import NONE
from nodeforge.quake3.light.pages import with_lightmaps
from nodeforge.quake3.light.triangles import triangles_of

WEIGHTS = np.array([(a, b, 8 - a - b) for a in range(9) for b in range(9 - a)]) / 8


def painted(bsp, atlas, colours, directions=None):
    return with_lightmaps(bsp, atlas, np.full(len(bsp.surfaces), NONE), colours, directions)


def samples(bsp):
    """Points all over the lightmapped triangles, with the colour and the surface of each."""
    stored = bsp.vertices.copy()
    stored["texture"] = stored["lightmap"] * 128 - 0.5
    page = bsp.surfaces["lightmap"]
    vertices, corners, surface = triangles_of(bsp.surfaces, stored, bsp.indices, page >= 0)

    points = (WEIGHTS @ vertices.point[corners]).reshape(-1, 3)
    x, y = (WEIGHTS @ vertices.texture[corners]).reshape(-1, 2).T
    surface = np.repeat(surface, len(WEIGHTS))

    colours = np.zeros_like(points)
    for column in (np.floor(x), np.floor(x) + 1):
        for row in (np.floor(y), np.floor(y) + 1):
            weight = (1 - abs(x - column)) * (1 - abs(y - row))
            pixel = page[surface], row.astype(int) % 128, column.astype(int) % 128
            colours += weight[:, None] * bsp.lightmaps["pixels"][pixel]
    return points, colours, surface
