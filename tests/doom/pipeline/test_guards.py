"""Each guard against a wrong or a worse tree has a map here that only that guard saves."""

import struct

import pytest

from nodeforge.doom.pipeline.encode_trees import encode_nodes
from nodeforge.doom.pipeline.follow import follow_old_tree
from tests.support.random_maps import mesh
from tests.support.sketch import Sketch, pillar_grid, platform_room
from tests.support.tricks import floors_at_risk, ring, sectors_at, two_polyobjects
from tests.support.wads import built, faults, rebuild, replaced

QUICK = {"reject": "zero"}
TREE = ("SEGS", "SSECTORS", "NODES")


def tree_of(lumps):
    return {name: dict(lumps)[name] for name in TREE}


def round_pillars():
    """Nearly every side of a round pillar needs a subsector, yet the segs fit in 16 bits."""
    sketch = Sketch().box(0, 0, 25 * 512, 25 * 512).thing(8, 8)
    for x in range(256, 25 * 512, 512):
        for y in range(256, 25 * 512, 512):
            sketch.loop(ring(x, y, 200, 64)[::-1])
    return sketch


def test_regular_nodes_never_hold_more_subsectors_than_a_child_can_number():
    lumps = round_pillars().lumps()

    new, report = rebuild(lumps, **QUICK)
    assert report.after["subsectors"] > 32767
    assert report.after["segs"] < 65535 and report.after["vertices"] < 65535
    assert dict(new)["NODES"].startswith(b"XNOD")

    new, report = rebuild(lumps, nodes="regular", **QUICK)
    assert (report.status, new) == ("failed", lumps)
    assert "subsectors" in report.cause


def segless_lattice(count=130):
    """The old builder gave no segs to a lattice of trigger lines, which needs over 65,535."""
    size = 8 * (count + 1)
    sketch = Sketch().box(0, 0, size, size).thing(2, 2)
    old = tree_of(built(sketch.lumps()))
    for step in range(8, size, 8):
        sketch.line((step, 4), (step, size - 4), 0, 0)
        sketch.line((4, step), (size - 4, step), 0, 0)
    return sketch.lumps(**old)


def test_the_old_nodes_are_kept_if_new_ones_would_lose_an_engine():
    old = segless_lattice()
    new, report = rebuild(old, **QUICK)

    assert tree_of(new) == tree_of(old)
    assert "vanilla" in report.after["engines"]
    assert "cannot load" in report.notices[0] and not report.changes


def test_losing_an_engine_is_a_change_unless_the_user_named_the_format():
    old = built(Sketch().box(0, 0, 128, 128).thing(64, 64).lumps())

    # A GL stream takes SSECTORS, so the regular nodes cannot stay.
    new, report = rebuild(old, gl="xgln")
    assert dict(new)["NODES"].startswith(b"XNOD")
    assert "cannot load" in report.changes[0]

    new, report = rebuild(old, gl="xgln", nodes="xnod")
    assert dict(new)["NODES"].startswith(b"XNOD")
    assert not report.changes


