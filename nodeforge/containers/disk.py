"""Reading files, and writing them so that nothing is ever half written.

A file is replaced under a lock of its own, so that two runs take turns. Whoever holds that lock
also owns the temporary files beside it.
"""

import contextlib
import io
import os
import shutil
import stat
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from nodeforge.containers.locks import LOCK_NAME, LockedError, as_one_write, holding
from nodeforge.core.arrays import Buffer
from nodeforge.errors import FileError

TEMPORARY_SUFFIX = ".nodeforge-tmp"
SWAP_SUFFIX = ".nodeforge-swap"
MAX_FILE = 4 << 30

_BUFFER = 1 << 20  # bytes; more takes memory, and less takes more system calls
_LEAST_READ = 1 << 13  # bytes of a `FilePart`; one read then serves a header and what follows it
_FLUSH_STEP = 16 << 20  # bytes to write before the disk is set to work on them
_START_SIZE = 8  # enough to know a file by
_NAME_PART = 48  # characters of a name that leave room for a temporary file's additions
_UNIQUE_BYTES = 4  # that tell temporary files apart
_PATIENCE = 600  # seconds to wait for another run's write, which even at 4 GiB takes less


class WriteError(FileError):
    """A file that could not be written, and is as it was."""


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[io.BufferedReader]:
    """Open an ordinary file, and turn any failure to read it into a message."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # a pipe would wait for ever
            raise FileError(
                "this is not an ordinary file. Name a file or a folder instead.", "not-a-file"
            )
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise FileError(
            f"cannot read it: {error.strerror}. Check the path.",
            "cannot-read",
            reason=error.strerror,
        ) from error


def read_file(path: Path) -> bytes:
    """Return a whole file, unless it is past the limit."""
    with _reading(path) as file:
        _require_within_limit(os.fstat(file.fileno()).st_size)
        return file.read()


def read_large_file(path: Path) -> Buffer:
    """Do as `read_file`, but into numpy's memory, whose large pages are far quicker to fill."""
    with _reading(path) as file:
        size = os.fstat(file.fileno()).st_size
        _require_within_limit(size)

        view = np.empty(size, np.uint8).data
        return view[: file.readinto(view)].toreadonly()


def _require_within_limit(size: int) -> None:
    if size > MAX_FILE:
        raise FileError("it is over 4 GiB, which is the limit. Split it.", "file-too-large")


class _FileAsFound:
    """Reads parts of a file for as long as it is unchanged.

    It is not mapped, since cutting a mapped file short kills the process. Nor is it held open,
    since Windows could then not replace it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with _reading(path) as file:
            self.size = os.fstat(file.fileno()).st_size
            self._stamp = stamp(path)
        self._latest = (0, b"")  # the place and the bytes of the latest short read

    def read(self, start: int, size: int) -> bytes:
        latest_start, latest = self._latest
        skipped = start - latest_start
        if skipped >= 0 and skipped + size <= len(latest):
            return latest[skipped : skipped + size]

        with _reading(self._path) as file:
            file.seek(start)
            data = file.read(max(size, _LEAST_READ))
        if len(data) < size or stamp(self._path) != self._stamp:
            raise _changed_meanwhile(self._path)

        if size < _LEAST_READ:
            self._latest = (start, data)
        return data[:size]


class FilePart:
    """Bytes that stay on the disk until `bytes` is called on them. A slice is another such part."""

    def __init__(self, file: _FileAsFound, places: range) -> None:
        self._file = file
        self._places = places

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, part: slice) -> "FilePart":
        return FilePart(self._file, self._places[part])

    def __bytes__(self) -> bytes:
        return self._file.read(self._places.start, len(self)) if self._places else b""


Chunk = Buffer | FilePart
"""Some bytes, in memory or on the disk."""

AsRead = Mapping[Path, Chunk | None]
"""What some files held when they were read. None stands for a file that did not exist."""


def left_on_disk(path: Path) -> FilePart:
    """Do as `read_file`, but read nothing until it is needed."""
    file = _FileAsFound(path)
    _require_within_limit(file.size)
    return FilePart(file, range(file.size))


def in_memory(chunk: Chunk) -> Buffer:
    """Return a chunk's bytes, which are read only if they are on the disk."""
    return bytes(chunk) if isinstance(chunk, FilePart) else chunk


