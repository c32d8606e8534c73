"""Full visibility from one window: light spreads from it, window by window.

Following each chain of windows takes time that grows exponentially in an open map. Here all the
light that reaches a window is merged into one convex patch before any of it goes on, so a window
is handled about once.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, Wide, unsigned, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.model.polygons import copy_points, span, stretch, trim
from nodeforge.quake3.model.vectors import Planes, flipped, plane_at, point_at, put_point
from nodeforge.quake3.vis.beams import add_fences
from nodeforge.quake3.vis.graph import GRAZING, Windows, exits, has, include

_MAX_CORNERS = 16
_MAX_SWEEPS = 8
_DARK, _WHOLE = 0, -1


class Light(NamedTuple):
    """One thread's scratch tables. The first seven have a row for each window."""

    corners: Indices  # how many its lit patch has, or _DARK or _WHOLE
    patch: Floats
    onward: Wide  # the windows that the light on it might still reach
    grown: Flags  # since it was last passed on
    order: Indices
    stack: Indices
    stamps: Indices
    fences: Planes
    source: Floats
    piece: Floats
    hull: Floats


def empty_light(windows: Windows, sets: Wide) -> Light:
    count = len(windows.into)
    most = 2 * (int(np.diff(windows.polygons.starts).max()) + _MAX_CORNERS) + 2
    source, piece, hull = np.empty((3, 8 * most, 3))
    return Light(
        np.zeros(count, np.int32),
        np.empty((count, _MAX_CORNERS, 3)),
        np.empty_like(sets),
        np.zeros(count, np.bool_),
        np.empty(count, np.int32),
        np.empty((count, 2), np.int32),
        np.full(count, -1, np.int32),
        Planes(np.empty((most, 3)), np.empty(most)),
        source,
        piece,
        hull,
    )


@step
def _sort_windows(windows: Windows, sets: Wide, source: int, light: Light) -> int:
    """Put each window before those it leads to, but for circles. Return where the list starts."""
    stack, top, first = light.stack, 0, len(light.order)
    stack[0, 0], stack[0, 1] = source, exits(windows, source).start
    while top >= 0:  # a window is stacked once
        window, onward = wide(stack[top, 0]), wide(stack[top, 1])
        last = exits(windows, window).stop
        while onward < last and not (
            has(sets, source, onward) & (light.stamps[onward] != source)
            and has(sets, window, onward)
        ):
            onward += 1
        if onward == last:
            first, top = first - 1, top - 1
            light.order[first] = window
        else:
            light.stamps[onward], stack[top, 1], top = source, onward + 1, top + 1
            stack[top, 0], stack[top, 1] = onward, exits(windows, onward).start
    return first


@step
def _fence(windows: Windows, source: int, window: int, light: Light) -> int:
    """Find the planes round the light that has passed a window. Return their count, or 0."""
    origin = plane_at(windows.planes, windows.plane[source])
    plane = plane_at(windows.planes, windows.plane[window])
    put_point(light.fences.normal, 0, origin.normal)
    light.fences.distance[0] = origin.distance
    if window == source:
        return 1
    corners = copy_points(windows.polygons.points[span(windows.polygons, source)], light.source)
    behind = light.source[: trim(light.source, corners, flipped(plane), 0.0)]
    if light.corners[window] == _WHOLE:
        corners = copy_points(windows.polygons.points[span(windows.polygons, window)], light.hull)
        lit = light.hull[: trim(light.hull, corners, origin, 0.0)]
    else:
        lit = light.patch[window, : light.corners[window]]
    if not len(behind) or not len(lit):
        return 0
    count = add_fences(lit, plane.normal, behind, -1.0, light.fences, 1)
    return add_fences(behind, origin.normal, lit, 1.0, light.fences, count)


@step
def _fenced_part(windows: Windows, window: int, fences: int, light: Light) -> int:
    """Put the part of a window that is within the fences in `light.piece`. Return its count."""
    corners = copy_points(windows.polygons.points[span(windows.polygons, window)], light.piece)
    for fence in range(fences):
        corners = trim(light.piece, corners, plane_at(light.fences, fence), GRAZING)
        if not corners:
            break
    return corners


@step
def _light_up(windows: Windows, window: int, piece: Floats, light: Light) -> bool:
    """Add a piece to a window's patch, and tell if that made it larger."""
    known = wide(light.corners[window])
    count = copy_points(light.patch[window, :known] if known else piece, light.hull)
    grown, normal = not known, point_at(windows.planes.normal, windows.plane[window])
    for row in range(len(piece) if known else 0):
        stretched = stretch(light.hull, count, normal, point_at(piece, row), GRAZING)
        if stretched:
            count, grown = stretched, True
    if count > _MAX_CORNERS:
        light.corners[window] = _WHOLE
    elif grown:
        light.corners[window] = copy_points(light.hull[:count], light.patch[window])
    return grown


@step
def _hand_on(sets: Wide, window: int, onward: int, fresh: bool, light: Light) -> bool:
    """Light goes on only to what every window on its way might see. Tell if there is more now."""
    more, keep = 0, 0 if fresh else -1
    known, given, own = light.onward[onward], light.onward[window], sets[onward]
    for index in range(len(own)):
        word = unsigned(index)
        old, new = known[word] & keep, given[word] & own[word]
        more |= new & ~old
        known[word] = old | new
    return more != 0


@step
def _pass_on(
    windows: Windows, sets: Wide, source: int, window: int, exact: bool, light: Light
) -> None:
    fences = -1
    for onward in exits(windows, window):
        if not has(light.onward, window, onward):
            continue
        if fences < 0:
            fences = _fence(windows, source, window, light)
        corners = _fenced_part(windows, onward, fences, light) if fences else 0
        if corners:
            grown = _hand_on(sets, window, onward, light.corners[onward] == _DARK, light)
            if light.corners[onward] != _WHOLE:
                grown |= _light_up(windows, onward, light.piece[:corners], light)
            if grown and not exact:
                light.corners[onward] = _WHOLE
            light.grown[onward] |= grown


@kernel
def shine(windows: Windows, sets: Wide, sources: Indices, light: Light, seen: Wide) -> None:
    """Fill a row of `seen` for each source. `sets` hold all that each window might see."""
    for row in range(len(sources)):
        source = wide(sources[row])
        order = light.order[_sort_windows(windows, sets, source, light) :]
        for word in range(sets.shape[1]):
            light.onward[source, word] = sets[source, word]
        light.grown[source], sweeps, busy = True, 0, True
        while busy:  # after some sweeps a patch that grows is whole, and can grow no more
            sweeps, busy = sweeps + 1, False
            for window in order:
                if light.grown[window]:
                    light.grown[window], busy = False, True
                    _pass_on(windows, sets, source, wide(window), sweeps <= _MAX_SWEEPS, light)
        for window in order:
            if light.corners[window] != _DARK:
                include(seen, row, wide(window))
            light.corners[window] = _DARK
