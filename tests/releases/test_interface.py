"""Whatever a pinned release offered is still offered. Additions are free."""

import contextlib
import json
import shutil
from pathlib import Path
from typing import Any

import pytest

import nodeforge
from tests.releases import interface
from tests.releases.interface import RELEASES, ROOT, Json, find_breaks

# Each of these was broken on purpose, and has its upgrade step in CHANGELOG.md.
UPGRADES = {
    "/parameters/blockmap_style/default: was \"'exact'\", is 'None'",
    "/parameters/reject_padding/default: was \"'zero'\", is 'None'",
    "/flags/--blockmap-style/default: was \"'exact'\", is 'None'",
    "/flags/--reject-padding/default: was \"'zero'\", is 'None'",
}


def each_pin(section: str) -> pytest.MarkDecorator:
    """Run a test for each entry in this section of interface.json, once if releases share it."""
    cases = {}
    for release in RELEASES:
        pins = json.loads((release / "interface.json").read_text())
        for name, pinned in pins.get(section, {}).items():
            case = pytest.param(release, name, pinned, id=f"{release.name}: {name}")
            cases.setdefault(json.dumps([name, pinned]), case)

    assert cases, f"no release pins any {section}"
    return pytest.mark.parametrize(("release", "name", "pinned"), list(cases.values()))


def test_a_release_is_pinned() -> None:
    assert RELEASES


@each_pin("names")
def test_a_public_name_keeps_its_parameters_fields_and_bases(
    release: Path, name: str, pinned: Json
) -> None:
    assert name in nodeforge.__all__
    assert set(find_breaks(pinned, interface.describe_name(name))) <= UPGRADES


@each_pin("members")
def test_a_class_keeps_its_documented_members(release: Path, name: str, pinned: Json) -> None:
    example = interface.make_examples()[name]
    members = {member: interface.describe_member(example, member) for member in pinned}
    assert find_breaks(pinned, members) == []


@each_pin("examples")
def test_an_example_of_the_manual_still_runs(
    release: Path, name: str, pinned: str, tmp_path: Path
) -> None:
    shutil.copytree(ROOT / "data", tmp_path / "data")
    with contextlib.chdir(tmp_path):
        exec(compile(pinned, name, "exec"), {})


@each_pin("commands")
def test_a_command_keeps_its_flags_and_choices(release: Path, name: str, pinned: Json) -> None:
    assert set(find_breaks(pinned, interface.describe_commands()[name])) <= UPGRADES


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_options_takes_every_choice_that_build_took(release: Path) -> None:
    pins = json.loads((release / "interface.json").read_text())
    flags = pins["commands"]["nodeforge build"]["flags"]
    for field in pins["names"]["Options"]["parameters"]:
        if field == "trim":
            continue  # its flag takes any text, so a command line pins its choices

        for value in flags["--" + field.replace("_", "-")]["accepts"]:
            # Only the command line forgives capitals.
            nodeforge.Options(**{field: value.lower()})


@each_pin("zdbsp")
def test_a_zdbsp_flag_gives_the_same_file_and_formats(
    release: Path, name: str, pinned: Json, tmp_path: Path
) -> None:
    wad = Path(shutil.copy(release / "built/room.wad", tmp_path))
    folder = tmp_path / "empty"
    folder.mkdir()
    assert interface.describe_zdbsp_run(name, wad, folder) == pinned


@each_pin("statuses")
def test_a_command_keeps_its_exit_status(
    release: Path, name: str, pinned: int, tmp_path: Path
) -> None:
    result = interface.run_command(name, shutil.copytree(release, tmp_path / "copy"))
    assert result.returncode == pinned, result.stderr
    assert "Traceback" not in result.stderr  # a crash exits with 1 too


@each_pin("interrupted")
def test_an_interrupted_command_keeps_its_exit_status(
    release: Path, name: str, pinned: int, tmp_path: Path
) -> None:
    folder = shutil.copytree(release, tmp_path / "copy")
    assert interface.run_command(name, folder, interrupt=True).returncode == pinned


@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        (lambda path, output=None, *, jobs=1, extra=0: None, False),
        (lambda path, output=None, extra=0, *, more=0, jobs=1: None, False),
        (lambda path=".", output=None, *, jobs=1: None, False),
        (lambda path, output=None: None, True),
        (lambda source, output=None, *, jobs=1: None, True),
        (lambda path, extra=0, output=None, *, jobs=1: None, True),
        (lambda path, *, output=None, jobs=1: None, True),
        (lambda path, output=None, *, jobs=2: None, True),
        (lambda path, output, *, jobs=1: None, True),
        (lambda path, output=None, *, jobs=1, extra: None, True),
    ],
)
def test_only_a_change_that_breaks_a_caller_counts(changed: Any, breaks: bool) -> None:
    old = interface.describe_parameters(lambda path, output=None, *, jobs=1: None)
    assert bool(find_breaks(old, interface.describe_parameters(changed))) == breaks