def joined(chunks: Iterable[Chunk]) -> bytes:
    return b"".join(map(in_memory, chunks))


def _pieces(chunks: Iterable[Chunk]) -> Iterator[Buffer]:
    """Yield the chunks' bytes a little at a time, so that a large one is never copied whole."""
    for chunk in chunks:
        if len(chunk) <= _BUFFER:
            yield in_memory(chunk)
            continue
        for start in range(0, len(chunk), _BUFFER):
            yield in_memory(chunk[start : start + _BUFFER])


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
    return upper if not os.path.exists(lower) and os.path.exists(upper) else lower


def read_companion(path: Path, suffix: str) -> bytes | None:
    """Return the content of the file beside this one with another suffix, if there is one."""
    other = companion(path, suffix)
    return read_named(other) if other != path and os.path.isfile(other) else None


def read_named(path: Path) -> bytes:
    """Read a file on behalf of another, so that a failure has to say which it was."""
    try:
        return read_file(path)
    except FileError as error:
        raise error.within(path.name) from None


def write_file(path: Path, chunks: Sequence[Chunk], as_read: AsRead | None = None) -> bool:
    """Replace a file in one step. Return False if it already held these bytes."""
    return write_files({path: chunks}, as_read)


def write_files(files: Mapping[Path, Sequence[Chunk]], as_read: AsRead | None = None) -> bool:
    """Replace files that belong together, all or none. Tell if any changed.

    No system renames two files at once. So the others step aside while the first is replaced,
    and a new file is never seen beside an old one. `settle` clears up after a kill.

    Nothing is replaced if a file of `as_read` has changed, since that change would be lost.
    """
    # This needs no lock, and so no right to write in the folder.
    if all(_holds(path, chunks) for path, chunks in files.items()):
        return False

    with _locking(files):
        _settle_any(list(files))
        changed = {path: chunks for path, chunks in files.items() if not _holds(path, chunks)}
        if len(changed) > 1:
            _swap(changed, as_read or {})
        elif changed:
            ((path, chunks),) = changed.items()
            with _replacing(path, as_read or {}) as file:
                _write(file, chunks)
    return bool(changed)


def _lock_of(path: Path) -> Path:
    """Name the lock of a file. Names that differ only in case, or far in, share one."""
    target = Path(os.path.realpath(path))
    return _lock_for_prefix(target.parent, temporary_prefix(target.name))


def _lock_for_prefix(folder: Path, prefix: str) -> Path:
    return folder / (prefix.lower().removesuffix(".") + LOCK_NAME)


@contextlib.contextmanager
def _locking(paths: Iterable[Path]) -> Iterator[None]:
    """Hold the locks of some files. Every run takes them in one order, so none waits for ever."""
    locks = {_lock_of(path): path for path in paths}

    with as_one_write(), contextlib.ExitStack() as held:
        for lock, path in sorted(locks.items()):
            with _writing(path):
                lock.parent.mkdir(parents=True, exist_ok=True)
                held.enter_context(holding(lock, _PATIENCE))
        yield


def _require_unchanged(as_read: AsRead) -> None:
    """Refuse to go on if a file no longer holds what was read from it."""
    stamps = {path: stamp(path) for path in as_read}
    changed = [path for path, data in as_read.items() if not _is_as_read(path, data)]

    # Comparing a large file takes a while, so look again for a save that began meanwhile.
    changed += [path for path in as_read if stamp(path) != stamps[path]]
    if changed:
        raise _changed_meanwhile(changed[0])


def _changed_meanwhile(path: Path) -> WriteError:
    return WriteError(
        f"{path} was changed by another program during this run, so it is left as it "
        "is now. Run the command again.",
        "changed-meanwhile",
        path=str(path),
    )


def _is_as_read(path: Path, data: Chunk | None) -> bool:
    return not os.path.exists(path) if data is None else _holds(path, [data])


Stamp = list[int]
"""A file's size, modification time and change time. It is empty if there is no such file."""


