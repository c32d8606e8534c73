"""Building each file in a process that may crash, hang or be killed at the cost of that file.

A pool of several workers breaks as a whole when one dies, and cannot stop just one. So each
thread, here or on a cluster, minds a pool of one.
"""

import concurrent.futures
import contextlib
import multiprocessing
import threading
import time
from typing import Any

import psutil
from joblib.externals import loky

from nodeforge.batch import worker
from nodeforge.batch.file import Done, Limits, Orders, build_file, give_up
from nodeforge.batch.plan import Task
from nodeforge.core.threads import Threads

_POLL = 0.05  # seconds
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}


class Guards:
    """The worker process of each thread that calls `build`."""

    def __init__(self) -> None:
        self.workers: dict[int, tuple[Any, psutil.Process]] = {}
        self.first_start = threading.Lock()
        self.warm = self.closed = False

    def build(self, task: Task, orders: Orders, limits: Limits) -> Done:
        try:
            pool, process = self._worker(orders, limits)
            future = pool.submit(build_file, task, orders, Threads(limits.threads))
            start = time.monotonic()
            while not (cause := _overrun(process, time.monotonic() - start, limits)):
                with contextlib.suppress(concurrent.futures.TimeoutError):
                    done: Done = future.result(_POLL)
                    return done
        except (concurrent.futures.BrokenExecutor, RuntimeError, OSError, psutil.Error):
            cause = "its worker crashed or was killed. Run again to retry it."
        self._stop(threading.get_ident())
        return Done([], settled=False) if self.closed else give_up(task, orders, cause, retry=True)

    def _worker(self, orders: Orders, limits: Limits) -> tuple[Any, psutil.Process]:
        thread = threading.get_ident()
        if thread in self.workers and not self.workers[thread][1].is_running():
            self._stop(thread)  # it died between files, which need cost nothing
        if thread not in self.workers and not self.closed:
            pool = loky.ProcessPoolExecutor(1, initializer=worker.settle_in, env=_ONE_THREAD)
            self.workers[thread] = pool, psutil.Process(pool.submit(worker.process_id).result())
            # Only one compiles, and none while its clock runs.
            with contextlib.nullcontext() if self.warm else self.first_start:
                pool.submit(worker.warm_up, orders.options, limits.announce).result()
                self.warm = True
        if self.closed:
            raise RuntimeError
        return self.workers[thread]

    def _stop(self, thread: int) -> None:
        if found := self.workers.pop(thread, None):
            found[0].shutdown(kill_workers=True)

    def close(self) -> None:
        self.closed = True
        for thread in list(self.workers):
            self._stop(thread)


def _overrun(process: psutil.Process, seconds: float, limits: Limits) -> str:
    if limits.seconds and seconds > limits.seconds:
        return f"it took over {limits.seconds:g} seconds. Raise --timeout, or use --reject zero."
    if limits.memory and seconds >= _POLL and process.memory_info().rss > limits.memory:
        return f"it needed over {limits.memory >> 20:,} MiB. Raise --memory-limit."
    return ""


_CLUSTER_GUARDS = Guards()


def build_on_cluster(task: Task, orders: Orders, limits: Limits) -> Done:
    multiprocessing.current_process().daemon = False  # a Dask worker may else have no children
    return _CLUSTER_GUARDS.build(task, orders, limits)
