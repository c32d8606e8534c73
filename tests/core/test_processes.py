"""Starting, using and stopping worker processes."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from nodeforge.core.processes import WorkerLost, Workers


@pytest.fixture
def workers():
    with contextlib.closing(Workers()) as pool:
        yield pool


def test_a_worker_is_used_again_and_may_print(workers):
    first = workers.call(os.getpid)
    assert workers.call(os.write, 1, b"stray\n") == 6
    assert workers.call(bytes, 1 << 22) == bytes(1 << 22)
    assert workers.call(os.getpid) == first != os.getpid()


def test_an_exception_comes_back_as_itself(workers):
    with pytest.raises(FileNotFoundError, match="absent"):
        workers.call(os.stat, "absent")


def test_a_crash_loses_only_its_own_call(workers):
    with workers.borrow() as bystander:
        before = bystander.call(os.getpid)
        with pytest.raises(WorkerLost):
            workers.call(os._exit, 1)
        assert bystander.call(os.getpid) == before


def test_a_worker_that_died_while_idle_is_replaced(workers):
    with workers.borrow() as worker:
        first = worker.call(os.getpid)
    worker.kill()
    assert workers.call(os.getpid) != first


@pytest.mark.skipif(not hasattr(signal, "pthread_sigmask"), reason="Windows has no signal masks")
def test_a_worker_is_born_with_ctrl_c_held_back(workers):
    assert signal.SIGINT in workers.call(signal.pthread_sigmask, signal.SIG_BLOCK, [])
    assert signal.SIGINT not in signal.pthread_sigmask(signal.SIG_BLOCK, [])


def test_closing_stops_a_busy_worker_without_a_traceback(workers, monkeypatch, capfd):
    raised = []
    monkeypatch.setattr(threading, "excepthook", raised.append)

    process = psutil.Process(workers.call(os.getpid))
    with pytest.raises(WorkerLost), workers.borrow() as worker:
        worker.call(time.sleep, 600, watch=workers.close)

    assert not raised and not process.is_running() and not capfd.readouterr().err
    with pytest.raises(WorkerLost):
        workers.call(os.getpid)


@pytest.mark.parametrize("then", ["", "worker.call(time.sleep, 600, watch=lambda: os._exit(0))"])
def test_a_worker_ends_with_its_parent_while_it_starts_or_works(then):
    script = f"import os, time, nodeforge.core.processes as p; worker = p.Worker()\n{then}"

    # The worker has stderr too, so this returns only once it has gone.
    words = [sys.executable, "-c", script + "\nos._exit(0)"]
    done = subprocess.run(words, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_script_needs_no_guard_and_its_workers_find_its_modules(tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("print('hello', end='', flush=True)")
    (tmp_path / "own.py").write_text("def answer(): return 42")
    (tmp_path / "script.py").write_text(
        "import own, nodeforge.core.processes as p\nprint(p.Workers().call(own.answer))"
    )

    path = os.pathsep.join([str(tmp_path / "site"), *sys.path])
    words = [sys.executable, tmp_path / "script.py"]
    said = subprocess.check_output(words, env=os.environ | {"PYTHONPATH": path}, timeout=60)
    assert said.split() == [b"hello42"]
