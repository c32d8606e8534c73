import functools

import pytest

from nodeforge.checks.map import check_map
from nodeforge.containers.wad import read_wad
from nodeforge.formats.maps import find_maps
from tests.support.installed import FREEDOOM, corpus_lumps, corpus_names, freedoom_lumps
from tests.support.wads import pack, rebuild_all


def check_all(lumps):
    return [check_map(source) for source in find_maps(read_wad(pack(lumps)).lumps)]


def faults_in(results):
    return [(r.name, f.message) for r in results for f in r.findings if f.severity == "fault"]


@functools.cache
def rebuilt(name):
    lumps, report = rebuild_all(freedoom_lumps(name), jobs=2)
    assert report.ok
    return lumps, check_all(lumps)


@pytest.mark.parametrize("name", FREEDOOM)
def test_freedoom_passes_check(name):
    _, results = rebuilt(name)
    assert len(results) >= 32 and faults_in(results) == []


def test_freedoom2_keeps_its_tree_quality():
    figures = [result.figures for result in rebuilt("freedoom2.wad")[1]]
    subsectors = sum(each["subsectors"] for each in figures)
    assert sum(each["segs"] for each in figures) <= 126_500
    assert subsectors <= 42_000
    assert sum(each["mean_depth"] * each["subsectors"] for each in figures) / subsectors <= 13.0
    assert sum(each["misplaced"] for each in figures) == 0


def test_the_bytes_depend_neither_on_jobs_nor_on_an_earlier_build():
    lumps, _ = rebuilt("freedm.wad")
    assert rebuild_all(freedoom_lumps("freedm.wad"), jobs=1)[0] == lumps
    assert rebuild_all(lumps)[0] == lumps


@pytest.mark.parametrize("name", corpus_names())
def test_the_corpus_passes_check(name):
    lumps, report = rebuild_all(corpus_lumps(name))
    binary = {m.name for m in report.maps if m.map_format in ("doom", "hexen")}
    assert [m.cause for m in report.maps if m.cause and m.name in binary] == []
    assert faults_in([r for r in check_all(lumps) if r.name in binary]) == []
