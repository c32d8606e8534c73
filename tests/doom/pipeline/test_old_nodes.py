"""A rebuild leaves no working map worse: the old tree is the authority on how it plays."""

import struct

import pytest

from nodeforge.cli import zdbsp
from nodeforge.doom.model.limits import VANILLA
from nodeforge.doom.pipeline import follow
from nodeforge.doom.play.ground import ground_of
from nodeforge.doom.play.overflows import renderer_of
from nodeforge.doom.play.view_search import FULL, worst_views
from tests.support.busy_views import state_of
from tests.support.installed import FREEDOOM, corpus_lumps, corpus_names, freedoom_lumps
from tests.support.peers import peer
from tests.support.sketch import Sketch
from tests.support.tricks import DECK, PIT, floors_at_risk, pools, sectors_at, walkway
from tests.support.wads import built, faults, pack, rebuild, rebuild_all, replaced, unpack

QUICK = {"reject": "zero"}


def diagonal_step():
    """A thing stands on the line between two floors, so the partition's direction decides."""
    sketch = Sketch(heights={1: (24, 128)}).thing(128, 128)
    sketch.line((0, 0), (0, 256)).line((0, 256), (256, 256))
    sketch.line((256, 256), (256, 0), 1).line((256, 0), (0, 0), 1)
    return sketch.line((0, 0), (256, 256), 1, 0)


def with_root_reversed(lumps):
    nodes = dict(lumps)["NODES"]
    x, y, dx, dy, *boxes, front, back = struct.unpack("<12h2H", nodes[-28:])
    root = struct.pack("<12h2H", x, y, -dx, -dy, *boxes[4:], *boxes[:4], back, front)
    return replaced(lumps, NODES=nodes[:-28] + root)


def segless_pool():
    """An old builder gave the pool's lines no segs, so the pool never was one."""
    room = Sketch(heights={1: (-64, 128)}).box(0, 0, 512, 512).thing(256, 256)
    old = dict(built(room.lumps()))
    room.box(200, 200, 300, 300, 1, 1)
    return room.lumps(**{name: old[name] for name in ("SEGS", "SSECTORS", "NODES")})


@pytest.mark.parametrize("nodes", ["auto", "xnod", "xgl3"])
def test_a_thing_on_a_diagonal_keeps_its_floor(nodes):
    fresh = built(diagonal_step().lumps())
    old = with_root_reversed(fresh)
    assert floors_at_risk(old) != floors_at_risk(fresh)

    new, report = rebuild(old, nodes=nodes)
    assert floors_at_risk(new) == floors_at_risk(old)
    assert "thing 0 at (128, 128)" in report.notices[0] and not report.changes
    assert built(new, nodes=nodes) == new


@pytest.mark.parametrize("builder", [("zdbsp", "-q", "-R"), ("glbsp", "-normal")], ids=str)
@pytest.mark.parametrize("seed", range(8))
def test_pools_and_things_in_the_void_keep_another_builders_floors(builder, seed, tmp_path):
    old = peer(builder[0], tmp_path, pools(seed).lumps(), *builder[1:])
    new, report = rebuild(old, **QUICK)

    assert floors_at_risk(new) == floors_at_risk(old)
    assert dict(new)["NODES"] != dict(old)["NODES"], report.notices
    assert not faults(new) - faults(old)
    assert built(new, **QUICK) == new


def test_auto_keeps_the_old_nodes_where_no_new_tree_gives_their_answer():
    old = segless_pool()
    new, report = rebuild(old)
    assert sectors_at(new, [(256, 256)]) == [0]
    assert dict(new)["SEGS"] == dict(old)["SEGS"]
    assert "the old nodes are kept" in report.notices[0] and not report.changes
    assert built(new) == new


def test_a_named_format_is_built_with_a_warning_that_names_the_thing():
    new, report = rebuild(segless_pool(), nodes="xnod")
    assert sectors_at(new, [(256, 256)]) == [1]
    assert (
        "thing 0 at (256, 256) goes from sector 0 to sector 1 (floor 0 to -64)" in report.changes[0]
    )
    assert report.changes[0] in report.warnings
    assert built(new, nodes="xnod") == new


def test_the_editors_command_just_builds(tmp_path):
    (tmp_path / "in.wad").write_bytes(pack(segless_pool()))
    assert zdbsp.main([str(tmp_path / "in.wad"), "-o", str(tmp_path / "out.wad")]) == 0
    assert sectors_at(unpack((tmp_path / "out.wad").read_bytes()), [(256, 256)]) == [1]


def test_the_nodes_of_an_edited_map_are_no_authority():
    old = dict(built(walkway(32).lumps()))
    stale = walkway(400).lumps(**{name: old[name] for name in ("SEGS", "SSECTORS", "NODES")})
    assert sectors_at(built(stale), [(100, 200), (100, 50)]) == [DECK, PIT]


