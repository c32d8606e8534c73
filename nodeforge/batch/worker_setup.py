"""Setting up a worker process."""

import contextlib
import gc
import multiprocessing.resource_tracker
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import psutil
from joblib.externals.loky import process_executor
from joblib.externals.loky.backend import resource_tracker

from nodeforge.core.jit import COMPILING, on_compile

# Importing makes many objects and little garbage, so collecting often wastes time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

# The longest that a worker outlives its parent. Less would wake it more often.
_PARENT_POLL_SECONDS = 0.1

_ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # numpy would start a thread per core


@contextlib.contextmanager
def starting_workers() -> Iterator[None]:
    """Hold Ctrl-C back from the processes that this thread starts, until they can ignore it.

    One that was still importing would print a traceback. Windows has no way to do this.
    """
    if sys.platform == "win32":
        yield
        return

    # loky's first worker starts its helper processes too, and each lifts the block as it does.
    resource_tracker.ensure_running()
    multiprocessing.resource_tracker.ensure_running()

    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def new_pool(count: int) -> Any:
    """Return a loky executor with so many workers, which start with its first call."""
    return process_executor.ProcessPoolExecutor(
        count, initializer=_initialize, initargs=(os.getpid(),), env=_ONE_BLAS_THREAD
    )


def _initialize(parent_id: int) -> None:
    """Prepare a worker process that has just started.

    It is told its parent, since that may have ended by now, and the system would name another.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    # loky replaces a worker that has grown by 300 MB, as one does by compiling. Its parent
    # would then be watching the wrong process. There is no public setting for this.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize

    threading.Thread(target=_exit_with, args=[parent_id], daemon=True).start()


def _exit_with(parent_id: int) -> None:
    """End this process when its parent ends.

    A parent that is killed cannot stop its workers, and they must not go on writing.
    """
    try:
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_PARENT_POLL_SECONDS)
    finally:
        os._exit(1)


def process_id() -> int:
    return os.getpid()


def warm_up(load_kernels: Callable[[], None], announce: bool) -> None:
    """Compile or load a kind of work's kernels. With `announce`, say so if they compile."""
    if announce:
        on_compile(lambda: print(f"notice: {COMPILING}", file=sys.stderr))
    load_kernels()
