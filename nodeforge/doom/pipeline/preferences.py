"""Settling an editor's one set of options for a particular map."""

from dataclasses import replace

from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import main_format
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import reject_size
from nodeforge.options import Preferences


def settled(options: Preferences, source: MapLumps, level: Level) -> Preferences:
    """Like ZDBSP, keep only what is there to keep, and give UDMF nothing but its nodes."""
    keeps_nodes = options.nodes == "keep" and main_format(source) is not None
    if options.reject == "keep" and len(source.data("REJECT")) != reject_size(level.sector_count):
        options = replace(options, reject="empty")
    if source.format == "udmf":
        reject = options.reject if "REJECT" in source.own else "auto"
        nodes = "keep" if keeps_nodes else options.udmf_nodes
        return replace(options, nodes=nodes, gl="auto", blockmap="auto", reject=reject)
    if source.is_console:
        return replace(options, nodes="keep" if keeps_nodes else "auto", gl="auto")
    return (
        replace(options, nodes="none") if options.nodes == "keep" and not keeps_nodes else options
    )
