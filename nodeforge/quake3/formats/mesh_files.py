"""Triangles as a glTF or OBJ file, which trimesh writes.

Both formats differ from Quake 3 in the same two ways. Y is up, and a triangle's corners run
anticlockwise as seen from the front.
"""

import base64
import functools
import importlib.util
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from nodeforge.core.arrays import Bytes, Floats, Indices
from nodeforge.errors import MapError, UsageError
from nodeforge.quake3.model.meshes import IMAGE_COLUMNS, LIGHT_COLUMNS, Meshes, Vertices

MESH_SUFFIXES = (".glb", ".gltf", ".obj")

# In OBJ a space ends a name, # starts a comment and a backslash joins two lines.
_BREAKS_OBJ = re.compile(r'[\s\x00-\x1f\x7f#\\"%]')

_OBJ_DECIMALS = 6
_COLOUR_STRIDE = 0x9E3779  # odd, so that its multiples give every 24-bit colour once

_UNLIT = "KHR_materials_unlit"  # so that a viewer adds no light of its own
_LINEAR = ((np.arange(256) / 255) ** 2.2).round(5).astype(np.float32)  # as glTF's colours are


def require_mesh_format(target: Path) -> None:
    """Refuse a mesh file that could not be written, before any time is spent on the map."""
    if target.suffix.lower() not in MESH_SUFFIXES:
        raise UsageError("the mesh's name must end in .glb, .gltf or .obj.")
    if not importlib.util.find_spec("trimesh"):
        raise UsageError('--mesh needs trimesh. Run pip install "nodeforge[quake3]".')


def files_of_mesh(target: Path) -> list[Path]:
    """Name the files that `write_mesh` makes."""
    if target.suffix.lower() != ".obj":
        return [target]
    return [target, target.with_name(_library_name(target))]


def write_mesh(
    meshes: Meshes, names: Sequence[str], target: Path, light: Bytes | None
) -> dict[str, bytes]:
    """Return the file's bytes by its name, and those of an OBJ's .mtl, which goes beside it.

    There is one object for each shader, whose material has the shader's name from `names`.
    A glTF shows the image `light` times the vertices' colours, if there is one.
    """
    require_mesh_format(target)
    if not len(meshes.triangles.shader):
        raise MapError(
            "it draws nothing, so there is no mesh to write. Leave out --mesh.", "empty-mesh"
        )

    import trimesh
    from trimesh.exchange import gltf, obj

    suffix = target.suffix.lower()
    add_light = None
    if light is not None and suffix != ".obj":
        add_light = functools.partial(_add_light, light)

    scene = trimesh.Scene()
    for shader in np.unique(meshes.triangles.shader).tolist():
        name = _escaped(names[shader]) if suffix == ".obj" else names[shader]
        corners = meshes.triangles.corners[meshes.triangles.shader == shader]
        part = _part(meshes.vertices, corners, _material(name, shader), is_lit=bool(add_light))

        # A node is named by number, since a shader might have the name of the scene's root.
        scene.add_geometry(part, geom_name=name, node_name=f"shader_{shader}")

    if suffix == ".glb":
        return {
            target.name: gltf.export_glb(scene, include_normals=True, tree_postprocessor=add_light)
        }

    if suffix == ".gltf":
        files = gltf.export_gltf(
            scene,
            include_normals=True,
            merge_buffers=True,
            embed_buffers=True,
            tree_postprocessor=add_light,
        )
        return {target.name: files["model.gltf"]}

    # The writer would work on copies of the parts, which lose their normals.
    scene.dump = lambda: list(scene.geometry.values())
    text, libraries = obj.export_obj(
        scene,
        include_normals=True,
        return_texture=True,
        digits=_OBJ_DECIMALS,
        mtl_name=_library_name(target),
        header=None,
    )
    return {target.name: text.encode(errors="surrogateescape"), **libraries}


def _add_light(light: Bytes, tree: dict[str, Any]) -> None:
    """Make a glTF's materials show the light. trimesh knows only one set of coordinates."""
    png = io.BytesIO()
    Image.fromarray(light).save(png, "PNG")
    uri = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    tree["images"] = [{"name": "lightmaps", "uri": uri}]
    tree["textures"] = [{"source": 0}]
    tree["extensionsUsed"] = [_UNLIT]

    for material in tree["materials"]:
        material["extensions"] = {_UNLIT: {}}
        material["pbrMetallicRoughness"] = {"baseColorTexture": {"index": 0, "texCoord": 1}}

    # trimesh marks as private the attributes that it does not know.
    for mesh in tree["meshes"]:
        attributes = mesh["primitives"][0]["attributes"]
        attributes["TEXCOORD_1"] = attributes.pop("_light")
        attributes["COLOR_0"] = attributes.pop("_tint")


def _library_name(target: Path) -> str:
    return f"{_escaped(target.stem)}.mtl"


def _part(vertices: Vertices, corners: Indices, material: Any, is_lit: bool) -> Any:
    """Return some triangles, with only the vertices that they use, as a mesh of trimesh's."""
    import trimesh

    used, renumbered = np.unique(corners.ravel(), return_inverse=True)
    anticlockwise = renumbered.reshape(-1, 3)[:, ::-1]

    # trimesh counts up from an image's bottom, as OBJ does, and turns that back for glTF.
    s, t = vertices.texture[used, IMAGE_COLUMNS].T
    visual = trimesh.visual.TextureVisuals(uv=np.column_stack([s, 1 - t]), material=material)

    attributes = {}
    if is_lit:
        attributes["_light"] = vertices.texture[used, LIGHT_COLUMNS].astype(np.float32)
        attributes["_tint"] = _LINEAR[vertices.colour[used]]

    return trimesh.Trimesh(
        vertex_attributes=attributes,
        vertices=_y_up(vertices.point[used]),
        faces=anticlockwise,
        vertex_normals=_y_up(vertices.normal[used]),
        visual=visual,
        metadata={"name": material.name},
        process=False,
    )


def _material(name: str, shader: int) -> Any:
    """Return a matt material in a colour of its own, since trimesh merges those that look alike."""
    from trimesh.visual.material import PBRMaterial

    colour = ((shader + 1) * _COLOUR_STRIDE % (1 << 24)).to_bytes(3)
    return PBRMaterial(name=name, baseColorFactor=[*colour, 255], metallicFactor=0.0)


def _y_up(vectors: Floats) -> Floats:
    """Turn vectors a quarter turn about X, so that the map's Z becomes Y."""
    x, y, z = vectors.T
    turned: Floats = np.column_stack([x, z, -y]) + 0.0  # adding zero turns -0.0 into 0.0
    return turned


def _escaped(name: str) -> str:
    """Write each character that would break a line of OBJ as a URL does: %20 for a space."""
    return _BREAKS_OBJ.sub(lambda found: "%" + found[0].encode().hex("%").upper(), name)
