"""misc_model: where its triangles go, which shaders they get, and what a bad file costs."""

import json
import sys
import zipfile

import numpy as np
import pytest

from nodeforge.errors import FileError
from nodeforge.quake3.formats import models
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.formats.ibsp import read_entities
from nodeforge.quake3.pipeline import models as placing
from tests.support.brushes import box, compiled, entity, shell, start
from tests.support.models import (
    FLAG,
    SHADER,
    WRITERS,
    ase,
    drawn,
    md3,
    misc_model,
    obj,
    quads,
    with_models,
    write_files,
)

ORIGIN = np.array([128, 128, 32])
X, Y, Z = FLAG[0, :, :3].T
ONE_FLAG = {"models/a.obj": obj(FLAG)}


def read(folder, files):
    """Read every model among the files, in one go."""
    write_files(folder, files)
    with Game([folder]) as game:
        return models.read_models([name for name in files if name[-3:] in WRITERS], game)


def assert_is_flag(triangle, points):
    """The triangle has these points, with the flag's texture coordinates, in this order round."""
    first = np.abs(triangle["point"] - points[0]).sum(axis=1).argmin()
    triangle = np.roll(triangle, -first)
    assert triangle["point"] == pytest.approx(points, abs=1e-3)
    return triangle["texture"] % 1


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_gives_the_same_triangle(kind, tmp_path):
    name = f"models/a.{kind}"
    result = with_models(tmp_path, {name: WRITERS[kind](FLAG)}, misc_model(name))

    (triangle,), shaders = drawn(result.bsp)
    assert assert_is_flag(triangle, FLAG[0, :, :3] + ORIGIN) == pytest.approx(FLAG[0, :, 3:])
    assert shaders == [SHADER]
    assert not result.report.warnings


@pytest.mark.parametrize(
    ("keys", "axes"),
    [
        ({"angle": "90"}, (-Y, X, Z)),
        ({"angles": "90 0 0"}, (Z, Y, -X)),
        ({"angles": "0 0 90"}, (X, -Z, Y)),
        ({"angles": "90 90 90", "angle": "45"}, (Z, Y, -X)),
        ({"angles": "0 90 90"}, (Z, X, Y)),
        ({"modelscale": "2"}, (2 * X, 2 * Y, 2 * Z)),
        ({"modelscale_vec": "1 2 3", "modelscale": "9", "angle": "90"}, (-2 * Y, X, 3 * Z)),
        ({"modelscale_vec": "-1 -1 1"}, (-X, -Y, Z)),
        ({"modelscale_vec": "-2 1 1"}, (-2 * X[::-1], Y[::-1], Z[::-1])),
    ],
)
def test_a_model_is_scaled_then_turned_and_still_faces_its_normals(keys, axes, tmp_path):
    (triangle,), _ = drawn(with_models(tmp_path, ONE_FLAG, misc_model(**keys)).bsp)
    assert_is_flag(triangle, np.column_stack(axes) + ORIGIN)

    first, second, third = triangle["point"]
    facing = np.cross(third - first, second - first)
    assert triangle["normal"] @ facing == pytest.approx(np.linalg.norm(facing), rel=1e-4)


