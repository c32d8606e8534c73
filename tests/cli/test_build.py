import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.sketch import platform_room
from tests.support.wads import built, command, pack, unpack

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, limits or signals")


@pytest.fixture
def wad(tmp_path):
    path = tmp_path / "a map é.wad"
    path.write_bytes(pack(platform_room().lumps()))
    return path


def test_build_then_check(wad):
    before, out = wad.read_bytes(), wad.with_name("out.wad")
    assert command("check", wad).returncode == 1
    done = command("build", wad, "-o", out, env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and "error" not in (done.stdout + done.stderr).lower()
    assert all(word in done.stdout for word in ("MAP01", "regular", "segs", "subsectors", "depth"))
    assert wad.read_bytes() == before
    checked = command("check", out, "--json")
    document = json.loads(checked.stdout)
    assert (checked.returncode, document["schema"], document["ok"]) == (0, 1, True)
    assert document["files"][0]["maps"][0]["figures"]["misplaced"] == 0


def test_a_bad_file_gets_one_line_and_the_others_are_built(wad, tmp_path):
    bad = tmp_path / "bad.wad"
    bad.write_bytes(wad.read_bytes()[:-9])
    done = command("build", bad, wad, "-o", tmp_path / "out", "--quiet")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(f"error: {bad}: the directory") and done.stderr.count("\n") == 1
    assert [path.name for path in (tmp_path / "out").glob("*.wad")] == [wad.name]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ([], "--in-place"),
        (["--in-place", "--nodes", "xnode"], "xnod"),
        (["--in-place", "--jobs", "0"], "1 or more"),
        (["--in-place", "--target", "vanilla", "--nodes", "deep"], "cannot load"),
    ],
)
def test_wrong_usage_is_status_2(wad, arguments, hint):
    done = command("build", wad, *arguments)
    assert done.returncode == 2 and hint in done.stderr


def test_help_imports_no_numpy():
    done = command("build", "--help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "nodeforge.options" in done.stderr and "numpy" not in done.stderr
    assert done.stdout.index("examples:") < done.stdout.index("usage:")


@posix
def test_writing_follows_a_link_keeps_permissions_and_spares_identical_bytes(wad):
    link = wad.with_name("link.wad")
    link.symlink_to(wad)
    wad.chmod(0o640)
    assert command("build", wad, "-o", link).returncode == 0
    assert link.is_symlink() and wad.stat().st_mode & 0o777 == 0o640
    assert unpack(wad.read_bytes()) == built(platform_room().lumps())
    first = wad.stat()
    assert command("build", link, "--in-place").returncode == 0
    assert (wad.stat().st_ino, wad.stat().st_mtime_ns) == (first.st_ino, first.st_mtime_ns)


@posix
def test_a_write_that_runs_out_of_room_leaves_both_files_whole(wad):
    import resource

    before, out = wad.read_bytes(), wad.with_name("out.wad")
    out.write_bytes(b"old")
    done = command(
        "build", wad, "-o", out,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )  # fmt: skip
    assert done.returncode == 1 and "cannot write" in done.stderr
    assert (wad.read_bytes(), out.read_bytes()) == (before, b"old")
    assert set(wad.parent.iterdir()) == {wad, out}


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGKILL", -signal.SIGKILL), ("SIGINT", 130)])
def test_a_signal_in_mid_write_leaves_the_input_whole(wad, name, status):
    before = wad.read_bytes()
    script = (
        "import os, signal; from nodeforge.cli.main import run\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"os.fsync = lambda _: signal.raise_signal(signal.{name}); run()"
    )
    line = [sys.executable, "-c", script, "build", wad, "--in-place"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=240)
    assert done.returncode == status and "Traceback" not in done.stderr
    assert wad.read_bytes() == before
