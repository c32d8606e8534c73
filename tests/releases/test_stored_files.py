"""Files that a pinned release wrote still open, and today's files still suit its readers.

Built bytes, figures and wording may change from one release to the next, so none is compared.
"""

import dataclasses
import json
import shutil
from pathlib import Path
from typing import Any

import pytest

import nodeforge
from tests.releases.interface import RELEASES, Json, find_breaks, run_command

STATE = "built/.nodeforge-state.jsonl"


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def release(request: pytest.FixtureRequest) -> Path:
    return request.param


@pytest.fixture
def old(release: Path, tmp_path: Path) -> Path:
    """A copy of the release's files, for a test to change."""
    return shutil.copytree(release, tmp_path / "old")


@pytest.fixture(scope="module")
def today(release: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A folder in which today's code has built the release's inputs, by the same command."""
    folder = tmp_path_factory.mktemp("today")
    shutil.copytree(release / "maps", folder / "maps")
    result = run_command(command_that_made(release, "report.jsonl"), folder)
    assert (folder / "report.jsonl").exists(), result.stderr
    return folder


def command_that_made(release: Path, name: str) -> str:
    return read_json(release / "interface.json")["made_by"][name]


def read_json(path: Path) -> Json:
    return json.loads(path.read_text())


def read_rows(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def read_records(folder: Path) -> dict[str, Json]:
    """Return the records of a resume state by path. Its first line is the version."""
    return {record["path"]: record for record in read_rows(folder / STATE)[1:]}


def list_types(value: Any, where: str = "") -> set[str]:
    """Return every path into a JSON value with its type, such as `/files[]/path: str`."""
    types = {f"{where}: {type(value).__name__}"}
    if isinstance(value, dict):
        for key, item in value.items():
            types |= list_types(item, f"{where}/{key}")
    elif isinstance(value, list):
        for item in value:
            types |= list_types(item, f"{where}[]")
    return types


def test_an_old_run_is_carried_on(old: Path) -> None:
    recorded = read_records(old)

    report = nodeforge.build(old / "maps", old / "built", jobs=1)

    statuses = {Path(file.path): file.status for file in report.files}
    for name, record in recorded.items():
        assert statuses[old / "maps" / name] == record["reports"][0]["status"]
    assert read_records(old).keys() == recorded.keys()


def test_an_old_state_keeps_the_records_of_files_that_are_not_built_again(old: Path) -> None:
    untouched = read_records(old)
    del untouched["room.wad"]
    shutil.copy(old / "maps/room.wad", old / "maps/new.wad")

    # Other options replace room.wad's record, so the state is rewritten from what was read.
    inputs = [old / "maps/room.wad", old / "maps/new.wad"]
    report = nodeforge.build(inputs, old / "built", options=nodeforge.Options(nodes="xnod"))

    assert report.ok
    assert not any(file.resumed for file in report.files)
    assert find_breaks(untouched, read_records(old)) == []
    paths = [record["path"] for record in read_rows(old / STATE)[1:]]
    assert sorted(paths) == sorted([*untouched, "room.wad", "new.wad"])


def test_every_record_of_an_old_state_is_read_back_whole(old: Path, today: Path) -> None:
    # A record is reused only by the very code that wrote it, so give each today's fingerprint.
    header, *records = read_rows(old / STATE)
    for record in records:
        record["settings"] = read_records(today)[record["path"]]["settings"]
    (old / STATE).write_text("".join(json.dumps(row) + "\n" for row in [header, *records]))

    result = run_command("nodeforge build maps -o built --report resumed.jsonl", old)

    resumed = rows_by_map(old / "resumed.jsonl")
    expected = {
        name: row | {"resumed": True} for name, row in rows_by_map(old / "report.jsonl").items()
    }
    assert find_breaks(expected, resumed) == [], result.stderr


def rows_by_map(report: Path) -> dict[str, Json]:
    return {f"{row['file']} {row['map']}": row for row in read_rows(report)}


def test_a_report_keeps_its_rows_keys_and_types(release: Path, today: Path) -> None:
    old_rows = rows_by_map(release / "report.jsonl")
    new_rows = rows_by_map(today / "report.jsonl")

    assert new_rows.keys() == old_rows.keys()
    for name, old_row in old_rows.items():
        assert list_types(old_row) - list_types(new_rows[name]) == set(), name
        for key in ("schema", "status", "map_format", "lines", "sectors", "input_sha256"):
            assert new_rows[name][key] == old_row[key], name


def test_check_json_keeps_its_keys_types_and_verdicts(old: Path) -> None:
    pinned = read_json(old / "check.json")

    printed = json.loads(run_command(command_that_made(old, "check.json"), old).stdout)

    assert list_types(pinned) - list_types(printed) == set()
    assert (printed["schema"], printed["ok"]) == (pinned["schema"], pinned["ok"])
    assert list_findings(pinned) - list_findings(printed) == set()


def list_findings(document: Json) -> set[tuple[str, ...]]:
    return {
        (file["path"], each["name"], finding["severity"], finding["code"])
        for file in document["files"]
        for each in file["maps"]
        for finding in each["findings"]
    }


def test_old_check_json_loads_into_the_public_classes(release: Path) -> None:
    for file in read_json(release / "check.json")["files"]:
        maps = []
        for each in file["maps"]:
            findings = [nodeforge.Finding(**finding) for finding in each["findings"]]
            maps.append(nodeforge.MapCheck(**each | {"findings": findings}))
        loaded = nodeforge.FileCheck(**file | {"maps": maps})

        assert list_types(file) <= list_types(dataclasses.asdict(loaded))


@pytest.mark.parametrize(
    "release",
    [release for release in RELEASES if (release / "bench.json").exists()],
    ids=lambda release: release.name,
)
def test_bench_json_keeps_its_keys_types_and_outcomes(old: Path) -> None:
    pinned = read_json(old / "bench.json")

    printed = json.loads(run_command(command_that_made(old, "bench.json"), old).stdout)

    assert list_types(pinned) - list_types(printed) == set()
    assert printed["nodeforge_bench"] == pinned["nodeforge_bench"]
    assert list_outcomes(printed) == list_outcomes(pinned)


def list_outcomes(document: Json) -> list[tuple[str, str]]:
    return [
        (file["path"], result["outcome"])
        for file in document["files"]
        for result in file["results"]
    ]


def entries_by_file(manifest: Path) -> dict[str, Json]:
    return {entry["file"]: entry for entry in read_json(manifest)["files"]}


def test_an_old_manifest_can_be_added_to(old: Path) -> None:
    before = entries_by_file(old / "manifest.json")

    nodeforge.generate(old, lines=100, seed=99, build=False)

    after = entries_by_file(old / "manifest.json")
    assert find_breaks(before, after) == []
    assert len(after) == len(before) + 1


def test_an_old_manifest_regenerates_the_same_bare_maps(old: Path, tmp_path: Path) -> None:
    corpus = tmp_path / "corpus"

    differences = nodeforge.regenerate(old / "manifest.json", corpus)

    before = entries_by_file(old / "manifest.json")
    after = entries_by_file(corpus / "manifest.json")
    for name, entry in before.items():
        assert (corpus / name).is_file()
        assert after[name]["source_sha256"] == entry["source_sha256"], name
        assert list_types(entry) - list_types(after[name]) == set(), name

    # Only a built file may differ, and each that does is named once.
    changed = [name for name in before if after[name]["sha256"] != before[name]["sha256"]]
    assert all(before[name]["recipe"]["nodes"] for name in changed)
    assert len(differences) == len(changed)
