"""The stages one at a time, on inner levels. The public functions wrap these."""

from nodeforge.arguments import require_choice
from nodeforge.core.threads import threads_for
from nodeforge.doom.blockmap import build as blockmaps
from nodeforge.doom.bsp.efforts import EFFORTS
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import MAX_TABLE, reject_size
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.trees import Trees, tuning_for
from nodeforge.doom.reject.lumps import into_reject
from nodeforge.doom.reject.safety import opaque_lines, sector_sight
from nodeforge.errors import LimitError


def search(level: Level, effort: str, jobs: int | None, map_format: str = "") -> Trees:
    """Set up the search for partitions that a build would make."""
    require_choice("effort", effort, EFFORTS)
    return Trees(level, threads_for(jobs), tuning_for(effort, map_format))


def build_tree(
    level: Level, *, closed: bool = False, effort: str = "normal", jobs: int | None = 1
) -> Tree:
    """Build the level's BSP tree, with split vertices exact to 1/65536 of a unit.

    With `closed`, minisegs make each subsector a clockwise loop, and segs have partners.
    """
    trees = search(level, effort, jobs)
    return trees.closed if closed else trees.exact


def build_blockmap(level: Level) -> Blockmap:
    """List every line in each 128-unit block that it touches."""
    return blockmaps.build_blockmap(level)


def build_reject(level: Level, *, jobs: int | None = 1) -> bytes:
    """Compute full sight. Bit `looker x sectors + target`, low bit first, is set if hidden."""
    trees = Trees(level, threads_for(jobs))
    if reject_size(level.sector_count) > MAX_TABLE:
        raise LimitError(f"REJECT for {level.sector_count:,} sectors would pass 1 GiB.")

    sight = sector_sight(level, trees.closed, opaque_lines(level), trees.exact, trees.threads)
    return into_reject(sight.table).tobytes()
