"""Which node format a map gets."""

from nodeforge.errors import LimitError, LumpError
from nodeforge.formats.maps import GL_LUMPS
from nodeforge.formats.node_formats import NODE_FORMATS, NodeFormat, main_format
from nodeforge.formats.write_nodes import write_tree
from nodeforge.model.tree import Tree
from nodeforge.pipeline.job import Job, cannot_keep


def add_nodes(job: Job) -> None:
    if job.options.nodes == "keep":
        try:
            old = job.old_tree
        except LumpError as error:
            raise cannot_keep("nodes", error) from None
        if job.options.target != "any" and old.format.name != "regular":
            raise cannot_keep("nodes", f"{job.options.target} engines cannot load its nodes.")
        _record(job, old.format, old.tree, old.vertex_count)
        return
    *narrower, widest = _formats_to_try(job)
    for layout in narrower:
        try:
            _write(job, layout)
            break
        except LimitError:
            job.report.notices.append(f"too large for {layout.label} nodes, so they are wider.")
    else:
        _write(job, widest)
    if job.source.gl:
        job.built |= dict.fromkeys(GL_LUMPS)
        job.report.notices.append("the old GL lumps were removed.")


def _formats_to_try(job: Job) -> list[NodeFormat]:
    if job.options.nodes != "auto":
        return [NODE_FORMATS[job.options.nodes]]
    old = main_format(job.source)
    if job.options.target != "any":
        return [NODE_FORMATS["regular"]]
    if old and old.name != "regular" and not old.closed:
        return [old]
    return [NODE_FORMATS["regular"], NODE_FORMATS["xnod"]]


def _write(job: Job, layout: NodeFormat) -> None:
    tree, boxes = job.trees.stored_as(layout)
    base = job.level.used_vertex_count
    lumps = write_tree(job.source, job.level, tree, boxes, layout, base)
    job.built |= {"VERTEXES": job.source.data("VERTEXES")[: 4 * base], "SEGS": b"", "SSECTORS": b""}
    job.built |= lumps
    _record(job, layout, tree, len(job.built["VERTEXES"] or b"") // 4)


def _record(job: Job, layout: NodeFormat, tree: Tree, vertex_count: int) -> None:
    report = job.report
    report.nodes, report.segs, report.subsectors = layout.name, tree.seg_count, tree.subsector_count
    report.mean_depth = round(int(tree.depths().sum()) / tree.subsector_count, 3)
    job.counts |= {"segs": report.segs, "subsectors": report.subsectors, "vertices": vertex_count}
