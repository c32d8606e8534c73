"""What every command shares: the process's set-up, messages, progress and exit status."""

import contextlib
import errno
import gc
import io
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TextIO

from nodeforge.containers.locks import finish_writes
from nodeforge.errors import NodeforgeError, UsageError

# Exit statuses.
FAILED = 1
WRONG_USAGE = 2
INTERRUPTED = 130
PIPE_CLOSED = 141  # what a shell shows for any tool whose reader has gone

# Importing makes many objects and little garbage, so collecting often wastes time.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000

_BAR_LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| [{elapsed}<{remaining}]"
_BAR_DELAY = 0.5  # seconds; a run that is shorter than this shows no bar
_BAR_SMOOTHING = 0.05  # more makes the estimate of the time left quicker to adapt, but jumpy


class _OutputError(Exception):
    """Standard output could not be written. It is no OSError, since argparse ignores those."""


class _PipeClosed(Exception):
    """Whatever was reading the output has ended, as `head` does."""


@contextlib.contextmanager
def _noticing_a_closed_pipe() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_closed_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL
        if isinstance(error, BrokenPipeError) or is_closed_on_windows:
            raise _PipeClosed from None
        raise


class _Output(io.TextIOWrapper):
    """Standard output, whose failures cannot be taken for those of any other file."""

    def write(self, text: str) -> int:
        with self._failing():
            return super().write(text)

    def flush(self) -> None:
        with self._failing():
            super().flush()

    @contextlib.contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            with _noticing_a_closed_pipe():
                yield
        except OSError as error:
            raise _OutputError(error.strerror) from None


def run_process(main: Callable[[], int]) -> NoReturn:
    """Run a command as the whole of this process, which lets it start and stop quickly."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start a thread per core
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    _set_up_streams()
    _set_up_warnings()

    last_words: list[str] = []
    try:
        status = main()
        sys.stdout.flush()
    except NodeforgeError as error:
        last_words = ["error", str(error)]
        status = WRONG_USAGE if isinstance(error, UsageError) else FAILED
    except KeyboardInterrupt:
        last_words = ["interrupted", "every file is either finished or as it was."]
        status = INTERRUPTED
    except _OutputError as error:
        last_words = ["error", f"cannot write to standard output: {error}. Send it somewhere else."]
        status = FAILED
    except _PipeClosed:
        status = PIPE_CLOSED

    # Other threads may still be at work, if the run ended early.
    with contextlib.suppress(KeyboardInterrupt):
        finish_writes()

    with contextlib.suppress(OSError, _PipeClosed, _OutputError):  # stderr may be no better off
        if last_words:
            say(*last_words)
        sys.stderr.flush()
    os._exit(status)  # tearing the modules down takes as long as building a small map


def _set_up_streams() -> None:
    """Make stdout pass on each line at once, and raise `_OutputError` if it cannot."""
    # Python drops all that is printed to a closed stdout. Writing to this one fails instead.
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")

    # Windows gives a pipe a code page that lacks most letters. The encoding of file names can
    # spell any path, and there it is UTF-8, as its console's is.
    is_chosen = os.environ.get("PYTHONIOENCODING")
    encoding = sys.stdout.encoding if is_chosen else sys.getfilesystemencoding()

    # A name that the console cannot show must not end the run.
    errors = "backslashreplace"
    buffer = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    sys.stdout = _Output(buffer, encoding, errors, line_buffering=True)
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(encoding=encoding, errors=errors)


def _set_up_warnings() -> None:
    """Show warnings as our own messages, but not the libraries' remarks on a run's ending."""
    warnings.showwarning = lambda message, *_, **__: _say_in_passing("warning", str(message))

    # joblib remarks on the results that a run which ends early did not use.
    warnings.filterwarnings("ignore", ".*adjusting the input task iterator")


def printable(text: str) -> str:
    """Escape control characters, so that a name cannot send commands to the terminal."""
    if text.isprintable():
        return text
    return "".join(mark if mark.isprintable() else _escaped(mark) for mark in text)


def _escaped(mark: str) -> str:
    return mark.encode("unicode_escape").decode("ascii")


def show(line: str, stream: TextIO | None = None) -> None:
    """Print a line, above the progress bar if there is one."""
    stream = stream or sys.stdout

    # tqdm is imported only to show a bar, and another thread may be halfway through that.
    tqdm = getattr(sys.modules.get("tqdm"), "tqdm", None)
    if tqdm:
        tqdm.write(printable(line), file=stream)
    else:
        print(printable(line), file=stream)


def say(kind: str, *parts: str) -> None:
    """Print a message such as `error: FILE: MAP: text` to stderr. Empty parts are left out."""
    given = [part for part in parts if part]
    with _noticing_a_closed_pipe():
        show(": ".join([kind, *given]), sys.stderr)


def _say_in_passing(kind: str, text: str) -> None:
    """Print a message from inside a map's work, which a closed pipe must not fail."""
    with contextlib.suppress(_PipeClosed):
        say(kind, text)


class _Bar:
    """A progress bar that appears, and imports tqdm, only once the run has lasted a while."""

    def __init__(self) -> None:
        self.start = time.monotonic()
        self.stage = ""
        self.shown: Any = None  # the tqdm
        self.kernels = 0  # that this run has had to compile

    def advance(self, stage: str, done: int, total: int) -> None:
        # Once the bar counts files, the stages within a file must not take it over.
        if self.stage == "files" and stage != "files":
            return
        self.stage = stage

        if self.shown is not None:
            self.shown.desc = printable(stage)
            self.shown.total = total
            self.shown.update(done - self.shown.n)
        elif time.monotonic() - self.start >= _BAR_DELAY:
            self._appear(done, total)

    def note_compiling(self, kernel: str) -> None:
        """Count and name the kernels of a first run. How many it will need is not known."""
        self.kernels += 1
        if self.shown is None:
            self._appear(0, 1)
        self.shown.set_description_str(f"compiling kernel {self.kernels}, {kernel.lstrip('_')}")

    def _appear(self, done: int, total: int) -> None:
        from tqdm import tqdm

        self.shown = tqdm(
            desc=printable(self.stage),
            initial=done,
            total=total,
            leave=False,
            bar_format=_BAR_LAYOUT,
            smoothing=_BAR_SMOOTHING,
        )
        self.shown.start_t -= time.monotonic() - self.start  # so that it shows the run's time

    def close(self) -> None:
        if self.shown is not None:
            self.shown.close()


@contextlib.contextmanager
def progress_bar(quiet: bool) -> Iterator[Callable[[str, int, int], None] | None]:
    """Yield a callback that moves a progress bar, or None if there is no terminal to show it.

    Unless the run is quiet, a notice also says when kernels have to be compiled.
    """
    from nodeforge.core.jit import COMPILING, on_compile
    from nodeforge.core.jit.calls import watching

    if not quiet:
        on_compile(lambda: _say_in_passing("notice", COMPILING))
    if quiet or not sys.stderr.isatty():
        yield None
        return

    with contextlib.closing(_Bar()) as bar, watching(bar.note_compiling):
        yield bar.advance
