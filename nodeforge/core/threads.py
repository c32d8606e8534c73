"""The threads that a piece of work may use, and who to tell how it is going."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from nodeforge.arguments import require_count, require_functions

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the steps done, and the steps in all."""

_MAX_BLOCKS = 1024
"""More blocks share work out more evenly, but each costs a call from Python."""


@dataclass(frozen=True)
class Threads:
    """Runs work on `jobs` threads. Kernels release the GIL, so threads use all the cores."""

    jobs: int = 1
    progress: Progress | None = None
    on_demand: bool = False  # one thread for now, but all the cores for work that repays them

    def widened(self) -> "Threads":
        """Return the threads for work that is large enough to repay joblib's import."""
        return Threads(_all_cores(), self.progress) if self.on_demand else self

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
        results: Iterator[Result] = map(function, items)
        if self.jobs > 1 and len(items) > 1:
            from joblib import Parallel, delayed  # one thread should not pay for this import

            pool = Parallel(
                self.jobs,
                backend="threading",
                return_as="generator",
                pre_dispatch="all",
                batch_size=batch,
            )
            results = pool(delayed(function)(item) for item in items)

        for done, result in enumerate(results, 1):
            if self.progress and stage:
                self.progress(stage, done, len(items))
            yield result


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
        return Threads(1, progress, on_demand=True)
    return threads_for(jobs, progress)


def _all_cores() -> int:
    from joblib import cpu_count  # knows of containers' quotas, unlike os.cpu_count

    return int(cpu_count())
