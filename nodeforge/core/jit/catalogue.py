"""The list of every signature that kernels are called with, so that all can be compiled ahead.

catalogue.jsonl has one on each line: the kernel's dotted name, and then its arguments' types. It is
made from what a run of all the tests left in the cache, by `scripts/renew-catalogue`. A signature
that it lacks still works, and is compiled when it is first met.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from nodeforge.core.jit import identity, store
from nodeforge.core.jit.arguments import Signature

CATALOGUE = Path(__file__).with_name("catalogue.jsonl")


class Listed(NamedTuple):
    """One line of the catalogue."""

    function: Callable[..., Any]
    signature: Signature
    name: str  # of its machine code, for the source as it is now


def listings() -> list[str]:
    """Return the catalogue's lines."""
    return CATALOGUE.read_text(encoding="ascii").splitlines()


def look_up(listing: str) -> Listed:
    """Import the kernel that a line names."""
    path, *signature = json.loads(listing)
    function = identity.class_named(path).__wrapped__
    return Listed(function, signature, identity.name_of(function, signature))


def missing() -> list[str]:
    """Return the lines for which neither the wheel nor the cache has sound code."""
    return [listing for listing in listings() if store.find(look_up(listing).name) is None]


def compile_into_cache(listing: str) -> None:
    """Compile one line's kernel for this machine. Raise OSError if it cannot be kept."""
    from nodeforge.core.jit import compiler, lanes  # which import numba

    lanes.teach_numba()
    function, signature, _ = look_up(listing)
    store.write(store.cache_folder(), compiler.compile_kernel(function, signature))


def listings_in_cache() -> set[str]:
    """Return a line for each of our kernels that the cache has compiled from today's source."""
    found = set()
    for path in store.cache_folder().glob(f"*{store.SUFFIX}"):
        compiled = store.read(path)
        if compiled is None or not compiled.listing.startswith('["nodeforge.'):
            continue

        try:
            is_current = look_up(compiled.listing).name == compiled.name
        except (ImportError, AttributeError):  # the kernel, or a table, has gone since
            continue
        if is_current:
            found.add(compiled.listing)
    return found
