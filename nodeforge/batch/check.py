"""Checking files, folders and archives."""

import functools
from collections.abc import Callable
from pathlib import Path

from nodeforge.batch.archive import Walk
from nodeforge.batch.plan import Inputs, plan_tasks
from nodeforge.batch.task import Task
from nodeforge.containers.disk import read_companion, read_file
from nodeforge.core.arrays import Buffer
from nodeforge.core.threads import Progress, Threads, threads_for
from nodeforge.doom.checks.map import check_map
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.wad import maps_in, named_by
from nodeforge.errors import cause_of
from nodeforge.options import DEFAULT_RAYS, DEFAULT_VIEWPOINTS, selects
from nodeforge.reports import CheckReport, FileCheck, MapCheck


def check(
    inputs: Inputs,
    *,
    maps: str | None = None,
    rays: int = DEFAULT_RAYS,
    viewpoints: int = DEFAULT_VIEWPOINTS,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> CheckReport:
    """Judge the built lumps of the maps in the inputs, whoever built them."""
    threads = threads_for(jobs, progress)
    plan = plan_tasks(inputs, None)
    judge = functools.partial(check_map, rays=rays, viewpoints=viewpoints)

    # The threads go to the files if there are several, and otherwise to the one file's maps.
    several_files = len(plan.tasks) > 1
    file_threads = threads if several_files else Threads()
    map_threads = Threads() if several_files else threads

    def check_task(task: Task) -> list[FileCheck]:
        return _check_file(task, maps, judge, rays, map_threads)

    # What the plan left out has a cause only if it could not be read.
    files = [FileCheck(path=each.path, cause=each.cause) for each in plan.left_out if each.cause]
    for checked in file_threads.each("files", check_task, plan.tasks):
        files += checked
    return CheckReport(files=files)


def _check_file(
    task: Task, maps: str | None, judge: Callable[[MapLumps], MapCheck], rays: int, threads: Threads
) -> list[FileCheck]:
    """Return a result for each WAD or .bsp in one file, then one for each part that failed."""
    source = Path(task.source)
    files = []

    def visit_wad(path: str, data: Buffer, context: Context) -> None:
        found = named_by(context, maps_in(data, context.gwa))
        chosen = [each for each in found if selects(maps, each.name)]
        results = context.threads.each("maps", judge, chosen)
        files.append(FileCheck(path=path, maps=list(results)))

    def visit_bsp(path: str, data: Buffer) -> None:
        from nodeforge.quake3.checks.bsp import check_bsp  # Doom maps should not wait for it

        name = Path(path).stem
        results = [check_bsp(name, data, rays)] if selects(maps, name) else []
        files.append(FileCheck(path=path, maps=results))

    walk = Walk(visit_wad, visit_bsp=visit_bsp, threads=threads)
    try:
        # A file that the user named is always read. One found in a folder may hold no maps.
        if not task.mirrored or walk.wants_file(source):
            data = read_file(source)
            context = Context(gwa=read_companion(source, ".gwa"))
            walk.file(task.source, data, context)
    except Exception as error:
        walk.failures.append((task.source, cause_of(error)))

    failed = [FileCheck(path=path, cause=cause) for path, cause in walk.failures]
    return walk.in_order(files) + failed
