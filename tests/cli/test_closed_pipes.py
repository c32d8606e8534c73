"""`nodeforge ... | head` ends quietly, and leaves no file half written."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from nodeforge import build
from tests.support.sketch import platform_room
from tests.support.wads import pack

ARENA = Path(__file__).parents[2] / "data/quake3/maps/arena.map"
WAD = pack(platform_room().lumps())
NODEFORGE = [sys.executable, "-m", "nodeforge"]


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.chdir(tmp_path)
    for name in ("a.wad", "b.wad"):
        Path(name).write_bytes(WAD)
    build("a.wad", "built.wad")


def into_a_closed_pipe(words, stream="stdout"):
    """Run a command, and return its status and the messages on its other stream."""
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: writer}
    done = subprocess.run(words, **streams, text=True, timeout=240)
    os.close(writer)

    lines = (done.stdout or done.stderr or "").splitlines()
    return done.returncode, [line for line in lines if not line.startswith(("notice", "warning"))]


@pytest.mark.parametrize(
    "line",
    [
        "--help",
        "--version",
        "build a.wad -o out.wad",
        "check built.wad",
        "check built.wad --json",
        "check . -j2",
        "generate -o corpus --lines 100 --no-build",
        "quake3 ARENA -o arena.bsp --vis fast",
        "bench a.wad --rounds 1",
    ],
)
def test_a_closed_stdout_gets_no_message(line):
    words = [ARENA if word == "ARENA" else word for word in line.split()]
    assert into_a_closed_pipe([*NODEFORGE, *words]) == (141, [])
    assert not list(Path().rglob(".*"))


@pytest.mark.parametrize(("line", "status"), [("check absent.wad", 141), ("build", 2)])
def test_a_closed_stderr_ends_the_run_too(line, status):
    assert into_a_closed_pipe([*NODEFORGE, *line.split()], "stderr") == (status, [])


# The first file's lines are printed just as the second is about to take its name.
SLOW_SECOND_FILE = """
import pathlib, threading, time
from nodeforge.cli.main import run

rename = pathlib.Path.replace
is_halfway = threading.Event()

def slow_rename(path, target):
    if target.name == "a.wad":
        is_halfway.wait(60)
    if target.name == "b.wad":
        is_halfway.set()
        time.sleep(1)
    return rename(path, target)

pathlib.Path.replace = slow_rename
run()
"""


def test_a_file_that_is_being_written_is_finished():
    words = [sys.executable, "-c", SLOW_SECOND_FILE, "build", "a.wad", "b.wad", "--in-place", "-j2"]
    assert into_a_closed_pipe(words) == (141, [])

    assert sorted(os.listdir()) == ["a.wad", "b.wad", "built.wad"]
    assert Path("b.wad").read_bytes() == Path("built.wad").read_bytes()
