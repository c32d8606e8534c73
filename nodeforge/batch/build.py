"""Building files, folders and archives."""

import contextlib
import os
from collections.abc import Callable
from dataclasses import replace

from nodeforge.batch.file import Limits, Orders
from nodeforge.batch.plan import AnyPath, Inputs, plan_tasks
from nodeforge.batch.report import report_writer
from nodeforge.batch.run import run_plan
from nodeforge.core.jit import is_announcing
from nodeforge.core.threads import Progress, threads_for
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
    progress: Progress | None = None,
    on_file: Callable[[FileReport], None] | None = None,
) -> BuildReport:
    """Rebuild the maps in the inputs. Bad files and maps are reported, not raised.

    With `on_file`, each file's report goes there as it is ready, and the result keeps only
    those that hold a failure.
    """
    if (output is None) != in_place:
        raise UsageError("give either an output or in-place, and not both.")
    if any(limit is not None and not limit > 0 for limit in (timeout, memory_limit)):
        raise UsageError("a timeout or a memory limit must be above zero.")
    options, threads, result = options or Options(), threads_for(jobs, progress), BuildReport()
    if options.rmb:
        options = replace(options, rmb=os.path.abspath(options.rmb))
    plan = plan_tasks(inputs, output, [report] if report else [])
    if report and plan.names(report):
        raise UsageError("the report would overwrite an input or an output.")
    hashes = bool(report) or any(task.root for task in plan.tasks)
    with report_writer(report) if report else contextlib.nullcontext() as write:

        def take(file: FileReport) -> None:
            for listener in filter(None, (write, on_file)):
                listener(file)
            if not on_file or not file.ok:
                result.files.append(file)

        limits = Limits(timeout, memory_limit, cluster, is_announcing())
        run_plan(plan, Orders(options, dry_run, hashes), threads, limits, take)
    result.files.sort(key=lambda file: file.path)
    return result
