"""Which BLOCKMAP a map gets."""

from nodeforge.core.arrays import take
from nodeforge.doom.blockmap.build import build_blockmap
from nodeforge.doom.formats.blockmap import read_blockmap, write_blockmap
from nodeforge.doom.model.limits import NEAR_MISS, VANILLA
from nodeforge.doom.pipeline.job import Job, cannot_keep
from nodeforge.errors import LimitError, LumpError, MapError


def add_blockmap(job: Job) -> None:
    choice = job.options.blockmap
    if choice == "auto" and job.goes_without("BLOCKMAP"):
        return
    if choice == "keep":
        _keep(job)
    elif choice == "empty":
        job.built["BLOCKMAP"], job.report.blockmap = b"", "empty"
    else:
        try:
            _build(job, "regular" if choice == "auto" else choice)
        except LimitError:
            if choice != "auto" or job.options.target != "any" or job.source.is_console:
                raise
            job.built["BLOCKMAP"], job.report.blockmap = b"", "empty"
            job.report.warnings.append(
                "BLOCKMAP would overflow, so it is left empty. Ports build their own; "
                "vanilla cannot play this map."
            )


def _keep(job: Job) -> None:
    data = job.source.data("BLOCKMAP")
    job.report.blockmap = "kept"
    if not data and "BLOCKMAP" in job.source.own and job.options.target != "vanilla":
        return  # an empty lump is how a map asks the port to build one
    try:
        job.counts["blockmap offset"] = read_blockmap(data, job.level.line_count).last_offset
    except LumpError as error:
        raise cannot_keep("blockmap", error if data else "the map has no BLOCKMAP.") from None


def _build(job: Job, name: str) -> None:
    if name != "regular" and job.source.is_console:
        raise MapError(f"a {job.source.format} map cannot hold {name}. Use --blockmap auto.")
    vertices = take(job.level.vertices, slice(job.vertex_count))
    blockmap = build_blockmap(job.level, job.options.blockmap_style, vertices)
    limit = VANILLA["blockmap offset"]
    free_choice = (job.options.blockmap, job.options.blockmap_style) == ("auto", "exact")
    # No search shrinks the table of blocks itself.
    if free_choice and len(blockmap.lists) < limit < blockmap.last_offset < NEAR_MISS * limit:
        smallest = build_blockmap(job.level, "smallest")
        if smallest.last_offset <= limit:
            blockmap = smallest
            job.report.notices.append("a longer search brought BLOCKMAP within vanilla's limit.")
    job.built["BLOCKMAP"] = write_blockmap(blockmap, name, job.level.line_count)
    job.report.blockmap = name
    job.counts["blockmap offset"] = blockmap.last_offset
