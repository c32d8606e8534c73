"""Running a plan: skipping what is finished, and sharing out the rest."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from nodeforge.batch.file import Done, Orders, build_file
from nodeforge.batch.plan import Plan, Task
from nodeforge.batch.state import State, stamp
from nodeforge.errors import FileError, UsageError
from nodeforge.model.crew import Crew
from nodeforge.reports import FileReport

_FEW = 4  # named files that are quicker built here than by starting workers

Outcome = tuple[Task, list[int], Done]


def run_plan(
    plan: Plan,
    orders: Orders,
    crew: Crew,
    on_file: Callable[[FileReport], None],
    *,
    timeout: float | None,
    memory_limit: int | None,
    cluster: str | None,
    announce: bool,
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
        tasks = []
        for task in plan.tasks:
            reports = states[task.root].finished(task) if task.root else None
            tasks += [] if reports else [task]
            for report in reports or ():
                on_file(report)
        if (
            cluster
            or timeout
            or memory_limit
            or len(tasks) > _FEW
            or any(t.mirrored for t in tasks)
        ):
            tasks.sort(key=lambda task: -task.size)  # so that no large file is left for last
            limits = timeout, memory_limit, max(1, crew.jobs // max(len(tasks), 1)), announce
            outcomes = (
                _guarded(tasks, orders, crew.jobs, limits, cluster, stack) if tasks else iter(())
            )
        else:
            outcomes = (
                (task, stamp(task.source), build_file(task, orders, crew)) for task in tasks
            )
        done_bytes, all_bytes = 0, sum(task.size + 1 for task in tasks)
        for task, before, done in outcomes:
            if done.settled and task.root:
                states[task.root].record(task, done.reports, before)
            for report in done.reports:
                on_file(report)
            done_bytes += task.size + 1
            if crew.progress and len(tasks) > 1:
                crew.progress("files", done_bytes, all_bytes)


def _prepare_folders(plan: Plan) -> None:
    plan.remove_temporaries()
    try:
        for folder in plan.folders:
            os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise FileError(
            f"cannot make {error.filename}: {error.strerror}. Choose another output."
        ) from None


def _guarded(
    tasks: Sequence[Task],
    orders: Orders,
    jobs: int,
    limits: tuple[float | None, int | None, int, bool],
    cluster: str | None,
    stack: contextlib.ExitStack,
) -> Iterator[Outcome]:
    from joblib import Parallel, delayed, parallel_config

    from nodeforge.batch.guard import Guards, Limits, build_on_cluster

    if cluster:
        stack.enter_context(_client(cluster))
        stack.enter_context(parallel_config(backend="dask"))
        settings: dict[str, Any] = {"n_jobs": -1}
        build, here = build_on_cluster, os.getcwd()
    else:
        guards = Guards()
        stack.callback(guards.close)
        settings = {"n_jobs": min(jobs, len(tasks)), "backend": "threading"}
        build, here = guards.build, ""
    pool = Parallel(
        **settings, batch_size=1, pre_dispatch="4 * n_jobs", return_as="generator_unordered"
    )
    outcomes: Iterator[Outcome] = pool(
        delayed(_one)(build, task, orders, Limits(*limits), here) for task in tasks
    )
    return outcomes


def _one(build: Callable[..., Done], task: Task, orders: Orders, limits: Any, here: str) -> Outcome:
    """A cluster's workers start in folders of their own, so they are given whole paths."""
    whole = task._replace(
        source=os.path.join(here, task.source), target=os.path.join(here, task.target)
    )
    before, done = stamp(whole.source), build(whole, orders, limits)
    for report in done.reports:
        report.path = task.source + report.path[len(whole.source) :]
        report.output = report.output and task.target
    return task, before, done


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UsageError('--cluster needs Dask. Run pip install ".[cluster]".') from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise FileError(
            f"no Dask scheduler answers at {address}. Start one, or check the address."
        ) from error
