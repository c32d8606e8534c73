"""Whole maps, held to their brushes, to q3map2's figures and to ioquake3's server."""

import functools
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from nodeforge.quake3.checks.bsp import check_bsp
from nodeforge.quake3.formats.ibsp import (
    entities_lump,
    read_entities,
    read_ibsp,
    visible_share,
    write_ibsp,
)
from tests.quake3.bsp.test_space import with_gap
from tests.support.brush_oracle import Brushes, assert_true_to, depth, wander
from tests.support.brushes import GAME, compiled, entity, room
from tests.support.installed import corpus, missing
from tests.support.models import misc_model, obj, quads, with_models

ENGINE = Path("/usr/lib/ioquake3")
PROBES = 40

# What q3map2 2.5.17n gives: clusters, portals, and the mean number visible after -vis.
PEER = {
    "openarena/maps/fan": (108, 311, 98.4),
    "openarena/maps/hydronex": (321, 869, 108.2),
    "openarena/maps/kaos": (1035, 2517, 201.3),
    "openarena/maps/oa_bases3cl": (172, 338, 95.4),
    "openarena/maps/oacmpctf2": (727, 1997, 296.5),
    "openarena/maps/oacmpctf3": (557, 1735, 274.1),
    "openarena/maps/oacmpdm5": (794, 2387, 210.6),
    "openarena/maps/oacmpdm5_220": (794, 2387, 210.6),
    "openarena/maps/oacmpdm9": (774, 2099, 700.5),
    "unvanquished/maps/plat23": (649, 1527, 89.7),
}
BURIED = {"fan": 2, "oacmpdm5": 2, "oacmpdm5_220": 2}  # items that start in a wall there too


@functools.cache
def real(name):
    path = GAME / "maps/arena.map" if name == "arena" else corpus() / "quake3" / f"{name}.map"
    text, game = path.read_bytes(), path.parents[1]
    return compiled(text, game=game, jobs=2), Brushes(text, game)


@pytest.mark.parametrize("name", PEER)
def test_a_map_has_about_the_clusters_portals_and_sight_that_q3map2_gives(name):
    report, (clusters, portals, visible) = real(name)[0].report, PEER[name]
    assert report.clusters <= 1.1 * clusters and report.portals <= 1.1 * portals
    assert report.visible_share <= 1.05 * visible / clusters


# What q3map2 2.5.17n gives with -meta: surfaces, vertices and triangles. These maps have no models.
PEER_DRAWS = {
    "blitzkrieg2": (657, 4796, 3610),
    "dm3ish": (870, 7363, 4729),
    "oa_bases5": (368, 3612, 2216),
}


@pytest.mark.parametrize("name", PEER_DRAWS)
def test_a_map_draws_about_as_much_as_q3map2_s(name):
    games = [corpus() / "meshes", corpus() / "quake3/openarena"]
    bsp = compiled((games[0] / f"maps/{name}.map").read_bytes(), game=games, vis="none").bsp
    counts = len(bsp.surfaces), len(bsp.vertices), len(bsp.indices) // 3
    assert counts == pytest.approx(PEER_DRAWS[name], rel=0.05)


@pytest.mark.parametrize("name", ["arena", *PEER])
def test_a_map_is_true_to_its_brushes(name):
    result, brushes = real(name)
    assert_true_to(brushes, result.bsp, 2500)
    assert not check_bsp(name, result.files[".bsp"], 200_000).findings


