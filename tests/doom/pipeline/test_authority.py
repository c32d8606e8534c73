"""The lines decide where they are sound, and the old lumps where the lines leave doubt."""

import struct

import numpy as np
import pytest

from tests.support.peers import peer
from tests.support.sketch import Sketch
from tests.support.tricks import pools, sectors_at
from tests.support.wads import built, codes, faults, rebuild, replaced, stored

QUARTER_TURN = 0x4000


def said(report):
    return {each.code for each in report.messages}


def with_nodes_of(old, sketch):
    return sketch.lumps(**{name: dict(old)[name] for name in ("SEGS", "SSECTORS", "NODES")})


def two_rooms():
    sketch = Sketch(heights={1: (24, 128)}).thing(64, 64).thing(192, 64, 3001)
    sketch.line((128, 0), (0, 0)).line((0, 0), (0, 128)).line((0, 128), (128, 128))
    sketch.line((128, 128), (256, 128), 1).line((256, 128), (256, 0), 1)
    return sketch.line((256, 0), (128, 0), 1).line((128, 128), (128, 0), 0, 1)


def angles_of(lumps, line):
    return {seg[2] for seg in struct.iter_unpack("<6H", dict(lumps)["SEGS"]) if seg[3] == line}


def turned(lumps, line, turn):
    segs = np.frombuffer(dict(lumps)["SEGS"], "<u2").reshape(-1, 6).copy()
    segs[segs[:, 3] == line, 2] += turn
    return replaced(lumps, SEGS=segs.tobytes())


def test_a_hole_in_a_closed_sector_is_cured_and_listed():
    fresh = built(two_rooms().lumps())
    one_subsector = struct.pack("<2H", len(dict(fresh)["SEGS"]) // 12, 0)
    old = replaced(fresh, NODES=b"", SSECTORS=one_subsector)
    assert len(set(sectors_at(old, [(64, 64), (192, 64)]))) == 1

    new, report = rebuild(old)
    assert new == fresh
    assert "hole" in report.changes[0] and "thing" in report.changes[0]


@pytest.mark.parametrize("turn", [QUARTER_TURN, 2 * QUARTER_TURN, 3 * QUARTER_TURN])
def test_turned_segs_stay_turned(turn):
    old = turned(built(two_rooms().lumps()), 1, turn)
    new, report = rebuild(old, effort="best")
    assert angles_of(new, 1) == angles_of(old, 1) and not report.changes
    assert "nodes-kept" not in said(report)

    assert "straightened" in rebuild(old, nodes="xnod")[1].changes[0]


def test_the_angles_that_a_moved_vertex_left_behind_are_not_kept():
    def room(corner):
        return Sketch().loop([(0, 0), (0, 256), corner, (256, 0)]).thing(64, 64)

    new, report = rebuild(with_nodes_of(built(room((256, 256)).lumps()), room((224, 224))))
    assert new == built(room((224, 224)).lumps())
    assert "uncompared-edited" in said(report)


def blind_box():
    sketch = Sketch().box(0, 0, 512, 512).thing(64, 64).thing(256, 256, 3001)
    return replaced(built(sketch.box(200, 200, 300, 300, 1, 1).lumps()), REJECT=bytes([0b0110]))


def test_a_sector_in_doubt_stays_hidden():
    new, report = rebuild(blind_box())
    assert dict(new)["REJECT"] == bytes([0b0110]) and not report.changes
    assert "reject-hides" not in faults(new)
    assert "reject-hides" in codes(new, "warning")
    assert built(new) == new


def test_full_sight_reveals_it_with_a_warning():
    new, report = rebuild(blind_box(), reject="full")
    assert dict(new)["REJECT"] == bytes(1) and report.changes


@pytest.mark.parametrize("style", ["exact", "smallest"])
def test_a_new_blockmap_keeps_the_old_grid(style):
    old = built(two_rooms().lumps(), blockmap_style="id")
    new = built(old, blockmap_style=style)
    assert struct.unpack_from("<2h", dict(new)["BLOCKMAP"]) == (-8, -8)
    assert dict(new)["BLOCKMAP"][:8] == dict(old)["BLOCKMAP"][:8]
    assert not faults(new)


def test_a_style_that_prescribes_its_grid_gets_it():
    old = built(two_rooms().lumps(), blockmap_style="id")
    assert dict(built(old, blockmap_style="boom"))["BLOCKMAP"][:4] == bytes(4)


def test_a_notice_says_why_damaged_nodes_are_not_compared():
    fresh = built(two_rooms().lumps())
    old = replaced(fresh, NODES=dict(fresh)["NODES"][:-2] + struct.pack("<H", 0x8000 | 99))
    assert "uncompared-damaged" in said(rebuild(old)[1])


def floors_in_room(lumps, points):
    return stored(lumps)[0].sectors.floor[sectors_at(lumps, points)].tolist()


@pytest.mark.parametrize("seed", range(20, 26))
def test_no_point_of_a_room_with_pools_changes_its_floor(seed, tmp_path):
    old = peer("glbsp", tmp_path, pools(seed).lumps(), "-normal")
    west, south, east, north = np.array(stored(old)[0].bounds) / 65536
    random = np.random.default_rng(seed)
    points = random.uniform((west, south), (east, north), (4000, 2)).tolist()

    new, report = rebuild(old, reject="zero")
    assert "nodes-kept" not in said(report)
    assert floors_in_room(new, points) == floors_in_room(old, points)
