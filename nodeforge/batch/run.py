"""Running a plan: skipping what is finished, and sharing out the rest."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence

from nodeforge.batch.file import Limits, Orders, build_file
from nodeforge.batch.plan import Plan, Task
from nodeforge.batch.state import Outcome, State, stamp
from nodeforge.core.threads import Threads
from nodeforge.errors import FileError
from nodeforge.reports import FileReport

_FEW = 4  # named files that are quicker built here than by starting workers

Listener = Callable[[FileReport], None]


def run_plan(
    plan: Plan, orders: Orders, threads: Threads, limits: Limits, on_file: Listener
) -> None:
    with contextlib.ExitStack() as stack:
        states = {}
        for root in sorted({task.root for task in plan.tasks} - {""}):
            states[root] = state = State(root, orders.options, orders.dry_run)
            stack.push(lambda failure, *_, state=state: state.close(compact=failure is None))
        if not orders.dry_run:
            _prepare_folders(plan)
            stack.callback(plan.remove_temporaries)
        for report in plan.passed_over:
            on_file(report)
        tasks = list(_unfinished(plan, states, on_file))
        done_bytes, all_bytes = 0, sum(task.size + 1 for task in tasks)
        for task, before, done in _outcomes(tasks, orders, threads, limits, stack):
            if done.settled and task.root:
                states[task.root].record(task, done.reports, before)
            for report in done.reports:
                on_file(report)
            done_bytes += task.size + 1
            if threads.progress and len(tasks) > 1:
                threads.progress("files", done_bytes, all_bytes)


def _unfinished(plan: Plan, states: dict[str, State], on_file: Listener) -> Iterator[Task]:
    """Report what an earlier run finished, and yield the rest."""
    for task in plan.tasks:
        if task.root and (reports := states[task.root].finished(task)):
            for report in reports:
                on_file(report)
        else:
            yield task


def _outcomes(
    tasks: Sequence[Task],
    orders: Orders,
    threads: Threads,
    limits: Limits,
    stack: contextlib.ExitStack,
) -> Iterator[Outcome]:
    watched = limits.cluster or limits.seconds or limits.memory
    if tasks and (watched or len(tasks) > _FEW or any(task.mirrored for task in tasks)):
        from nodeforge.batch.spread import spread  # one WAD should not wait for these imports

        return spread(tasks, orders, threads.jobs, limits, stack)
    return ((task, stamp(task.source), build_file(task, orders, threads)) for task in tasks)


def _prepare_folders(plan: Plan) -> None:
    plan.remove_temporaries()
    try:
        for folder in plan.folders:
            os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise FileError(
            f"cannot make {error.filename}: {error.strerror}. Choose another output."
        ) from None
