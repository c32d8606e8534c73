"""What the entities can reach, and the way out if there is one."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, starts_of, wide
from nodeforge.core.components import components
from nodeforge.core.jit import kernel
from nodeforge.quake3.bsp.descend import locate
from nodeforge.quake3.bsp.portals import Cells

_LIFT = np.array([0.0, 0.0, 1.0])  # an entity may stand exactly on the floor


class Leak(NamedTuple):
    origin: int  # the row of the one that is nearest the outside
    trail: Floats  # from the outside inwards


def flood(cells: Cells, clear: Flags, origins: Floats) -> tuple[Flags, Leak | None]:
    """Return the leaves reached from the origins that are in clear leaves."""
    front, back = cells.portals.front, cells.portals.back
    ways = np.flatnonzero(cells.passable & clear[front] & clear[back])
    homes = locate(cells.space, origins + _LIFT)
    groups = components(len(clear), front[ways], back[ways])
    occupied = np.zeros(len(clear), np.bool_)
    occupied[groups[homes[clear[homes]]]] = True
    reached = occupied[groups]
    return reached, _leak(cells, ways, homes, origins) if reached[cells.outside] else None


def _leak(cells: Cells, ways: Wide, homes: Indices, origins: Floats) -> Leak:
    front, back, count = cells.portals.front[ways], cells.portals.back[ways], cells.outside + 1
    near, far = np.append(front, back), np.append(back, front)
    order = np.argsort(near, kind="stable")
    starts = starts_of(np.bincount(near, minlength=count))
    occupied = np.isin(np.arange(count), homes)
    came_by, queue = np.full((2, count), NONE, np.int32)
    home = leaf = _search(starts, far[order], occupied, came_by, queue)
    trail = []
    while leaf != cells.outside:  # each step is one nearer
        trail.append(ways[order[came_by[leaf]] % len(ways)])
        leaf = near[order[came_by[leaf]]]
    origin = int(np.argmax(homes == home))
    return Leak(origin, np.vstack([cells.middles[trail[::-1]], origins[origin]]))


@kernel
def _search(
    starts: Indices, beyond: Indices, occupied: Flags, came_by: Indices, queue: Indices
) -> int:
    """Spread breadth first from the last leaf, and return the first that is occupied."""
    outside = len(queue) - 1
    queue[0], count = outside, 1
    for done in range(len(queue)):
        leaf = wide(queue[done])
        if occupied[leaf]:
            break
        for way in range(starts[leaf], starts[leaf + 1]):
            if came_by[beyond[way]] == NONE and beyond[way] != outside:
                came_by[beyond[way]], queue[count] = way, beyond[way]
                count += 1
    return leaf
