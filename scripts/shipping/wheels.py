"""Making the wheels that carry every kernel ready compiled. `scripts/wheels` runs this.

A wheel is the plain package, plus a folder of machine code for each level of processor. The code
needs no linker and nothing of Python's, so one Linux x86-64 machine makes every platform's wheel,
and each wheel serves every version of Python.
"""

import argparse
import importlib.metadata
import multiprocessing
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from nodeforge.core.jit import catalogue, identity, loader, store, walker


class Platform(NamedTuple):
    tag: str  # pip's name for it
    triple: str  # LLVM's


PLATFORMS = {
    # The code asks the C library only for functions that every version of it has.
    "linux": Platform("manylinux_2_17_x86_64", "x86_64-unknown-linux-gnu"),
    "windows": Platform("win_amd64", "x86_64-pc-windows-msvc"),
}

# Each level adds minutes to the build. A processor of x86-64-v2 runs the generic code.
DEFAULT_LEVELS = ["generic", "x86-64-v3", "x86-64-v4"]

ROOT = Path(__file__).resolve().parents[2]

# A kernel's name follows its source, but not the version of the compiler.
COMPILED = ROOT / "build" / "kernels" / f"numba-{importlib.metadata.version('numba')}"


def main() -> None:
    parsed = _parse_arguments()
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit("The wheels are made on Linux x86-64.")
    if identity.CHECKS_BOUNDS:
        sys.exit("Unset NUMBA_BOUNDSCHECK, or the wheels' kernels would never be found.")
    if not catalogue.listings():
        sys.exit("The catalogue is empty. Run scripts/test, and then scripts/renew-catalogue.")

    for level in parsed.levels:
        _compile_level(level, parsed.jobs)

    for name in parsed.platforms:
        wheel = _make_wheel(name, parsed.levels, parsed.output)
        print(wheel)
        if parsed.check and name == "linux":
            _check_linux_wheel(wheel)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/wheels", description="Make platform wheels.")
    parser.add_argument(
        "--levels",
        nargs="+",
        choices=["generic", *loader.X86_LEVELS],
        default=DEFAULT_LEVELS,
        help="the processors to compile for; only generic runs on all (default: %(default)s)",
    )
    parser.add_argument("--platforms", nargs="+", choices=list(PLATFORMS), default=list(PLATFORMS))
    parser.add_argument("--jobs", type=int, help="compiling processes (default: one to a core)")
    parser.add_argument("--output", type=Path, default=ROOT / "dist", help="(default: dist)")
    parser.add_argument(
        "--check",
        action="store_true",
        help="install the Linux wheel, and test it with an empty cache and numba blocked",
    )
    return parser.parse_args()


def _compiled_file(platform_name: str, level: str, listing: str) -> Path:
    return COMPILED / platform_name / level / (catalogue.look_up(listing).name + store.SUFFIX)


def _compile_level(level: str, jobs: int | None) -> None:
    """Compile, for one level of processor, whatever an earlier run has not."""
    missing = [
        listing
        for listing in catalogue.listings()
        if not all(store.read(_compiled_file(name, level, listing)) for name in PLATFORMS)
    ]

    # The longest signatures belong to the slowest kernels, which should start first.
    missing.sort(key=len, reverse=True)

    # numba reads its processor once, on import, so each level needs new processes.
    settings = {"NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": ""}
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs, context, _set_environment, (settings,)) as pool:
        for _ in tqdm(pool.map(_compile, missing), level, len(missing), disable=None):
            pass


def _set_environment(settings: dict[str, str]) -> None:
    os.environ.update(settings)


def _compile(listing: str) -> None:
    """Compile one signature for every platform, since most of the work is the same for all."""
    from nodeforge.core.jit import compiler, lanes  # which import numba

    lanes.teach_numba()
    triples = [each.triple for each in PLATFORMS.values()]
    function, signature, _ = catalogue.look_up(listing)
    objects = compiler.compile_for_systems(function, signature, triples)
    for name, compiled in zip(PLATFORMS, objects, strict=True):
        store.write(COMPILED / name / loader.processor().name, compiled)


def _make_wheel(platform_name: str, levels: list[str], output: Path) -> Path:
    """Build a wheel from a copy of the source, so that the checkout never holds shipped code."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder)
        shutil.copytree(ROOT / "nodeforge", source / "nodeforge")
        for name in ("pyproject.toml", "README.md"):
            shutil.copy(ROOT / name, source)

        for level in levels:
            shipped = source / "nodeforge/core/jit/shipped" / level
            shipped.mkdir(parents=True)
            for listing in catalogue.listings():
                shutil.copy(_compiled_file(platform_name, level, listing), shipped)
            store.write(shipped, walker.compile_for(PLATFORMS[platform_name].triple))

        _run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", source, source)
        (plain,) = source.glob("*.whl")

        tag = PLATFORMS[platform_name].tag
        _run(sys.executable, "-m", "wheel", "tags", "--remove", "--platform-tag", tag, plain)
        (tagged,) = source.glob("*.whl")

        output.mkdir(parents=True, exist_ok=True)
        return Path(shutil.copy(tagged, output.resolve()))


def _check_linux_wheel(wheel: Path) -> None:
    """Run tests/installed on the wheel, in a folder from which the checkout cannot be imported."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for part in ("tests", "data"):
            shutil.copytree(ROOT / part, folder / part)

        # This comes before the checkout on Python's path, and the tests make sure of that.
        site = folder / "site"
        _run(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "-t", site, wheel)

        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, "-m", "pytest", "-v", "tests/installed/trials.py"]
        if subprocess.run(command, cwd=folder, env=environment).returncode:
            sys.exit(f"{wheel.name} failed its tests.")


def _run(*command: str | Path) -> None:
    environment = os.environ | {"PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
