"""Pages: painting the luxels' light onto the charts, and storing those in the lump's squares.

Charts are packed only once they are painted. One of a single colour then needs a single pixel,
and those that came out the same are stored once.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import (
    NONE,
    Bytes,
    Flags,
    Floats,
    Indices,
    Wide,
    owners_of,
    runs,
    starts_of,
    take,
)
from nodeforge.quake3.formats.ibsp import PAGE, VERTEX_LIT, Ibsp, lump
from nodeforge.quake3.light.charts import Charts
from nodeforge.quake3.light.packing import Pixels, pack
from nodeforge.quake3.model.vectors import units
from nodeforge.quake3.surfaces.searches import first_alike

_NEIGHBOURS = np.array([(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y])
_BORROWING_ROUNDS = 3  # a pixel that is further from any luxel gets its chart's mean
_MIXER = 0x2545F4914F6CDD1D  # spreads the bits of a checksum


class Atlas(NamedTuple):
    """The charts, and what each of their pixels shows."""

    charts: Charts
    coordinates: Floats  # by vertex, in its chart
    pixels: Pixels  # all of every chart
    is_reached: Flags  # by pixel: blending can show it
    luxel: Indices  # by pixel: the one that it shows, or NONE if it borrows from its neighbours


def pixels_of(charts: Charts) -> Pixels:
    """List the pixels of all the charts."""
    width, height = charts.size.T
    counts = width * height
    chart = owners_of(starts_of(counts))
    y, x = np.divmod(runs(np.zeros_like(counts), counts), width[chart])
    return Pixels(chart, x, y)


def pixel_values(atlas: Atlas, values: Floats) -> Floats:
    """Spread rows of values from the luxels to the pixels that blending reaches.

    A pixel with no luxel gets the mean of its neighbours in its chart, so blending finds no black.
    """
    chart, x, y = atlas.pixels
    width, height = atlas.charts.size.T
    is_known = atlas.luxel != NONE
    nothing = np.zeros(values.shape[1])  # as the last row, it is the one that NONE takes
    spread: Floats = np.vstack([values, nothing]).take(atlas.luxel, axis=0)

    for _ in range(_BORROWING_ROUNDS):
        missing = np.flatnonzero(atlas.is_reached & ~is_known)
        widths = width[chart[missing]]
        heights = height[chart[missing]]
        total = np.zeros((len(missing), values.shape[1]))
        lenders = np.zeros(len(missing))

        for dx, dy in _NEIGHBOURS:
            to_x = x[missing] + dx
            to_y = y[missing] + dy
            in_chart = (to_x >= 0) & (to_x < widths) & (to_y >= 0) & (to_y < heights)
            neighbour = np.where(in_chart, missing + dy * widths + dx, missing)
            total += spread[neighbour]  # zero unless it is known
            lenders += is_known[neighbour]

        spread[missing] = total / np.maximum(lenders, 1)[:, None]
        is_known[missing] = lenders > 0

    known_counts = np.maximum(np.bincount(chart, is_known, len(width)), 1)
    missing = np.flatnonzero(atlas.is_reached & ~is_known)
    for channel in spread.T:
        means = np.bincount(chart, channel, len(width)) / known_counts
        channel[missing] = means[chart[missing]]
    return spread


def with_lightmaps(
    bsp: Ibsp, atlas: Atlas, parent: Indices, colours: Floats, directions: Floats | None = None
) -> Ibsp:
    """Return the file with its lump of lightmaps, and with surfaces and vertices that use it.

    `colours` are by luxel, from 0 to 255. With `directions` towards the light, each page is
    followed by a deluxe page. A surface with a `parent` is a copy, and shows that one's light.
    """
    layers = [pixel_values(atlas, colours)]
    if directions is not None:
        layers.append(127.5 * (units(pixel_values(atlas, units(directions))) + 1))

    stored = np.hstack(layers)[atlas.is_reached].clip(0, 255).astype(np.uint8)
    pixels = take(atlas.pixels, atlas.is_reached)
    is_plain, twin, is_needed = _savings(len(atlas.charts.surface), pixels, stored)

    chart, x, y = take(pixels, is_needed)
    needed = Pixels(chart, x * ~is_plain[chart], y * ~is_plain[chart])
    size = np.where(is_plain[:, None], 1, atlas.charts.size)
    page, place = pack(size, bsp.surfaces["shader"][atlas.charts.surface], needed)
    page = page[twin] * len(layers)
    place = place[twin]

    left, top = place[chart].T
    lightmaps = lump("lightmaps", int(page.max(initial=-len(layers))) + len(layers))
    for number, layer in enumerate(np.hsplit(stored[is_needed], len(layers))):
        lightmaps["pixels"][page[chart] + number, top + needed.y, left + needed.x] = layer

    # Each surface shows its own chart, or else its parent's.
    chart_of = np.full(len(bsp.surfaces), NONE)
    chart_of[atlas.charts.surface] = np.arange(len(page))
    original = np.where(parent == NONE, np.arange(len(parent)), parent)
    lit = np.flatnonzero(chart_of[original] != NONE)
    shown = chart_of[original[lit]]

    surfaces = bsp.surfaces.copy()
    surfaces["lightmap"] = VERTEX_LIT
    surfaces["lightmap"][lit] = page[shown]

    first_vertex, counts = surfaces["vertices"].T
    in_chart = atlas.coordinates[runs(first_vertex[original[lit]], counts[lit])]
    vertex_chart = np.repeat(shown, counts[lit])
    in_page = place[vertex_chart] + np.where(is_plain[vertex_chart, None], 0, in_chart)
    vertices = bsp.vertices.copy()
    vertices["lightmap"][runs(first_vertex[lit], counts[lit])] = (in_page + 0.5) / PAGE

    return bsp._replace(surfaces=surfaces, vertices=vertices, lightmaps=lightmaps)


def _savings(count: int, pixels: Pixels, stored: Bytes) -> tuple[Flags, Wide, Flags]:
    """Return which charts have one colour, the first that is like each, and the pixels to keep."""
    chart, x, y = pixels
    starts = starts_of(np.bincount(chart, minlength=count))

    # A pixel's bytes, as one number.
    value = np.zeros(len(chart), np.int64)
    for channel in stored.T:
        value = value << 8 | channel

    is_plain = np.bincount(chart, value != value[starts[chart]], count) == 0
    is_needed = ~is_plain[chart] | (np.arange(len(chart)) == starts[chart])

    rows = np.flatnonzero(is_needed)
    owner = chart[rows]
    position = np.where(is_plain[owner], 0, y[rows] * PAGE + x[rows])
    twin = _first_equal_runs(count, owner, value[rows] * PAGE * PAGE + position)
    return is_plain, twin, is_needed & (twin[chart] == chart)


def _first_equal_runs(count: int, owner: Indices, values: Wide) -> Wide:
    """Return, for each of some runs of values, the first run that is the same."""
    counts = np.bincount(owner, minlength=count)
    starts = starts_of(counts)

    mixed = values * _MIXER
    mixed = (mixed ^ mixed >> 32) * _MIXER >> 32
    twin = first_alike(counts, np.bincount(owner, mixed, count))

    # A checksum may match by chance.
    in_twin = np.arange(len(values)) + (starts[twin] - starts[:-1])[owner]
    differs = np.bincount(owner, values != values[in_twin], count) > 0
    return np.where(differs, np.arange(count), twin)
