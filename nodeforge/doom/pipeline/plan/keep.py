"""Which old lumps stay because something else depends on them: a demo, or baked lights.

Both give way to an option that says what a lump is to be, but for that lump alone.
"""

from dataclasses import replace

from nodeforge.doom.checks.blocks import check_blockmap
from nodeforge.doom.formats.node_formats import NODE_FORMATS, main_format, second_format
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.limits import VANILLA, past_vanilla
from nodeforge.doom.model.messages import message
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.encode_tables import OFFSET
from nodeforge.doom.pipeline.encode_trees import without_nodes
from nodeforge.doom.pipeline.goals import GlGoal, Made, TablePlan, TreePlan
from nodeforge.doom.pipeline.plan import rebuild, repair
from nodeforge.doom.play.fit import is_built_for
from nodeforge.doom.play.loading import read_loadable_tree
from nodeforge.doom.play.state import MapState
from nodeforge.errors import LumpError
from nodeforge.options import Options, named_lumps


def plan_trees(old: MapState, options: Options, context: Context) -> TreePlan:
    """Plan both trees of a map that is to be repaired, is in a demo's reach, or has lights."""
    if options.repair:
        plan = repair.plan_trees(old, options)
    elif "nodes" not in spared_for_demos(old, options, context):
        plan = rebuild.plan_trees(old, options)
    elif "gl" in named_lumps(options) and old.tree:
        plan = rebuild.plan_trees(old, replace(options, nodes="keep"))
    else:
        plan = repair.plan_trees(old, options)

    # If the plan builds neither tree, the lights have nothing to add to it.
    lights = context.lights_of(old.source)
    if lights and (plan.nodes.attempts or plan.gl.action == "build"):
        return _with_lit_tree_kept(old, options, plan, lights)
    return plan


def plan_tables(old: MapState, options: Options, context: Context, nodes: Made) -> TablePlan:
    """Plan BLOCKMAP and REJECT: as a repair would where they are spared, and else as usual."""
    spared = spared_for_demos(old, options, context)
    if not spared:
        return rebuild.plan_tables(old, options, context)

    # Each plan is asked only about its own lumps, so that it neither examines nor fails the other.
    for_rebuild = options
    for_repair = options
    if "BLOCKMAP" in spared:
        for_rebuild = replace(for_rebuild, blockmap="regular")
    else:
        for_repair = replace(options, blockmap="auto", blockmap_style="exact")
    if "REJECT" in spared:
        for_rebuild = replace(for_rebuild, reject="zero", rmb=None)

    plan = rebuild.plan_tables(old, for_rebuild, context)
    repaired = repair.plan_tables(old, for_repair, nodes, has_demos=True)
    if "BLOCKMAP" in spared:
        plan = plan._replace(blockmap=repaired.blockmap, notes=plan.notes + repaired.notes)
    if "REJECT" in spared:
        plan = plan._replace(reject=repaired.reject)

    why = message("demo-in-reach", demo=context.played[old.source.name], lumps=spared)
    return plan._replace(notes=(why, *plan.notes))


# Demos


def spared_for_demos(old: MapState, options: Options, context: Context) -> list[str]:
    """List which of "nodes", "BLOCKMAP" and "REJECT" are only to be repaired."""
    if options.ignore_demos or old.source.name not in context.played or not _is_built(old):
        return []

    named = named_lumps(options)
    spared = []
    if "nodes" not in named and _options_allow_nodes(old, options):
        spared.append("nodes")
    if "blockmap" not in named and _target_loads_blockmap(old, options):
        spared.append("BLOCKMAP")
    if "reject" not in named:
        spared.append("REJECT")
    return spared


def _is_built(old: MapState) -> bool:
    """Tell whether a demo can have been recorded on the map's lumps, or on some of them."""
    if old.tree:
        return True

    # Ports build their own nodes, but play by a BLOCKMAP. An editor may have left a stale one.
    if old.blockmap:
        _, missing = check_blockmap(old.source, old.level, old.blockmap.blockmap)
        return not missing
    return main_format(old.source) is not None


def _options_allow_nodes(old: MapState, options: Options) -> bool:
    """Tell whether the old nodes, if they load, suit the target and leave room for the GL tree."""
    if old.tree is None:
        return True

    layout = old.tree.format
    if options.target != "any" and layout.name not in ("regular", "console"):
        return False
    if options.target == "vanilla" and past_vanilla(old.tree.counts):
        return False

    # A GL stream takes SSECTORS, or a UDMF map's one place for nodes.
    gl = NODE_FORMATS.get(options.gl)
    return not (gl and gl.is_gl_stream) or layout.is_open_stream


def _target_loads_blockmap(old: MapState, options: Options) -> bool:
    stored = old.blockmap
    if stored is None or options.target == "any":
        return True

    is_too_long = options.target == "vanilla" and stored.last_offset > VANILLA[OFFSET]
    return stored.format == "regular" and not is_too_long


# Baked lights


def _with_lit_tree_kept(old: MapState, options: Options, plan: TreePlan, lights: str) -> TreePlan:
    """Keep the tree whose segs and subsectors the lights number, if it is still the map's tree."""
    may_keep_main = (
        options.nodes == "auto"
        and _options_allow_nodes(old, options)
        and old.tree is not None
        and is_built_for(old.level, old.tree)
    )
    kept = rebuild.plan_trees(old, replace(options, nodes="keep")) if may_keep_main else plan
    notes = (*plan.notes, message("lights-kept", lump=lights))

    # LIGHTMAP numbers the subsectors of a UDMF map's only tree.
    if old.source.format == "udmf":
        return kept._replace(notes=notes) if may_keep_main else plan

    # LM_MAPxx numbers the GL tree, which may use the split vertices of the main one.
    if options.gl != "auto" or options.gwa or options.pvs:
        return plan
    stays = may_keep_main or options.nodes == "keep"
    gl_tree = _gl_tree(old if stays else old.with_lumps(without_nodes(old)))
    if gl_tree is None or not is_built_for(old.level, gl_tree):
        return plan
    return kept._replace(gl=GlGoal("leave"), notes=notes)


def _gl_tree(state: MapState) -> StoredTree | None:
    """Return the tree in the map's GL lumps, if engines load it."""
    layout = second_format(state.source)
    if layout is None or layout.home != "gl":
        return None
    try:
        return read_loadable_tree(state.source, state.level, layout)
    except LumpError:
        return None
