"""Drawing one Doom map to a file."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from nodeforge.batch.archive import Walk
from nodeforge.containers.disk import read_companion, read_file
from nodeforge.core.arrays import Buffer, Flags
from nodeforge.doom.blockmap.build import build_blockmap
from nodeforge.doom.checks.renderer import Renderer, scenery_of
from nodeforge.doom.formats.blockmap import read_blockmap
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.looks import read_looks
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import NODE_FORMATS, main_format, second_format
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.inspection import check_map
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import reject_size
from nodeforge.doom.model.reject import as_bytes, hidden_pairs
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.pipeline import steps
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.derive import derive_tree
from nodeforge.doom.pipeline.encode_trees import rounded_for
from nodeforge.doom.pipeline.wad import maps_in, named_by
from nodeforge.doom.play.loading import read_loadable_tree
from nodeforge.draw import layers
from nodeforge.draw.heat import draw_heat
from nodeforge.draw.labels import MOST_LINES, Labeller
from nodeforge.draw.scene import Scene
from nodeforge.draw.sheet import BUSY, WHOLE_MAP, Zoom, new_axes, new_panels, save
from nodeforge.errors import FileError, LumpError, MapError, UsageError

_PANEL_WEIGHT = 0.55  # of the strokes in a panel, beside those of a whole picture


def draw(
    path: Path, name: str | None, output: Path, show: str, sector: int, zoom: Zoom = WHOLE_MAP
) -> None:
    """Draw the map's own lumps, or freshly built ones where it has none that can be used."""
    source = _find_map(path, name)

    try:
        scene = _scene_of(source, zoom)
        if show == "visplanes":
            figure, caption = _heat_picture(source, scene)
        else:
            figure, caption = _plain_picture(source, scene, show, sector, zoom.is_asked)
    except MapError as error:
        raise error.within(f"{path}: {source.name}") from None

    save(figure, source.name, caption, scene.line_is_in_view.sum() >= BUSY, output)


def _scene_of(source: MapLumps, zoom: Zoom) -> Scene:
    level = read_level(source)
    if level is None:
        raise MapError("it has no linedefs to draw. Name another map.", "no-linedefs")

    west, south, east, north = (edge / UNIT for edge in level.bounds)
    window = zoom.window_on(west, south, east, north)
    if window.east < west or window.west > east or window.north < south or window.south > north:
        raise MapError(
            f"it reaches from ({west:g}, {south:g}) to ({east:g}, {north:g}). "
            "Give --around a point in there.",
            "outside-the-map",
        )
    return Scene(level, window)


def _plain_picture(
    source: MapLumps, scene: Scene, show: str, sector: int, is_zoomed: bool
) -> tuple[Any, str]:
    """Draw a picture of one panel, and return its figure and its caption."""
    axes = new_axes(scene.window)
    level = scene.level
    labeller = None
    if is_zoomed and scene.line_is_in_view.sum() <= MOST_LINES:
        labeller = Labeller(axes, scene)

    if show == "blockmap":
        caption = layers.draw_blockmap(axes, _blockmap_of(source, level))
    elif show == "findings":
        caption = layers.draw_findings(axes, scene, check_map(source).findings, labeller)
    elif show == "tree":
        caption = layers.draw_tree(axes, scene, _tree_of(source, scene))
    else:
        seen = _seen_from(source, level, sector)
        caption = layers.draw_sight(axes, scene, _tree_of(source, scene), sector, seen)

    layers.draw_lines(axes, scene, scene.weight)
    if labeller:
        labeller.label_sectors()
        labeller.label_lines()
    return axes.figure, caption


def _heat_picture(source: MapLumps, scene: Scene) -> tuple[Any, str]:
    """Draw the four panels of visplanes and drawsegs, and return their figure and its caption."""
    if source.format not in ("doom", "hexen"):
        raise MapError(
            f"vanilla does not draw {source.format} maps, so they have no visplanes to count. "
            "Choose another --show.",
            "not-for-vanilla",
            format=source.format,
        )

    panels = new_panels(scene.window, 2)
    caption = draw_heat(panels, scene, source, _renderer_of(source, scene.level))
    for axes in panels.flat:
        layers.draw_lines(axes, scene, _PANEL_WEIGHT * scene.weight)
    return panels[0, 0].figure, caption


def _renderer_of(source: MapLumps, level: Level) -> Renderer:
    """Render the tree that vanilla would draw: the map's own, or else the one of a new build."""
    scenery = scenery_of(level, read_looks(source))
    with contextlib.suppress(LumpError):
        node_format = main_format(source)
        if node_format and not node_format.closed:
            stored = read_loadable_tree(source, level, node_format)
            if not _shares_subsectors(stored.tree):
                return Renderer.of(scenery, stored)

    return Renderer(scenery, *rounded_for(level, derive_tree(level), NODE_FORMATS["regular"]))


def _find_map(path: Path, name: str | None) -> MapLumps:
    """Return the map of this name, in any case, or the file's first if none is named."""
    maps: list[MapLumps] = []

    def visit(_: str, data: Buffer, context: Context) -> None:
        maps.extend(named_by(context, maps_in(data, context.gwa, context.gwa_name)))

    walk = Walk(visit)
    try:
        data = read_file(path)
        context = Context(gwa=read_companion(path, ".gwa"))
        walk.file(str(path), data, context)
    except FileError as error:
        raise error.within(path) from None

    for source in maps:
        if not name or source.name.upper() == name.upper():
            return source

    # The map may be in a member that could not be read.
    if walk.failures:
        member, cause = walk.failures[0]
        raise FileError(f"{member}: {cause.text}", cause.code, **cause.figures)

    names = ", ".join(source.name for source in maps)
    raise UsageError(f"{path}: no such map. It has: {names or 'none'}.")


def _blockmap_of(source: MapLumps, level: Level) -> Blockmap:
    """Return the map's own blockmap, or a new one if that cannot be read."""
    try:
        return read_blockmap(source.data("BLOCKMAP"), level.line_count).blockmap
    except LumpError:
        return build_blockmap(level)


def _tree_of(source: MapLumps, scene: Scene) -> Tree:
    """Return the map's own tree, or a new one if it has none that can be drawn."""
    with contextlib.suppress(LumpError):
        node_format = main_format(source) or second_format(source)
        if node_format:
            tree = read_tree(source, scene.level, node_format).tree
            if not _shares_subsectors(tree):
                return tree

    return scene.exact_tree


def _shares_subsectors(tree: Tree) -> bool:
    """Say whether some subsector has two parents, and so no one shape to draw."""
    children = tree.children()
    subsectors = ~children[children < 0]
    return bool(np.bincount(subsectors, minlength=1).max() > 1)


def _seen_from(source: MapLumps, level: Level, sector: int) -> Flags:
    """Return which sectors one may see. A REJECT that is short or all zero is built afresh."""
    count = level.sector_count
    if not 0 <= sector < count:
        raise MapError(
            f"it has sectors 0 to {count - 1}. Name one of them with --sector.",
            "no-such-sector",
            sectors=count,
        )

    table = as_bytes(source.data("REJECT"))
    if len(table) < reject_size(count) or not table.any():
        table = as_bytes(steps.build_reject(level))

    return ~hidden_pairs(table, count, sector, np.arange(count))
