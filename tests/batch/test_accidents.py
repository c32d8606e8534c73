"""Accidents that must lose nothing: failed writes, clashing names, kills and second runs."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import zipfile
from pathlib import Path

import pytest

from nodeforge import FileError, Options, UsageError, build, check
from nodeforge.batch import run
from nodeforge.batch.archive import Walk
from nodeforge.batch.file import build_file
from nodeforge.batch.plan import STATE_NAME
from nodeforge.containers.locks import LOCK_NAME
from nodeforge.doom.pipeline.context import Context
from tests.support.sketch import pillar_grid, platform_room
from tests.support.wads import built, command, pack, unpack

WAD = pack(platform_room().lumps())
GWA = Options(gwa=True)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and signals")


@pytest.fixture(autouse=True)
def in_one_process(tmp_path, monkeypatch):
    """Work in an empty folder, and spare each build the second that a worker takes to start."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "needs_workers", lambda *_: False)


def write(files):
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)


def tree(folder="."):
    """Return every file but the resume state, hidden ones included."""
    paths = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in paths
        if path.name != STATE_NAME
    }


def worked_on(report):
    return {Path(file.path).name for file in report.files if not file.resumed}


@posix_only
def test_a_failed_write_keeps_the_earlier_output():
    import resource

    write({"in/a.wad": pack(pillar_grid(9, 9).lumps())})
    build("in", "out", options=Options(nodes="xnod"))
    earlier = tree("out")
    build("in", "warm")  # no kernel should be cached under the limit

    # There is room for a copy of the input, but not for the built file.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize("in/a.wad") + 99, limits[1]))
    try:
        report = build("in", "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert "Nothing was changed" in report.files[0].cause
    assert tree("out") == earlier


@pytest.mark.parametrize("error", [MemoryError(), FileError("damaged")])
def test_no_failure_replaces_an_earlier_output(monkeypatch, error):
    def fail(*_):
        raise error

    write({"in/a.wad": WAD})
    build("in", "out")
    earlier = tree("out")

    write({"in/b.wad": WAD})
    monkeypatch.setattr("nodeforge.batch.file.build_wad", fail)
    old, new = build("in", "out", options=Options(nodes="xnod")).files

    assert tree("out") == earlier | {"b.wad": WAD}
    assert "The earlier a.wad is kept" in old.cause and "kept" not in new.cause


@pytest.mark.parametrize(
    ("files", "inputs", "output", "settings"),
    [
        (["x/in/a.wad", "x/in/in/a.wad"], "x/in", "x", {}),
        (["x/in/a.wad", "x/in/in/b.wad"], "x/in", "x", {}),
        (["in/a.wad", "in/a.WAD"], "in", "out", {"options": GWA}),
        (["in/a.wad", "in/a"], "in", None, {"options": GWA, "in_place": True}),
        (["a.wad"], "a.wad", "x.gwa", {"options": GWA}),
        (["a.wad", "a.rej"], "a.wad", "a.rej", {}),
        (["a.wad", "a.rej"], "a.wad", "b.wad", {"report": "a.rej"}),
        (["a.wad", "r"], "a.wad", "b.wad", {"report": "r", "options": Options(rmb="r")}),
        (["a.wad"], "a.wad", "b.wad", {"report": "b.gwa", "options": GWA}),
        (["in/a.wad", "in/b.wad"], "in", "out", {"report": "in/a.wad"}),
        (["in/a.wad"], "in", "out", {"report": "out/a.wad"}),
        (["in/a.wad"], "in", "out", {"report": f"out/{STATE_NAME}"}),
        (["a.wad"], "", "out", {}),
        (["a.wad"], "a.wad", "", {}),
    ],
)
def test_a_clash_or_an_empty_name_is_refused_before_any_write(files, inputs, output, settings):
    write(dict.fromkeys(files, WAD))
    if len(tree()) < len(files):
        pytest.skip("this file system ignores case")
    before = sorted(Path().rglob("*")), tree()

    with pytest.raises(UsageError):
        build(inputs, output, **settings)

    assert (sorted(Path().rglob("*")), tree()) == before


def test_an_earlier_report_in_the_input_may_be_replaced():
    write({"in/a.wad": WAD})
    for name in ("in/r.html", "in/r.html", "in/r.jsonl", "in/r.jsonl"):
        assert build("in", in_place=True, report=name).ok


@pytest.mark.parametrize(
    ("first", "second"), [("out", "out"), ("out", "out/sub"), ("out/sub", "out"), (None, None)]
)
def test_a_second_run_on_a_folder_stops_at_once(first, second):
    write({"in/sub/a.wad": WAD})
    temporary = Path(first or "in", ".a.wad.0.nodeforge-tmp")
    refused = []

    def start_another(_):
        temporary.touch()
        with pytest.raises(FileError, match="another run is writing"):
            build("in", second, in_place=not second)
        refused.append(temporary.exists())

    build("in", first, in_place=not first, on_file=start_another)

    assert refused == [True]
    assert not list(Path().rglob(LOCK_NAME))


def test_a_lock_file_left_by_a_kill_stops_nothing_and_is_not_mirrored():
    write({"in/a.txt": b"1", f"in/{LOCK_NAME}": b"", f"out/{LOCK_NAME}": b""})
    assert build("in", "out").ok
    assert tree("out") == {"a.txt": b"1"}


def old_and_new_pairs():
    """Leave a built pair in `in`. Return it, the options of a rebuild, and what that gives."""
    write({"in/a.wad": WAD, "in/a.txt": b"a namesake"})
    build("in", in_place=True, options=GWA)
    options = Options(gwa=True, gl="v5", nodes="xnod")
    build("in", "new", options=options)

    old, new = tree("in"), tree("new")
    assert old["a.wad"] != new["a.wad"] and old["a.gwa"] != new["a.gwa"]
    return old, options, new


@pytest.mark.parametrize("renames", range(3))
def test_a_wad_and_its_gwa_go_together_across_a_kill(monkeypatch, renames):
    old, options, new = old_and_new_pairs()
    replace = Path.replace
    done = []

    def copy_what_a_kill_would_leave(path, target):
        if len(done) == renames:
            shutil.copytree("in", "killed")
        done.append(path)
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_what_a_kill_would_leave)
        build("in", in_place=True, options=options)

    left = tree("killed")
    pair = old if left["a.wad"] == old["a.wad"] else new
    assert left.get("a.gwa") in (pair["a.gwa"], None)

    # Any later run makes the pair whole, even one that builds nothing.
    build("killed", in_place=True, exclude="*")
    assert tree("killed") == pair


