"""A map is broken if an engine that it is meant for stops, and flawed for any other fault."""

import os
import random
import struct

import pytest

from nodeforge.doom.checks.samples import probe_count, ray_count, viewpoint_count
from tests.doom.checks.test_damage import poked, words
from tests.engines.test_repaired import damaged, healthy
from tests.support.engines import play, tics_played, walk
from tests.support.installed import freedoom_map
from tests.support.sketch import Sketch
from tests.support.wads import built, checked, replaced

SEEDS = int(os.environ.get("NODEFORGE_VERDICT_SEEDS", "24"))


def two_rooms(start=1):
    """A player's room, and a shut one beside it."""
    sketch = Sketch().box(0, 0, 256, 256).box(512, 0, 768, 256, 1).thing(64, 64, start)
    lumps = built(sketch.lumps())
    return poked(lumps, "SECTORS", 13, 0, 0)


def breaking(lumps):
    return {each.code for each in checked(lumps).findings if each.breaks}


def in_namespace(namespace):
    """A UDMF room without nodes."""
    text = f'namespace = "{namespace}"; sector {{ }} sidedef {{ sector = 0; }}'
    for corner, (x, y) in enumerate([(0, 0), (0, 64), (64, 0)]):
        text += f"vertex {{ x = {x}; y = {y}; }}"
        text += f"linedef {{ v1 = {corner}; v2 = {(corner + 1) % 3}; sidefront = 0; }}"
    return [("MAP01", b""), ("TEXTMAP", text.encode()), ("ENDMAP", b"")]


@pytest.mark.parametrize(
    ("namespace", "verdict"),
    [("zdoom", "flawed"), ("vavoom", "flawed"), ("dsda", "broken"), ("eternity", "broken")],
)
def test_only_a_map_for_gzdoom_can_do_without_nodes(namespace, verdict):
    assert checked(in_namespace(namespace)).verdict == verdict


def test_a_binary_map_needs_nodes():
    assert breaking(Sketch().box(0, 0, 256, 256).lumps()) == {"no-nodes"}


def test_a_player_needs_a_start_of_either_kind():
    assert checked(two_rooms(start=1)).verdict == "ok"
    assert checked(two_rooms(start=11)).verdict == "ok"
    assert breaking(two_rooms(start=2)) == {"no-start"}


def test_a_tree_that_swaps_the_rooms_is_broken():
    front, back = words(two_rooms(), "NODES")[-2:]
    assert breaking(poked(two_rooms(), "NODES", -2, back, front)) == {"scrambled-tree"}


def test_a_start_that_lands_in_a_shut_sector_is_broken_however_little_is_misplaced():
    sketch = Sketch().box(0, 0, 1024, 1024).box(1100, 0, 1116, 16, 1).thing(1010, 64)
    lumps = poked(built(sketch.lumps()), "SECTORS", 13, 0, 0)
    nodes = words(lumps, "NODES")
    assert len(nodes) == 14 and nodes[2] == 0  # one partition, which runs north or south

    result = checked(poked(lumps, "NODES", 0, 1000))
    assert result.verdict == "broken"
    assert "player's start" in result.findings[0].message
    assert checked(poked(lumps, "NODES", 0, 1016)).verdict != "broken"


def test_a_blockmap_of_another_place_is_broken():
    assert breaking(poked(two_rooms(), "BLOCKMAP", 0, 5000)) == {"stale-blockmap"}


def test_a_damaged_blockmap_breaks_only_a_map_whose_engines_read_it():
    assert breaking(replaced(two_rooms(), BLOCKMAP=b"\1" * 8)) == {"bad-blockmap"}
    for size in (4, 1 << 17):
        assert checked(replaced(two_rooms(), BLOCKMAP=b"\1" * size)).verdict == "flawed"


def test_damaged_gl_nodes_beside_a_sound_tree_are_a_flaw():
    lumps = built(two_rooms(), gl="v2")
    assert checked(replaced(lumps, GL_SEGS=b"\1")).verdict == "flawed"


def test_formats_that_no_engine_takes_together_are_broken():
    lumps = built(Sketch().box(0, 0, 256, 256).lumps("psx"), blockmap="empty")
    assert breaking(lumps) == {"no-engine"}


def test_a_small_box_is_a_flaw_that_says_its_size():
    (top,) = struct.unpack_from("<h", dict(two_rooms())["NODES"], 8)
    result = checked(poked(two_rooms(), "NODES", 4, top - 10))
    assert result.verdict == "flawed"
    (found,) = result.findings
    assert found.message == "node 0 at (256, 256) has too small a box, by 10 units"


def test_a_released_map_with_faults_is_flawed():
    assert checked(freedoom_map("MAP27"), 50_000).verdict == "flawed"


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_damaged_map_that_dsda_doom_refuses_is_broken(tmp_path, seed):
    dice = random.Random(seed)
    sound = healthy(dice.randrange(4), dice.choice(["regular"] * 3 + ["deep", "xnod", "znod"]))
    assert checked(sound).verdict == "ok"

    lumps = damaged(sound, dice)
    log = play("dsda-doom", tmp_path, lumps, walk(20))
    assert tics_played(log) == 20 or checked(lumps).verdict == "broken", log


def test_only_the_default_samples_shrink_with_the_map():
    assert (probe_count(100), probe_count(5000)) == (1600, 20_000)
    assert (ray_count(50_000, 100), ray_count(50_000, 5000)) == (3200, 50_000)
    assert (viewpoint_count(250, 100), viewpoint_count(250, 5000)) == (10, 250)
    assert (ray_count(40_000, 100), viewpoint_count(1000, 100)) == (40_000, 1000)
