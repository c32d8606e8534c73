"""Tracing the borders of a canvas into linedefs. Lines made so never cross.

Every border is first found as edges one tile long, between corners of tiles. Edges that run
straight on are then joined into lines. A slanted tile at a sector's outer corner is shared along
its diagonal with the sector that lies round that corner:

    2 2 2         +---+           + 2
    1 * 2     * = | 1 |  becomes  | \\
    1 1 2         +---+           +-1-+
"""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, Wide, concatenate, take
from nodeforge.generator.canvas import Canvas
from nodeforge.generator.dice import Dice, scramble
from nodeforge.generator.draft import Draft, Linedefs, linedefs

_BAND = 16  # rows of tiles whose lines are numbered together, so that neighbours get near numbers


def trace(canvas: Canvas, dice: Dice, start_x: int, start_y: int) -> Draft:
    """Turn a canvas into a draft. The player starts at the south-west corner of the given tile."""
    size = canvas.size
    edges = _tile_edges(canvas)

    # A line ends where a third edge meets it, and at every vertex that will be shaken.
    corners = np.append(edges.y1 * size + edges.x1, edges.y2 * size + edges.x2)
    is_junction = np.bincount(corners, minlength=size**2) != 2
    lines = _joined(edges, is_junction | canvas.rough.ravel(), size)

    salt = dice.salt()
    x1, y1 = _in_units(canvas, lines.x1, lines.y1, salt)
    x2, y2 = _in_units(canvas, lines.x2, lines.y2, salt)

    # Every line needs a front, so one with solid tiles on its right is turned round.
    as_traced = (x1, y1, x2, y2, lines.front, lines.back)
    turned = (x2, y2, x1, y1, lines.back, lines.front)
    columns = np.where(lines.front == NONE, turned, as_traced)

    start = (start_x * canvas.tile, start_y * canvas.tile)
    return Draft(linedefs(*columns), start)


def _in_units(canvas: Canvas, x: Wide, y: Wide, salt: int) -> tuple[Wide, Wide]:
    """Return where corners of tiles are on the map, with the rough ones shaken."""
    reach = canvas.tile // 5  # too little to fold a half tile over
    choices = 2 * reach + 1

    # The shake depends on the corner alone, so lines that share a vertex still meet.
    throw = scramble(y * canvas.size + x, salt) % choices**2
    throw_x, throw_y = np.divmod(throw, choices)

    is_rough = canvas.rough[y, x]
    nudge_x = (throw_x - reach) * is_rough
    nudge_y = (throw_y - reach) * is_rough
    return x * canvas.tile + nudge_x, y * canvas.tile + nudge_y


def _tile_edges(canvas: Canvas) -> Linedefs:
    """Return the borders a tile at a time, each running east or north."""
    own = canvas.sector

    # The sector just inside each of a tile's four sides. A cut corner changes two of them.
    north, south, east, west = (own.copy() for _ in range(4))

    may_cut = canvas.slanted.copy()
    may_cut[[0, -1], :] = False
    may_cut[:, [0, -1]] = False

    parts = []
    for up, row_side in ((1, north), (-1, south)):
        for right, column_side in ((1, east), (-1, west)):
            # The higher number takes half of the tile, so open space never shrinks.
            other = np.roll(own, -up, axis=0)
            wraps_corner = (other > own) & (other == np.roll(own, -right, axis=1))
            own_behind = (own == np.roll(own, up, axis=0)) & (own == np.roll(own, right, axis=1))
            cut = may_cut & wraps_corner & own_behind

            parts.append(_diagonals(cut, own[cut], other[cut], up, right))
            row_side[cut] = other[cut]
            column_side[cut] = other[cut]
            may_cut &= ~cut

    # A line's front is on its right: to the south as it runs east...
    below = north[:-1]
    above = south[1:]
    y, x = np.nonzero(below != above)
    parts.append(linedefs(x, y + 1, x + 1, y + 1, front=below[y, x], back=above[y, x]))

    # ...and to the east as it runs north.
    on_left = east[:, :-1]
    on_right = west[:, 1:]
    y, x = np.nonzero(on_left != on_right)
    parts.append(linedefs(x + 1, y, x + 1, y + 1, front=on_right[y, x], back=on_left[y, x]))

    return concatenate(parts)


def _diagonals(cut: Flags, own: Indices, other: Indices, up: int, right: int) -> Linedefs:
    """Return the eastward edges across tiles that lose their corner (up, right) to `other`."""
    y, x = np.nonzero(cut)
    below = own if up == 1 else other
    above = other if up == 1 else own

    if up == right:  # the north-east or south-west corner: the edge falls
        return linedefs(x, y + 1, x + 1, y, front=below, back=above)
    return linedefs(x, y, x + 1, y + 1, front=below, back=above)


def _joined(edges: Linedefs, stops: Flags, size: int) -> Linedefs:
    """Make one line of each straight run of edges that passes no stop."""
    # Sort by direction, then by the endless line that an edge lies on, then along that line.
    dx = edges.x2 - edges.x1
    dy = edges.y2 - edges.y1
    direction = 3 * dx + dy
    offset = dy * edges.x1 - dx * edges.y1
    along = np.where(dx, edges.x1, edges.y1)
    edges = take(edges, np.lexsort((along, offset, direction)))

    # Compare each edge with the next.
    this = take(edges, slice(-1))
    after = take(edges, slice(1, None))
    touching = (this.x2 == after.x1) & (this.y2 == after.y1)
    straight = (this.x1 + after.x2 == 2 * after.x1) & (this.y1 + after.y2 == 2 * after.y1)
    ends_here = ~(touching & straight) | stops[after.y1 * size + after.x1]

    is_first = np.append(True, ends_here)
    is_last = np.append(ends_here, True)
    lines = take(edges, is_first)._replace(x2=edges.x2[is_last], y2=edges.y2[is_last])

    band = lines.y1 // _BAND
    return take(lines, np.argsort(band * size + lines.x1, kind="stable"))
