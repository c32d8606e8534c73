import pytest

from tests.support.engines import freedoom_demos, ghost, vizdoom, walk_mbf21
from tests.support.installed import freedoom_map
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import built, replaced


def test_vizdoom_says_so_when_it_has_to_build_nodes(tmp_path):
    assert vizdoom(tmp_path, built(freedoom_map("MAP01")))[0]


@pytest.mark.parametrize(
    "options",
    [*[{"nodes": n} for n in ("xgln", "zgln", "xgl2", "xgl3")], *[{"gl": v} for v in ("v2", "v5")]],
    ids=str,
)
def test_vizdoom_uses_our_gl_nodes(tmp_path, options):
    assert not vizdoom(tmp_path, built(freedoom_map("MAP01"), **options))[0]


def test_vizdoom_draws_a_udmf_map_from_our_nodes(tmp_path):
    sketch = platform_room().pillar(300.25, 20.5, 350.75, 50)
    lumps = built(sketch.lumps("udmf"))
    rebuilt, _, frames = vizdoom(tmp_path, lumps)
    nodes = dict(lumps)["ZNODES"]
    swapped = replaced(lumps, ZNODES=nodes[:-8] + nodes[-4:] + nodes[-8:-4])
    assert not rebuilt and vizdoom(tmp_path, swapped)[2] != frames


def corridor(spot):
    sketch = Sketch().box(0, -100, 900, 100).box(1000, -100, 1200, 100, 1)
    sketch.pillar(1080, -40, 1120, 40, 1).thing(50, 0).thing(1100, 0, 9300, 1)
    sketch.lines[-4].special, sketch.lines[-4].args = 1, (1,)
    return sketch.thing(spot, 0, 9301, 1)


@pytest.mark.parametrize("spot", [200, 300])
def test_a_polyobject_stops_the_player_where_it_stands(tmp_path, spot):
    path = ghost(tmp_path, built(corridor(spot).lumps("hexen")), walk_mbf21(70))
    rebuilt, x, _ = vizdoom(tmp_path, built(corridor(spot).lumps("udmf")))
    assert not rebuilt and spot - 38 < x <= spot - 36 and spot - 38 < path[-1][0] <= spot - 36


def test_demos_run_the_same_on_our_boom_blockmap_as_on_the_engines_own(tmp_path):
    others_differ = 0
    for iwad, demo, lumps in freedoom_demos():
        own = ghost(tmp_path, lumps, demo, "-blockmap", iwad=iwad)
        boom, exact = (
            built(lumps, nodes="keep", reject="keep", blockmap_style=s) for s in ("boom", "exact")
        )
        assert ghost(tmp_path, boom, demo, iwad=iwad) == own
        others_differ += ghost(tmp_path, exact, demo, iwad=iwad) != own
    assert others_differ
