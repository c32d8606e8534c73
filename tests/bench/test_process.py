"""Both ways of measuring a program: the exact one, and the sampling that Windows needs."""

import os
import subprocess
import sys
import time

import psutil
import pytest

from nodeforge.bench import process

# Starts a child that would run for a minute, and notes its id.
START_CHILD = """
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(60)"], {})
with open("child.tmp", "w") as note: note.write(str(child.pid))
os.rename("child.tmp", "child")
"""


@pytest.fixture(params=["exact", "sampled"])
def run(request, tmp_path, monkeypatch):
    if request.param == "sampled":
        monkeypatch.setattr(process, "has_exact_measures", lambda: False)

    def run(code, **settings):
        arguments = [sys.executable, "-S", "-c", code]
        return process.run_program(arguments, tmp_path, os.environ, **settings)

    return run


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def child_has_ended(folder):
    try:
        return psutil.Process(int((folder / "child").read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_figures_are_the_programs_own(run):
    ballast = b"x" * (200 << 20)  # which must not be counted
    result = run("import time; held = b'x' * (60 << 20); time.sleep(0.3); raise SystemExit(3)")
    del ballast

    assert result.status == 3
    assert 60 < result.megabytes < 100
    assert result.cpu_seconds < result.seconds - 0.2


def test_stdin_is_empty_and_endless_talk_keeps_only_its_last_line(run):
    result = run("import sys; print('x\\n' * 10**6, 'read', len(sys.stdin.read()), '\\n\\x1b[0m')")
    assert (result.status, result.last_line) == (0, "read 0")


@pytest.mark.parametrize("setting", ["", "start_new_session=True"])
def test_a_hang_is_killed_with_its_children(run, tmp_path, setting):
    result = run(START_CHILD.format(setting) + "time.sleep(60)", timeout=2)
    assert result.timed_out
    assert soon(lambda: child_has_ended(tmp_path))


def test_a_child_does_not_outlive_a_program_that_ends(run, tmp_path):
    assert not run(START_CHILD.format("") + "time.sleep(0.3)").failed
    assert soon(lambda: child_has_ended(tmp_path))


def test_a_file_that_is_no_program_is_refused(run, tmp_path):
    (tmp_path / "text").write_text("no program")
    with pytest.raises(OSError):
        process.run_program([str(tmp_path / "text")], tmp_path, os.environ)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no process groups")
def test_a_program_does_not_outlive_a_benchmark_that_is_killed(tmp_path):
    code = (
        "import os, sys; from nodeforge.bench.process import run_program;"
        "run_program([sys.executable, '-S', '-c', sys.argv[1]], sys.argv[2], os.environ)"
    )
    hang = START_CHILD.format("") + "time.sleep(60)"
    with subprocess.Popen([sys.executable, "-c", code, hang, tmp_path]) as benchmark:
        assert soon((tmp_path / "child").exists)
        benchmark.kill()
    assert soon(lambda: child_has_ended(tmp_path))
