"""Reading files, and writing them so that nothing is ever half written."""

import contextlib
import hashlib
import io
import os
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from nodeforge.core.arrays import Buffer
from nodeforge.errors import FileError

TEMPORARY_SUFFIX = ".nodeforge-tmp"
MAX_FILE = 4 << 30
_BUFFER = 1 << 20


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[io.BufferedReader]:
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # a pipe would wait for ever
            raise FileError("this is not an ordinary file. Name a file or a folder instead.")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise FileError(f"cannot read it: {error.strerror}. Check the path.") from error


def read_file(path: Path) -> bytes:
    with _reading(path) as file:
        if os.fstat(file.fileno()).st_size > MAX_FILE:
            raise FileError("it is over 4 GiB, which is the limit. Split it.")
        return file.read()


def read_start(path: Path) -> bytes:
    with _reading(path) as file:
        return file.read(8)


def companion(path: Path, suffix: str) -> Path:
    """Name the file beside this one that has another suffix, in whichever case it exists."""
    lower, upper = path.with_suffix(suffix), path.with_suffix(suffix.upper())
    return upper if not lower.exists() and upper.exists() else lower


def read_companion(path: Path, suffix: str) -> bytes | None:
    other = companion(path, suffix)
    return read_file(other) if other != path and other.is_file() else None


def write_file(path: Path, chunks: Sequence[Buffer]) -> bool:
    """Replace a file in one step. Return False if it already held these bytes."""
    return write_files({path: chunks})


def write_files(files: Mapping[Path, Sequence[Buffer]]) -> bool:
    """Replace files that belong together, none until all are written. Tell if any changed."""
    changed = [path for path, chunks in files.items() if not _holds(path, chunks)]
    with contextlib.ExitStack() as renames:
        for path in changed:
            file = renames.enter_context(replacing(path))
            file.writelines(files[path])
            file.flush()
    return bool(changed)


def file_digest(path: Path) -> str:
    with _reading(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def copy_file(source: Path, target: Path) -> str:
    """Copy a file of any size, with its date, unless it is there already. Return its SHA-256."""
    digest = file_digest(source)
    if not (target.is_file() and file_digest(target) == digest):
        with _reading(source) as old, replacing(target) as new:
            shutil.copyfileobj(old, new)
        with contextlib.suppress(OSError):
            os.utime(target, ns=(source.stat().st_atime_ns, source.stat().st_mtime_ns))
    return digest


def temporary_prefix(name: str) -> str:
    return f".{name[:48]}."  # cut, so that the longer name is still legal


@contextlib.contextmanager
def replacing(path: Path, probe: bool = False) -> Iterator[BinaryIO]:
    """Write beside the target, flush, and rename. Links are followed and permissions kept.

    A `probe` does all but the rename.
    """
    target = Path(os.path.realpath(path))
    temporary = (
        target.parent / f"{temporary_prefix(target.name)}{os.urandom(4).hex()}{TEMPORARY_SUFFIX}"
    )
    try:
        if target.exists() and not target.is_file():
            raise FileError(f"cannot write {path}: it is not an ordinary file. Choose another.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb", buffering=_BUFFER) as file:
            with contextlib.suppress(OSError):
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not probe:
            temporary.replace(target)
    except OSError as error:
        raise FileError(
            f"cannot write {path}: {error.strerror}. Nothing was changed; "
            "check the free space and the permissions."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def _holds(path: Path, chunks: Sequence[Buffer]) -> bool:
    try:
        if not path.is_file() or path.stat().st_size != sum(map(len, chunks)):
            return False
        with path.open("rb", buffering=_BUFFER) as file:
            parts = (c[at : at + _BUFFER] for c in chunks for at in range(0, len(c), _BUFFER))
            return all(file.read(len(part)) == bytes(part) for part in parts)
    except OSError:
        return False
