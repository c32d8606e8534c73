"""Seeing to it, before any write, that each file has one writer and that no input is lost."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from nodeforge.batch.companions import borrowed_wads, gwa_source, gwa_target, rmb_path
from nodeforge.batch.plan import STATE_NAME, AnyPath, Plan
from nodeforge.batch.task import Task
from nodeforge.containers.disk import read_start
from nodeforge.containers.locks import LOCK_NAME, LockedError, holding
from nodeforge.errors import FileError, UsageError
from nodeforge.options import Options

Route = tuple[str, str]
"""The real paths of a task's source and target."""

_WAD_STARTS = (b"IWAD", b"PWAD")
_REPORT_STARTS = (b'{"', b"<!")  # JSON Lines, and a page


def with_one_writer_each(tasks: list[Task], options: Options) -> list[Task]:
    """Drop the tasks that repeat another. A WAD's task writes its .gwa too, if there is one."""
    unique: dict[Route, Task] = {}
    for task in tasks:
        unique.setdefault((_real(task.source), _real(task.target)), task)

    if options.gwa:
        pairs = {route: task for route, task in unique.items() if _may_get_a_gwa(task)}
    else:
        pairs = _owners_of_a_gwa(unique)

    for route, task in pairs.items():
        unique[route] = task._replace(with_gwa=True)

        # The input's .gwa travels with its WAD, so it needs no task of its own.
        gwa = gwa_source(task)
        gwa_route = (_real(gwa), _real(Path(task.target).with_suffix(gwa.suffix)))
        if gwa_route not in pairs:
            unique.pop(gwa_route, None)
    return list(unique.values())


def _owners_of_a_gwa(tasks: dict[Route, Task]) -> dict[Route, Task]:
    """Pick the WADs that have a .gwa, beside the input or the output, which is theirs to renew.

    Nobody has asked for that file, so where writing it would clash, it is left alone.
    """
    by_source = {source: task for (source, _), task in tasks.items()}
    owners: dict[str, Route] = {}

    # If map.wad and map.bak are both WADs, map.gwa is the first one's.
    for route in sorted(tasks, key=lambda route: not route[0].lower().endswith(".wad")):
        task = tasks[route]
        if not Path(task.source).name or not Path(task.target).name:
            continue

        source = gwa_source(task)
        target = gwa_target(task)
        if not (os.path.isfile(source) or os.path.isfile(target)) or not _may_get_a_gwa(task):
            continue

        # After `build map.wad -o map.new`, map.gwa must still go with map.wad.
        wad_source, wad_target = route
        stays_with_input = _real(source) == _real(target) and wad_source != wad_target

        own_task = by_source.get(_real(source))
        is_excluded = own_task is not None and own_task.excluded
        is_unfollowed = task.mirrored and os.path.islink(source) and own_task is None
        if not (stays_with_input or is_excluded or is_unfollowed or _real(target) == wad_target):
            owners.setdefault(_real(target), route)
    return {route: tasks[route] for route in owners.values()}


def refuse_clashes(plan: Plan, options: Options | None, report: AnyPath | None) -> None:
    """Refuse a plan in which an output lands on an input or on another output.

    A file may replace the very input that it is made from: that is a build in place. Only a Doom
    build has `options`.
    """
    routes: list[tuple[AnyPath, AnyPath]] = [(task.source, task.target) for task in plan.tasks]
    routes += [(gwa_source(task), gwa_target(task)) for task in plan.tasks if task.with_gwa]
    routes += [(task.source, path) for task in plan.tasks for path in task.side_files]

    rmb_files = {rmb for task in plan.tasks if options and (rmb := rmb_path(task, options))}
    inputs = {_real(source) for source, _ in routes if os.path.exists(source)}
    inputs |= {_real(rmb) for rmb in rmb_files}

    outputs = set()
    for folder in plan.state_folders():
        outputs |= {_real(os.path.join(folder, name)) for name in (STATE_NAME, LOCK_NAME)}

    for source, target in routes:
        real_target = _real(target)
        if real_target in outputs:
            raise UsageError(
                f"two outputs would both be written to {target}. "
                "Rename an input, or choose another output."
            )
        if real_target in inputs and real_target != _real(source):
            raise UsageError(
                f"the output for {source} would overwrite the input {target}. "
                "Choose another output."
            )
        outputs.add(real_target)

    _refuse_mirror_in_input(plan)

    if report is not None:
        inputs |= {_real(wad) for rmb in rmb_files for wad in borrowed_wads(rmb)}
        if _real(report) in inputs | outputs or _is_hidden_input(report, plan):
            raise UsageError("the report would overwrite an input or an output. Rename it.")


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
                f"another run is writing to {folder}. "
                "Wait for it to end, or choose another output.",
                "output-locked",
                path=str(folder),
            ) from None
        except OSError as error:
            raise FileError(
                f"cannot write to {folder}: {error.strerror}. Check the folder.",
                "cannot-write",
                path=str(folder),
                reason=error.strerror,
            ) from None
        yield


def _refuse_mirror_in_input(plan: Plan) -> None:
    """Refuse to mirror one input folder into another, where the next run would find it."""
    sources = [_real(folder) for folder in plan.source_folders]
    inputs = set(sources)
    for source, mirror in zip(sources, plan.folders, strict=True):
        if _real(mirror) in inputs and _real(mirror) != source:
            raise UsageError(
                f"the output would be written into the input {mirror}. Choose another output."
            )


def _is_hidden_input(report: AnyPath, plan: Plan) -> bool:
    """Tell whether the report names a file in an input folder, other than an earlier report.

    A plan leaves the report's path out, so such a file has no task.
    """
    start = _start_of(report)
    if not start or start.startswith(_REPORT_STARTS):
        return False
    return os.path.dirname(_real(report)) in map(_real, plan.source_folders)


def _may_get_a_gwa(task: Task) -> bool:
    """Tell whether a task is to build a WAD. A .gwa is a WAD, but holds only GL nodes."""
    if task.excluded or task.source.lower().endswith(".gwa"):
        return False
    return _start_of(task.source).startswith(_WAD_STARTS)


def _start_of(path: AnyPath) -> bytes:
    try:
        return read_start(Path(path))
    except FileError:
        return b""


def _real(path: AnyPath) -> str:
    """Return the one spelling that all the names of a path share."""
    return os.path.normcase(os.path.realpath(path))
