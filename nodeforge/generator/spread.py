"""Sharing the maps of a corpus among processes.

Two thirds of a map's time goes to drawing it, in Python, so threads would only wait for the GIL.
This process makes maps too, and so is not idle while the workers start.
"""

import contextlib
import queue
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any, TypeVar

from nodeforge.core.threads import Threads
from nodeforge.errors import FileError
from nodeforge.generator.manifest import Recipe

Made = TypeVar("Made")
Kept = TypeVar("Kept")

# A worker takes about as long to start as this many lines take to make.
_LINES_PER_PROCESS = 15_000

# Lines in the making at once. More would use more cores on huge maps, and more memory.
_MAX_LINES_AT_ONCE = 4_000_000


def spread(
    recipes: Sequence[Recipe],
    make: Callable[[Recipe, Threads], Made],
    keep: Callable[[Recipe, Made], Kept],
    threads: Threads,
) -> list[Kept]:
    """Call `make` on each recipe in some process, and then at once `keep` in this one.

    Return what `keep` returned, in the recipes' order.
    """
    processes = process_count(recipes, threads.jobs)
    threads_of_each = Threads(threads.jobs // processes)

    with _workers(processes - 1) as pool:

        def make_in_worker(recipe: Recipe, threads: Threads) -> Made:
            made: Made = pool.submit(make, recipe, threads).result()
            return made

        # There is one turn for each process, and a thread holds it for one map.
        turns: queue.SimpleQueue[Callable[[Recipe, Threads], Made]] = queue.SimpleQueue()
        turns.put(make)
        for _ in range(processes - 1):
            turns.put(make_in_worker)

        def make_and_keep(recipe: Recipe) -> Kept:
            maker = turns.get()
            try:
                made = maker(recipe, threads_of_each)
            except BrokenExecutor:
                raise FileError(
                    f"{recipe.file_name}: its worker crashed or was killed. "
                    "Run again, with fewer --jobs if memory is short."
                ) from None
            finally:
                turns.put(maker)
            return keep(recipe, made)

        return list(Threads(processes, threads.progress).each("files", make_and_keep, recipes))


def process_count(recipes: Sequence[Recipe], jobs: int) -> int:
    """Return how many processes are worth using, this one included."""
    sizes = [recipe.lines for recipe in recipes]
    worth_starting = sum(sizes) // _LINES_PER_PROCESS
    fit_in_memory = _MAX_LINES_AT_ONCE // max(sizes, default=1)
    return max(1, min(jobs, len(recipes), worth_starting, fit_in_memory))


@contextlib.contextmanager
def _workers(count: int) -> Iterator[Any]:
    """Yield a pool of worker processes, which write nothing and so can be killed at any time."""
    if count == 0:
        yield None
        return

    # A few small maps should not wait for these imports.

    from nodeforge.batch.worker_setup import new_pool

    pool = new_pool(count)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
