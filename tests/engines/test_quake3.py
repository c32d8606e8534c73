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
from tests.support.brush_oracle import Brushes, assert_true_to, depth, wander
from tests.support.brushes import GAME, compiled
from tests.support.installed import corpus, missing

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
