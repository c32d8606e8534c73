"""Sharing files out among worker processes, on this machine or on a cluster."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from joblib import Parallel, delayed, parallel_config

from nodeforge.batch.file import Done, Limits, Orders
from nodeforge.batch.guard import Guards, build_on_cluster
from nodeforge.batch.plan import Task
from nodeforge.batch.state import Outcome, stamp
from nodeforge.errors import FileError, UsageError


def spread(
    tasks: Sequence[Task], orders: Orders, jobs: int, limits: Limits, stack: contextlib.ExitStack
) -> Iterator[Outcome]:
    """Yield outcomes as they come. The workers last as long as `stack`."""
    tasks = sorted(tasks, key=lambda task: -task.size)  # so that no large file is left for last
    limits = limits._replace(threads=max(1, jobs // len(tasks)))
    if limits.cluster:
        stack.enter_context(_client(limits.cluster))
        stack.enter_context(parallel_config(backend="dask"))
        settings: dict[str, Any] = {"n_jobs": -1}
        build, here = build_on_cluster, os.getcwd()
    else:
        guards = Guards()
        stack.callback(guards.close)
        settings = {"n_jobs": min(jobs, len(tasks)), "backend": "threading"}
        build, here = guards.build, ""
    pool = Parallel(
        **settings, batch_size=1, pre_dispatch="4 * n_jobs", return_as="generator_unordered"
    )
    outcomes: Iterator[Outcome] = pool(
        delayed(_one)(build, task, orders, limits, here) for task in tasks
    )
    return outcomes


def _one(
    build: Callable[..., Done], task: Task, orders: Orders, limits: Limits, here: str
) -> Outcome:
    """A cluster's workers start in folders of their own, so they are given whole paths."""
    whole = task._replace(
        source=os.path.join(here, task.source), target=os.path.join(here, task.target)
    )
    before, done = stamp(whole.source), build(whole, orders, limits)
    for report in done.reports:
        report.path = task.source + report.path[len(whole.source) :]
        report.output = report.output and task.target
    return task, before, done


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError('--cluster needs Dask. Run pip install ".[cluster]".') from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise FileError(
            f"no Dask scheduler answers at {address}. Start one, or check the address."
        ) from error
