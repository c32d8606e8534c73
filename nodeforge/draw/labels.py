"""The numbers of linedefs and sectors, on a picture that is zoomed in far enough to hold them."""

from typing import Any

import numpy as np
from matplotlib.patheffects import withStroke

from nodeforge.core.arrays import Floats, take
from nodeforge.doom.checks.grid import grid_of
from nodeforge.doom.checks.probes import probes_at
from nodeforge.doom.model.level import Points
from nodeforge.doom.model.units import UNIT
from nodeforge.draw.scene import Scene
from nodeforge.draw.sheet import INK

MOST_LINES = 400
"""The most lines in view that get labels. More would leave most without room for one."""

_SECTOR_COLOUR = "#17734a"
_LAYER = 6
_SPOTS_ACROSS = 97  # the points tried for sectors' labels, along each edge of the window

# The room that a letter takes, as shares of the window's width and height.
_LETTER_SIZE = np.array([0.007, 0.014])


class Labeller:
    """Writes labels in order of importance, and leaves out any that would cover an earlier one."""

    def __init__(self, axes: Any, scene: Scene) -> None:
        self._axes = axes
        self._scene = scene
        self._taken = np.empty((0, 2))  # the middle of each label so far
        self._reaches = np.empty((0, 2))  # half its width and height

        window = scene.window
        self._room = _LETTER_SIZE * (window.east - window.west, window.north - window.south)

    def write(self, spots: Floats, text: str, colour: str, **style: Any) -> None:
        """Write a label at the first of some spots that has room."""
        reach = self._room * (len(text) + 1, 1) / 2
        gaps = np.abs(spots[:, np.newaxis] - self._taken)
        is_free = (gaps > self._reaches + reach).any(axis=2).all(axis=1)
        if not is_free.any():
            return

        spot = spots[is_free.argmax()]
        self._taken = np.vstack([self._taken, spot])
        self._reaches = np.vstack([self._reaches, reach])
        halo = [withStroke(linewidth=2.2, foreground="white")]
        style = {"fontsize": 7.5, "ha": "center", "va": "center", "path_effects": halo} | style
        self._axes.text(*spot, text, color=colour, zorder=_LAYER, clip_on=True, **style)

    def label_findings(self, spots: Floats, code: str, colour: str) -> None:
        """Write a finding's code just above or below each of its marks that is in view."""
        above = self._room * (0, 1.1)
        for spot in spots[self._scene.window.holds(*spots.T)]:
            self.write(np.array([spot + above, spot - above]), code, colour, fontweight="bold")

    def label_sectors(self) -> None:
        """Label each sector near the middle of its part of the window."""
        level = self._scene.level
        west, south, east, north = np.array(self._scene.window) * UNIT
        xs = np.linspace(west, east, _SPOTS_ACROSS + 4)[2:-2]
        ys = np.linspace(south, north, _SPOTS_ACROSS + 4)[2:-2]
        points = Points(*(axis.ravel().astype(np.int64) for axis in np.meshgrid(xs, ys)))

        on_map = self._scene.map_window.holds(points.x / UNIT, points.y / UNIT)
        probes = probes_at(level, grid_of(level), take(points, on_map))
        spots = np.column_stack(probes.points) / UNIT

        # The smallest sectors have the least choice, so they go first.
        sectors, sizes = np.unique(probes.sector, return_counts=True)
        for sector in sectors[np.argsort(sizes, kind="stable")][:MOST_LINES].tolist():
            own = spots[probes.sector == sector]
            nearest_middle = np.argsort(np.hypot(*(own - own.mean(axis=0)).T), kind="stable")
            self.write(own[nearest_middle], f"s{sector}", _SECTOR_COLOUR, fontweight="bold")

        self._axes.scatter([], [], marker="$s7$", c=_SECTOR_COLOUR, s=110, lw=0, label="sector")

    def label_lines(self) -> None:
        """Label each linedef on its part of the window, the longest first."""
        scene = self._scene
        enters, leaves = scene.shares_in_view
        starts = scene.line_ends[:, 0]
        runs = scene.line_ends[:, 1] - starts

        in_view = np.flatnonzero(scene.line_is_in_view)
        lengths = np.hypot(*runs.T) * (leaves - enters)
        for line in in_view[np.argsort(-lengths[in_view], kind="stable")].tolist():
            shares = enters[line] + np.array([0.5, 0.3, 0.7]) * (leaves[line] - enters[line])
            self.write(starts[line] + np.outer(shares, runs[line]), str(line), INK)

        self._axes.scatter([], [], marker="$42$", c=INK, s=110, lw=0, label="linedef")
