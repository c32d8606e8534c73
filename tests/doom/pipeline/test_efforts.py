"""Tree quality is exact, so its figures can be held as thresholds."""

import pytest
from hypothesis import given

import nodeforge
from tests.doom.pipeline.test_real_maps import check_all, faults_in
from tests.support.installed import freedoom_lumps, freedoom_map
from tests.support.random_maps import sound_maps, wild_maps
from tests.support.sketch import Sketch
from tests.support.wads import built, checked, faults, rebuild, rebuild_all, unpack, without_nodes


# The bounds have no slack. A mean depth is the sum of all depths over the number of subsectors.
@pytest.mark.parametrize(
    ("effort", "segs", "subsectors", "depth", "off_line"),
    [
        ("fast", 127_118, 42_483, 518_684 / 42_483, 766),
        ("normal", 125_891, 41_771, 508_832 / 41_771, 713),
        ("best", 124_037, 39_899, 463_432 / 39_899, 667),
    ],
)
def test_freedoom2_keeps_its_tree_quality(effort, segs, subsectors, depth, off_line):
    unbuilt = without_nodes(freedoom_lumps())
    results = check_all(rebuild_all(unbuilt, jobs=2, effort=effort, reject="zero")[0])
    total = {name: sum(r.figures[name] for r in results) for name in results[0].figures}
    depths = sum(round(r.figures["mean_depth"] * r.figures["subsectors"]) for r in results)
    assert total["segs"] <= segs and total["subsectors"] <= subsectors
    assert depths / total["subsectors"] <= depth and total["off_line"] <= off_line
    assert total["misplaced"] == 0 and faults_in(results) == []


@pytest.mark.parametrize("effort", ["fast", "best"])
@given(sketch=sound_maps | wild_maps)
def test_every_effort_gives_a_tree_without_faults(effort, sketch):
    assert not faults(built(sketch.lumps(), effort=effort, gl="v2", reject="zero"))


def test_auto_searches_harder_for_a_tree_that_only_just_passes_vanilla(tmp_path):
    (made,) = nodeforge.generate(tmp_path, lines=19_350, build=False)["files"]
    source = unpack((tmp_path / made["file"]).read_bytes())
    assert "segs" in rebuild(source, nodes="regular", reject="zero")[1].limits_passed[0]
    lumps, report = rebuild(source, reject="zero")
    assert report.segs <= 32768 and "longer search" in report.notices[0] and not faults(lumps)


def test_auto_squeezes_a_blockmap_that_only_just_passes_vanilla():
    sketch = Sketch().box(0, 0, 22500, 22500)
    for index in range(160):
        sketch.pillar(128 * index + 120, 120, 128 * index + 136, 136)
    assert rebuild(sketch.lumps(), blockmap="regular")[1].limits_passed
    lumps, report = rebuild(sketch.lumps(), target="vanilla")
    assert "longer search" in report.notices[0] and not faults(lumps)


@pytest.mark.parametrize("name", ["MAP01", "MAP13", "MAP30"])
def test_the_smallest_blockmap_is_smaller_and_misses_no_line(name):
    plain, small = (
        built(freedoom_map(name), reject="zero", blockmap_style=s) for s in ("exact", "smallest")
    )
    assert len(dict(small)["BLOCKMAP"]) < len(dict(plain)["BLOCKMAP"])
    assert checked(small).figures["blockmap_missing"] == 0
