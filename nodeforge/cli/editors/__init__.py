"""Point a map editor at this installation's `nodeforge-zdbsp`.

Both editors start a node builder by its absolute path, so nothing is copied. Only that path is
changed in a file that exists, and the file as it was is kept beside it.
"""

import itertools
import json
import re
from importlib import metadata
from pathlib import Path, PurePath
from typing import NamedTuple

from nodeforge.containers.disk import write_file
from nodeforge.errors import FileError, UsageError

_UDB_TEMPLATE = Path(__file__).with_name("nodeforge.cfg")

# Each pattern's one group is the quoted path of the program.
_UDB_PROGRAM = re.compile(rb'\bnodeforge\s*\{[^{}]*?^\s*program\s*=\s*("[^\r\n]*?")', re.MULTILINE)
_SLADE_ZDBSP = re.compile(
    rb'^nodebuilder_paths\s*\{(?:[^"}]|"[^"]*")*?^\s*zdbsp[ \t]+("[^"]*")', re.MULTILINE
)


class Configured(NamedTuple):
    """What was done to an editor's settings."""

    file: Path
    changed: bool
    backup: Path | None


def installed_program() -> Path:
    """Return the launcher that was installed with this package, whatever PATH holds."""
    for distribution in metadata.distributions(name="nodeforge"):
        for file in distribution.files or []:
            if file.name in ("nodeforge-zdbsp", "nodeforge-zdbsp.exe"):
                return Path(file.locate()).resolve()
    raise FileError(
        "nodeforge-zdbsp is not installed. Install nodeforge with pip, and try again.",
        "not-installed",
    )


def configure(editor: str, folder: Path, program: PurePath) -> Configured:
    """Make the editor in a folder, "udb" or "slade", use a program as its node builder."""
    path = _spelled(program)
    try:
        if editor == "udb":
            return _configure_udb(folder, path)
        return _configure_slade(folder, path)
    except OSError as error:
        raise FileError(
            f"{error.filename or folder}: {error.strerror}. Check the folder and its permissions.",
            "cannot-write",
            reason=error.strerror,
        ) from None


def _spelled(program: PurePath) -> str:
    """Return a path in the form that every editor reads between quotes.

    A backslash starts an escape, and not the same ones in each version. Windows takes forward
    slashes too, which need none.
    """
    path = program.as_posix()
    if re.search(r'["\\\x00-\x1f\ud800-\udfff]', path):
        raise FileError(
            f"{program}: an editor's settings cannot hold a path with quotes, backslashes or "
            "unreadable characters. Install nodeforge in another folder.",
            "odd-program-path",
        )
    return path


def _configure_udb(folder: Path, program: str) -> Configured:
    """Write nodeforge.cfg among Ultimate Doom Builder's node builders."""
    builders = folder.resolve()
    if builders.name.lower() != "nodebuilders":
        builders = builders / "Compilers" / "Nodebuilders"
    if not builders.is_dir():
        raise UsageError(
            f"{folder}: this is not Ultimate Doom Builder's folder. "
            "Give the one that holds Builder.exe, or its Compilers/Nodebuilders."
        )

    # The user may have added presets to a file that is there already.
    file = builders / _UDB_TEMPLATE.name
    source = file if file.exists() else _UDB_TEMPLATE
    settings = _with_path(source.read_bytes(), _UDB_PROGRAM, program)
    if settings is None:
        raise FileError(
            f"{file}: it names no program for nodeforge. Move it away, and try again.",
            "bad-editor-settings",
        )
    return _save(file, settings)


def _configure_slade(folder: Path, program: str) -> Configured:
    """Set the path of SLADE's ZDBSP entry, which is the only one that it uses for UDMF."""
    file = _slade_settings(folder)
    if file.suffix == ".json":
        settings = _json_with_path(file.read_bytes(), program)
    else:
        settings = _with_path(file.read_bytes(), _SLADE_ZDBSP, program)

    if settings is None:
        raise FileError(
            f"{file}: it does not list node builders as SLADE's settings do. "
            "Check the folder, or start SLADE and close it, and try again.",
            "bad-editor-settings",
        )
    return _save(file, settings)


def _slade_settings(folder: Path) -> Path:
    """Find the file that SLADE reads its settings from."""
    # A portable SLADE keeps them in `config`. From 3.3 on, config.json comes before slade3.cfg.
    for place in (folder, folder / "config"):
        for name in ("config.json", "slade3.cfg"):
            if (place / name).is_file():
                return place / name

    raise UsageError(
        f"{folder}: SLADE's settings (slade3.cfg or config.json) are not here. Start SLADE and "
        "close it, then give %APPDATA%\\SLADE3, ~/.slade3, or a portable SLADE's own folder."
    )


def _with_path(settings: bytes, pattern: re.Pattern[bytes], program: str) -> bytes | None:
    """Replace the path that a pattern finds, and no other byte. Return None if it finds none."""
    found = pattern.search(settings)
    if found is None:
        return None
    return settings[: found.start(1)] + f'"{program}"'.encode() + settings[found.end(1) :]


def _json_with_path(settings: bytes, program: str) -> bytes | None:
    """Set ZDBSP's path in SLADE's config.json. Return None if this is no such file."""
    try:
        parsed = json.loads(settings)
        paths = parsed["nodebuilder_paths"]
        if paths.get("zdbsp") == program:
            return settings

        paths["zdbsp"] = program
        return json.dumps(parsed, indent=2, ensure_ascii=False).encode()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def _save(file: Path, settings: bytes) -> Configured:
    """Write a file if it differs, after copying what it held to a name that is free."""
    backup = None
    earlier = file.read_bytes() if file.exists() else None
    if earlier is not None:
        if earlier == settings:
            return Configured(file, changed=False, backup=None)

        # The name must not end in .cfg, or Ultimate Doom Builder would load it too.
        names = (file.with_name(f"{file.name}.{number}.bak") for number in itertools.count(1))
        backup = next(name for name in names if not name.exists())
        write_file(backup, [earlier])

    write_file(file, [settings], as_read={file: earlier})
    return Configured(file, changed=True, backup=backup)
