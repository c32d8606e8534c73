"""Reading files, and writing them so that nothing is ever half written."""

import contextlib
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from nodeforge.errors import FileError
from nodeforge.model.arrays import Buffer

TEMPORARY_SUFFIX = ".nodeforge-tmp"
_BUFFER = 1 << 20


def read_file(path: Path) -> bytes:
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # a pipe would wait for ever
            raise FileError("this is not an ordinary file. Name a file instead.")
        return path.read_bytes()
    except OSError as error:
        raise FileError(f"cannot read it: {error.strerror}. Check the path.") from error


def companion(path: Path, suffix: str) -> Path:
    """Name the file beside this one that has another suffix, in whichever case it exists."""
    lower, upper = path.with_suffix(suffix), path.with_suffix(suffix.upper())
    return upper if not lower.exists() and upper.exists() else lower


def read_companion(path: Path, suffix: str) -> bytes | None:
    other = companion(path, suffix)
    return read_file(other) if other != path and other.is_file() else None


def write_file(path: Path, chunks: Sequence[Buffer]) -> bool:
    """Replace a file in one step. Return False if it already held these bytes."""
    if _holds(path, chunks):
        return False
    with replacing(path) as file:
        file.writelines(chunks)
    return True


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside the target, flush, and rename. Links are followed and permissions kept."""
    target = Path(os.path.realpath(path))
    # The process id keeps two runs apart. The stem is cut so that the name stays legal.
    temporary = target.with_name(f".{target.name[:48]}.{os.getpid()}{TEMPORARY_SUFFIX}")
    try:
        if target.exists() and not target.is_file():
            raise FileError(f"cannot write {path}: it is not an ordinary file. Choose another.")
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.unlink(missing_ok=True)
        with temporary.open("xb", buffering=_BUFFER) as file:
            with contextlib.suppress(OSError):
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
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
            return all(file.read(len(chunk)) == bytes(chunk) for chunk in chunks)
    except OSError:
        return False
