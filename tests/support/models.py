"""Small ASE, MD3 and OBJ files, written from a few numbers.

A mesh is a list of triangles. Each has three corners (x, y, z, s, t), clockwise from the front,
in the game's own axes and with t running down the image.
"""

import struct

import numpy as np

from nodeforge.core.arrays import runs
from tests.support.brushes import GAME, WALL, compiled, entity, room

SHADER = f"textures/{WALL}"

# No two axes, and no two corners, can be mistaken for each other.
FLAG = np.array([[(1, 2, 3, 0.125, 0.25), (4, 30, 9, 0.5, 0.75), (20, 5, 7, 0.875, 0.375)]])


def quads(*corners):
    """Two triangles for each four points, which are clockwise."""
    points = np.array(corners, float).reshape(-1, 4, 3)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3)
    return np.concatenate([points, points[..., :2] / 64], axis=2)


def ase(mesh, material=SHADER, image=""):
    corners = mesh[:, ::-1].reshape(-1, 5)
    faces = [(n, 3 * n, 3 * n + 1, 3 * n + 2) for n in range(len(mesh))]
    lines = [
        "*3DSMAX_ASCIIEXPORT 200",
        "*MATERIAL_LIST {\n*MATERIAL_COUNT 1\n*MATERIAL 0 {",
        f'*MATERIAL_NAME "{material}"',
        f'*MAP_DIFFUSE {{\n*MAP_CLASS "Bitmap"\n*BITMAP "{image}"\n}}' if image else "",
        '}\n}\n*GEOMOBJECT {\n*NODE_NAME "thing"\n*MESH {',
        f"*MESH_NUMVERTEX {len(corners)}\n*MESH_NUMFACES {len(faces)}\n*MESH_VERTEX_LIST {{",
        *(f"*MESH_VERTEX {n} {x} {y} {z}" for n, (x, y, z, _, _) in enumerate(corners)),
        "}\n*MESH_FACE_LIST {",
        *("*MESH_FACE {}: A: {} B: {} C: {} *MESH_MTLID 0".format(*face) for face in faces),
        f"}}\n*MESH_NUMTVERTEX {len(corners)}\n*MESH_TVERTLIST {{",
        *(f"*MESH_TVERT {n} {s} {1 - t} 0" for n, (*_, s, t) in enumerate(corners)),
        f"}}\n*MESH_NUMTVFACES {len(faces)}\n*MESH_TFACELIST {{",
        *("*MESH_TFACE {} {} {} {}".format(*face) for face in faces),
        "}\n}\n*MATERIAL_REF 0\n}\n",
    ]
    return "\n".join(lines).encode("latin-1")


def obj(mesh, material=SHADER, head=""):
    """As modellers export it, with y up."""
    corners = mesh[:, ::-1].reshape(-1, 5)
    lines = [
        head,
        *(f"v {x} {z} {-y}\nvt {s} {1 - t}" for x, y, z, s, t in corners),
        f"usemtl {material}",
        *(f"f {n}/{n} {n + 1}/{n + 1} {n + 2}/{n + 2}" for n in range(1, len(corners), 3)),
    ]
    return "\n".join(lines).encode("latin-1")


def md3(*surfaces, name="models/a.md3"):
    """Each surface is a mesh and its shader. Their names are s0, s1 and so on."""
    body = b""
    for number, (mesh, shader) in enumerate(surfaces):
        corners = mesh.reshape(-1, 5)
        blocks = [
            np.arange(len(corners), dtype="<i4").tobytes(),
            struct.pack("<64si", shader.encode("latin-1"), 0),
            corners[:, 3:].astype("<f4").tobytes(),
            np.pad(64 * corners[:, :3], ((0, 0), (0, 1))).astype("<i2").tobytes(),
        ]
        offsets = np.cumsum([108, *map(len, blocks)])
        counts = 0, 1, 1, len(corners), len(mesh)
        body += struct.pack("<4s64s10i", b"IDP3", b"s%d" % number, *counts, *offsets)
        body += b"".join(blocks)

    counts = 0, 1, 0, len(surfaces), 0
    offsets = 108, 164, 164, 164 + len(body)
    header = struct.pack("<4si64s9i", b"IDP3", 15, name.encode(), *counts, *offsets)
    return header + bytes(56) + body


WRITERS = {"ase": ase, "obj": obj, "md3": lambda mesh, shader=SHADER: md3((mesh, shader))}


def misc_model(model="models/a.obj", origin="128 128 32", **keys):
    return entity("misc_model", model=model, origin=origin, **keys)


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def with_models(folder, files, *entities, **keys):
    """Compile a room with these entities, in a game that has these files too."""
    write_files(folder, files)
    return compiled(room(others="".join(entities), **keys), game=[folder, GAME], vis="none")


def drawn(bsp, model=0):
    """Return the vertices and shaders of the triangles that are not on the room's walls."""
    first, count = bsp.models["surfaces"][model]
    surfaces = bsp.surfaces[first : first + count]
    counts = surfaces["indices"][:, 1]
    indices = bsp.indices[runs(*surfaces["indices"].T)]
    vertices = bsp.vertices[indices + np.repeat(surfaces["vertices"][:, 0], counts)].reshape(-1, 3)
    names = np.repeat(bsp.shaders["name"][surfaces["shader"]], counts // 3)

    points = vertices["point"]
    on_wall = ((points == 0).all(axis=1) | (points == (256, 256, 128)).all(axis=1)).any(axis=1)
    return vertices[~on_wall], [name.decode("latin-1") for name in names[~on_wall]]
