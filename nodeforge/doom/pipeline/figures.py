"""A map's figures before and after its build, for the report."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from nodeforge.core.arrays import Buffer
from nodeforge.doom.checks.stops import overfull_tables
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import NodeFormat, main_format
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import extent_counts, level_counts, past_vanilla, reject_size
from nodeforge.doom.model.polyobjects import find_polyobjects, shared_subsectors
from nodeforge.doom.model.reject import count_visible
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.encode_tables import OFFSET
from nodeforge.doom.pipeline.goals import Made
from nodeforge.doom.play.engines import engines_that_load, facts_of
from nodeforge.doom.play.state import MapState
from nodeforge.errors import LimitError

Figures = dict[str, Any]
"""The keys are listed in the manual. A figure of a lump that is not there is None."""


class _Nodes(NamedTuple):
    layout: NodeFormat | None = None
    tree: Tree | None = None
    counts: Mapping[str, int] = {}


class _Blocks(NamedTuple):
    blockmap: Blockmap | None = None
    counts: Mapping[str, int] = {}


def figures_before(old: MapState) -> Figures:
    """Return the figures of the lumps that the map came with."""
    sidedefs = old.level.sidedef_count
    return _figures(old.source, old.level, _old_nodes(old), _old_blocks(old), sidedefs)


def figures_after(
    old: MapState, result: MapLumps, nodes: Made, blockmap: Made, sidedefs: int
) -> Figures:
    """Return the figures of the new lumps, and of the old ones where those stay."""
    tree = _Nodes(nodes.layout, nodes.tree, nodes.counts) if nodes.lumps else _old_nodes(old)
    blocks = _Blocks(blockmap.blockmap, blockmap.counts) if blockmap.lumps else _old_blocks(old)
    return _figures(result, old.level, tree, blocks, sidedefs)


def mean_depth(tree: Tree) -> float:
    return round(tree.total_depth / tree.subsector_count, 3)


def _old_nodes(old: MapState) -> _Nodes:
    stored = old.tree
    return _Nodes(stored.format, stored.tree, stored.counts) if stored else _Nodes()


def _old_blocks(old: MapState) -> _Blocks:
    stored = old.blockmap
    return _Blocks(stored.blockmap, {OFFSET: stored.last_offset}) if stored else _Blocks()


def _figures(
    source: MapLumps, level: Level, nodes: _Nodes, blocks: _Blocks, sidedefs: int
) -> Figures:
    blockmap = blocks.blockmap
    counts = {**level_counts(level), "sidedefs": sidedefs, **nodes.counts, **blocks.counts}
    counts |= extent_counts(level, blockmap.origin if blockmap else None)
    counts |= overfull_tables(source, level)

    leading_zeros = not blockmap or blockmap.leading_zeros
    shared = nodes.tree is not None and _has_shared_polyobjects(level, nodes.tree)
    facts = facts_of(source, level, nodes.layout, counts, leading_zeros, shared)
    facts = facts._replace(
        damaged_nodes=nodes.layout is None and main_format(source) is not None,
        damaged_blockmap=blockmap is None,
    )

    reject = source.data("REJECT")
    return {
        "nodes": nodes.layout.name if nodes.layout else "",
        **{name: counts.get(name) for name in ("segs", "subsectors", "vertices")},
        "mean_depth": mean_depth(nodes.tree) if nodes.tree else None,
        "blockmap_bytes": len(source.data("BLOCKMAP")),
        "blockmap_offset": counts.get(OFFSET),
        "reject_bytes": len(reject),
        "visible_pairs": _visible_pairs(reject, level.sector_count),
        "limits_passed": [] if source.format == "udmf" else past_vanilla(counts),
        "engines": engines_that_load(facts),
    }


def without_vanilla(figures: Figures, passed: list[str]) -> Figures:
    """Return a map's figures, given that its WAD passes some limits of vanilla's."""
    if not figures:
        return figures

    engines = [name for name in figures["engines"] if name != "vanilla"]
    return figures | {"engines": engines, "limits_passed": figures["limits_passed"] + passed}


def _has_shared_polyobjects(level: Level, tree: Tree) -> bool:
    """Tell whether two polyobjects may be in one subsector, whatever `--polyobjects` was."""
    try:
        polyobjects, _ = find_polyobjects(level, "auto")
    except LimitError:
        return True  # they are too many to look at, so nothing has parted them
    return bool(shared_subsectors(tree, polyobjects))


def _visible_pairs(reject: Buffer, sector_count: int) -> int | None:
    size = reject_size(sector_count)
    if size == 0 or len(reject) < size:
        return None
    return count_visible(reject[:size], sector_count)
