"""The way through one map. docs/architecture.md draws it, with every retry.

Each stage is given the map as it came and what earlier stages made, and returns its own lumps with
its messages. Nothing is changed in place, so a map that fails stays as it was.
"""

import functools
import time

from nodeforge.core.threads import Threads
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.derive import derive_tree
from nodeforge.doom.pipeline.encode_tables import hiding_as_before, make_blockmap, make_reject
from nodeforge.doom.pipeline.encode_trees import encode_gl, encode_nodes
from nodeforge.doom.pipeline.finish import Built, Outcome, failed, finish, skipped
from nodeforge.doom.pipeline.notes import about_the_lines
from nodeforge.doom.pipeline.plan import plan_finish, plan_tables, plan_trees
from nodeforge.doom.pipeline.trial import Trial
from nodeforge.doom.play.state import MapState
from nodeforge.errors import LimitError
from nodeforge.options import Options


def _build(source: MapLumps, options: Options, context: Context, threads: Threads) -> Outcome:
    level = read_level(source)
    if level is None:
        return skipped(source)
    level = level.with_optional_effects(options.effects)
    old = MapState(source, level, options.polyobjects)

    # This refuses lines that are too tangled, so it comes before any search.
    line_notes = tuple(about_the_lines(level))

    # The main tree.
    trees = plan_trees(old, options, context)
    tree_trial = Trial(old, trees.nodes)
    for attempt in tree_trial:
        if attempt.follows:
            from nodeforge.doom.pipeline.follow import follow_old_tree  # only a rebuild needs it

            found = follow_old_tree(tree_trial.old, tree_trial.latest, threads)
        elif attempt.relief_rounds:
            from nodeforge.doom.pipeline.relief import relieve  # few builds wait for it

            found = relieve(old, tree_trial.latest.made, attempt.relief_rounds, threads)
        else:
            found = derive_tree(level, attempt.tuning, threads, old.polyobject_numbering)
        if found:
            tree_trial.judge(encode_nodes(old, found, attempt))
    nodes = tree_trial.result()
    if trees.warns_of_views:
        from nodeforge.doom.pipeline.relief import overflow_warnings

        nodes = nodes.noting(*overflow_warnings(old, nodes, threads))

    # One search serves the GL tree and sight too.
    tables = plan_tables(old, options, context, nodes)
    derived = nodes.derived
    if derived is None and (trees.gl.formats or tables.needs_sight):
        derived = derive_tree(level, trees.tuning, threads, old.polyobject_numbering)
    gl = encode_gl(old, trees.gl, nodes, derived, threads)

    blockmap_trial = Trial(old, tables.blockmap)
    for style in blockmap_trial:
        blockmap_trial.judge(make_blockmap(old, style, old.vertex_count_with(gl.lumps)))
    blockmap = blockmap_trial.result()

    reject_trial = Trial(old, tables.reject)
    derived = gl.derived or derived
    played = None if nodes.lumps else nodes.tree
    for table in reject_trial:
        if table.kind == "as-before":
            reject_trial.judge(hiding_as_before(old, reject_trial.latest.made))
        else:
            reject_trial.judge(make_reject(old, table, derived, played, context, threads))
    reject = reject_trial.result()

    plan_notes = trees.notes + tables.notes
    built = Built(nodes, gl, blockmap, reject, line_notes, plan_notes, trees.gl.apart)
    return finish(old, built, plan_finish(old, options, context))


def build_map(options: Options, context: Context, source: MapLumps, threads: Threads) -> Outcome:
    """Build one map. A failure comes back in the report, so that other maps' work goes on."""
    start = time.perf_counter()
    try:
        try:
            outcome = _build(source, options, context, threads)
        except LimitError as error:
            if options.target != "vanilla" or source.is_console:
                raise
            from nodeforge.doom.pipeline.plan.remedies import with_remedy  # few maps fail so

            fits = functools.partial(_fits, source, context, threads)
            raise with_remedy(error, options, fits) from None
    except Exception as error:
        outcome = failed(source, error)

    outcome.report.seconds = round(time.perf_counter() - start, 4)
    return outcome


def _fits(source: MapLumps, context: Context, threads: Threads, options: Options) -> bool:
    try:
        _build(source, options, context, threads)
    except LimitError:
        return False
    return True
