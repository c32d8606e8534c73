"""Drawing one map to a file."""

from pathlib import Path
from typing import Any

import numpy as np

from nodeforge.batch.archive import Walk
from nodeforge.containers.disk import read_companion, read_file
from nodeforge.core.arrays import Buffer
from nodeforge.doom.checks.map import check_map
from nodeforge.doom.formats.blockmap import read_blockmap
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import main_format, second_format
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import reject_size
from nodeforge.doom.model.reject import as_bytes, hidden_pairs
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.pipeline import steps
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.wad import maps_in, named_by
from nodeforge.draw import layers
from nodeforge.draw.sheet import new_axes, save
from nodeforge.errors import FileError, LumpError, MapError, UsageError


def draw(path: Path, name: str | None, output: Path, show: str, sector: int) -> None:
    """Draw the map's own lumps, or freshly built ones where it has none that can be used."""
    source = _find_map(path, name)
    try:
        level = read_level(source)
        if level is None:
            raise MapError("it has no linedefs to draw. Name another map.")
        axes = new_axes(*(edge / UNIT for edge in level.bounds))
        caption = _draw_layer(axes, source, level, show, sector)
    except MapError as error:
        raise MapError(f"{path}: {source.name}: {error}") from None
    layers.draw_lines(axes, level)
    save(axes, source.name, caption, level.line_count >= 3000, output)


def _find_map(path: Path, name: str | None) -> MapLumps:
    maps: list[MapLumps] = []

    def visit(_: str, data: Buffer, context: Context) -> None:
        maps.extend(named_by(context, maps_in(data, context.gwa)))

    try:
        Walk(visit).file(str(path), read_file(path), Context(gwa=read_companion(path, ".gwa")))
    except FileError as error:
        raise FileError(f"{path}: {error}") from None
    for each in maps:
        if (name or each.name).upper() == each.name.upper():
            return each
    raise UsageError(f"{path}: no such map. It has: {', '.join(m.name for m in maps) or 'none'}.")


def _tree_of(source: MapLumps, level: Level) -> Tree:
    try:
        if layout := main_format(source) or second_format(source):
            tree = read_tree(source, level, layout).tree
            if np.bincount(~tree.children()[tree.children() < 0], minlength=1).max() <= 1:
                return tree
    except LumpError:
        pass
    return steps.build_tree(level)


def _draw_layer(axes: Any, source: MapLumps, level: Level, show: str, sector: int) -> str:
    if show == "blockmap":
        try:
            blockmap = read_blockmap(source.data("BLOCKMAP"), level.line_count).blockmap
        except LumpError:
            blockmap = steps.build_blockmap(level)
        return layers.draw_blockmap(axes, blockmap)
    tree, size = _tree_of(source, level), level.sector_count
    if show == "findings":
        return layers.draw_findings(axes, level, tree, check_map(source).findings)
    if show == "tree":
        return layers.draw_tree(axes, level, tree)
    if not 0 <= sector < size:
        raise MapError(f"it has sectors 0 to {size - 1}. Name one of them with --sector.")
    table = as_bytes(source.data("REJECT"))
    if len(table) < reject_size(size) or not table.any():
        table = as_bytes(steps.build_reject(level))
    seen = ~hidden_pairs(table, size, sector, np.arange(size))
    return layers.draw_sight(axes, level, tree, sector, seen)
