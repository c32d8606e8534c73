"""Rebuilding only what an engine could not load. Any other change may put demos out of sync."""

from dataclasses import replace

from nodeforge.core.wording import counted
from nodeforge.doom.checks.blocks import check_blockmap
from nodeforge.doom.formats.blockmap import read_blockmap
from nodeforge.doom.formats.leafs import read_leafs
from nodeforge.doom.formats.node_formats import second_format
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.model.limits import MAX_TABLE, reject_size
from nodeforge.doom.pipeline.blockmap import add_blockmap
from nodeforge.doom.pipeline.job import Job
from nodeforge.doom.pipeline.nodes import add_nodes
from nodeforge.errors import LumpError


def repair(job: Job) -> None:
    extended = _repair_nodes(job)
    if not job.goes_without("BLOCKMAP"):
        _repair_blockmap(job, extended)
    if not job.goes_without("REJECT"):
        _repair_reject(job)


def _repair_nodes(job: Job) -> bool:
    """Return whether the map came with sound nodes that only ports load."""
    options, second = job.options, second_format(job.source)
    job.options = replace(
        options, repair=False, gl="auto", nodes="keep", target="any", gwa=False, pvs=False
    )
    try:
        old = job.old_tree
        if job.source.is_console:
            read_leafs(job.source, job.level, old)
    except LumpError as error:
        job.report.notices.append(f"nodes rebuilt: {error}")
        job.options, old = options, None
    try:
        if old and second:
            read_tree(job.source, job.level, second)
    except LumpError as error:
        job.report.notices.append(f"GL nodes rebuilt: {error}")
        job.options = replace(job.options, gl=second.name if second else "auto")
    if old and not job.unedited:
        job.report.warnings.append("the nodes do not quite fit the lines, and are left alone.")
    add_nodes(job)
    job.options = options
    return old is not None and old.format.name not in ("regular", "console")


def _repair_blockmap(job: Job, extended: bool) -> None:
    data, job.report.blockmap = job.source.data("BLOCKMAP"), "kept"
    if not data and "BLOCKMAP" in job.source.own and (extended or job.context.demos):
        return  # a map for ports leaves it empty on purpose
    try:
        _, missing = check_blockmap(job.level, read_blockmap(data, job.level.line_count).blockmap)
    except LumpError as error:
        job.report.notices.append(f"BLOCKMAP rebuilt: {error if data else 'the map has none.'}")
        add_blockmap(job)
        return
    if missing:
        job.report.warnings.append(
            f"BLOCKMAP misses a line in {counted(missing, 'place')}, and is left alone."
        )


def _repair_reject(job: Job) -> None:
    old, size = job.source.data("REJECT"), reject_size(job.level.sector_count)
    job.report.reject = "kept"
    if len(old) >= size or size > MAX_TABLE:
        return
    if job.context.demos:
        job.report.warnings.append(
            "REJECT is short, but is left alone: padding it could desync the demos."
        )
    else:
        job.built["REJECT"], job.report.reject = bytes(old).ljust(size, b"\0"), "padded"
        job.report.notices.append("REJECT was short, and is padded with zeros.")
