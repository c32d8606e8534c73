"""Tests of an installed platform wheel, each with an empty cache and, but for one, no numba.

`scripts/wheels --check` runs them on Linux, and `scripts/test-windows` under Wine. The ordinary
suite does not collect this file, since a checkout has no shipped kernels.
"""

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil
import pytest

import nodeforge
from nodeforge.batch.plan import LOCK_NAME, STATE_NAME
from nodeforge.core.jit import COMPILING, loader, store
from nodeforge.quake3.formats.ibsp import read_ibsp

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "data/sample.wad"
PATIENCE = 300  # seconds; for what should take a few

NODEFORGE = [sys.executable, "-m", "nodeforge"]
FOLDER_RUN = [*NODEFORGE, "build", "in", "-o", "out", "--jobs", "2"]
FILES_IN_FOLDER = 150  # enough that a run can be caught in the middle

LEVELS = [level for level in loader.levels_that_run() if (store.SHIPPED / level).is_dir()]


@pytest.fixture(autouse=True)
def new_machine(tmp_path, monkeypatch):
    """Give every process that a test starts an empty cache, and a numba that will not import."""
    assert LEVELS, f"{nodeforge.__file__} has no kernels for this processor."

    blocker = tmp_path / "blocker"
    (blocker / "numba").mkdir(parents=True)
    (blocker / "numba/__init__.py").write_text("raise ImportError('numba is blocked')")

    # The cache goes by numba's version, which is read without importing it.
    real_numba = Path(importlib.util.find_spec("numba").origin).parent
    shutil.copy(real_numba / "_version.py", blocker / "numba")

    monkeypatch.setenv("PYTHONPATH", str(blocker), prepend=os.pathsep)
    monkeypatch.setenv("NODEFORGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def run(*command, status=0, **settings):
    """Run a command with its messages piped, and return them."""
    process = start(*command, **settings)
    messages, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == status, messages
    assert "Traceback" not in messages
    return messages


def start(*command, **settings):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, encoding="utf-8", **pipes, **settings)


def contents(folder):
    files = [path for path in Path(folder).iterdir() if path.name != STATE_NAME]
    return {path.name: path.read_bytes() for path in files}


def built_sample(*options):
    run(*NODEFORGE, "build", SAMPLE, "-o", "alone.wad", *options)
    return Path("alone.wad").read_bytes()


def fill_folder():
    """Fill the folder `in`, and return what a run should make of it."""
    names = [f"{number}.wad" for number in range(FILES_IN_FOLDER)]
    Path("in").mkdir()
    for name in names:
        shutil.copy(SAMPLE, Path("in", name))
    return dict.fromkeys(names, built_sample())


def wait_until_under_way(process):
    """Wait for a folder run to record a few files, and return the processes below it."""
    deadline = time.monotonic() + PATIENCE
    journal = Path("out", STATE_NAME)
    while not journal.exists() or journal.read_bytes().count(b"\n") < 4:
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return psutil.Process(process.pid).children(recursive=True)


def assert_stopped_and_resumes(workers, expected):
    assert len(workers) >= 2
    _, alive = psutil.wait_procs(workers, timeout=10)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []

    finished = {path.name: path.read_bytes() for path in Path("out").glob("*.wad")}
    assert 0 < len(finished) < len(expected)
    assert finished.items() <= expected.items()

    run(*FOLDER_RUN, "--report", "report.jsonl")
    assert contents("out") == expected
    assert '"resumed": true' in Path("report.jsonl").read_text()


def test_the_commands_build_and_check_the_sample():
    scripts = sysconfig.get_path("scripts")
    messages = run(Path(scripts, "nodeforge"), "build", SAMPLE, "-o", "built.wad")
    run(Path(scripts, "nodeforge"), "check", "built.wad")
    run(Path(scripts, "nodeforge-zdbsp"), "-o", "edited.wad", SAMPLE)
    run(Path(scripts, "nodeforge"), "check", "edited.wad")

    assert COMPILING not in messages
    assert not Path("cache").exists()


def test_the_command_lights_the_quake3_sample():
    command = Path(sysconfig.get_path("scripts"), "nodeforge")
    messages = run(command, "quake3", ROOT / "data/quake3/maps/arena.map", "-o", "arena.bsp")
    run(command, "check", "arena.bsp")

    assert COMPILING not in messages
    assert read_ibsp(Path("arena.bsp").read_bytes()).lightmaps["pixels"].any()


@pytest.mark.parametrize("level", LEVELS)
def test_every_listed_kernel_is_shipped_and_links(level, monkeypatch):
    monkeypatch.setenv("NUMBA_CPU_NAME", level)
    program = (
        "from nodeforge.core.jit import catalogue, loader, store, walker\n"
        "assert store.find(walker._name()) and walker.load()\n"
        "assert catalogue.listings() and not catalogue.missing()\n"
        "for listing in catalogue.listings():\n"
        "    assert loader.load(store.find(catalogue.look_up(listing).name)).call\n"
    )
    run(sys.executable, "-c", program)


