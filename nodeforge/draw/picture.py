"""Drawing one Doom map to a file."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from nodeforge.batch.archive import Walk
from nodeforge.containers.disk import read_companion, read_file
from nodeforge.core.arrays import Buffer, Flags
from nodeforge.doom.checks.map import check_map
from nodeforge.doom.formats.blockmap import read_blockmap
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import main_format, second_format
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import reject_size
from nodeforge.doom.model.reject import as_bytes, hidden_pairs
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.pipeline import steps
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.wad import maps_in, named_by
from nodeforge.draw import layers
from nodeforge.draw.sheet import BUSY, new_axes, save
from nodeforge.errors import FileError, LumpError, MapError, UsageError


def draw(path: Path, name: str | None, output: Path, show: str, sector: int) -> None:
    """Draw the map's own lumps, or freshly built ones where it has none that can be used."""
    source = _find_map(path, name)

    try:
        level = read_level(source)
        if level is None:
            raise MapError("it has no linedefs to draw. Name another map.")

        west, south, east, north = (edge / UNIT for edge in level.bounds)
        axes = new_axes(west, south, east, north)
        caption = _draw_layer(axes, source, level, show, sector)
    except MapError as error:
        raise MapError(f"{path}: {source.name}: {error}") from None

    layers.draw_lines(axes, level)
    save(axes, source.name, caption, busy=level.line_count >= BUSY, output=output)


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
        raise FileError(f"{path}: {error}") from None

    for source in maps:
        if not name or source.name.upper() == name.upper():
            return source

    # The map may be in a member that could not be read.
    if walk.failures:
        member, cause = walk.failures[0]
        raise FileError(f"{member}: {cause}")

    names = ", ".join(source.name for source in maps)
    raise UsageError(f"{path}: no such map. It has: {names or 'none'}.")


def _draw_layer(axes: Any, source: MapLumps, level: Level, show: str, sector: int) -> str:
    """Draw what `show` asks for, and return its caption."""
    if show == "blockmap":
        return layers.draw_blockmap(axes, _blockmap_of(source, level))

    tree = _tree_of(source, level)
    if show == "findings":
        return layers.draw_findings(axes, level, tree, check_map(source).findings)
    if show == "tree":
        return layers.draw_tree(axes, level, tree)
    return layers.draw_sight(axes, level, tree, sector, _seen_from(source, level, sector))


def _blockmap_of(source: MapLumps, level: Level) -> Blockmap:
    """Return the map's own blockmap, or a new one if that cannot be read."""
    try:
        return read_blockmap(source.data("BLOCKMAP"), level.line_count).blockmap
    except LumpError:
        return steps.build_blockmap(level)


def _tree_of(source: MapLumps, level: Level) -> Tree:
    """Return the map's own tree, or a new one if it has none that can be drawn."""
    with contextlib.suppress(LumpError):
        node_format = main_format(source) or second_format(source)
        if node_format:
            tree = read_tree(source, level, node_format).tree
            if not _shares_subsectors(tree):
                return tree

    return steps.build_tree(level)


def _shares_subsectors(tree: Tree) -> bool:
    """Say whether some subsector has two parents, and so no one shape to draw."""
    children = tree.children()
    subsectors = ~children[children < 0]
    return bool(np.bincount(subsectors, minlength=1).max() > 1)


def _seen_from(source: MapLumps, level: Level, sector: int) -> Flags:
    """Return which sectors one may see. A REJECT that is short or all zero is built afresh."""
    count = level.sector_count
    if not 0 <= sector < count:
        raise MapError(f"it has sectors 0 to {count - 1}. Name one of them with --sector.")

    table = as_bytes(source.data("REJECT"))
    if len(table) < reject_size(count) or not table.any():
        table = as_bytes(steps.build_reject(level))

    return ~hidden_pairs(table, count, sector, np.arange(count))
