"""Sharing files out among worker processes, on this machine or on a cluster."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from joblib import Parallel, delayed, parallel_config

from nodeforge.batch.state import stamp
from nodeforge.batch.task import FileResult, Outcome, Settings, Task, WorkerSettings
from nodeforge.batch.workers import Workers, build_on_cluster
from nodeforge.errors import FileError, UsageError

# A longer wait suits a slow network, but delays the message about a wrong address.
_CONNECT_SECONDS = 10

_Build = Callable[[Task, Settings, WorkerSettings], FileResult]


def build_in_workers(
    tasks: Sequence[Task],
    settings: Settings,
    jobs: int,
    worker_settings: WorkerSettings,
    cleanup: contextlib.ExitStack,
) -> Iterator[Outcome]:
    """Build the files, and yield each outcome as it comes. `cleanup` ends the workers."""
    # Largest first, so that no large file is left to run alone at the end.
    tasks = sorted(tasks, key=lambda task: task.size, reverse=True)

    # With fewer files than cores, each worker gets several threads.
    worker_settings = worker_settings._replace(threads=max(1, jobs // len(tasks)))

    build: _Build
    pool_settings: dict[str, Any]
    if worker_settings.cluster:
        cleanup.enter_context(_connect(worker_settings.cluster))
        cleanup.enter_context(parallel_config(backend="dask"))
        pool_settings = {"n_jobs": -1}  # as many as the cluster has
        build = build_on_cluster
        base_folder = os.getcwd()
    else:
        # joblib runs only the threads. Each of them starts and watches a worker process.
        workers = Workers()
        cleanup.callback(workers.close)
        pool_settings = {"n_jobs": min(jobs, len(tasks)), "backend": "threading"}
        build = workers.build
        base_folder = ""

    pool = Parallel(
        **pool_settings, batch_size=1, pre_dispatch="4 * n_jobs", return_as="generator_unordered"
    )
    outcomes: Iterator[Outcome] = pool(
        delayed(_run_task)(build, task, settings, worker_settings, base_folder) for task in tasks
    )
    return outcomes


def _run_task(
    build: _Build, task: Task, settings: Settings, worker_settings: WorkerSettings, base_folder: str
) -> Outcome:
    """Build one file, taking its paths as relative to `base_folder`.

    A cluster's workers start in folders of their own, so they need absolute paths.
    """
    source = os.path.join(base_folder, task.source)
    target = os.path.join(base_folder, task.target)

    input_stamp = stamp(source)
    result = build(task._replace(source=source, target=target), settings, worker_settings)

    # The reports give the paths as the user wrote them.
    for report in result.reports:
        report.path = task.source + report.path.removeprefix(source)
        if report.output:
            report.output = task.target

    return Outcome(task, input_stamp, result)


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
