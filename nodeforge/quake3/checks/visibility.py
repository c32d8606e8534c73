"""Testing a .bsp's visibility with rays.

A random ray is followed both ways through the tree until it meets a solid leaf. All the clusters
that it passes can see each other, so no pair of them may be hidden. The ray is then the witness
for each hidden pair.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Bytes, Floats, Indices, wide
from nodeforge.core.findings import MAX_OF_A_KIND, Description, findings
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, intern
from nodeforge.quake3.checks import kinds
from nodeforge.quake3.checks.structure import space_of
from nodeforge.quake3.formats.ibsp import Ibsp, read_entities
from nodeforge.quake3.model.flags import FAR_PLANE_KEYS, MAX_COORDINATE
from nodeforge.quake3.model.source import value_of
from nodeforge.quake3.model.space import ROOT, Space
from nodeforge.quake3.model.vectors import Vector, dot, height, plane_at, point_at, scaled, units
from nodeforge.reports import Finding

_BATCH = 1 << 14  # rays for each call of the kernel: more take more memory, and fewer more calls
_MAX_PAIRS = 1 << 14  # hidden pairs that are counted
_THROUGH = 1.0  # compilers round off slivers, so a ray must stay this many units in a cluster
_RAY_LENGTH = 4.0 * MAX_COORDINATE  # longer than the world's diagonal

_LOW, _HIGH = range(2)  # the corners of a leaf's box
_CHILD, _LEAVES_AT = range(2)  # the columns of the stack


class _Search(NamedTuple):
    """The visibility being tested, and what the rays have found so far."""

    cluster: Indices  # by leaf; negative if the leaf is solid
    rows: Bytes  # by cluster: a bit for each cluster that it sees
    stack: Floats  # the children that the ray has yet to pass, and where it leaves each
    along: Indices  # the clusters of the current ray
    hidden: Lookup  # from a wrongly hidden looker and target to their ray, within its batch


def check_visibility(bsp: Ibsp, rows: Bytes, rays: int) -> list[Finding]:
    """Find the pairs of clusters that are hidden although a ray joins them."""
    space = space_of(bsp)
    cluster = bsp.leaves["cluster"].astype(np.int32)
    open_boxes = bsp.leaves["box"][cluster >= 0].astype(float)

    most_leaves = len(bsp.nodes) + 2  # along half a ray, with one to spare
    hidden = empty_lookup(_MAX_PAIRS)
    search = _Search(
        cluster=cluster,
        rows=rows,
        stack=np.empty((most_leaves, 2)),
        along=np.empty(2 * most_leaves, np.int32),
        hidden=hidden,
    )

    random = np.random.Generator(np.random.PCG64(len(rows)))
    witnesses: list[tuple[Floats, Floats]] = []
    for done in range(0, rays, _BATCH):
        starts, headings = _random_rays(random, open_boxes, min(_BATCH, rays - done))
        _shoot(space, starts, headings, search)

        # Only the pairs that will be described need their rays kept.
        described = min(hidden.used[0], MAX_OF_A_KIND)
        new_rays = hidden.value[len(witnesses) : described]
        witnesses += zip(starts[new_rays], headings[new_rays], strict=True)

    def describe(row: int) -> Description:
        (x, y, z), (dx, dy, dz) = witnesses[row]
        pair = f"cluster {hidden.second[row]} is hidden from cluster {hidden.first[row]}"
        line = f"through ({x:.2f}, {y:.2f}, {z:.2f}) heading ({dx:.6f}, {dy:.6f}, {dz:.6f})"
        return f"{pair}, but the line {line} joins them", (x, y)

    kind = kinds.VISIBILITY_HIDES_ON_PURPOSE if _asks_to_hide(bsp) else kinds.VISIBILITY_HIDES
    return findings(kind, np.arange(hidden.used[0]), describe)


def _asks_to_hide(bsp: Ibsp) -> bool:
    """Tell whether the map has a far plane or an antiportal, which hide things in plain view."""
    worldspawn = read_entities(bsp)[0]
    if any(value_of(worldspawn, key) for key in FAR_PLANE_KEYS):
        return True
    return b"antiportal" in bsp.shaders["name"].tobytes().lower()


def _random_rays(random: np.random.Generator, boxes: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the starts and unit headings of rays that start in random boxes."""
    box = boxes[random.integers(len(boxes), size=count)]
    size = box[:, _HIGH] - box[:, _LOW]
    starts = box[:, _LOW] + random.random((count, 3)) * size

    # Half go anywhere. The others head for another ray's start, which finds the long views.
    headings = random.random((count, 3)) - 0.5
    to_previous = np.roll(starts, 1, axis=0) - starts
    headings[::2] += to_previous[::2]
    return starts, units(headings)


@step
def _clusters_along(
    space: Space, start: Vector, heading: Vector, search: _Search, count: int
) -> int:
    """Add each cluster that the ray passes before it meets a solid leaf. Return the new count."""
    # The ray is in `child` from `near` to `far`.
    child = ROOT
    near = 0.0
    far = _RAY_LENGTH
    waiting = 0

    while True:  # no child is met twice
        while child >= 0:
            plane = plane_at(space.planes, space.nodes.plane[child])
            front = wide(space.nodes.front[child])
            back = wide(space.nodes.back[child])

            start_height = height(plane, start)
            slope = dot(plane.normal, heading)
            crossing = -start_height / slope

            if near < crossing < far:
                # Take the part before the plane first, and keep the rest for later.
                search.stack[waiting, _CHILD] = front if slope > 0 else back
                search.stack[waiting, _LEAVES_AT] = far
                waiting += 1
                child = back if slope > 0 else front
                far = crossing
            else:
                middle_height = start_height + slope * (near + far) / 2
                child = front if middle_height >= 0 else back

        cluster = search.cluster[~child]
        if cluster < 0:
            return count
        if far - near >= _THROUGH:
            search.along[count] = cluster
            count += 1

        if not waiting:
            return count
        waiting -= 1
        child = wide(search.stack[waiting, _CHILD])
        near = far
        far = search.stack[waiting, _LEAVES_AT]


@step
def _sees(rows: Bytes, looker: int, target: int) -> bool:
    """Tell whether the looker's row has the target's bit set."""
    byte = rows[looker, target >> 3]
    bit = target & 7
    return bool((byte >> bit) & 1)


@kernel
def _shoot(space: Space, starts: Floats, headings: Floats, search: _Search) -> None:
    """Follow each ray, and test every pair of clusters along it."""
    for ray in range(len(starts)):
        start = point_at(starts, ray)

        count = 0
        for way in (1.0, -1.0):
            heading = scaled(point_at(headings, ray), way)
            count = _clusters_along(space, start, heading, search, count)

        for looker in search.along[:count]:
            for target in search.along[:count]:
                if not _sees(search.rows, looker, target) and search.hidden.used[0] < _MAX_PAIRS:
                    intern(search.hidden, wide(looker), wide(target), ray)
