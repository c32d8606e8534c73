"""Building or keeping a map's main tree, the one that engines play by."""

from dataclasses import replace

import numpy as np

from nodeforge.core.arrays import NONE
from nodeforge.doom.bsp.efforts import FEWEST_SEGS
from nodeforge.doom.formats.binary import vertex_size
from nodeforge.doom.formats.node_formats import NODE_FORMATS
from nodeforge.doom.model.limits import NEAR_MISS, VANILLA, level_counts, past_vanilla
from nodeforge.doom.pipeline.limits import tree_counts
from nodeforge.doom.pipeline.node_choice import main_formats
from nodeforge.doom.pipeline.notes import notice
from nodeforge.doom.pipeline.original import NewLumps, Original, cannot_keep
from nodeforge.doom.pipeline.stored_trees import NodeLumps, store_in_first_that_fits
from nodeforge.doom.pipeline.trees import Trees
from nodeforge.errors import LumpError
from nodeforge.options import Options, Preferences


def make_main_tree(original: Original, options: Options, trees: Trees) -> NodeLumps:
    """Do as `options.nodes` says."""
    if options.nodes == "keep":
        return _kept(original, options)

    cleared = without_nodes(original)
    if options.nodes == "none":
        return NodeLumps(cleared)

    layouts = main_formats(original, options)

    def store(search: Trees) -> NodeLumps:
        return store_in_first_that_fits(original, search, layouts, cleared)

    nodes = store(trees)
    if options.nodes == "auto" and _just_misses_vanilla(original, nodes):
        nodes = _with_fewest_segs(original, trees) or nodes

    if isinstance(options, Preferences):
        return nodes

    # `nodeforge-zdbsp` compares nothing, so it does not wait for this.
    from nodeforge.doom.pipeline.compare_nodes import held_to_old_tree

    return held_to_old_tree(original, options, nodes, store)


def _kept(original: Original, options: Options) -> NodeLumps:
    try:
        old = original.stored_tree
    except LumpError as error:
        raise cannot_keep("nodes", error) from None

    if options.target != "any" and old.format.name not in ("regular", "console"):
        raise cannot_keep("nodes", f"{options.target} engines cannot load its nodes.")
    return NodeLumps({}, old.format, old.tree)


def without_nodes(original: Original) -> NewLumps:
    """Return the lumps that take the old tree, and its split vertices, out of the map."""
    source = original.source
    if source.format == "udmf":
        return {"ZNODES": None}

    own_bytes = vertex_size(source) * original.level.used_vertex_count
    lumps: NewLumps = {"VERTEXES": source.data("VERTEXES")[:own_bytes]}
    lumps |= dict.fromkeys(("SEGS", "SSECTORS", "NODES"), b"")
    if source.is_console:
        lumps["LEAFS"] = b""
    return lumps


def _just_misses_vanilla(original: Original, nodes: NodeLumps) -> bool:
    """Tell whether regular nodes pass vanilla's limits by so little that a search may help."""
    if nodes.format != NODE_FORMATS["regular"]:
        return False

    counts = level_counts(original.level) | tree_counts(original, nodes)
    worst_share = max(count / VANILLA[name] for name, count in counts.items())
    if not 1 < worst_share < NEAR_MISS:
        return False

    # Every side needs a seg, however good the tree is.
    sides = np.count_nonzero(original.level.side_sectors != NONE)
    return bool(sides <= VANILLA["segs"])


def _with_fewest_segs(original: Original, trees: Trees) -> NodeLumps | None:
    """Search again for size alone. Return the result if vanilla can load it."""
    harder = replace(trees, tuning=FEWEST_SEGS)
    regular = [NODE_FORMATS["regular"]]
    nodes = store_in_first_that_fits(original, harder, regular, without_nodes(original))
    if past_vanilla(tree_counts(original, nodes)):
        return None

    found = notice("a longer search brought the tree within vanilla's limits.")
    return nodes._replace(notes=nodes.notes + found)
