import json
import os
import random
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

from nodeforge import FileError, Options, build, check
from nodeforge.batch.plan import STATE_NAME
from tests.support.sketch import pillar_grid, platform_room
from tests.support.wads import built, command, pack, unpack
from tests.support.zips import raw_zip, shrink, unzipped, zipped

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and signals")
WAD = pack(platform_room().lumps())
NODEFORGE = [sys.executable, "-m", "nodeforge", "build"]


def folder_of(path, files):
    for name, data in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(data)
    return path


def contents(folder):
    files = (p for p in folder.rglob("*") if p.is_file() and p.name != STATE_NAME)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def worked_on(report):
    return {os.path.basename(file.path) for file in report.files if not file.resumed}


MIXED = {
    "a/plain.WAD": WAD,
    "a/no extension": WAD,
    "a/readme.txt": b"hello",
    "b/nest.zip": zipped(
        {"../../evil.wad": WAD, "x.pk3": zipped({"maps/E2M2.wad": WAD}), "bad.wad": WAD[:-5]}
    ),
    "b/old.zip": raw_zip(b"OLD.WAD", WAD, shrink(WAD), 1),
    "c/<b>cut.zip": zipped({"a.wad": WAD})[:-30],
    "c/empty.wad": b"",
    "c/locked.zip": raw_zip(b"a.wad", WAD, WAD, 0, flags=1),
    "c/other.pk7": b"7z\xbc\xaf\x27\x1c",
}


