"""A map's figures before and after its build, for the report."""

import contextlib
from typing import Any, NamedTuple

from nodeforge.core.arrays import Buffer
from nodeforge.doom.checks.engines import engines_that_load, facts_of
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import NodeFormat, main_format
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import extent_counts, level_counts, past_vanilla, reject_size
from nodeforge.doom.model.reject import count_visible
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.original import Original
from nodeforge.errors import LumpError

Figures = dict[str, Any]
"""The keys are listed in docs/archives.md. A figure of a lump that is not there is None."""


class Measured(NamedTuple):
    """What has been read from a map's built lumps, or was known when they were made."""

    layout: NodeFormat | None  # of the main tree
    tree: Tree | None
    vertex_count: int | None
    blockmap_offset: int | None  # None if BLOCKMAP is empty or cannot be read
    blockmap_origin: tuple[int, int] | None
    leading_zeros: bool
    sidedef_count: int


def measure_original(original: Original) -> Measured:
    """Read whatever can be read of the lumps that the map came with."""
    sidedef_count = original.level.sidedef_count
    offset = origin = None
    zeros = True
    with contextlib.suppress(LumpError):
        offset = original.stored_blockmap.last_offset
        origin = original.stored_blockmap.blockmap.origin
        zeros = original.stored_blockmap.blockmap.leading_zeros

    try:
        stored = original.stored_tree
    except LumpError:
        return Measured(None, None, None, offset, origin, zeros, sidedef_count)
    return Measured(
        stored.format, stored.tree, stored.vertex_count, offset, origin, zeros, sidedef_count
    )


def figures_of(source: MapLumps, level: Level, measured: Measured) -> Figures:
    """Return the figures of one state of a map."""
    tree = measured.tree
    blockmap = source.data("BLOCKMAP")
    reject = source.data("REJECT")
    sizes = {
        "segs": tree.seg_count if tree else None,
        "subsectors": tree.subsector_count if tree else None,
        "vertices": measured.vertex_count,
    }

    counts = level_counts(level) | sizes | {"blockmap offset": measured.blockmap_offset}
    counts["sidedefs"] = measured.sidedef_count
    counts |= extent_counts(level, measured.blockmap_origin)
    known = {name: count for name, count in counts.items() if count is not None}
    facts = facts_of(source, level, measured.layout, known, measured.leading_zeros)
    facts = facts._replace(
        damaged_nodes=measured.layout is None and main_format(source) is not None,
        damaged_blockmap=measured.blockmap_offset is None,
    )

    return {
        "nodes": measured.layout.name if measured.layout else "",
        **sizes,
        "mean_depth": mean_depth(tree) if tree else None,
        "blockmap_bytes": len(blockmap),
        "blockmap_offset": measured.blockmap_offset,
        "reject_bytes": len(reject),
        "visible_pairs": _visible_pairs(reject, level.sector_count),
        "limits_passed": [] if source.format == "udmf" else past_vanilla(known),
        "engines": engines_that_load(facts),
    }


def mean_depth(tree: Tree) -> float:
    return round(tree.total_depth / tree.subsector_count, 3)


def _visible_pairs(reject: Buffer, sector_count: int) -> int | None:
    size = reject_size(sector_count)
    if size == 0 or len(reject) < size:
        return None
    return count_visible(reject[:size], sector_count)
