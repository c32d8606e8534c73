"""Calling kernels, and the cache of their code, which is tried in fresh processes."""

import os
import platform
import shutil
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import nodeforge
from nodeforge.core.jit import arguments, catalogue, kernel, loader, store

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


def run(folder, script=SCRIPT, **env):
    env = os.environ | {"NODEFORGE_CACHE": "cache", "NODEFORGE_KERNELS": ""} | env
    line = [sys.executable, "-B", "-c", script]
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


def upgrade(file, old, new):
    """Return a line of Python that edits a file, as an upgrade during a run would."""
    path = f"__import__('pathlib').Path({file!r})"
    return f"{path}.write_text({path}.read_text().replace({old!r}, {new!r}, 1))\n"


CALL = "import numpy, example; example.total(numpy.array([20, 2]))"
WORKER = """
from nodeforge.core.jit import catalogue
catalogue.compile_into_cache('["example.total", "i8[C1]"]')
"""


@pytest.mark.parametrize(
    "edit, compile_it, result",
    [
        (("example.py", "+ values", "- values"), CALL, 38),
        (("steps.py", "2 *", "3 *"), CALL, 62),
        (("steps.py", "2 *", "3 *"), WORKER, 62),
        (("limits.py", "100", "7"), CALL, 7),
    ],
    ids=["kernel", "step", "setup", "constant"],
)
def test_an_upgrade_during_a_run_leaves_no_old_code_for_the_next(project, edit, compile_it, result):
    run(project, "import example\n" + upgrade(*edit) + compile_it)
    assert run(project).stdout == f"compiling\n{result} True\n"


@pytest.mark.parametrize("mode", ["", "numba"])
def test_nor_does_one_between_the_reading_of_a_module_and_its_first_step(project, mode):
    (project / "steps.py").write_text("import installer\n" + STEPS)
    (project / "installer.py").write_text(upgrade("steps.py", "2 *", "3 *"))

    assert run(project, NODEFORGE_KERNELS=mode).stdout.endswith("42 True\n")
    assert run(project, NODEFORGE_KERNELS=mode).stdout.endswith("62 True\n")


def test_a_run_does_not_take_the_code_of_an_upgrade(project):
    (project / "steps.py").write_text(STEPS.replace("2 *", "3 *"))
    run(project)

    (project / "steps.py").write_text(STEPS)
    script = "import example\n" + upgrade("steps.py", "2 *", "3 *") + SCRIPT
    assert run(project, script).stdout == COLD


def test_code_from_an_upgraded_compiler_is_not_kept_as_the_old_compilers(project):
    shutil.copytree(Path(nodeforge.__file__).parent, project / "nodeforge")
    edit = ("nodeforge/core/jit/compiler.py", '"error_model": "numpy"', '"error_model": "python"')
    name = "from nodeforge.core.jit import identity, loader\n"
    name += "identity.name_of(loader.load, [])\n"  # as an earlier kernel of the run does

    run(project, name + upgrade(*edit) + CALL)
    shutil.copy(Path(store.__file__).with_name("compiler.py"), project / edit[0])
    assert run(project).stdout == COLD


def test_a_kernel_without_a_file_is_cached_by_its_bytecode(project):
    script = SCRIPT.replace("example.total", "total")
    assert run(project, KERNEL + script).stdout == COLD
    assert run(project, KERNEL + script).stdout == "42 True\n"
    assert run(project, KERNEL.replace("+ v", "- v") + script).stdout == "compiling\n38 True\n"


def test_every_listed_kernel_is_stored_under_the_name_that_it_is_sought_by():
    from nodeforge.core.jit import compiler

    for function, signature, name in map(catalogue.look_up, catalogue.listings()):
        assert compiler.name_of(function, signature) == name


def test_another_numba_or_llvm_has_its_own_cache_but_uses_a_wheels_code(project):
    run(project)
    (path,) = project.rglob("*.kernel")

    other_llvm = "import llvmlite; llvmlite.__version__ += '.1'"
    assert run(project, other_llvm + SCRIPT).stdout == COLD

    (project / "numba").mkdir()
    (project / "numba/__init__.py").write_text("raise SystemExit('the other numba was imported')")
    (project / "numba/_version.py").write_text("def get_versions(): return {'version': '9.9'}")
    with pytest.raises(subprocess.CalledProcessError) as failure:
        run(project)
    assert "the other numba was imported" in failure.value.stderr

    shutil.copytree(path.parent, project / "shipped" / loader.levels_that_run()[0])
    wheel = "from nodeforge.core.jit import store; store.SHIPPED = store.Path('shipped')"
    assert run(project, wheel + SCRIPT).stdout == WARM


ON_LINUX_X86 = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="elsewhere LLVM links"
)


