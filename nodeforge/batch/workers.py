"""Building each file in a worker process, so that a crash or a hang loses only that file.

A pool of several workers breaks as a whole when one dies, and cannot stop just one. So each
thread, here or on a cluster, starts a pool of one worker and watches it.
"""

import concurrent.futures
import contextlib
import multiprocessing
import threading
import time
from typing import Any, NamedTuple

import psutil
from joblib.externals import loky

from nodeforge.batch import worker_setup
from nodeforge.batch.file import build_file, give_up
from nodeforge.batch.task import FileResult, Settings, Task, WorkerSettings
from nodeforge.core.threads import Threads

# Between checks of a worker's time and memory. Less catches an overrun sooner, but takes CPU.
_POLL_SECONDS = 0.05

_ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # numpy would start a thread per core
_WORKER_LOST = (concurrent.futures.BrokenExecutor, RuntimeError, OSError, psutil.Error)


class _Worker(NamedTuple):
    pool: Any  # a loky executor with this one process
    process: psutil.Process


class Workers:
    """One worker process for each thread that calls `build`."""

    def __init__(self) -> None:
        self.by_thread: dict[int, _Worker] = {}
        self.compile_lock = threading.Lock()
        self.compiled = False
        self.closed = False

    def build(self, task: Task, settings: Settings, worker_settings: WorkerSettings) -> FileResult:
        """Build a file in this thread's worker, and stop the worker if it passes a limit."""
        try:
            worker = self._worker_of_this_thread(settings, worker_settings)
            threads = Threads(worker_settings.threads)
            future = worker.pool.submit(build_file, task, settings, threads)

            start = time.monotonic()
            cause = ""
            while not cause:
                with contextlib.suppress(concurrent.futures.TimeoutError):
                    result: FileResult = future.result(_POLL_SECONDS)
                    return result
                cause = _limit_passed(worker.process, time.monotonic() - start, worker_settings)
        except _WORKER_LOST:
            cause = "its worker crashed or was killed. Run again to retry it."

        self._stop(threading.get_ident())
        if self.closed:
            # The run is ending and killed the worker itself, so the file is not at fault.
            return FileResult([], finished=False)
        return give_up(task, settings, cause, retry=True)

    def close(self) -> None:
        """Kill every worker, and start no more."""
        self.closed = True
        for thread in list(self.by_thread):
            self._stop(thread)

    def _worker_of_this_thread(
        self, settings: Settings, worker_settings: WorkerSettings
    ) -> _Worker:
        """Return the calling thread's worker, and start one if it has none."""
        thread = threading.get_ident()

        # A worker that died between files is replaced, and no file fails for it.
        if thread in self.by_thread and not self.by_thread[thread].process.is_running():
            self._stop(thread)

        if thread not in self.by_thread and not self.closed:
            self._start(thread, settings, worker_settings)

        if self.closed:
            raise RuntimeError("the run has ended")
        return self.by_thread[thread]

    def _start(self, thread: int, settings: Settings, worker_settings: WorkerSettings) -> None:
        """Start a worker and load its kernels, which must not count against a file's timeout."""
        pool = loky.ProcessPoolExecutor(
            1, initializer=worker_setup.initialize, env=_ONE_BLAS_THREAD
        )
        process_id = pool.submit(worker_setup.process_id).result()
        self.by_thread[thread] = _Worker(pool, psutil.Process(process_id))

        # Only the first worker compiles. The others wait, and then find its kernels cached.
        turn = contextlib.nullcontext() if self.compiled else self.compile_lock
        with turn:
            pool.submit(worker_setup.warm_up, settings.options, worker_settings.announce).result()
            self.compiled = True

    def _stop(self, thread: int) -> None:
        worker = self.by_thread.pop(thread, None)
        if worker:
            worker.pool.shutdown(kill_workers=True)


def _limit_passed(process: psutil.Process, seconds: float, worker_settings: WorkerSettings) -> str:
    """Return the message for a worker that is past its time or memory, or "" if it is not."""
    timeout = worker_settings.timeout
    if timeout and seconds > timeout:
        return f"it took over {timeout:g} seconds. Raise --timeout, or use --reject zero."

    memory_limit = worker_settings.memory_limit
    if memory_limit and process.memory_info().rss > memory_limit:
        return f"it needed over {memory_limit >> 20:,} MiB. Raise --memory-limit."

    return ""


# These last as long as the Dask process that imported this module.
_CLUSTER_WORKERS = Workers()


def build_on_cluster(task: Task, settings: Settings, worker_settings: WorkerSettings) -> FileResult:
    """Build a file from inside a Dask process, in a worker as on a single machine."""
    # Dask may run this in a daemon process, which is not allowed to have children.
    multiprocessing.current_process().daemon = False
    return _CLUSTER_WORKERS.build(task, settings, worker_settings)