def test_a_model_in_a_pk3_is_found_in_any_case_and_read_once(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.pk3", "w") as pk3:
        pk3.writestr("Models/Flag.OBJ", obj(FLAG, "cloth", head="mtllib Sub\\Paint.MTL"))
        pk3.writestr("models/sub/paint.mtl", f"newmtl cloth\nmap_Kd {SHADER}.tga\n")

    asked = []
    read_file = Game.read
    monkeypatch.setattr(Game, "read", lambda *given: asked.append(given[1]) or read_file(*given))
    names = "models/flag.obj", "MODELS\\FLAG.obj", "/models//flag.obj"
    placed = [misc_model(name, f"{50 * n + 50} 128 32") for n, name in enumerate(names)]

    assert drawn(with_models(tmp_path, {}, *placed).bsp)[1] == [SHADER] * 3
    assert asked.count("models/flag.obj") == 1


def test_a_shader_is_named_by_the_material_or_else_by_its_image(tmp_path):
    cases = {
        "models/m/1.ase": (ase(FLAG, "textures\\a\\b.tga", "c.tga"), "textures/a/b"),
        "models/m/2.ase": (ase(FLAG, "Paint", "C:\\q3\\Textures\\a\\b.jpg"), "Textures/a/b"),
        "models/m/3.ase": (ase(FLAG, "Paint", "..\\models\\x\\b.jpg"), "models/x/b"),
        "models/m/4.ase": (ase(FLAG, "Mat\xe9riau", "D:\\art\\b.jpg"), "models/m/b"),
        "models/m/5.ase": (ase(FLAG, "bare"), "models/m/bare"),
        "models/m/6.md3": (md3((FLAG, "models/other/b.tga")), "models/other/b"),
        "models/m/7.md3": (md3((FLAG, "textures/a/b"), name=""), "textures/a/b"),
        "models/m/head_1.md3": (md3((FLAG, "")), "models/m/face"),
        "models/m/8.obj": (obj(FLAG, "paint", head="mtllib lost.mtl"), "models/m/own"),
        "models/m/no_library.obj": (obj(FLAG, head="mtllib lost.mtl"), SHADER),
        "models/m/9.obj": (obj(FLAG) + b"\nl 1 2\np 1\nf 1 2\n", SHADER),
        "models/m/10.md3": (md3((FLAG, "a/b"), (FLAG[:0], "a/none")), "a/b"),
        "models/m/11.md3": (md3((FLAG[:0], "a/none"), (FLAG, "a/b")), "a/b"),
    }
    files = {name: data for name, (data, _) in cases.items()}
    files["models/m/head_default.skin"] = b"s0,models/m/face.tga\n"
    files["models/m/8.mtl"] = b"newmtl paint\nmap_Kd own.png\n"

    found = read(tmp_path, files)
    for name, (_, shader) in cases.items():
        assert not isinstance(found[name], FileError), (name, found[name])
        assert [part.shader for part in found[name]] == [shader], name


@pytest.mark.parametrize(
    ("keys", "shaders"),
    [
        ({"_remap": "*;x/all", "_remap2": "A/ONE;x/1.tga"}, ["x/1", "x/all"]),
        ({"_remapa": "models/a/two;x/long", "_remapb": "two;x/short"}, ["models/a/one", "x/long"]),
        ({"_skin": "red"}, ["x/red"]),
        ({"skin": "2", "_remap": "blue;x/green"}, ["x/green"]),
    ],
)
def test_skins_and_remaps_change_the_shaders(keys, shaders, tmp_path):
    files = {
        "models/a.md3": md3((FLAG, "models/a/one"), (FLAG + 8, "models/a/two")),
        "models/a_red.skin": b"models/a/one,x/red\r\ntag_head,\r\n",
        "models/a.md3_2.skin": b"replace models/a/two x/blue\n",
    }
    result = with_models(tmp_path, files, misc_model("models/a.md3", **keys))
    assert sorted(drawn(result.bsp)[1]) == shaders


def test_a_shader_may_project_its_texture_on_a_model(tmp_path):
    script = b"x/ground\n{\nq3map_tcGen ivector ( 256 0 0 ) ( 0 512 0 )\n}\n"
    files = {"models/a.obj": obj(FLAG, "x/ground"), "scripts/x.shader": script}
    files["scripts/shaderlist.txt"] = b"x\n"

    (triangle,), _ = drawn(with_models(tmp_path, files, misc_model()).bsp)
    assert triangle["texture"] == pytest.approx(triangle["point"][:, :2] / (256, 512))


def test_a_model_that_targets_a_door_is_drawn_round_the_doors_origin(tmp_path):
    hinge = box((92, 92, 12), (108, 108, 28), "common/origin")
    door = entity("func_door", box((90, 90, 8), (99, 99, 16), "common/clip"), hinge, targetname="d")
    bsp = with_models(tmp_path, ONE_FLAG, door, misc_model(target="d")).bsp

    (triangle,), _ = drawn(bsp, model=1)
    assert_is_flag(triangle, FLAG[0, :, :3] + ORIGIN - (100, 100, 20))
    assert not drawn(bsp)[1]
    assert (bsp.models["box"][1, 1] >= triangle["point"]).all()


def test_the_entity_is_left_out_of_the_file_unless_it_is_asked_for(tmp_path):
    for keys, count in ({}, 0), ({"_keepModels": "1"}, 1):
        bsp = with_models(tmp_path, ONE_FLAG, misc_model(), **keys).bsp
        assert [each["classname"] for each in read_entities(bsp)].count("misc_model") == count


def test_a_model_may_poke_out_of_the_map_but_its_origin_may_not_and_it_seals_nothing(tmp_path):
    lid = quads((-200, -200, 96), (200, -200, 96), (200, 200, 96), (-200, 200, 96))
    files = {"models/a.obj": obj(lid)}
    solid = misc_model(spawnflags=2)
    assert with_models(tmp_path, files, solid).report.ok
    assert "misc_model" in with_models(tmp_path, files, misc_model(origin="900 0 0")).report.cause

    roofless = entity("worldspawn", *shell((0, 0, 0), (256, 256, 128))[:-1])
    assert "leaks" in compiled(roofless + start() + solid, game=tmp_path).report.cause


@pytest.mark.parametrize(
    ("keys", "words", "triangles"),
    [
        ({"model": "models/lost.ase"}, "models/lost.ase is left out: the game has no such", 1),
        ({"model": "models/a.lwo"}, "not an ASE, MD3 or OBJ", 1),
        ({"model": ""}, "no model key", 1),
        ({"model": "models/bad.md3"}, "models/bad.md3 is left out: it is damaged", 1),
        ({"target": "nobody"}, '"nobody" is not an entity with brushes', 1),
        ({"modelscale": "0"}, "has any area", 1),
        ({"modelscale": "1e300"}, "reaches beyond 131,072", 1),
        ({"_remap": "*;" + "x" * 64}, "over 63 characters", 1),
        ({"_remap": "wall"}, "_remap is ignored", 2),
        ({"angles": "nan 0 0"}, "angles is ignored", 2),
        ({"_frame": "3"}, "frame is ignored", 2),
        ({"_skin": "lost"}, "no models/a_lost.skin", 2),
        ({"spawnflags": "258"}, "spawnflags 256 is ignored", 2),
    ],
)
def test_a_fault_is_one_warning_that_names_the_entity(keys, words, triangles, tmp_path):
    files = ONE_FLAG | {"models/bad.md3": md3((FLAG, SHADER))[:200]}
    result = with_models(tmp_path, files, misc_model(origin="64 64 64"), misc_model(**keys))

    (warning,) = result.report.warnings
    assert "entity 3 (misc_model)" in warning and words in warning
    assert len(drawn(result.bsp)[1]) == triangles


def test_without_the_extra_one_warning_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "assimp_py", None)
    result = with_models(tmp_path, ONE_FLAG, misc_model(), misc_model())

    (warning,) = result.report.warnings
    assert "2 misc_models" in warning and 'pip install "nodeforge[quake3]"' in warning
    assert not drawn(result.bsp)[1]


