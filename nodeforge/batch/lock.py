"""Keeping two runs out of one folder.

A run holds the system's lock on a file at the top of the folder that it writes. The system
frees that lock when the run ends, however it ends, so the file alone stops nobody.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from nodeforge.batch.plan import LOCK_NAME, Plan
from nodeforge.errors import FileError


@contextlib.contextmanager
def locking(plan: Plan) -> Iterator[None]:
    """Hold the folders that a plan writes. Refuse at once if another run has any of them."""
    tops = {Path(os.path.realpath(folder)) for folder in plan.state_folders()}

    with contextlib.ExitStack() as locks:
        for top in sorted(tops):
            locks.enter_context(_holding(top))

        # Another run may have its top above ours or below it. Each takes its own lock before
        # it looks for others, so at least one of the two notices.
        above = {str(parent) for top in tops for parent in top.parents}
        for folder in (*above, *plan.folders):
            has_lock_file = os.access(os.path.join(folder, LOCK_NAME), os.W_OK)
            if has_lock_file and Path(os.path.realpath(folder)) not in tops:
                with _holding(Path(folder)):
                    pass

        yield


@contextlib.contextmanager
def _holding(folder: Path) -> Iterator[None]:
    """Hold one folder's lock, and leave no file behind."""
    from filelock import FileLock, Timeout  # one WAD should not wait for this import

    path = folder / LOCK_NAME
    lock = FileLock(path, blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise FileError(
            f"another run is writing to {folder}. Wait for it to end, or choose another output."
        ) from None
    except OSError as error:
        raise FileError(f"cannot write to {folder}: {error.strerror}. Check the folder.") from None

    try:
        yield
    finally:
        # Removing it before the release keeps another run from locking a file that then goes.
        # Windows refuses this, but there filelock removes it.
        with contextlib.suppress(OSError):
            path.unlink()
        lock.release()
