"""`nodeforge setup`."""

import argparse
import contextlib
import functools
from pathlib import Path

from nodeforge.cli.arguments import add_common_arguments
from nodeforge.cli.console import progress_bar, show
from nodeforge.core.threads import Threads, threads_for
from nodeforge.errors import FileError, UsageError

HELP = "compile every kernel ahead of time, and set up a map editor"
EXAMPLES = """\
Compile whatever this machine lacks, so that no editor ever waits for it.

examples:
  nodeforge setup
  nodeforge setup --editor udb "C:/Games/Ultimate Doom Builder"
  nodeforge setup --editor slade ~/.slade3
"""

# What the user must still do, for each editor.
_NEXT_STEPS = {
    "udb": [
        "Restart Ultimate Doom Builder, and open Tools > Game Configurations > Nodebuilder.",
        "Choose a nodeforge entry for saving, and one for testing.",
    ],
    "slade": [
        "If SLADE is open, close it and run this again: it rewrites its settings as it closes.",
        "In SLADE's preferences, under Node Builders, choose ZDBSP. That entry runs nodeforge.",
        'If you browse for nodeforge-zdbsp there, set the file dialog to "All Files".',
    ],
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--editor",
        nargs=2,
        metavar=("udb|slade", "FOLDER"),
        help="also set up Ultimate Doom Builder, given its folder, or SLADE, given its settings'",
    )
    add_common_arguments(parser)


def run(parsed: argparse.Namespace) -> int:
    """Set up the editor, compile the missing kernels, and return the exit status."""
    jobs = threads_for(parsed.jobs).jobs

    # The editor comes first, so that a wrong folder is refused before the long wait.
    next_steps = []
    if parsed.editor:
        editor, folder = parsed.editor
        _set_up_editor(editor, Path(folder), parsed.quiet)
        next_steps = _NEXT_STEPS[editor]

    with progress_bar(parsed.quiet) as progress:
        compiled = _compile_missing(Threads(jobs, progress))

    if not parsed.quiet:
        show(f"Every kernel is ready; {compiled} had to be compiled.")
        for step in next_steps:
            show(step)
    return 0


def _set_up_editor(editor: str, folder: Path, quiet: bool) -> None:
    """Write an editor's configuration, and say what was written."""
    from nodeforge.cli import editors

    if editor not in _NEXT_STEPS:
        raise UsageError(f"--editor takes udb or slade, and then a folder, not '{editor}'.")

    program = editors.installed_program()
    done = editors.configure(editor, folder, program)
    if quiet:
        return

    if done.changed:
        show(f"Wrote {done.file}, which points to {program}.")
    else:
        show(f"{done.file} already points to {program}.")
    if done.backup:
        show(f"The earlier file is kept as {done.backup}.")


def _compile_missing(threads: Threads) -> int:
    """Compile the catalogue's kernels that this machine lacks, and return how many."""
    from nodeforge.core.jit import catalogue, store
    from nodeforge.core.processes import WorkerLost, Workers

    # The longest signatures belong to the slowest kernels, which should start first.
    listings = sorted(catalogue.missing(), key=len, reverse=True)

    # numba compiles on one core, so each job is a process.
    try:
        with contextlib.closing(Workers()) as workers:
            compile_one = functools.partial(workers.call, catalogue.compile_into_cache)
            threads.run("compiling", compile_one, listings)
    except WorkerLost:
        raise FileError(
            "a worker crashed or was killed while it compiled. "
            "Run again, with fewer --jobs if memory is short.",
            "worker-crashed",
        ) from None
    except OSError as error:
        raise FileError(
            f"{store.cache_root()}: {error.strerror}. "
            "Set NODEFORGE_CACHE to a folder that can be written.",
            "cannot-write",
            reason=error.strerror,
        ) from None
    return len(listings)
