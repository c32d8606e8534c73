"""Several maps in one run."""

import json
import os
import shutil
from pathlib import Path

import pytest

import nodeforge
from nodeforge import UsageError, build_quake3
from nodeforge.cli.main import main
from tests.quake3.bsp.test_space import with_gap
from tests.support.brushes import GAME, box, compiled, from_plan, room
from tests.support.models import FLAG, misc_model, obj, write_files
from tests.support.shaders import tga

MAPS = {
    "a.map": room(box((64, 64, 0), (96, 96, 32), "odd/a")),
    "deep/B é.MAP": room(others=misc_model()),
    "broken.map": room()[:200],
    "leaky.map": with_gap(8),
}


@pytest.fixture(autouse=True)
def game(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(GAME / "scripts", "game/scripts")
    write_files(Path("game/maps"), {name: text.encode() for name, text in MAPS.items()})
    write_files(Path("game"), {"maps/notes.txt": b"", "models/a.obj": obj(FLAG)})


def outputs(folder="out"):
    paths = [path for path in Path(folder).rglob("[!.]*") if path.is_file()]
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def run(**options):
    """Compile the folder, and return the names of the maps that were compiled afresh."""
    report = build_quake3("game/maps", "out", game="game", jobs=1, **options)
    built = [file for file in report.files if file.status == "built" and not file.resumed]
    return [Path(file.path).stem for file in built]


def test_a_bad_map_costs_only_itself_and_each_gets_a_row(capsys):
    arguments = ["quake3", "game/maps", "-o", "out", "--game", "game", "--report", "r.jsonl"]
    assert main(arguments) == 1

    made = [f"{name}.{suffix}" for name in ("a", "deep/B é") for suffix in ("bsp", "prt", "srf")]
    assert outputs() == [*made, "leaky.lin"]
    assert Path("out/a.bsp").read_bytes() == compiled(MAPS["a.map"]).files[".bsp"]

    said = capsys.readouterr()
    assert "broken.map: line " in said.err and "leaky.map: it leaks" in said.err
    assert "2 maps failed, 2 maps built" in said.out

    rows = [json.loads(line) for line in Path("r.jsonl").read_text().splitlines()]
    maps = {row["map"]: row for row in rows}
    assert {name: row["status"] for name, row in maps.items()} == {
        "a": "built",
        "B é": "built",
        "broken": "failed",
        "leaky": "failed",
    }
    assert maps["a"]["after"]["surfaces"] == 11 and maps["leaky"]["after"]["leak"]


@pytest.mark.parametrize(
    ("changes", "again"),
    [
        ({}, []),
        ({"game/maps/a.map": room().encode()}, ["a"]),
        ({"game/textures/odd/a.tga": tga(8, 8)}, ["a"]),
        ({"game/models/a.obj": obj(2 * FLAG)}, ["B é"]),
        ({"game/scripts/more.shader": b"textures/odd/a { }"}, ["a", "B é"]),
        ({"game/z.pk3": b"PK\5\6" + bytes(18)}, ["a", "B é"]),
        ({"out/a.bsp": b"spoiled"}, ["a"]),
        ({"out/a.prt": b"spoiled"}, ["a"]),
    ],
    ids=["nothing", "map", "new image", "model", "new script", "new pk3", "bsp", "prt"],
)
def test_a_second_run_compiles_only_what_a_change_bears_on(changes, again):
    assert run() == ["a", "B é"]
    write_files(Path(), changes)
    assert run() == again


def test_other_options_compile_everything_again():
    run()
    assert run(allow_leak=True) == ["a", "B é", "leaky"]
    assert run(allow_leak=True) == []
    assert {"leaky.bsp", "leaky.lin"} <= set(outputs()) and nodeforge.check("out").ok


def test_a_map_that_takes_too_long_is_stopped_and_keeps_its_old_output():
    plan = " ".join(
        ["".join(".#"[x % 3 == 1 and y % 3 == 1] for x in range(48)) for y in range(48)]
    )
    Path("game/maps/slow.map").write_text(from_plan(plan, _blocksize=64))
    write_files(Path("out"), {"slow.bsp": b"old"})

    report = build_quake3("game/maps/slow.map", "out/", timeout=0.001)

    assert "--timeout" in report.files[0].maps[0].cause
    assert outputs() == ["slow.bsp"]
    assert Path("out/slow.bsp").read_bytes() == b"old"


def test_each_map_may_have_a_mesh():
    run(mesh=".obj")
    assert {"a.obj", "a.mtl", "deep/B é.obj", "deep/B%20é.mtl"} <= set(outputs())

    run(mesh="meshes")
    assert outputs("meshes") == ["a.glb", "deep/B é.glb"]

    assert main(["quake3", "game/maps/a.map", "-o", "one.bsp", "--mesh", "world.gltf"]) == 0
    assert json.loads(Path("world.gltf").read_text())["meshes"]


def test_the_page_has_the_figures_of_quake_3():
    run(report="r.html")
    assert 'data-command="quake3"' in Path("r.html").read_text()


@pytest.mark.parametrize(
    ("inputs", "output", "options"),
    [
        ("game/maps", "out.bsp", {}),
        ("game/maps", "out", {"mesh": "all.glb"}),
        ("game/maps/a.map", "a.bsp", {"mesh": "a.stl"}),
        ("game/maps/a.map", "a.bsp", {"report": "a.prt"}),
        ("game/maps/a.map", "a.bsp", {"report": "game/maps/a.map"}),
        (["game/maps/a.map", "game/other/a.map"], "out", {}),
    ],
)
def test_outputs_that_cannot_work_are_refused_before_any_is_written(inputs, output, options):
    write_files(Path("game/other"), {"a.map": room().encode()})
    with pytest.raises(UsageError):
        build_quake3(inputs, output, **options)
    assert os.listdir() == ["game"]
