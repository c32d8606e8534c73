"""The table of lights, and the tree that finds those which matter to a point.

A glowing surface is many triangles. From far away a bunch of them looks like one light, so each
branch of the tree has a light that stands for all of its own. It has their whole power, so nothing
is lost, and it takes its shadow from one of them.
"""

from typing import Any, NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Bytes, Flags, Floats, Indices, concatenate, take
from nodeforge.quake3.light.hierarchy import Hierarchy, build_hierarchy, over_slots
from nodeforge.quake3.model.vectors import dots, lengths, units

# The kinds of light.
POINT = 0  # fades with the square of the distance
LINEAR = 1
SPOT = 2
SUN = 3
TRIANGLE = 4
BUNCH = 5

WIDTH = 4  # slots in a node. Fewer give finer bunches, and a deeper tree.
ENDLESS = 1e7  # map units

_APART = 1e7  # how far lights of different sorts are set apart while the tree is built


class Lights(NamedTuple):
    """One row per light. Light is counted in a lightmap's units, where 255 is a full byte."""

    kind: Indices
    origin: Floats
    target: Floats  # where its shadow rays end
    colour: Floats  # its largest channel is 1 unless the author says otherwise
    strength: Floats  # negative for a light that darkens
    normal: Floats  # the way that it shines; or towards a sun
    corners: Floats  # of a TRIANGLE, clockwise from the front
    slope: Floats  # what a LINEAR light loses, or a SPOT's radius gains, in one unit
    reach: Floats  # beyond this it gives nothing
    has_angle: Flags  # a surface that is tilted away gets less
    sky: Indices  # the shader that a SUN shines through, or NONE for any sky
    on_surfaces: Flags
    on_grid: Flags
    sight: Indices  # its row in a table of the clusters that can see it


class Slots(NamedTuple):
    """One row per slot of the tree, with the box round its lights."""

    centre: Floats
    half: Floats
    reach: Floats
    power: Floats  # the most that it gives at a distance of 1, or 0 if it is no bunch
    child: Indices  # a node, or NONE
    light: Indices  # its only light, or its bunch's, or NONE
    sight: Indices  # or NONE if the slot is unused


class LightTree(NamedTuple):
    lights: Lights  # the suns come first, and are not in the tree
    suns: int
    slots: Slots
    sight: Bytes  # rows with a bit for each cluster


def make_lights(kind: int, origin: Any, **columns: Any) -> Lights:
    """Make lights of one kind. A column may be one value for all, or be left out."""
    origin = np.array(origin, float).reshape(-1, 3)
    count = len(origin)
    lights = Lights(
        kind=np.full(count, kind, np.int32),
        origin=origin,
        target=origin.copy(),
        colour=np.ones((count, 3)),
        strength=np.zeros(count),
        normal=np.zeros((count, 3)),
        corners=np.repeat(origin[:, None], 3, axis=1),
        slope=np.zeros(count),
        reach=np.full(count, ENDLESS),
        has_angle=np.ones(count, np.bool_),
        sky=np.full(count, NONE, np.int32),
        on_surfaces=np.ones(count, np.bool_),
        on_grid=np.ones(count, np.bool_),
        sight=np.zeros(count, np.int32),
    )
    for name, values in columns.items():
        getattr(lights, name)[:] = values
    return lights


def bearing(normals: Floats) -> Indices:
    """Number each direction by the nearest of 26: those of a cube's faces, edges and corners."""
    x, y, z = (np.rint(normals * 1.3).astype(np.int32) + 1).T
    numbers: Indices = 9 * x + 3 * y + z
    return numbers


def build_light_tree(lights: Lights, sight: Bytes) -> LightTree:
    """Sort the lights into a tree. `sight` is the table that their column of that name indexes."""
    suns = take(lights, lights.kind == SUN)
    lamps = take(lights, lights.kind != SUN)
    low = lamps.corners.min(axis=1)
    high = lamps.corners.max(axis=1)

    # Only triangles that face much the same way can be a bunch.
    can_join = (lamps.kind == TRIANGLE) & (lamps.strength > 0)
    sort = np.where(can_join, bearing(lamps.normal), NONE)
    shift = _APART * np.column_stack([sort // 9, sort // 3 % 3, sort % 3])
    tree = build_hierarchy(low + shift, high + shift, WIDTH, 1)
    lamps = take(lamps, tree.order)
    sort = sort[tree.order]

    size = tree.end - tree.first
    least_sort = over_slots(tree, np.minimum, sort)
    is_bunch = (
        (size > 1) & (least_sort != NONE) & (least_sort == over_slots(tree, np.maximum, sort))
    )
    bunches = _bunches(tree, lamps, is_bunch)

    light = np.where(size == 1, len(suns.kind) + tree.first, NONE)
    light[is_bunch] = len(lights.kind) + np.arange(len(bunches.kind))
    power = np.zeros(len(size))
    power[is_bunch] = bunches.strength / np.pi

    # A branch is in sight of each cluster that any of its lights is.
    is_branch = size > 1
    seen = over_slots(tree, np.bitwise_or, sight[lamps.sight])[is_branch]
    row = np.where(size == 1, np.append(lamps.sight, NONE)[tree.first], NONE)
    row[is_branch] = len(sight) + np.arange(len(seen))

    low = over_slots(tree, np.minimum, low[tree.order])
    high = over_slots(tree, np.maximum, high[tree.order])
    slots = Slots(
        centre=(low + high) / 2,
        half=(high - low) / 2,
        reach=over_slots(tree, np.maximum, lamps.reach),
        power=power,
        child=tree.child,
        light=light.astype(np.int32),
        sight=row.astype(np.int32),
    )
    every_light = concatenate([suns, lamps, bunches])
    return LightTree(every_light, len(suns.kind), slots, np.concatenate([sight, seen]))


def _bunches(tree: Hierarchy, lamps: Lights, is_bunch: Flags) -> Lights:
    """Return the light that stands for each of some slots."""
    first, second, third = lamps.corners.swapaxes(0, 1)
    area = lengths(np.cross(second - first, third - first)) / 2
    power = np.abs(lamps.strength) * area

    # Running totals add in the same order on every processor.
    columns = np.column_stack([np.ones(len(power)), lamps.origin, lamps.colour, lamps.normal])
    running = np.cumsum(np.vstack([np.zeros(10), power[:, None] * columns]), axis=0)
    starts = tree.first[is_bunch]
    ends = tree.end[is_bunch]
    sums = running[ends] - running[starts]
    total = sums[:, 0]
    origin, colour, normal = np.split(sums[:, 1:] / np.maximum(total, 1e-9)[:, None], 3, axis=1)

    # The shadow is that of the light in the middle of the run, by power.
    middle = np.searchsorted(running[:, 0], running[starts, 0] + total / 2) - 1
    middle = middle.clip(starts, ends - 1)
    return make_lights(
        BUNCH,
        origin,
        target=lamps.target[middle],
        sight=lamps.sight[middle],
        colour=colour,
        strength=total * np.sqrt(dots(normal, normal)),
        normal=units(normal),
    )
