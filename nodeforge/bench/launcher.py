"""A script that runs one program, then prints its seconds, CPU seconds, peak memory and status.

On POSIX a child's peak memory starts from its parent's, so the parent has to be small. That is why
this is a process of its own, and imports so little. It must lead its own process group.
"""

import _thread
import os
import signal
import sys
import time

_STDIN, _STDOUT, _STDERR = range(3)
_BYTES_IN_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def _end_with_parent() -> None:
    """Kill the whole group when our stdin closes, as it does even if the parent is killed."""
    os.read(_STDIN, 1)
    os.killpg(os.getpid(), signal.SIGKILL)


def _launch(arguments: list[str]) -> None:
    # The program has nothing to read, and all that it prints goes to our stderr.
    streams = [
        (os.POSIX_SPAWN_OPEN, _STDIN, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_DUP2, _STDERR, _STDOUT),
    ]
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    _thread.start_new_thread(_end_with_parent, ())

    start = time.perf_counter()
    try:
        child = os.posix_spawn(
            arguments[0], arguments, os.environ, file_actions=streams, setsigdef=ignored_by_python
        )
    except OSError as error:
        print("errno", error.errno)
        return

    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - start

    cpu_seconds = usage.ru_utime + usage.ru_stime
    peak_bytes = usage.ru_maxrss * _BYTES_IN_RSS_UNIT
    print(seconds, cpu_seconds, peak_bytes, os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    _launch(sys.argv[1:])
