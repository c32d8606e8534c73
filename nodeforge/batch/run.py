"""Running a plan: skipping what is finished, and sharing out the rest."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from nodeforge.batch.lock import locking
from nodeforge.batch.plan import AnyPath, Plan
from nodeforge.batch.task import Builder, Outcome, Task, WorkerSettings, needs_workers
from nodeforge.containers.disk import stamp
from nodeforge.core.threads import Threads
from nodeforge.errors import FileError
from nodeforge.reports import BuildReport, FileReport

if TYPE_CHECKING:
    from nodeforge.batch.state import State

# A file this many times the size of all the others together gets every thread to itself.
_GIANT_RATIO = 2

Listener = Callable[[FileReport], None]


def run_plan(
    plan: Plan,
    builder: Builder,
    threads: Threads,
    worker_settings: WorkerSettings,
    report: AnyPath | None,
    on_file: Listener | None,
) -> BuildReport:
    """Lock the plan's folders, build its files and write the report.

    With `on_file`, the result keeps only the file reports that hold a failure.
    """
    result = BuildReport()
    with contextlib.ExitStack() as cleanup:
        if not builder.dry_run:
            cleanup.enter_context(locking(plan))

        write_rows = None
        if report:
            from nodeforge.batch.report import report_writer  # brings in json and html

            write_rows = cleanup.enter_context(report_writer(report, builder.command))

        def collect(file: FileReport) -> None:
            if write_rows:
                write_rows(file)
            if on_file:
                on_file(file)
            if not on_file or not file.ok:
                result.files.append(file)

        _run_tasks(plan, builder, threads, worker_settings, collect)

    result.files.sort(key=lambda file: file.path)
    return result


def _run_tasks(
    plan: Plan,
    builder: Builder,
    threads: Threads,
    worker_settings: WorkerSettings,
    on_file: Listener,
) -> None:
    """Build the plan's unfinished files, and give every file's reports to `on_file`."""
    with contextlib.ExitStack() as cleanup:
        states = {}
        for folder in sorted(plan.state_folders()):
            from nodeforge.batch.state import State  # one named file has no resume state

            states[folder] = cleanup.enter_context(State(folder, builder))

        if not builder.dry_run:
            plan.remove_temporaries()
            _make_folders(plan)
            cleanup.callback(plan.remove_temporaries)  # a killed worker leaves them too

        for report in plan.left_out:
            on_file(report)
        tasks = _skip_finished(plan, states, on_file)

        if needs_workers(tasks, worker_settings):
            # One WAD should not wait for the imports of this module.
            from nodeforge.batch.distribute import build_in_workers

            jobs = threads.widened().jobs
            outcomes = build_in_workers(builder.work, tasks, jobs, worker_settings, cleanup)
        else:
            outcomes = _build_here(tasks, builder, threads)

        total_work = sum(_work_of(task) for task in tasks)
        work_done = 0
        for task, input_stamp, result in outcomes:
            if result.finished and task.state_folder:
                states[task.state_folder].record(task, result, input_stamp)
            for report in result.reports:
                on_file(report)

            work_done += _work_of(task)
            if threads.progress and len(tasks) > 1:
                threads.progress("files", work_done, total_work)


def _work_of(task: Task) -> int:
    """Return a file's share of the progress bar: its size, plus one so that empty files count."""
    return task.size + 1


def _skip_finished(plan: Plan, states: dict[str, "State"], on_file: Listener) -> list[Task]:
    """Report what an earlier run finished, and return the rest."""
    unfinished = []
    for task in plan.tasks:
        state = states.get(task.state_folder)
        reports = state.finished_reports(task) if state else None
        if reports:
            for report in reports:
                on_file(report)
        else:
            unfinished.append(task)
    return unfinished


def _build_here(tasks: Sequence[Task], builder: Builder, threads: Threads) -> Iterator[Outcome]:
    """Build the files in this process, sharing the threads out among them."""
    if len(tasks) > 1:
        threads = threads.widened()

    sizes = [task.size for task in tasks]
    largest = max(sizes, default=0)
    has_giant = largest > _GIANT_RATIO * (sum(sizes) - largest)
    at_once = 1 if has_giant else min(threads.jobs, len(tasks))
    file_threads = Threads(threads.jobs // at_once) if at_once > 1 else threads

    def build_one(task: Task) -> Outcome:
        input_stamp = stamp(task.source)
        return Outcome(task, input_stamp, builder.work.run(task, file_threads))

    return Threads(at_once).each("", build_one, tasks)


def _make_folders(plan: Plan) -> None:
    try:
        for folder in plan.folders:
            os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise FileError(
            f"cannot make {error.filename}: {error.strerror}. Choose another output."
        ) from None