def test_nodes_with_a_damaged_partition_are_no_authority():
    fresh = built(walkway().thing(100, 50, 2011).thing(600, 50, 2011).lumps())
    nodes = dict(fresh)["NODES"]
    x, y, dx, dy = struct.unpack("<4h", nodes[-28:-20])
    damaged = replaced(fresh, NODES=nodes[:-28] + struct.pack("<4h", x, y, -dx, -dy) + nodes[-20:])
    assert floors_at_risk(damaged) != floors_at_risk(fresh)
    assert built(damaged) == fresh


def test_a_limit_that_the_old_nodes_met_is_not_lost(monkeypatch):
    """The old builder left the segs off some trigger lines, and so stayed under the limit."""
    sketch = Sketch().box(0, 0, 128, 128).thing(64, 64)
    old = dict(built(sketch.lumps()))
    for y in range(2, 14):
        sketch.line((2, y), (100, y), 0, 0)
    lumps = sketch.lumps(**{name: old[name] for name in ("SEGS", "SSECTORS", "NODES")})
    monkeypatch.setitem(VANILLA, "segs", len(old["SEGS"]) // 12)

    new, report = rebuild(lumps)
    assert dict(new)["SEGS"] == old["SEGS"] and "past vanilla's" in report.notices[0]
    assert "vanilla" in report.after["engines"]

    _, report = rebuild(lumps, nodes="regular")
    assert "past vanilla's" in report.changes[0] and "vanilla" not in report.after["engines"]


def test_the_report_has_the_figures_before_and_after():
    lumps, first = rebuild(diagonal_step().lumps())
    assert first.before["segs"] is None
    assert first.before["engines"] == ["Woof", "GZDoom", "EDGE-Classic", "Helion", "Doom Retro"]
    assert (first.after["segs"], first.after["subsectors"], first.after["vertices"]) == (6, 2, 4)
    assert (first.after["reject_bytes"], first.after["visible_pairs"]) == (1, 4)
    assert first.after["blockmap_bytes"] == len(dict(lumps)["BLOCKMAP"])

    _, second = rebuild(lumps, nodes="xnod", blockmap="empty")
    assert second.before == first.after
    assert (second.after["nodes"], second.after["blockmap_offset"]) == ("xnod", None)
    assert "vanilla" in second.before["engines"] and "vanilla" not in second.after["engines"]


def maps_of(lumps):
    starts = [row - 1 for row, (name, _) in enumerate(lumps) if name in ("THINGS", "TEXTMAP")]
    return [lumps[first:end] for first, end in zip(starts, [*starts[1:], None], strict=True)]


def is_busy(lumps):
    state = state_of(lumps)
    renderer = renderer_of(state)
    return worst_views(ground_of(state.source, renderer), renderer).heat.max() > 0.8 * FULL


def assert_no_worse(lumps):
    """Return how many maps had nodes, and how many of those kept them."""
    new, report = rebuild_all(lumps, jobs=2, **QUICK)
    with_nodes = kept = 0
    for old_map, new_map, each in zip(maps_of(lumps), maps_of(new), report.maps, strict=False):
        if each.before.get("segs") and each.map_format not in ("psx", "doom64"):
            assert floors_at_risk(new_map) == floors_at_risk(old_map), each.name
            assert set(each.before["engines"]) <= set(each.after["engines"]), each.name
            assert len(each.after["limits_passed"]) <= len(each.before["limits_passed"])
            with_nodes += 1
            notes = [note for note in each.messages if note.code == "nodes-kept"]
            kept += len(notes)

            # Only a map near one of the limits on a view is hard enough to keep its tree.
            assert not notes or is_busy(old_map), each.name
    return with_nodes, kept


@pytest.mark.parametrize("name", FREEDOOM)
def test_no_map_of_freedoom_gets_worse_and_most_get_a_new_tree(name):
    with_nodes, kept = assert_no_worse(freedoom_lumps(name))
    assert with_nodes >= 32 and kept <= 0.15 * with_nodes


@pytest.mark.parametrize(("nodes", "code"), [("auto", "nodes-kept"), ("regular", "nodes-adjusted")])
def test_a_large_graft_is_made_only_if_the_old_tree_cannot_stay(nodes, code, monkeypatch):
    monkeypatch.setattr(follow, "_MAX_GRAFT", 10)
    _, report = rebuild_all(freedoom_lumps("freedoom2.wad"), maps="MAP07", nodes=nodes, **QUICK)

    (note,) = [each for each in report.maps[0].messages if each.code.startswith("nodes-")]
    assert (note.code, note.figures["loss"]["code"]) == (code, "view-overflow")


@pytest.mark.parametrize("name", corpus_names())
def test_no_real_map_gets_worse(name):
    assert_no_worse(corpus_lumps(name))
