"""A verdict follows from the rest of its report, and comes back from JSON."""

import dataclasses

import pytest

import nodeforge
from nodeforge.quake3.checks.entities import passed_limits
from nodeforge.reports import FileCheck, Finding, MapCheck, MapReport
from tests.support.sketch import Sketch
from tests.support.wads import pack

WARNING = Finding(severity="warning", code="speck", message="")
FLAW = Finding(severity="fault", code="node-box", message="")
BREAK = Finding(severity="fault", code="bad-nodes", message="", breaks=True)


@pytest.mark.parametrize(
    ("findings", "verdict"),
    [([], "ok"), ([WARNING], "ok"), ([WARNING, FLAW], "flawed"), ([FLAW, BREAK], "broken")],
)
def test_a_file_has_the_verdict_of_its_worst_finding(findings, verdict):
    file = FileCheck(path="a.wad", maps=[MapCheck(name="MAP01"), MapCheck(name="MAP02")])
    file.maps[1].findings += findings

    stored = dataclasses.asdict(file)
    assert stored["verdict"] == verdict
    assert [each["verdict"] for each in stored["maps"]] == ["ok", verdict]
    assert FileCheck(**stored | {"maps": file.maps}) == file
    assert file.ok == (verdict == "ok")


def test_a_file_that_cannot_be_read_is_broken():
    assert FileCheck(path="a.wad", cause="cut short").verdict == "broken"


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"after": {"engines": ["vanilla", "GZDoom"]}, "warnings": ["unclosed"]}, "ok"),
        ({"status": "skipped"}, "ok"),
        ({"changes": ["a thing stands in another sector"]}, "flawed"),
        ({"status": "failed"}, "broken"),
        ({"after": {"engines": []}}, "broken"),
        ({"after": {"engines": ["GZDoom"]}, "map_format": "doom"}, "broken"),
        ({"after": {"engines": ["GZDoom"]}, "map_format": "udmf"}, "ok"),
    ],
)
def test_a_built_map_is_judged_by_what_the_build_knows(fields, verdict):
    row = dataclasses.asdict(MapReport(name="MAP01", **fields))
    assert row["verdict"] == verdict
    assert MapReport(**row).verdict == verdict


@pytest.mark.parametrize(
    "entities",
    [
        [[("key", "1")] * 65],
        [[("key", "x" * 1000)] * 5],
        [[("classname", "item_health")]] * 951,
    ],
)
def test_a_compiled_map_that_quake3_will_not_start_is_broken(entities):
    messages = list(passed_limits(entities))
    assert MapReport(name="arena", map_format="quake3", messages=messages).verdict == "broken"


def test_old_figures_are_left_out_only_where_nothing_stores_them(tmp_path):
    (tmp_path / "a.wad").write_bytes(pack(Sketch().box(0, 0, 64, 64).lumps()))

    def only_map(**arguments):
        (each,) = nodeforge.build(tmp_path / "a.wad", tmp_path / "b.wad", **arguments).files[0].maps
        return each

    assert only_map().before["nodes"] == ""
    assert only_map(old_figures=False).before == {}
    assert only_map(old_figures=False).after == only_map().after
    assert only_map(old_figures=False, report=tmp_path / "r.jsonl").before == only_map().before
