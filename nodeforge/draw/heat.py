"""A heat map of how near each place on the floor comes to vanilla's limits for one frame."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patheffects import withStroke

from nodeforge.core.arrays import Floats, Indices, concatenate, take
from nodeforge.core.threads import threads_for
from nodeforge.doom.checks.frame import DRAWSEGS, VISPLANES
from nodeforge.doom.checks.grid import grid_of
from nodeforge.doom.checks.probes import Probes, probes_at
from nodeforge.doom.checks.projection import TURN
from nodeforge.doom.checks.renderer import Renderer
from nodeforge.doom.checks.samples import viewpoint_count
from nodeforge.doom.checks.views import peaks_at
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.model.level import Points
from nodeforge.doom.model.limits import FRAME_LIMITS
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.play.busiest import busiest_views, standing_room
from nodeforge.doom.play.ground import ground_of, reached_sectors
from nodeforge.doom.play.view_search import HEAT_PER_LOAD, Found
from nodeforge.draw.layers import fill_subsectors
from nodeforge.draw.scene import Scene
from nodeforge.draw.sheet import FLOOR, INK
from nodeforge.options import DEFAULT_VIEWPOINTS

_VIEWPOINTS = 8000
"""About how many points of the floor are looked from. More is finer, and takes longer."""

_MOST_ACROSS = 500  # cells, which bounds the grid on a map that is nearly all void
_ROUGH_ACROSS = 100  # cells of the first grid, which only measures the floor
_FINEST = 2.0  # units between points
_OFF_GRID = 0.51  # of a cell; its very middle would often lie on a linedef

_MARKED = 3  # views in each panel
_APART = 0.12  # the least distance between two marks, as a share of the window

# Counts up to the limit take this share of the scale. The rest is purple, and darkens up to some
# times the limit, so that a map far past it still shows where it is worst.
_WITHIN = 0.75
_MOST_TIMES = 4
_COOL_TO_HOT = ("#e3f0f7", "#a9d6e0", "#b9e0a5", "#f9ea7f", "#f7a84b", "#e0452c")
_HEAT = LinearSegmentedColormap.from_list(
    "heat",
    [
        *zip(np.linspace(0, _WITHIN, len(_COOL_TO_HOT)), _COOL_TO_HOT, strict=True),
        (_WITHIN, "#d977d6"),
        (1, "#5a1275"),
    ],
    N=1024,
)


class _Samples(NamedTuple):
    """The cells of a square grid whose middles are on the floor."""

    probes: Probes
    west: float
    south: float
    step: float
    shape: tuple[int, int]  # rows and columns

    @property
    def spots(self) -> Floats:
        return np.column_stack(self.probes.points) / UNIT


class _Candidates(NamedTuple):
    """One row for each view that may get a mark, and a column for each of `FRAME_LIMITS`."""

    x: Floats  # in map units
    y: Floats
    counts: Indices
    headings: Floats


def draw_heat(panels: Any, scene: Scene, source: MapLumps, renderer: Renderer) -> str:
    """Fill two rows of two panels: visplanes over drawsegs, and doors shut beside doors open."""
    samples = _sample_floor(scene)
    threads = threads_for(None).widened()

    reached = reached_sectors(source, renderer)
    ground = ground_of(source, renderer, reached)
    viewpoints = viewpoint_count(DEFAULT_VIEWPOINTS, scene.level.line_count)
    climbed = busiest_views(ground, renderer, viewpoints)

    peaks = np.zeros(len(FRAME_LIMITS), np.int32)
    for column, doors in enumerate(("shut", "open")):
        doors_open = doors == "open"
        views = peaks_at(renderer, samples.probes, doors_open, threads)
        views.most[~reached[samples.probes.sector]] = 0

        # The colour reaches the walls, but a mark goes only where a player has room to stand.
        x, y = samples.spots.T
        on_grid = _Candidates(x, y, views.most, views.heading.astype(np.float64))
        on_grid = take(on_grid, standing_room(ground, samples.probes.points, doors_open))
        candidates = concatenate([_in_panel(climbed, scene, doors_open), on_grid])
        peaks = np.maximum(peaks, candidates.counts.max(axis=0, initial=0))

        for row, name in ((VISPLANES, "visplanes"), (DRAWSEGS, "drawsegs")):
            axes = panels[row, column]
            counts = views.most[:, row]
            image = _paint(axes, scene, samples, counts, FRAME_LIMITS[name])
            worst = _mark_worst(axes, scene, candidates, row)
            axes.set_title(f"{name.capitalize()}, doors {doors}: {worst}", loc="left", fontsize=10)
            if doors == "open":
                _add_scale(panels[row], image, name)

    return (
        f"up to {peaks[VISPLANES]} of {FRAME_LIMITS['visplanes']} visplanes and "
        f"{peaks[DRAWSEGS]} of {FRAME_LIMITS['drawsegs']} drawsegs, "
        f"looking eight ways every {samples.step:.0f} units"
    )


def _in_panel(climbed: Found, scene: Scene, doors_open: bool) -> _Candidates:
    """Return those of the views that `check` tries which belong in one panel."""
    x = climbed.x / UNIT
    y = climbed.y / UNIT
    west, south, east, north = scene.window
    is_in_view = (west <= x) & (x <= east) & (south <= y) & (y <= north)

    headings = np.tile(360 * climbed.angle[:, None] / TURN, len(FRAME_LIMITS))
    views = _Candidates(x, y, climbed.heat // HEAT_PER_LOAD, headings)
    return take(views, is_in_view & (climbed.doors_open == doors_open))


def _sample_floor(scene: Scene) -> _Samples:
    """Lay a grid over the part of the map in view, so fine that it has enough points of floor."""
    west, south = np.maximum(scene.window[:2], scene.map_window[:2])
    east, north = np.minimum(scene.window[2:], scene.map_window[2:])
    size = max(east - west, north - south, _FINEST)
    grid = grid_of(scene.level)

    def sample(step: float) -> _Samples:
        columns = max(int(np.ceil((east - west) / step)), 1)
        rows = max(int(np.ceil((north - south) / step)), 1)
        xs = (west + step * (np.arange(columns) + _OFF_GRID)) * UNIT
        ys = (south + step * (np.arange(rows) + _OFF_GRID)) * UNIT
        points = Points(*(axis.ravel().astype(np.int64) for axis in np.meshgrid(xs, ys)))
        return _Samples(probes_at(scene.level, grid, points), west, south, step, (rows, columns))

    rough = sample(size / _ROUGH_ACROSS)
    floor_area = len(rough.probes.sector) * rough.step**2
    step = max((floor_area / _VIEWPOINTS) ** 0.5, size / _MOST_ACROSS, _FINEST)
    return sample(float(np.ceil(step)))


def _paint(axes: Any, scene: Scene, samples: _Samples, counts: Indices, limit: int) -> Any:
    """Colour the floor by its counts, and return the image. Where they are 0, it stays grey."""
    columns, rows = ((samples.spots - (samples.west, samples.south)) // samples.step).astype(int).T
    cells = np.zeros(samples.shape)
    cells[rows, columns] = counts

    # A cell whose middle is in a wall takes the highest count around it, so the colour reaches
    # the walls.
    around = np.lib.stride_tricks.sliding_window_view(np.pad(cells, 1), (3, 3)).max(axis=(2, 3))
    around[rows, columns] = counts

    fill_subsectors(axes, scene, scene.exact_tree, FLOOR)
    row_count, column_count = samples.shape
    east = samples.west + samples.step * column_count
    north = samples.south + samples.step * row_count
    image = axes.imshow(
        np.where(around > 0, _on_scale(around, limit), np.nan),
        extent=(samples.west, east, samples.south, north),
        cmap=_HEAT,
        vmin=0,
        vmax=1,
        origin="lower",
        interpolation="nearest",
        zorder=2,
    )
    scene.clip_to_floor(axes, image)
    return image


def _mark_worst(axes: Any, scene: Scene, views: _Candidates, limit: int) -> str:
    """Put an arrow on each of the worst views that lie well apart. Describe the very worst."""
    counts = views.counts[:, limit]
    headings = views.headings[:, limit]
    if not counts.any():
        return "no floor to stand on"

    window = scene.window
    size = max(window.east - window.west, window.north - window.south)
    spots = np.column_stack([views.x, views.y])
    left = counts.copy()
    for _ in range(_MARKED):
        if left.any():
            view = int(left.argmax())
            _mark(axes, spots[view], headings[view], int(counts[view]))
            left[np.hypot(*(spots - spots[view]).T) < _APART * size] = 0

    worst = counts.argmax()
    x, y = spots[worst]
    return f"{counts[worst]} from ({x:.0f}, {y:.0f}) facing {headings[worst]:.0f}"


def _mark(axes: Any, spot: Floats, heading: float, count: int) -> None:
    """Draw one view: a dot, an arrow the way that it looks, and its count behind it."""
    way = np.array([np.cos(np.radians(heading)), np.sin(np.radians(heading))])
    halo = [withStroke(linewidth=3, foreground="white")]
    beside = {"xy": tuple(spot), "textcoords": "offset points", "zorder": 7}

    arrow = {"arrowstyle": "<|-", "color": INK, "lw": 1.4, "shrinkB": 0, "path_effects": halo}
    axes.annotate("", xytext=tuple(24 * way), arrowprops=arrow, **beside)
    axes.scatter(*spot, s=26, c=INK, edgecolors="white", zorder=8)

    text = {"ha": "center", "va": "center", "fontweight": "bold", "path_effects": halo}
    axes.annotate(str(count), xytext=tuple(-14 * way), fontsize=9, color=INK, **text, **beside)


def _on_scale(counts: Floats, limit: int) -> Floats:
    """Return where counts lie on the scale of colours, from 0 to 1."""
    return np.interp(counts, (0, limit + 0.5, _MOST_TIMES * limit), (0, _WITHIN, 1))


def _add_scale(row: Any, image: Any, name: str) -> None:
    limit = FRAME_LIMITS[name]
    counts = limit * np.array([0, 0.25, 0.5, 0.75, 1, 2, _MOST_TIMES])

    scale = row[0].figure.colorbar(image, ax=row, shrink=0.7, pad=0.01)
    scale.set_ticks(_on_scale(counts, limit), labels=[f"{count:.0f}" for count in counts])
    scale.set_label(f"{name}; purple is past vanilla's {limit}")
    scale.outline.set_visible(False)
