"""From a derived tree to lumps: the main tree's, and those of a GL tree beside it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nodeforge.core.arrays import NONE, Flags
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.partitions import fit_partitions
from nodeforge.doom.bsp.rounding import round_along_lines, round_outlines
from nodeforge.doom.formats.binary import vertex_size
from nodeforge.doom.formats.maps import with_built
from nodeforge.doom.formats.node_formats import (
    CONSOLE,
    LEAFS,
    NODE_FORMATS,
    NodeFormat,
    second_format,
)
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.formats.write_nodes import write_tree
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import (
    MAX_TABLE,
    NEAR_MISS,
    SAFE_LEAF_EDGES,
    VANILLA,
    level_counts,
    past_vanilla,
    reject_size,
)
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.tree import Boxes, Tree
from nodeforge.doom.pipeline.derive import Derived, closed_tree
from nodeforge.doom.pipeline.goals import (
    NEAR_VANILLA,
    OVERFLOW,
    PAST_VANILLA,
    Codes,
    GlGoal,
    Made,
    Notes,
    TreeAttempt,
)
from nodeforge.doom.play.state import MapState, NewLumps
from nodeforge.errors import LimitError, LumpError, MapError, cannot_keep


def encode_nodes(old: MapState, derived: Derived, attempt: TreeAttempt) -> Made:
    """Return the lumps of the main tree. A tree that no format holds is returned as an error."""
    unseen = old.inert.unseen_sides if attempt.trims else None
    if attempt.side_angles is not None:
        old = replace(old, level=replace(old.level, side_angles=attempt.side_angles))

    try:
        made = encode_tree(old, derived, attempt.formats, without_nodes(old), unseen)
    except LimitError as error:
        return Made({}, misses=frozenset([OVERFLOW]), error=error, derived=derived)
    return made._replace(misses=_misses(old.level, made))


def without_nodes(old: MapState) -> NewLumps:
    """Return the lumps that take the old tree, and its split vertices, out of the map."""
    source = old.source
    if source.format == "udmf":
        return {"ZNODES": None}

    own_bytes = vertex_size(source) * old.level.used_vertex_count
    lumps: NewLumps = {"VERTEXES": source.data("VERTEXES")[:own_bytes]}
    lumps |= dict.fromkeys(("SEGS", "SSECTORS", "NODES"), b"")
    if source.is_console:
        lumps["LEAFS"] = b""
    return lumps


def _misses(level: Level, made: Made) -> Codes:
    """Tell whether regular nodes pass vanilla's limits, and whether a search may help."""
    if made.layout is not NODE_FORMATS["regular"]:
        return frozenset([PAST_VANILLA])
    if not past_vanilla(made.counts):
        return frozenset()

    # Every side needs a seg, however good the tree is.
    counts = {**level_counts(level), **made.counts}
    worst_share = max(count / VANILLA[name] for name, count in counts.items())
    sides = np.count_nonzero(level.side_sectors != NONE)
    is_near = worst_share < NEAR_MISS and sides <= VANILLA["segs"]
    return frozenset([PAST_VANILLA, NEAR_VANILLA] if is_near else [PAST_VANILLA])


def encode_tree(
    old: MapState,
    derived: Derived,
    formats: Sequence[NodeFormat],
    earlier: NewLumps,
    unseen_sides: Flags | None = None,
) -> Made:
    """Write a tree in the first format that holds it. `earlier` has the lumps made so far."""
    notes: Notes = ()
    for layout in formats[:-1]:
        try:
            made = _in_format(old, derived, layout, earlier, unseen_sides)
            break
        except LimitError:
            notes += (message("nodes-widened", format=layout.label),)
    else:
        made = _in_format(old, derived, formats[-1], earlier, unseen_sides)
    return made._replace(notes=notes + made.notes)


def _in_format(
    old: MapState, derived: Derived, layout: NodeFormat, earlier: NewLumps, unseen: Flags | None
) -> Made:
    level = old.level
    if layout.closed or layout is CONSOLE:
        derived = derived._replace(closed=closed_tree(level, derived))

    # GL lumps may stand beside any main tree, so they use none of its split vertices.
    base = level.used_vertex_count if layout.home == "gl" else old.vertex_count_with(earlier)

    notes: Notes = ()
    if layout is CONSOLE:
        new_lumps, notes = _console_lumps(old, closed_tree(level, derived), base)
        lumps = earlier | new_lumps

        # SEGS holds the outlines' walls alone, so the tree that engines play by is read back.
        new = old.with_lumps(lumps)
        tree = read_tree(new.source, new.level, CONSOLE).tree
    else:
        tree, boxes = rounded_for(level, derived, layout)
        if unseen is not None and not layout.closed:
            tree, boxes = _trimmed(level, derived, tree, boxes, unseen)
        lumps = earlier | write_tree(old.source, level, tree, boxes, layout, base)

    if layout.whole_partitions and level.has_fractions:
        notes += (message("whole-partitions", format=layout.label),)

    counts = tree.counts(old.vertex_count_with(lumps))
    return Made(lumps, layout.name, notes, counts, layout=layout, tree=tree, derived=derived)


def rounded_for(level: Level, derived: Derived, layout: NodeFormat) -> tuple[Tree, Boxes]:
    """Return the tree with just the numbers that the format will hold, and its boxes."""
    tree = closed_tree(level, derived) if layout.closed else derived.exact

    if layout.whole_vertices and layout.closed:
        tree = round_outlines(tree)
    elif layout.whole_vertices:
        tree = round_along_lines(level.lines, tree)

    return fit_partitions(tree, layout.whole_partitions)


