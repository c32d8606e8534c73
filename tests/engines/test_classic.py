"""Real engines play our output, each time beside a control that must give another result."""

import struct

import pytest

from tests.support.engines import freedoom_demos, ghost, play, reaches_exit, tics_played, walk
from tests.support.installed import freedoom_map
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import built, replaced, stored


def course():
    """A platform and an exit line ahead of the player, and a shut sector aside."""
    sketch = platform_room()
    sketch.things = [(40, 256, 1, 0)]
    sketch.heights[2] = (0, 0)
    return sketch.box(20, 20, 60, 60, 2, 0).line((440, 400), (440, 100), 0, 0, special=52)


def all_shut(lumps, nodes):
    """Point both children of the root at the shut sector."""
    level, tree = stored(lumps)
    leaf = level.side_sectors[tree.segs.side[tree.starts[:-1]]].tolist().index(2)
    code, flag = ("<2H", 1 << 15) if nodes == "regular" else ("<2I", 1 << 31)
    children = struct.pack(code, leaf | flag, leaf | flag)
    return replaced(lumps, NODES=dict(lumps)["NODES"][: -len(children)] + children)


@pytest.mark.parametrize(
    ("engine", "nodes"),
    [("chocolate-doom", "regular"), *[("dsda-doom", n) for n in ("regular", "deep", "xnod")]],
)
def test_the_player_reaches_the_exit_unless_the_nodes_are_damaged(tmp_path, engine, nodes):
    lumps = built(course().lumps(), nodes=nodes)
    assert reaches_exit(engine, tmp_path / "good", lumps, walk(100))
    assert not reaches_exit(engine, tmp_path / "bad", all_shut(lumps, nodes), walk(100))


def test_compressed_nodes_put_the_player_on_the_platform(tmp_path):
    path = ghost(tmp_path, built(course().lumps(), nodes="znod"), walk(50))
    assert {z for x, _, z in path if 200 < x < 340} == {16}
    assert {z for x, _, z in path if x < 140} == {0}


def test_the_blockmap_is_what_stops_the_player(tmp_path):
    lumps = built(Sketch().box(0, 0, 300, 300).thing(64, 150).lumps())
    hollow = struct.pack("<15h", 0, 0, 3, 3, *[13] * 9, 0, -1)
    assert max(ghost(tmp_path / "good", lumps, walk(100)))[0] <= 284
    assert max(ghost(tmp_path / "bad", replaced(lumps, BLOCKMAP=hollow), walk(100)))[0] > 300


def test_vanilla_draws_a_real_map_unless_the_nodes_are_damaged(tmp_path):
    lumps, demo = built(freedoom_map("MAP01")), walk(200, turn=1)
    assert tics_played(play("chocolate-doom", tmp_path / "good", lumps, demo, draw=True)) == 200
    broken = replaced(lumps, NODES=dict(lumps)["NODES"][:-4] + b"\xf0\xff" * 2)
    assert tics_played(play("chocolate-doom", tmp_path / "bad", broken, demo, draw=True)) == 0


def test_every_rebuilt_map_of_freedoom2_starts_on_the_same_floor(tmp_path):
    for number in range(1, 33):
        original, demo = freedoom_map(f"MAP{number:02}"), walk(12, number)
        assert ghost(tmp_path, built(original), demo) == ghost(tmp_path, original, demo)


def test_demos_play_the_same_with_only_reject_replaced_unless_it_is_all_ones(tmp_path):
    for iwad, demo, lumps in freedoom_demos():
        ours = built(lumps, nodes="keep", blockmap="keep", reject="full")
        blind = replaced(lumps, REJECT=b"\xff" * len(dict(lumps)["REJECT"]))
        original = ghost(tmp_path, lumps, demo, iwad=iwad)
        assert ours != lumps and ghost(tmp_path, ours, demo, iwad=iwad) == original
        assert ghost(tmp_path, blind, demo, iwad=iwad) != original