@pytest.mark.parametrize("level", LEVELS)
def test_the_pins_hold(level, monkeypatch):
    monkeypatch.setenv("NUMBA_CPU_NAME", level)
    run(sys.executable, "-m", "pytest", "-q", "--tb=line", "tests/pins", cwd=ROOT)


def test_workers_build_a_folder():
    expected = fill_folder()
    run(*FOLDER_RUN)
    assert contents("out") == expected


def test_a_killed_run_takes_its_workers_along_and_resumes():
    expected = fill_folder()
    with start(*FOLDER_RUN) as process:
        workers = wait_until_under_way(process)
        process.kill()
    assert_stopped_and_resumes(workers, expected)


# Windows sends Ctrl-C to a whole console. This runs a command in a console of its own, and
# presses the keys there when the file `press` appears.
CONSOLE = """
import ctypes, os, signal, subprocess, sys, time
ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # in case we inherited deafness
signal.signal(signal.SIGINT, lambda *_: None)
command = subprocess.Popen(sys.argv[1:], stdout=sys.stdout, stderr=sys.stderr)
while command.poll() is None and not os.path.exists("press"):
    time.sleep(0.005)
os.kill(0, signal.CTRL_C_EVENT)
sys.exit(command.wait())
"""


def hear_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it


def test_ctrl_c_ends_a_run_cleanly_and_it_resumes():
    expected = fill_folder()
    if os.name == "nt":
        console = [sys.executable, "-c", CONSOLE]
        process = start(*console, *FOLDER_RUN, creationflags=subprocess.CREATE_NO_WINDOW)
        workers = wait_until_under_way(process)
        Path("press").touch()
    else:
        process = start(*FOLDER_RUN, start_new_session=True, preexec_fn=hear_ctrl_c)
        workers = wait_until_under_way(process)
        os.killpg(process.pid, signal.SIGINT)

    messages, _ = process.communicate(timeout=PATIENCE)
    assert process.returncode == 130, messages
    assert "interrupted: " in messages
    assert "Traceback" not in messages
    assert contents("out").items() <= expected.items()
    assert_stopped_and_resumes(workers, expected)


def test_a_second_run_on_a_folder_is_refused():
    expected = fill_folder()
    with start(*FOLDER_RUN) as first:
        wait_until_under_way(first)
        psutil.Process(first.pid).suspend()
        try:
            assert "another run is writing" in run(*FOLDER_RUN, status=1)
        finally:
            psutil.Process(first.pid).resume()
        first.communicate(timeout=PATIENCE)

    assert first.returncode == 0
    assert not Path("out", LOCK_NAME).exists()
    assert contents("out") == expected


def test_a_wad_and_its_gwa_are_replaced_together():
    newer = ["--gwa", "--gl", "v5", "--nodes", "xnod"]
    run(*NODEFORGE, "build", SAMPLE, "-o", "old/a.wad", "--gwa")
    run(*NODEFORGE, "build", SAMPLE, "-o", "new/a.wad", *newer)
    assert contents("old").keys() == {"a.wad", "a.gwa"}
    assert not contents("old").items() & contents("new").items()

    run(*NODEFORGE, "build", "old/a.wad", "--in-place", *newer)
    assert contents("old") == contents("new")


@pytest.mark.skipif(os.name != "nt", reason="only Windows refuses to replace an open file")
@pytest.mark.parametrize("held", ["a.wad", "a.gwa"])
def test_a_file_that_a_game_has_open_leaves_the_pair_as_it_was(held):
    run(*NODEFORGE, "build", SAMPLE, "-o", "old/a.wad", "--gwa")
    before = contents("old")

    rebuild = [*NODEFORGE, "build", "old/a.wad", "--in-place", "--gwa", "--gl=v5", "--nodes=xnod"]
    with Path("old", held).open("rb"):
        assert "cannot write" in run(*rebuild, status=1)
    assert contents("old") == before


def test_paths_beyond_ascii_are_built_and_shown_as_they_are():
    Path("карты").mkdir()
    shutil.copy(SAMPLE, "карты/地図.wad")
    Path("карты/壊れた.wad").write_bytes(SAMPLE.read_bytes()[:100])

    messages = run(*NODEFORGE, "build", "карты", "-o", "готово", status=1)
    assert Path("готово/地図.wad").read_bytes() == built_sample()
    assert "壊れた.wad" in messages


def test_without_shipped_kernels_numba_compiles_the_same_bytes(monkeypatch):
    options = ["--nodes", "none", "--reject", "zero"]  # which take few kernels
    expected = built_sample(*options)

    # A plain install is the same package without that folder. Python looks here first.
    package = Path(nodeforge.__file__).parent
    shutil.copytree(package, "nodeforge", ignore=shutil.ignore_patterns("shipped"))
    command = [*NODEFORGE, "build", SAMPLE, *options, "-o"]

    with monkeypatch.context() as with_numba:
        with_numba.delenv("PYTHONPATH")
        assert COMPILING in run(*command, "compiled.wad")
    run(*command, "cached.wad")

    assert Path("compiled.wad").read_bytes() == expected
    assert Path("cached.wad").read_bytes() == expected
