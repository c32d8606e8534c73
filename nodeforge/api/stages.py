"""The stages one at a time, for a program that has its geometry in memory."""

import numpy as np
from numpy.typing import NDArray

from nodeforge.api.blockmap import Blockmap
from nodeforge.api.level import Level
from nodeforge.api.tree import Tree
from nodeforge.arguments import require_type
from nodeforge.doom.blockmap import build as blockmaps
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.model import level as inner
from nodeforge.doom.model.limits import MAX_TABLE
from nodeforge.doom.model.reject import unpack_seen
from nodeforge.doom.pipeline import steps
from nodeforge.doom.pipeline.derive import closed_tree
from nodeforge.errors import LimitError
from nodeforge.options import Effort


def build_tree(
    level: Level, *, closed: bool = False, effort: Effort = "normal", jobs: int | None = 1
) -> Tree:
    """Build the level's BSP tree, with split vertices exact to 1/65536 of a unit.

    With `closed`, minisegs make each subsector a clockwise loop, and segs have partners.
    """
    geometry = _inner(level)
    map_format = level._origin.format if isinstance(level._origin, MapLumps) else ""
    derived = steps.search(geometry, effort, jobs, map_format)
    return Tree(closed_tree(geometry, derived) if closed else derived.exact, level, derived)


def build_blockmap(level: Level) -> Blockmap:
    """List every line in each 128-unit block that it touches."""
    return Blockmap(blockmaps.build_blockmap(_inner(level)))


def build_reject(level: Level, *, jobs: int | None = 1) -> bytes:
    """Compute full sight. Bit `looker x sectors + target`, low bit first, is set if hidden."""
    return steps.build_reject(_inner(level), jobs=jobs)


def build_sight(level: Level, *, jobs: int | None = 1) -> NDArray[np.bool_]:
    """Compute full sight as a square table, in which `[looker, target]` is True if in view."""
    count = _inner(level).sector_count
    if count * count > MAX_TABLE:
        raise LimitError(
            f"a table for {count:,} sectors would pass 1 GiB. Use build_reject.",
            "sight-too-large",
            sectors=count,
        )
    return unpack_seen(build_reject(level, jobs=jobs), count)


def _inner(level: Level) -> inner.Level:
    require_type("level", level, Level, "a Level")
    return level._level
