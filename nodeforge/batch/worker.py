"""Setting up a worker process."""

import gc
import os
import signal
import sys
import threading
import time

import psutil

from nodeforge.core.jit import COMPILING, on_compile
from nodeforge.doom.pipeline.warm_up import build_sample
from nodeforge.options import Options


def settle_in() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C ends
    gc.set_threshold(100_000)
    threading.Thread(target=_end_with, args=[psutil.Process(os.getppid())], daemon=True).start()


def _end_with(parent: psutil.Process) -> None:
    """A parent that is killed cannot stop its workers, which must not go on writing."""
    try:
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.1)
    finally:
        os._exit(1)


def process_id() -> int:
    return os.getpid()


def warm_up(options: Options, announce: bool) -> None:
    if announce:
        on_compile(lambda: print(f"notice: {COMPILING}", file=sys.stderr))
    build_sample(options)
