"""Working on each file in a worker process, so that a crash or a hang loses only that file.

A pool of several workers breaks as a whole when one dies, and cannot stop just one. So each
thread, here or on a cluster, starts a pool of one worker and watches it.
"""

import concurrent.futures
import contextlib
import multiprocessing
import threading
import time
from collections.abc import Callable
from typing import Any

import psutil

from nodeforge.batch import worker_setup
from nodeforge.batch.task import Result, Task, Work, WorkerSettings
from nodeforge.core.threads import Threads

# Between checks of a worker's time and memory. Less catches an overrun sooner, but takes CPU.
_POLL_SECONDS = 0.05

_HAND_OVER_SECONDS = 2.0  # far longer than a pool takes to pass a call on to its process

_WORKER_LOST = (concurrent.futures.BrokenExecutor, RuntimeError, OSError, psutil.Error)


class _Worker:
    """A process that does one call at a time."""

    def __init__(self) -> None:
        self._pool = worker_setup.new_pool(1)
        self._lock = threading.Lock()  # another thread may stop it
        with worker_setup.starting_workers():
            self._latest = self._pool.submit(worker_setup.process_id)

        self.process = psutil.Process(self._latest.result())
        self.warmed_up: set[str] = set()  # the names of the work whose kernels it has loaded

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Start a call, and return its future."""
        with self._lock:
            self._latest = self._pool.submit(function, *arguments)
            return self._latest

    def kill(self) -> None:
        with self._lock:
            # The pool prints a traceback if it is stopped before it has passed a call on.
            deadline = time.monotonic() + _HAND_OVER_SECONDS
            while time.monotonic() < deadline:
                if self._latest.running() or self._latest.done():
                    break
                time.sleep(0.001)

            self._pool.shutdown(kill_workers=True)


class Workers:
    """One worker process for each thread that calls `run`."""

    def __init__(self) -> None:
        self.by_thread: dict[int, _Worker] = {}
        self.compile_lock = threading.Lock()
        self.compiled: set[str] = set()  # the names of the work whose kernels are cached
        self.closed = False

    def run(self, work: Work[Result], task: Task, settings: WorkerSettings) -> Result:
        """Do a task in this thread's worker, and stop the worker if it passes a limit."""
        try:
            worker = self._worker_of_this_thread()
            self._warm_up(worker, work, settings.announce)
            future = worker.submit(work.run, task, Threads(settings.threads))

            start = time.monotonic()
            cause = ""
            while not cause:
                with contextlib.suppress(concurrent.futures.TimeoutError):
                    result: Result = future.result(_POLL_SECONDS)
                    return result

                seconds = time.monotonic() - start
                cause = _limit_passed(worker.process, seconds, settings, work.timeout_remedy)
        except _WORKER_LOST:
            cause = "its worker crashed or was killed. Run again to retry it."

        self._stop(threading.get_ident())
        if self.closed:
            # The run is ending and killed the worker itself, so the file is not at fault.
            raise concurrent.futures.CancelledError
        return work.give_up(task, cause)

    def close(self) -> None:
        """Kill every worker, and start no more."""
        self.closed = True
        for thread in list(self.by_thread):
            self._stop(thread)

    def _worker_of_this_thread(self) -> _Worker:
        """Return the calling thread's worker, and start one if it has none."""
        thread = threading.get_ident()

        # A worker that died between files is replaced, and no file fails for it.
        if thread in self.by_thread and not self.by_thread[thread].process.is_running():
            self._stop(thread)

        if thread not in self.by_thread and not self.closed:
            self.by_thread[thread] = _Worker()

        if self.closed:
            raise RuntimeError("the run has ended")
        return self.by_thread[thread]

    def _warm_up(self, worker: _Worker, work: Work[Result], announce: bool) -> None:
        """Load the work's kernels in a worker that lacks them."""
        if work.name in worker.warmed_up:
            return

        # Only the first worker compiles. The others wait, and then find its kernels cached.
        turn = contextlib.nullcontext() if work.name in self.compiled else self.compile_lock
        with turn:
            worker.submit(worker_setup.warm_up, work.warm_up, announce).result()
            self.compiled.add(work.name)
        worker.warmed_up.add(work.name)

    def _stop(self, thread: int) -> None:
        worker = self.by_thread.pop(thread, None)
        if worker:
            worker.kill()


def _limit_passed(
    process: psutil.Process, seconds: float, settings: WorkerSettings, timeout_remedy: str
) -> str:
    """Return the message for a worker that is past its time or memory, or "" if it is not."""
    timeout = settings.timeout
    if timeout and seconds > timeout:
        return f"it took over {timeout:g} seconds. {timeout_remedy}"

    memory_limit = settings.memory_limit
    if memory_limit and process.memory_info().rss > memory_limit:
        return f"it needed over {memory_limit >> 20:,} MiB. Raise --memory-limit."

    return ""


# These last as long as the Dask process that imported this module.
_CLUSTER_WORKERS = Workers()


def run_on_cluster(work: Work[Result], task: Task, settings: WorkerSettings) -> Result:
    """Do a task from inside a Dask process, in a worker as on a single machine."""
    # Dask may run this in a daemon process, which is not allowed to have children.
    multiprocessing.current_process().daemon = False
    return _CLUSTER_WORKERS.run(work, task, settings)
