"""The maps of a large WAD are shared among processes, and nothing in the result shows it."""

import os
import time
from dataclasses import replace

import psutil
import pytest

import nodeforge
from nodeforge.core.processes import Worker
from nodeforge.core.threads import Threads, threads_on_demand
from nodeforge.doom.formats.wad import Wad, read_wad, write_wad
from nodeforge.doom.model.lump import new_lump
from nodeforge.doom.pipeline import many_maps, wad
from nodeforge.doom.pipeline.context import Context
from nodeforge.reports import FileReport


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Twelve maps that share their lumps' data, and one that cannot be built."""
    folder = tmp_path_factory.mktemp("maps")
    nodeforge.generate(folder, family="rooms", lines=200, count=1, jobs=1)
    _, *own = read_wad(next(folder.rglob("*.wad")).read_bytes()).lumps

    lumps = [lump for number in range(12) for lump in (new_lump(f"MAP{number + 2:02}"), *own)]
    broken = [new_lump("MAP01"), *(lump for lump in own if lump.name != "VERTEXES")]
    return b"".join(write_wad(Wad(b"PWAD", broken + lumps)))


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(wad, "_WORK_FOR_WORKERS", 1)
    monkeypatch.setattr(wad, "_WORK_PER_WORKER", 1)
    monkeypatch.setattr(many_maps, "_WORK_PER_BATCH", 1)


def built(data, threads, **options):
    report = FileReport(path="many.wad")
    context = Context(threads=threads)
    options = nodeforge.Options(nodes="xnod", **options)
    chunks = wad.build_wad(data, options, threads, report, context)
    maps = [replace(each, seconds=0) for each in report.maps]
    return b"".join(chunks), b"".join(context.new_gwa), maps, report.messages


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def children():
    return set(psutil.Process(os.getpid()).children())


@pytest.mark.parametrize("options", [{}, {"gwa": True}])
def test_workers_give_the_bytes_and_reports_of_one_job(data, any_size, monkeypatch, options):
    received = []
    unpacked = many_maps._unpacked
    monkeypatch.setattr(many_maps, "_unpacked", lambda *a: received.append(a) or unpacked(*a))
    steps = []

    def progress(_stage, done, total):
        steps.append((done, total))
        wait_for(lambda: len(received) >= 10)

    assert built(data, threads_on_demand(2, progress), **options) == built(
        data, Threads(), **options
    )
    assert steps[-1] == (13, 13)


def test_a_killed_worker_loses_no_map(data, any_size):
    before = children()
    killed = []

    def kill_the_worker(*_):
        if not killed:
            wait_for(lambda: children() - before)
            killed.extend(children() - before)
            killed[0].kill()

    assert built(data, threads_on_demand(2, kill_the_worker)) == built(data, Threads())
    assert killed


def test_ctrl_c_leaves_no_worker(data, any_size):
    before = children()

    def interrupt(*_):
        wait_for(lambda: children() - before)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        built(data, threads_on_demand(2, interrupt))
    assert not children() - before


def test_a_share_of_the_jobs_starts_no_worker(data, any_size, monkeypatch):
    started = []
    monkeypatch.setattr(Worker, "__init__", lambda self: started.append(self))
    built(data, Threads(2))
    assert not started