def test_too_many_triangles_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(placing, "_MAX_TRIANGLES", 2)
    assert "over 2 triangles" in with_models(tmp_path, ONE_FLAG, misc_model() * 3).report.cause


@pytest.mark.parametrize("kind", WRITERS)
def test_no_cut_or_garbled_file_harms_the_compiler_or_the_next_file(kind, tmp_path):
    whole = WRITERS[kind](np.concatenate([FLAG, FLAG + 8]))
    random = np.random.default_rng(1)
    files = {f"cut{size}.{kind}": whole[:size] for size in range(0, len(whole) - 2, 31)}
    for number in range(25):
        garbled = np.frombuffer(whole, np.uint8).copy()
        garbled[random.integers(len(whole), size=4)] = random.choice(list(b"09-{}\0\x7f\xff"), 4)
        files[f"garbled{number}.{kind}"] = garbled.tobytes()

    found = read(tmp_path, files | {f"whole.{kind}": whole})
    assert sum(len(part.corners) for part in found[f"whole.{kind}"]) == 2
    for name, model in found.items():
        if isinstance(model, FileError):
            assert str(model).startswith("it is damaged (") and str(model).isprintable()
        else:
            assert kind == "obj" or "cut" not in name  # an OBJ does not mark its end
            assert all(np.isfinite(part.vertices.point[part.corners]).all() for part in model)


