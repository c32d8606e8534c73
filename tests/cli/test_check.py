"""`check` on files and folders: what it prints, its limits and its exit status."""

import contextlib
import json
import os
import socket
import subprocess
import sys

import numpy as np
import psutil
import pytest

from nodeforge import FileCheck, Finding, MapCheck, UsageError, check
from nodeforge.batch.check_file import sample_map
from nodeforge.cli.main import main
from nodeforge.cli.verdicts import VerdictPrinter
from nodeforge.core.findings import Kind, findings
from nodeforge.doom.inspection import check_map
from tests.support.wads import command, pack, replaced
from tests.support.zips import zipped

LUMPS = [(lump.name, bytes(lump.data)) for lump in sample_map().lumps]
GOOD = pack(LUMPS)
FLAWED = pack(replaced(LUMPS, REJECT=b"\x0f"))  # each sector is hidden from itself
BROKEN = pack(replaced(LUMPS, NODES=bytes(28)))  # the node is its own child
NODEFORGE = [sys.executable, "-m", "nodeforge"]

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and signals")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"a.wad": GOOD, "b.wad": FLAWED, "c.wad": BROKEN, "d.wad": GOOD[:-9], "e.txt": b"hi"}
    files["old/f.zip"] = zipped({"f.wad": GOOD})

    (tmp_path / "in/old").mkdir(parents=True)
    for name, data in files.items():
        (tmp_path / "in" / name).write_bytes(data)
    return tmp_path / "in"


def test_the_map_that_warms_a_worker_up_reaches_every_check():
    result = check_map(sample_map())
    assert result.verdict == "ok"
    assert (result.figures["segs"], result.figures["visible_pairs"]) == (6, 2)


def test_a_folder_gets_a_line_for_each_faulty_file_then_totals_and_a_report(folder):
    done = command("check", "in", "--report", "rows.jsonl")
    lines = done.stdout.splitlines()

    assert done.returncode == 1
    assert sorted(lines[:2]) == [
        "broken  in/c.wad: MAP01 broken (bad-nodes)",
        "flawed  in/b.wad: MAP01 flawed (reject-hides)",
    ]
    assert lines[2:5] == [
        "4 maps: 1 broken, 1 flawed, 2 ok; 1 file could not be checked",
        "  breaks  bad-nodes: 1 map",
        "  fault   reject-hides: 1 map",
    ]
    assert done.stderr.startswith("error: in/d.wad: ") and done.stderr.count("\n") == 1

    rows = map(json.loads, (folder.parent / "rows.jsonl").read_text().splitlines())
    verdicts = [row["verdict"] for row in sorted(rows, key=lambda row: row["file"])]
    assert verdicts == ["ok", "flawed", "broken", "broken", "ok"]


def test_json_keeps_the_order_of_the_inputs_though_the_largest_is_checked_first(folder, capsys):
    (folder / "c.wad").write_bytes(BROKEN + bytes(999))
    assert main(["check", "in", "--json", "-j1", "--exclude", "old", "--exclude", "B.*"]) == 1

    document = json.loads(capsys.readouterr().out)
    assert (document["schema"], document["ok"]) == (1, False)
    assert [file["path"] for file in document["files"]] == ["in/a.wad", "in/c.wad", "in/d.wad"]


@pytest.mark.parametrize(
    ("name", "statuses"), [("a", [0, 0]), ("b", [1, 0]), ("c", [1, 1]), ("d", [1, 1])]
)
def test_fail_on_broken_forgives_only_flaws(folder, name, statuses):
    line = ["check", f"in/{name}.wad"]
    assert [main(line), main([*line, "--fail-on", "broken"])] == statuses