@ON_LINUX_X86
def test_a_warm_run_loads_no_llvm_from_the_cache_or_from_a_wheel(project):
    # This needs a table of constants, and a function of the C library.
    (project / "steps.py").write_text(
        "import math, numpy\nTABLE = numpy.arange(50) * 2\n"
        + STEPS.replace("2 * value", "TABLE[value] + int(math.sin(value))")
    )
    script = SCRIPT.replace('"numba"', '"llvmlite.binding"')
    assert run(project, script).stdout == COLD
    assert run(project, script).stdout == WARM

    (path,) = project.rglob("*.kernel")
    shutil.copytree(path.parent, project / "shipped/generic")
    wheel = "from nodeforge.core.jit import store; store.SHIPPED = store.Path('shipped')"
    assert run(project, wheel + script, NODEFORGE_CACHE="empty").stdout == WARM

    unusual = "from nodeforge.core.jit import elf; elf._ABSOLUTE_64 = None"
    assert run(project, unusual + script).stdout == "42 True\n"


@ON_LINUX_X86
def test_linux_and_llvm_agree_on_the_levels_that_run(monkeypatch):
    by_linux = loader.levels_that_run()
    monkeypatch.setattr(loader, "_linux_processor", dict)
    assert loader.levels_that_run() == by_linux


def test_a_first_run_says_so_once_and_counts_its_kernels_on_a_terminal(project):
    script = """
import numpy, sys, example
from nodeforge.cli.console import progress_bar
sys.stderr.isatty = lambda: True
with progress_bar(quiet=False):
    for dtype in "i4", "i8":
        example.total(numpy.array([20, 2], dtype))
"""
    first = run(project, script).stderr
    assert first.count("notice: compiling") == 1
    assert "compiling kernel 1, total" in first and "compiling kernel 2, total" in first
    assert run(project, script).stderr == ""


def stored(folder, name):
    store.write(folder, loader.Compiled(name, "[]", "", b"code"))
    return folder / (name + store.SUFFIX)


def make_old(path):
    os.utime(path, (time.time() - 40 * 86400,) * 2)


def test_files_that_have_long_been_unused_are_pruned_and_strangers_are_left(project):
    cache = project / "cache"
    name = f"a_{0:016x}_{0:016x}"
    unused = [stored(cache / f"kernels-1-0000000{digit}", name) for digit in "01"]
    recent = stored(cache / "kernels-1-22222222", name)

    strangers = [
        cache / "run-9f86d081884c7d65/x/results.csv",
        cache / "kernels-1-00000001/notes.txt",
        cache / f"kernels-1-00000001/b_{0:016x}_{0:016x}.kernel",
        cache / "kernels-1-00000001/mine/notes.txt",
    ]
    for path in strangers:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    strangers.append(stored(cache / "backup", name))
    strangers.append(cache / "kernels-1-33333333")
    strangers[-1].mkdir()

    for path in unused + strangers:
        make_old(path)
    run(project)

    assert not unused[0].parent.exists() and not unused[1].exists()
    assert [path for path in [recent, *strangers] if not path.exists()] == []


@pytest.mark.skipif(os.name == "nt", reason="making a link needs a privilege")
def test_pruning_follows_no_link(project):
    elsewhere = stored(project / "elsewhere", f"a_{0:016x}_{0:016x}")
    make_old(elsewhere)

    link = project / "cache/kernels-1-00000000" / elsewhere.name
    link.parent.mkdir(parents=True)
    link.symlink_to(elsewhere)
    os.utime(link, (0, 0), follow_symlinks=False)
    (project / "cache/kernels-1-11111111").symlink_to(elsewhere.parent)

    run(project)
    assert elsewhere.exists() and link.exists()


def test_of_many_versions_only_our_oldest_are_pruned(project):
    run(project)
    (path,) = project.rglob("*.kernel")
    signature, _, _ = path.stem.rpartition("_")
    path.unlink()

    versions = [stored(path.parent, f"{signature}_{number:016x}") for number in range(18)]
    versions[0].write_text("mine")
    for number, version in enumerate(versions):
        os.utime(version, (time.time() - 100 + number,) * 2)

    run(project)
    assert [version for version in versions if not version.exists()] == versions[1:3]


def test_a_numpy_with_another_struct_is_refused_before_any_kernel_runs(project):
    moved = "from nodeforge.core.jit import arguments; arguments._OBJECT_HEAD -= 8"
    with pytest.raises(subprocess.CalledProcessError) as failure:
        run(project, moved + SCRIPT)
    assert "Set NODEFORGE_KERNELS=numba" in failure.value.stderr


def test_so_is_one_whose_shape_and_strides_have_changed_places(monkeypatch):
    monkeypatch.setattr(arguments, "SHAPE", 3)
    monkeypatch.setattr(arguments, "STRIDES", 2)
    with pytest.raises(nodeforge.NodeforgeError, match="does not lay out its arrays"):
        arguments.check_array_struct.__wrapped__()


def test_the_compilers_that_are_imported_are_declared():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    declared = {requirement.partition(">")[0] for requirement in project["dependencies"]}
    assert {"numba", "llvmlite"} <= declared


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
