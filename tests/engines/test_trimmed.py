"""Trimmed lumps must play and look as the plain ones do, in real engines."""

import hashlib
import random
import struct

import numpy as np
import pytest

from tests.doom.pipeline.test_trim import unshared
from tests.support.engines import play, tics_played
from tests.support.installed import freedoom_map
from tests.support.sketch import Sketch
from tests.support.wads import built, replaced

FIRE, USE, SAVE = 1, 2, 0x82
FRAME_SETTINGS = """\
cap_videocommand "cat > frames.rgb"
cap_soundcommand "cat > /dev/null"
cap_muxcommand "true"
cap_fps 35
render_wipescreen 0
"""


def demo(map_number, tics):
    """A game on the easiest skill, without monsters, that is saved at its end."""
    head = bytes([109, 0, 1, map_number, 0, 0, 0, 1, 0, 1, 0, 0, 0])
    ending = [(0, 0, 0, SAVE), *[(0, 0, 0, 0)] * 3]
    return head + b"".join(struct.pack("<bbbB", *tic) for tic in [*tics, *ending]) + b"\x80"


def wander(seed, count):
    """Run about, open doors and shoot. The last shot's puff is still on its wall at the end."""
    dice = random.Random(seed)
    tics = []
    while len(tics) < count:
        tics += [(0, 0, dice.randint(-90, 90), USE)]
        tics += [(50, dice.choice([-24, 0, 24]), 0, 0)] * dice.randint(10, 40)
        tics += [(0, 0, 0, FIRE * (dice.random() < 0.3))]
    return [*tics, *[(0, 0, 0, 0)] * 20, *[(0, 0, 0, FIRE)] * 8]


def saved_world(folder, lumps, recording):
    """Return the sectors, the lines with their sides, and the things, from Chocolate Doom."""
    log = play("chocolate-doom", folder, lumps, recording, "-savedir", folder)
    assert tics_played(log), log
    data = (folder / "doomsav0.dsg").read_bytes()

    at = 52 + 280 + 14 * (len(dict(lumps)["SECTORS"]) // 26)
    sectors = data[52 + 280 : at]

    lines = []
    for *_, front, back in struct.iter_unpack("<7h", dict(lumps)["LINEDEFS"]):
        size = 6 + 10 * ((front != -1) + (back != -1))
        lines.append(data[at : at + size])
        at += size

    things = []
    while data[at] == 1:
        at = (at + 4) & ~3
        things.append((data[at + 12 : at + 24], data[at + 88 : at + 92], data[at + 96 : at + 112]))
        at += 154
    assert things
    return sectors, lines, things


@pytest.mark.parametrize("number", [1, 2, 4, 7, 9, 14, 19, 27])
def test_walks_and_shots_hit_the_same_walls_in_chocolate_doom(tmp_path, number):
    # One style for both, since the order of collisions follows the grid.
    options = {"reject": "zero", "blockmap_style": "exact"}
    source = unshared(freedoom_map(f"MAP{number:02}"))
    plain = built(source, **options)
    trimmed = built(source, **options, trim="lines,zero,segs,sidedefs")
    assert all(len(dict(trimmed)[n]) < len(dict(plain)[n]) for n in ("BLOCKMAP", "SIDEDEFS"))

    recording = demo(number, wander(number, 600))
    world = saved_world(tmp_path / "plain", plain, recording)
    assert saved_world(tmp_path / "trimmed", trimmed, recording) == world


def test_the_walk_notices_a_wall_that_is_left_out(tmp_path):
    plain = built(freedoom_map("MAP01"), reject="zero")
    words = np.frombuffer(dict(plain)["BLOCKMAP"], "<u2").copy()
    lists = words[4 + int(words[2]) * int(words[3]) :]
    lists[(lists % 3 == 1)] = 0

    recording = demo(1, wander(1, 600))
    damaged = saved_world(tmp_path / "b", replaced(plain, BLOCKMAP=words.tobytes()), recording)
    assert damaged != saved_world(tmp_path / "a", plain, recording)


def frames(folder, lumps, recording):
    folder.mkdir()
    (folder / "cap.cfg").write_text(FRAME_SETTINGS)
    more = ("-config", "cap.cfg", "-nomusic", "-viddump", "x.mkv")
    log = play("dsda-doom", folder, lumps, recording, *more, sound=True)
    assert tics_played(log), log

    pictures = (folder / "frames.rgb").read_bytes()
    (folder / "frames.rgb").unlink()
    assert len(pictures) > 30 * 320 * 200 * 3
    return hashlib.sha256(pictures).hexdigest()


def test_frames_are_the_same_pictures(tmp_path):
    source = unshared(freedoom_map("MAP01"))
    plain = built(source, reject="zero")
    trimmed = built(source, reject="zero", trim="segs,sidedefs")
    assert len(dict(trimmed)["SEGS"]) < len(dict(plain)["SEGS"])

    recording = demo(1, [(50, 0, 0, 0)] * 30 + [(10, 0, 10, 0)] * 26)
    assert frames(tmp_path / "b", trimmed, recording) == frames(tmp_path / "a", plain, recording)


def test_a_switch_changes_only_its_own_wall(tmp_path):
    """The player faces the east wall, linedef 2, of a room whose walls are all equal switches."""
    sketch = Sketch().box(0, 0, 128, 128).thing(90, 64)
    sketch.lines[0].special = sketch.lines[2].special = 103
    sketch.lines[0].tag = sketch.lines[2].tag = 1
    source = sketch.box(300, 0, 400, 100, 1).lumps()
    sectors = dict(source)["SECTORS"][:-2] + b"\1\0"
    sidedefs = dict(source)["SIDEDEFS"].replace(b"STARTAN2", b"SW1COMP\0")
    source = unshared(replaced(source, SECTORS=sectors, SIDEDEFS=sidedefs))
    lumps = built(source, trim="sidedefs")
    assert len(dict(lumps)["SIDEDEFS"]) == 4 * 30

    _, before, _ = saved_world(tmp_path / "a", lumps, demo(1, [(0, 0, 0, 0)] * 5))
    _, after, _ = saved_world(tmp_path / "b", lumps, demo(1, [(0, 0, 0, 0), (0, 0, 0, USE)] * 2))
    assert [line for line in range(8) if before[line] != after[line]] == [2]