def with_seg_halved(lumps, linedef):
    """Split the seg of a linedef at its middle, as another builder's partition might have."""
    old = dict(lumps)
    vertices = list(struct.iter_unpack("<2h", old["VERTEXES"]))
    segs = list(struct.iter_unpack("<6H", old["SEGS"]))
    (seg,) = [number for number, (_, _, _, line, _, _) in enumerate(segs) if line == linedef]

    start, end, angle, _, side, _ = segs[seg]
    (x1, y1), (x2, y2) = vertices[start], vertices[end]
    middle = len(vertices)
    offset = (abs(x2 - x1) + abs(y2 - y1)) // 2
    segs[seg : seg + 1] = [
        (start, middle, angle, linedef, side, 0),
        (middle, end, angle, linedef, side, offset),
    ]
    subsectors = [
        (count + (first <= seg < first + count), first + (first > seg))
        for count, first in struct.iter_unpack("<2H", old["SSECTORS"])
    ]
    return replaced(
        lumps,
        VERTEXES=old["VERTEXES"] + struct.pack("<2h", (x1 + x2) // 2, (y1 + y2) // 2),
        SEGS=b"".join(struct.pack("<6H", *each) for each in segs),
        SSECTORS=b"".join(struct.pack("<2H", *each) for each in subsectors),
    )


def polyobjects_on_one_spot():
    """Return the map built afresh, and with old nodes that happen to part its polyobjects.

    A polyobject's centre is the mean of its segs' starts. One more seg on the east wall of the
    second moves its centre from x = 128 to 131, across a line at 130.
    """
    sketch = two_polyobjects(second=(128, 128))
    east_wall = len(sketch.lines) - 3
    sketch.line((130, 0), (130, 512), 0, 0)
    fresh = built(sketch.lumps("hexen"))
    return fresh, with_seg_halved(fresh, east_wall)


def test_polyobjects_that_the_old_nodes_parted_stay_apart():
    fresh, old = polyobjects_on_one_spot()
    assert "polyobject-shared" in faults(fresh) - faults(old)

    new, report = rebuild(old)
    assert "polyobject-shared" not in faults(new)
    assert not report.changes

    _, report = rebuild(old, nodes="xnod")
    assert "share a subsector" in report.changes[0]


def test_polyobjects_that_already_shared_a_subsector_are_no_change():
    fresh, _ = polyobjects_on_one_spot()
    _, report = rebuild(fresh, nodes="xnod")
    assert not report.changes


def littered_mesh(seed):
    """Every sector has its own floor, and a thing stands on every vertex between them."""
    sketch = mesh(seed, 4)
    sketch.heights = {sector: (sector, 128) for sector in range(sketch.sector_count)}
    for x, y in sketch.vertices:
        sketch.thing(int(x), int(y), 2011)
    return sketch


def test_a_tree_that_does_not_settle_gives_way_to_the_old_one(monkeypatch):
    """Each round is made to lead to another tree, so that a second build would differ."""
    old = built(littered_mesh(400).lumps(), effort="best", **QUICK)
    rounds = []

    def marked_by_round(state, *arguments):
        if state not in rounds:
            rounds.append(state)
        return follow_old_tree(state, *arguments)

    def encode_marked(*arguments):
        made = encode_nodes(*arguments)
        unused_vertices = bytes(4 * len(rounds))
        vertexes = bytes(made.lumps["VERTEXES"]) + unused_vertices
        return made._replace(lumps=made.lumps | {"VERTEXES": vertexes})

    monkeypatch.setattr("nodeforge.doom.pipeline.follow.follow_old_tree", marked_by_round)
    monkeypatch.setattr("nodeforge.doom.pipeline.map.encode_nodes", encode_marked)
    new, report = rebuild(old, **QUICK)
    assert len(rounds) == 5
    assert tree_of(new) == tree_of(old) and "kept" in report.notices[0]


@pytest.mark.parametrize("seed", [400, 401, 402])
def test_an_adjusted_tree_builds_to_itself(seed):
    old = built(littered_mesh(seed).lumps(), effort="best", **QUICK)
    new, report = rebuild(old, **QUICK)

    assert "adjusted" in report.notices[0]
    assert floors_at_risk(new) == floors_at_risk(old)
    assert built(new, **QUICK) == new


def test_a_named_format_without_vanilla_is_not_held_to_vanillas_limits():
    _, report = rebuild(segless_lattice(), nodes="xnod", **QUICK)
    assert report.after["segs"] > 65535
    assert (report.notices, report.changes) == ([], [])


def test_a_limit_that_the_old_nodes_passed_too_is_no_loss():
    old = built(pillar_grid(91, 91).lumps(), effort="fast", **QUICK)
    new, report = rebuild(old, **QUICK)
    assert report.before["segs"] > 32768
    assert tree_of(new) != tree_of(old) and not report.changes


def test_a_longer_search_that_still_misses_vanilla_claims_nothing():
    lumps = replaced(segless_lattice(92), SEGS=b"", SSECTORS=b"", NODES=b"")
    new, report = rebuild(lumps, **QUICK)

    assert 32768 < report.after["segs"] < 36000
    assert not [text for text in report.notices if "longer search" in text]
    assert new == built(lumps, nodes="regular", **QUICK)


def segless_pool(kind="doom", heights=(-64, 128), **options):
    """The old nodes have no segs for the pool, so its thing is in the room. No new tree agrees."""
    pool = [(200, 200), (200, 300), (300, 300), (300, 200)]

    # XNOD stores the number of vertices, so the pool's are there from the start.
    sketch = Sketch(heights={1: heights})
    for corner in pool:
        sketch.vertex(corner)
    sketch.box(0, 0, 512, 512).thing(256, 256)
    old = dict(built(sketch.lumps(kind), **options))
    sketch.loop(pool, 1, 1)
    return sketch.lumps(kind, **{name: old[name] for name in (*TREE, "LEAFS") if name in old})


@pytest.mark.parametrize(
    ("ceiling", "special", "sector"), [(128, 0, 1), (72, 0, 0), (128, 5, 0)], ids=str
)
def test_a_thing_may_change_sector_only_if_both_play_alike(ceiling, special, sector):
    old = segless_pool(heights=(0, ceiling))
    sectors = dict(old)["SECTORS"][:-4] + struct.pack("<2h", special, 0)
    assert sectors_at(built(replaced(old, SECTORS=sectors)), [(256, 256)]) == [sector]


@pytest.mark.parametrize("target", ["vanilla", "limit-removing"])
def test_old_nodes_are_kept_only_if_the_target_loads_them(target):
    old = segless_pool()
    assert tree_of(built(old, target=target)) == tree_of(old)

    _, report = rebuild(segless_pool(nodes="xnod"), target=target)
    assert report.nodes == "regular" and "thing 0" in report.changes[0]

    old = built(platform_room().lumps(), nodes="xnod")
    new, report = rebuild(old, nodes="keep", target=target)
    assert (report.status, new) == ("failed", old)


def test_old_xnod_nodes_can_be_kept_beside_a_new_gl_stream():
    old = segless_pool(nodes="xnod")
    new = dict(built(old, gl="xgln"))
    assert (new["NODES"], new["SSECTORS"][:4]) == (dict(old)["NODES"], b"XGLN")


@pytest.mark.parametrize("kind", ["psx", "doom64"])
def test_a_consoles_old_nodes_are_kept_only_with_sound_leafs(kind):
    old = segless_pool(kind)
    assert tree_of(built(old)) == tree_of(old)

    new = built(replaced(old, LEAFS=b"\1\0"))
    assert tree_of(new) != tree_of(old) and not faults(new)


def test_a_gl_tree_cannot_be_kept_if_there_is_none_or_the_nodes_need_its_lump():
    for gl, nodes in (("none", "auto"), ("xgln", "regular"), ("xgln", "xgl3")):
        old = built(platform_room().lumps(), gl=gl)
        new, report = rebuild(old, gl="keep", nodes=nodes)
        assert (report.status, new) == ("failed", old)
        assert "no GL tree" in report.cause


def test_a_gl_tree_cannot_be_kept_once_a_corner_has_moved():
    old = built(platform_room().lumps(), gl="v2")
    moved = replaced(old, VERTEXES=struct.pack("<2h", -64, -64) + dict(old)["VERTEXES"][4:])
    assert "no longer fits" in rebuild(moved, gl="keep")[1].cause


def with_unused_vertices(sketch, count):
    """Number `count` vertices before the map's own. That nears a limit, and changes no tree."""
    sketch.vertices = [(0, 0)] * count + list(sketch.vertices)
    for line in sketch.lines:
        line.v1 += count
        line.v2 += count
    return sketch


def vertex_count(lumps, **options):
    return rebuild(lumps, **options, **QUICK)[1].after["vertices"]


def test_a_longer_search_meets_a_limit_that_the_old_nodes_met():
    spare = 32768 - vertex_count(mesh(3, 6).lumps(), effort="best")
    lumps = with_unused_vertices(mesh(3, 6), spare).lumps()
    assert vertex_count(lumps, nodes="regular") > 32768

    old = built(lumps, effort="best", **QUICK)
    _, report = rebuild(old, nodes="regular", **QUICK)
    assert "vanilla" in report.after["engines"] and not report.changes


def test_a_mended_tree_that_overflows_its_format_does_not_fail_the_map():
    lumps = littered_mesh(4).lumps()
    plain = vertex_count(lumps)
    assert vertex_count(built(lumps, effort="best", nodes="xnod"), nodes="regular") > plain

    lumps = with_unused_vertices(littered_mesh(4), 65535 - plain).lumps()
    _, report = rebuild(built(lumps, effort="best", nodes="xnod"), nodes="regular")
    assert (report.status, report.nodes) == ("built", "regular")


def staggered_pillars(count):
    """Partitions end on each other between the pillars, which puts corners in straight edges."""
    sketch = Sketch().box(0, 0, 64 * count + 32, 64 * count + 32)
    for column in range(count):
        for row in range(count):
            x = 16 + 64 * column + 7 * row % 23
            y = 16 + 64 * row + 5 * column % 19
            sketch.pillar(x, y, x + 16, y + 16)
    return sketch


def assert_lean(lumps):
    new, report = rebuild(lumps, **QUICK)
    assert report.status == "built", report.cause
    assert "every corner" in report.notices[0] and not faults(new)


def test_a_psx_map_with_too_large_a_lump_gets_a_leaner_tree():
    """Rows of bricks: each long line is cut at the corners of the rows on both its sides."""
    east, north = 32 * 40, 64 * 46
    sketch = Sketch().line((east, 0), (0, 0)).line((0, north), (east, north))
    for y in range(0, north, 64):
        sketch.line((0, y), (0, y + 64)).line((east, y + 64), (east, y))
        if y:
            sketch.line((0, y), (east, y), 0, 0)
        for x in range(16 + y % 128 // 2, east, 64):
            sketch.line((x, y + 8), (x, y + 56), 0, 0)

    assert_lean(sketch.lumps("psx"))


def test_a_console_map_with_too_many_edges_gets_a_leaner_tree():
    assert_lean(staggered_pillars(42).lumps("doom64"))
