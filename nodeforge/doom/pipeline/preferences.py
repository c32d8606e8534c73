"""Settling an editor's one set of options for a particular map."""

from dataclasses import replace

from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import main_format
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import reject_size
from nodeforge.options import NodesChoice, Preferences


def settled(options: Preferences, source: MapLumps, level: Level) -> Preferences:
    """Drop the choices that this map cannot take, as ZDBSP does, instead of failing it."""
    has_full_reject = len(source.data("REJECT")) == reject_size(level.sector_count)
    if options.reject == "keep" and not has_full_reject:
        options = replace(options, reject="empty")

    keeps_nodes = options.nodes == "keep" and main_format(source) is not None

    # A UDMF map gets its nodes, and no lump that it did not have.
    if source.format == "udmf":
        nodes: NodesChoice = "keep" if keeps_nodes else options.udmf_nodes
        reject = options.reject if "REJECT" in source.own else "auto"
        return replace(options, nodes=nodes, gl="auto", blockmap="auto", reject=reject)

    if source.is_console:
        return replace(options, nodes="keep" if keeps_nodes else "auto", gl="auto")

    if options.nodes == "keep" and not keeps_nodes:
        return replace(options, nodes="none")
    return options
