"""Getting a model's files from the game, in a form that is safe to hand to assimp.

assimp reads only from disk, and opens whatever other files a model names. So it is given copies
under names of ours, and every name that it would follow is taken out of them.
"""

import posixpath
import re
import struct

from nodeforge.core.text import as_utf8
from nodeforge.errors import FileError
from nodeforge.quake3.formats.game import Game

STEM = "model"
"""The name of every copy, before its suffix."""

_MAX_BYTES = 48 << 20  # of one file
_MAX_LIBRARIES = 64  # of materials, that one OBJ names

_MD3_MAGIC = b"IDP3"
_MD3_NAME = slice(8, 72)
_MD3_MAX_SURFACES = 256  # eight times what the engine allows

# The file's header and each surface's have the same size, and a count and an end in like places.
# The file counts its surfaces, and says where they start. A surface counts its triangles.
_MD3_HEADER = struct.Struct("<84xi12xii")
_MD3_COUNT_AT = 84
_MD3_START_AT = 100

_QUOTED = re.compile(r'"[^"\n]*"')
_CONTINUED = re.compile(r"\\\n")
_LIBRARY = re.compile(r"^[ \t]*mtllib[ \t]+(.+)", re.MULTILINE)
_LIBRARY_KEYWORD = re.compile(r"mtllib\b", re.ASCII)
_LINE_OR_POINT = re.compile(r"^[ \t]*(?:[lp][ \t].*|f(?:[ \t]+\S+){1,2}[ \t]*)$", re.MULTILINE)


def game_path(name: str) -> str:
    """Spell a path as `Game` wants it: in lower case, with single forward slashes and no dots."""
    return posixpath.normpath(name.strip().lower().replace("\\", "/")).lstrip("/")


def model_files(name: str, game: Game) -> dict[str, bytes]:
    """Return a model and its companions by file name, the model first. Or raise FileError."""
    prepare = _FORMATS.get(posixpath.splitext(name)[1])
    if prepare is None:
        raise FileError("it is not an ASE, MD3 or OBJ. Convert it to one.", "unknown-model-format")

    data = game.read(name, _MAX_BYTES + 1)
    if data is None:
        raise FileError("the game has no such file. Check the name, and --game.", "no-such-model")
    if len(data) > _MAX_BYTES:
        raise FileError(
            f"it is over {_MAX_BYTES >> 20} MiB, which is the limit. Split it.", "file-too-large"
        )

    return prepare(data, name, game)


def damaged(why: str) -> FileError:
    return FileError(f"it is damaged ({why}). Export it again.", "damaged-model", reason=why)


def read_text(data: bytes) -> str:
    """Decode a text file as Latin-1, like a map, so that names keep their bytes."""
    text = str(as_utf8(data), "latin-1")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _ase_files(data: bytes, name: str, game: Game) -> dict[str, bytes]:
    text = read_text(data)

    # assimp would take half a file for a whole one, and make up a mesh for a file with none.
    structure = _QUOTED.sub("", text)
    if structure.count("{") > structure.count("}"):
        raise damaged("it ends inside a block")
    if "*MESH_FACE" not in structure:
        raise damaged("it has no triangles")

    return {f"{STEM}.ase": text.encode()}


def _md3_files(data: bytes, name: str, game: Game) -> dict[str, bytes]:
    if not data.startswith(_MD3_MAGIC) or len(data) < _MD3_HEADER.size:
        raise damaged("it has no MD3 header")

    # assimp cuts the folder off a shader's name if it is like the folder in the model's own name.
    copy = _without_empty_surfaces(bytearray(data))
    copy[_MD3_NAME] = b"?/?".ljust(_MD3_NAME.stop - _MD3_NAME.start, b"\0")

    # The default skin of head.md3, and of head_1.md3, is head_default.skin.
    folder, file = posixpath.split(name)
    stem = file.rpartition("_" if "_" in file else ".")[0]
    skin = game.read(posixpath.join(folder, f"{stem}_default.skin"), _MAX_BYTES)

    files = {f"{STEM}.md3": bytes(copy)}
    if skin:
        files[f"{STEM}_default.skin"] = read_text(skin).encode()
    return files


def _without_empty_surfaces(md3: bytearray) -> bytearray:
    """Drop the surfaces that have no triangles, since assimp refuses a file that has one."""
    count, position, _ = _MD3_HEADER.unpack_from(md3)
    if not 0 < count <= _MD3_MAX_SURFACES:
        raise damaged(f"it claims {count:,} surfaces")

    kept = []
    for _ in range(count):
        if not 0 < position <= len(md3) - _MD3_HEADER.size:
            raise damaged("it ends inside a surface")
        triangles, _, size = _MD3_HEADER.unpack_from(md3, position)
        if size < _MD3_HEADER.size:
            raise damaged("a surface has no size")

        if triangles:
            kept.append(md3[position : position + size])
        position += size

    if len(kept) < count:
        surfaces = b"".join(kept)
        struct.pack_into("<i", md3, _MD3_COUNT_AT, len(kept))
        struct.pack_into("<ii", md3, _MD3_START_AT, len(md3), len(md3) + len(surfaces))
        md3 += surfaces
    return md3


def _obj_files(data: bytes, name: str, game: Game) -> dict[str, bytes]:
    # With no backslash left, assimp cannot join lines into a keyword that is not seen here.
    text = _CONTINUED.sub(" ", read_text(data)).replace("\\", "/")
    materials = _materials(_LIBRARY.findall(text), name, game)

    text = _LIBRARY_KEYWORD.sub("#", text)
    text = _LINE_OR_POINT.sub("", text)  # the bindings refuse a file that has any
    return {
        f"{STEM}.obj": f"mtllib {STEM}.mtl\n{text}\n".encode(),
        f"{STEM}.mtl": f"# Materials\n{materials}".encode(),  # assimp refuses a tiny file
    }


def _materials(libraries: list[str], name: str, game: Game) -> str:
    """Join the libraries that an OBJ names. The .mtl of its own name stands in for a lost one."""
    folder = posixpath.dirname(name)
    own = posixpath.splitext(name)[0] + ".mtl"

    found = bytearray()
    for library in list(dict.fromkeys(libraries))[:_MAX_LIBRARIES]:
        room = max(_MAX_BYTES - len(found), 0)
        data = game.read(game_path(f"{folder}/{library}"), room) or game.read(own, room) or b""
        found += bytes(as_utf8(data)) + b"\n"

    return read_text(bytes(found)).replace("\\", "/")


_FORMATS = {".ase": _ase_files, ".md3": _md3_files, ".obj": _obj_files}
