"""Building files, folders and archives."""

import contextlib
import os
from collections.abc import Callable, Iterable
from dataclasses import replace

from nodeforge.arguments import require_functions, require_paths, require_type
from nodeforge.batch.clashes import refuse_clashes, with_one_writer_each
from nodeforge.batch.lock import locking
from nodeforge.batch.plan import AnyPath, Inputs, plan_tasks
from nodeforge.batch.run import run_plan
from nodeforge.batch.task import Settings, WorkerSettings, check_limits
from nodeforge.core.jit import is_announcing
from nodeforge.core.threads import Progress, threads_on_demand
from nodeforge.errors import UsageError
from nodeforge.options import Options
from nodeforge.reports import BuildReport, FileReport


def build(
    inputs: Inputs,
    output: AnyPath | None = None,
    *,
    options: Options | None = None,
    in_place: bool = False,
    jobs: int | None = None,
    dry_run: bool = False,
    timeout: float | None = None,
    memory_limit: int | None = None,
    cluster: str | None = None,
    report: AnyPath | None = None,
    exclude: str | Iterable[str] = (),
    progress: Progress | None = None,
    on_file: Callable[[FileReport], None] | None = None,
) -> BuildReport:
    """Rebuild the maps in the inputs. Bad files and maps are reported, not raised.

    With `on_file`, each file's report goes there as it is ready, and the result keeps only
    those that hold a failure. Files that match a glob of `exclude` are copied unexamined.
    """
    require_paths(output=output, report=report)
    require_functions(on_file=on_file)
    require_type("options", options, (Options, type(None)), "an Options")
    require_type("cluster", cluster, (str, type(None)), "an address")
    if (output is None) != in_place:
        raise UsageError("give either an output or in-place, and not both.")
    check_limits(timeout, memory_limit)
    if "" in (output, report):
        raise UsageError("the name of the output or the report is empty. Give it a name.")
    threads = threads_on_demand(jobs, progress)

    options = options or Options()
    if options.rmb:
        # A cluster's workers start in folders of their own.
        options = replace(options, rmb=os.path.abspath(options.rmb))

    plan = plan_tasks(inputs, output, ignored=[report] if report else [], exclude=exclude)
    plan.tasks = with_one_writer_each(plan.tasks, options)
    refuse_clashes(plan, options, report)

    # Only the report and the resume state need hashes.
    hashes = bool(report) or any(task.state_folder for task in plan.tasks)
    settings = Settings(options, dry_run, hashes)
    worker_settings = WorkerSettings(timeout, memory_limit, cluster, announce=is_announcing())

    result = BuildReport()
    with contextlib.ExitStack() as cleanup:
        if not dry_run:
            cleanup.enter_context(locking(plan))

        write_rows = None
        if report:
            from nodeforge.batch.report import report_writer  # brings in json and html

            write_rows = cleanup.enter_context(report_writer(report))

        def collect(file: FileReport) -> None:
            if write_rows:
                write_rows(file)
            if on_file:
                on_file(file)
            if not on_file or not file.ok:
                result.files.append(file)

        run_plan(plan, settings, threads, worker_settings, collect)

    result.files.sort(key=lambda file: file.path)
    return result