def _trimmed(
    level: Level, derived: Derived, tree: Tree, boxes: Boxes, unseen_sides: Flags
) -> tuple[Tree, Boxes]:
    """Take the segs of the unseen sides out of a rounded tree that has no minisegs."""
    from nodeforge.doom.bsp.unseen import without_unseen_segs  # few builds trim

    # An engine finds a polyobject by its segs, and each needs the leaf that it was given.
    unseen = unseen_sides.reshape(-1, 2).copy()
    for polyobject in derived.polyobjects:
        unseen[polyobject.lines] = False
    return without_unseen_segs(level, tree, boxes, unseen.ravel(), not derived.polyobjects)


def _console_lumps(old: MapState, closed: Tree, base: int) -> tuple[dict[str, bytes], Notes]:
    """Return a tree's lumps within what PSX Doom or Doom 64 can load and draw."""
    # Few maps are for consoles.
    from nodeforge.doom.bsp.crowded import with_small_leaves
    from nodeforge.doom.checks.consoles import large_lumps, many_edges
    from nodeforge.doom.formats.leafs import write_console_tree

    def lumps_of(tree: Tree) -> dict[str, bytes]:
        outlines, boxes = fit_partitions(tree, LEAFS.whole_partitions)
        return write_console_tree(old.source, old.level, outlines, boxes, base)

    most_edges = SAFE_LEAF_EDGES[old.source.format]
    tree = with_small_leaves(old.level, closed, most_edges)
    try:
        lumps = lumps_of(tree)
        if not many_edges(tree) and not large_lumps(with_built(old.source, lumps)):
            return lumps, ()
    except LimitError:
        pass  # the lean tree has fewer segs and vertices too

    lean = with_small_leaves(old.level, closed, most_edges, lean=True)
    return lumps_of(lean), (message("lean-leaves"),)


# The GL tree


def encode_gl(
    old: MapState, goal: GlGoal, main: Made, derived: Derived | None, threads: Threads
) -> Made:
    """Return the GL tree's lumps. The two trees share lumps, so the result has `main`'s too."""
    if goal.action != "build":
        return _kept_gl(old, main, is_examined=goal.action == "keep")

    source = old.source
    old_layout = second_format(source)
    cleared: NewLumps = main.lumps | dict.fromkeys(source.gl)
    if old_layout and old_layout.home == "stream":
        cleared.setdefault("SSECTORS", b"")

    gl = Made(cleared)
    if goal.formats and _has_place_beside(goal, main):
        assert derived
        gl = encode_tree(old, derived, goal.formats, cleared)

    if gl.layout and gl.layout.home == "gl":
        assert gl.derived
        if goal.with_pvs:
            gl.lumps["GL_PVS"] = _gl_pvs(old.level, gl.derived, threads)
        elif "GL_PVS" in source.gl:
            gl.lumps["GL_PVS"] = b""  # which means that all is visible

    if goal.tells and (old_layout or source.gl):
        gl = gl.noting(message("gl-rebuilt" if gl.layout else "gl-removed"))
    return gl._replace(notes=goal.notes + gl.notes)


def _has_place_beside(goal: GlGoal, main: Made) -> bool:
    """Tell whether the main tree leaves SSECTORS free, if the GL tree is a stream and needs it."""
    layout = goal.formats[0]
    if layout.home != "stream" or main.layout is None or main.layout.is_open_stream:
        return True
    if goal.is_named:
        raise MapError(
            f"{layout.label} nodes can stand only beside XNOD or ZNOD. Use --nodes auto.",
            "wrong-format",
            format=layout.name,
        )
    return False


def _kept_gl(old: MapState, main: Made, is_examined: bool) -> Made:
    layout = second_format(old.source)
    lumps = dict(main.lumps)

    # A GL stream lives in SSECTORS, which was emptied with the old main tree.
    if layout and layout.home == "stream" and not lumps.get("SSECTORS"):
        lumps["SSECTORS"] = old.source.data("SSECTORS")

    if is_examined:
        _require_gl_fits(old.with_lumps(lumps), layout)
    return Made(lumps, layout.name if layout else "", layout=layout)


def _require_gl_fits(new: MapState, layout: NodeFormat | None) -> None:
    from nodeforge.doom.checks.structure import still_fits  # few builds keep a GL tree

    try:
        if not layout or second_format(new.source) != layout:
            raise LumpError("the map has no GL tree, or the new nodes need its place.", "no-nodes")
        if not still_fits(new.level, read_tree(new.source, new.level, layout)):
            raise LumpError("the GL tree no longer fits the lines.", "stale-nodes")
    except LumpError as error:
        raise cannot_keep("gl", error) from None


def _gl_pvs(level: Level, derived: Derived, threads: Threads) -> bytes:
    # Sight takes many modules, which a build without it should not wait for.
    from nodeforge.doom.reject.lumps import to_pvs
    from nodeforge.doom.reject.safety import subsector_sight

    closed = closed_tree(level, derived)
    count = closed.subsector_count
    if reject_size(count) > MAX_TABLE:
        raise LimitError(
            f"GL_PVS for {count:,} subsectors would pass 1 GiB. Build without it.",
            "pvs-too-large",
            subsectors=count,
        )
    return to_pvs(subsector_sight(level, closed, threads))
