"""A recipe gives the bare map that it gave in release df8caf7.

That release made the hashes in df8caf7.json, by the call in the first test. Never renew them.
"""

import json
from pathlib import Path

import pytest

from nodeforge import generate, regenerate

HASHES = json.loads(Path(__file__).with_name("df8caf7.json").read_text())
OLD_MANIFEST = Path(__file__).parents[1] / "releases/df8caf7/manifest.json"


@pytest.mark.parametrize("case", HASHES)
def test_every_family_and_format_gives_the_same_bare_maps(tmp_path, case):
    family, kind = case.split()

    manifest = generate(
        tmp_path,
        family=family,
        lines=[150, 2500],
        seed=3,
        format=kind.replace("fractions", "udmf"),
        fractions=kind == "fractions",
        build=False,
    )

    assert [entry["source_sha256"][:16] for entry in manifest["files"]] == HASHES[case]


def test_other_built_lumps_are_told_from_another_map(tmp_path):
    manifest = json.loads(OLD_MANIFEST.read_text())
    rebuilt, redrawn = [entry for entry in manifest["files"] if entry["recipe"]["nodes"]]

    # Today's builder may happen to give the release's bytes, so make sure that it does not.
    rebuilt["sha256"] = "0" * 64
    redrawn["recipe"]["seed"] += 1
    (tmp_path / "old.json").write_text(json.dumps(manifest))

    assert regenerate(tmp_path / "old.json", tmp_path / "new") == [
        f"{rebuilt['file']}: the map is the same, but its built lumps differ.",
        f"{redrawn['file']}: the map differs.",
    ]
