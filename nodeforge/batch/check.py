"""Checking files, folders and archives."""

import contextlib
import functools
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence

from nodeforge.arguments import require_choice, require_count, require_type
from nodeforge.batch.against import plan_against
from nodeforge.batch.check_file import CheckSettings, check_file, give_up, warm_up
from nodeforge.batch.kinds import claims_bsp, kind_of
from nodeforge.batch.plan import AnyPath, Inputs, as_globs, as_paths, plan_tasks
from nodeforge.batch.run import file_counter, new_run, reporting, running
from nodeforge.batch.task import Task, Work
from nodeforge.core.threads import Progress, threads_for
from nodeforge.errors import UsageError
from nodeforge.options import (
    DEFAULT_RAYS,
    DEFAULT_VIEWPOINTS,
    QUAKE3_FORMATS,
    Quake3Format,
    matches,
)
from nodeforge.reports import CheckReport, FileCheck

_SIGNATURE_SIZE = 8  # enough to know a file by


def check(
    inputs: Inputs,
    *,
    against: AnyPath | None = None,
    maps: str | None = None,
    rays: int = DEFAULT_RAYS,
    viewpoints: int = DEFAULT_VIEWPOINTS,
    format: Quake3Format | None = None,
    jobs: int | None = None,
    exclude: str | Iterable[str] = (),
    timeout: float | None = None,
    memory_limit: int | None = None,
    cluster: str | None = None,
    report: AnyPath | None = None,
    progress: Progress | None = None,
    on_file: Callable[[FileCheck], None] | None = None,
) -> CheckReport:
    """Judge the built lumps of the maps in the inputs, whoever built them.

    `against` names an old file, or a folder that mirrors the inputs. Each map is then compared
    with the old one, and gets its `changes`.

    The result lists the files in the order of the inputs. With `on_file`, each file's result
    goes there as it is ready, and the result keeps only those that hold a fault or a failure.
    """
    require_count("rays", rays)
    require_count("viewpoints", viewpoints)
    if format is not None:
        require_choice("format", format, QUAKE3_FORMATS)
    require_type("maps", maps, (str, type(None)), "names and ranges in one string")
    require_type("against", against, (str, os.PathLike, type(None)), "a path")
    run = new_run(threads_for(jobs, progress), timeout, memory_limit, cluster, report, on_file)

    inputs = as_paths(inputs)
    exclude = as_globs(exclude)
    run = run.asked(
        inputs,
        None,
        against=against,
        maps=maps,
        rays=rays,
        viewpoints=viewpoints,
        format=format,
        exclude=exclude,
    )

    work = Work(
        name="check",
        run=functools.partial(
            check_file, CheckSettings(maps, rays, viewpoints, format, run.has_page)
        ),
        give_up=give_up,
        warm_up=warm_up,
        timeout_remedy="Raise --timeout, or use fewer --rays.",
    )

    if against is None:
        plan = plan_tasks(inputs, None, exclude=exclude)
    else:
        plan = plan_against(inputs, against, exclude)
    if report:
        _refuse_to_overwrite(report, plan.tasks)
    tasks = [task for task in plan.tasks if not task.excluded]

    # What the plan left out has a cause only if it could not be read.
    unread = [
        FileCheck(path=each.path, cause=each.cause, messages=each.messages)
        for each in plan.left_out
        if each.cause
    ]

    kept: dict[int, list[FileCheck]] = {}
    map_names: set[str] = set()
    blamed: set[str] = set()
    count = file_counter([1] * len(tasks), run.threads)
    with reporting(run, "check") as pass_on, running(work, tasks, run) as results:
        for file in _without_repeats(unread, blamed):
            pass_on(file)

        for index, files in results:
            for file in _without_repeats(files, blamed):
                map_names.update(each.name for each in file.maps)
                pass_on(file)
            kept[index] = [file for file in files if not on_file or not file.ok]
            count(index)

    _warn_of_absent_maps(maps, map_names)

    # Files end in any order, but the result must not depend on it.
    in_order = [file for index in sorted(kept) for file in kept[index]]
    return CheckReport(files=unread + list(_without_repeats(in_order, set())))


def _refuse_to_overwrite(report: AnyPath, tasks: Sequence[Task]) -> None:
    """Refuse a report that would replace a named input, or any file that can hold maps."""
    real_path = os.path.realpath(report)
    named = {os.path.realpath(task.source) for task in tasks if not task.mirrored}

    holds_maps = False
    if os.path.isfile(real_path):
        with contextlib.suppress(OSError), open(real_path, "rb") as file:
            start = file.read(_SIGNATURE_SIZE)
            holds_maps = bool(kind_of(start, real_path)) or claims_bsp(start, real_path)

    if real_path in named or holds_maps:
        raise UsageError(f"the report would overwrite {os.fspath(report)}. Name another file.")


def _without_repeats(files: Iterable[FileCheck], blamed: set[str]) -> Iterator[FileCheck]:
    """Yield the results, but each damaged .gwa only once. Their names are added to `blamed`.

    In a folder or an archive, a .gwa is read twice: with its WAD, and as a file of its own.
    """
    for file in files:
        stem, suffix = os.path.splitext(file.path)
        if file.cause and suffix.lower() == ".gwa":
            if stem in blamed:
                continue
            blamed.add(stem)
        yield file


def _warn_of_absent_maps(maps: str | None, names: set[str]) -> None:
    """Warn of each name or range in `maps` that matched no map in any file."""
    for pattern in (maps or "").split(","):
        is_matched = any(matches(pattern, name) for name in names)
        if pattern.strip() and not is_matched:
            warnings.warn(f"no map matches {pattern.strip()}.", stacklevel=3)
