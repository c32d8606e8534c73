"""Checking files."""

from pathlib import Path

from nodeforge.batch.build import job_count
from nodeforge.batch.plan import Inputs, as_paths
from nodeforge.checks.map import check_map
from nodeforge.containers.disk import read_companion, read_file
from nodeforge.errors import FileError, describe_crash
from nodeforge.model.crew import Crew, Progress
from nodeforge.options import DEFAULT_RAYS, selects
from nodeforge.pipeline.wad import maps_in
from nodeforge.reports import CheckReport, FileCheck


def check(
    inputs: Inputs,
    *,
    maps: str | None = None,
    rays: int = DEFAULT_RAYS,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> CheckReport:
    """Judge the built lumps of the maps in the inputs, whoever built them."""
    crew = Crew(job_count(jobs), progress)
    return CheckReport(files=[_check_file(path, maps, rays, crew) for path in as_paths(inputs)])


def _check_file(path: Path, maps: str | None, rays: int, crew: Crew) -> FileCheck:
    try:
        found = maps_in(read_file(path), read_companion(path, ".gwa"))
        chosen = [source for source in found if selects(maps, source.name)]
        return FileCheck(
            path=str(path), maps=list(crew.each("maps", lambda each: check_map(each, rays), chosen))
        )
    except Exception as error:
        cause = str(error) if isinstance(error, FileError) else describe_crash(error)
        return FileCheck(path=str(path), cause=cause)
