"""The threads that a piece of work may use, and who to tell how it is going."""

import contextlib
import queue
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

from nodeforge.arguments import require_count, require_functions

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the steps done, and the steps in all."""

_MAX_BLOCKS = 1024
"""More blocks share work out more evenly, but each costs a call from Python."""

_GIANT_RATIO = 2
"""An item this many times the size of all smaller ones together gets every job to itself."""

_WAIT = 0.1  # seconds


class Turn(NamedTuple):
    """Items that share the jobs, and that all end before the next turn starts."""

    threads: dict[int, int]  # how many each item gets, by its index, in the order of starting
    at_once: int


def share_out(jobs: int, sizes: Sequence[int], most_at_once: int | None = None) -> list[Turn]:
    """Share the jobs among files, WADs or maps of these sizes. This is the only rule for that.

    The largest start first, which leaves only small ones to wait for at the end. A giant has a
    turn alone. The rest have one together, with threads in proportion to their sizes.
    """
    sizes = [max(size, 1) for size in sizes]
    largest_first = sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)
    total = sum(sizes)

    turns = []
    for index in largest_first:
        if sizes[index] <= _GIANT_RATIO * (total - sizes[index]):
            break
        turns.append(Turn({index: jobs}, at_once=1))
        total -= sizes[index]

    rest = largest_first[len(turns) :]
    if rest:
        threads = {index: max(1, jobs * sizes[index] // total) for index in rest}
        extra_threads = sum(threads.values()) - len(rest)
        turns.append(Turn(threads, min(jobs - extra_threads, len(rest), most_at_once or jobs)))
    return turns


@dataclass(frozen=True)
class Threads:
    """Runs work on `jobs` threads. Kernels release the GIL, so threads use all the cores."""

    jobs: int = 1
    progress: Progress | None = None
    on_demand: bool = False  # one thread for now, but all the cores for work that repays them
    may_start_workers: bool = False  # only a run's own threads may, and never a share of them

    def widened(self) -> "Threads":
        """Return the threads for work that is large enough to repay joblib's import."""
        return replace(self, jobs=_all_cores(), on_demand=False) if self.on_demand else self

    def blocks(self, count: int, smallest: int) -> list[range]:
        """Cut rows into blocks small enough to share out evenly, and to notice Ctrl-C between."""
        if self.jobs > 1:
            smallest //= 4
        size = max(smallest, count // _MAX_BLOCKS)
        return [range(first, min(first + size, count)) for first in range(0, count, size)]

    def run(self, stage: str, function: Callable[[Item], None], items: Sequence[Item]) -> None:
        """Call the function on every item, and wait for all of them."""
        for _ in self.each(stage, function, items):
            pass

    def each(
        self, stage: str, function: Callable[[Item], Result], items: Sequence[Item], batch: int = 1
    ) -> Iterator[Result]:
        """Yield the function's results in the items' order. A stage with no name is not shown.

        A thread takes `batch` items at a time, which saves time if each is very quick.
        """
        ended = _on_threads(self.jobs, function, items, batch)
        results = (result for _, result in _Order().restore(ended))
        return self._counting(stage, results, len(items))

    def share(
        self,
        stage: str,
        function: Callable[[Item, "Threads"], Result],
        items: Sequence[Item],
        sizes: Sequence[int],
        batch: int = 1,
        most_at_once: int | None = None,
        in_order: bool = False,
    ) -> Generator[tuple[int, Result], None, None]:
        """Call the function on each item, with the threads that `share_out` gives it.

        Yield each item's index and result as it ends, or `in_order` once all before it have. An
        item that has a turn alone reports its own progress, and the others count as the stage.
        """
        turns = share_out(self.jobs, sizes, most_at_once)

        def call(share: tuple[int, int]) -> tuple[int, Result]:
            index, jobs = share
            return index, function(items[index], Threads(jobs))

        order = _Order()
        for turn in turns:
            shares = list(turn.threads.items())
            if len(shares) == 1:
                index, _ = shares[0]
                ended = iter([(index, function(items[index], self))])
            else:
                pairs = (pair for _, pair in _on_threads(turn.at_once, call, shares, batch))
                ended = self._counting(stage, pairs, len(shares))

            yield from order.restore(ended) if in_order else ended

    def counted(self, stage: str, items: Sequence[Item]) -> Iterator[Item]:
        """Yield the items of a loop that runs here, and show its progress."""
        return self._counting(stage, iter(items), len(items))

    def _counting(self, stage: str, results: Iterator[Result], total: int) -> Iterator[Result]:
        for done, result in enumerate(results, 1):
            if self.progress and stage:
                self.progress(stage, done, total)
            yield result


def _on_threads(
    jobs: int, function: Callable[[Item], Result], items: Sequence[Item], batch: int
) -> Iterator[tuple[int, Result]]:
    """Yield each item's index and result, as it ends.

    joblib looks for results only a hundred times a second, and many stages take less than that. So
    it runs on a thread of its own, and the results come straight here.
    """
    if jobs == 1 or len(items) <= 1:
        yield from enumerate(map(function, items))
        return

    from joblib import Parallel, delayed  # one thread should not pay for this import

    ended: queue.SimpleQueue[tuple[int, Result] | BaseException] = queue.SimpleQueue()
    is_over = threading.Event()

    def call(index: int) -> None:
        if not is_over.is_set():
            ended.put((index, function(items[index])))

    def run_all() -> None:
        try:
            pool = Parallel(jobs, backend="threading", pre_dispatch="all", batch_size=batch)
            pool(delayed(call)(index) for index in range(len(items)))
        except BaseException as error:
            ended.put(error)

    try:
        threading.Thread(target=run_all, daemon=True).start()
        for _ in items:
            outcome = _next_of(ended)
            if isinstance(outcome, BaseException):
                raise outcome
            yield outcome
    finally:
        is_over.set()


def _next_of(ended: "queue.SimpleQueue[Result]") -> Result:
    """Wait for what a thread puts in a queue. Windows hears Ctrl-C only between two waits."""
    while True:  # each item either ends or raises
        with contextlib.suppress(queue.Empty):
            return ended.get(timeout=_WAIT)


class _Order:
    """Puts results back in the order of their indices, which count from 0."""

    def __init__(self) -> None:
        self._early: dict[int, Any] = {}
        self._due = 0

    def restore(self, ended: Iterator[tuple[int, Result]]) -> Iterator[tuple[int, Result]]:
        """Yield the results that are due. One that is early may wait for a later call."""
        for index, result in ended:
            self._early[index] = result
            while self._due in self._early:
                yield self._due, self._early.pop(self._due)
                self._due += 1


def threads_for(jobs: int | None, progress: Progress | None = None) -> Threads:
    """Check the user's number of jobs. With none, take all the cores."""
    require_functions(progress=progress)
    if jobs is None:
        return Threads(_all_cores(), progress)

    require_count("jobs", jobs, least=1)
    return Threads(int(jobs), progress)


def threads_on_demand(jobs: int | None, progress: Progress | None = None) -> Threads:
    """Do as `threads_for`, but take all the cores only when `widened` asks for them.

    Counting the cores and using them both need joblib, whose import outlasts a small build.
    """
    if jobs is None:
        require_functions(progress=progress)
        return Threads(1, progress, on_demand=True, may_start_workers=True)
    return replace(threads_for(jobs, progress), may_start_workers=True)


def _all_cores() -> int:
    from joblib import cpu_count  # knows of containers' quotas, unlike os.cpu_count

    return int(cpu_count())
