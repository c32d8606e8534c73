"""Pressing Ctrl-C at the worst moment for a command's workers."""

import os
import signal
import subprocess
import time

INTERRUPTED = (130, ["interrupted: every file is either finished or as it was."])

# Python imports this as it starts. It holds up a command's workers.
STALL = """
import os, pathlib, sys, time
if "COMMAND_HAS_STARTED" in os.environ and "resource_tracker" not in str(sys.orig_argv):
    pathlib.Path(__file__).with_name("stalled").touch()
    time.sleep(60)
os.environ["COMMAND_HAS_STARTED"] = "1"
"""


def interrupt_starting_workers(words, folder):
    """Run a command until a worker is starting, and press Ctrl-C. Return its status and stderr."""
    site = folder.absolute() / "site"
    site.mkdir()
    (site / "sitecustomize.py").write_text(STALL)
    path = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])

    with subprocess.Popen(
        words,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": path},
        start_new_session=True,
        text=True,
    ) as run:
        deadline = time.monotonic() + 50
        while not (site / "stalled").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        os.killpg(run.pid, signal.SIGINT)
        said = run.communicate(timeout=30)[1]

    assert (site / "stalled").exists()
    return run.returncode, said.splitlines()
