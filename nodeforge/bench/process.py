"""Running one program to its end or to a time limit, measuring it, and leaving nothing running."""

import contextlib
import math
import os
import re
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

_LAUNCHER = Path(__file__).with_name("launcher.py")
_MEGABYTE = 1 << 20
_LONGEST_WAIT = 365 * 86_400  # seconds; select() refuses a wait that is much longer
_TERMINAL_SIZE = (24, 80)

_KEPT_BYTES = 4096  # of the end of what a program prints
_LONGEST_LINE = 200  # characters of its last line
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")  # for colours and the cursor
_DRAIN_SECONDS = 1.0  # to wait for the rest of that, if some stray process holds the pipe open

# Between samples on Windows. Less misses less of a run's end, but takes CPU from the program.
_SAMPLE_SECONDS = 0.02


class Run(NamedTuple):
    """How one run of a program went."""

    seconds: float = 0.0
    cpu_seconds: float = 0.0
    megabytes: float = 0.0  # the peak resident memory of its largest process
    status: int = 0  # its exit status, or minus the signal that ended it
    timed_out: bool = False
    refusal: str = ""  # why it could not be started
    last_line: str = ""  # of what it printed

    @property
    def failed(self) -> bool:
        return bool(self.status or self.timed_out or self.refusal)


class _Job(NamedTuple):
    arguments: Sequence[str]
    folder: Path
    variables: Mapping[str, str]
    timeout: float
    messages: int  # the file descriptor that it prints to


def run_program(
    arguments: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    timeout: float = math.inf,
    on_terminal: bool = False,
) -> Run:
    """Run a program in a folder, with an empty stdin. Raise OSError if it cannot be started."""
    reading_end, writing_end = _open_terminal() if on_terminal else os.pipe()
    printed = bytearray()
    reader = threading.Thread(target=_keep_the_end, args=(reading_end, printed), daemon=True)
    reader.start()

    measure = _measure_exactly if has_exact_measures() else _measure_by_sampling
    try:
        run = measure(_Job(arguments, folder, variables, timeout, writing_end))
    finally:
        os.close(writing_end)

    reader.join(_DRAIN_SECONDS)
    text = _TERMINAL_CODE.sub("", printed.decode(errors="replace"))
    lines = text.strip().splitlines()
    return run._replace(last_line=lines[-1].strip()[:_LONGEST_LINE] if lines else "")


def has_exact_measures() -> bool:
    """Tell whether the system reports what a process used once it has ended. Windows does not."""
    return hasattr(os, "wait4")


def _open_terminal() -> tuple[int, int]:
    """Return both ends of a pseudo-terminal, or of a pipe on Windows, which has none."""
    if sys.platform == "win32":
        return os.pipe()

    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, _TERMINAL_SIZE)
    return screen, terminal


def _keep_the_end(descriptor: int, printed: bytearray) -> None:
    """Read all that a program prints, so that it never waits, and keep only the end."""
    with contextlib.suppress(OSError):  # which is how a terminal tells of its end
        while chunk := os.read(descriptor, 1 << 16):
            printed += chunk
            del printed[:-_KEPT_BYTES]
    os.close(descriptor)


def _measure_exactly(job: _Job) -> Run:
    """Run a program under the launcher, in a process group of their own."""
    with subprocess.Popen(
        [sys.executable, "-I", "-S", _LAUNCHER, *job.arguments],
        cwd=job.folder,
        env=job.variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=job.messages,
        start_new_session=True,
    ) as launcher:
        assert launcher.stdout
        report = None
        try:
            if select.select([launcher.stdout], [], [], min(job.timeout, _LONGEST_WAIT))[0]:
                report = launcher.stdout.readline().split()
        finally:
            # A process that has left the group can still be found while its parent lives.
            if report is None:
                _kill(_family_of(launcher.pid))

            # The launcher has not been waited for, so the group's number is still its own.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(launcher.pid, signal.SIGKILL)

    if report is None:
        return Run(seconds=job.timeout, timed_out=True)
    if not report:  # the program took the launcher with it
        return Run(status=launcher.returncode or 1)
    if report[0] == b"errno":
        number = int(report[1])
        raise OSError(number, os.strerror(number))

    seconds, cpu_seconds, peak_bytes, status = map(float, report)
    return Run(seconds, cpu_seconds, peak_bytes / _MEGABYTE, int(status))


def _measure_by_sampling(job: _Job) -> Run:
    """Run a program, and look at it and its descendants now and then."""
    cpu_seconds: dict[psutil.Process, float] = {}  # of every process that was seen
    peak_bytes = 0

    start = time.perf_counter()
    with subprocess.Popen(
        job.arguments,
        cwd=job.folder,
        env=job.variables,
        stdin=subprocess.DEVNULL,
        stdout=job.messages,
        stderr=job.messages,
    ) as child:
        try:
            while child.poll() is None and time.perf_counter() - start < job.timeout:
                for process in _family_of(child.pid):
                    with contextlib.suppress(psutil.Error):
                        cpu_seconds[process] = sum(process.cpu_times()[:2])
                        memory = process.memory_info()
                        peak_bytes = max(peak_bytes, getattr(memory, "peak_wset", memory.rss))

                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(_SAMPLE_SECONDS)
            seconds = time.perf_counter() - start
        finally:
            status = child.poll()
            if status is None:
                _kill(_family_of(child.pid))
                child.kill()
            _kill(cpu_seconds)

    if status is None:
        return Run(seconds=job.timeout, timed_out=True)
    return Run(seconds, sum(cpu_seconds.values()), peak_bytes / _MEGABYTE, status)


def _family_of(process_id: int) -> list[psutil.Process]:
    """Return a process and all its descendants."""
    try:
        parent = psutil.Process(process_id)
        return [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return []


def _kill(processes: Iterable[psutil.Process]) -> None:
    """Kill those that still run. psutil spares a stranger that has taken over a process's id."""
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()
