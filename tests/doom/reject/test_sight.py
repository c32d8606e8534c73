import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodeforge.core.bits import BitTable
from nodeforge.core.retry import fill_growing
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.node_formats import NODE_FORMATS
from nodeforge.doom.model.reject import pack_seen, unpack_seen
from nodeforge.doom.pipeline import steps
from nodeforge.doom.reject import grazing
from nodeforge.doom.reject.lumps import into_reject
from tests.support.installed import corpus_lumps, freedoom_map
from tests.support.oracle import pairs_through_junctions, visible_pairs
from tests.support.random_maps import fractional_maps, mesh, seeds, sound_maps, wild_maps
from tests.support.sketch import Sketch, drawn
from tests.support.wads import built, checked, codes, faults, rebuild, replaced, source_of, stored


def sight(level):
    return unpack_seen(steps.build_reject(level), level.sector_count)


def hidden_pairs(lumps):
    size = read_level(source_of(lumps)).sector_count
    seen = unpack_seen(dict(lumps)["REJECT"], size)
    return {(int(a), int(b)) for a, b in np.argwhere(~seen) if a < b}


def horseshoe():
    """Sectors 0 to 4, from one tip round to the other."""
    picture = """
        a-b     i-j
        | |     | |
        | |     | |
        p-c     h-k
        | |     | |
        | d-----g |
        o-e-----f-l
    """
    walls = "pabc 0", "eop 1", "cd 1", "dg 2", "fe 2", "gh 3", "klf 3", "hijk 4"
    return drawn(picture, *walls, "cp 0 1", "de 1 2", "gf 2 3", "hk 3 4")


def test_a_horseshoe_hides_its_tips_from_the_far_arm():
    assert hidden_pairs(built(horseshoe().lumps())) == {(0, 3), (0, 4), (1, 4)}


@pytest.mark.parametrize(("kind", "nodes"), [("udmf", "xgl3"), ("hexen", "znod"), ("psx", "auto")])
def test_every_format_gets_the_same_table_also_with_its_nodes_kept(kind, nodes):
    lumps = built(horseshoe().lumps(kind), nodes=nodes, blockmap="regular", reject="zero")
    lumps = built(lumps, nodes="keep", blockmap="keep", reject="full")
    assert hidden_pairs(lumps) == {(0, 3), (0, 4), (1, 4)}


def zigzag(overlap):
    """Three baffles reach the corridor's middle line in turn, and `overlap` past it."""
    sketch = Sketch()
    top = [
        (64, 64),
        (128, 64),
        (136, -overlap),
        (144, 64),
        (384, 64),
        (392, -overlap),
        (400, 64),
        (512, 64),
    ]
    bottom = [(512, -64), (272, -64), (264, overlap), (256, -64), (64, -64)]
    for path in (top, bottom):
        for index in range(len(path) - 1):
            sketch.line(path[index], path[index + 1], 1)
    sketch.line((64, -64), (64, 64), 1, 0).line((512, 64), (512, -64), 1, 2)
    sketch.line((64, -64), (0, 5), 0).line((0, 5), (64, 64), 0)
    return sketch.line((512, 64), (600, 9), 2).line((600, 9), (512, -64), 2)


def test_a_slit_of_no_width_counts_as_clear():
    assert sight(zigzag(0).level())[0, 2] and not sight(zigzag(1).level())[0, 2]


def test_fans_that_run_out_of_room_start_again_and_find_the_same(monkeypatch):
    level = mesh(1, 7, 1000).level()
    expected = sight(level)

    def start_small(make, fill, capacity, **limits):
        return fill_growing(make, fill, capacity=1, **limits)

    monkeypatch.setattr(grazing, "fill_growing", start_small)
    assert (sight(level) == expected).all() and not expected.all()


def damaged(seed):
    """A sound map with lines dropped, flipped, doubled, renumbered and added."""
    sketch, rng = mesh(seed, 5), random.Random(seed)
    for _ in range(rng.randint(1, 3)):
        line, harm = rng.choice(sketch.lines), rng.randrange(6)
        if harm == 0:
            sketch.lines.remove(line)
        elif harm == 1:
            line.v1, line.v2 = line.v2, line.v1
        elif harm == 2:
            sketch.lines.append(type(line)(line.v1, line.v2, rng.randrange(25), line.back))
        elif harm == 3:
            line.back = line.front
        else:
            start, end = ([rng.randint(0, 320) for _ in "xy"] for _ in "12")
            sketch.line(start, end, rng.randrange(25), None if harm == 4 else line.front)
    return sketch


@settings(max_examples=200)
@given(wild_maps | st.builds(damaged, seeds))
def test_a_degenerate_map_hides_nothing_that_brute_force_sees(sketch):
    assert not (visible_pairs(sketch.level()) & ~sight(sketch.level())).any()


@given(sound_maps | fractional_maps)
def test_a_sound_map_hides_nothing_that_brute_force_sees(sketch):
    assert not (visible_pairs(sketch.level()) & ~sight(sketch.level())).any()


