"""Sharing files out among worker processes, on this machine or on a cluster."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, NamedTuple

from joblib import Parallel, delayed, parallel_config

from nodeforge.batch.task import (
    FileResult,
    Outcome,
    Result,
    Task,
    Work,
    WorkerSettings,
)
from nodeforge.batch.workers import FileWorkers, run_on_cluster
from nodeforge.containers.disk import Stamp, stamp
from nodeforge.errors import FileError, UsageError

# A longer wait suits a slow network, but delays the message about a wrong address.
_CONNECT_SECONDS = 10

_Runner = Callable[[Work[Result], Task, WorkerSettings], Result]


class Done(NamedTuple, Generic[Result]):
    """A task that a worker has finished, or that was given up."""

    task: Task
    prefix: str  # what the worker was given in front of the source's path, to make it absolute
    input_stamp: Stamp  # from before the file was read
    result: Result


def build_in_workers(
    work: Work[FileResult],
    tasks: Sequence[Task],
    jobs: int,
    worker_settings: WorkerSettings,
    cleanup: contextlib.ExitStack,
) -> Iterator[Outcome]:
    """Build the files, and yield each outcome as it comes. `cleanup` ends the workers."""
    return map(_outcome_of, run_in_workers(work, tasks, jobs, worker_settings, cleanup))


def _outcome_of(done: Done[FileResult]) -> Outcome:
    """Return a build's outcome, with the paths in its reports as the user wrote them."""
    for report in done.result.reports:
        report.path = report.path.removeprefix(done.prefix)
        if report.output:
            report.output = done.task.target

    return Outcome(done.task, done.input_stamp, done.result)


def run_in_workers(
    work: Work[Result],
    tasks: Sequence[Task],
    jobs: int,
    worker_settings: WorkerSettings,
    cleanup: contextlib.ExitStack,
) -> Iterator[Done[Result]]:
    """Do the work on each file, and yield each as it ends. `cleanup` ends the workers."""
    if not tasks:
        return iter([])

    # Largest first, so that no large file is left to run alone at the end.
    tasks = sorted(tasks, key=lambda task: task.size, reverse=True)

    # With fewer files than cores, each worker gets several threads.
    worker_settings = worker_settings._replace(threads=max(1, jobs // len(tasks)))

    run: _Runner[Result]
    pool_settings: dict[str, Any]
    if worker_settings.cluster:
        cleanup.enter_context(_connect(worker_settings.cluster))
        cleanup.enter_context(parallel_config(backend="dask"))
        pool_settings = {"n_jobs": -1}  # as many as the cluster has
        run = run_on_cluster
        base_folder = os.getcwd()
    else:
        # joblib runs only the threads. Each of them starts and watches a worker process.
        workers = FileWorkers()
        cleanup.callback(workers.close)
        pool_settings = {"n_jobs": min(jobs, len(tasks)), "backend": "threading"}
        run = workers.run
        base_folder = ""

    pool = Parallel(
        **pool_settings, batch_size=1, pre_dispatch="4 * n_jobs", return_as="generator_unordered"
    )
    finished: Iterator[Done[Result]] = pool(
        delayed(_run_task)(run, work, task, worker_settings, base_folder) for task in tasks
    )
    return finished


def _run_task(
    run: _Runner[Result],
    work: Work[Result],
    task: Task,
    worker_settings: WorkerSettings,
    base_folder: str,
) -> Done[Result]:
    """Do one task, taking its paths as relative to `base_folder`.

    A cluster's workers start in folders of their own, so they need absolute paths.
    """
    source = os.path.join(base_folder, task.source)
    target = os.path.join(base_folder, task.target)
    side_files = tuple(os.path.join(base_folder, path) for path in task.side_files)
    absolute = task._replace(source=source, target=target, side_files=side_files)

    input_stamp = stamp(source)
    result = run(work, absolute, worker_settings)
    return Done(task, source.removesuffix(task.source), input_stamp, result)


def _connect(address: str) -> Any:
    """Return a client of the Dask scheduler at this address."""
    try:
        from distributed import Client
    except ImportError:
        raise UsageError('--cluster needs Dask. Run pip install ".[cluster]".') from None

    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise FileError(
            f"no Dask scheduler answers at {address}. Start one, or check the address."
        ) from error
