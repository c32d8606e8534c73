"""A build of one small map imports only what it uses, and takes threads only if they pay."""

import os
import platform
import subprocess
import sys

import pytest

import nodeforge
from nodeforge.doom.pipeline import wad
from tests.support.sketch import pillar_grid
from tests.support.wads import built, pack

# The only packages from outside the standard library that a one-map build may import.
ALLOWED = {"nodeforge", "numpy", "llvmlite", "platformdirs", "deflate"}

UNWANTED = {
    "asyncio",
    "hashlib",
    "html",
    "json",
    "logging",
    "multiprocessing",
    "nodeforge.batch.report",
    "nodeforge.batch.state",
    "nodeforge.cli.check",
    "nodeforge.containers.zip",
    "nodeforge.core.jit.walker",
    "nodeforge.doom.blockmap.styles",
    "nodeforge.doom.checks.renderer",
    "nodeforge.doom.play.loading",
    "nodeforge.doom.play.rules",
    "nodeforge.doom.floors",
    "nodeforge.doom.formats.udmf.scanner",
    "nodeforge.doom.pipeline.plan.repair",
    "nodeforge.doom.reject.flow",
    "nodeforge.generator",
    "nodeforge.quake3",
}
SIGHT = "nodeforge.doom.reject.safety"

# Runs a command's `main`, and writes down the modules that it brought in.
SCRIPT = """
import importlib, sys
before = set(sys.modules)
log, command, *arguments = sys.argv[1:]
status = importlib.import_module(command).main(arguments)
with open(log, "w") as file:
    print(*set(sys.modules) - before, file=file)
sys.exit(status)
"""

# A busy machine must not bring the bar up.
NO_BAR = "import nodeforge.cli.console as console; console._BAR_DELAY = 600"


@pytest.fixture(scope="module")
def small_map(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    manifest = nodeforge.generate(folder, family="rooms", lines=200, format="doom", build=False)
    source = folder / manifest["files"][0]["file"]

    # A kernel that has to be compiled does import numba.
    nodeforge.build(source, folder / "warm.wad")
    return source


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
@pytest.mark.parametrize("on_terminal", [False, True])
@pytest.mark.parametrize(
    ("command", "needs_sight"),
    [(["nodeforge.cli.main", "build"], True), (["nodeforge.cli.zdbsp", "-R"], False)],
)
def test_one_map_imports_no_heavy_module(small_map, tmp_path, command, needs_sight, on_terminal):
    log = tmp_path / "modules"
    words = [log, *command, small_map, "-o", tmp_path / "out.wad"]
    screen, terminal = os.openpty()
    with open(screen, "rb"), open(terminal, "wb"):
        stream = terminal if on_terminal else subprocess.DEVNULL
        launch = [sys.executable, "-c", NO_BAR + SCRIPT, *words]
        subprocess.run(launch, stdout=stream, stderr=stream, check=True)

    modules = set(log.read_text().split())
    packages = {name.partition(".")[0] for name in modules if not name.startswith("_")}
    assert packages - sys.stdlib_module_names <= ALLOWED
    assert not modules & UNWANTED
    assert (SIGHT in modules) == needs_sight
    assert needs_sight or "numpy.ma" not in modules
    if (sys.platform, platform.machine()) == ("linux", "x86_64"):
        assert "llvmlite.binding" not in modules


def test_the_cores_are_counted_only_for_large_work_and_change_no_byte(
    small_map, tmp_path, monkeypatch, core_counts
):
    assert nodeforge.build(small_map, tmp_path / "narrow.wad").ok
    assert not core_counts

    monkeypatch.setattr(wad, "_WORK_FOR_THREADS", 1)
    assert nodeforge.build(small_map, tmp_path / "wide.wad").ok
    assert core_counts
    assert (tmp_path / "wide.wad").read_bytes() == (tmp_path / "narrow.wad").read_bytes()


@pytest.mark.parametrize("has_nodes", [False, True])
def test_old_trees_to_compare_count_as_large_work(tmp_path, monkeypatch, core_counts, has_nodes):
    lumps = pillar_grid(2, 2).lumps()
    _, *own = built(lumps) if has_nodes else lumps
    (tmp_path / "a.wad").write_bytes(pack([("MAP01", b""), *own, ("MAP02", b""), *own]))

    # The two maps reach this only if their lines count for more than usual.
    monkeypatch.setattr(wad, "_WORK_FOR_THREADS", 10 * len(dict(own)["LINEDEFS"]))

    options = nodeforge.Options(reject="zero")
    assert nodeforge.build(tmp_path / "a.wad", tmp_path / "b.wad", options=options).ok
    assert bool(core_counts) == has_nodes


def test_piped_messages_spell_a_path_whatever_the_streams_code_page(tmp_path):
    script = (
        "import sys; from nodeforge.cli import console\n"
        "for stream in sys.stdout, sys.stderr: stream.reconfigure(encoding='cp1252')\n"
        "console.run_process(lambda: console.show(sys.argv[1]) or console.say(sys.argv[1]) or 0)"
    )
    name = "карта 地図.wad"
    done = subprocess.run([sys.executable, "-c", script, name], capture_output=True, check=True)
    assert done.stdout.decode().strip() == name
    assert done.stderr.decode().strip() == name


def test_setup_finds_every_kernel_without_the_extras():
    extras = ["matplotlib", "distributed", "py7zr", "shapely", "assimp_py", "trimesh"]
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({extras}))\n"
        "from nodeforge.core.jit import catalogue\n"
        "print(len([catalogue.look_up(listing) for listing in catalogue.listings()]))\n"
    )
    found = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)

    assert found.stderr == ""
    assert int(found.stdout) > 100