def stamp(path: str | Path) -> Stamp:
    """Return a file's stamp. While that is unchanged, so is the content."""
    try:
        status = os.stat(path)
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def is_same_file(one: str | Path, other: str | Path) -> bool:
    """Tell whether two paths lead to one existing file."""
    try:
        return os.path.samefile(one, other)
    except OSError:
        return False


class _Swap(NamedTuple):
    """A file that is being replaced along with others, and where its two versions wait."""

    target: Path
    new: Path
    old: Path


def _swap_of(path: Path, first: Path) -> _Swap:
    """Name the waiting places of a file that goes with `first`, so that any run can find them."""
    target = Path(os.path.realpath(path))
    names = f"{os.path.basename(os.path.realpath(first))}/{target.name}"
    name_digest = f"{zlib.crc32(os.fsencode(names)):08x}"
    stem = temporary_prefix(target.name) + name_digest
    new = target.parent / f"{stem}.new{SWAP_SUFFIX}"
    old = target.parent / f"{stem}.old{SWAP_SUFFIX}"
    return _Swap(target, new, old)


def _swap(files: Mapping[Path, Sequence[Chunk]], as_read: AsRead) -> None:
    """Replace several files. The rename of the first decides between all and none."""
    first, *others = files

    try:
        for path, chunks in files.items():
            swap = _swap_of(path, first)
            with _writing(path), _new_file(swap.new, swap.target) as file:
                _write(file, chunks)
        _require_unchanged(as_read)

        for path in others:
            swap = _swap_of(path, first)
            with _writing(path), contextlib.suppress(FileNotFoundError):
                swap.target.replace(swap.old)

        swap = _swap_of(first, first)
        with _writing(first):
            swap.new.replace(swap.target)
    except FileError:
        with contextlib.suppress(OSError):
            _undo(first, others)
        raise
    finally:
        _settle(first, others)


def settle(paths: Sequence[Path]) -> None:
    """Finish or undo a replacement of these files by `write_files`, if a kill cut it short."""
    swaps = [_swap_of(path, first) for place, first in enumerate(paths) for path in paths[place:]]
    if any(os.path.exists(swap.new) or os.path.exists(swap.old) for swap in swaps):
        with _locking(paths):  # they may be those of a run that is still going
            _settle_any(paths)


def _settle_any(paths: Sequence[Path]) -> None:
    # A file that kept its bytes took no part, so any but the last may have been the first.
    for place, first in enumerate(paths[:-1]):
        _settle(first, paths[place + 1 :])


def _settle(first: Path, others: Sequence[Path]) -> None:
    """Finish a replacement if it got past the first file, or else undo it."""
    try:
        if os.path.exists(_swap_of(first, first).new):
            _undo(first, others)
            return

        for path in others:
            swap = _swap_of(path, first)
            if os.path.exists(swap.new):
                swap.new.replace(swap.target)
            if os.path.exists(swap.old):
                swap.old.unlink()
    except OSError as error:
        raise FileError(
            f"cannot finish replacing {first} and the files beside it: {error.strerror}. "
            "Check the permissions, and run again.",
            "half-replaced",
            path=str(first),
            reason=error.strerror,
        ) from error


def _undo(first: Path, others: Sequence[Path]) -> None:
    """Put the old files back, and remove the new ones."""
    for path in others:
        swap = _swap_of(path, first)
        if os.path.exists(swap.old):
            swap.old.replace(swap.target)
        swap.new.unlink(missing_ok=True)

    # This goes last, since it is the sign that there is something to undo.
    _swap_of(first, first).new.unlink(missing_ok=True)


