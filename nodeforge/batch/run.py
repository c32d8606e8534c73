"""The runner of every command that works on many files.

`running` chooses where the files are worked on: here, in workers, or on a cluster. `run_plan`
adds what a run that writes needs: its locks, its folders and its resume state.
"""

import contextlib
import numbers
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nodeforge.arguments import require_functions, require_names, require_type
from nodeforge.batch.clashes import locking
from nodeforge.batch.plan import AnyPath, Plan, names_page
from nodeforge.batch.task import Builder, Request, Result, Task, Work, WorkerSettings
from nodeforge.containers.disk import stamp
from nodeforge.core.jit import is_announcing
from nodeforge.core.threads import Threads
from nodeforge.errors import FileError, UsageError
from nodeforge.reports import BuildReport, FileCheck, FileReport

if TYPE_CHECKING:
    from nodeforge.batch.state import State

Listener = Callable[[FileReport], None]

# Up to this many named files are worked on in this process. That saves the time to start workers,
# but gives up their protection against a crash.
_MAX_FILES_WITHOUT_WORKERS = 4


class Run(NamedTuple):
    """How a run is to be carried out and reported, whatever it does to each file."""

    threads: Threads
    workers: WorkerSettings
    report: AnyPath | None
    on_file: Callable[[Any], None] | None
    request: Request = Request()

    @property
    def has_page(self) -> bool:
        return bool(self.report and names_page(self.report))

    def asked(self, inputs: Sequence[Path], output: AnyPath | None, **options: Any) -> "Run":
        """Return this run, with a note of what it was asked to do."""
        options |= {"timeout": self.workers.timeout, "memory_limit": self.workers.memory_limit}
        return self._replace(request=Request(inputs, output, options))


def new_run(
    threads: Threads,
    timeout: float | None,
    memory_limit: int | None,
    cluster: str | None,
    report: AnyPath | None,
    on_file: Callable[[Any], None] | None,
) -> Run:
    """Check the arguments that `build`, `check` and `build_quake3` have in common."""
    require_names(report=report)
    require_functions(on_file=on_file)
    require_type("cluster", cluster, (str, type(None)), "an address")
    for limit in (timeout, memory_limit):
        require_type("a timeout or a memory limit", limit, (numbers.Real, type(None)), "a number")
        if limit is not None and not limit > 0:  # written so that NaN is refused too
            raise UsageError("a timeout or a memory limit must be above zero.")

    workers = WorkerSettings(timeout, memory_limit, cluster, announce=is_announcing())
    return Run(threads, workers, report, on_file)


@contextlib.contextmanager
def reporting(run: Run, command: str) -> Iterator[Callable[[FileReport | FileCheck], None]]:
    """Yield a function that passes a file's result on to the run's report and its `on_file`."""
    with contextlib.ExitStack() as cleanup:
        listeners = [run.on_file] if run.on_file else []
        if run.report:
            from nodeforge.batch.report import report_writer  # brings in json and html

            writer = report_writer(run.report, command, run.request)
            listeners.insert(0, cleanup.enter_context(writer))

        def pass_on(file: FileReport | FileCheck) -> None:
            for listener in listeners:
                listener(file)

        yield pass_on


def needs_workers(tasks: Sequence[Task], settings: WorkerSettings) -> bool:
    """Tell whether to do the tasks in worker processes, rather than in this one."""
    if not tasks:
        return False
    if settings.cluster or settings.timeout or settings.memory_limit:
        return True
    return len(tasks) > _MAX_FILES_WITHOUT_WORKERS or any(task.mirrored for task in tasks)


@contextlib.contextmanager
def running(
    work: Work[Result], tasks: Sequence[Task], run: Run
) -> Iterator[Iterator[tuple[int, Result]]]:
    """Do the work on each file. Yield an iterator of their indices and results."""
    sizes = [task.size for task in tasks]

    with contextlib.ExitStack() as cleanup:
        if not needs_workers(tasks, run.workers):
            # A few named files are reported in the order in which they were named.
            threads = run.threads.widened() if len(tasks) > 1 else run.threads
            results = threads.share("", work.run, tasks, sizes, in_order=True)
            yield cleanup.enter_context(contextlib.closing(results))
            return

        # One WAD should not wait for the imports of this module.
        from nodeforge.batch.workers import FileWorkers, run_on_cluster

        threads = run.threads.widened()
        workers = FileWorkers()

        def in_a_worker(task: Task, share: Threads) -> Result:
            return workers.run(work, task, share.jobs, run.workers)

        if run.workers.cluster:
            results = run_on_cluster(work, tasks, threads.jobs, run.workers)
        else:
            results = threads.share("", in_a_worker, tasks, sizes)
        cleanup.callback(workers.close)
        yield cleanup.enter_context(contextlib.closing(results))


def file_counter(weights: Sequence[int], threads: Threads) -> Callable[[int], None]:
    """Return a function that counts a file, given by its index, toward the stage "files"."""
    total = sum(weights)
    done = 0

    def count(index: int) -> None:
        nonlocal done
        done += weights[index]
        if threads.progress and len(weights) > 1:
            threads.progress("files", done, total)

    return count


def run_plan(plan: Plan, builder: Builder, run: Run) -> BuildReport:
    """Lock the plan's folders, build its unfinished files and write the report.

    With `on_file`, the result keeps only the file reports that hold a failure.
    """
    kept = []
    with contextlib.ExitStack() as cleanup:
        if not builder.dry_run:
            cleanup.enter_context(locking(plan))
        pass_on = cleanup.enter_context(reporting(run, builder.command))
        states = _prepare(plan, builder, cleanup)

        def collect(file: FileReport) -> None:
            pass_on(file)
            if not run.on_file or not file.ok:
                kept.append(file)

        for report in plan.left_out:
            collect(report)
        tasks = _skip_finished(plan, states, collect)

        # These are from before any file is read, so that a later save is seen to be one.
        input_stamps = [stamp(task.source) for task in tasks]
        count = file_counter([task.size + 1 for task in tasks], run.threads)  # empty files too

        for index, result in cleanup.enter_context(running(builder.work, tasks, run)):
            task = tasks[index]
            if result.finished and task.state_folder:
                states[task.state_folder].record(task, result, input_stamps[index])
            for report in result.reports:
                collect(report)
            count(index)

    return BuildReport(files=sorted(kept, key=lambda file: file.path))


def _prepare(plan: Plan, builder: Builder, cleanup: contextlib.ExitStack) -> dict[str, "State"]:
    """Make the plan's folders ready, and return their resume states. `cleanup` closes those."""
    states = {}
    for folder in sorted(plan.state_folders()):
        from nodeforge.batch.state import State  # one named file has no resume state

        states[folder] = cleanup.enter_context(State(folder, builder))

    if not builder.dry_run:
        plan.remove_temporaries()
        _make_folders(plan)
        cleanup.callback(plan.remove_temporaries)  # a killed worker leaves them too
    return states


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


def _make_folders(plan: Plan) -> None:
    try:
        for folder in plan.folders:
            os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise FileError(
            f"cannot make {error.filename}: {error.strerror}. Choose another output.",
            "cannot-write",
            path=str(error.filename),
            reason=error.strerror,
        ) from None