def serve(bsp, folder):
    """Load a map, and return the classes of the items that start in something solid."""
    if not (ENGINE / "ioq3ded").exists():
        missing("ioquake3-server")
    (folder / "t/maps").mkdir(parents=True, exist_ok=True)
    (folder / "t/default.cfg").write_text("// nothing\n")
    (folder / "t/maps/m.bsp").write_bytes(b"".join(write_ibsp(bsp)))
    for module in (ENGINE / "baseq3").glob("qagame*.so"):
        shutil.copy(module, folder / "t")
    settings = ["net_enabled 0", "dedicated 1", "com_basegame t", "vm_game 0", "sv_pure 0"]
    settings += ["bot_enable 0", f"fs_basepath {folder}", f"fs_homepath {folder}"]
    words = [word for each in settings for word in ("+set", *each.split(" ", 1))]
    said = subprocess.run(
        [ENGINE / "ioq3ded", *words, "+map", "m", "+wait", "20", "+quit"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=60,
        errors="replace",
    ).stdout
    assert "InitGame:" in said and "ERROR" not in said, said
    return re.findall(r"(\w+) startsolid at", said)


def probes(brushes):
    """Return points where an item's box is deep in a wall, and where it touches nothing."""
    random = np.random.default_rng(2)
    one, other = (
        np.concatenate(ends) for ends in zip(*wander(brushes, 500, 2, random), strict=True)
    )
    walls = (other + random.normal(size=other.shape) * 8).round()
    rooms = ((one + other) / 2).round()
    return walls[depth(brushes.solid, walls) > 2][:PROBES], rooms[depth(brushes.all, rooms) < -30][
        :PROBES
    ]


@pytest.mark.parametrize("name", ["arena", *PEER])
def test_the_server_loads_a_map_and_finds_the_probes_that_are_in_walls(name, tmp_path):
    result, brushes = real(name)
    bsp, (buried, free) = result.bsp, probes(brushes)
    assert len(buried) == len(free) == PROBES
    items = [
        {"classname": kind, "origin": " ".join(map(str, point))}
        for kind, points in (("holdable_teleporter", buried), ("item_flight", free))
        for point in points
    ]
    assert len(serve(bsp, tmp_path)) == BURIED.get(name.rpartition("/")[2], 0)
    bsp = bsp._replace(entities=entities_lump([read_entities(bsp)[0], *items]))
    assert serve(bsp, tmp_path) == ["holdable_teleporter"] * PROBES


def test_the_probes_find_nothing_once_the_leaves_lose_their_brushes(tmp_path):
    result, brushes = real("arena")
    items = [
        {"classname": "item_health", "origin": " ".join(map(str, p))} for p in probes(brushes)[0]
    ]
    leaves = result.bsp.leaves.copy()
    leaves["brushes"] = 0
    assert not serve(
        result.bsp._replace(leaves=leaves, entities=entities_lump([brushes.entities[0], *items])),
        tmp_path,
    )


def test_the_oracle_notices_one_cluster_hidden_from_another():
    result, brushes = real("arena")
    visibility = result.bsp.visibility.copy()
    visibility[8] &= 1
    with pytest.raises(AssertionError):
        assert_true_to(brushes, result.bsp._replace(visibility=visibility), 2500)


@pytest.mark.skipif(not shutil.which("q3map2"), reason="q3map2 is not on PATH")
def test_q3map2_can_add_its_own_visibility_and_light(tmp_path):
    result, brushes = real("arena")
    for suffix in (".bsp", ".prt", ".srf"):
        (tmp_path / f"m{suffix}").write_bytes(result.files[suffix])
    paths = ["-fs_basepath", GAME.parent, "-fs_basegame", GAME.name, "-fs_homepath", tmp_path]
    for stage in ("-vis", "-light"):
        words = ["q3map2", "-game", "quake3", *paths, stage, tmp_path / "m.bsp"]
        subprocess.run(words, check=True, capture_output=True, timeout=120)
    lit = read_ibsp((tmp_path / "m.bsp").read_bytes())
    assert lit.lightmaps["pixels"].max() > 30 and (lit.surfaces["lightmap"] >= 0).mean() > 0.8
    assert visible_share(lit) == pytest.approx(result.report.visible_share, abs=0.02)
    assert_true_to(brushes, lit, 2500)


def test_a_solid_model_stops_a_probe_and_a_plain_one_does_not(tmp_path):
    ramp = quads((-64, -64, -16), (-64, 64, 16), (64, 64, 16), (64, -64, -16))
    items = entity("item_health", origin="128 128 32") + entity("item_quad", origin="128 128 96")

    for spawnflags, buried in ((0, []), (2, ["item_health"])):
        placed = misc_model(spawnflags=spawnflags)
        bsp = with_models(tmp_path / "game", {"models/a.obj": obj(ramp)}, placed, items).bsp
        assert serve(bsp, tmp_path) == buried


def test_the_server_loads_a_map_whose_leak_was_allowed(tmp_path):
    assert serve(compiled(with_gap(8), allow_leak=True).bsp, tmp_path) == []


def with_keys(count):
    return entity("info_notnull", **{f"k{n}": "v" for n in range(count - 1)})


def with_text(size):
    """Its classname takes 23 bytes, and each other key 3 more than its value."""
    return entity("info_notnull", **dict.fromkeys("abcd", "v" * 997), e="v" * (size - 4026))


def with_entities(count):
    """The room's player start is one of them. Lights take no slot."""
    return entity("light") * 99 + entity("info_notnull") * (count - 1)


@pytest.mark.parametrize(
    ("make", "limit", "error"),
    [
        (with_keys, 64, "MAX_SPAWN_VARS"),
        (with_text, 4096, "MAX_SPAWN_VARS_CHARS"),
        (with_entities, 950, "no free entities"),
    ],
)
def test_check_and_the_compiler_know_where_the_game_s_limits_are(make, limit, error, tmp_path):
    within = compiled(room(others=make(limit)))
    assert not within.report.warnings
    assert check_bsp("a", within.files[".bsp"], 0).engines == ["ioquake3"]
    serve(within.bsp, tmp_path)

    beyond = compiled(room(others=make(limit + 1)))
    checked = check_bsp("a", beyond.files[".bsp"], 0)
    assert f"{limit + 1:,}" in beyond.report.warnings[0]
    assert [each.code for each in checked.findings] == ["limit"] and not checked.engines
    with pytest.raises(AssertionError, match=error):
        serve(beyond.bsp, tmp_path)
