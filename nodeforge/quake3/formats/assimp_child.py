"""The program that reads models with assimp, in a process of its own.

assimp is native code, and some damaged files crash it, hang it or make it take all the memory.
Here that costs only this process. It imports nothing of nodeforge, so it starts at once.

    python assimp_child.py SECONDS FOLDER FILE...

Each FILE is a path within FOLDER. It gets an answer beside it, in `marshal`'s format: either a
list of meshes, or a string that says what is wrong.
"""

import contextlib
import faulthandler
import marshal
import os
import sys
from typing import Any

ANSWER = ".answer"
"""What is added to a file's name to name its answer."""

_MAX_MEMORY = 2 << 30  # bytes: many times what the largest file that is read should need


def main(seconds: str, folder: str, *files: str) -> None:
    _limit_resources()
    os.chdir(folder)

    for file in files:
        # This timer ends the process even while native code holds the interpreter's lock.
        faulthandler.dump_traceback_later(float(seconds), exit=True)
        answer: list[dict[str, Any]] | str
        try:
            answer = _read(file)
        except Exception as error:  # the bindings raise many kinds
            answer = str(error) or type(error).__name__

        # An answer is whole or absent, whenever the process ends.
        with open("unfinished", "wb") as out:
            marshal.dump(answer, out)
        os.replace("unfinished", file + ANSWER)


def _limit_resources() -> None:
    """Bound the memory and forbid core dumps, where the system allows it."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(ValueError, OSError):  # a lower limit may already be in force
            resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY, _MAX_MEMORY))


def _read(file: str) -> list[dict[str, Any]]:
    """Return a file's meshes, with their columns as bytes. A column that it lacks is empty."""
    import assimp_py as assimp

    steps = (
        assimp.Process_ValidateDataStructure
        | assimp.Process_PreTransformVertices  # puts the parts of a model in one space
        | assimp.Process_Triangulate
        | assimp.Process_GenNormals
        | assimp.Process_JoinIdenticalVertices
        | assimp.Process_FlipUVs  # the engine's t runs down the image
        | assimp.Process_FlipWindingOrder  # and its triangles are clockwise
    )
    scene = assimp.import_file(file, steps)

    meshes = []
    for mesh in scene.meshes:
        material = scene.materials[mesh.material_index]
        images = material.get("TEXTURES", {}).get(assimp.TextureType_DIFFUSE)
        meshes.append(
            {
                "material": material.get("NAME", ""),
                "image": images[0] if images else "",
                "corners": bytes(mesh.indices or b""),
                "point": bytes(mesh.vertices or b""),
                "normal": bytes(mesh.normals or b""),
                "texture": bytes(mesh.texcoords[0] if mesh.texcoords else b""),
                "colour": bytes(mesh.colors[0] if mesh.colors else b""),
            }
        )
    return meshes


if __name__ == "__main__":
    main(*sys.argv[1:])
