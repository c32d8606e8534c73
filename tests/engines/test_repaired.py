"""Real engines load what `--repair` mends, and play its demos as before."""

import os
import random
import struct
from functools import cache

import pytest

from nodeforge.doom.play.loading import stops_loading
from tests.support.engines import freedoom_demos, ghost, play, tics_played, walk
from tests.support.random_maps import mesh
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import built, checked, rebuild, replaced

SEEDS = int(os.environ.get("NODEFORGE_REPAIR_SEEDS", "36"))
BUILT_LUMPS = ("SEGS", "SSECTORS", "NODES", "REJECT", "BLOCKMAP")


@cache
def healthy(shape, nodes):
    sketch = mesh(shape, 3) if shape else platform_room()
    sketch.things = [(30, 30, 1, 0)]
    return built(sketch.lumps(), nodes=nodes, reject="zero")


def damaged_bytes(data, dice):
    """Spoil a lump in one of the ways that editors, builders and disks do."""
    place = dice.randrange(len(data) + 1)
    way = dice.choice(["empty", "cut", "trim", "zeros", "noise", "append", "word", "word", "bit"])
    if way == "empty":
        return b""
    if way == "cut":
        return data[:place]
    if way == "trim":
        return data[: -dice.choice([1, 4, 12, 28, 32])]
    if way == "zeros":
        return data[:place].ljust(len(data), b"\0")
    if way == "noise":
        return data[:place] + dice.randbytes(len(data) - place)
    if way == "append":
        return data + dice.randbytes(dice.choice([1, 4, 12, 28]))

    spoilt = bytearray(data.ljust(2, b"\0"))
    word = 2 * dice.randrange(len(spoilt) // 2)
    if way == "bit":
        spoilt[word] ^= 1 << dice.randrange(8)
    else:
        struct.pack_into("<H", spoilt, word, dice.choice([0, 1, 2, 999, 0x8000, 0xFFFF]))
    return bytes(spoilt)


def damaged(lumps, dice):
    """Spoil, drop or move one built lump."""
    name = dice.choice([*BUILT_LUMPS, "SEGS", "NODES"])
    others = [lump for lump in lumps if lump[0] != name]
    if len(others) == len(lumps):
        return lumps

    way = dice.random()
    if way < 0.1:
        return others
    if way < 0.15:
        return [*others, (name, dict(lumps)[name])]
    return replaced(lumps, **{name: damaged_bytes(dict(lumps)[name], dice)})


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_damaged_map_loads_after_repair_and_a_healthy_one_is_untouched(tmp_path, seed):
    dice = random.Random(seed)
    sound = healthy(dice.randrange(4), dice.choice(["regular"] * 3 + ["deep", "xnod", "znod"]))
    assert built(sound, repair=True) == sound

    lumps = sound
    for _ in range(dice.randint(1, 3)):
        lumps = damaged(lumps, dice)
    mended = built(lumps, repair=True)

    result = checked(mended)
    assert stops_loading(result.findings) == []
    assert "DSDA-Doom" in result.engines
    log = play("dsda-doom", tmp_path, mended, walk(20))
    assert tics_played(log) == 20, log
    assert built(mended, repair=True) == mended


def test_a_seg_on_a_missing_side_stops_the_engine_until_it_is_repaired(tmp_path):
    sound = built(Sketch().box(0, 0, 256, 256).thing(64, 64).lumps())
    segs = dict(sound)["SEGS"]
    lumps = replaced(sound, SEGS=segs[:8] + b"\1" + segs[9:])
    assert "non-existent sidedef" in play("dsda-doom", tmp_path, lumps, walk(5))
    assert tics_played(play("dsda-doom", tmp_path, built(lumps, repair=True), walk(5))) == 5


def ambush():
    """A chaingunner in sector 0 faces the player in sector 3. Bit 3 of REJECT would blind it.

    The sectors list 24 lines: 4 walls, 9 lines between two sectors twice each, and 2 within one.
    So vanilla reads 4 * 24 + 24 = 0b1111000 for the table's first byte.
    """
    sketch = Sketch().box(0, 0, 1024, 512).box(32, 32, 400, 480, 3, 0).box(900, 20, 920, 40, 1, 0)
    sketch.line((940, 20), (940, 40), 2, 0)
    sketch.line((950, 20), (950, 40), 0, 0).line((960, 20), (960, 40), 0, 0)
    return sketch.thing(300, 250).thing(480, 256, 65, 180)


def test_a_vanilla_demo_on_a_short_reject_stays_in_sync_with_prboom_padding(tmp_path):
    short = built(ambush().lumps(), reject="empty")
    idle = walk(0)[:-1] + bytes(4 * 500) + b"\x80"

    def path(padding):
        lumps, report = rebuild(short, repair=True, reject_padding=padding)
        assert report.reject == "padded"
        return ghost(tmp_path / padding, lumps, idle)

    recorded = ghost(tmp_path / "short", short, idle)
    assert path("prboom") == recorded
    assert path("zero") != recorded  # shots push the player


def test_freedooms_demos_play_the_same_on_a_filled_blockmap_as_on_an_empty_one(tmp_path):
    lost_with_exact = 0
    for iwad, demo, lumps in freedoom_demos():
        empty = replaced(lumps, BLOCKMAP=b"")
        filled = built(empty, repair=True)
        exact = built(empty, repair=True, blockmap_style="exact")
        assert dict(filled)["BLOCKMAP"]

        recorded = ghost(tmp_path, empty, demo, iwad=iwad)
        assert ghost(tmp_path, filled, demo, iwad=iwad) == recorded
        lost_with_exact += ghost(tmp_path, exact, demo, iwad=iwad) != recorded
    assert lost_with_exact
