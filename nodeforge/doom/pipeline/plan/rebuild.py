"""The plan that does as the options say. Every attempt that a lump may get is listed here."""

from nodeforge.core.arrays import NONE
from nodeforge.doom.bsp.efforts import FEWEST_SEGS, Tuning
from nodeforge.doom.formats.node_formats import NODE_FORMATS, main_format
from nodeforge.doom.formats.padding import PADDING_NAMES, padded_reject
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.limits import MAX_TABLE, VANILLA, reject_size
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.derive import tuning_for
from nodeforge.doom.pipeline.encode_tables import OFFSET, described
from nodeforge.doom.pipeline.encode_trees import without_nodes
from nodeforge.doom.pipeline.goals import (
    NEAR_VANILLA,
    OVERFLOW,
    PAST_VANILLA,
    UNRELIEVED,
    BlockmapAttempt,
    Codes,
    Goal,
    Made,
    RejectAttempt,
    TablePlan,
    TreeAttempt,
    TreePlan,
)
from nodeforge.doom.pipeline.plan.formats import main_formats, plan_gl
from nodeforge.doom.play.engines import needs_blockmap_lump
from nodeforge.doom.play.state import MapState
from nodeforge.errors import LumpError, MapError, cannot_keep
from nodeforge.options import Options, blockmap_style_of

_FIRST: Codes = frozenset()
_TOO_LARGE = frozenset([OVERFLOW, PAST_VANILLA])
_LOST_BY_SIZE = frozenset(["engine-lost", "limit-passed"])
_LOST_PLACES = frozenset(["thing-moved", "floor-moved"])
_LOST_VIEWS = frozenset(["view-overflow"])
_LOST_MERITS = frozenset(["blockmap-lost", "blockmap-offsets", "blockmap-reach"])

_MAX_FOLLOWS = 10  # each keeps more of the old tree; most maps need one or two

_RELIEF_ROUNDS = {"fast": 8, "normal": 64, "best": 256}  # each takes a few tenths of a second

ABSENT = Made({})
LEFT = Made({}, "kept")  # unexamined


def plan_trees(old: MapState, options: Options, for_editor: bool = False) -> TreePlan:
    tuning = tuning_for(options.effort, old.source.format)
    nodes = _plan_nodes(old, options, tuning, for_editor)
    plan = TreePlan(nodes, plan_gl(old, options, widens=for_editor), tuning)
    if for_editor or options.repair or not nodes.attempts or main_format(old.source) is None:
        return plan

    from nodeforge.doom.play.rules import uncompared  # an unbuilt map need not wait for it

    return plan._replace(notes=tuple(uncompared(old)))


def plan_tables(old: MapState, options: Options, context: Context) -> TablePlan:
    for_editor = context.editor is not None
    has_rmb_rules = bool(context.rules_for(old.source.name))
    blockmap = plan_blockmap(old, options, for_editor)
    return TablePlan(blockmap, _plan_reject(old, options, has_rmb_rules, for_editor))


# Nodes


def _plan_nodes(
    old: MapState, options: Options, tuning: Tuning, for_editor: bool
) -> Goal[TreeAttempt]:
    if options.nodes == "none":
        return Goal("nodes", fallback=Made(without_nodes(old)))
    if options.nodes == "keep":
        return Goal("nodes", fallback=_kept_nodes(old, options))

    # An editor has just changed the map, so its old lumps are no authority.
    compares = not for_editor and old.tree is not None
    is_named = options.nodes != "auto"
    return Goal(
        "nodes",
        _tree_attempts(old, options, tuning, for_editor),
        fallback=_kept_nodes(old, options) if compares and _may_keep(old, options) else None,
        compares=compares,
        accepts=frozenset(["engine-lost"] if is_named else []),  # a format has its engines
    )


