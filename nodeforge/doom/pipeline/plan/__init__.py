"""Deciding what to build for a map. No later stage reads the options.

The plan comes in two steps, since what BLOCKMAP and REJECT need under `--repair` depends on which
engines can load the map's tree.
"""

from dataclasses import replace

from nodeforge.doom.formats.node_formats import main_format
from nodeforge.doom.model.limits import reject_size
from nodeforge.doom.pipeline.context import Context, Editor
from nodeforge.doom.pipeline.goals import Finish, Made, TablePlan, TreePlan
from nodeforge.doom.pipeline.plan import rebuild
from nodeforge.doom.play.state import MapState
from nodeforge.options import NodesChoice, Options, named_lumps


def plan_trees(old: MapState, options: Options, context: Context) -> TreePlan:
    """Plan the main tree and the GL tree."""
    if context.editor:
        options = _as_zdbsp_would(old, options, context.editor)
        return rebuild.plan_trees(old, options, for_editor=True)

    if options.repair or _is_played(old, options, context) or context.lights_of(old.source):
        from nodeforge.doom.pipeline.plan import keep  # a rebuild need not wait for its checks

        plan = keep.plan_trees(old, options, context)
    else:
        plan = rebuild.plan_trees(old, options)
    return plan._replace(warns_of_views=options.target == "vanilla")


def plan_tables(old: MapState, options: Options, context: Context, nodes: Made) -> TablePlan:
    """Plan BLOCKMAP and REJECT, now that the map has its main tree."""
    if options.repair:
        from nodeforge.doom.pipeline.plan import repair

        return repair.plan_tables(old, options, nodes, _is_played(old, options, context))

    if context.editor:
        options = _as_zdbsp_would(old, options, context.editor)
    elif _is_played(old, options, context):
        from nodeforge.doom.pipeline.plan import keep

        return keep.plan_tables(old, options, context, nodes)
    return rebuild.plan_tables(old, options, context)


def plan_finish(old: MapState, options: Options, context: Context) -> Finish:
    """Plan what is done with the map once it has its lumps."""
    return Finish(
        trims=tuple(options.trim),
        must_fit_vanilla=options.target == "vanilla",
        is_repair=options.repair or _is_left_for_demos(old, options, context),
        floors=options.floors,
        effects=options.effects,
        figures=context.editor is None,
        old_figures=context.editor is None and context.old_figures,
        lights=context.lights_of(old.source),
    )


def _is_played(old: MapState, options: Options, context: Context) -> bool:
    """Tell whether a demo that is to be heeded can reach the map."""
    is_heeded = not options.ignore_demos and context.editor is None
    return is_heeded and old.source.name in context.played


def _is_left_for_demos(old: MapState, options: Options, context: Context) -> bool:
    """Tell whether the map is in a demo's reach, and nothing is asked of it but to work."""
    asks_for_more = named_lumps(options) or options.floors or options.target != "any"
    if asks_for_more or not _is_played(old, options, context):
        return False

    from nodeforge.doom.pipeline.plan import keep

    return bool(keep.spared_for_demos(old, options, context))


def _as_zdbsp_would(old: MapState, options: Options, editor: Editor) -> Options:
    """Drop those of an editor's choices that this map cannot take, instead of failing it."""
    source = old.source
    has_full_reject = len(source.data("REJECT")) == reject_size(old.level.sector_count)
    if options.reject == "keep" and not has_full_reject:
        # ZDBSP would write an empty lump, which blinds monsters in engines that play binary maps.
        options = replace(options, reject="empty" if source.format == "udmf" else "zero")

    keeps_nodes = options.nodes == "keep" and main_format(source) is not None

    # A UDMF map gets its nodes, and no lump that it did not have.
    if source.format == "udmf":
        nodes: NodesChoice = "keep" if keeps_nodes else editor.udmf_nodes
        reject = options.reject if "REJECT" in source.own else "auto"
        return replace(options, nodes=nodes, gl="auto", blockmap="auto", reject=reject)

    if source.is_console:
        return replace(options, nodes="keep" if keeps_nodes else "auto", gl="auto")

    if options.nodes == "keep" and not keeps_nodes:
        return replace(options, nodes="none")
    return options
