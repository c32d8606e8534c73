"""Wrong values in a manifest, the names of files, and making them in several processes."""

import json
import re

import pytest

from nodeforge import generate, regenerate
from nodeforge.errors import NodeforgeError
from nodeforge.generator import corpus
from tests.support.wads import command


@pytest.mark.parametrize("wrong", [[1], {"a": 1}, 1.5, "?", -1, None, True])
def test_a_wrong_value_is_named_by_its_key(tmp_path, wrong):
    text = json.dumps(generate(tmp_path, lines=100, build=False))
    keys = ["family", "lines", "format", "reject", "surplus"]
    keys += ["seed"] * (wrong != -1) + ["nodes"] * (wrong is not None)

    for key in keys:
        manifest = json.loads(text)
        manifest["files"][0]["recipe"][key] = wrong
        (tmp_path / "m.json").write_text(json.dumps(manifest))
        with pytest.raises(NodeforgeError, match=rf"m\.json: files\[0\]\.recipe.*{key}"):
            regenerate(tmp_path / "m.json", tmp_path / "out")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{\n"nodeforge_manifest": 1,\n"files": [,]}', "line 3"),
        ('{"nodeforge_manifest": "1"}', "nodeforge_manifest must be an integer"),
        ('{"nodeforge_manifest": 1}', "files is missing"),
        ('{"nodeforge_manifest": 1, "files": [3]}', "files[0] must be an object"),
        ('{"nodeforge_manifest": 1, "files": [{"file": [1]}]}', "files[0].file must be text"),
        pytest.param("[" * 100_000, "not a corpus manifest", id="deep"),
    ],
)
def test_a_damaged_manifest_says_where(tmp_path, text, message):
    (tmp_path / "m.json").write_text(text)
    with pytest.raises(NodeforgeError, match=re.escape(message)):
        regenerate(tmp_path / "m.json", tmp_path / "out")


def test_recipes_that_differ_only_in_reject_get_a_file_each(tmp_path):
    for reject in ("full", "empty", "empty", "full"):
        files = generate(tmp_path / "a", lines=100, reject=reject)["files"]

    names = ["rooms-100-s0-doom.wad", "rooms-100-s0-doom-reject-empty.wad"]
    assert [each["file"] for each in files] == names
    assert files[0]["sha256"] != files[1]["sha256"]
    assert regenerate(tmp_path / "a/manifest.json", tmp_path / "b") == []
    assert {path.name for path in (tmp_path / "b").glob("*.wad")} == set(names)


def test_workers_make_the_same_corpus_and_print_nothing(tmp_path):
    generate(tmp_path / "a", lines=4000, count=8, jobs=1)
    assert corpus.most_processes([4000] * 8) == 2

    done = command("generate", "-o", tmp_path / "b", "--lines", 4000, "--count", 8, "--jobs", 2)

    assert (done.returncode, done.stderr) == (0, "")
    for path in (tmp_path / "a").iterdir():
        assert (tmp_path / "b" / path.name).read_bytes() == path.read_bytes()
