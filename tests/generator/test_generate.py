import json

import numpy as np
import pytest

from nodeforge import UsageError, check, generate, regenerate
from nodeforge.core.components import components
from nodeforge.doom.formats.levels import read_level
from nodeforge.options import FAMILIES
from tests.support.engines import play, tics_played, vizdoom, walk
from tests.support.wads import command, source_of, unpack

TRICKS = {
    "unclosed-sector",
    "overlapping-lines",
    "mixed-subsector",
    "no-partner",
    "doubtful-sector",
}


def lumps_of(folder, **settings):
    return unpack((folder / generate(folder, **settings)["files"][-1]["file"]).read_bytes())


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "settings",
    [
        {"format": "doom"},
        {"format": "hexen", "seed": 1},
        {"format": "udmf", "fractions": True, "seed": 2},
    ],
)
def test_every_family_has_the_size_asked_for_and_passes_check(tmp_path, family, settings):
    is_slow_to_see = family in ("arena", "palace")
    sizes = [100, 1000, 2000 if is_slow_to_see and "seed" in settings else 10_000]
    manifest = generate(tmp_path, family=family, lines=sizes, **settings)
    assert [each["lines"] for each in manifest["files"]] == sizes
    found = {
        f.code
        for file in check(tmp_path, rays=2000, viewpoints=0).files
        for f in file.maps[0].findings
    }
    # Slivers between fractional lines can be too thin to pair, which is only a warning.
    harmless = {"no-blockmap", "no-partner"} if settings.get("fractions") else {"no-blockmap"}
    assert found - harmless <= (TRICKS if family == "tricks" else {"doubtful-sector"})
    assert family != "tricks" or found >= {"unclosed-sector", "overlapping-lines"}


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"tricks"}))
@pytest.mark.parametrize("seed", range(4))
def test_every_sector_can_be_reached_and_there_is_an_exit(tmp_path, family, seed):
    level = read_level(
        source_of(lumps_of(tmp_path, family=family, lines=5000, seed=seed, build=False))
    )
    joins = level.lines.back != -1
    assert not components(
        level.sector_count, level.lines.front[joins], level.lines.back[joins]
    ).any()
    assert np.count_nonzero(level.actions.special == 11) == 1 and level.things.type[0] == 1


def test_the_bytes_are_the_same_everywhere(tmp_path):
    manifest = generate(
        tmp_path, family=FAMILIES, lines=700, format="udmf", fractions=True, build=False
    )
    assert [each["sha256"][:8] for each in manifest["files"]] == [
        "7b556ac7",
        "7ab7153c",
        "95c7bf72",
        "e51f5aa7",
        "93da3671",
        "a30d81c7",
        "7e89d88e",
        "e2a408db",
    ]


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"arena"}))
def test_vanilla_plays_a_sample(tmp_path, family):
    lumps = lumps_of(tmp_path, family=family, lines=300)
    assert tics_played(play("chocolate-doom", tmp_path, lumps, walk(35, turn=4), draw=True)) == 35


def test_vizdoom_plays_udmf_with_polyobjects(tmp_path):
    assert not vizdoom(tmp_path, lumps_of(tmp_path, family="tricks", lines=300, format="udmf"))[0]


def test_a_corpus_is_made_again_from_its_manifest_and_verified(tmp_path):
    done = command(
        "generate",
        "-o",
        tmp_path / "a",
        "--family",
        "maze,city",
        "--count",
        2,
        "--nodes",
        "regular,xgl3",
    )
    path = tmp_path / "a/manifest.json"
    manifest = json.loads(path.read_text())
    assert (done.returncode, manifest["nodeforge_manifest"], len(manifest["files"])) == (0, 1, 8)
    assert regenerate(path, tmp_path / "b") == []
    manifest["files"][0]["recipe"]["seed"] = 9
    path.write_text(json.dumps(manifest))
    done = command("generate", "-o", tmp_path / "c", "--manifest", path)
    assert done.returncode == 1 and "maze-1000-s0-doom-regular.wad: the map differs" in done.stderr


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"lines": 70_000}, "16-bit"),
        ({"lines": 99}, "from 100"),
        ({"fractions": True}, "whole-unit"),
        ({"family": "x"}, "rooms"),
    ],
)
def test_what_cannot_be_made_is_refused_with_the_reason(tmp_path, settings, reason):
    with pytest.raises(UsageError, match=reason):
        generate(tmp_path, **settings)
