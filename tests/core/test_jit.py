"""The cache of compiled code, tried on one small kernel in a fresh process."""

import os
import subprocess
import sys

SCRIPT = """
import nodeforge, nodeforge.core.jit
nodeforge.core.jit.on_compile(lambda: print("compiling"))
from nodeforge.doom.model.tree import _breadth_first, empty_nodes
import numpy
print(_breadth_first(empty_nodes(0), numpy.zeros(0, numpy.int32)))
"""


def run(cache):
    env = os.environ | {"NODEFORGE_CACHE": str(cache)}
    line = [sys.executable, "-c", SCRIPT]
    return subprocess.run(line, env=env, capture_output=True, text=True, check=True, timeout=120)


def test_compiling_is_announced_once_and_a_truncated_cache_is_replaced(tmp_path):
    assert run(tmp_path).stdout == "compiling\n0\n"
    assert run(tmp_path).stdout == "0\n"
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[:40])
    assert run(tmp_path).stdout == "compiling\n0\n"
    assert run(tmp_path).stdout == "0\n"


def test_a_cache_that_cannot_be_made_only_costs_a_warning(tmp_path):
    (tmp_path / "file").touch()
    done = run(tmp_path / "file" / "cache")
    assert done.stdout == "compiling\n0\n" and "NODEFORGE_CACHE" in done.stderr
