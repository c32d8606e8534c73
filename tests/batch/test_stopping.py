"""Stopping workers, as Ctrl-C and the limits do."""

import subprocess
import sys
import threading
import time

from joblib.externals.loky.process_executor import _ExecutorManagerThread as Manager

from nodeforge.batch.workers import Workers


def test_a_worker_that_was_just_given_a_call_stops_without_a_traceback(monkeypatch):
    raised = []
    monkeypatch.setattr(threading, "excepthook", raised.append)

    workers = Workers()
    worker = workers._worker_of_this_thread()

    # On a busy machine, the pool's thread is slow to notice the call.
    look = Manager.is_shutting_down
    monkeypatch.setattr(Manager, "is_shutting_down", lambda self: time.sleep(0.1) or look(self))
    future = worker.submit(time.sleep, 600)
    workers.close()

    assert not raised and not worker.process.is_running()
    assert future.exception(timeout=0)


ENDS_EARLY = """
import os
from nodeforge.batch import workers

# This ends the parent as soon as the worker has been started, and long before that is ready.
workers.concurrent.futures.Future.result = lambda future: os._exit(0)
workers._Worker()
"""


def test_a_worker_whose_parent_ends_while_it_starts_does_not_stay():
    # The worker has the pipes too, so this returns only once it has gone.
    done = subprocess.run([sys.executable, "-c", ENDS_EARLY], capture_output=True, timeout=60)
    assert done.returncode == 0 and b"Traceback" not in done.stderr