def _tree_attempts(
    old: MapState, options: Options, tuning: Tuning, for_editor: bool
) -> list[TreeAttempt]:
    """List the searches to try. After each come the attempts to make it play as the old tree."""
    formats = main_formats(old, options, widens=for_editor)
    plain = TreeAttempt(_FIRST, tuning, formats, trims="segs" in options.trim)
    if not for_editor and old.tree and (old.edits.turns != NONE).any():
        plain = plain._replace(side_angles=old.edits.turns)
    if not for_editor and old.unedited and _may_keep(old, options):
        plain = plain._replace(may_give_up=True)
    searches = [plain]

    # A console's tree has its own limit on a leaf, which the search for size would drop.
    if not old.source.is_console:
        cures = _LOST_BY_SIZE | ({NEAR_VANILLA} if options.nodes == "auto" else set())
        smallest = plain._replace(cures=cures, tuning=FEWEST_SEGS)
        searches.append(smallest)

        if options.target == "vanilla" and not plain.trims:
            searches.append(plain._replace(cures=_TOO_LARGE, trims=True))
            searches.append(smallest._replace(trims=True))

    attempts = []
    for search in searches:
        attempts.append(search)
        if options.target == "vanilla" and not old.source.is_console:
            rounds = _RELIEF_ROUNDS[options.effort]
            attempts += _MAX_FOLLOWS * [search._replace(cures=_LOST_PLACES, follows=True)]
            attempts.append(search._replace(cures=frozenset([UNRELIEVED]), relief_rounds=rounds))

        cures = _LOST_PLACES | _LOST_VIEWS
        attempts += _MAX_FOLLOWS * [search._replace(cures=cures, follows=True)]
    return attempts


def _kept_nodes(old: MapState, options: Options) -> Made:
    stored = old.tree_or_fault
    if isinstance(stored, LumpError):
        raise cannot_keep("nodes", stored)
    if options.target != "any" and stored.format.name not in ("regular", "console"):
        raise cannot_keep("nodes", f"{options.target} engines cannot load its nodes.")

    layout = stored.format
    return Made({}, layout.name, counts=stored.counts, layout=layout, tree=stored.tree)


def _may_keep(old: MapState, options: Options) -> bool:
    """Tell whether the old nodes are something that the options allow."""
    assert old.tree
    layout = old.tree.format
    if options.nodes != "auto":
        return False
    if options.target != "any":
        return layout.name in ("regular", "console")

    # A GL stream takes SSECTORS, so it can stand only beside nodes that do not need that lump.
    gl = NODE_FORMATS.get(options.gl)
    return not (gl and gl.is_gl_stream) or layout.is_open_stream


# BLOCKMAP


def plan_blockmap(old: MapState, options: Options, for_editor: bool) -> Goal[BlockmapAttempt]:
    """Plan the BLOCKMAP. `auto` gives a UDMF map one only if it had one, or an engine needs it."""
    source = old.source
    if options.blockmap == "keep":
        return Goal("blockmap", fallback=_kept_blockmap(old, options))

    is_auto = options.blockmap == "auto"
    name = "regular" if is_auto else options.blockmap
    if name == "xbm1" and source.is_console:
        text = f"a {source.format} map cannot hold {name}. Use --blockmap auto."
        raise MapError(text, "wrong-format")

    # An editor would drop a lump that its configuration does not list.
    is_for_woof = needs_blockmap_lump(old.level.namespace) and not for_editor
    if is_auto and is_for_woof and not source.data("BLOCKMAP"):
        name = "empty"
    elif is_auto and old.goes_without("BLOCKMAP"):
        return Goal("blockmap", fallback=ABSENT)

    # An empty lump is deliberate only in a map that has been built.
    compares = not for_editor and (old.blockmap or old.tree) is not None
    may_keep = compares and is_auto and old.blockmap is not None
    return Goal(
        "blockmap",
        _blockmap_attempts(old, options, name, None if for_editor else _working_grid(old)),
        fallback=_kept_blockmap(old, options) if may_keep else None,
        compares=compares,
        insists=options.blockmap_style not in (None, "exact"),
    )


def _working_grid(old: MapState) -> Blockmap | None:
    """Return the old blockmap if its grid is to be kept, since another origin desyncs demos."""
    if old.blockmap is None:
        return None

    from nodeforge.doom.play.rules import blockmap_worked  # an unbuilt map need not wait for it

    west, south, _, _ = old.level.bounds
    x, y = old.blockmap.blockmap.origin
    holds_the_map = x * UNIT <= west and y * UNIT <= south
    return old.blockmap.blockmap if holds_the_map and blockmap_worked(old) else None


