"""Keeping two runs out of one folder, by a lock at the top of the folder that each writes."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from nodeforge.batch.plan import Plan
from nodeforge.containers.locks import LOCK_NAME, LockedError, holding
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
    """Hold one folder's lock, or say why it cannot be had."""
    with contextlib.ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            held.enter_context(holding(folder / LOCK_NAME))
        except LockedError:
            raise FileError(
                f"another run is writing to {folder}. Wait for it to end, or choose another output."
            ) from None
        except OSError as error:
            raise FileError(
                f"cannot write to {folder}: {error.strerror}. Check the folder."
            ) from None
        yield
