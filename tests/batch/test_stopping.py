"""Stopping workers, as Ctrl-C and the limits do."""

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
