"""Old lumps stay for the sake of a demo, or of baked lights."""

import pytest

from tests.support.engines import walk
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import built, faults, rebuild, rebuild_all, replaced

DEMO = [("DEMO1", walk(10))]
LIGHTS = [("LM_MAP01", b""), ("LM_SURFS", b"by seg and subsector")]

NODES = {"VERTEXES", "SEGS", "SSECTORS", "NODES"}
GL = {"GL_VERT", "GL_SEGS", "GL_SSECT", "GL_NODES"}


def hall():
    """Two rooms, one of them with pillars enough for the fast search to find another tree."""
    sketch = Sketch().box(0, 0, 900, 900).box(1000, 0, 1100, 100, 1).thing(20, 20)
    for step in range(64):
        x = 50 + 100 * (step % 8) + 17 * step % 43
        y = 50 + 90 * (step // 8) + 29 * step % 37
        sketch.loop([(x, y), (x + 41, y + 9), (x + 13, y + 25 + step % 11)])
    return sketch


def old_map(name="MAP01", kind="doom", **options):
    """Sound, but in no lump what a default build writes."""
    lumps = hall().lumps(kind, name)
    return built(lumps, effort="fast", blockmap_style="boom", reject="zero", **options)


def changed(old, new):
    """Name what differs, with one word for each tree."""
    names = {name for name, _ in set(old) ^ set(new)} - {"GL_MAP01"}
    return {"nodes" if name in NODES else "gl" if name in GL else name for name in names}


def codes(report):
    return [each.code for each in report.messages]


def test_only_the_maps_in_a_demos_reach_keep_their_lumps():
    first, second = old_map("MAP01"), old_map("MAP02")
    demo = [("DEMO1", walk(10, map_number=2))]
    lumps, report = rebuild_all(first + second + demo)

    assert lumps == built(first) + second + demo != first + second + demo
    assert ["demo-in-reach" in codes(each) for each in report.maps] == [False, True]
    assert "DEMO1" in report.maps[1].notices[0]
    assert report.warnings == []


def test_ignoring_demos_builds_as_if_there_were_none_but_warns():
    lumps, report = rebuild_all(old_map() + DEMO, ignore_demos=True)
    assert lumps == built(old_map()) + DEMO
    assert codes(report) == ["demos"]


def test_an_unbuilt_map_is_built_as_usual_and_then_stays():
    lumps = built(hall().lumps() + DEMO)
    assert lumps == built(hall().lumps()) + DEMO
    assert rebuild(lumps)[1].status == "unchanged"


def test_a_blockmap_without_nodes_is_kept_unless_the_lines_have_left_it_behind():
    bare = replaced(old_map(), SEGS=b"", SSECTORS=b"", NODES=b"")
    assert changed(bare + DEMO, built(bare + DEMO)) == {"nodes"}

    edited = hall().pillar(300, 800, 330, 830).lumps(BLOCKMAP=dict(bare)["BLOCKMAP"])
    assert built(edited + DEMO) == built(edited) + DEMO


@pytest.mark.parametrize(("lump", "part"), [("NODES", "nodes"), ("BLOCKMAP", "BLOCKMAP")])
def test_a_lump_that_does_not_work_is_rebuilt_alone(lump, part):
    damaged = replaced(old_map(), **{lump: b"damaged!"}) + DEMO
    lumps = built(damaged)
    assert changed(damaged, lumps) == {part}
    assert not faults(lumps)


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        ({"nodes": "keep", "reject": "keep", "blockmap": "regular"}, {"BLOCKMAP"}),
        ({"blockmap_style": "id"}, {"BLOCKMAP"}),
        ({"trim": "zero"}, {"BLOCKMAP"}),
        ({"reject": "full"}, {"REJECT"}),
        ({"reject": "empty"}, {"REJECT"}),
        ({"nodes": "regular"}, {"nodes"}),
        ({"nodes": "xnod"}, {"nodes"}),
        ({"gl": "v5"}, {"gl"}),
        ({"gl": "xgln"}, {"nodes"}),  # which needs the place of the old subsectors
        ({"reject": "zero"}, set()),
        ({"effort": "best"}, set()),
        ({"target": "vanilla"}, set()),
    ],
    ids=str,
)
def test_an_option_rebuilds_only_the_lump_that_it_names(options, parts):
    old = old_map() + DEMO
    lumps, report = rebuild_all(old, **options)

    assert report.ok
    assert changed(old, lumps) == parts
    assert codes(report) == (["demos"] if parts else [])
    assert built(lumps, **options) == lumps


def test_nodes_that_the_target_cannot_load_do_not_work():
    old = old_map(nodes="xnod") + DEMO
    lumps, report = rebuild(old, target="limit-removing")
    assert (changed(old, lumps), report.nodes) == ({"nodes"}, "regular")


def test_rmb_options_that_nobody_named_leave_the_table_alone():
    old = old_map() + DEMO
    assert rebuild_all(old, rules="BLIND 0 0")[0] == old


# Baked lights


def test_lights_keep_the_trees_of_their_own_map_only():
    lit, other = old_map(gl="v2"), old_map("MAP02", gl="v2")
    lumps, report = rebuild_all(lit + other + LIGHTS)

    assert changed(lit, lumps[: len(lit)]) == {"BLOCKMAP", "REJECT"}
    assert changed(other, lumps[len(lit) : -2]) >= {"nodes", "gl"}
    assert ["lights-kept" in codes(each) for each in report.maps] == [True, False]
    assert rebuild_all(lumps)[0] == lumps


def test_a_named_format_is_built_with_a_warning_if_the_lights_go_by_it():
    old = old_map(gl="v2") + LIGHTS

    lumps, report = rebuild(old, gl="v5")
    assert "gl" in changed(old, lumps) and "LM_MAP01" in report.warnings[0]

    lumps, report = rebuild(old, nodes="xnod")
    assert "gl" not in changed(old, lumps) and report.nodes == "xnod"
    assert not report.warnings and not faults(lumps)


def test_a_repair_of_the_main_tree_spares_the_lit_one():
    old = replaced(old_map(gl="v2"), NODES=b"damaged!") + LIGHTS
    assert changed(old, built(old, repair=True)) == {"nodes"}


def with_lightmap(lumps):
    return [*lumps[:-1], ("LIGHTMAP", b"by subsector"), lumps[-1]]


def test_a_lightmap_keeps_znodes_unless_a_format_is_named():
    old = with_lightmap(old_map(kind="udmf"))
    lumps, report = rebuild(old)
    assert "ZNODES" not in changed(old, lumps) and "lights-kept" in codes(report)

    lumps, report = rebuild(old, nodes="xgl3")
    assert "ZNODES" in changed(old, lumps) and "lightmap-stale" in codes(report)


def test_a_lit_tree_that_no_longer_fits_the_lines_is_rebuilt_with_a_warning():
    sketch = platform_room()
    znodes = dict(built(sketch.lumps("udmf")))["ZNODES"]
    edited = with_lightmap(sketch.pillar(10, 10, 30, 30).lumps("udmf", ZNODES=znodes))

    lumps, report = rebuild(edited)
    assert "lightmap-stale" in codes(report) and not faults(lumps)