def test_findings_are_grouped_by_kind_with_their_full_count(capsys):
    many = findings(Kind("many", "fault", ""), np.arange(1234), lambda row: (f"seg {row}", None))
    worst = Finding(severity="fault", code="worst", message="it stops", breaks=True)
    file = FileCheck(path="a.wad", maps=[MapCheck(name="E1M1", findings=[*many, worst])])
    VerdictPrinter(quiet=True, failing=("broken",)).print_file(file)

    assert capsys.readouterr().out.splitlines() == [
        "broken  a.wad",
        "  broken  E1M1",
        "    breaks: worst: it stops",
        "    fault: many, 1,234 times",
        "      seg 0",
        "      seg 1",
        "      seg 2",
    ]


def test_a_file_past_the_timeout_fails_alone(folder):
    seen = []
    inputs = ["in/a.wad", "in/e.txt"]
    report = check(inputs, rays=10**10, timeout=0.3, jobs=1, on_file=seen.append)

    assert len(seen) == 2
    assert "it took over 0.3 seconds" in report.files[0].cause
    assert "seconds" not in report.files[1].cause


def test_a_name_that_no_file_has_gets_one_warning(folder):
    with pytest.warns(UserWarning) as caught:
        check(["in/a.wad", "in/b.wad"], maps="MAP01,NOPE")
    assert [str(each.message) for each in caught] == ["no map matches NOPE."]


@pytest.mark.parametrize("inputs", [["a.wad"], ["a.wad", "a.gwa"], ["z.zip"]])
def test_a_damaged_gwa_is_blamed_once_by_its_own_name(tmp_path, inputs):
    files = {"a.wad": GOOD, "a.gwa": GOOD[:-9]}
    for name, data in {**files, "z.zip": zipped(files)}.items():
        (tmp_path / name).write_bytes(data)

    report = check([tmp_path / name for name in inputs])

    verdicts = [(os.path.basename(file.path), file.verdict) for file in report.files]
    assert verdicts == [("a.wad", "ok"), ("a.gwa", "broken")]


@pytest.mark.parametrize("inputs", ["in", "in/a.wad"])
def test_the_report_cannot_replace_an_input(folder, inputs):
    with pytest.raises(UsageError, match="would overwrite"):
        check(inputs, report="in/a.wad")
    assert (folder / "a.wad").read_bytes() == GOOD


@linux
@pytest.mark.parametrize(
    "line",
    [
        "check in/a.wad --json >/dev/full",
        "check in --exclude d.wad >/dev/full",
        "build --help >/dev/full",
        "--version >&-",
    ],
)
def test_a_failed_write_to_stdout_gets_one_message(folder, line):
    shell = ["sh", "-c", f'"$@" {line}', "sh", *NODEFORGE]
    done = subprocess.run(shell, capture_output=True, text=True, timeout=240)

    assert done.returncode == 1
    assert done.stderr.startswith("error: cannot write to standard output: ")
    assert done.stderr.count("\n") == 1


@linux
def test_lines_come_as_files_end_and_a_killed_run_leaves_no_noise(folder):
    (folder / "c.wad").write_bytes(pack(replaced(LUMPS, REJECT=b"", NODES=bytes(999))))
    line = [*NODEFORGE, "check", "in", "-q", "-j1", "--rays", str(10**10)]

    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            assert run.stdout.readline().endswith("(bad-nodes)\n")
            assert psutil.Process(run.pid).children()
        finally:
            run.kill()
        assert run.stderr.read() == ""


def test_a_cluster_gives_the_same_result_and_paths(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = ["distributed.cli.dask_scheduler", "--port", str(port)]
    worker = ["distributed.cli.dask_worker", address, "--no-nanny", "--nthreads", "1"]
    inputs = ["in/a.wad", "in/b.wad", "in/old/f.zip"]

    with contextlib.ExitStack() as cleanup:
        for words in (scheduler, worker):
            line = [sys.executable, "-m", *words, *local]
            process = subprocess.Popen(line, stderr=subprocess.DEVNULL, cwd=folder)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)

        assert check(inputs, cluster=address) == check(inputs)
