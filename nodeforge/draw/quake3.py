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
from nodeforge.draw.sheet import BLUE, BUSY, INK, RED, WHOLE_MAP, Zoom, new_axes, save
from nodeforge.errors import FileError, MapError
from nodeforge.quake3.bsp.planes import PlaneSet
from nodeforge.quake3.bsp.portals import PortalTree, make_portals, pick_portals, walls_of
from nodeforge.quake3.checks.structure import unsafe
from nodeforge.quake3.formats.ibsp import Ibsp, read_ibsp
from nodeforge.quake3.formats.side_files import read_lin
from nodeforge.quake3.model.flags import MAX_COORDINATE
from nodeforge.quake3.model.polygons import Polygons, centres, pick
from nodeforge.quake3.model.space import Nodes
from nodeforge.quake3.pipeline.stages import compile_map

_HEIGHT_COLOURS = LinearSegmentedColormap.from_list(
    "heights", ["#9fc4d6", "#d5ebd2", "#fdf3c9", "#f3c7a2"]
)
_UPRIGHT = 0.05  # a face whose normal rises or falls no more than this is a wall
_Z = 2  # the column of heights


class _View(NamedTuple):
    """What there is to draw."""

    tree: PortalTree
    open: Flags  # by leaf
    trail: Floats  # of a leak, ending at an entity
    leak: str  # the caption for a leak, or "" for a sealed map


def draw_quake3(path: Path, folders: Sequence[Path], output: Path, zoom: Zoom = WHOLE_MAP) -> None:
    """Draw a .bsp as it is stored, or a .map as it would compile."""
    try:
        data = read_file(path)
        is_bsp = claims_bsp(data, path.name)
        view = _view_of_bsp(path, data) if is_bsp else _view_of_map(data, folders)
        if not view.open.any():
            raise MapError(
                "every leaf is solid, so there is nothing to draw. Compile it again.", "no-clusters"
            )
    except (FileError, MapError) as error:
        raise error.within(path) from None

    _draw(view, path.stem, output, zoom)


def _view_of_map(data: bytes, folders: Sequence[Path]) -> _View:
    """Compile a .map as far as its leaves and portals."""
    layout = compile_map(data, folders, [], threads_for(1, None), layout_only=True).layout
    trail = layout.leak.trail if layout.leak else np.zeros((0, 3))
    caption = layout.leak_message.text if layout.leak_message else ""
    return _View(layout.world.tree, layout.world.open, trail, caption)


def _view_of_bsp(path: Path, data: bytes) -> _View:
    """Read a .bsp, and find again the portals that it does not store. A .lin by it is its leak."""
    bsp = read_ibsp(data)
    fault = next(iter(unsafe(bsp)), None)
    if fault:
        raise MapError(f"{fault.message}. Compile it again.", "damaged-bsp")

    planes = PlaneSet()
    nodes, is_open = _stored_tree(bsp, planes)

    # The root's box may be in any order and of any size in a damaged file.
    box = np.sort(bsp.nodes["box"][0].astype(float), axis=0)
    box = box.clip(-MAX_COORDINATE, MAX_COORDINATE)

    trail = read_lin(read_companion(path, ".lin") or b"")
    leak = f"it leaks, says {path.stem}.lin" if len(trail) else ""
    return _View(make_portals(planes, nodes, box), is_open, trail, leak)


def _stored_tree(bsp: Ibsp, planes: PlaneSet) -> tuple[Nodes, Flags]:
    """Return a .bsp's nodes and which of their leaves are open, and add their planes to the set."""
    stored = bsp.planes[bsp.nodes["plane"]]
    plane = planes.add(stored["normal"].astype(float), stored["distance"].astype(float))

    # Nodes may share a stored leaf, but each place in the tree needs a leaf of its own.
    children = np.array([bsp.nodes["front"], bsp.nodes["back"]])
    is_leaf = children < 0
    stored_leaves = ~children[is_leaf]
    children[is_leaf] = ~np.arange(len(stored_leaves))
    front, back = children

    # A solid leaf has no cluster. One more leaf, also closed, stands for the outside.
    is_open = bsp.leaves["cluster"][stored_leaves] >= 0
    return Nodes(plane, front, back), np.append(is_open, False)