def _blockmap_attempts(
    old: MapState, options: Options, name: str, grid: Blockmap | None
) -> list[BlockmapAttempt]:
    """List the blockmaps to try, from the plainest to the smallest."""
    is_auto = options.blockmap == "auto"
    must_fit = options.target == "vanilla" and not old.source.is_console
    plain = BlockmapAttempt(
        cures=_FIRST,
        format=name,
        style=blockmap_style_of(options) or "exact",
        grid=grid,
        trims="lines" in options.trim,
        leading_zeros="zero" not in options.trim,
        may_be_empty=is_auto and options.target == "any" and not old.source.is_console,
    )
    if name != "regular":
        return [plain]

    cures = _LOST_MERITS | ({NEAR_VANILLA} if is_auto else set())
    cures |= _TOO_LARGE if must_fit and is_auto else set()
    styles = [plain.style, "smallest"] if plain.style == "exact" else [plain.style]
    attempts = [plain._replace(cures=cures, style=style) for style in styles]

    # The next build keeps the grid and starts with exact lists, so a new grid does so too.
    if grid is None and plain.style == "exact":
        attempts.insert(1, plain._replace(cures=cures, style="shifted"))

    if must_fit and not plain.trims:
        trimmed_style = "smallest" if plain.style == "exact" else plain.style
        attempts.append(plain._replace(cures=_TOO_LARGE, style=trimmed_style, trims=True))

    # Only a lump that vanilla could not read, and now should, is worth another grid.
    is_too_large = old.blockmap is not None and old.blockmap.last_offset > VANILLA[OFFSET]
    if grid is not None and is_too_large and (must_fit or plain.style == "smallest"):
        anew = _blockmap_attempts(old, options, name, None)
        attempts += [each._replace(cures=each.cures | _TOO_LARGE) for each in anew]
    return attempts


def _kept_blockmap(old: MapState, options: Options) -> Made:
    # An empty lump is how a map asks the port to build one.
    is_empty = "BLOCKMAP" in old.source.own and not old.source.data("BLOCKMAP")
    if is_empty and options.target != "vanilla":
        return LEFT

    stored = old.blockmap_or_fault
    if isinstance(stored, LumpError):
        raise cannot_keep("blockmap", stored)
    return described(old, LEFT, stored.blockmap, stored.last_offset)


# REJECT


def _plan_reject(
    old: MapState, options: Options, has_rmb_rules: bool, for_editor: bool
) -> Goal[RejectAttempt]:
    choice = options.reject
    if choice == "keep":
        return Goal("reject", fallback=_kept_reject(old, options))
    if choice == "auto" and old.goes_without("REJECT") and not has_rmb_rules:
        return Goal("reject", fallback=ABSENT)

    size = reject_size(old.level.sector_count)
    if size > MAX_TABLE and choice != "empty":
        too_large = message("reject-too-large", bytes=size)
        return Goal("reject", fallback=Made({"REJECT": b""}, "empty", (too_large,)))

    compares = not for_editor and old.reject is not None
    if choice == "empty" or choice == "zero":
        return Goal("reject", [RejectAttempt(_FIRST, choice)], compares=compares)
    if has_rmb_rules:
        return Goal("reject", [RejectAttempt(_FIRST, "rmb")])

    if choice == "auto" and old.reject is not None:
        from nodeforge.doom.play.hand_made import is_hand_made  # an unbuilt map need not wait

        if is_hand_made(old.source, old.level):
            return Goal("reject", fallback=LEFT.noting(message("reject-hand-made")))

    attempts = [RejectAttempt(_FIRST, "full")]
    if choice == "auto":
        attempts.append(RejectAttempt(frozenset(["doubtful-revealed"]), "as-before"))
    return Goal("reject", attempts, compares=compares)


def _kept_reject(old: MapState, options: Options) -> Made:
    has_lump = "REJECT" in old.source.own
    length = len(old.source.data("REJECT"))
    size = reject_size(old.level.sector_count)

    if options.reject_padding and has_lump and length < size <= MAX_TABLE:
        return padded(old, options.reject_padding)
    if not has_lump or 0 < length < size:
        raise cannot_keep("reject", "REJECT is missing or too short.")
    return LEFT


def padded(old: MapState, padding: str) -> Made:
    """Return a short REJECT at its full size."""
    if padding == "none":
        return LEFT.noting(message("reject-left-short"))

    data = padded_reject(old.source.data("REJECT"), old.level, padding)
    note = message("reject-padded", padding=PADDING_NAMES[padding])
    return Made({"REJECT": data}, "padded", (note,))
