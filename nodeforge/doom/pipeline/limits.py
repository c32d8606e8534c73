"""Holding a built map to the limits of the engines that it is for."""

from collections.abc import Mapping

from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import CONSOLE
from nodeforge.doom.formats.read_nodes import StoredTree, read_tree
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import VANILLA, past_vanilla
from nodeforge.doom.pipeline.original import Original
from nodeforge.doom.pipeline.stored_trees import NodeLumps
from nodeforge.errors import LimitError
from nodeforge.options import Options


class PastVanillaError(LimitError):
    """A map that passes some of vanilla's limits, which `limits` names."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        super().__init__(f"too large for vanilla: {', '.join(past_vanilla(counts))}.")
        self.limits = [name for name, count in counts.items() if count > VANILLA[name]]


def tree_counts(original: Original, nodes: NodeLumps) -> dict[str, int]:
    """Return the counts of a stored tree that engines have limits on."""
    if nodes.tree is None:
        return {}
    return {
        "segs": nodes.tree.seg_count,
        "subsectors": nodes.tree.subsector_count,
        "vertices": original.vertex_count_with(nodes.lumps),
    }


def stored_counts(stored: StoredTree) -> dict[str, int]:
    """Return the same counts for a tree that was read from lumps."""
    return {
        "segs": stored.tree.seg_count,
        "subsectors": stored.tree.subsector_count,
        "vertices": stored.vertex_count,
    }


def hold_to_limits(
    result: MapLumps, level: Level, counts: Mapping[str, int], options: Options
) -> list[str]:
    """Return the limits of vanilla's that a built map passes. Fail if it has to keep them."""
    if result.format == "udmf":
        return []
    passed = past_vanilla(counts)

    if result.is_console and options.nodes != "none":
        from nodeforge.doom.checks.consoles import past_console  # few maps are for consoles

        walls = read_tree(result, level, CONSOLE)
        problems = passed + past_console(result, level, walls)
        if problems:
            remedy = "Simplify the map."
            if "sidedefs" not in options.trim and "sidedefs" in " ".join(problems).lower():
                remedy = "Try --trim sidedefs, or simplify the map."
            raise LimitError(f"too large for the console: {'; '.join(problems)}. {remedy}")

    if passed and options.target == "vanilla":
        raise PastVanillaError(counts)
    return passed
