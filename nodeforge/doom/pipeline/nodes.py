"""Building or keeping a map's main tree, and the GL tree beside it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nodeforge.core.arrays import NONE
from nodeforge.doom.checks.structure import still_fits
from nodeforge.doom.formats.binary import vertex_size
from nodeforge.doom.formats.leafs import write_console_tree
from nodeforge.doom.formats.maps import with_built
from nodeforge.doom.formats.node_formats import CONSOLE, LEAFS, NodeFormat, second_format
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.formats.write_nodes import write_tree
from nodeforge.doom.model.limits import MAX_TABLE, NEAR_MISS, VANILLA, past_vanilla, reject_size
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.job import Job, cannot_keep
from nodeforge.doom.pipeline.node_choice import main_formats, second_formats
from nodeforge.doom.reject.safety import subsector_sight
from nodeforge.errors import LimitError, LumpError


def add_nodes(job: Job) -> None:
    choice = job.options.nodes
    main = None
    if choice == "keep":
        main = _keep_main(job)
    else:
        _clear_main(job)
        if choice != "none":
            main, tree = _write_first_that_fits(job, main_formats(job))
            _record(job, main, tree)
            if main.name == "regular" and choice == "auto":
                _try_to_fit_vanilla(job, main)
    asked_for_gl = job.options.gl != "auto" or job.options.gwa or job.options.pvs
    if job.options.gl == "keep" or (choice == "keep" and not asked_for_gl):
        _keep_second(job)
    else:
        _replace_second(job, main)


def _try_to_fit_vanilla(job: Job, layout: NodeFormat) -> None:
    """Where a tree only just passes vanilla's limits, search harder before giving up on it."""
    over = max(job.counts[name] / VANILLA[name] for name in job.counts)
    sides = np.count_nonzero(job.level.side_sectors != NONE) if over > 1 else 0
    if not 1 < over < NEAR_MISS or sides > VANILLA["segs"]:
        return
    harder = replace(
        job, trees=job.trees.with_fewest_segs(), built={}, counts={}, report=replace(job.report)
    )
    _clear_main(harder)
    tree = _write(harder, layout)
    _record(harder, layout, tree)
    if not past_vanilla(harder.counts):
        job.trees, job.built = harder.trees, harder.built
        _record(job, layout, tree)
        job.report.notices.append("a longer search brought the tree within vanilla's limits.")


def _keep_main(job: Job) -> NodeFormat:
    try:
        old = job.old_tree
    except LumpError as error:
        raise cannot_keep("nodes", error) from None
    if job.options.target != "any" and old.format.name not in ("regular", "console"):
        raise cannot_keep("nodes", f"{job.options.target} engines cannot load its nodes.")
    _record(job, old.format, old.tree)
    return old.format


def _clear_main(job: Job) -> None:
    source = job.source
    if source.format == "udmf":
        job.built["ZNODES"] = None
        return
    kept = source.data("VERTEXES")[: vertex_size(source) * job.level.used_vertex_count]
    job.built |= {"VERTEXES": kept, "SEGS": b"", "SSECTORS": b"", "NODES": b""}
    if source.is_console:
        job.built["LEAFS"] = b""


def _keep_second(job: Job) -> None:
    source, layout = job.source, second_format(job.source)
    if layout and layout.home == "stream" and not job.built.get("SSECTORS"):
        job.built["SSECTORS"] = source.data("SSECTORS")
    job.report.gl = layout.name if layout else ""
    if job.options.gl != "keep":
        return
    result, level = with_built(source, job.built), job.level_as_built()
    try:
        if not layout or second_format(result) != layout:
            raise LumpError("the map has no GL tree, or the new nodes need its place.")
        if not still_fits(level, read_tree(result, level, layout)):
            raise LumpError("the GL tree no longer fits the lines.")
    except LumpError as error:
        raise cannot_keep("gl", error) from None


def _replace_second(job: Job, main: NodeFormat | None) -> None:
    source, old = job.source, second_format(job.source)
    job.built |= dict.fromkeys(source.gl)
    if old and old.home == "stream":
        job.built.setdefault("SSECTORS", b"")
    if layouts := second_formats(job, main):
        layout, tree = _write_first_that_fits(job, layouts)
        job.report.gl = layout.name
        if main is None:
            _record(job, None, tree)
        if layout.home == "gl" and (job.options.pvs or "GL_PVS" in source.gl):
            wanted = job.options.pvs or source.data("GL_PVS")  # an empty one means "all visible"
            job.built["GL_PVS"] = _pvs(job) if wanted else b""
    if (old or source.gl) and job.options.gl == "auto":
        job.report.notices.append(f"the old GL nodes were {'rebuilt' if layouts else 'removed'}.")


def _pvs(job: Job) -> bytes:
    count = job.trees.closed.subsector_count
    if reject_size(count) > MAX_TABLE:
        raise LimitError(f"GL_PVS for {count:,} subsectors would pass 1 GiB. Build without it.")
    return subsector_sight(job.level, job.trees.closed, job.threads).to_pvs()


def _write_first_that_fits(job: Job, layouts: Sequence[NodeFormat]) -> tuple[NodeFormat, Tree]:
    for layout in layouts[:-1]:
        try:
            return layout, _write(job, layout)
        except LimitError:
            job.report.notices.append(f"too large for {layout.label} nodes, so they are wider.")
    return layouts[-1], _write(job, layouts[-1])


def _write(job: Job, layout: NodeFormat) -> Tree:
    source, level = job.source, job.level
    tree, boxes = job.trees.stored_as(LEAFS if layout == CONSOLE else layout)
    if layout == CONSOLE:
        job.built |= write_console_tree(source, level, tree, boxes, job.vertex_count)
        tree = read_tree(with_built(source, job.built), job.level_as_built(), CONSOLE).tree
    else:
        # GL lumps may stand beside any main tree, so they lean on none of its vertices.
        base = level.used_vertex_count if layout.home == "gl" else job.vertex_count
        job.built |= write_tree(source, level, tree, boxes, layout, base)
    if layout.whole_partitions and level.has_fractions:
        job.report.notices.append(
            f"{layout.label} partitions are whole units, so they only come near fractional lines."
        )
    return tree


def _record(job: Job, layout: NodeFormat | None, tree: Tree) -> None:
    report = job.report
    report.nodes = layout.name if layout else ""
    report.segs, report.subsectors = tree.seg_count, tree.subsector_count
    report.mean_depth = round(int(tree.depths().sum()) / tree.subsector_count, 3)
    job.counts |= {"segs": report.segs, "subsectors": report.subsectors}
    job.counts["vertices"] = job.vertex_count
