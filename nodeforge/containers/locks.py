"""Locks that keep two runs from writing one file, or one folder, at the same time.

A lock is the system's, on an empty file. The system frees it when its process ends, however that
ends, so a lock file that a kill leaves behind stops nobody. The filelock package does the same,
but importing it takes longer than building a small map.
"""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

LOCK_NAME = ".nodeforge-lock"
"""The name of a folder's lock, and the end of the name of a file's."""

_POLL_SECONDS = 0.005

# How long a process that is ending waits for its writes. One may itself wait for another run.
_FINISHING_SECONDS = 30

_may_start_writing = threading.Lock()
_writes: list[None] = []  # one item for each write that is under way


class LockedError(Exception):
    """Another run, or another thread, holds the lock."""


@contextlib.contextmanager
def holding(lock: Path, patience: float = 0.0) -> Iterator[None]:
    """Hold a lock, and leave no file behind. Wait up to `patience` seconds for it."""
    deadline = time.monotonic() + patience
    while (descriptor := _take(lock)) is None:
        if time.monotonic() >= deadline:
            raise LockedError
        time.sleep(_POLL_SECONDS)

    try:
        yield
    finally:
        _release(lock, descriptor)


@contextlib.contextmanager
def as_one_write() -> Iterator[None]:
    """Mark a replacement of files, which `finish_writes` waits for."""
    with _may_start_writing:
        _writes.append(None)
    try:
        yield
    finally:
        _writes.pop()


def finish_writes() -> None:
    """Let every thread finish what it is writing, and start no more. The process must then end."""
    _may_start_writing.acquire()

    deadline = time.monotonic() + _FINISHING_SECONDS
    while _writes and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def _take(lock: Path) -> int | None:
    """Return the lock's open file, or None if someone else holds it."""
    while True:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o666)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(os.close, descriptor)
            if not _try_to_lock(descriptor):
                return None

            # If its last holder removed the file just after we opened it, open the new one.
            with contextlib.suppress(FileNotFoundError):
                if os.path.samestat(os.fstat(descriptor), os.stat(lock)):
                    on_failure.pop_all()
                    return descriptor


if sys.platform == "win32":
    import msvcrt

    def _try_to_lock(descriptor: int) -> bool:
        try:
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        return True

    def _release(lock: Path, descriptor: int) -> None:
        # Windows removes a file only if nobody has it open.
        os.close(descriptor)
        with contextlib.suppress(OSError):
            lock.unlink()

else:
    import fcntl

    def _try_to_lock(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _release(lock: Path, descriptor: int) -> None:
        # Removing it first keeps another run from locking a file that then goes.
        with contextlib.suppress(OSError):
            lock.unlink()
        os.close(descriptor)
