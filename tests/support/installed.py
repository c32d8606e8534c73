"""Programs and maps that tests borrow from the machine."""

import functools
import os
import shutil
import zipfile
from pathlib import Path

import pytest

from nodeforge.doom.formats.demos import demos_in
from nodeforge.doom.model.lump import new_lump
from tests.support.wads import unpack

FREEDOOM = ("freedoom1.wad", "freedoom2.wad", "freedm.wad")


def missing(what):
    if os.environ.get("NODEFORGE_NO_SKIPS"):
        pytest.fail(f"{what} is not installed, and tests may not skip here")
    pytest.skip(f"{what} is not installed")


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/games") or missing(name)


def freedoom(name="freedoom2.wad"):
    path = Path("/usr/share/games/doom") / name
    return path if path.exists() else missing(name)


@functools.cache
def freedoom_lumps(name="freedoom2.wad"):
    return _without_demos(unpack(freedoom(name).read_bytes()))


def freedoom_map(name, wad="freedoom2.wad"):
    lumps = freedoom_lumps(wad)
    first = [each for each, _ in lumps].index(name)
    return lumps[first : first + 11]


def corpus():
    folder = os.environ.get("NODEFORGE_CORPUS", "")
    if folder == "skip":
        pytest.skip("the corpus tests are left out, since NODEFORGE_CORPUS is skip")
    if not os.path.isdir(folder):
        missing("the folder of real maps that NODEFORGE_CORPUS should name")
    return Path(folder)


def corpus_names():
    folder = Path(os.environ.get("NODEFORGE_CORPUS") or "missing", "doom")
    paths = [path for path in folder.rglob("*") if path.suffix in (".wad", ".zip")]
    return sorted(path.relative_to(folder).as_posix() for path in paths) or ["none"]


def corpus_lumps(name):
    path = corpus() / "doom" / name
    if path.suffix == ".wad":
        return _without_demos(unpack(path.read_bytes()))
    with zipfile.ZipFile(path) as archive:
        member = next(name for name in archive.namelist() if name.lower().endswith(".wad"))
        return _without_demos(unpack(archive.read(member)))


def _without_demos(lumps):
    """Beside its demos a map keeps its lumps, and a test of the builder would test nothing."""
    return [lump for lump in lumps if not demos_in([new_lump(*lump)]).starts]
