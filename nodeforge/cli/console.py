"""What every command shares: the process's set-up, messages, progress and exit status."""

import argparse
import contextlib
import gc
import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

from nodeforge.errors import NodeforgeError, UsageError

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


class Parser(argparse.ArgumentParser):
    """Puts the description, with its examples, before the usage line."""

    def __init__(self, **settings: Any) -> None:
        # An abbreviation would stop working as soon as a new option began the same way.
        super().__init__(
            formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **settings
        )

    def format_help(self) -> str:
        description, self.description = self.description, None
        try:
            return f"{description}\n{super().format_help()}"
        finally:
            self.description = description

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See {self.prog} --help.")


def run_process(main: Callable[[], int]) -> NoReturn:
    """Run a command as the whole of this process, which lets it start and stop quickly."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start a thread per core
    gc.set_threshold(1_000_000)  # importing numba makes many objects and little garbage
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: say("warning", str(message))
    try:
        status = main()
    except NodeforgeError as error:
        say("error", str(error))
        status = WRONG_USAGE if isinstance(error, UsageError) else FAILED
    except KeyboardInterrupt:
        say("interrupted", "every file is either finished or as it was.")
        status = INTERRUPTED
    except BrokenPipeError:
        status = FAILED
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(status)  # tearing numba down takes longer than building most maps


def printable(text: str) -> str:
    """Keep control characters in names from reaching the terminal."""
    if text.isprintable():
        return text
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in text)


def show(line: str, stream: Any = None) -> None:
    """Print a line, above the progress bar if there is one."""
    stream = stream or sys.stdout
    if tqdm := sys.modules.get("tqdm"):
        tqdm.tqdm.write(printable(line), file=stream)
    else:
        print(printable(line), file=stream)


def say(kind: str, *parts: str) -> None:
    show(": ".join((kind, *filter(None, parts))), sys.stderr)


@contextlib.contextmanager
def progress_bar(quiet: bool) -> Iterator[Callable[[str, int, int], None] | None]:
    """Yield a progress callback on a terminal, and announce the one-off compile anywhere."""
    from nodeforge.core.jit import COMPILING, on_compile

    if not quiet:
        on_compile(lambda: say("notice", COMPILING))
    if quiet or not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}]"
    with tqdm(leave=False, delay=0.5, bar_format=layout, smoothing=0.05) as bar:

        def advance(stage: str, done: int, total: int) -> None:
            if bar.desc == "files" != stage:
                return  # one bar for the whole run
            bar.desc, bar.total = printable(stage), total
            bar.update(done - bar.n)

        yield advance


def add_common_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", "-j", type=int, metavar="N", help="cores to use (default: all)")
    parser.add_argument("--quiet", "-q", action="store_true", help="print only what failed")