@pytest.mark.parametrize("end", ["os.abort()", "time.sleep(600)"])
def test_a_file_that_kills_or_hangs_the_reader_costs_only_itself(end, tmp_path, monkeypatch):
    # This stands in for the library, which it calls for every file but the marked one.
    wrapper = f"""if True:
        import os, sys, time
        sys.path.remove(os.path.dirname(__file__))
        del sys.modules["assimp_py"]
        import assimp_py
        real = assimp_py.import_file
        assimp_py.import_file = lambda f, steps: {end} if "#!" in open(f).read() else real(f, steps)
    """
    write_files(tmp_path, {"library/assimp_py.py": wrapper.encode()})
    monkeypatch.syspath_prepend(tmp_path / "library")
    monkeypatch.setattr(models, "_SECONDS", 1.5)

    found = read(tmp_path, {"1.obj": obj(FLAG), "2.obj": obj(FLAG, head="#!"), "3.obj": obj(FLAG)})
    assert "crashed or hung" in str(found["2.obj"])
    assert len(found["1.obj"]) == len(found["3.obj"]) == 1


def test_no_name_in_a_map_or_model_leads_out_of_the_game(tmp_path):
    library = tmp_path / "outside.mtl"
    outside = {"outside.mtl": b"newmtl paint\nmap_Kd x/outside.tga\n", "outside.obj": obj(FLAG)}
    write_files(tmp_path, outside)

    climbing = "../" * 12 + str(library)
    heads = [f"mtllib {library}", "mtllib ../outside.mtl", f"mtllib {climbing}"]
    heads += [f"mtl\\\nlib {climbing}", f"#\fmtllib {climbing}", f"#\0mtllib {climbing}"]
    files = {f"{n}.obj": obj(FLAG, "paint", head) for n, head in enumerate(heads)}
    found = read(tmp_path / "game", files)

    assert [part.shader for model in found.values() for part in model] == ["paint"] * len(heads)

    placed = misc_model("../outside.obj"), misc_model(tmp_path / "outside.obj")
    result = with_models(tmp_path / "game", {}, *placed)
    assert ["no such file" in warning for warning in result.report.warnings] == [True, True]


def test_another_format_under_a_models_suffix_is_not_read(tmp_path):
    """glTF, for one, names other files."""
    write_files(tmp_path, {"outside.bin": FLAG[0, :, :3].astype("<f4").tobytes()})
    scene = {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": "../" * 12 + str(tmp_path / "outside.bin"), "byteLength": 36}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "nodes": [{"mesh": 0}],
        "scenes": [{"nodes": [0]}],
        "scene": 0,
    }
    found = read(tmp_path / "game", {f"a.{kind}": json.dumps(scene).encode() for kind in WRITERS})
    assert [type(model) for model in found.values()] == [FileError] * 3
