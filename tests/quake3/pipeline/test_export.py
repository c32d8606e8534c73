"""The drawn world as a mesh file, read back."""

import importlib.util
import json
from pathlib import Path

import numpy as np
import pytest
import trimesh

from nodeforge.errors import MapError, UsageError
from nodeforge.quake3.pipeline.export import drawn_meshes, mesh_files
from tests.support.brushes import WALL, box, compiled, entity, patch, room

FORMATS = ["glb", "gltf", "obj"]
CAULK = "common/caulk"

# A ridge that runs along y and faces up. Its control points rise 64 units, so its top rises 32.
RIDGE = [[(x, y, z) for y in (64, 96, 128)] for x, z in ((64, 8), (96, 72), (128, 8))]


def exported(text, folder, suffix):
    """Write a map's mesh, and return what trimesh reads back, by material."""
    target = folder / f"my map#1.{suffix}"
    for name, data in mesh_files(compiled(text, vis="none").bsp, target).items():
        (folder / name).write_bytes(data)

    parts = trimesh.load_scene(target, process=False).geometry.values()
    return {part.visual.material.name: part for part in parts}


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_room_faces_inwards_with_y_up(tmp_path, suffix):
    (walls,) = exported(room(size=(256, 192, 128)), tmp_path, suffix).values()

    assert walls.bounds.tolist() == [[0, 0, -192], [256, 128, 0]]
    assert walls.volume == pytest.approx(-256 * 192 * 128)
    assert np.allclose(walls.vertex_normals[walls.faces], walls.face_normals[:, None])


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_patch_is_curved_and_keeps_its_texture(tmp_path, suffix):
    ridge = exported(room(patch(RIDGE, "odd/ridge")), tmp_path, suffix)["textures/odd/ridge"]
    x, up, south = ridge.vertices.T

    assert len(ridge.faces) == 16
    assert np.allclose(up, 40 - (x - 96) ** 2 / 32)
    assert (ridge.face_normals[:, 1] > 0).all()
    assert (np.sum(ridge.vertex_normals[ridge.faces[:, 0]] * ridge.face_normals, 1) > 0.9).all()

    # trimesh gives the second coordinate from the image's bottom, whatever the format.
    s, t = (x - 64) / 32, (-south - 64) / 32
    assert np.allclose(ridge.visual.uv, np.column_stack([s, 1 - t]))


@pytest.mark.parametrize(
    ("corner", "triangles"), [((128, 128, 8), 2), ((128, 128, 40), 128)], ids=["flat", "saddle"]
)
def test_a_patch_of_straight_lines_is_cut_only_if_it_twists(corner, triangles):
    ends = np.array([[(64, 64, 8), (64, 128, 8)], [(128, 64, 8), corner]])
    halves = np.array([(1, 0), (0.5, 0.5), (0, 1)])
    grid = np.einsum("ia,jb,abk->ijk", halves, halves, ends)

    plain = drawn_meshes(compiled(room(), vis="none").bsp)
    both = drawn_meshes(compiled(room(patch(grid)), vis="none").bsp)

    assert len(both.triangles.shader) - len(plain.triangles.shader) == triangles


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_normals_are_the_map_s_own(tmp_path, suffix):
    text = room(patch(RIDGE, "odd/ridge"))
    ridge = exported(text, tmp_path, suffix)["textures/odd/ridge"]
    bsp = compiled(text, vis="none").bsp
    x, y, z = bsp.vertices["normal"][bsp.vertices["point"][:, 2] == 8][0]

    first = np.flatnonzero((ridge.vertices == (64, 8, -64)).all(axis=1))[0]
    assert ridge.vertex_normals[first] == pytest.approx([x, z, -y], abs=1e-5)


def test_a_submodel_stands_at_its_origin_and_nodraw_is_left_out(tmp_path):
    door = entity(
        "func_door",
        box((100, 100, 0), (116, 164, 96), "odd/door"),
        box((92, 92, 0), (108, 108, 16), "common/origin"),
        patch(RIDGE, "odd/ridge"),
    )

    parts = exported(room(patch(RIDGE, CAULK), others=door), tmp_path, "glb")

    assert set(parts) == {f"textures/{name}" for name in (WALL, "odd/door", "odd/ridge")}
    assert parts["textures/odd/door"].bounds.tolist() == [[100, 0, -164], [116, 96, -100]]
    assert parts["textures/odd/ridge"].bounds.tolist() == [[64, 8, -128], [128, 40, -64]]


ODD_NAMES = {
    b"a b": "a%20b",
    b"a%20b": "a%2520b",
    b"#x\nf 1 2 3\\": "%23x%0Af%201%202%203%5C",
    b'"{0}</b>': "%22{0}</b>",
    b"world": "world",
    "café".encode(): "café",
    "señor\x85".encode("latin-1"): "se%5Cxf1or%5Cx85",
}


def with_odd_names():
    pillars = [box((32 * n + 8, 96, 8), (32 * n + 24, 112, 24), f"odd/{n}") for n in range(6)]
    bsp = compiled(room(*pillars), vis="none").bsp
    shaders = bsp.shaders.copy()
    shaders["name"] = list(ODD_NAMES)
    return bsp._replace(shaders=shaders)


def test_gltf_keeps_any_name_and_is_one_file():
    (data,) = mesh_files(with_odd_names(), Path("a.gltf")).values()

    names = {material["name"] for material in json.loads(data)["materials"]}
    assert names == {"a b", "a%20b", "#x\nf 1 2 3\\", '"{0}</b>', "world", "café", r"se\xf1or\x85"}


def test_obj_escapes_what_would_break_a_line():
    files = mesh_files(with_odd_names(), Path("a b.OBJ"))
    lines = [line.split() for data in files.values() for line in data.decode().splitlines()]

    def named_by(keyword):
        return sorted(" ".join(line[1:]) for line in lines if line[:1] == [keyword])

    assert list(files) == ["a b.OBJ", "a%20b.mtl"]
    assert named_by("mtllib") == ["a%20b.mtl"]
    assert named_by("usemtl") == named_by("newmtl") == sorted(ODD_NAMES.values())
    assert len(named_by("f")) == 7 * 12


def test_what_cannot_be_written_is_refused(monkeypatch):
    bsp = compiled(room(), vis="none").bsp
    unseen = compiled(room().replace(WALL, CAULK), vis="none").bsp

    with pytest.raises(UsageError, match=r"\.glb, \.gltf or \.obj"):
        mesh_files(bsp, Path("a.stl"))
    with pytest.raises(MapError, match="draws nothing"):
        mesh_files(unseen, Path("a.glb"))

    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"pip install .*\[quake3\]"):
        mesh_files(bsp, Path("a.glb"))