def test_a_folder_is_mirrored_with_every_good_map_built_and_every_bad_one_named(tmp_path):
    source = folder_of(tmp_path / "in", MIXED)
    (source / "hollow").mkdir()
    (source / "link.wad").symlink_to(folder_of(tmp_path, {"outside.wad": WAD}) / "outside.wad")
    done = command("build", source, "-o", source / "out", "--report", tmp_path / "r.jsonl")
    result, good = contents(source / "out"), built(unpack(WAD))
    assert done.returncode == 1 and "5 maps built" in done.stdout and "not followed" in done.stderr
    assert set(result) == set(MIXED) and (source / "out/hollow").is_dir()
    assert all(
        result[name] == data for name, data in MIXED.items() if name[0] == "c" or ".txt" in name
    )
    nest = unzipped(result["b/nest.zip"])
    inner = [
        nest["../../evil.wad"],
        unzipped(nest["x.pk3"])["maps/E2M2.wad"],
        result["a/no extension"],
    ]
    assert [unpack(wad) for wad in (*inner, unzipped(result["b/old.zip"])["OLD.WAD"])] == [good] * 4
    assert nest["bad.wad"] == WAD[:-5] and not list(tmp_path.rglob("evil.wad"))
    rows = [json.loads(line) for line in (tmp_path / "r.jsonl").read_text().splitlines()]
    assert [row["status"] for row in rows] == ["failed"] * 5 + ["built"] * 5
    assert {row["map"] for row in rows[5:]} == {"MAP01", "E2M2"}
    assert all(row["schema"] == 1 and row["output_sha256"] for row in rows[5:])
    assert sum(m.ok for file in check(source / "out").files for m in file.maps) == 5
    again = command("build", source, "-o", source / "out", "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert again.returncode == 1 and "5 maps done by an earlier run" in again.stdout
    assert contents(source / "out") == result and "&lt;b&gt;cut.zip" in page and "<b>" not in page


def test_a_dry_run_says_what_it_would_do_and_writes_nothing(tmp_path):
    source = folder_of(tmp_path, {"new.wad": WAD, "sound.wad": pack(built(unpack(WAD)))})
    done = command("build", source, "--in-place", "--repair", "--dry-run")
    assert f"would build {source / 'new.wad'}" in done.stdout and "sound" not in done.stdout
    assert len(os.listdir(source)) == 2 and (source / "new.wad").read_bytes() == WAD


def test_only_what_changed_is_built_again(tmp_path):
    source, out = folder_of(tmp_path / "in", {f"{n}.wad": WAD for n in "abcd"}), tmp_path / "out"
    build(source, out, jobs=1)
    folder_of(
        source,
        {"a.wad": WAD.replace(b"CEIL3_5", b"CEIL3_6"), "b.wad": WAD, "c.rej": b"BLIND 0 (0)"},
    )
    (out / "d.wad").unlink()
    with (out / STATE_NAME).open("ab") as state:
        state.write(b'{"path": "torn')
    assert worked_on(build(source, out, jobs=1)) == {"a.wad", "c.wad", "c.rej", "d.wad"}
    assert worked_on(build(source, out)) == set()
    assert len(worked_on(build(source, out, jobs=1, options=Options(nodes="xnod")))) == 5
    assert len((out / STATE_NAME).read_text().splitlines()) == 6
    (out / STATE_NAME).write_text('{"nodeforge_state": 2}\n')
    with pytest.raises(FileError, match="newer"):
        build(source, out)


def slow_wad():
    """Full sight among this many pillars takes several seconds."""
    return pack(pillar_grid(70, 70).box(-99, -99, -50, -50, 1).lumps())


@pytest.mark.parametrize(
    ("limit", "cause"),
    [({"timeout": 1.5}, "over 1.5 seconds"), ({"memory_limit": 1 << 20}, "over 1 MiB")],
)
def test_a_file_past_its_limit_is_copied_and_costs_no_other(tmp_path, limit, cause):
    source = folder_of(tmp_path / "in", {"slow.wad": slow_wad(), "note.txt": b"1"})
    note, slow = build(source, tmp_path / "out", jobs=1, **limit).files
    assert note.ok and cause in slow.cause and contents(tmp_path / "out") == contents(source)
    assert slow.retry and not note.retry


def test_a_killed_worker_costs_one_file(tmp_path):
    source = folder_of(tmp_path / "in", {"slow.wad": slow_wad(), "a.wad": WAD})
    run = subprocess.Popen(
        [*NODEFORGE, source, "-o", tmp_path / "out", "-j1"], stderr=subprocess.PIPE, text=True
    )
    for _ in range(1200):
        time.sleep(0.1)
        if busy := [p for p in psutil.Process(run.pid).children() if p.cpu_times().user > 2]:
            busy[0].kill()
            break
    assert "slow.wad: its worker crashed" in run.communicate(timeout=120)[1]
    assert contents(tmp_path / "out") == {"slow.wad": slow_wad(), "a.wad": pack(built(unpack(WAD)))}


def many_files(folder):
    wads = [pack(pillar_grid(3 + n % 9, 9).lumps()) for n in range(9)]
    files = {
        f"{n % 7}/{n}.zip": zipped({"a.wad": wads[n % 9]})[: 99 if n % 20 == 0 else None]
        for n in range(300)
    }
    return folder_of(folder, files)


def wait_for_lines(state, count, run):
    for _ in range(12000):
        if run.poll() is not None or (state.exists() and state.read_bytes().count(b"\n") >= count):
            return
        time.sleep(0.01)


def test_a_run_killed_again_and_again_ends_with_the_bytes_of_an_unbroken_one(tmp_path):
    source, out = many_files(tmp_path / "in"), tmp_path / "out"
    build(source, tmp_path / "whole")
    for count in sorted(random.Random(1).sample(range(2, 250), 3)):
        run = subprocess.Popen(
            [*NODEFORGE, source, "-o", out, "-q"], stderr=subprocess.DEVNULL, start_new_session=True
        )
        wait_for_lines(out / STATE_NAME, count, run)
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    assert 0 < len(worked_on(build(source, out))) < 300
    assert contents(out) == contents(tmp_path / "whole")


def test_a_cluster_gives_the_same_bytes_though_a_worker_is_killed(tmp_path):
    source, out = many_files(tmp_path / "in"), tmp_path / "out"
    build(source, tmp_path / "whole")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    scheduler = [
        sys.executable,
        "-m",
        "distributed.cli.dask_scheduler",
        *local,
        "--port",
        str(port),
    ]
    worker = [
        sys.executable,
        "-m",
        "distributed.cli.dask_worker",
        address,
        *local,
        "--no-nanny",
        "--nthreads",
        "1",
    ]
    started = [
        subprocess.Popen(line, stderr=subprocess.DEVNULL) for line in (scheduler, worker, worker)
    ]
    try:
        started.append(
            run := subprocess.Popen(
                [*NODEFORGE, "in", "-o", "out", "--cluster", address], cwd=tmp_path
            )
        )
        wait_for_lines(out / STATE_NAME, 100, run)
        assert run.poll() is None
        started[1].kill()
        assert run.wait(timeout=120) == 1
    finally:
        for process in started:
            process.kill()
            process.wait()
    assert contents(out) == contents(tmp_path / "whole")


def nested(depth):
    return zipped({"a.zip": nested(depth - 1)}) if depth else WAD


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (nested(5), "nested over 4 deep"),
        (raw_zip(b"a.wad", WAD, WAD, 0, size=2**32 - 2), "the limit is 1 GiB"),
        (b"PWAD\x41\x42\x0f\0\x0c\0\0\0" + bytes(16_000_016), "the limit is 1000000"),
    ],
    ids=range(3),
)
def test_a_file_past_a_stated_limit_is_refused_within_a_memory_cap(tmp_path, data, cause):
    source = folder_of(tmp_path, {"a.zip": data}) / "a.zip"
    report = build(source, in_place=True, memory_limit=600 << 20, timeout=20)
    assert cause in report.files[-1].cause and source.read_bytes() == data
