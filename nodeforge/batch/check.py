"""Checking files, folders and archives."""

import functools
from collections.abc import Callable
from pathlib import Path

from nodeforge.batch.archive import Walk
from nodeforge.batch.plan import Inputs, Task, plan_tasks
from nodeforge.containers.disk import read_companion, read_file, read_start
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
    threads, plan = threads_for(jobs, progress), plan_tasks(inputs, None)
    judge = functools.partial(check_map, rays=rays, viewpoints=viewpoints)
    outer, inner = (threads, Threads()) if len(plan.tasks) > 1 else (Threads(), threads)
    results = outer.each(
        "files", lambda task: _check_file(task, maps, judge, rays, inner), plan.tasks
    )
    unread = [
        FileCheck(path=each.path, cause=each.cause) for each in plan.passed_over if each.cause
    ]
    return CheckReport(files=unread + [file for files in results for file in files])


def _check_file(
    task: Task, maps: str | None, judge: Callable[[MapLumps], MapCheck], rays: int, threads: Threads
) -> list[FileCheck]:
    files, source = [], Path(task.source)

    def visit(path: str, data: Buffer, context: Context) -> None:
        chosen = [m for m in named_by(context, maps_in(data, context.gwa)) if selects(maps, m.name)]
        results = threads.each("maps", judge, chosen)
        files.append(FileCheck(path=path, maps=list(results)))

    def visit_bsp(path: str, data: Buffer) -> None:
        from nodeforge.quake3.checks.bsp import check_bsp  # Doom maps should not wait for it

        name = Path(path).stem
        files.append(
            FileCheck(path=path, maps=[check_bsp(name, data, rays)] if selects(maps, name) else [])
        )

    walk = Walk(visit, visit_bsp=visit_bsp)
    try:
        if not task.mirrored or walk.wants(read_start(source), source.name):
            walk.file(task.source, read_file(source), Context(gwa=read_companion(source, ".gwa")))
    except Exception as error:
        walk.failures.append((task.source, cause_of(error)))
    return files + [FileCheck(path=path, cause=cause) for path, cause in walk.failures]
