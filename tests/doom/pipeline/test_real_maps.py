import functools

import pytest

from nodeforge.doom.inspection import check_map
from nodeforge.doom.pipeline.wad import maps_in
from tests.support.installed import FREEDOOM, corpus_lumps, corpus_names, freedoom_lumps
from tests.support.wads import pack, rebuild_all, without_nodes


def check_all(lumps):
    return [check_map(source, 5000, viewpoints=0) for source in maps_in(pack(lumps))]


def faults_in(results, excused=()):
    return [
        (result.name, finding.message)
        for result in results
        for finding in result.findings
        if finding.severity == "fault" and finding.code not in excused
    ]


@functools.cache
def rebuilt(name):
    lumps, report = rebuild_all(without_nodes(freedoom_lumps(name)), jobs=2, reject="full")
    assert report.ok
    return lumps, check_all(lumps)


@pytest.mark.parametrize("name", FREEDOOM)
def test_freedoom_passes_check(name):
    _, results = rebuilt(name)
    assert len(results) >= 32 and faults_in(results) == []


def test_freedoom2_keeps_its_reject_tight():
    assert sum(result.figures["visible_pairs"] for result in rebuilt("freedoom2.wad")[1]) <= 849_053


def test_the_bytes_depend_neither_on_jobs_nor_on_an_earlier_build():
    lumps, _ = rebuilt("freedm.wad")
    assert rebuild_all(without_nodes(freedoom_lumps("freedm.wad")), reject="full")[0] == lumps
    assert rebuild_all(lumps)[0] == lumps


# Between them, these hold every format that differs from another by more than compression.
FORMATS = [
    {},
    {"nodes": "deep", "gl": "v1"},
    {"nodes": "xnod", "gl": "xgln"},
    {"nodes": "zgl2", "gl": "v2"},
    {"nodes": "xgl3", "gl": "v3", "blockmap": "xbm1"},
    {"nodes": "znod", "gl": "v4"},
    {"nodes": "none", "gl": "v5"},
]
CANNOT_HOLD = ("cannot hold", "holds only", "nodes hold")


@pytest.mark.parametrize("name", [*FREEDOOM, *corpus_names()])
def test_real_maps_pass_check_in_every_format_that_can_hold_them(name):
    source = freedoom_lumps(name) if name in FREEDOOM else corpus_lumps(name)
    source = [(x.name, bytes(x.data)) for each in maps_in(pack(source)) for x in each.lumps]
    source = without_nodes(source)
    for options in FORMATS:
        lumps, report = rebuild_all(source, jobs=2, reject="zero", **options)
        causes = [m.cause for m in report.maps if m.cause]
        assert all(options and any(why in cause for why in CANNOT_HOLD) for cause in causes)
        results = [r for r, m in zip(check_all(lumps), report.maps, strict=True) if m.subsectors]

        # The two prefabs have no player start, and XBM1's only engine loads neither Hexen's maps
        # nor their UDMF namespaces. Neither is a fault of the lumps.
        excused = ["no-start"] if name.startswith("obsidian/") else []
        if options.get("blockmap") == "xbm1" and name not in FREEDOOM:
            excused.append("no-engine")
        assert faults_in(results, excused) == [], options
        if name in FREEDOOM and options.get("nodes") == "xgl3":
            assert sum(result.figures["misplaced"] for result in results) == 0
            assert not {f.code for r in results for f in r.findings} & {"no-partner", "sector-area"}


@pytest.mark.parametrize("name", corpus_names())
def test_no_ray_finds_a_hidden_pair_in_the_corpus(name):
    lumps, report = rebuild_all(without_nodes(corpus_lumps(name)), jobs=2, reject="full")
    assert not [f for r in check_all(lumps) for f in r.findings if f.code.startswith("reject-h")]
    most = {"phase2_entry042.wad": 1_332_234, "crymap02.wad": 5_401_574}.get(name.split("/")[-1])
    if most:
        assert report.maps[0].visible_pairs <= most
        assert rebuild_all(without_nodes(corpus_lumps(name)), jobs=1, reject="full")[0] == lumps
