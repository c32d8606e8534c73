"""Where machine code is kept: in a platform wheel, or else in the user's cache.

Either has a folder for each kind of processor, with a file for each signature of a kernel:

    a checksum of the name and of all that follows, as 8 hex digits
    the catalogue's line, and the result's format, each ended by a newline
    the object file

A file that fails its checksum counts as missing, and so is compiled again and replaced. The
checksum is also the proof that a file is ours: pruning removes no file that fails it.
"""

import contextlib
import functools
import importlib.machinery
import importlib.util
import os
import re
import sys
import time
import warnings
import zlib
from pathlib import Path

from nodeforge.core.jit import identity
from nodeforge.core.jit.loader import Compiled, levels_that_run, machine

SHIPPED = Path(__file__).parent / "shipped"
"""Only a platform wheel has this folder."""

SUFFIX = ".kernel"

_LAYOUT_VERSION = 1
_CHECKSUM_DIGITS = 8

_DAY = 24 * 60 * 60
_UNUSED_DAYS = 30  # after which a cached file is removed
_VERSIONS_KEPT = 16  # of one signature; a developer may go back and forth between a few

# The names that we give, now or in an earlier release. A file being written ends in hex digits.
_OUR_FOLDER = r"kernels-\d+-([0-9a-f]{8}){1,2}"
_OUR_FILE = r"\w+(_[0-9a-f]{16}){2}\.(kernel|[0-9a-f]+)"


@functools.cache
def cache_root() -> Path:
    """Return the folder of the cache, which is always safe to delete."""
    chosen = os.environ.get("NODEFORGE_CACHE")
    if chosen:
        return Path(chosen)

    import platformdirs

    return platformdirs.user_cache_path("nodeforge", appauthor=False)


def cache_folder() -> Path:
    """Return the cache's folder for this machine and compiler. Several may share one home.

    The compiler's versions are here and not in a kernel's name, so that a wheel's code is found
    whichever numba is installed beside it.
    """
    maker = f"{machine()} {compiler_versions()}"
    return cache_root() / f"kernels-{_LAYOUT_VERSION}-{identity.checksum(maker.encode())}"


def compiler_versions() -> str:
    """Name the numba and the llvmlite, and so the LLVM, that this process compiles with."""
    import llvmlite  # which is quick, unlike its binding to LLVM

    # Once numba is imported, its files may be those of an upgrade.
    numba = getattr(sys.modules.get("numba"), "__version__", None) or _installed_numba()
    return f"{numba} {llvmlite.__version__}"


@functools.cache
def _installed_numba() -> str:
    """Return numba's version. Importing numba, or importlib.metadata, would slow every run."""
    package = importlib.util.find_spec("numba")
    folders = package.submodule_search_locations if package else None
    spec = importlib.machinery.PathFinder.find_spec("_version", folders or [])
    if spec is None or spec.origin is None:
        return "none"

    # The file is read and not run, since it imports json.
    found = re.search(r"""["']version["']: ["']([^"']+)""", Path(spec.origin).read_text("utf-8"))
    return found[1] if found else "none"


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
    partial = folder / f"{compiled.name}.{os.urandom(8).hex()}"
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
    with contextlib.suppress(OSError):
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


def _is_our_folder(folder: Path) -> bool:
    """Tell whether a folder of the cache has a name of ours, and is no link to another."""
    if not re.fullmatch(_OUR_FOLDER, folder.name) or not folder.is_dir():
        return False
    return folder.resolve() == cache_root().resolve() / folder.name


def _is_our_file(path: Path) -> bool:
    """Tell whether `write` made this very file."""
    if not re.fullmatch(_OUR_FILE, path.name) or path.is_symlink() or not path.is_file():
        return False
    return read(path) is not None


def _prune_versions(name: str) -> None:
    """Remove all but the latest versions of one signature, which differ in their names' ends."""
    folder = cache_folder()
    if not _is_our_folder(folder):
        return

    signature, _, _ = name.rpartition("_")
    versions = filter(_is_our_file, folder.glob(f"{signature}_*{SUFFIX}"))
    for path in sorted(versions, key=os.path.getmtime)[:-_VERSIONS_KEPT]:
        path.unlink()


@functools.cache
def _prune_unused() -> None:
    """Remove our files that no run has used for a month. Once in a process is enough."""
    oldest = time.time() - _UNUSED_DAYS * _DAY

    for folder in filter(_is_our_folder, cache_root().iterdir()):
        with contextlib.suppress(OSError):
            old = [path for path in folder.iterdir() if path.lstat().st_mtime < oldest]
            unused = list(filter(_is_our_file, old))
            for path in unused:
                path.unlink()

            # This fails if anything is left. A folder that held nothing of ours may not be ours.
            if unused:
                folder.rmdir()
