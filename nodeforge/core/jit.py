"""How kernels are compiled and cached: the only place that holds compiler options."""

import functools
import hashlib
import os
import pickle
import shutil
import sys
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast

import numba
from numba.core import event
from numba.extending import intrinsic, register_jitable

P = ParamSpec("P")
R = TypeVar("R")

# There is no fastmath, since every machine must write the same bytes.
_OPTIONS = {
    "error_model": "numpy",  # no test for division by zero, which would stop vectorization
    # Kernels allocate nothing: they fill tables that they are given. This documented switch
    # then drops the reference counts on every column, which were two thirds of a tree's time.
    "_nrt": False,
}
_PACKAGE = Path(__file__).parents[1]
_LOCK = threading.Lock()
_ANNOUNCERS: list[Callable[[], None]] = []

COMPILING = "compiling for this machine; later runs skip this."


def step(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function that kernels call. From Python it stays an ordinary function."""
    return cast("Callable[P, R]", register_jitable(forceinline=True, **_OPTIONS)(function))


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a stage that Python calls. It compiles on first use and runs without the GIL."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        with _LOCK:
            compiled: Callable[P, R] = _dispatcher(function)
        try:
            return compiled(*args, **kwargs)
        except (pickle.UnpicklingError, EOFError):
            folder = _cache_folder(_package_of(function))
            if folder is not None:  # a truncated cache file: start afresh
                shutil.rmtree(folder, ignore_errors=True)
        except OSError:
            pass  # the code was compiled but could not be saved, and is still in memory
        return compiled(*args, **kwargs)

    return call


def on_compile(announce: Callable[[], None]) -> None:
    """Call `announce` once, if and when a kernel is not found in the cache."""
    once = functools.cache(announce)
    _ANNOUNCERS.append(once)
    hooks = {"on_start": lambda *_: once(), "on_end": lambda *_: None}
    event.register("numba:compile", type("Announcer", (event.Listener,), hooks)())


def is_announcing() -> bool:
    return bool(_ANNOUNCERS)


def cache_root() -> Path:
    """Return the folder for compiled kernels, which is always safe to delete."""
    if chosen := os.environ.get("NODEFORGE_CACHE"):
        return Path(chosen)
    variable = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME"
    return Path(os.environ.get(variable) or os.path.expanduser("~/.cache")) / "nodeforge"


def _package_of(function: Callable[..., Any]) -> str:
    return ".".join(function.__module__.split(".")[1:-1])


@functools.cache
def _dispatcher(function: Callable[..., Any]) -> Any:
    folder = _cache_folder(_package_of(function))
    # numba reads its cache folder when a function is decorated, so other users of numba in
    # this process keep theirs.
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
    try:
        return numba.njit(cache=folder is not None, nogil=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = previous


@functools.cache
def _cache_folder(package: str) -> Path | None:
    """Name a folder after all the source that a package's kernels can call.

    numba notices a change to a kernel's own file only, and would keep an old callee.
    """
    if not package:  # a kernel from outside nodeforge, whose callees are unknown
        return None

    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    game = package.partition(".")[0]
    callable_folders = ["core", f"{game}/model", package.replace(".", "/")]
    if package in ("quake3.surfaces", "doom.reject"):
        callable_folders.append(f"{game}/bsp")

    for pattern in (f"{folder}/**/*.py" for folder in callable_folders):
        for source in sorted(_PACKAGE.glob(pattern)):
            digest.update(source.read_bytes())
    folder = cache_root() / f"{package}-{digest.hexdigest()[:16]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    except OSError:
        pass
    warnings.warn(
        f"{cache_root()} cannot be written, so every run compiles again. "
        "Set NODEFORGE_CACHE to a folder that can.",
        stacklevel=1,
    )
    return None


@intrinsic  # type: ignore[untyped-decorator]
def _atomic_or(_: Any, words: Any, index: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, values[0])
        builder.atomic_rmw("or", builder.gep(array.data, [values[1]]), values[2], "monotonic")

    return numba.void(words, numba.int64, numba.int64), generate


atomic_or = cast("Callable[[Any, int, int], None]", _atomic_or)
"""In a kernel, `words[index] |= bits` on int64, safe beside other threads doing the same."""
