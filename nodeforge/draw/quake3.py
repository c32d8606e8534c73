"""A Quake 3 map from above: its leaves, its portals, and the trail of a leak."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap

from nodeforge.batch.kinds import claims_bsp
from nodeforge.containers.disk import read_companion, read_file
from nodeforge.core.arrays import Flags, Floats, following
from nodeforge.core.threads import threads_for
from nodeforge.core.wording import counted
from nodeforge.draw.sheet import BLUE, INK, RED, new_axes, save
from nodeforge.errors import FileError, MapError
from nodeforge.quake3.bsp.planes import PlaneSet
from nodeforge.quake3.bsp.portals import PortalTree, make_portals, pick_portals, walls_of
from nodeforge.quake3.checks.structure import unsafe
from nodeforge.quake3.formats.ibsp import read_ibsp
from nodeforge.quake3.formats.side_files import read_lin
from nodeforge.quake3.model.flags import MAX_COORDINATE
from nodeforge.quake3.model.polygons import Polygons, centres, pick
from nodeforge.quake3.model.space import Nodes
from nodeforge.quake3.pipeline.stages import compile_map

_HEIGHTS = LinearSegmentedColormap.from_list(
    "heights", ["#9fc4d6", "#d5ebd2", "#fdf3c9", "#f3c7a2"]
)


class _View(NamedTuple):
    tree: PortalTree
    open: Flags
    trail: Floats
    leak: str


def draw_quake3(path: Path, folders: Sequence[Path], output: Path) -> None:
    """Draw a .bsp as it is stored, or a .map as it would compile."""
    try:
        data = read_file(path)
        view = _stored(path, data) if claims_bsp(data, path.name) else _compiled(data, folders)
        if not view.open.any():
            raise MapError("every leaf is solid, so there is nothing to draw. Compile it again.")
    except (FileError, MapError) as error:
        raise type(error)(f"{path}: {error}") from None
    _draw(view, path.stem, output)


def _draw(view: _View, name: str, output: Path) -> None:
    tree, is_open = view.tree, view.open
    ways = pick_portals(tree.portals, is_open[tree.portals.front] & is_open[tree.portals.back])
    walls = walls_of(tree, is_open)
    shown = np.vstack([walls.polygons.points, ways.polygons.points, view.trail])[:, :2]
    axes = new_axes(*shown.min(axis=0), *shown.max(axis=0)) if len(shown) else new_axes(0, 0, 1, 1)
    weight = float(np.clip(25 / (len(ways.plane) + 1) ** 0.5, 0.25, 1.2))
    rise = tree.space.planes.normal[walls.plane, 2]
    _draw_floors(axes, pick(walls.polygons, rise > 0.05), see_through=bool(view.leak))
    _draw_edges(axes, ways.polygons, BLUE, 0.6 * weight, "portals")
    _draw_edges(axes, pick(walls.polygons, np.abs(rise) <= 0.05), INK, 1.3 * weight, "walls")
    if view.leak:
        axes.plot(*view.trail.T[:2], color=RED, linewidth=2.2, marker=".", zorder=5, label="leak")
        axes.plot(*view.trail[-1, :2], "*", color=RED, markersize=16, zorder=6, label="entity")
    counts = f"{is_open.sum():,} open leaves, {counted(len(ways.plane), 'portal')}"
    save(axes, name, view.leak or counts, len(ways.plane) > 3000, output)


def _compiled(data: bytes, folders: Sequence[Path]) -> _View:
    layout = compile_map(data, folders, [], threads_for(1, None), layout_only=True).layout
    trail = layout.leak.trail if layout.leak else np.zeros((0, 3))
    return _View(layout.world.tree, layout.world.open, trail, layout.leak_message)


def _stored(path: Path, data: bytes) -> _View:
    """The file has no portals, so they are found again. A .lin beside it is its leak."""
    bsp, planes = read_ibsp(data), PlaneSet()
    for fault in unsafe(bsp):
        raise MapError(f"{fault.message}. Compile it again.")
    stored = bsp.planes[bsp.nodes["plane"]]
    children = np.array([bsp.nodes["front"], bsp.nodes["back"]])
    is_open = np.append(bsp.leaves["cluster"][~children[children < 0]] >= 0, False)
    children[children < 0] = ~np.arange(len(is_open) - 1)
    nodes = Nodes(
        planes.add(stored["normal"].astype(float), stored["distance"].astype(float)), *children
    )
    box = np.sort(bsp.nodes["box"][0].astype(float), axis=0).clip(-MAX_COORDINATE, MAX_COORDINATE)
    trail = read_lin(read_companion(path, ".lin") or b"")
    leak = f"it leaks, says {path.stem}.lin" if len(trail) else ""
    return _View(make_portals(planes, nodes, box), is_open, trail, leak)


def _draw_floors(axes: Any, floors: Polygons, see_through: bool) -> None:
    """Each leaf that stands on something shows as its floor, the higher over the lower."""
    heights = centres(floors)[:, 2]
    order = np.argsort(heights, kind="stable")
    points, starts = pick(floors, order)
    outlines = np.split(points[:, :2], starts[1:-1]) if len(order) else []
    filled = PolyCollection(
        outlines,
        array=heights[order],
        cmap=_HEIGHTS,
        linewidths=0,
        alpha=0.35 if see_through else 1,
    )
    axes.add_collection(filled, autolim=False)
    place = axes.inset_axes((1.02, 0.3, 0.025, 0.4))
    axes.figure.colorbar(filled, cax=place, label="height of floor").outline.set_visible(False)


def _draw_edges(axes: Any, polygons: Polygons, colour: str, width: float, label: str) -> None:
    flat = polygons.points[:, :2].round(1)
    edges = np.unique(np.stack([flat, flat[following(polygons.starts)]], axis=1), axis=0)
    lines = LineCollection(list(edges), colors=colour, linewidths=width, label=label, zorder=3)
    axes.add_collection(lines, autolim=False)
