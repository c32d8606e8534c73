"""Building, keeping or removing the GL tree that may stand beside a map's main one."""

from nodeforge.doom.checks.structure import still_fits
from nodeforge.doom.formats.maps import with_built
from nodeforge.doom.formats.node_formats import second_format
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.model.limits import MAX_TABLE, reject_size
from nodeforge.doom.pipeline.node_choice import second_formats
from nodeforge.doom.pipeline.notes import notice
from nodeforge.doom.pipeline.original import NewLumps, Original, cannot_keep
from nodeforge.doom.pipeline.stored_trees import NodeLumps, store_in_first_that_fits
from nodeforge.doom.pipeline.trees import Trees
from nodeforge.errors import LimitError, LumpError
from nodeforge.options import Options


def make_gl_tree(original: Original, options: Options, trees: Trees, main: NodeLumps) -> NodeLumps:
    """Do as `options.gl` says. The two trees share lumps, so the result has `main`'s too."""
    if options.gl == "keep":
        kept = _kept(original, main)
        _require_that_it_fits(original, kept)
        return kept

    # Keeping the main tree keeps the GL tree with it, unless the user asks for another.
    asks_for_gl = options.gl != "auto" or options.gwa or options.pvs
    if options.nodes == "keep" and not asks_for_gl:
        return _kept(original, main)

    return _rebuilt(original, options, trees, main)


def _kept(original: Original, main: NodeLumps) -> NodeLumps:
    layout = second_format(original.source)
    lumps = dict(main.lumps)

    # A GL stream lives in SSECTORS, which was emptied with the old main tree.
    if layout and layout.home == "stream" and not lumps.get("SSECTORS"):
        lumps["SSECTORS"] = original.source.data("SSECTORS")
    return NodeLumps(lumps, layout)


def _require_that_it_fits(original: Original, kept: NodeLumps) -> None:
    result = with_built(original.source, kept.lumps)
    level = original.level_with(kept.lumps)
    try:
        if not kept.format or second_format(result) != kept.format:
            raise LumpError("the map has no GL tree, or the new nodes need its place.")
        if not still_fits(level, read_tree(result, level, kept.format)):
            raise LumpError("the GL tree no longer fits the lines.")
    except LumpError as error:
        raise cannot_keep("gl", error) from None


def _rebuilt(original: Original, options: Options, trees: Trees, main: NodeLumps) -> NodeLumps:
    source = original.source
    old = second_format(source)

    cleared: NewLumps = main.lumps | dict.fromkeys(source.gl)
    if old and old.home == "stream":
        cleared.setdefault("SSECTORS", b"")

    layouts, notes = second_formats(original, options, main.format)
    nodes = NodeLumps(cleared)
    if layouts:
        nodes = store_in_first_that_fits(original, trees, layouts, cleared)
    notes += nodes.notes

    lumps = nodes.lumps
    if nodes.format and nodes.format.home == "gl":
        if options.pvs or source.data("GL_PVS"):
            lumps = lumps | {"GL_PVS": _gl_pvs(trees)}
        elif "GL_PVS" in source.gl:
            lumps = lumps | {"GL_PVS": b""}  # which means that all is visible

    if (old or source.gl) and options.gl == "auto":
        notes += notice(f"the old GL nodes were {'rebuilt' if layouts else 'removed'}.")
    return nodes._replace(lumps=lumps, notes=notes)


def _gl_pvs(trees: Trees) -> bytes:
    # Sight takes many modules, which a build without it should not wait for.
    from nodeforge.doom.reject.lumps import to_pvs
    from nodeforge.doom.reject.safety import subsector_sight

    count = trees.closed.subsector_count
    if reject_size(count) > MAX_TABLE:
        raise LimitError(f"GL_PVS for {count:,} subsectors would pass 1 GiB. Build without it.")
    return to_pvs(subsector_sight(trees.level, trees.closed, trees.threads))
