"""`nodeforge setup`."""

import argparse
from collections.abc import Callable

from nodeforge.cli.arguments import add_common_arguments
from nodeforge.cli.console import progress_bar, show
from nodeforge.errors import FileError

HELP = "compile every kernel now, so that no later run has to"
EXAMPLES = """\
Compile whatever this machine lacks, so that no editor ever waits for it.

examples:
  nodeforge setup
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_common_arguments(parser)


def run(parsed: argparse.Namespace) -> int:
    """Compile the missing kernels, and return the exit status."""
    with progress_bar(parsed.quiet) as progress:
        compiled = _compile_missing(parsed.jobs, progress)

    if not parsed.quiet:
        show(f"Every kernel is ready; {compiled} had to be compiled.")
    return 0


def _compile_missing(jobs: int | None, progress: Callable[[str, int, int], None] | None) -> int:
    """Return how many were compiled."""
    from nodeforge.core.jit import catalogue, store
    from nodeforge.core.threads import threads_for

    jobs = threads_for(jobs).jobs
    listings = catalogue.missing()
    if not listings:
        return 0

    from joblib import Parallel, delayed

    # numba compiles on one core, so each job is a process. The longest signatures belong to the
    # slowest kernels, which should start first.
    pool = Parallel(min(jobs, len(listings)), return_as="generator_unordered", batch_size=1)
    longest_first = sorted(listings, key=len, reverse=True)
    try:
        results = pool(delayed(catalogue.compile_into_cache)(each) for each in longest_first)
        for done, _ in enumerate(results, 1):
            if progress:
                progress("compiling", done, len(listings))
    except OSError as error:
        raise FileError(
            f"{store.cache_root()}: {error.strerror}. "
            "Set NODEFORGE_CACHE to a folder that can be written."
        ) from None
    return len(listings)
