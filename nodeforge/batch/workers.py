"""Working on each file in a worker process, so that a crash or a hang loses only that file.

One thread starts and watches each worker, on this machine or on a Dask cluster.
"""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Generator, Sequence
from typing import Any

from joblib import Parallel, delayed, parallel_config

from nodeforge.batch.messages import message
from nodeforge.batch.task import FileResult, Result, Task, Work, WorkerSettings
from nodeforge.core.jit import COMPILING, on_compile
from nodeforge.core.processes import Worker, WorkerLost, Workers
from nodeforge.core.threads import Threads, share_out
from nodeforge.errors import FileError, UsageError
from nodeforge.reports import FileReport, Message

# A longer wait suits a slow network, but delays the message about a wrong address.
_CONNECT_SECONDS = 10


class _LimitPassed(Exception):
    """A worker is past its time or its memory."""

    def __init__(self, cause: Message) -> None:
        super().__init__(cause.text)
        self.cause = cause


class FileWorkers(Workers):
    """Workers that load their kernels first, and are then held to the limits."""

    def __init__(self) -> None:
        super().__init__()
        self._compile_lock = threading.Lock()
        self._compiled: set[str] = set()  # the names of the work whose kernels are cached

    def run(self, work: Work[Result], task: Task, jobs: int, settings: WorkerSettings) -> Result:
        """Do a task in a worker, and give it up if the worker crashes or passes a limit."""
        try:
            with self.borrow() as worker:
                self._warm_up(worker, work, settings.announce)
                watch = _watch(worker, settings, work.timeout_remedy)
                return worker.call(work.run, task, Threads(jobs), watch=watch)
        except _LimitPassed as limit:
            return work.give_up(task, limit.cause)
        except (WorkerLost, OSError):
            if self.closed:  # the run killed the worker itself, so the file is not at fault
                raise
            return work.give_up(task, message("worker-crashed"))

    def _warm_up(self, worker: Worker, work: Work[Result], announce: bool) -> None:
        """Load the work's kernels in a worker that lacks them."""
        if work.name in worker.prepared:
            return

        # Only the first worker compiles. The others wait, and then find its kernels cached.
        turn = contextlib.nullcontext() if work.name in self._compiled else self._compile_lock
        with turn:
            worker.call(_load_kernels, work.warm_up, announce)
            self._compiled.add(work.name)
        worker.prepared.add(work.name)


def _load_kernels(warm_up: Callable[[], None], announce: bool) -> None:
    """Compile or load a kind of work's kernels. With `announce`, say so if they compile."""

    def say_so() -> None:
        with contextlib.suppress(OSError):  # a closed pipe is no fault of the file
            print(f"notice: {COMPILING}", file=sys.stderr)

    if announce:
        on_compile(say_so)
    warm_up()


def _watch(worker: Worker, settings: WorkerSettings, timeout_remedy: str) -> Callable[[], None]:
    """Start the clock, and return a function that raises if the worker is past a limit."""
    start = time.monotonic()
    timeout = settings.timeout
    memory_limit = settings.memory_limit

    def look() -> None:
        if timeout and time.monotonic() - start > timeout:
            raise _LimitPassed(message("timeout", seconds=float(timeout), remedy=timeout_remedy))
        if memory_limit and worker.resident_bytes() > memory_limit:
            raise _LimitPassed(message("memory-limit", mebibytes=memory_limit >> 20))

    return look


# These last as long as the Dask process that imported this module.
_CLUSTER_WORKERS = FileWorkers()


def run_on_cluster(
    work: Work[Result], tasks: Sequence[Task], jobs: int, settings: WorkerSettings
) -> Generator[tuple[int, Result], None, None]:
    """Send the tasks to Dask, and yield each one's index and result as it ends."""
    # A cluster has more cores than the jobs, so its files need not take turns.
    turns = share_out(jobs, [task.size for task in tasks])
    folder = os.getcwd()
    calls = (
        delayed(_run_in_dask)(index, work, tasks[index], threads, settings, folder)
        for turn in turns
        for index, threads in turn.threads.items()
    )

    with _connect(settings.cluster), parallel_config(backend="dask"):
        pool = Parallel(
            n_jobs=-1, batch_size=1, pre_dispatch="4 * n_jobs", return_as="generator_unordered"
        )
        yield from pool(calls)


def _run_in_dask(
    index: int, work: Work[Result], task: Task, jobs: int, settings: WorkerSettings, folder: str
) -> tuple[int, Result]:
    """Do a task from inside a Dask process, in a worker as on a single machine."""
    # Dask's processes start in folders of their own, so they need absolute paths.
    source = os.path.join(folder, task.source)
    target = os.path.join(folder, task.target)
    side_files = tuple(os.path.join(folder, path) for path in task.side_files)
    absolute = task._replace(source=source, target=target, side_files=side_files)

    result = _CLUSTER_WORKERS.run(work, absolute, jobs, settings)

    # The reports give the paths as the user wrote them.
    for report in result.reports if isinstance(result, FileResult) else result:
        report.path = report.path.removeprefix(source.removesuffix(task.source))
        if isinstance(report, FileReport) and report.output:
            report.output = task.target
    return index, result


def _connect(address: str | None) -> Any:
    """Return a client of the Dask scheduler at this address."""
    try:
        from distributed import Client
    except ImportError:
        raise UsageError('--cluster needs Dask. Run pip install "nodeforge[cluster]".') from None

    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise FileError(
            f"no Dask scheduler answers at {address}. Start one, or check the address.",
            "no-scheduler",
            address=address,
        ) from error
