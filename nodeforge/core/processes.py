"""Worker processes, for work that holds the GIL, or that may crash or hang.

The pools of joblib and of the standard library break as a whole when one worker dies, and cannot
stop just one. The standard library's also run the user's script again in each worker. So a worker
here is a plain subprocess: it reads pickled calls from one pipe, and answers on another. A thread
borrows one from `Workers`, and waits for each of its calls.
"""

import contextlib
import copyreg
import gc
import io
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from typing import IO, Any, NoReturn, TypeVar

import psutil

Result = TypeVar("Result")

# Between looks at a busy worker. Less catches an overrun sooner, but takes CPU.
_POLL_SECONDS = 0.05

# Importing makes many objects and little garbage, so collecting often wastes time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000

_ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # numpy would start a thread per core

# A worker finds its modules where its parent does.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as it; it.serve()"

# Python's start-up files may print, so a worker marks where its own words begin.
_GREETING = b"nodeforge worker\n"


class WorkerLost(Exception):
    """A worker could not start, or it crashed or was killed before it answered."""


class Worker:
    """A process that does one call at a time. It ignores Ctrl-C, and ends with its parent."""

    def __init__(self) -> None:
        try:
            self._child = _start_process()
        except OSError as error:
            raise WorkerLost from error

        self._answers: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

        self.prepared: set[str] = set()  # for its borrowers to note what it has loaded

    def call(
        self,
        function: Callable[..., Result],
        *arguments: Any,
        watch: Callable[[], None] = lambda: None,
    ) -> Result:
        """Return what a function returns in the worker, or raise what it raises there.

        `watch` is called now and then meanwhile, and may raise to end the wait.
        """
        self.send(function, *arguments)
        result: Result = self.receive(watch)
        return result

    def send(self, function: Callable[..., object], *arguments: Any) -> None:
        """Ask for a call, and do not wait. The worker makes its calls in the order of asking."""
        assert self._child.stdin
        call = _pickled((function, arguments))
        try:
            _send(self._child.stdin, call)
        except (OSError, ValueError) as error:  # the pipe is broken, or closed
            raise WorkerLost from error

    def receive(self, watch: Callable[[], None] = lambda: None) -> Any:
        """Wait for the oldest call that is not yet answered, and end as `call` does."""
        while True:
            try:
                answer = self._answers.get(timeout=_POLL_SECONDS)
                break
            except queue.Empty:
                watch()
        if answer is None:
            raise WorkerLost

        result, failure = pickle.loads(answer)
        if failure:
            raise failure
        return result

    def resident_bytes(self) -> int:
        total = 0
        for process in self._processes():
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def is_alive(self) -> bool:
        return self._child.poll() is None

    def kill(self) -> None:
        """End the process, and wait until it can write no more."""
        for process in self._processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._child.wait()

        assert self._child.stdin
        with contextlib.suppress(OSError):
            self._child.stdin.close()

    def _processes(self) -> list[psutil.Process]:
        """Return the process. On Windows, a virtual environment's Python is two of them."""
        with contextlib.suppress(psutil.Error):
            if self.is_alive():
                process = psutil.Process(self._child.pid)
                return [*process.children(), process] if sys.platform == "win32" else [process]
        return []

    def _listen(self) -> None:
        """Pass on each answer, and then None when the worker has ended."""
        assert self._child.stdout
        with self._child.stdout as pipe:
            for line in pipe:
                if line.endswith(_GREETING):
                    break
            for answer in _messages(pipe):
                self._answers.put(answer)
        self._answers.put(None)


class Workers:
    """Lends each thread a worker of its own. They start when first needed, and are used again."""

    def __init__(self) -> None:
        self.closed = False
        self._all: set[Worker] = set()
        self._idle: list[Worker] = []
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def borrow(self) -> Iterator[Worker]:
        """Yield a worker. An exception kills it, since it may still be busy."""
        worker = self._take()
        try:
            yield worker
        except BaseException:
            with self._lock:
                self._discard(worker)
            raise
        self._idle.append(worker)

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function in any worker that is free."""
        with self.borrow() as worker:
            return worker.call(function, *arguments)

    def close(self) -> None:
        """Kill every worker, and start no more."""
        with self._lock:
            self.closed = True
            for worker in list(self._all):
                self._discard(worker)

    def _take(self) -> Worker:
        with self._lock:
            if self.closed:
                raise WorkerLost

            # A worker that died between calls is replaced, and no call fails for it.
            while self._idle:
                worker = self._idle.pop()
                if worker.is_alive():
                    return worker
                self._discard(worker)

            worker = Worker()
            self._all.add(worker)
            return worker

    def _discard(self, worker: Worker) -> None:
        worker.kill()
        self._all.discard(worker)


def _start_process() -> "subprocess.Popen[bytes]":
    """Start a worker that Ctrl-C never reaches, not even while it imports."""
    with contextlib.ExitStack() as undo:
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP
        else:
            # A new process inherits this thread's blocked signals.
            previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, previous)

        return subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_BLAS_THREAD,
            creationflags=flags,
        )


def _pickled(value: object) -> bytes:
    """Pickle a value. A view of bytes, such as a lump of a WAD, arrives as a view of a copy."""
    buffer = io.BytesIO()
    pickler = pickle.Pickler(buffer)
    pickler.dispatch_table = {**copyreg.dispatch_table, memoryview: _reduce_view}
    pickler.dump(value)
    return buffer.getvalue()


def _reduce_view(view: memoryview) -> tuple[Any, ...]:
    return _view_of, (view.tobytes(),)


def _view_of(data: bytes) -> memoryview:
    return memoryview(data)  # pickle cannot name this type itself


def _send(pipe: IO[bytes], message: bytes) -> None:
    """Write a message. It is pickled again, so that reading it imports nothing and cannot fail."""
    pickle.dump(message, pipe)
    pipe.flush()


def _messages(pipe: IO[bytes]) -> Iterator[bytes]:
    """Yield each message, still pickled once, until the other process ends."""
    with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def serve() -> NoReturn:
    """Be a worker: answer calls until the parent ends."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    # The pipes leave the standard streams, so that nothing else reads them or prints to them.
    from_parent = os.fdopen(os.dup(0), "rb")
    to_parent = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        for call in _messages(from_parent):
            calls.put(call)

        # A parent that is killed cannot stop its workers, and they must not go on writing.
        os._exit(0)

    def reply() -> None:
        try:
            to_parent.write(_GREETING)
            while True:
                _send(to_parent, answers.get())
        finally:
            os._exit(0)  # the parent has ended, or would wait for ever

    # The next call need not wait while a busy parent reads a long answer.
    threading.Thread(target=listen, daemon=True).start()
    threading.Thread(target=reply, daemon=True).start()

    while True:
        answers.put(_pickled(_answer(calls.get())))


def _answer(call: bytes) -> tuple[object, Exception | None]:
    """Make a call, and return its result or its exception."""
    try:
        function, arguments = pickle.loads(call)
        return function(*arguments), None
    except Exception as error:
        error.add_note(f"In a worker:\n{traceback.format_exc()}")
        return None, error