def file_digest(path: Path) -> str:
    """Return a file's SHA-256 in hex."""
    import hashlib  # which loads OpenSSL, and a build of one WAD needs no hash

    with _reading(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(chunks: Sequence[Chunk]) -> str:
    """Return the SHA-256, in hex, of a file that holds these bytes."""
    import hashlib

    digest = hashlib.sha256()
    for piece in _pieces(chunks):
        digest.update(piece)
    return digest.hexdigest()


def copy_file(source: Path, target: Path) -> str:
    """Copy a file of any size, with its date, unless it is there already. Return its SHA-256."""
    digest = file_digest(source)
    if is_same_file(source, target):
        return digest
    if os.path.isfile(target) and file_digest(target) == digest:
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


def remove_leftovers(folder: Path, prefixes: Collection[str]) -> None:
    """Remove the temporary files and locks that killed runs left, whose names start so."""
    starts = tuple(prefix.lower() for prefix in prefixes)
    try:
        names = [name for name in os.listdir(folder) if name.lower().startswith(starts)]
    except OSError:
        return

    for name in names:
        if name.endswith(TEMPORARY_SUFFIX):
            prefix = name.removesuffix(TEMPORARY_SUFFIX)[: -2 * _UNIQUE_BYTES]
            lock = _lock_for_prefix(folder, prefix)
        elif name.endswith(LOCK_NAME) and name != LOCK_NAME:
            lock = folder / name
        else:
            continue

        # If the lock is held, a run is still writing there.
        with contextlib.suppress(LockedError, OSError), holding(lock):
            if name.endswith(TEMPORARY_SUFFIX):
                (folder / name).unlink()


@contextlib.contextmanager
def replacing(path: Path, probe: bool = False) -> Iterator[BinaryIO]:
    """Yield a temporary file beside the target, then flush it and rename it over the target.

    Links are followed and permissions kept. A `probe` does all but the rename, which shows
    whether the target could be written.
    """
    with _locking([path]), _replacing(path, {}, probe) as file:
        yield file


@contextlib.contextmanager
def _replacing(path: Path, as_read: AsRead, probe: bool = False) -> Iterator[BinaryIO]:
    """Do as `replacing`, for a caller that holds the lock."""
    target = Path(os.path.realpath(path))
    unique = os.urandom(_UNIQUE_BYTES).hex()
    temporary = target.parent / f"{temporary_prefix(target.name)}{unique}{TEMPORARY_SUFFIX}"

    try:
        with _writing(path):
            with _new_file(temporary, target) as file:
                yield file
            _require_unchanged(as_read)
            if not probe:
                temporary.replace(target)
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Turn any failure to write a file into a message."""
    try:
        if path.exists() and not path.is_file():
            raise WriteError(
                f"cannot write {path}: it is not an ordinary file. Choose another.",
                "output-not-a-file",
                path=str(path),
            )
        yield
    except LockedError:
        raise WriteError(
            f"another run is still writing {path}. End it, and run again.",
            "output-locked",
            path=str(path),
        ) from None
    except OSError as error:
        raise WriteError(
            f"cannot write {path}: {error.strerror}. Nothing was changed; "
            "check the free space and the permissions.",
            "cannot-write",
            path=str(path),
            reason=error.strerror,
        ) from error


@contextlib.contextmanager
def _new_file(path: Path, target: Path) -> Iterator[BinaryIO]:
    """Yield a new file with the target's permissions, and then flush it to the disk."""
    with path.open("xb", buffering=_BUFFER) as file:
        with contextlib.suppress(OSError):  # there may be no target yet
            path.chmod(stat.S_IMODE(target.stat().st_mode))
        yield file
        file.flush()
        os.fsync(file.fileno())


def _write(file: BinaryIO, chunks: Sequence[Chunk]) -> None:
    """Write to a new file. The start of a large one is flushed while the rest is written."""
    if sum(map(len, chunks)) <= _FLUSH_STEP:
        file.writelines(_pieces(chunks))
        return

    from concurrent.futures import ThreadPoolExecutor  # a small file need not wait for this

    flushes = []
    unflushed = 0
    with ThreadPoolExecutor(1) as flusher:
        for piece in _pieces(chunks):
            unflushed += file.write(piece)
            if unflushed >= _FLUSH_STEP:
                flushes.append(flusher.submit(os.fsync, file.fileno()))
                unflushed = 0

    # The system reports a failure to only one flush, so the last would not notice it.
    for flush in flushes:
        flush.result()


def _holds(path: Path, chunks: Sequence[Chunk]) -> bool:
    """Tell whether a file already holds exactly these bytes."""
    size = sum(len(chunk) for chunk in chunks)
    try:
        if not path.is_file() or path.stat().st_size != size:
            return False

        with path.open("rb", buffering=_BUFFER) as file:
            return all(file.read(len(piece)) == bytes(piece) for piece in _pieces(chunks))
    except OSError:
        return False
