"""A Doom map as one picture shows it: the lines in view, and the shape of the floor."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.path import Path

from nodeforge.core.arrays import Flags, Floats, Indices, runs, starts_of, take
from nodeforge.core.cached import cached
from nodeforge.doom.bsp.cells import find_cells
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.pipeline import steps
from nodeforge.draw.sheet import Window


class Polygons(NamedTuple):
    """The shape of each subsector, in map units."""

    corners: Floats  # rows of x and y
    starts: Indices
    borders: Indices  # by corner: the side of a node that the next edge lies on, or NONE


def polygons_of(level: Level, tree: Tree) -> Polygons:
    """Cut each subsector's shape from the partitions above it, and from its own walls."""
    cells = find_cells(level.lines, tree, level.bounds)
    corners = take(cells.corners, runs(cells.first, cells.count_of))
    points = np.column_stack([corners.x, corners.y]) / UNIT
    return Polygons(points, starts_of(cells.count_of), corners.border)


@dataclass(frozen=True, eq=False)
class Scene:
    level: Level
    window: Window

    @property
    def map_window(self) -> Window:
        """Return the box round all the lines."""
        return Window(*(edge / UNIT for edge in self.level.bounds))

    @cached
    def line_ends(self) -> Floats:
        """Return each linedef's two ends, as rows of x and y in map units."""
        lines = self.level.lines
        ends = np.column_stack([lines.x1, lines.y1, lines.x2, lines.y2]) / UNIT
        return ends.reshape(-1, 2, 2)

    @cached
    def shares_in_view(self) -> tuple[Floats, Floats]:
        """Return how far along each line, from 0 to 1, it enters the window and leaves it."""
        start = self.line_ends[:, 0]
        run = self.line_ends[:, 1] - start
        run[run == 0] = 1e-9  # so that a line along an axis meets those edges very far off

        west, south, east, north = self.window
        at_low_edges = ([west, south] - start) / run
        at_high_edges = ([east, north] - start) / run
        enters = np.minimum(at_low_edges, at_high_edges).max(axis=1)
        leaves = np.maximum(at_low_edges, at_high_edges).min(axis=1)
        return np.maximum(enters, 0), np.minimum(leaves, 1)

    @cached
    def line_is_in_view(self) -> Flags:
        enters, leaves = self.shares_in_view
        return enters < leaves

    @property
    def weight(self) -> float:
        """Return a factor for the width of strokes, which get thinner as the view gets busier."""
        return float(np.clip(45 / (self.line_is_in_view.sum() + 1) ** 0.5, 0.2, 1.3))

    @cached
    def exact_tree(self) -> Tree:
        return steps.build_tree(self.level)

    @cached
    def _floor(self) -> Any:
        corners, starts, _ = polygons_of(self.level, self.exact_tree)
        codes = np.full(len(corners), Path.LINETO)
        codes[starts[:-1][np.diff(starts) > 0]] = Path.MOVETO
        return Path(corners, codes)

    def clip_to_floor(self, axes: Any, artist: Any) -> None:
        """Keep something from being drawn in the void.

        A stored tree's vertices are rounded, and it may lack short segs, so its subsectors can
        reach far past the walls. Those of an exact tree do not.
        """
        artist.set_clip_path(self._floor, axes.transData)
