"""Where machine code is kept: in a platform wheel, or else in the user's cache.

Either has a folder for each kind of processor, with a file for each signature of a kernel:

    a checksum of the name and of all that follows, as 8 hex digits
    the catalogue's line, and the result's format, each ended by a newline
    the object file

A file that fails its checksum counts as missing, and so is compiled again and replaced.
"""

import contextlib
import functools
import os
import re
import time
import warnings
import zlib
from pathlib import Path

import llvmlite.binding as llvm

from nodeforge.core.jit.loader import Compiled, levels_that_run, processor

SHIPPED = Path(__file__).parent / "shipped"
"""Only a platform wheel has this folder."""

SUFFIX = ".kernel"

_LAYOUT_VERSION = 1
_CHECKSUM_DIGITS = 8

_DAY = 24 * 60 * 60
_UNUSED_DAYS = 30  # after which a cached file is removed
_VERSIONS_KEPT = 16  # of one signature; a developer may go back and forth between a few

# Our folders in the cache, those of numba's dispatcher among them. Nothing else there is touched.
_OUR_FOLDER = re.compile(r"kernels-\d+-[0-9a-f]{8}|[\w.]+-[0-9a-f]{16}")


@functools.cache
def cache_root() -> Path:
    """Return the folder of the cache, which is always safe to delete."""
    chosen = os.environ.get("NODEFORGE_CACHE")
    if chosen:
        return Path(chosen)

    import platformdirs

    return platformdirs.user_cache_path("nodeforge", appauthor=False)


@functools.cache
def cache_folder() -> Path:
    """Return the cache's folder for this machine. Several machines may share one home."""
    machine = f"{llvm.get_process_triple()} {processor()}"
    return cache_root() / f"kernels-{_LAYOUT_VERSION}-{zlib.crc32(machine.encode()):08x}"


@functools.cache
def _shipped_folders() -> list[Path]:
    if not SHIPPED.is_dir():
        return []
    return [SHIPPED / level for level in levels_that_run()]


def find(name: str) -> Compiled | None:
    """Return the sound code of this name, if the wheel or the cache has it."""
    for folder in _shipped_folders():
        compiled = read(folder / (name + SUFFIX))
        if compiled:
            return compiled

    path = cache_folder() / (name + SUFFIX)
    compiled = read(path)
    if compiled:
        # The date of a file is that of its last use, to within a day.
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _DAY:
                os.utime(path)
    return compiled


def read(path: Path) -> Compiled | None:
    """Return a file's code, or None if it is missing or damaged."""
    try:
        data = path.read_bytes()
    except OSError:
        return None

    body = data[_CHECKSUM_DIGITS:]
    if data[:_CHECKSUM_DIGITS] != _checksum(path.stem, body):
        return None

    listing, result_format, code = body.split(b"\n", 2)
    return Compiled(path.stem, listing.decode(), result_format.decode(), code)


def write(folder: Path, compiled: Compiled) -> None:
    """Store code under its name. Other processes see the whole file or none of it."""
    body = f"{compiled.listing}\n{compiled.result_format}\n".encode() + compiled.code

    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f"{compiled.name}.{os.getpid()}"
    partial.write_bytes(_checksum(compiled.name, body) + body)
    partial.replace(folder / (compiled.name + SUFFIX))


def keep(compiled: Compiled) -> None:
    """Add new code to the cache, and take out what has gone out of use."""
    try:
        write(cache_folder(), compiled)
    except OSError:
        _warn_of_no_cache()
        return

    # Another process may be pruning too, and whatever is left over can wait for next time.
    with contextlib.suppress(OSError):
        _prune_versions(compiled.name)
    _prune_unused()


def _checksum(name: str, body: bytes) -> bytes:
    return b"%08x" % zlib.crc32(body, zlib.crc32(name.encode()))


@functools.cache
def _warn_of_no_cache() -> None:
    warnings.warn(
        f"{cache_root()} cannot be written, so every run compiles again. "
        "Set NODEFORGE_CACHE to a folder that can.",
        stacklevel=1,
    )


def _prune_versions(name: str) -> None:
    """Remove all but the latest versions of one signature, which differ in their names' ends."""
    signature, _, _ = name.rpartition("_")
    versions = sorted(cache_folder().glob(f"{signature}_*{SUFFIX}"), key=os.path.getmtime)
    for path in versions[:-_VERSIONS_KEPT]:
        path.unlink()


@functools.cache
def _prune_unused() -> None:
    """Remove the files that no run has used for a month. Once in a process is enough."""
    oldest = time.time() - _UNUSED_DAYS * _DAY
    folders = [path for path in cache_root().iterdir() if _OUR_FOLDER.fullmatch(path.name)]

    for folder in folders:
        # Deepest first, so that a folder is tried once it is empty.
        for path in [*sorted(folder.rglob("*"), reverse=True), folder]:
            with contextlib.suppress(OSError):
                if path.is_dir() and path != cache_folder():
                    path.rmdir()
                elif path.is_file() and path.stat().st_mtime < oldest:
                    path.unlink()
