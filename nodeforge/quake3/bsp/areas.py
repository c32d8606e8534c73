"""Areas: the parts of the map that areaportal brushes shut off from each other."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, owners_of, runs, starts_of, take
from nodeforge.core.components import components
from nodeforge.quake3.bsp.descend import spread
from nodeforge.quake3.bsp.portals import Cells
from nodeforge.quake3.bsp.score import ON_PLANE
from nodeforge.quake3.bsp.solids import Solids, contain

_ON_BRUSH = 1e-3


class Covers(NamedTuple):
    brush: Indices
    portal: Indices


def leaves_inside(cells: Cells, solids: Solids) -> Flags:
    """A leaf that no face of a brush crosses is inside it if its centre is."""
    pairs = spread(cells.space, solids.corners(), cells.boxes)
    points = cells.centres.take(pairs.leaf, axis=0)
    inside = np.zeros(cells.outside + 1, np.bool_)
    inside[pairs.leaf[contain(cells.space.planes, solids, pairs.item, points, _ON_BRUSH)]] = True
    return inside


def portals_on(cells: Cells, solids: Solids, faces: Flags) -> Covers:
    """Pair each brush with the portals that lie on the given faces of it."""
    rows, plane = np.flatnonzero(faces), cells.portals.plane
    if not len(rows):
        return Covers(*np.empty((2, 0), np.int32))
    order = np.argsort(plane, kind="stable")
    starts = starts_of(np.bincount(plane, minlength=len(cells.space.planes.distance)))
    even = solids.plane[rows] & ~1
    counts = np.diff(starts)[even]
    brushes = owners_of(solids.starts)[rows]
    pairs = Covers(np.repeat(brushes, counts), order[runs(starts[even], counts)].astype(np.int32))
    middles = cells.middles.take(pairs.portal, axis=0)
    return take(pairs, contain(cells.space.planes, solids, pairs.brush, middles, ON_PLANE))


def find_areas(cells: Cells, ways: Flags, shut: Indices, doorways: Flags) -> Indices:
    """Name each leaf's area by a leaf in it. `doorways` are the leaves within areaportal brushes.

    A door must touch two areas and no more, so the inside of such a brush joins a neighbour.
    """
    front, back, through = cells.portals.front, cells.portals.back, ways.copy()
    through[shut] = False
    groups = components(len(doorways), front[through], back[through])
    proper = np.bincount(groups, ~doorways, len(groups)) > 0
    shut = shut[ways[shut]]
    one = groups[np.append(front[shut], back[shut])]
    other = groups[np.append(back[shut], front[shut])]
    joins, joined = ~proper[one] & proper[other], np.full(len(groups), NONE, np.int32)
    np.maximum.at(joined, one[joins], other[joins])
    return np.where(joined[groups] == NONE, groups, joined[groups])