def _draw(view: _View, name: str, output: Path, zoom: Zoom) -> None:
    """Draw the floors, then the portals and the walls, and any leak on top."""
    tree = view.tree
    between_open_leaves = view.open[tree.portals.front] & view.open[tree.portals.back]
    portals = pick_portals(tree.portals, between_open_leaves)
    portal_count = len(portals.plane)

    faces = walls_of(tree, view.open)
    rise = tree.space.planes.normal[faces.plane, _Z]
    floors = pick(faces.polygons, rise > _UPRIGHT)
    walls = pick(faces.polygons, np.abs(rise) <= _UPRIGHT)

    points = np.vstack([faces.polygons.points, portals.polygons.points, view.trail])
    axes = _axes_around(points, zoom)

    # Strokes get thinner as a map gets busier.
    weight = float(np.clip(25 / (portal_count + 1) ** 0.5, 0.25, 1.2))
    _draw_floors(axes, floors, see_through=bool(view.leak))
    _draw_edges(axes, portals.polygons, BLUE, 0.6 * weight, "portals")
    _draw_edges(axes, walls, INK, 1.3 * weight, "walls")
    if view.leak:
        _draw_trail(axes, view.trail)

    counts = f"{view.open.sum():,} open leaves, {counted(portal_count, 'portal')}"
    save(axes.figure, name, view.leak or counts, busy=portal_count > BUSY, output=output)


def _axes_around(points: Floats, zoom: Zoom) -> Any:
    """Return new axes that show all the points from above, or the part that is asked for."""
    if not len(points):
        return new_axes(zoom.window_on(0, 0, 1, 1))

    west, south, _ = points.min(axis=0)
    east, north, _ = points.max(axis=0)
    return new_axes(zoom.window_on(west, south, east, north))


def _draw_floors(axes: Any, floors: Polygons, see_through: bool) -> None:
    """Fill the floors, coloured by height, the higher over the lower."""
    heights = centres(floors)[:, _Z]
    lowest_first = np.argsort(heights, kind="stable")
    points, starts = pick(floors, lowest_first)
    outlines = np.split(points[:, :_Z], starts[1:-1]) if len(heights) else []

    fills = PolyCollection(
        outlines,
        array=heights[lowest_first],
        cmap=_HEIGHT_COLOURS,
        linewidths=0,
        alpha=0.35 if see_through else 1,
    )
    axes.add_collection(fills, autolim=False)

    beside_map = axes.inset_axes((1.02, 0.3, 0.025, 0.4))
    scale = axes.figure.colorbar(fills, cax=beside_map, label="height of floor")
    scale.outline.set_visible(False)


def _draw_edges(axes: Any, polygons: Polygons, colour: str, width: float, label: str) -> None:
    """Draw the outlines of polygons. From above many edges coincide, and are drawn once."""
    corners = polygons.points[:, :_Z].round(1)
    edges = np.stack([corners, corners[following(polygons.starts)]], axis=1)
    edges = np.unique(edges, axis=0)

    strokes = LineCollection(list(edges), colors=colour, linewidths=width, label=label, zorder=3)
    axes.add_collection(strokes, autolim=False)


def _draw_trail(axes: Any, trail: Floats) -> None:
    """Draw a leak's trail, with a star on the entity where it ends."""
    x, y, _ = trail.T
    axes.plot(x, y, color=RED, linewidth=2.2, marker=".", zorder=5, label="leak")
    axes.plot(x[-1], y[-1], "*", color=RED, markersize=16, zorder=6, label="entity")
