"""The stages one at a time, for the public functions and for pictures."""

from typing import cast

from nodeforge.arguments import require_choice
from nodeforge.core.threads import threads_for
from nodeforge.doom.bsp.efforts import EFFORTS
from nodeforge.doom.checks.clashes import refuse_tangled
from nodeforge.doom.formats.gl_lumps import with_gl_marked
from nodeforge.doom.formats.maps import MapLumps, with_built
from nodeforge.doom.formats.node_formats import NodeFormat
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import MAX_TABLE, reject_size
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.derive import (
    Derived,
    closed_tree,
    derive_sight,
    derive_tree,
    tuning_for,
)
from nodeforge.doom.pipeline.encode_trees import encode_tree, without_nodes
from nodeforge.doom.pipeline.plan.formats import main_formats
from nodeforge.doom.play.state import MapState
from nodeforge.doom.reject.lumps import into_reject
from nodeforge.errors import LimitError, MapError
from nodeforge.options import NodesChoice, Options

_TREE_LUMPS = ("VERTEXES", "SEGS", "SSECTORS", "NODES", "LEAFS", "ZNODES")


def search(level: Level, effort: str, jobs: int | None, map_format: str = "") -> Derived:
    """Make the search for partitions that a build would make."""
    require_choice("effort", effort, EFFORTS)
    refuse_tangled(level)
    return derive_tree(level, tuning_for(effort, map_format), threads_for(jobs))


def build_tree(
    level: Level, *, closed: bool = False, effort: str = "normal", jobs: int | None = 1
) -> Tree:
    """Build the level's BSP tree. With `closed`, minisegs make each subsector a loop."""
    derived = search(level, effort, jobs)
    return closed_tree(level, derived) if closed else derived.exact


def build_reject(level: Level, *, jobs: int | None = 1) -> bytes:
    """Compute full sight. Bit `looker x sectors + target`, low bit first, is set if hidden."""
    threads = threads_for(jobs)
    if reject_size(level.sector_count) > MAX_TABLE:
        text = f"REJECT for {level.sector_count:,} sectors would pass 1 GiB."
        raise LimitError(text, "reject-too-large", sectors=level.sector_count)

    refuse_tangled(level)
    derived = derive_tree(level, threads=threads)
    return into_reject(derive_sight(level, derived, derived.exact, threads).table).tobytes()


def tree_lumps(old: MapState, derived: Derived, layout: NodeFormat) -> dict[str, bytes]:
    """Return every lump that changes if the map gets this tree, the emptied ones too."""
    source = old.source
    if layout.home != "gl":
        formats = main_formats(old, Options(nodes=cast(NodesChoice, layout.name)))
        lumps = encode_tree(old, derived, formats, without_nodes(old)).lumps
        return {name: bytes(data) for name, data in lumps.items() if data is not None}

    if source.is_console or source.format == "udmf":
        text = f"a {source.format} map has no place for {layout.label} lumps."
        raise MapError(text, "wrong-format")

    # The marker's checksum is of the map as it stands. A GL_PVS would be of the old tree.
    lumps = encode_tree(old, derived, [layout], dict.fromkeys(source.gl)).lumps
    _, group = with_gl_marked(with_built(source, lumps), apart=True)
    return {lump.name: bytes(lump.data) for lump in group}


def stored_lumps(source: MapLumps, layout: NodeFormat) -> dict[str, bytes]:
    """Return the lumps that hold the map's own tree in this format."""
    if layout.home == "gl":
        lumps = [lump for lump in (source.gl_marker, *source.gl.values()) if lump]
    else:
        lumps = [lump for name, lump in source.own.items() if name in _TREE_LUMPS]
    return {lump.name: bytes(lump.data) for lump in lumps}
