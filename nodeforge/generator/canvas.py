"""Painting sectors on square tiles. `tracing` then turns their borders into lines."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Wide, runs
from nodeforge.core.components import components

_WORLD = 64000  # units across the largest canvas, which must fit 16-bit coordinates
_WIDEST_TILE = 32  # units


class Boxes(NamedTuple):
    """Rectangles of tiles. The east and north edges are outside."""

    west: Wide
    south: Wide
    east: Wide
    north: Wide

    @property
    def width(self) -> Wide:
        return self.east - self.west

    @property
    def height(self) -> Wide:
        return self.north - self.south

    @property
    def shorter_side(self) -> Wide:
        return np.minimum(self.width, self.height)

    @property
    def middle(self) -> tuple[Wide, Wide]:
        return (self.west + self.east) // 2, (self.south + self.north) // 2

    @property
    def first_middle(self) -> tuple[int, int]:
        """The middle of the first box, where most families put the player."""
        x, y = self.middle
        return int(x[0]), int(y[0])

    def inset(self, by: Wide | int) -> "Boxes":
        """Move every edge inward."""
        return Boxes(self.west + by, self.south + by, self.east - by, self.north - by)


def around(x: Wide, y: Wide, size: Wide | int) -> Boxes:
    """Return a square of `size` tiles about each tile."""
    west = x - size // 2
    south = y - size // 2
    return Boxes(west, south, west + size, south + size)


def lattice(size: int, pitch: int, margin: int) -> tuple[Wide, Wide]:
    """Return x and y of tiles `pitch` apart, `margin` in from the edges. There is at least one."""
    places = np.arange(margin, max(size - margin, margin + 1), pitch)
    x, y = np.meshgrid(places, places)
    return x.ravel(), y.ravel()


class Canvas:
    """Tiles by [y, x], all solid at first. The outermost ones must stay so."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.tile = min(_WIDEST_TILE, _WORLD // size // 2 * 2)  # units, and always even
        self.sector = np.full((size, size), NONE, np.int32)  # NONE is solid
        self.slanted = np.zeros((size, size), np.bool_)  # corners here are cut at 45 degrees
        self.rough = np.zeros((size, size), np.bool_)  # vertices here are shaken
        self.sector_count = 0

    @property
    def interior(self) -> Boxes:
        """One box of all the tiles that may be painted."""
        low = np.array([1])
        high = np.array([self.size - 1])
        return Boxes(low, low, high, high)

    def new_sectors(self, count: int) -> Wide:
        """Return sector numbers that are higher than any so far."""
        first = self.sector_count
        self.sector_count += count
        return np.arange(first, self.sector_count)

    def tiles(self, boxes: Boxes, bevel: Wide | int = 0) -> tuple[Wide, Wide, Wide]:
        """Return y, x and box of each tile, less a triangle `bevel` tiles wide at each corner."""
        width = np.maximum(boxes.width, 0)
        height = np.maximum(boxes.height, 0)
        area = width * height

        box = np.repeat(np.arange(len(area)), area)
        place_in_box = runs(np.zeros_like(area), area)
        up, across = np.divmod(place_in_box, width[box])
        y = boxes.south[box] + up
        x = boxes.west[box] + across

        from_side = np.minimum(across, width[box] - 1 - across)
        from_end = np.minimum(up, height[box] - 1 - up)
        clear_of_corner = from_side + from_end >= np.broadcast_to(bevel, len(area))[box]
        in_interior = (np.minimum(x, y) > 0) & (np.maximum(x, y) < self.size - 1)

        kept = clear_of_corner & in_interior
        return y[kept], x[kept], box[kept]

    def paint(
        self,
        boxes: Boxes,
        bevel: Wide | int = 0,
        sectors: Wide | None = None,
        where_open: bool | None = None,
    ) -> None:
        """Fill each box with its sector, which is a new one unless `sectors` are given.

        If `where_open` is true only open tiles are painted, and if it is false only solid ones.
        """
        if sectors is None:
            sectors = self.new_sectors(len(boxes.west))

        y, x, box = self.tiles(boxes, bevel)
        if where_open is not None:
            is_open = self.sector[y, x] != NONE
            chosen = is_open == where_open
            y = y[chosen]
            x = x[chosen]
            box = box[chosen]

        # Where boxes overlap the highest sector wins. Plain assignment would promise no winner.
        self.sector[y, x] = NONE
        np.maximum.at(self.sector, (y, x), sectors[box].astype(np.int32))

    def wall_up(self, boxes: Boxes, bevel: Wide | int = 0) -> None:
        """Make the boxes solid."""
        y, x, _ = self.tiles(boxes, bevel)
        self.sector[y, x] = NONE

    def mark(self, flags: Flags, boxes: Boxes) -> None:
        """Set `slanted` or `rough` throughout the boxes."""
        y, x, _ = self.tiles(boxes)
        flags[y, x] = True

    def tidy(self, start_x: int, start_y: int) -> None:
        """Make each connected patch a sector of its own, and fill what the start cannot reach."""
        sector = self.sector.ravel()  # a view, by y * size + x

        # Pair each open tile with its neighbour to the east, and with that to the north.
        open_tiles = np.flatnonzero(sector != NONE)
        tile = np.append(open_tiles, open_tiles)
        neighbour = np.append(open_tiles + 1, open_tiles + self.size)

        passable = sector[neighbour] != NONE
        region = components(len(sector), tile[passable], neighbour[passable])
        reached = region == region[start_y * self.size + start_x]

        same = sector[tile] == sector[neighbour]
        patch = components(len(sector), tile[same], neighbour[same])
        sector[:] = np.where(reached, patch, NONE)
