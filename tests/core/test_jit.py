"""Calling kernels, and the cache of their code, which is tried in fresh processes."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np
import pytest

from nodeforge.core.jit import catalogue, kernel

KERNEL = """
from nodeforge.core.jit import kernel
from limits import TOP
from steps import doubled

@kernel
def total(values):
    return min(doubled(values[0]) + values[1], TOP)
"""
STEPS = """
from nodeforge.core.jit import step

@step
def doubled(value):
    return 2 * value
"""
SCRIPT = """
import sys, numpy, nodeforge.core.jit, example
nodeforge.core.jit.on_compile(lambda: print("compiling"))
print(example.total(numpy.array([20, 2])), "numba" in sys.modules)
"""
COLD = "compiling\n42 True\n"
WARM = "42 False\n"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "example.py").write_text(KERNEL)
    (tmp_path / "steps.py").write_text(STEPS)
    (tmp_path / "limits.py").write_text("TOP = 100\n")
    return tmp_path


def run(folder, **env):
    env = os.environ | {"NODEFORGE_CACHE": "cache", "NODEFORGE_KERNELS": ""} | env
    line = [sys.executable, "-B", "-c", SCRIPT]
    return subprocess.run(
        line, cwd=folder, env=env, capture_output=True, text=True, check=True, timeout=120
    )


def test_a_damaged_cache_heals(project):
    assert run(project).stdout == COLD
    assert run(project).stdout == WARM

    (path,) = project.rglob("*.kernel")
    sound = path.read_bytes()
    middle = len(sound) // 2
    for damaged in (
        b"",
        sound[:40],
        sound[:middle] + bytes(len(sound) - middle),
        sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :],
    ):
        path.write_bytes(damaged)
        assert run(project).stdout == COLD
    assert run(project).stdout == WARM


def test_only_what_a_kernel_can_reach_makes_it_compile_again(project):
    run(project)
    (project / "limits.py").write_text("# No kernel is in this file.\nTOP = 100\nOTHER = 1\n")
    assert run(project).stdout == WARM

    (project / "steps.py").write_text(STEPS.replace("2 * value", "3 * value"))
    assert run(project).stdout == "compiling\n62 True\n"

    # Sound code under another name is damage too.
    old, new = sorted(project.rglob("*.kernel"), key=os.path.getmtime)
    new.write_bytes(old.read_bytes())
    assert run(project).stdout == "compiling\n62 True\n"

    (project / "limits.py").write_text("TOP = 7\n")
    assert run(project).stdout == "compiling\n7 True\n"


def test_files_that_have_long_been_unused_are_pruned_and_strangers_are_left(project):
    names = ["kernels-1-00000000/a.kernel", "model-0123456789abcdef/x/b.nbi", "mine/notes.txt"]
    paths = [project / "cache" / name for name in [*names, "kernels-1-11111111/recent.kernel"]]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.touch()
    for path in paths[:3]:
        os.utime(path, (time.time() - 40 * 86400,) * 2)

    run(project)
    assert [path.parent.exists() for path in paths] == [False, False, True, True]


def test_a_cache_that_cannot_be_made_only_costs_a_warning(project):
    done = run(project, NODEFORGE_CACHE="limits.py/cache")
    assert done.stdout == COLD and "NODEFORGE_CACHE" in done.stderr


def test_numbas_own_dispatcher_gives_the_same_result(project):
    assert run(project, NODEFORGE_KERNELS="numba").stdout == "42 True\n"
    assert not list(project.rglob("*.kernel"))


def test_bounds_are_checked_on_request(project):
    (project / "example.py").write_text(KERNEL.replace("values[1]", "values[2]"))
    with pytest.raises(subprocess.CalledProcessError) as failure:
        run(project, NUMBA_BOUNDSCHECK="1")
    assert "IndexError: kernel total" in failure.value.stderr


class Mixed(NamedTuple):
    grid: np.ndarray
    scale: float
    shift: tuple[int, np.int32]
    negate: bool


@kernel
def corner(mixed, nothing):
    value = mixed.grid[-1, -1] * mixed.scale + mixed.shift[0] + mixed.shift[1]
    return -value if mixed.negate else value, len(mixed.grid), nothing is None


def test_arguments_and_results_of_every_kind_arrive_whole():
    grid = np.arange(24, dtype=np.int16).reshape(4, 6)
    for view, last in ((grid, 23), (grid[:3, ::2], 16)):
        result = corner(Mixed(view, 0.5, (1 << 40, np.int32(-3)), True), None)
        assert result == (-(last / 2 + (1 << 40) - 3), len(view), True)
        assert list(map(type, result)) == [float, int, bool]


@pytest.mark.skipif(bool(os.environ.get("NODEFORGE_KERNELS")), reason="numba has its own rules")
@pytest.mark.parametrize(
    "grid", [np.zeros((1, 1), ">i4"), np.zeros(9, np.uint8)[1:].view(np.int32).reshape(1, 2), [[1]]]
)
def test_what_machine_code_would_misread_is_refused(grid):
    with pytest.raises(TypeError, match="a kernel"):
        corner(Mixed(grid, 1.0, (0, 0), False), None)


def test_the_catalogue_names_kernels_that_exist():
    assert len({catalogue.look_up(listing).name for listing in catalogue.listings()}) > 50
