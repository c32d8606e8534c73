"""Packing charts into pages. A chart takes only the pixels that it needs, so they interlock."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, Wide, starts_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.formats.ibsp import PAGE

_OPEN_PAGES = 12  # the latest, which are tried for room. More would pack tighter, and take longer.

# A chart of more pixels is packed before the others, whatever its shader. A lower limit would save
# few pages, and would scatter a shader over more.
_LARGE = 1024


class Pixels(NamedTuple):
    """Pixels of charts: chart after chart, and row after row in each."""

    chart: Indices
    x: Wide
    y: Wide


class _Shapes(NamedTuple):
    """The charts, each as its runs of pixels. The last three columns are by run."""

    size: Wide
    shader: Wide
    starts: Indices
    x: Wide
    y: Wide
    length: Wide


class _Pages(NamedTuple):
    """The open pages. Page n is in row n % _OPEN_PAGES."""

    ahead: Indices  # by pixel: how many are free from here to the right, or minus how many are not
    longest: Indices  # by row of pixels: its longest free run
    shader: Wide  # of the last chart that was put there


def pack(size: Wide, shader: Indices, pixels: Pixels) -> tuple[Wide, Wide]:
    """Return the page of each chart, and the x and y of its corner. It needs only its `pixels`.

    The engine draws a batch for each shader on each page, so a shader's charts are kept together.
    """
    chart, x, y = pixels
    starts_run = np.ones(len(chart), np.bool_)
    starts_run[1:] = (np.diff(chart) != 0) | (np.diff(y) != 0) | (np.diff(x) != 1)
    first = np.flatnonzero(starts_run)
    starts = starts_of(np.bincount(chart[first], minlength=len(size)))
    length = np.diff(first, append=len(chart))
    shapes = _Shapes(size, shader.astype(np.int64), starts, x[first], y[first], length)

    # Large things go first, so that small ones can fill the gaps.
    area = np.bincount(chart, minlength=len(size))
    _, height = size.T
    height_if_large = np.where(size.prod(axis=1) > _LARGE, height, 0)
    shader_area = np.bincount(shader, area)[shader]
    order = np.lexsort((-area, -height, shader, -shader_area, -height_if_large))

    pages = _Pages(
        ahead=np.empty((_OPEN_PAGES, PAGE, PAGE), np.int32),
        longest=np.empty((_OPEN_PAGES, PAGE), np.int32),
        shader=np.empty(_OPEN_PAGES, np.int64),
    )
    page = np.zeros(len(size), np.int64)
    place = np.zeros((len(size), 2), np.int64)
    _pack(order[area[order] > 0], shapes, pages, page, place)
    return page, place


@step
def _first_x(shapes: _Shapes, chart: int, pages: _Pages, slot: int, y: int) -> int:
    """Return the least x at which a chart fits with its top at y, or NONE."""
    first = wide(shapes.starts[chart])
    end = wide(shapes.starts[chart + 1])

    # Go round the runs, moving right whenever one does not fit, until all fit in a row.
    x = 0
    run = first
    fitting = 0
    while fitting < end - first:  # x only grows
        row = y + shapes.y[run]
        if x + shapes.size[chart, 0] > PAGE or pages.longest[slot, row] < shapes.length[run]:
            return NONE

        ahead = wide(pages.ahead[slot, row, x + shapes.x[run]])
        if ahead < shapes.length[run]:
            x += abs(ahead)
            fitting = 0
        else:
            fitting += 1
            run = run + 1 if run + 1 < end else first
    return x


@step
def _first_place(shapes: _Shapes, chart: int, pages: _Pages, slot: int) -> tuple[int, int]:
    """Return the first x and y at which a chart fits a page. If there is none, x is NONE."""
    for y in range(PAGE - shapes.size[chart, 1] + 1):
        x = _first_x(shapes, chart, pages, slot, y)
        if x != NONE:
            return x, y
    return NONE, 0


@step
def _choose(shapes: _Shapes, chart: int, pages: _Pages, count: int) -> tuple[int, int, int]:
    """Return the page, x and y for a chart. The page is `count` if it needs a new one."""
    for wants_own_shader in (True, False):
        for page in range(max(count - _OPEN_PAGES, 0), count):
            slot = page % _OPEN_PAGES
            if (pages.shader[slot] == shapes.shader[chart]) == wants_own_shader:
                x, y = _first_place(shapes, chart, pages, slot)
                if x != NONE:
                    return page, x, y
    return count, 0, 0


@step
def _take(pages: _Pages, slot: int, row: int, start: int, length: int) -> None:
    """Mark a run of a row as taken, and count that row's runs again."""
    ahead = 0
    longest = 0
    for x in range(PAGE - 1, -1, -1):
        is_taken = pages.ahead[slot, row, x] < 0 or start <= x < start + length
        ahead = min(ahead, 0) - 1 if is_taken else max(ahead, 0) + 1
        pages.ahead[slot, row, x] = ahead
        longest = max(longest, ahead)
    pages.longest[slot, row] = longest


@kernel
def _pack(order: Wide, shapes: _Shapes, pages: _Pages, page_of: Wide, place: Wide) -> None:
    count = 0
    for chart in order:
        page, x, y = _choose(shapes, chart, pages, count)
        slot = page % _OPEN_PAGES
        if page == count:
            count += 1
            for row in range(PAGE):
                pages.longest[slot, row] = PAGE
                for column in range(PAGE):
                    pages.ahead[slot, row, column] = PAGE - column

        for run in range(shapes.starts[chart], shapes.starts[chart + 1]):
            _take(pages, slot, y + shapes.y[run], x + shapes.x[run], shapes.length[run])

        pages.shader[slot] = shapes.shader[chart]
        page_of[chart] = page
        place[chart, 0] = x
        place[chart, 1] = y
