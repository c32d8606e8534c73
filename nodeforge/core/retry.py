"""Running a kernel whose output has no size known in advance.

Kernels allocate nothing. One that fills its tables says so, and is run again on larger ones.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

from nodeforge.errors import LimitError

FULL = -1
"""What a kernel returns in place of a count when a table is too small."""

Tables = TypeVar("Tables")


def capacities(first: int, limit: int) -> Iterator[int]:
    """Yield the sizes of table to try, up to a limit."""
    # Doubling keeps all the failed attempts together cheaper than the last one.
    while first <= limit:
        yield first
        first = 2 * max(first, 1)


def fill_growing(
    make: Callable[[int], Tables],
    fill: Callable[[Tables], int],
    *,
    capacity: int,
    limit: int,
    too_large: str,
    code: str,
) -> tuple[Tables, int]:
    """Fill ever larger tables until they hold the output. Return them, and the kernel's count.

    `make` allocates tables of a given capacity, and `fill` runs the kernel on them. When the
    capacity passes `limit`, LimitError is raised with the text `too_large`, and `code`.
    """
    for size in capacities(capacity, limit):
        tables = make(size)
        count = fill(tables)
        if count != FULL:
            return tables, count

    raise LimitError(too_large, code, most=limit)