@pytest.mark.parametrize("name", ["a.wad", "a.gwa"])
def test_a_wad_and_its_gwa_both_stay_if_one_cannot_be_replaced(monkeypatch, name):
    old, options, _ = old_and_new_pairs()
    replace = Path.replace

    def refuse(path, target):
        if name in (path.name, target.name):
            raise PermissionError(13, "Permission denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", refuse)
    assert not build("in", in_place=True, options=options).ok
    assert tree("in") == old


def test_a_mirror_keeps_each_gwa_that_is_not_rebuilt():
    old_and_new_pairs()
    write({"in/cut.wad": WAD[:-5], "in/cut.GWA": b"1", "in/lone.gwa": b"2"})
    build("in", "out", options=Options(gwa=True, repair=True))
    assert tree("out") == tree("in")


def test_resume_notices_a_deleted_gwa():
    write({"in/a.wad": WAD, "in/a.txt": b""})
    build("in", "out", options=GWA)
    whole = tree("out")
    assert worked_on(build("in", "out", options=GWA)) == set()

    os.remove("out/a.gwa")
    assert worked_on(build("in", "out", options=GWA)) == {"a.wad"}
    assert tree("out") == whole


def test_resume_notices_a_change_to_the_wad_that_noprocess_names():
    def lender(reject):
        lumps = built(unpack(WAD))
        return pack([(name, reject if name == "REJECT" else data) for name, data in lumps])

    write({"in/a.wad": WAD, "in/a.rej": b"NOPROCESS old.wad", "in/old.wad": lender(b"\0")})
    build("in", "out")
    assert worked_on(build("in", "out")) == set()

    write({"in/old.wad": lender(b"\2")})
    build("in", "out")
    assert dict(unpack(tree("out")["a.wad"]))["REJECT"] == b"\2"


def test_a_damaged_gwa_is_blamed_and_not_its_wad():
    write({"a.wad": WAD, "a.gwa": b"PWAD cut"})
    assert build("a.wad", in_place=True, options=GWA).files[0].cause.startswith("a.gwa: ")
    assert [file.path for file in check("a.wad").files if file.cause] == ["a.gwa"]


@posix_only
@pytest.mark.parametrize("name", ["n" * 255, "n" * 251 + ".wad", "\N{SNOWMAN}" * 85])
def test_the_longest_names_are_built(name):
    write({f"in/{name}": WAD})
    assert build("in", "out").ok and build(f"in/{name}", in_place=True).ok
    assert tree("in") == tree("out") == {name: pack(built(unpack(WAD)))}


@posix_only
def test_a_name_that_is_too_long_gets_a_plain_message():
    write({"a.wad": WAD, "n" * 255: WAD})
    long = "n" * 256
    reports = [build(long, "b.wad"), build("a.wad", long), build("n" * 255, "m" * 255, options=GWA)]
    assert all("too long" in report.files[0].cause for report in reports)
    assert not any("report this" in report.files[0].cause for report in reports)
    assert set(tree()) == {"a.wad", "n" * 255}

    with pytest.raises(FileError, match="too long"):
        build(["a.wad", "n" * 255], long)


