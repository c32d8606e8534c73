"""The report: its rows and its spool."""

import json
import tracemalloc
from dataclasses import replace

import pytest

from nodeforge.errors import FileError
from nodeforge.reports import (
    FileCheck,
    Finding,
    MapCheck,
)
from tests.support.reports import collection, write


def checked_files():
    fault = Finding(severity="fault", code="bad-seg", message="seg 3 is astray")
    maps = [
        MapCheck(name="FINE", engines=["Woof"]),
        MapCheck(name="FLAWED", findings=[fault] * 9, engines=["Woof", "GZDoom"]),
        MapCheck(name="BROKEN", findings=[replace(fault, breaks=True)]),
    ]
    return [FileCheck(path="a.wad", maps=maps), FileCheck(path="b.wad", cause="it is cut short.")]


def test_the_rows_of_a_check_have_the_same_keys_and_the_failures_first(tmp_path):
    lines = write(tmp_path / "r.jsonl", checked_files(), "check").read_text().splitlines()
    rows = [json.loads(line) for line in lines]

    assert [row["map"] for row in rows] == [None, "FINE", "FLAWED", "BROKEN"]
    assert [row["verdict"] for row in rows] == ["broken", "ok", "flawed", "broken"]
    assert len({frozenset(row) for row in rows}) == 1
    assert len(rows[2]["findings"]) == 9


def test_more_maps_take_no_more_memory_and_little_room(tmp_path):
    peaks = []
    for count in (1000, 10_000):
        tracemalloc.start()
        page = write(tmp_path / "r.html", collection(count))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()

    assert peaks[1] - peaks[0] < 400_000
    assert page.stat().st_size < 20 * count


@pytest.mark.parametrize("name", ["r.html", "r.jsonl"])
@pytest.mark.parametrize("count", [10, 20_000])
def test_a_full_spool_gives_one_message_and_leaves_the_earlier_report(tmp_path, name, count):
    resource = pytest.importorskip("resource")
    report = tmp_path / name
    report.write_text("earlier")

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50, limits[1]))
    try:
        with pytest.raises(FileError, match=f"cannot write the report .*{name}: File too large"):
            write(report, collection(count))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert list(tmp_path.iterdir()) == [report]
    assert report.read_text() == "earlier"