def test_sound_maps_show_little_more_than_brute_force_does():
    levels = [mesh(seed, 7, 1000).level() for seed in range(5)]
    ours = exact = 0
    for level in levels:
        seen = sight(level)
        expected = visible_pairs(level) | pairs_through_junctions(level)
        assert not (expected & ~seen).any()
        ours += seen.sum()
        exact += expected.sum()

    assert exact <= ours <= 1.1 * exact < sum(level.sector_count**2 for level in levels)


@pytest.mark.parametrize(
    "name",
    [
        "vigilantbsp/rejectfixtest.wad",
        "helion/los.zip",
        "helion/shoot.zip",
        "freedoom-attic/phase2_entry018.wad",
        "lastermaul/map01.wad",
    ],
)
def test_a_small_real_map_hides_nothing_that_brute_force_sees(name):
    level = read_level(source_of(corpus_lumps(name)))
    assert not (visible_pairs(level) & ~sight(level)).any()


def three_rooms():
    sketch = Sketch()
    for sector in range(3):
        sketch.box(300 * sector, 0, 300 * sector + 200, 200, sector)
    return sketch


def test_a_self_referencing_island_sees_what_its_room_does_and_no_more():
    lumps, report = rebuild(three_rooms().box(50, 50, 90, 90, 3, 3).lumps())
    assert hidden_pairs(lumps) == {(0, 1), (0, 2), (1, 2), (1, 3), (2, 3)}
    assert "sectors 0, 3: self-referencing" in report.notices[0]


def test_rooms_that_leak_see_each_other_and_the_sealed_one_stays_hidden():
    sketch = three_rooms()
    del sketch.lines[4], sketch.lines[2]
    assert hidden_pairs(built(sketch.lumps())) == {(0, 2), (1, 2)}


def test_things_in_the_void_see_each_other():
    lumps, report = rebuild(three_rooms().thing(-50, 300).thing(900, 300).lumps())
    assert hidden_pairs(lumps) == {(0, 1), (1, 2)} and "void" in report.notices[0]


def test_a_shut_door_blocks_nothing():
    sketch = horseshoe()
    sketch.heights[2] = (0, 0)
    assert (1, 3) not in hidden_pairs(built(sketch.lumps()))


def test_a_portal_joins_what_its_ends_see():
    sketch = three_rooms()
    for line in (0, 4):
        sketch.lines[line].special = 156
    lumps, report = rebuild(sketch.lumps("hexen"))
    assert hidden_pairs(lumps) == {(0, 2), (1, 2)} and "portals" in report.notices[0]


def test_a_polyobject_blocks_nothing():
    sketch = zigzag(-40).pillar(300, -63, 340, 63, 1)
    assert (0, 2) in hidden_pairs(built(sketch.lumps("hexen")))
    sketch.lines[-1].special = 1
    assert hidden_pairs(built(sketch.lumps("hexen"))) == set()


@pytest.mark.parametrize("pair", [[(0, 1)], [(2, 2)], [(0, 1), (1, 0)]])
def test_a_hand_made_table_is_kept_and_is_a_warning(pair):
    lumps = built(horseshoe().lumps())
    seen = unpack_seen(dict(lumps)["REJECT"], 5)
    seen[tuple(zip(*pair, strict=True))] = False
    lumps = replaced(lumps, REJECT=pack_seen(seen))
    again, report = rebuild(lumps)
    assert again == lumps and "hand-made" in report.notices[0]
    assert codes(lumps, "warning") == {"reject-hand-made", "reject-hides"}


def test_a_table_of_all_ones_is_replaced_and_is_a_fault():
    lumps = built(horseshoe().lumps())
    blind = replaced(lumps, REJECT=b"\xff" * 4)
    assert built(blind) == lumps and faults(blind) == {"reject-hides"}


def test_check_finds_the_pairs_that_freedooms_own_table_hides():
    found = [f for f in checked(freedoom_map("MAP27"), 50_000).findings if f.code == "reject-hides"]
    for other in (195, 196):
        assert any(
            f"sector {other} from sector 224, but the line through" in f.message for f in found
        )
    assert {f.severity for f in found} == {"fault"}


def test_pvs_has_a_padded_row_for_each_subsector_and_is_rebuilt():
    lumps = built(horseshoe().lumps(), pvs=True)
    level, tree = stored(lumps, NODE_FORMATS["v2"])
    sectors = level.side_sectors[tree.segs.side[tree.starts[:-1]]]
    rows = np.frombuffer(dict(lumps)["GL_PVS"], np.uint8).reshape(len(sectors), -1)
    seen = np.unpackbits(rows, axis=1, count=len(sectors), bitorder="little")
    assert (seen == sight(level)[np.ix_(sectors, sectors)]).all()
    assert built(replaced(lumps, GL_PVS=b"old")) == lumps


@pytest.mark.parametrize("size", [1, 63, 64, 65, 200, 1100])
def test_the_bit_table_mirrors_and_packs_as_numpy_does(size):
    table, seen = BitTable(size), np.random.default_rng(size).random((size, size)) < 0.2
    table.rows[:] = [table.row_of(row) for row in seen]
    table.make_symmetric(Threads(2))
    assert table.count() == (seen | seen.T).sum()
    assert into_reject(table).tobytes() == pack_seen(seen | seen.T)
