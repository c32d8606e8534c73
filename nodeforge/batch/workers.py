"""Working on each file in a worker process, so that a crash or a hang loses only that file."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable

from nodeforge.batch.task import Result, Task, Work, WorkerSettings
from nodeforge.core.jit import COMPILING, on_compile
from nodeforge.core.processes import Worker, WorkerLost, Workers
from nodeforge.core.threads import Threads


class _LimitPassed(Exception):
    """A worker is past its time or its memory."""


class FileWorkers(Workers):
    """Workers that load their kernels first, and are then held to the limits."""

    def __init__(self) -> None:
        super().__init__()
        self._compile_lock = threading.Lock()
        self._compiled: set[str] = set()  # the names of the work whose kernels are cached

    def run(self, work: Work[Result], task: Task, settings: WorkerSettings) -> Result:
        """Do a task in a worker, and give it up if the worker crashes or passes a limit."""
        try:
            with self.borrow() as worker:
                self._warm_up(worker, work, settings.announce)
                watch = _watch(worker, settings, work.timeout_remedy)
                return worker.call(work.run, task, Threads(settings.threads), watch=watch)
        except _LimitPassed as limit:
            return work.give_up(task, str(limit))
        except (WorkerLost, OSError):
            if self.closed:  # the run killed the worker itself, so the file is not at fault
                raise
            return work.give_up(task, "its worker crashed or was killed. Run again to retry it.")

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
            raise _LimitPassed(f"it took over {timeout:g} seconds. {timeout_remedy}")
        if memory_limit and worker.resident_bytes() > memory_limit:
            raise _LimitPassed(f"it needed over {memory_limit >> 20:,} MiB. Raise --memory-limit.")

    return look


# These last as long as the Dask process that imported this module.
_CLUSTER_WORKERS = FileWorkers()


def run_on_cluster(work: Work[Result], task: Task, settings: WorkerSettings) -> Result:
    """Do a task from inside a Dask process, in a worker as on a single machine."""
    return _CLUSTER_WORKERS.run(work, task, settings)
