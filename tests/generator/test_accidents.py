"""Whatever stops a run or runs beside it, the manifest is true of every WAD in the folder."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nodeforge import MapError, generate, regenerate
from nodeforge.generator import corpus
from tests.support.interrupting import INTERRUPTED, interrupt_starting_workers

SMALL = {"lines": 100, "build": False, "jobs": 1}
GENERATE = [sys.executable, "-m", "nodeforge", "generate", "-q", "--no-build"]


def listed(folder):
    path = folder / "manifest.json"
    entries = json.loads(path.read_text())["files"] if path.exists() else []
    return {entry["file"]: entry["sha256"] for entry in entries}


def on_disk(folder):
    return {wad.name: hashlib.sha256(wad.read_bytes()).hexdigest() for wad in folder.glob("*.wad")}


def as_from_another_release(folder):
    """Give every WAD other bytes, and list those."""
    manifest = json.loads((folder / "manifest.json").read_text())
    for entry in manifest["files"]:
        data = (folder / entry["file"]).read_bytes() + b"older"
        (folder / entry["file"]).write_bytes(data)
        entry["sha256"] = hashlib.sha256(data).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize("stop", [MapError("it failed"), KeyboardInterrupt()])
def test_a_run_that_stops_lists_the_maps_that_it_finished(tmp_path, monkeypatch, stop):
    new_map = corpus.new_map

    def stop_at_the_fourth(family, lines, seed, *rest):
        if seed == 3:
            raise stop
        return new_map(family, lines, seed, *rest)

    monkeypatch.setattr(corpus, "new_map", stop_at_the_fourth)
    with pytest.raises(type(stop)):
        generate(tmp_path, count=5, **SMALL)

    assert listed(tmp_path) == on_disk(tmp_path)
    assert len(listed(tmp_path)) == 3 and len(os.listdir(tmp_path)) == 4


def test_a_kill_at_any_rename_leaves_every_wad_listed_and_loses_none(tmp_path, monkeypatch):
    folder = tmp_path / "corpus"
    generate(folder, count=3, **SMALL)
    as_from_another_release(folder)
    earlier = on_disk(folder)

    replace = Path.replace
    killed = []

    def copy_what_a_kill_would_leave(path, target):
        killed.append(shutil.copytree(folder, tmp_path / f"killed{len(killed)}"))
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_what_a_kill_would_leave)
        generate(folder, count=5, **SMALL)

    assert len(killed) > 5 and not earlier.items() & on_disk(folder).items()
    for left in killed:
        assert on_disk(left).items() <= listed(left).items()

        # Any later run puts back what was waiting, even one that makes other maps.
        generate(left, seed=9, **SMALL)
        assert on_disk(left) == listed(left)
        assert earlier.keys() <= on_disk(left).keys()
        assert not list(left.glob("*.nodeforge-swap"))


def test_a_run_keeps_what_another_added_meanwhile_even_under_the_same_name(tmp_path):
    def run_another(stage, done, total):
        if done == 1:
            generate(tmp_path, lines=100, seed=1, count=2, reject="empty", jobs=1)

    generate(tmp_path, lines=100, count=2, jobs=1, progress=run_another)

    assert listed(tmp_path) == on_disk(tmp_path)
    assert len(listed(tmp_path)) == 4


def test_runs_at_the_same_time_lose_no_entry(tmp_path):
    words = [*GENERATE, "-o", tmp_path, "--lines", "100", "--count", "30", "-j1", "--seed"]
    runs = [subprocess.Popen([*words, str(seed)]) for seed in (0, 100, 200)]

    assert [run.wait(timeout=120) for run in runs] == [0, 0, 0]
    assert listed(tmp_path) == on_disk(tmp_path)
    assert len(listed(tmp_path)) == 90


def test_a_folders_own_manifest_restores_a_missing_wad_and_replaces_none_that_differs(tmp_path):
    generate(tmp_path, **SMALL)
    as_from_another_release(tmp_path)
    missing = generate(tmp_path, seed=1, **SMALL)["files"][1]["file"]
    whole = on_disk(tmp_path)
    (tmp_path / missing).unlink()

    assert len(regenerate(tmp_path / "manifest.json", tmp_path)) == 1
    assert on_disk(tmp_path) == listed(tmp_path) == whole


@pytest.mark.skipif(os.name == "nt", reason="it signals a process group")
def test_ctrl_c_gives_one_message_while_a_worker_starts(tmp_path):
    words = [*GENERATE, "-o", tmp_path / "out", "--lines", "4000", "--count", "40", "-j2"]

    assert interrupt_starting_workers(words, tmp_path) == INTERRUPTED
    assert listed(tmp_path / "out") == on_disk(tmp_path / "out")