@posix_only
def test_a_folder_that_cannot_be_entered_gets_a_plain_message():
    # Root enters any folder, unless it gives up the capabilities for that.
    as_user = []
    if os.getuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("needs setpriv")
        as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]

    write({"in/shut/a.wad": WAD, "in/listed/a.wad": WAD, "a.wad": WAD})
    script = """if True:
        from nodeforge import FileError, build
        for paths in [("in", "out"), ("in/shut/a.wad", "b.wad"), ("a.wad", "in/shut/b.wad"),
                      (["a.wad", "in/shut/b.wad"], "in/shut/out")]:
            try:
                for file in build(*paths).files:
                    print(file.cause)
            except FileError as error:
                print(error)
    """
    os.chmod("in/shut", 0o000)
    os.chmod("in/listed", 0o444)
    try:
        done = subprocess.run(
            [*as_user, sys.executable, "-c", script], capture_output=True, text=True
        )
    finally:
        os.chmod("in/shut", 0o755)
        os.chmod("in/listed", 0o755)

    causes = done.stdout.splitlines()
    assert len(causes) == 5, done.stderr
    assert all(cause.startswith("cannot") and "Permission denied" in cause for cause in causes)


@posix_only
def test_in_place_replaces_a_read_only_file_and_parts_it_from_its_hard_links():
    write({"a.wad": WAD})
    os.link("a.wad", "link.wad")
    os.chmod("a.wad", 0o444)

    assert build("a.wad", in_place=True).ok
    assert tree() == {"a.wad": pack(built(unpack(WAD))), "link.wad": WAD}
    assert os.stat("a.wad").st_mode & 0o777 == 0o444


def test_excluded_files_are_copied_unexamined_until_the_glob_is_dropped():
    write({"in/old/a.wad": WAD, "in/cut.zip": b"PK\3\4", "in/b.wad": WAD})
    good = pack(built(unpack(WAD)))

    done = command("build", "in", "-o", "out", "--exclude", "old", "--exclude", "*.ZIP", "-j1")
    assert done.returncode == 0
    assert tree("out") == tree("in") | {"b.wad": good}

    assert worked_on(build("in", "out", exclude="*.zip")) == {"a.wad"}
    assert tree("out")["old/a.wad"] == good


def test_named_files_are_built_at_once_within_the_jobs(monkeypatch):
    both_started = threading.Barrier(2, timeout=20)
    jobs = []

    def meet(settings, task, threads):
        both_started.wait()
        jobs.append(threads.jobs)
        return build_file(settings, task, threads)

    write({"a.wad": WAD, "b.wad": WAD})
    monkeypatch.setattr("nodeforge.batch.build.build_file", meet)

    assert build(["a.wad", "b.wad"], "out", jobs=4).ok
    assert jobs == [2, 2]
    assert tree("out") == dict.fromkeys(["a.wad", "b.wad"], pack(built(unpack(WAD))))


@posix_only
def test_ten_kills_and_two_overlapping_runs_leave_the_bytes_of_one_clean_run():
    write({f"in/{n % 5}/{n}.wad": pack(pillar_grid(2 + n % 3, 2).lumps()) for n in range(120)})
    build("in", "clean", options=GWA, jobs=1)

    arguments = ["build", "in", "-o", "out", "--gwa", "-q", "-j1"]
    state = Path("out", STATE_NAME)

    def start_and_let_finish_a_file():
        lines = state.read_bytes().count(b"\n") if state.exists() else 1
        process = subprocess.Popen(
            [sys.executable, "-m", "nodeforge", *arguments],
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        deadline = time.monotonic() + 240
        while process.poll() is None and time.monotonic() < deadline:
            if state.exists() and state.read_bytes().count(b"\n") > lines:
                break
            time.sleep(0.002)
        return process

    for kill in range(10):
        process = start_and_let_finish_a_file()
        time.sleep(kill / 1000)  # to land at different steps of a file
        os.killpg(process.pid, signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL

    # The first run is paused, so that it cannot end before the second has started.
    first = start_and_let_finish_a_file()
    first.send_signal(signal.SIGSTOP)
    try:
        second = command(*arguments)
    finally:
        first.send_signal(signal.SIGCONT)

    assert first.wait(timeout=240) == 0
    assert second.returncode != 0 and "another run is writing" in second.stderr
    assert tree("out") == tree("clean")


def test_a_gwa_in_an_archive_goes_by_its_own_name():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("Level.wad", WAD)
        archive.writestr("Level.GWA", b"PWAD cut")

    names = {}
    walk = Walk(lambda path, _, context: names.update({Path(path).name: context.gwa_name}))
    walk.file("a.zip", Path("a.zip").read_bytes(), Context())
    assert names["Level.wad"] == "Level.GWA"
