"""Pages: packing charts into the lump's squares, and painting the luxels' light onto them."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import (
    NONE,
    Bytes,
    Floats,
    Indices,
    Wide,
    owners_of,
    runs,
    starts_of,
    wide,
)
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.formats.ibsp import PAGE, VERTEX_LIT, Ibsp, lump
from nodeforge.quake3.light.charts import Charts
from nodeforge.quake3.model.vectors import units

_OPEN_PAGES = 16  # the latest, which are tried for room. More would pack tighter, and take longer.
_NEIGHBOURS = np.array([(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y])
_BORROWING_ROUNDS = 3  # a pixel that is further from any luxel gets its chart's mean


class Pixels(NamedTuple):
    """One row per pixel of a chart: chart after chart, and row after row in each."""

    chart: Indices
    x: Wide
    y: Wide


class Atlas(NamedTuple):
    """Where everything is in the pages."""

    charts: Charts
    page: Wide  # by chart
    place: Wide  # by chart: the x and y of its first pixel in that page
    coordinates: Floats  # by vertex, in its chart
    pixels: Pixels
    luxel: Indices  # by pixel: the one that it shows, or NONE if it borrows from its neighbours


def pixels_of(charts: Charts) -> Pixels:
    """List the pixels of all the charts."""
    width, height = charts.size.T
    counts = width * height
    chart = owners_of(starts_of(counts))
    y, x = np.divmod(runs(np.zeros_like(counts), counts), width[chart])
    return Pixels(chart, x, y)


def pack(size: Wide, shader: Indices) -> tuple[Wide, Wide]:
    """Return the page of each chart, and its place there.

    The engine draws a batch for each shader on each page, so a shader's charts are kept together.
    """
    width, height = size.T
    shader_area = np.bincount(shader, width * height)[shader]

    # Large things go first, so that small ones can fill the gaps.
    order = np.lexsort((-width, -height, shader, -shader_area))

    page = np.empty(len(size), np.int64)
    place = np.empty((len(size), 2), np.int64)
    skylines = np.zeros((len(size), PAGE), np.uint8)
    last_shader = np.full(len(size), NONE, np.int64)
    _pack(order, size, shader.astype(np.int64), skylines, last_shader, page, place)
    return page, place


@step
def _lowest_place(skyline: Bytes, width: int, height: int) -> tuple[int, int]:
    """Return the x and y at which a chart lies lowest on a page's skyline. If none, x is NONE."""
    best_x = NONE
    best_y = PAGE - height + 1

    x = 0
    while x + width <= PAGE:
        y = 0
        highest = x
        for column in range(x, x + width):
            if skyline[column] >= y:
                y = wide(skyline[column])
                highest = column

        if y < best_y:
            best_x = x
            best_y = y
        x = highest + 1  # no place that covers that column can be lower
    return best_x, best_y


@kernel
def _pack(
    order: Wide,
    size: Wide,
    shader: Wide,
    skylines: Bytes,
    last_shader: Wide,
    page: Wide,
    place: Wide,
) -> None:
    """Place the charts in order. A page's skyline is how far each of its columns is filled."""
    pages = 0
    for chart in order:
        width = size[chart, 0]
        height = size[chart, 1]

        # Take the first page with room that has this shader, or else the first with room.
        chosen = pages
        for candidate in range(max(pages - _OPEN_PAGES, 0), pages):
            has_shader = last_shader[candidate] == shader[chart]
            if has_shader or chosen == pages:
                x, _ = _lowest_place(skylines[candidate], width, height)
                if x != NONE:
                    chosen = candidate
                    if has_shader:
                        break

        x, y = _lowest_place(skylines[chosen], width, height)
        for column in range(x, x + width):
            skylines[chosen, column] = y + height

        last_shader[chosen] = shader[chart]
        pages = max(pages, chosen + 1)
        page[chart] = chosen
        place[chart, 0] = x
        place[chart, 1] = y


def pixel_values(atlas: Atlas, values: Floats) -> Floats:
    """Spread rows of values from the luxels to all the pixels.

    A pixel with no luxel gets the mean of its neighbours in its chart, so blending finds no black.
    """
    chart, x, y = atlas.pixels
    width, height = atlas.charts.size.T
    is_known = atlas.luxel != NONE
    spread = np.zeros((len(chart), values.shape[1]))
    spread[is_known] = values[atlas.luxel[is_known]]

    for _ in range(_BORROWING_ROUNDS):
        missing = np.flatnonzero(~is_known)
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
    for channel in spread.T:
        means = np.bincount(chart, channel, len(width)) / known_counts
        channel[~is_known] = means[chart[~is_known]]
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

    chart, x, y = atlas.pixels
    page = atlas.page * len(layers)
    left, top = atlas.place.T
    lightmaps = lump("lightmaps", int(page.max(initial=-len(layers))) + len(layers))
    for number, layer in enumerate(layers):
        stored = layer.clip(0, 255).astype(np.uint8)
        lightmaps["pixels"][page[chart] + number, top[chart] + y, left[chart] + x] = stored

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
    in_page = in_chart + np.repeat(atlas.place[shown], counts[lit], axis=0)
    vertices = bsp.vertices.copy()
    vertices["lightmap"][runs(first_vertex[lit], counts[lit])] = (in_page + 0.5) / PAGE

    return bsp._replace(surfaces=surfaces, vertices=vertices, lightmaps=lightmaps)
