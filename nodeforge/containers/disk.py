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

_BUFFER = 1 << 20  # bytes; more takes memory, and less takes more system calls
_START_SIZE = 8  # enough to know a file by
_NAME_PART = 48  # characters of a name that leave room for a temporary file's additions


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[io.BufferedReader]:
    """Open an ordinary file, and turn any failure to read it into a message."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # a pipe would wait for ever
            raise FileError("this is not an ordinary file. Name a file or a folder instead.")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise FileError(f"cannot read it: {error.strerror}. Check the path.") from error


def read_file(path: Path) -> bytes:
    """Return a whole file, unless it is past the limit."""
    with _reading(path) as file:
        if os.fstat(file.fileno()).st_size > MAX_FILE:
            raise FileError("it is over 4 GiB, which is the limit. Split it.")
        return file.read()


def read_start(path: Path) -> bytes:
    """Return the first few bytes of a file, which say what kind it is."""
    with _reading(path) as file:
        return file.read(_START_SIZE)


def read_end(path: Path, size: int) -> bytes:
    """Return the last `size` bytes of a file, or all of a shorter one."""
    with _reading(path) as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - size))
        return file.read(size)


def companion(path: Path, suffix: str) -> Path:
    """Name the file beside this one that has another suffix, in whichever case it exists."""
    lower = path.with_suffix(suffix)
    upper = path.with_suffix(suffix.upper())
    return upper if not lower.exists() and upper.exists() else lower


def read_companion(path: Path, suffix: str) -> bytes | None:
    """Return the content of the file beside this one with another suffix, if there is one."""
    other = companion(path, suffix)
    return read_file(other) if other != path and other.is_file() else None


def write_file(path: Path, chunks: Sequence[Buffer]) -> bool:
    """Replace a file in one step. Return False if it already held these bytes."""
    return write_files({path: chunks})


def write_files(files: Mapping[Path, Sequence[Buffer]]) -> bool:
    """Replace files that belong together, none until all are written. Tell if any changed."""
    changed = [path for path, chunks in files.items() if not _holds(path, chunks)]

    # Each file is renamed when the stack closes, after the last has been written.
    with contextlib.ExitStack() as renames:
        for path in changed:
            file = renames.enter_context(replacing(path))
            file.writelines(files[path])
            file.flush()  # a full disk must show before the first rename

    return bool(changed)


def file_digest(path: Path) -> str:
    """Return a file's SHA-256 in hex."""
    with _reading(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def copy_file(source: Path, target: Path) -> str:
    """Copy a file of any size, with its date, unless it is there already. Return its SHA-256."""
    digest = file_digest(source)
    if target.is_file() and file_digest(target) == digest:
        return digest

    with _reading(source) as old, replacing(target) as new:
        shutil.copyfileobj(old, new)

    with contextlib.suppress(OSError):
        status = source.stat()
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
    return digest


def temporary_prefix(name: str) -> str:
    """Return how the temporary files for a target of this name start."""
    return f".{name[:_NAME_PART]}."


@contextlib.contextmanager
def replacing(path: Path, probe: bool = False) -> Iterator[BinaryIO]:
    """Yield a temporary file beside the target, then flush it and rename it over the target.

    Links are followed and permissions kept. A `probe` does all but the rename, which shows
    whether the target could be written.
    """
    target = Path(os.path.realpath(path))
    unique = os.urandom(4).hex()
    temporary = target.parent / f"{temporary_prefix(target.name)}{unique}{TEMPORARY_SUFFIX}"

    try:
        if target.exists() and not target.is_file():
            raise FileError(f"cannot write {path}: it is not an ordinary file. Choose another.")
        target.parent.mkdir(parents=True, exist_ok=True)

        with temporary.open("xb", buffering=_BUFFER) as file:
            with contextlib.suppress(OSError):  # there may be no target yet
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
    """Tell whether a file already holds exactly these bytes."""
    size = sum(len(chunk) for chunk in chunks)
    try:
        if not path.is_file() or path.stat().st_size != size:
            return False

        # Compare a part at a time, so that a large file is not in memory twice.
        with path.open("rb", buffering=_BUFFER) as file:
            for chunk in chunks:
                for start in range(0, len(chunk), _BUFFER):
                    part = bytes(chunk[start : start + _BUFFER])
                    if file.read(len(part)) != part:
                        return False
    except OSError:
        return False
    return True
