"""Reading ASE, MD3 and OBJ models into triangles, with the axes and shaders that q3map2 gives."""

import marshal
import os
import posixpath
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices
from nodeforge.errors import FileError
from nodeforge.quake3.formats import assimp_child
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.formats.model_files import damaged, model_files, read_text
from nodeforge.quake3.model.meshes import Vertices
from nodeforge.quake3.model.vectors import units

_SECONDS = 60.0  # for one file: less would give up on a large one on a busy machine
_LONGEST_REASON = 120  # characters of assimp's message, which may quote the file
_FILES_PER_CHILD = 200  # more might not fit on a command line

_SHADER_FOLDERS = ("textures/", "models/")
_FROM_SHADER_FOLDER = (
    re.compile(r"/(models/.*)", re.IGNORECASE),
    re.compile(r"/(textures/.*)", re.IGNORECASE),
)
_SKIN_LINE = re.compile(r"\s*(?:replace\s+(\S+)\s+|([^,\s]+)\s*,\s*)(\S+)")


class Part(NamedTuple):
    """The triangles of a model that have one shader."""

    shader: str
    vertices: Vertices
    corners: Indices  # three rows of `vertices` for each triangle, clockwise from the front


def read_models(names: Sequence[str], game: Game) -> dict[str, list[Part] | FileError]:
    """Return each model's parts, or what is wrong with it. Names are as `game_path` gives them."""
    models: dict[str, list[Part] | FileError] = {}
    with tempfile.TemporaryDirectory(prefix="nodeforge-") as scratch:
        copies = {}
        for number, name in enumerate(dict.fromkeys(names)):
            try:
                copies[name] = _write_copies(model_files(name, game), Path(scratch), number)
            except FileError as error:
                models[name] = error

        answers = _ask_assimp(Path(scratch), list(copies.values()))

    for name, answer in zip(copies, answers, strict=True):
        try:
            models[name] = _parts(answer, posixpath.dirname(name))
        except FileError as error:
            models[name] = error
    return models


def read_skin(data: bytes) -> dict[str, str]:
    """Read a .skin's lines, "old,new" or "replace old new". The old names are in lower case."""
    skin: dict[str, str] = {}
    for line in read_text(data).split("\n"):
        if found := _SKIN_LINE.match(line):
            old = found[1] or found[2]
            skin.setdefault(old.lower(), found[3])
    return skin


def shader_name(path: str) -> str:
    """Turn the path of an image into the name of its shader."""
    return posixpath.splitext(path.replace("\\", "/"))[0]


def _write_copies(files: dict[str, bytes], scratch: Path, number: int) -> str:
    """Write one model's files, and return the path of the first within `scratch`."""
    # assimp looks for an MD3's scripts three folders up, which must still be ours.
    folder = Path(str(number), "models", "copy")
    try:
        (scratch / folder).mkdir(parents=True)
        for name, data in files.items():
            (scratch / folder / name).write_bytes(data)
    except OSError as error:
        raise FileError(
            f"it cannot be copied to {scratch} ({error}). Make room there.",
            "no-scratch",
            path=str(scratch),
            reason=error.strerror,
        ) from error

    return str(folder / next(iter(files)))


def _ask_assimp(scratch: Path, files: list[str]) -> list[Any]:
    """Return the child's answer for each file. If one kills it, a new child does the rest."""
    # The child is told where the packages are, so it need not spend time on finding them.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-P", "-S", assimp_child.__file__, str(_SECONDS), str(scratch)]

    answers: list[Any] = []
    while len(answers) < len(files):  # each round answers at least one
        waiting = files[len(answers) :][:_FILES_PER_CHILD]
        subprocess.run(
            [*command, *waiting],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=False,
        )

        for place, file in enumerate(waiting):
            answer = scratch / (file + assimp_child.ANSWER)
            if answer.exists():
                answers.append(marshal.loads(answer.read_bytes()))
                continue

            # An earlier file may have spoiled the child's memory, so only a first is to blame.
            if place == 0:
                answers.append("assimp crashed or hung on it")
            break

    return answers


def _parts(answer: Any, folder: str) -> list[Part]:
    """Turn the child's answer into the parts of a model in this folder, or raise FileError."""
    if isinstance(answer, str):
        reason = answer.rpartition("': ")[2]  # without the name of the copy
        printable = re.sub(r"[^ -~]+", " ", reason)
        raise damaged(printable[:_LONGEST_REASON].strip(" ."))

    parts = [_part(mesh, folder) for mesh in answer if mesh["corners"]]
    if not parts:
        raise damaged("it has no triangles")
    return parts


def _part(mesh: dict[str, Any], folder: str) -> Part:
    count = len(mesh["point"]) // (3 * np.float32().itemsize)
    corners = np.frombuffer(mesh["corners"], np.uint32)
    if len(corners) % 3 or corners.max() >= count:
        raise damaged("a face is not a triangle of its vertices")

    point = _column(mesh["point"], count, (0, 0, 0))
    texture = _column(mesh["texture"], count, (0, 0))
    if not (np.isfinite(point).all() and np.isfinite(texture).all()):
        raise damaged("a coordinate is not a number")

    # Exporters often write normals that are zero or not numbers, and the shape is still good.
    normal = _column(mesh["normal"], count, (0, 0, 0))
    normal[~np.isfinite(normal).all(axis=1)] = 0

    colour = np.nan_to_num(_column(mesh["colour"], count, (1, 1, 1, 1))).clip(0, 1)
    vertices = Vertices(
        point=_z_up(point),
        normal=units(_z_up(normal)),
        texture=texture,
        colour=(255 * colour).astype(np.uint8),
    )
    shader = _shader_of(mesh["material"], mesh["image"], folder)
    return Part(shader, vertices, corners.astype(np.int32).reshape(-1, 3))


def _column(data: bytes, count: int, default: tuple[float, ...]) -> Floats:
    """Return a row for each of `count` vertices, as wide as the default, which fills any gap."""
    column = np.tile(np.array(default, float), (count, 1))
    given = np.frombuffer(data, np.float32).reshape(count, -1)[:, : len(default)]
    with np.errstate(invalid="ignore"):  # widening a signalling NaN
        column[:, : given.shape[1]] = given
    return column


def _z_up(vectors: Floats) -> Floats:
    """Turn vectors from assimp's axes, in which y is up, to the game's."""
    x, y, z = vectors.T
    return np.stack([x, -z, y], axis=1)


def _shader_of(material: str, image: str, folder: str) -> str:
    """Name the shader of a material in a model that is in `folder`.

    Authors name a material for its shader, or else leave the path of its image on their own disk.
    """
    name = shader_name(material)
    if image and not name.lower().startswith(_SHADER_FOLDERS):
        name = shader_name(image)

    is_from_elsewhere = name.startswith("/") or name[1:2] == ":" or ".." in name
    if "/" in name and not is_from_elsewhere:
        return name

    for pattern in _FROM_SHADER_FOLDER:
        if found := pattern.search(name):
            return found[1]
    return posixpath.join(folder, posixpath.basename(name))
