"""The examples of docs/api.md, run and type-checked against a wheel, away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.engines import reaches_exit, walk
from tests.support.wads import unpack

ROOT = Path(__file__).parents[2]
EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/api.md").read_text(), re.S)


def python(folder, *words):
    variables = os.environ | {"PYTHONPATH": str(folder / "site")}
    done = subprocess.run(
        [sys.executable, *words], cwd=folder, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_wheel(folder):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "nodeforge", folder / "source/nodeforge", ignore=ignored)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder / "source")

    offline = ("--quiet", "--no-deps", "--no-index", "--disable-pip-version-check")
    python(folder, "-m", "pip", "wheel", *offline, "--no-build-isolation", "./source")
    (wheel,) = folder.glob("*.whl")
    python(folder, "-m", "pip", "install", *offline, "--no-compile", "--target", "site", wheel)
    shutil.rmtree(folder / "source")


def test_the_examples_run_from_a_wheel_and_pass_mypy(tmp_path):
    install_wheel(tmp_path)
    shutil.copytree(ROOT / "data", tmp_path / "data")

    assert len(EXAMPLES) >= 3
    names = [f"example_{number}" for number in range(len(EXAMPLES))]
    for name, code in zip(names, EXAMPLES, strict=True):
        assert "assert " in code
        (tmp_path / f"{name}.py").write_text(code)

    used = python(
        tmp_path, "-c", f"import {', '.join(names)}, nodeforge; print(nodeforge.__file__)"
    )
    assert Path(used.strip()).is_relative_to(tmp_path / "site")

    # The map from arrays must be one that a player can finish.
    room = unpack((tmp_path / "room.wad").read_bytes())
    assert reaches_exit("chocolate-doom", tmp_path / "game", room, walk(100))

    # One wrong option shows that the types are really read. Without its error, mypy would fail.
    wrong = 'import nodeforge\nnodeforge.Options(nodes="xnode")  # type: ignore[arg-type]\n'
    (tmp_path / "wrong.py").write_text(wrong)
    python(tmp_path, "-m", "mypy", "--strict", "wrong.py", *[f"{name}.py" for name in names])
